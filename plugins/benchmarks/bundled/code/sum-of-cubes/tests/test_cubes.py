from cubes import sum_of_cubes


def test_adds_the_cubes():
    assert sum_of_cubes([1, 2, 3]) == 36
    assert sum_of_cubes([-2]) == -8
    assert sum_of_cubes([]) == 0
