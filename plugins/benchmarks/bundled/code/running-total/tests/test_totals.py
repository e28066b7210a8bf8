from totals import running_total


def test_accumulates():
    assert running_total([1, 2, 3, -6]) == [1, 3, 6, 0]


def test_nothing_gives_nothing():
    assert running_total([]) == []
