import re


def fill(template, values):
    """Put each value in place of its $name. Any other dollar sign is ordinary text."""
    return re.sub(r"\$(\w+)", lambda found: str(values.get(found[1], found[0])), template)
