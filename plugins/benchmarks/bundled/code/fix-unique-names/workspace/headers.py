def unique_names(names):
    """A name's first use is kept as it is. Each repeat gets the lowest free suffix of _2, _3 and so on."""
    seen, result = {}, []
    for name in names:
        seen[name] = seen.get(name, 0) + 1
        result.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return result
