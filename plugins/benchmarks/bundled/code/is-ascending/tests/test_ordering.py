from ordering import is_ascending


def test_allows_ties():
    assert is_ascending([1, 2, 2, 5]) is True
    assert is_ascending([]) is True


def test_finds_a_drop_anywhere():
    assert is_ascending([2, 1, 3]) is False
    assert is_ascending([1, 3, 2]) is False
