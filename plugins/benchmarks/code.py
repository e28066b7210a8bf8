"""The bundled benchmark: small Python tasks, from one-liners to bug fixes whose request implies more than it says."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from runner.plugins.benchmarks.folder import Folder

TASKS = Path(__file__).resolve().parent / "bundled" / "code"


@dataclass
class Code(Folder):
    path: Path | None = TASKS
