import pytest
from stock import OutOfStock, reserve


def test_a_refused_order_takes_nothing():
    stock = {"pen": 5}
    with pytest.raises(OutOfStock, match="ink"):
        reserve(stock, [("pen", 2), ("ink", 1)])
    assert stock == {"pen": 5}


def test_lines_for_one_item_add_up():
    stock = {"pen": 5}
    with pytest.raises(OutOfStock):
        reserve(stock, [("pen", 3), ("pen", 3)])
    assert stock == {"pen": 5}


def test_an_order_may_be_an_iterator():
    stock = {"pen": 5, "ink": 1}
    reserve(stock, iter([("pen", 2), ("ink", 1), ("pen", 1)]))
    assert stock == {"pen": 2, "ink": 0}
