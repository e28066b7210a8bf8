"""Short-answer suites, drawn from seeded templates so that they can grow and cannot have been memorised."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal

from pydantic import PositiveInt

from runner import InputError, Task
from runner.plugins.benchmarks.templates import SETS, Template

DRAWS = 200  # in search of a question that is not in the suite yet


@dataclass(frozen=True)
class ShortAnswers:
    sets: Sequence[Literal["easy", "traps", "more_traps"]]
    size: PositiveInt | None = None  # left out, one task for each template; a larger suite begins with the smaller
    seed: int = 0

    def tasks(self) -> list[Task]:
        templates = [template for name in dict.fromkeys(self.sets) for template in SETS[name]]
        size = self.size or len(templates)
        tasks: dict[str, Task] = {}  # by question: a second copy would count as new evidence
        turn = 0
        while templates and len(tasks) < size:
            turn += 1
            for template in list(templates):
                if task := self._new_task(template, turn, tasks):
                    tasks[task.prompt] = task
                else:
                    templates.remove(template)
        if len(tasks) < size:
            raise InputError(f"benchmark.size={size} is more than the {len(tasks)} questions that the templates give.")
        return list(tasks.values())[:size]

    def _new_task(self, template: Template, turn: int, asked: dict[str, Task]) -> Task | None:
        rng = Random(f"{self.seed} {template.name} {turn}")
        for _ in range(DRAWS):
            question = template.question(rng)
            answers = template.solve(question)
            if answers and answers[0] != answers[1] and question not in asked:
                return Task(f"{template.name}-{turn}", question, expected=answers[0], tags={"kind": template.kind})
        return None
