"""Where trials run."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from runner.execution.ledger import Failure, Job
from runner.execution.meter import Meter
from runner.execution.trial import run_trial
from runner.plan import Plan

Runner = Callable[[Job], Awaitable[Failure | None]]


class Executor(Protocol):
    """Optional: `check(plan) -> [problem]`, before anything runs."""

    def start(self, plan: Plan, meter: Meter) -> AbstractAsyncContextManager[Runner]:
        """It is entered only when some trial has work left."""


@dataclass(frozen=True)
class Local:
    """On the sweep's own event loop."""

    @asynccontextmanager
    async def start(self, plan: Plan, meter: Meter) -> AsyncIterator[Runner]:
        yield partial(run_trial, ledger=meter)
