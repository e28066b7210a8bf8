def split(cents, weights):
    """Whole cents in proportion to the weights, each less than a cent from its exact share. A refund is negative."""
    total = sum(weights)
    shares = [cents * weight // total for weight in weights]
    owed_most = sorted(range(len(weights)), key=lambda i: -(cents * weights[i] % total))
    for i in owed_most[: cents - sum(shares)]:
        shares[i] += 1
    return shares
