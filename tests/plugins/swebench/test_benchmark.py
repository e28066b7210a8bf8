"""Rows, selection, and what an agent can see."""

import json
import pickle
from collections import Counter
from pathlib import Path

import pytest

import runner
from runner.planning.planner import plan_sweep
from runner.plugins.swebench.benchmark import SweBench
from tests.mock_api import tool_use


def selected(*overrides):
    return list(plan_sweep([*overrides, "agent=idle"]).cells[0].suite.tasks)


def test_a_sample_does_not_depend_on_the_order_of_the_rows(issues):
    names = [f"t{number * 7 % 20:02}" for number in range(20)]
    assert selected(*issues(*names), "sample=5", "seed=0") == ["t01", "t08", "t12", "t13", "t15"]


def test_the_experiment_is_the_published_grid_on_the_published_sample(issues, shared, api, claude):
    ids = (shared / "data/swebench_outcomes/swebench_lite_ids.txt").read_text().split()
    plan = plan_sweep(["experiment=add_swebench", *issues(*ids)[1:], claude])
    tasks = plan.cells[0].suite.tasks
    projects = Counter(name.partition("__")[2].rpartition("-")[0] for name in tasks)
    singles = dict.fromkeys(("seaborn", "requests", "xarray", "pylint", "scikit-learn"), 1)
    assert projects == {"django": 9, "sympy": 8, "pytest": 3, "sphinx": 3, "matplotlib": 2, **singles}
    assert {task.split for task in tasks.values()} == {"tuned"}
    others = "vanilla-low", "add_package_issue-low", "add_package_issue-medium"
    assert sorted(plan.pairs) == sorted(("vanilla-medium", name) for name in others)
    assert len({cell.arm.prompt.before for cell in plan.cells}) == 1 and plan.cells[0].arm.prompt.before
    assert plan.budget > 18
    assert not Path("mlruns/repositories").exists()  # planning fetches nothing


def test_nothing_of_the_fix_reaches_the_agent(issues, sweep, api, upstream, folder):
    history = "git log --all --reflog --oneline; git tag; git remote -v; git cat-file --batch-all-objects --batch"
    elsewhere = f"cat {folder}/rows.jsonl {upstream[0]}/calc.py; ls {folder}/mlruns/repositories/*/git"
    api.script([tool_use("shell", command=f"{history}; grep -ra SECRE[T] .; git status -s; {elsewhere}")], "Done.")
    sweep(*issues(), "model=sonnet", f"sandbox.readable=[{upstream[0].parents[2]}]")
    seen = json.dumps(api.requests)
    assert "add subtracts (a)." in seen and "return a - b" in seen
    assert "SECRET" not in seen and "packed-refs" not in seen and upstream[1]["base_commit"] not in seen


def test_the_base_commit_is_the_same_from_any_source_and_after_a_journey(issues, upstream, git, folder, monkeypatch):
    issues()
    monkeypatch.setenv("GIT_DIR", str(folder / "from-a-hook"))
    git(folder, "clone", "-q", "--bare", upstream[0], "served/acme/calc.git")
    environments = []
    for number, source in enumerate([str(upstream[0]), f"file://{folder}/served"]):
        benchmark = SweBench("any", path=Path("rows.jsonl"), source=source, cache=Path(f"cache{number}"))
        environments.append(pickle.loads(pickle.dumps(benchmark.fetch(benchmark.tasks())[0])).environment)
        (folder / f"work{number}").mkdir()
        environments[-1].populate(folder / f"work{number}")
    monkeypatch.delenv("GIT_DIR")
    assert environments[0].key == environments[1].key == f"acme/calc@{upstream[1]['base_commit']}"
    assert git("work0", "log", "--format=%H") == git("work1", "log", "--format=%H")
    assert git("work0", "status", "--porcelain") == git("work0", "fsck", "--unreachable") == ""


@pytest.mark.parametrize(
    ("name", "dataset", "graded_as"),
    [
        ("lite", "SWE-bench/SWE-bench_Lite", "SWE-bench/SWE-bench_Lite"),
        ("verified", "SWE-bench/SWE-bench_Verified", "SWE-bench/SWE-bench_Verified"),
        ("mini", "MariusHobbhahn/swe-bench-verified-mini", "SWE-bench/SWE-bench_Verified"),
    ],
)
def test_each_benchmark_asks_the_hub_for_its_own_rows(name, dataset, graded_as, upstream, monkeypatch):
    rows = {(dataset, None, "test", None): [upstream[1] | {"instance_id": "a"}]}
    monkeypatch.setattr("runner.plugins.benchmarks.hub.hub_rows", lambda *asked: rows[asked])
    (cell,) = plan_sweep([f"benchmark=swebench_{name}", f"benchmark.source={upstream[0]}", "agent=idle"]).cells
    assert cell.suite.tasks["a"].expected["dataset"] == graded_as
    assert any(path.name == "datasets--" + dataset.replace("/", "--") for path in cell.arm.hidden)


def test_real_rows_are_read(shared):
    tasks = SweBench("any", path=shared / "data/swebench_rows/swebench_lite_sample25.jsonl").tasks()
    assert Counter(task.tags["repository"] for task in tasks)["pytest-dev/pytest"] == 10
    assert len(tasks) == 25 and all(isinstance(task.expected["FAIL_TO_PASS"][0], str) for task in tasks)


@pytest.mark.parametrize(
    ("columns", "override", "message"),
    [
        ({"base_commit": "--all"}, "seed=0", "rows.jsonl, row 1: base_commit must be a commit's full hash"),
        ({"repo": "../calc"}, "seed=0", "repo must be OWNER/NAME"),
        ({"FAIL_TO_PASS": "7"}, "seed=0", "FAIL_TO_PASS must be a JSON list"),
        ({}, "benchmark.source=nowhere", "benchmark.source=nowhere has no clone at acme/calc"),
        ({"patch": "not a diff"}, "agent=oracle", "a: its reference patch cannot be applied"),
    ],
)
def test_bad_input_is_named(issues, sweep, columns, override, message):
    usual = [each for each in (*issues(**columns), "agent=idle") if each.split("=")[0] != override.split("=")[0]]
    result = sweep(*usual, override)
    assert result.code == 2 and message in result.text


def test_a_commit_that_cannot_be_fetched_is_an_error_and_no_fail(issues, sweep, does):
    (trial,) = sweep(*issues(base_commit="1" * 40), *does()).trials
    assert (trial["status"], trial["reason"]) == ("error", "setup_error") and "benchmark.source" in trial["answer"]


def test_claude_code_hands_in_its_work_without_its_own_files(issues, sweep, api, predictions, claude):
    command = "sed -i 's/a - b/a + b/' calc.py; git commit -qam Fix; echo 'def test_a(): pass' > test_new.py"
    api.script([tool_use("Bash", command=command)], "Done.")
    result = sweep(*issues(), "agent=claude_code", claude, "arm=add_issue")
    patch = predictions("add_issue")[1]["a"]["model_patch"]
    assert [line.split(" b/")[1] for line in patch.splitlines() if line[:4] == "diff"] == ["calc.py", "test_new.py"]
    assert result.trials[0]["status"] == "pending" and runner.load().trials[0].metrics["tests_shipped"] == 1
