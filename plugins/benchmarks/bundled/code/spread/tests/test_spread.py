from spread import spread


def test_subtracts_the_extremes():
    assert spread([4, 9, 1]) == 8
    assert spread([-5, -2]) == 3


def test_one_number_has_no_spread():
    assert spread([7]) == 0
