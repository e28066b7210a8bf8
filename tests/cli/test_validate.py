import pytest


@pytest.fixture
def tasks(write):
    for name, start, solution in (("good", 0, 1), ("unsolved", 0, 2), ("trivial", 1, 1)):
        write(f"tasks/{name}/instruction.md", "Make X one.")
        write(f"tasks/{name}/workspace/x.py", f"X = {start}")
        write(f"tasks/{name}/solution/x.py", f"X = {solution}")
        write(f"tasks/{name}/tests/test_x.py", "from x import X\ndef test_x():\n    assert X == 1\n")
    return "benchmark=folder", "benchmark.path=tasks"


def test_it_names_each_task_that_its_solution_fails_or_that_passes_untouched(cli, api, tasks, folder):
    result = cli("validate", *tasks, "--json")

    assert result.code == 2
    (failed,) = [check["detail"] for check in result.json["checks"] if not check["ok"]]
    assert failed.splitlines() == ["unsolved: its solution fails (tests_failed)", "trivial: it passes untouched"]
    assert api.requests == []
    assert not (folder / "mlruns").exists()


def test_a_sound_sweep_passes(cli, api, sums):
    result = cli("validate", "-m", "arm=add,vanilla", *sums(3))

    assert (result.code, "FAILED" in result.out, "3 tasks" in result.out) == (0, False, True)


def test_a_wrong_key_is_named_and_never_printed(cli, api, sums):
    api.status = 401

    result = cli("validate", *sums(1))

    assert (result.code, "ANTHROPIC_API_KEY" in result.out, "dummy" in result.text) == (2, True, False)
