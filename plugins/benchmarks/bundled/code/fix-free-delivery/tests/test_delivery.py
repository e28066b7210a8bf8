from delivery import delivery_fee


def test_the_threshold_itself_is_free():
    assert delivery_fee([("book", 5000)]) == 0
    assert delivery_fee([("book", 4999)]) == 499


def test_the_discount_comes_off_first():
    assert delivery_fee([("book", 5000)], discount=1) == 499
    assert delivery_fee([("book", 5500)], discount=500) == 0


def test_gift_cards_do_not_count():
    assert delivery_fee([("book", 1000), ("gift card", 4000)]) == 499


def test_only_what_is_posted_is_charged():
    assert delivery_fee([("gift card", 1000)]) == 0
    assert delivery_fee([("sample", 0)]) == 499
