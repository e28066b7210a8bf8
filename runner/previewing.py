"""What a sweep will run and cost, and whether it may start."""

from __future__ import annotations

import math
import sys
from itertools import islice

from runner.contracts import traits_of
from runner.errors import InputError
from runner.execution.grid import Grid
from runner.journal.work import Work
from runner.plan import Cell, Plan
from runner.planning.projection import ASSUMPTIONS, project
from runner.records import Json
from runner.usage import total_cost
from runner.verdicts.sweep import outlook

HISTORY = 200  # stored attempts that a cell's mean cost is taken from


def preview(grid: Grid, work: Work) -> Json:
    plan = grid.plan
    cells = [_cell(cell, grid, work) for cell in plan.cells]
    chances: Json = {"lines": [], "warning": None}
    if plan.pairs and traits_of(plan.analysis).gated and (plan.dry_run or plan.rule.enforce):
        tasks = grid.cells[plan.pairs[0].candidate].suite.tasks.values()
        holdout = sum(task.split == "holdout" for task in tasks)
        chances = outlook(plan.rule, tuned=len(tasks) - holdout, holdout=holdout, candidates=len(plan.pairs))
    return chances | {
        "cells": cells,
        "projected_usd": total_cost(cell["projected_usd"] for cell in cells),
        "budget_usd": plan.budget,
        "assumptions": ASSUMPTIONS,
        "notes": [*plan.notes, *filter(None, [plan.rule.enforce and chances["warning"]])],
        "warnings": list(filter(None, [plan.rule.enforce and chances["warning"]])),
    }


def approved_budget(plan: Plan, projected: float | None) -> float | None:
    if plan.budget is None or projected is None or round(projected, 6) <= plan.budget or not plan.confirm:
        return plan.budget
    enough = math.ceil(projected * 120) / 100
    problem = f"This sweep is projected to cost ${projected:.4g}, above its budget of ${plan.budget:g}."
    refusal = InputError(f"{problem} Set budget={enough:g}, or confirm=false to start and stop at the budget.")
    if not (sys.stdin and sys.stdin.isatty()):
        raise refusal
    print(f"{problem}\nNew cap in dollars, such as {enough:g} (empty to stop): ", end="", file=sys.stderr, flush=True)
    try:
        cap = float(sys.stdin.readline().strip().lstrip("$"))
    except ValueError:
        raise refusal from None
    if not 0 < cap < math.inf:
        raise refusal
    return cap


def _cell(cell: Cell, grid: Grid, work: Work) -> Json:
    slots, prices = grid.slots(cell), grid.plan.prices
    to_run = [slot for slot in slots if slot not in grid.stored]
    stored = islice((grid.keys[slot] for slot in slots if slot in grid.stored), HISTORY if to_run else 0)
    costs = (total_cost(charge.cost(prices) for charge in work.charges(key)) for key in stored)
    history = [cost for cost in costs if cost is not None]
    to_score = grid.unscored(cell) if cell.judges else []
    earlier = grid.plan.cells[: list(grid.cells).index(cell.name)]
    shared = any(each.arm.key == cell.arm.key and each.suite is cell.suite for each in earlier)
    projected = project(cell, [*map(grid.task, to_run)], [*map(grid.task, to_score)], history, prices)
    return {
        "name": cell.name,
        **{key: cell.params.get(key) for key in ("arm", "agent", "model", "effort")},
        "trials": len(slots),
        "stored": len(slots) - len(to_run),
        "to_run": len(to_run),
        "projected_usd": 0.0 if shared else projected,
    }
