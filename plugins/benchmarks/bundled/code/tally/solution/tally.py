def tally(items):
    return {item: items.count(item) for item in items}
