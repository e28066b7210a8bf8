def delivery_fee(lines, discount=0):
    """The fee in cents for an order's (kind, cents) lines."""
    return 0 if sum(cents for _, cents in lines) - discount > 5000 else 499
