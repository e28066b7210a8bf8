"""The simulated solver on the generated benchmarks that need tools: one call, careful or careless, and then a reply."""

from __future__ import annotations

import json
from random import Random

from runner import Json, Request
from runner.plugins.benchmarks.chores import CHORES
from runner.plugins.benchmarks.tool_requests import REQUESTS
from runner.plugins.models.scripted import user_texts


def act(request: Request, rng: Random, accuracy: float) -> str | Json | None:
    asked, *results = user_texts(request)
    for template in (*CHORES, *REQUESTS):
        if answers := template.solve(asked):
            if results:
                return "Done."
            chosen = answers[rng.random() >= accuracy]
            return {"tool": "shell", "input": {"command": chosen}} if template in CHORES else dict(json.loads(chosen))
    return None
