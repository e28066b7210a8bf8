from cards import mask_card


def test_keeps_the_length():
    assert mask_card("12345678") == "****5678"
    assert mask_card("111111") == "**1111"


def test_a_short_string_is_unchanged():
    assert mask_card("123") == "123"
