import shutil
from pathlib import Path

from runner.plugins.benchmarks.code import TASKS, Code

HARD = {task.id for task in Code().tasks() if task.tags["difficulty"] == "hard"}


def outcomes(result):
    assert result.code == 0, result.text
    return {trial["task_id"]: trial["passed"] for trial in result.trials}


def test_every_request_names_the_one_file_that_is_graded():
    tasks = Code().tasks()
    assert len(tasks) == 30
    assert [task.id for task in tasks if f"`{task.answer_file}`" not in task.prompt] == []


def test_every_solution_passes(sweep):
    assert outcomes(sweep("agent=oracle")) == {task.id: True for task in Code().tasks()}


def test_no_task_passes_untouched(sweep):
    assert outcomes(sweep("agent=idle")) == {task.id: False for task in Code().tasks()}


def test_every_hard_task_rejects_its_plausible_wrong_solution(sweep):
    for wrong in TASKS.glob("*/wrong"):
        copy = Path("tasks", wrong.parent.name)
        shutil.copytree(wrong.parent, copy, ignore=shutil.ignore_patterns("solution"))
        (copy / "wrong").rename(copy / "solution")
    found = outcomes(sweep("agent=oracle", "benchmark=folder", "benchmark.path=tasks"))
    assert HARD and found.keys() >= HARD
    assert not any(found.values())
