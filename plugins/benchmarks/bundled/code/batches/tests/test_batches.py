from batches import batches


def test_keeps_the_remainder():
    assert batches([1, 2, 3, 4, 5], 2) == [[1, 2], [3, 4], [5]]


def test_makes_no_empty_batch():
    assert batches([1, 2], 2) == [[1, 2]]
    assert batches([], 3) == []
