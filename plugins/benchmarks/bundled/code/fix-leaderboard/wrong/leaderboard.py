def ranking(scores, lowest_wins=False):
    """(rank, name) pairs, best first, from a dictionary of scores. A score is a number or a tuple of numbers."""
    names = sorted(scores, key=lambda name: (scores[name] if lowest_wins else -scores[name], name.lower()))
    ordered = [scores[name] for name in names]
    return [(ordered.index(scores[name]) + 1, name) for name in names]
