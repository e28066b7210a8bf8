from string import Template


def fill(template, values):
    """Put each value in place of its $name. Any other dollar sign is ordinary text."""
    return Template(template).safe_substitute(values)
