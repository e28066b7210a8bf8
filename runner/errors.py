"""The kinds of failure. Raising one of these picks a row of the failure table in docs/architecture.md."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


class InputError(Exception):
    """Bad input, config or credentials. It stops the command with this message and exit code 2."""

    code = 2


class StoreFullError(InputError):
    """The journal cannot be written, so the sweep stops unfinished."""

    code = 3


@dataclass(eq=False)
class TransientError(Exception):
    """A call that may work next time. It is retried; when the tries run out the trial is an error."""

    message: str
    retry_after: float | None = None
    throttled: bool = False  # the provider asked for fewer calls at once

    def __str__(self) -> str:
        return self.message


@dataclass(eq=False)
class TrialError(Exception):
    """This trial could not be carried out. It is an error, never a wrong answer, and runs again next time."""

    reason: str  # one word, such as setup_error
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


class LimitReached(Exception):
    """The arm ran into a limit of its own, named by the message. Uncaught, the trial is a scored fail."""


def unknown(what: str, given: object, known: Iterable[str]) -> str:
    """A message for a name that does not exist, with the nearest one that does."""
    names = sorted(known)
    near = difflib.get_close_matches(str(given), names, n=1, cutoff=0.5)
    hint = f" Did you mean '{near[0]}'?" if near else ""
    return f"Unknown {what} '{given}'.{hint} Known: {some(names, 30) or 'none'}."


def some(items: Iterable[object], most: int = 8) -> str:
    """The first few of `items`, and how many more there are."""
    names = [str(item) for item in items]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
