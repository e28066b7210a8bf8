"""What every agent that wraps others needs: its traits and checks follow from those of its roles."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from runner import Context, Effort, ModelRef, Role, Skill, TaskView, Traits
from runner.plugins.agents.seats import wrapping


def traits_around(roles: Sequence[Role], calls: float = 1) -> Traits:
    """`calls` is how often a trial runs one of the roles."""
    return wrapping(*((role, calls / len(roles)) for role in roles))


def role_problems(roles: Iterable[Role], model: ModelRef, effort: Effort, skill: Skill | None) -> list[str]:
    return [
        problem
        for role in roles
        for problem in getattr(role.agent, "check", lambda *_: ())(role.model or model, role.effort or effort, skill)
    ]


def wants_marker(task: TaskView, ctx: Context) -> bool:
    """Whether the scorer, the prompt or the task asks for a marked final answer."""
    asked = (ctx.instructions, ctx.prompt.system, ctx.prompt.before, ctx.prompt.after, task.prompt)
    return any("FINAL_ANSWER:" in text or "FINAL ANSWER:" in text or "<final_answer>" in text for text in asked)
