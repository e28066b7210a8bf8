"""Hands Liftgate the whole grid at once, so that its cells share one queue.

Every Hydra program in the environment imports this module, so it imports nothing but Hydra.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from hydra._internal.core_plugins import basic_sweeper
from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class GridLauncher(Launcher):
    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self._run: Any = task_function
        self._config = config

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        self._run(self._config, job_overrides)
        return [JobReturn(overrides=list(job), status=JobStatus.COMPLETED) for job in job_overrides]


class GridSweeper(basic_sweeper.BasicSweeper):
    def validate_batch_is_legal(self, batch: Sequence[Sequence[str]]) -> None:
        """Planning composes each job and reports all their errors. Doing it here as well doubles the start-up time."""
