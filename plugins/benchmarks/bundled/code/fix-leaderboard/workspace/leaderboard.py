def ranking(scores, lowest_wins=False):
    """(rank, name) pairs, best first, from a dictionary of scores. A score is a number or a tuple of numbers."""
    names = sorted(scores, key=lambda name: (scores[name], name.lower()), reverse=not lowest_wins)
    return list(enumerate(names, 1))
