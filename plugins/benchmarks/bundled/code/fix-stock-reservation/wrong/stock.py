class OutOfStock(Exception):
    pass


def reserve(stock, order):
    """Take an order's (item, quantity) lines, from any iterable, out of the `stock` dictionary."""
    order = list(order)
    for item, quantity in order:
        if stock.get(item, 0) < quantity:
            raise OutOfStock(item)
    for item, quantity in order:
        stock[item] -= quantity
