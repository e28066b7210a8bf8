"""Behaviour metrics for any coding trial. As a secondary scorer it decides nothing."""

from __future__ import annotations

import asyncio
import re
from collections import Counter
from dataclasses import dataclass

from runner import Attempt, Context, File, Files, Score, Task, Traits
from runner.plugins.agents.briefing import opened_skill
from runner.plugins.scorers.behaviour.method import follows_add, method_checks
from runner.plugins.scorers.behaviour.runs import runs_tests, shows_success

SHELLS = ("shell", "Bash")  # the tool's name in tool_loop and in Claude Code
TEST_FILE = re.compile(
    r"(^|/)(test_[^/]*|[^/]*_test|[^/]*\.(test|spec)|tests?|(tests?|testing|__tests__)/(.*/)?(?!__init__)[^/]*)"
    r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|sh)$"
)
FOREIGN = re.compile(r"(^|/)(\.[^/]+|node_modules|site-packages)/")
TEST_FUNCTION = re.compile(
    r"""^[ \t]*(?:(?:async )?def test\w*|func Test\w*|(?:it|test)\(\s*["'`][^"'`\n]*|#\[test\]|@Test\b)""", re.MULTILINE
)


@dataclass(frozen=True)
class Behaviour:
    rerun_timeout: float = 120  # seconds for the rerun that checks an ADD arm's claimed test count

    traits = Traits(sandbox=True)

    async def score(self, task: Task, attempt: Attempt, ctx: Context) -> Score:
        commands = [event for event in attempt.transcript if event.role == "tool" and event.name in SHELLS]
        runs = [event for event in commands if runs_tests(str((event.arguments or {}).get("command", "")))]
        shipped = shipped_tests(attempt)
        checks = await method_checks(task, attempt, ctx, self.rerun_timeout) if follows_add(attempt, ctx) else {}
        before = await _starting_files(task, shipped, ctx)
        metrics = {
            "tests_run": bool(runs),
            "test_runs": len(runs),
            "passing_run_seen": any(shows_success(run.text) for run in runs),
            "tests_shipped": bool(shipped),
            "own_tests": sum((_tests(file) - _tests(before.get(name))).total() for name, file in shipped.items()),
        }
        if not ctx.skill:  # an agent reports on the arm's own skill, but may not know what a setup step installed
            ctx.note(skill_opened=opened_skill(None, attempt.installed, attempt.transcript))
        return Score(None, status="unscored", metrics=metrics | checks)


def shipped_tests(attempt: Attempt) -> Files:
    """The test files that the agent added or changed."""
    installed = set(attempt.installed)
    return {
        name: file
        for name, file in attempt.changes.items()
        if file and file.regular and name not in installed and TEST_FILE.search(name) and not FOREIGN.search(name)
    }


def _tests(file: File | None) -> Counter[str]:
    return Counter(each.strip() for each in TEST_FUNCTION.findall(file.text if file else ""))


async def _starting_files(task: Task, shipped: Files, ctx: Context) -> Files:
    """A repository's files are not in the task, so they are read from a new checkout."""
    if not (shipped and task.environment and task.environment.populate):
        return task.files or {}
    workspace = await ctx.workspace()
    await asyncio.to_thread(workspace.restore, {})
    paths = {name: workspace.root / name for name in shipped}
    return {name: File(path.read_bytes()) for name, path in paths.items() if path.is_file()}
