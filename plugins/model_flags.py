"""The flags of a command that calls a model outside a sweep."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

import runner
from runner import Context

T = TypeVar("T")


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="sonnet", help="as in model= (default: sonnet), or a claude-… id")
    parser.add_argument("--budget", metavar="USD", help="stop at this many US dollars (default: 5)")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="more settings, such as effort=low")


def with_model(arguments: argparse.Namespace, work: Callable[[Context], Awaitable[T]]) -> tuple[T, float | None]:
    """The result of `work`, whose calls pass through the meter and the budget, and what they cost."""
    name = arguments.model
    overrides = ["model=sonnet", f"model.name={name}"] if name.startswith("claude-") else [f"model={name}"]
    overrides += [f"budget={arguments.budget}"] if arguments.budget else []
    result, spent = runner.metered([*overrides, *arguments.overrides], work)
    print("The cost is unknown." if spent is None else f"Spent ${spent:.4f}.", file=sys.stderr)
    return result, spent
