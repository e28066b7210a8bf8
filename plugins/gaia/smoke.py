"""Five invented tasks in GAIA's style, which show that a model, its tools and the scorer work together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from runner import Finding, Sweep, Task, Tool, Traits
from runner.plugins.gaia.source import Question
from runner.plugins.gaia.tasks import attached, task_of

NOTE = "Smoke test: five invented tasks. This is not a GAIA score."
NEEDED = 3
DELIVERIES = b"depot,crates\nNorth,14\nHarbour,23\nNorth,9\nHill,31\nNorth,18\n"
QUESTIONS = (
    Question("smoke-number", "How many days are there in February 2024?", "1", "29"),
    Question("smoke-string", 'Which word do you get by writing "drawer" backwards?', "1", "reward"),
    Question("smoke-list", "List the prime numbers between 20 and 40 in ascending order.", "1", "23, 29, 31, 37"),
    Question("smoke-arithmetic", "A shop packs 17 boxes of 24 pens and sells 139 pens. How many remain?", "1", "269"),
    Question("smoke-attachment", "How many crates did the North depot get in all?", "1", "41", "deliveries.csv"),
)


@dataclass
class GaiaSmoke:
    tools: Sequence[Tool] = ()

    traits = Traits(real_model=True, hidden=[Path(__file__)], notes=[NOTE])

    def tasks(self) -> list[Task]:
        tasks = [task_of(question, self.tools, {"split": "smoke"}) for question in QUESTIONS]
        return [attached(task, DELIVERIES) if task.attachments else task for task in tasks]


class Smoke:
    """Every cell must pass three of the five. Five tasks can tell no arms apart, so there is no other verdict."""

    traits = Traits(gated=False)

    def analyse(self, sweep: Sweep) -> Finding:
        cells = sweep.summary["cells"]
        below = [cell["name"] for cell in cells if (cell["pass_rate"] or 0) * len(QUESTIONS) < NEEDED - 1e-9]
        lines = [f"{name} is below the {NEEDED} in {len(QUESTIONS)} that the smoke test needs." for name in below]
        return Finding({"cells_below": len(below)}, (), lines, "FAIL" if below else "PASS", 1 if below else 0)
