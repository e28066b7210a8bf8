def human_size(count):
    """A size, or a signed change in size, in the largest unit that fits."""
    if abs(count) < 1000:
        return f"{count} B"
    for unit in ("kB", "MB", "GB"):
        count /= 1000
        if abs(round(count)) < 1000:
            return f"{count:.1f} {unit}"
    return f"{count / 1000:.1f} TB"
