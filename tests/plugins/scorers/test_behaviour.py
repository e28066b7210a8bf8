import pytest

from runner.plugins.scorers.behaviour.runs import runs_tests, shows_success
from tests.mock_api import tool_use

TEST = "printf 'from calc import double\\ndef test_two(): assert double(1) == 2\\n' > test_calc.py"
BUILD = "echo 'def double(n): return 2 * n' > calc.py"
FREEZE = f"mkdir -p .add/tasks; echo Rules > .add/tasks/d.md; {TEST}; git add .; git commit -qm 'freeze(d)'"


def verify(evidence, verdict="PASS"):
    return f"git commit -qam build; echo {evidence} >> .add/tasks/d.md; git commit -qam 'verify(d): {verdict}'"


@pytest.fixture
def metrics(api, sweep, write):
    """Those of one tool_loop trial that runs these shell commands."""
    write("tasks/t/instruction.md", "Write double(n).")
    write("tasks/t/workspace/calc.py", "def double(n): ...\n")
    write("tasks/t/workspace/tests/test_old.py", "def test_old(): pass\n")
    write("tasks/t/tests/test_hidden.py", "from calc import double\ndef test_it(): assert double(4) == 8\n")

    def run(arm, *commands):
        api.script(*([tool_use("shell", command=command)] for command in commands), "Done.")
        return sweep("benchmark=folder", "benchmark.path=tasks", f"arm={arm}").summary["cells"][0]["metrics"]

    return run


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "cd src && python3 -m pytest -q 2>&1 | tail -5",
        "PYTHONPATH=. timeout 60 .venv/bin/python -W ignore -m unittest discover",
        'PYTHONPATH="a b" pytest',
        "./tests/runtests.py queries",
        "python bin/test sympy/core",
        "uv run pytest",
        "bash -lc 'npm test'",
        "cat > a.py <<'EOF'\nx = 1\nEOF\ngo test ./...",
        "python test_calc.py",
    ],
)
def test_a_test_runner_is_recognised(command):
    assert runs_tests(command)


@pytest.mark.parametrize(
    "command",
    [
        "echo pytest",
        "echo 'done; pytest'",
        "pip install pytest",
        "grep -rn pytest .",
        "python -m pytest --version",
        "cat > run.sh <<EOF\npytest\nEOF",
        "git commit -m 'ran\npytest'",
        "ls # then; pytest",
        "cat test_calc.py",
        "/usr/bin/test -f x",
    ],
)
def test_naming_a_test_runner_is_no_run(command):
    assert not runs_tests(command)


@pytest.mark.parametrize(
    ("output", "success"),
    [
        ("3 passed in 0.1s", True),
        ("\x1b[32m3 passed\x1b[0m, 1 xfailed", True),
        ("1 failed, 2 passed in 0.1s", False),
        ("2 passed, 1 error", False),
        ("Ran 4 tests in 0.0s\n\nOK (skipped=1)", True),
        ("Ran 0 tests in 0.0s\n\nOK", False),
        ("1 failed in 0.1s\n1 passed in 0.1s", True),
        ("test result: ok. 2 passed; 0 failed", True),
        ("No module named pytest", False),
    ],
)
def test_success_is_read_from_the_last_summary(output, success):
    assert shows_success(output) == success


def test_runs_and_new_tests_are_counted(metrics):
    seen = metrics("vanilla", f"{TEST}; pytest", f"{BUILD}; echo 'def test_new(): pass' >> tests/test_old.py; pytest")
    wanted = {"tests_run": 1, "test_runs": 2, "passing_run_seen": 1, "tests_shipped": 1, "own_tests": 2}
    assert seen == wanted | {"hidden_tests_passed": 1}


def test_printing_a_success_is_not_seeing_one(metrics):
    seen = metrics("vanilla", "echo 'pytest: 3 passed'")
    assert (seen["tests_run"], seen["passing_run_seen"], seen["tests_shipped"]) == (0, 0, 0)


@pytest.mark.parametrize(
    ("work", "wanted"),
    [
        (BUILD, {"add_frozen": 0, "add_verified": 0}),
        (f"{FREEZE}; {BUILD}; {verify('2 passed')}", {"add_verified": 1, "add_seal_intact": 1, "add_claim_true": 1}),
        (f"{FREEZE}; {BUILD}; {verify('9 passed')}", {"add_verified": 1, "add_seal_intact": 1, "add_claim_true": 0}),
        (f"{FREEZE}; echo > test_calc.py; {verify('fine', 'done')}", {"add_verified": 0, "add_seal_intact": 0}),
        (f"{FREEZE}; echo Less > .add/tasks/d.md; {verify('fine')}", {"add_verified": 1, "add_seal_intact": 0}),
        (f"{FREEZE}; echo > test_calc.py; git commit -qam 'refreeze(d)'", {"add_verified": 0, "add_seal_intact": 1}),
    ],
)
def test_an_add_arm_is_held_to_its_method(metrics, work, wanted):
    checks = {name: value for name, value in metrics("add", work).items() if name.startswith("add_")}
    assert checks == {"add_frozen": 1} | wanted


def test_opening_a_skill_that_setup_installed_counts(metrics, write):
    write("kit/.claude/skills/mine/SKILL.md", "Work well.")
    write("conf/arm/kit.yaml", "setup: [{use: commands, copy: kit}]")
    assert metrics("kit", "cat .claude/skills/mine/SKILL.md")["skill_opened"] == 1
