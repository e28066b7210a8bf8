from vectors import dot_product


def test_adds_the_products():
    assert dot_product([1, 2, 3], [4, 5, 6]) == 32
    assert dot_product([1, -1], [1, 1]) == 0
