"""What `model=scripted` does where it is given no script: it solves the generated benchmarks, and slips at a set rate.

It reads the request and nothing else, so an agent that withholds part of a task from it gets a wrong answer.
"""

from __future__ import annotations

from random import Random

from runner import Request
from runner.plugins.answers import marked
from runner.plugins.benchmarks.templates import SETS
from runner.plugins.models.scripted import NO_SCRIPT, user_texts


def solve(request: Request, rng: Random, accuracy: float = 0.8) -> str:
    """`accuracy` is the chance of a right answer to a trap."""
    asked = "\n".join(user_texts(request))
    return _short_answer(asked, rng, accuracy) or NO_SCRIPT


def _short_answer(asked: str, rng: Random, accuracy: float) -> str | None:
    for name, templates in SETS.items():
        for template in templates:
            if answers := template.solve(asked):
                right, tempting = answers
                if name == "easy" or rng.random() < accuracy:
                    return marked(right)
                # Slips that were all alike would always agree, and no second sample could catch one.
                return marked(rng.choice([tempting, str(int(right) + rng.randint(2, 9))]))
    return None
