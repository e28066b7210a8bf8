"""Overrides in, a plan out. The whole grid is checked before anything runs, and all its errors are shown together."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import yaml

from runner.contracts import Agent, Prompt, traits_of
from runner.errors import InputError, Problems
from runner.folders import conf_folders
from runner.identity import digest
from runner.plan import Arm, Cell, Plan, Rule
from runner.planning.cells import Draft, draft_cell
from runner.planning.compose import Point, compose
from runner.planning.loading import refresh_own_modules
from runner.planning.overrides import redacted
from runner.planning.pairs import Layout, lay_out, swept_keys
from runner.planning.resolver import Resolver
from runner.planning.settings import WHOLE_SWEEP, Settings
from runner.reading import read_text
from runner.results import Analysis
from runner.usage import Price
from runner.verdicts.sweep import check_rule

MOST_TRIALS = 5_000_000


def plan_sweep(overrides: Sequence[str], *, multirun: bool = True) -> Plan:
    points, lightened = _keyless(compose(overrides, multirun=multirun))
    first = _resolver(points[0])
    drafts: list[Draft] = []
    with Problems() as problems:
        for key in swept_keys(points):
            if key.partition(".")[0] in WHOLE_SWEEP:
                listed = f" A list is written '{key}=[a,b]'." if key.startswith("analysis.") else ""
                problems.add(f"{key} is a setting of the whole sweep, and cannot be swept. Give it one value.{listed}")
        for point in points:
            resolver = Resolver(point, first.prices, first.cache)
            settings = _settings(resolver, problems)
            if settings and settings.benchmark:
                with problems.caught():
                    drafts.append(draft_cell(resolver, settings))
    settings = first.construct(Settings, points[0].config, "").value
    with Problems() as problems:
        named = settings.analysis or next((draft.analysis for draft in drafts), None)
        analysis = first.value(Analysis | None, named, "analysis")
        if not drafts and not named:
            raise InputError("There is no benchmark to run. Name one with benchmark=.")
        gated = traits_of(analysis.value).gated
        if not gated and (settings.gate.enforce or settings.gate.early_stop):
            problems.add("This sweep reports metrics and gives no verdict. Leave out gate.enforce and gate.early_stop.")
        executor = first.plugin("executor", settings.executor, "executor").value
        problems.add(*_skill_problems(points, drafts))
        layout = Layout([], [], [], {})
        if drafts:
            with problems.caught():
                layout = lay_out(points, drafts, settings.baseline, enforce=settings.gate.enforce)
        problems.add(*_rule_problems(settings.gate, layout), *_price_problems(layout.cells, settings.budget))
        if layout.cells:
            problems.add(*_arm_problems(traits_of(analysis.value).compares, layout.cells))
        problems.add(*_size_problems(layout.cells), *_out_problems(settings.out))
        for sandbox in {type(d.cell.arm.sandbox): d.cell.arm.sandbox for d in drafts if d.needs_sandbox}.values():
            with problems.caught():
                sandbox.probe()
                layout.notes.extend(traits_of(sandbox).notes)
    experiment = points[0].choices.get("experiment")
    benchmark = layout.cells[0].suite.name if layout.cells else experiment
    tracking = asdict(settings.tracking) | {"share_private": settings.share_private}
    tracking["experiment"] = settings.tracking.experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or benchmark
    notes = [*(note for draft in drafts for note in draft.cell.notes), *traits_of(analysis.value).notes, *layout.notes]
    notes += lightened
    if settings.analysis or not gated:  # it has its own way to compare cells
        notes = [note for note in notes if not note.startswith("No verdict.")]
    plan = Plan(
        command=[redacted(override) for override in overrides],
        cells=layout.cells,
        pairs=layout.pairs,
        slices=layout.slices,
        rule=settings.gate,
        prices=first.prices,
        executor=executor,
        experiment=experiment,
        analysis=analysis.value,
        analysis_key=digest(experiment, analysis.identity),
        tracking=tracking,
        notes=list(dict.fromkeys(notes)),
        **{
            key: getattr(settings, key)
            for key in ("seed", "budget", "confirm", "concurrency", "fresh", "dry_run", "out", "shuffle")
        },
    )
    with Problems() as problems:
        problems.add(*getattr(executor, "check", lambda _: ())(plan))
    return plan


def plan_calls(overrides: Sequence[str]) -> tuple[Arm, Settings, dict[str, Price]]:
    """For a command that calls a model outside any sweep: an arm that has nothing but that model."""
    resolver = _resolver(compose(overrides, multirun=False)[0])
    resolver.fallback = False
    settings: Settings = resolver.construct(Settings, resolver.point.config, "").value
    model = resolver.plugin("model", settings.model, "model").value
    if model.price is None and settings.budget is not None:
        raise InputError(_no_price(model.name))
    sandbox = resolver.plugin("sandbox", settings.sandbox, "sandbox").value
    nobody: Any = None
    return Arm("", nobody, model, settings.effort, Prompt(), None, (), "", (), sandbox, ()), settings, resolver.prices


def plan_agent(name: str) -> Agent:
    agent: Agent = _resolver(compose([])[0]).plugin("agent", name, "agent").value
    return agent


def _resolver(point: Point) -> Resolver:
    """With the price list, to which a user's conf/prices.yaml adds."""
    refresh_own_modules()
    resolver = Resolver(point, {}, {})
    for path in (folder / "prices.yaml" for folder in reversed(conf_folders())):
        try:
            listed = yaml.safe_load(read_text(path)) if path.exists() else None
        except yaml.YAMLError as error:
            raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
        resolver.prices |= resolver.value(dict[str, Price], listed or {}, f"{path}: prices").value
    return resolver


