from copy import deepcopy

DEFAULTS = {"retries": 3, "log": {"level": "info", "sinks": ["stderr"]}}


def load(overrides):
    """The defaults, with each top-level key of `overrides` in place of its default."""
    return deepcopy(DEFAULTS | overrides)
