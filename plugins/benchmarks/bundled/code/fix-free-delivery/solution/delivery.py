def delivery_fee(lines, discount=0):
    """The fee in cents for an order's (kind, cents) lines."""
    goods = [cents for kind, cents in lines if kind != "gift card"]
    return 0 if not goods or sum(goods) - discount >= 5000 else 499
