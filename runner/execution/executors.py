"""Where trials run."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from runner.execution.ledger import Failure, Job
from runner.execution.meter import Meter
from runner.execution.needs import Needs
from runner.execution.trial import run_trial
from runner.plan import Plan

Runner = Callable[[Job], Awaitable[Failure | None]]


class Executor(Protocol):
    """Optional: `check(plan) -> [problem]`, before anything runs."""

    def start(self, plan: Plan, needs: Needs, meter: Meter) -> AbstractAsyncContextManager[Runner]:
        """Meet `needs` where the trials will run, and yield what runs one."""


@dataclass(frozen=True)
class Local:
    """On the sweep's own event loop."""

    @asynccontextmanager
    async def start(self, plan: Plan, needs: Needs, meter: Meter) -> AsyncIterator[Runner]:
        async with needs.met() as trusted:
            meter.trust(trusted)
            yield partial(run_trial, ledger=meter)
