from words import count_words


def test_counts_words():
    assert count_words("ship it today") == 3


def test_any_whitespace_separates():
    assert count_words(" a  b\nc ") == 3
    assert count_words("") == 0
