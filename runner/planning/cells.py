"""One point of the grid becomes a cell: an arm's own values win, else the top-level ones."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.contracts import Effort, ModelRef, Role, Setup, Skill, traits_of
from runner.errors import InputError, Problems
from runner.identity import digest
from runner.journal.database import STORE
from runner.plan import Arm, Cell
from runner.planning.overrides import redacted
from runner.planning.resolver import Built, Resolver
from runner.planning.settings import ArmSettings, Settings
from runner.planning.skills import locate, read_skill, undelivered
from runner.planning.suites import Graded, graded_suite

PINNABLE = ("agent", "model", "prompt", "effort", "delivery")


@dataclass(frozen=True)
class Draft:
    """A cell without its name, which depends on the rest of the grid."""

    cell: Cell
    resolved: dict[str, str | None]  # what the swept keys came to; None where one does not apply
    pinned: dict[str, str]  # those that the arm sets itself
    needs_sandbox: bool
    analysis: object


def draft_cell(resolver: Resolver, settings: Settings) -> Draft:
    choices = resolver.point.choices
    name = str(choices.get("arm"))
    with _in_arm(name):
        own: ArmSettings = resolver.construct(
            ArmSettings, resolver.expand("arm", settings.arm or {}, "arm"), "arm"
        ).value

    def build(group: str) -> Built:
        value = getattr(own, group)
        with _in_arm(name) if value else nullcontext():
            return resolver.plugin(group, value or choices[group], f"arm.{group}" if value else group)

    with Problems() as problems:
        with problems.caught():
            graded = graded_suite(resolver, settings)
        with problems.caught():
            prompt = build("prompt")
            setup = resolver.value(Sequence[Setup], own.setup or [], "arm.setup")
            sandbox = resolver.plugin("sandbox", settings.sandbox, "sandbox")
        with problems.caught():
            skill_path = locate(own.skill) if own.skill else None
        resolver.fallback = not settings.gate.enforce
        with problems.caught():
            agent = build("agent")
            resolver.fallback &= not any(traits_of(part).real_model for part in agent.parts)
        build("model")
    if any(traits_of(part).real_model for part in (*agent.parts, *graded.parts)):
        resolver.fallback = False
    resolver.notes.clear()
    agent, traits = build("agent"), traits_of(agent.value)
    notes = list(resolver.notes)
    model, effort = build("model"), own.effort or settings.effort
    uses_model = traits.calls_model and traits.arm_model

    hidden = [*graded.hidden, STORE.resolve(), Path("mlflow.db").resolve()]
    hidden += [settings.out.resolve()] if settings.out and not Path.cwd().is_relative_to(settings.out.resolve()) else []
    skill = None
    if skill_path and traits.calls_model:
        hidden.append(skill_path / "evals")
        usual = "discover" if any(traits_of(part).delivery == "discover" for part in agent.parts) else "inline"
        skill = read_skill(skill_path, own.delivery or settings.delivery or usual, hidden)  # type: ignore[arg-type]
    with Problems() as problems:
        for role in (Role(agent.value), *(part for part in agent.parts if isinstance(part, Role))):
            check = getattr(role.agent, "check", lambda *_: ())
            problems.add(*check(role.model or model.value, role.effort or effort, skill))

    instructions = traits_of(graded.scorers.value[0]).instructions
    asked = [uses_model and model.identity, effort, prompt.value, skill, instructions] if traits.calls_model else None
    key = digest(agent.identity, setup.identity, asked)
    scoring = digest(graded.scorers.identity), graded.scorers.value
    arm = Arm(key, agent.value, model.value, effort, prompt.value, skill, setup.value, *scoring, sandbox.value, hidden)

    resolved = {key: _name(getattr(own, key) or choices[key]) for key in ("agent", "model", "prompt")}
    pinned = {key: _name(getattr(own, key)) for key in PINNABLE if getattr(own, key)}
    if own.model and "tier" in resolver.expand("model", own.model, "arm.model"):
        del pinned["model"]  # a tier follows `model=`
    applied: dict[str, str | None] = {**resolved, "arm": name, "effort": effort, "skill": own.skill}
    applied["delivery"] = skill.delivery if skill else None
    applied |= {} if uses_model else {"model": None}
    applied |= {} if traits.calls_model else dict.fromkeys(("effort", "prompt", "skill"))

    used = (*agent.parts, *setup.parts, *(model.parts if uses_model else ()))
    notes = resolver.notes if uses_model else notes
    notes += [note for part in (*used, *graded.parts) for note in traits_of(part).notes]
    notes += undelivered(skill, str(own.skill)) if skill else []
    tasks = graded.suite.tasks.values()
    workspaces = any(task.files is not None and not task.tools for task in tasks)
    if uses_model and not model.value.takes("tools") and (workspaces or any(task.tools for task in tasks)):
        notes.append(f"{model.value.name} takes no tools, so it answers each task in one shot.")
    judges = [part for part in graded.parts if isinstance(part, ModelRef)]
    models = [*_calls(used, effort), *((judge, None) for judge in judges)]
    params = _params(applied, settings, graded, skill, {"agent": agent} | ({"model": model} if uses_model else {}))
    params |= {"prompt_hash": digest(prompt.value)[:12]} if traits.calls_model else {}
    steps = [resolver.expand("setup", step, "arm.setup") for step in own.setup or ()]
    params |= {"setup": redacted(f"setup={json.dumps(steps)}").partition("=")[2]} if steps else {}
    # An agent's traits speak for its tools, some of which it offers only in a workspace.
    runs_code = any(traits_of(part).sandbox for part in (*used, *graded.parts) if not hasattr(part, "spec"))
    runs_code = runs_code or any(traits_of(tool).sandbox for task in tasks for tool in task.tools)
    needs_sandbox = runs_code or (traits.calls_model and (workspaces or bool(skill and len(skill.files) > 1)))
    cell = Cell("", arm, graded.suite, settings.repeats, params, models, used, judges, notes)
    if not traits.outside:
        _check_native_tools(cell)
    return Draft(cell, applied, pinned, needs_sandbox, graded.analysis)


def _check_native_tools(cell: Cell) -> None:
    """Where only some of an agent's models lack them, the call itself is refused, if it comes to that."""
    tools = [*(tool for task in cell.suite.tasks.values() for tool in task.tools), *cell.plugins]
    offered = {spec.name: spec for tool in tools if (spec := getattr(tool, "spec", None))}  # the agent's own win
    native = [name for name, spec in offered.items() if spec.native]
    models = [part for part in cell.plugins if isinstance(part, ModelRef) and part.takes("tools")]
    if native and models and not any(model.takes("native_tools") for model in models):
        raise InputError(
            f"Only Anthropic's API runs the tool {native[0]}, so {models[0].name} cannot be offered it here. "
            "Choose another tool or model."
        )


