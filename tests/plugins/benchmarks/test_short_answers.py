import pytest

from runner.plugins.benchmarks.short_answers import ShortAnswers
from runner.plugins.benchmarks.templates import SETS

EVERY = list(SETS)


@pytest.mark.parametrize(("name", "size"), [("demo", 10), ("hard", 12), ("big", 24)])
def test_oracle_passes_every_task_and_idle_none(sweep, name, size):
    cells = sweep(f"benchmark={name}", "agent=oracle,idle").summary["cells"]
    assert [(cell["trials"], cell["passed"]) for cell in cells] == [(size, size), (size, 0)]


def test_a_suite_grows_without_changing_or_repeating_a_question():
    small, large = ShortAnswers(EVERY).tasks(), ShortAnswers(EVERY, size=500).tasks()
    assert large[: len(small)] == small
    assert len({task.prompt for task in large}) == len({task.id for task in large}) == 500
    assert {task.prompt for task in ShortAnswers(EVERY, seed=1).tasks()} != {task.prompt for task in small}


@pytest.mark.parametrize(
    ("name", "blanks", "right", "tempting"),
    [
        ("posts", {"a": 24, "b": 3}, "9", "8"),
        ("algae", {"a": 48}, "47", "24"),
        ("kettle", {"a": 110, "b": 100}, "5", "10"),
        ("beetle", {"a": 30, "b": 5, "c": 4}, "26", "30"),
        ("letters", {"words": "referee eleventh"}, "7", "6"),
        ("other-letters", {"words": "referee eleventh"}, "8", "9"),
        ("discount", {"a": 200, "b": 10}, "198", "200"),
        ("bell", {"a": 6, "b": 6}, "15", "12"),
        ("round-trip", {"a": 60}, "40", "45.0"),
    ],
)
def test_traps_have_their_known_answers(name, blanks, right, tempting):
    (template,) = [each for templates in SETS.values() for each in templates if each.name == name]
    assert template.solve(template.text.format(**blanks)) == (right, tempting)


def test_the_simulated_solver_is_as_accurate_as_it_is_told(sweep):
    cells = sweep("benchmark=big", "model=scripted", "model.options.accuracy=0,1").summary["cells"]
    assert [cell["passed"] for cell in cells] == [0, 24]
