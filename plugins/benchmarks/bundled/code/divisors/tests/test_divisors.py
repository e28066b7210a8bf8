from divisors import divisors


def test_includes_one_and_itself():
    assert divisors(12) == [1, 2, 3, 4, 6, 12]
    assert divisors(1) == [1]


def test_lists_a_root_once():
    assert divisors(9) == [1, 3, 9]