@contextmanager
def _in_arm(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError("\n".join(f"conf/arm/{name}.yaml: {line}" for line in str(error).splitlines())) from error


def _calls(parts: Sequence[Any], effort: Effort) -> Iterator[tuple[ModelRef, Effort | None]]:
    own = {id(part.model): part.effort for part in parts if isinstance(part, Role)}
    return ((part, own.get(id(part)) or effort) for part in parts if isinstance(part, ModelRef))


def _name(value: Any) -> str:
    return value if isinstance(value, str) else str(value.get("use") or value.get("_target_"))


def _params(
    applied: dict[str, str | None], settings: Settings, graded: Graded, skill: Skill | None, built: dict[str, Built]
) -> dict[str, str]:
    config = {
        **{key: getattr(settings, key) for key in ("repeats", "tasks", "sample", "limit", "seed", "holdout")},
        **{group: each.settings for group, each in built.items()},
        "benchmark": graded.benchmark.settings | {"scorer": graded.scorers.settings},
    }
    flat = dict(_flat(config, "")) | applied | {"benchmark": graded.suite.name}
    flat["scorer"] = type(graded.scorers.value[0]).__name__
    flat["model"] = built["model"].value.name if "model" in built else None
    flat["skill_hash"] = digest(skill.files)[:12] if skill else None
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in flat.items()}
    return {key: redacted(f"{key}={text}").partition("=")[2] for key, text in texts.items() if flat[key] is not None}


def _flat(value: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, each in value.items():
        if isinstance(each, dict):
            yield from _flat(each, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", each
