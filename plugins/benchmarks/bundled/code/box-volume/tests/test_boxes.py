from boxes import box_volume


def test_multiplies_the_sides():
    assert box_volume(2, 3, 4) == 24
    assert box_volume(1.5, 2, 5) == 15


def test_a_flat_box_holds_nothing():
    assert box_volume(2, 3, 0) == 0
