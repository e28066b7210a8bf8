def unique_names(names):
    """A name's first use is kept as it is. Each repeat gets the lowest free suffix of _2, _3 and so on."""
    taken, result = set(), []
    for name in names:
        new, number = name, 1
        while name in result and new in taken:
            number += 1
            new = f"{name}_{number}"
        taken.add(new)
        result.append(new)
    return result
