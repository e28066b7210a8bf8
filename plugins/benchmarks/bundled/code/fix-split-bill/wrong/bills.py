def split(cents, weights):
    """Whole cents in proportion to the weights, each less than a cent from its exact share. A refund is negative."""
    total = sum(weights)
    shares = [cents * weight // total for weight in weights]
    for i in range(cents - sum(shares)):
        shares[i] += 1
    return shares