def _keyless(points: list[Point]) -> tuple[list[Point], list[str]]:
    """An experiment's lighter settings for the slow keyless model, with a note. What the user gives wins."""
    first = points[0]
    lighter, given = first.config["keyless"], set(first.overrides)
    if not isinstance(lighter, dict) or not all(Resolver(point, {}, {}).is_keyless() for point in points):
        return points, []
    given |= {"limit"} if given & {"tasks", "sample"} else set()
    lighter = {key: value for key, value in lighter.items() if key not in given}
    listed = " ".join(f"{key}={value}" for key, value in lighter.items())
    notes = [f"Without a key this experiment runs with {listed}; keyless=null runs it in full."] if lighter else []
    return [replace(point, config=point.config | lighter) for point in points], notes


def _settings(resolver: Resolver, problems: Problems) -> Settings | None:
    """Where a root key is wrong, go on with its default, so that the cell's other errors show as well."""
    config = resolver.point.config
    with problems.caught():
        settings: Settings = resolver.construct(Settings, config, "").value
        return settings
    usual = {"effort": "medium", "delivery": None, "repeats": 1, "limit": None, "sample": None, "holdout": None}
    known = {key: value for key, value in config.items() if key in Settings.__annotations__}
    with contextlib.suppress(InputError):
        settings = resolver.construct(Settings, known | usual, "").value
        return settings
    return None


def _skill_problems(points: Sequence[Point], drafts: Sequence[Draft]) -> list[str]:
    given = {str(point.config["skill"]) for point in points if point.config["skill"] is not None}
    arms = [point.config.get("arm") or {} for point in points]
    unused = sorted(given - {str(arm.get("skill")) for arm in arms})
    problems = [f"No arm uses skill={each}. Add arm=skill, or leave it out." for each in unused]
    if not given and any(draft.resolved["arm"] == "skill" and not draft.cell.arm.skill for draft in drafts):
        problems.append("arm=skill has no skill. Name its file or folder with skill=PATH.")
    return problems


def _rule_problems(rule: Rule, layout: Layout) -> list[str]:
    candidates = {pair.candidate for pair in layout.pairs}
    return [
        problem
        for cell in layout.cells
        if cell.name in candidates
        for problem in check_rule(
            rule, holdout=sum(task.split == "holdout" for task in cell.suite.tasks.values()), repeats=cell.repeats
        )
    ] + [
        f"gate.max_cost_ratio needs a price for {model.name}. Give it as 'model.price={{input:3,output:15}}'."
        for cell in layout.cells
        for model, _ in cell.models
        if rule.max_cost_ratio is not None and model.price is None
    ]


def _price_problems(cells: Sequence[Cell], budget: float | None) -> list[str]:
    unpriced = (model.name for cell in cells for model, _ in cell.models if model.price is None)
    return [] if budget is None else [_no_price(name) for name in unpriced]


def _no_price(model: str) -> str:
    return (
        f"No price is known for {model}, so the budget cannot be kept. "
        "Give dollars per million tokens as 'model.price={input:3,output:15}', or set budget=null."
    )


def _arm_problems(needed: Sequence[str], cells: Sequence[Cell]) -> list[str]:
    present = {cell.params["arm"] for cell in cells}
    fix = "Add it to arm=, or compare the cells by the gate, with analysis=null baseline=ARM."
    return [f"The experiment needs the arm {arm}. {fix}" for arm in needed if arm not in present]


def _size_problems(cells: Sequence[Cell]) -> list[str]:
    trials = sum(len(cell.suite.tasks) * cell.repeats for cell in cells)
    limit = f"The sweep has {trials:,} trials; the limit is {MOST_TRIALS:,}. Lower repeats= or select fewer tasks."
    return [limit] if trials > MOST_TRIALS else []


def _out_problems(out: Path | None) -> list[str]:
    nearest = next(each for each in (out, *out.absolute().parents) if each.exists()) if out else None
    usable = nearest is None or (nearest.is_dir() and os.access(nearest, os.W_OK))
    return [] if usable else [f"out={out} cannot be written: {nearest} is not a writable folder."]
