from averages import mean


def test_an_empty_list_has_no_mean():
    assert mean([]) is None


def test_other_lists_still_have_one():
    assert mean([1, 2]) == 1.5
    assert mean([0]) == 0
