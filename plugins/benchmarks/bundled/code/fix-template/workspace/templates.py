def fill(template, values):
    """Put each value in place of its $name. Any other dollar sign is ordinary text."""
    for name in sorted(values, key=len, reverse=True):
        template = template.replace(f"${name}", str(values[name]))
    return template
