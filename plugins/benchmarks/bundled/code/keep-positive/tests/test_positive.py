from positive import keep_positive


def test_keeps_them_in_order():
    assert keep_positive([3, -1, 2, 3]) == [3, 2, 3]


def test_zero_is_dropped():
    assert keep_positive([0, -4]) == []
