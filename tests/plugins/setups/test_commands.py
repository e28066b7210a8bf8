import zipfile
from pathlib import Path

import pytest

import runner
from tests.mock_api import tool_use

TASK = "agent=oracle", "tasks=[fix-mean]", "arm=mine"


def only_attempt():
    stored = runner.load()
    return stored.attempt(stored.trials[0], files=True)


def test_arguments_reach_the_program_without_a_shell_and_its_files_count_as_installed(sweep, write):
    write("notes/CLAUDE.md", "Notes.")
    write("conf/arm/mine.yaml", "setup: [{use: commands, copy: notes, run: [[touch, '$HOME; *']]}]")
    assert sweep(*TASK).trials[0]["passed"]
    assert set(only_attempt().installed) == {"$HOME; *", "CLAUDE.md"}


@pytest.mark.parametrize(
    ("arm", "wanted"),
    [("mine", "Baseline CLAUDE.md averages.py"), ("add", "Baseline averages.py"), ("vanilla", "none")],
)
def test_under_tool_loop_an_arm_with_a_method_starts_from_a_baseline_commit(api, sweep, write, arm, wanted):
    write("notes/CLAUDE.md", "Notes.")
    write("conf/arm/mine.yaml", "setup: [{use: commands, copy: notes}]")
    api.script([tool_use("shell", command="git log --format=%s --name-only 2>/dev/null || echo none")], "Done.")
    sweep("tasks=[fix-mean]", f"arm={arm}")
    assert next(event.text for event in only_attempt().transcript if event.role == "tool").split() == wanted.split()


def test_setup_time_is_not_the_agents(sweep, write):
    write("conf/arm/mine.yaml", "setup: [{use: commands, run: [[sleep, '0.1']]}]")
    assert sweep(*TASK).trials[0]["seconds"] == 0  # the oracle makes no call


def test_each_add_arm_records_the_hashes_of_its_prompt_and_skill(api, sweep, sums):
    sweep(*sums(1), "arm=vanilla,add_control,add")
    stored = runner.load()
    assert len({cell.params["prompt_hash"] for cell in stored.cells}) == 3
    assert [bool(cell["skill_hash"]) for cell in stored.summary["cells"]] == [False, False, True]


def test_the_bundled_skill_is_short_and_says_that_it_is_not_the_package():
    text = (Path(runner.__path__[0]) / "conf/skills/add.md").read_text()
    assert len(text.splitlines()) < 200 and "ADD-style" in text and "not that package" in text


def test_an_edit_to_a_copied_file_runs_the_arm_again(sweep, write):
    write("conf/arm/mine.yaml", "setup: [{use: commands, copy: notes}]")
    reused = []
    for text in ("One.", "One.", "Two."):
        write("notes/CLAUDE.md", text)
        reused.append(sweep(*TASK).summary["reused_trials"])
    assert reused == [0, 1, 0]


@pytest.mark.parametrize(("argv", "log"), [("[sh, -c, 'echo broken; exit 2']", "broken"), ("[nowhere]", "not found")])
def test_a_failed_step_is_an_error_with_its_log_and_no_call(api, sweep, write, argv, log):
    write("conf/arm/mine.yaml", f"setup: [{{use: commands, run: [{argv}]}}]")
    result = sweep("tasks=[fix-mean]", "arm=mine")
    trial = result.trials[0]
    assert (result.code, trial["status"], trial["reason"], api.requests) == (3, "error", "setup_error", [])
    assert log in runner.load().traceback(runner.load().trials[0])


def test_a_package_is_installed_once_outside_the_workspace_and_its_version_recorded(sweep, write, folder, monkeypatch):
    with zipfile.ZipFile("greet-1.2-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greet.py", "def main(): open('GREETING', 'w').write('hello')")
        wheel.writestr("greet-1.2.dist-info/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1.2\n")
        wheel.writestr("greet-1.2.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("greet-1.2.dist-info/entry_points.txt", "[console_scripts]\ngreet = greet:main\n")
        wheel.writestr("greet-1.2.dist-info/RECORD", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    write("conf/arm/mine.yaml", "setup: [{use: commands, packages: [greet==1.2], run: [[greet]]}]")

    result = sweep(*TASK, "repeats=2")

    assert result.err.count("Installing") == 1
    assert list(only_attempt().installed) == ["GREETING"]
    assert "greet==1.2" in runner.load().cells[0].params["setup"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("packages: [greet], run: [[greet]]", "NAME==VERSION"),
        ("run: [git init]", "arm.setup[0].run[0]"),
        ("run: []", "needs `copy"),
        ("copy: nowhere", "not a folder"),
    ],
)
def test_a_bad_step_is_refused(sweep, write, step, message):
    write("conf/arm/mine.yaml", f"setup: [{{use: commands, {step}}}]")
    result = sweep(*TASK)
    assert result.code == 2 and message in result.text, result.text
