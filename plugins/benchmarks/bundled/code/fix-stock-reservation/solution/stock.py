class OutOfStock(Exception):
    pass


def reserve(stock, order):
    """Take an order's (item, quantity) lines, from any iterable, out of the `stock` dictionary."""
    left = dict(stock)
    for item, quantity in order:
        if left.get(item, 0) < quantity:
            raise OutOfStock(item)
        left[item] -= quantity
    stock.update(left)
