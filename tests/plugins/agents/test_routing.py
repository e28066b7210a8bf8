"""Hardness routing: features, cross-fitted weights, the agent and `gaia train-router`."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import pytest

import runner
from runner import TaskView
from runner.plugins.agents.role_play import INSTRUCTOR
from runner.plugins.agents.routing.agent import choose
from runner.plugins.agents.routing.features import NAMES, features
from runner.plugins.agents.routing.weights import Example, labels, train
from tests.mock_api import text_of, tool_use

LONG = (
    "Before 1999, the author who wrote to Ada Lovelace in Paris drew an image of the largest total. "
    "Use the MARKER spreadsheet, the video and the website. Compare it with Rome, Oslo and Lima. "
)


def examples(count):
    return [Example(TaskView(f"t{i}", f"{LONG * (i % 2)}What is {i}?"), i % 2 == 0, 1 + i % 3) for i in range(count)]


def test_the_seventeen_features():
    question = "How many papers did the woman who met Ada Lovelace in Paris write after 1840? See the video of 2.5 min."

    assert list(features(question, True).values()) == [
        *(103 / 500, 21 / 100, 2 / 5, 0, 1, 0, 1, 1, 1, 0, 2 / 5, 2 / 5, 1, 1, 1, 1 / 4, 1)
    ]
    assert {name for name, value in features("Which is larger, 2100 or 999?", False).items() if value == 1} == {
        *("opens_what", "has_number", "has_comparison")
    }
    assert (max(features(LONG * 9, True).values()), set(features("", False).values())) == (1, {0})


def test_wrong_is_hard_and_right_is_easy_within_the_median_turns():
    outcomes = [(True, 1), (True, 2), (True, 3), (False, 1), (False, 99)]

    assert labels([Example(TaskView("", ""), *each) for each in outcomes]) == ["easy", "easy", "medium", "hard", "hard"]


def test_nine_examples_give_all_medium():
    new = TaskView("new", LONG)

    assert {choose(train(examples(9)).probabilities(task), 0.55) for task in (new, examples(1)[0].task)} == {
        ("medium", 0.5)
    }
    assert choose(train(examples(10)).probabilities(new), 0.55)[0] == "hard"


def test_easy_needs_its_probability():
    tiers = [choose({"easy": p, "medium": 0.1, "hard": 0.9 - p}, 0.55)[0] for p in (0.55, 0.54, 0.4)]

    assert tiers == ["easy", "medium", "hard"]


def test_a_tasks_own_outcome_never_moves_its_route():
    given = examples(21)
    task = given[0].task
    given += [given[0], replace(given[0], task=replace(task, id="twin"))]
    flipped = [replace(each, passed=False, turns=50) if each.task.prompt == task.prompt else each for each in given]

    before, after = train(given), train(flipped)

    for same in (task, replace(task, id="renamed"), replace(task, prompt="Reworded?")):
        assert before.probabilities(same) == after.probabilities(same) is not None
    assert before.probabilities(TaskView("new", "New?")) != after.probabilities(TaskView("new", "New?"))


def test_training_keeps_the_attachment_flag():
    weights = train(
        [Example(TaskView(f"t{i}", f"Task {i}?", attachments=["a"] * (i % 2)), i % 2 == 0, 1) for i in range(20)]
    )

    bare = TaskView("new", "Task 50?")
    assert [choose(weights.probabilities(task), 0.5)[0] for task in (bare, replace(bare, attachments=["a"]))] == [
        *("easy", "hard")
    ]


@pytest.fixture
def mixed(api, write):
    """Twelve short questions that the mock gets right, and twelve long ones that it gets wrong."""
    rows = [{"id": f"t{i}", "question": f"{LONG * (i % 2)}What is {i} + 1?", "answer": i + 1} for i in range(24)]
    write("mixed.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    api.error_rate = 0
    api.respond = lambda body: "FINAL_ANSWER: 0" if "MARKER" in json.dumps(body) else None
    return "benchmark=file", "benchmark.path=mixed.jsonl"


def test_a_router_trained_on_a_stored_sweep_sends_each_task_to_its_tier(sweep, cli, api, mixed):
    sweep(*mixed)

    trained = cli("gaia", "train-router", "--json")
    api.requests.clear()
    result = sweep(*mixed, "agent=route")

    assert trained.json["labels"] == trained.json["routed"] == {"easy": 12, "medium": 0, "hard": 12}
    assert not any(word in Path("router.json").read_text() for word in ("MARKER", "What is", '"t1"'))
    counted = result.summary["cells"][0]["labels"]
    assert (counted["tier"], list(counted["router_weights"].values())) == ({"easy": 12, "hard": 12}, [24])
    calls = sorted(("MARKER" in json.dumps(body), body["model"]) for body in api.requests)
    assert calls == [(False, "claude-haiku-5-5")] * 12 + [(True, "claude-sonnet-5-5")] * 36


def test_weights_are_in_the_identity_by_content(sweep, api, sums, write):
    for name, count, indent in (("a", 10, None), ("b", 10, 2), ("c", 11, None)):
        write(f"{name}.json", json.dumps(asdict(train(examples(count))), indent=indent))

    results = [sweep(*sums(1), "agent=route", f"agent.weights={name}.json") for name in "abc"]

    assert [result.summary["reused_trials"] for result in results] == [0, 1, 0]
    hashes = [result.summary["cells"][0]["labels"]["router_weights"] for result in results]
    assert hashes[0] == hashes[1] != hashes[2]


def test_without_weights_it_says_so_and_keeps_to_the_medium_tiers_turns(sweep, api, sums):
    api.respond = lambda body: [tool_use("look", n=len(body["messages"]))]

    result = sweep(*sums(1), "agent=route")

    assert "no trained weights" in result.text
    assert (result.summary["cells"][0]["labels"]["tier"], len(api.requests)) == ({"medium": 1}, 8 + 1)


def test_the_projection_prices_only_the_tiers_that_can_be_chosen(api, sums, write):
    def projected(*overrides):
        return runner.sweep([*sums(3), *overrides, "dry_run=true"])["projected_usd"]

    haiku, sonnet = projected("model=haiku"), projected("model=sonnet")
    assert projected("agent=route") == pytest.approx(sonnet)
    write("router.json", json.dumps(asdict(train(examples(10)))))
    assert projected("agent=route") == pytest.approx((haiku + sonnet + 3 * sonnet) / 3)


@pytest.mark.parametrize(
    "content", [None, "{}", json.dumps({"features": NAMES, "unseen": [[1]], "folds": [], "fold_of": {}})]
)
def test_a_bad_weights_file_is_named(sweep, api, sums, write, content):
    if content:
        write("mine.json", content)

    result = sweep(*sums(1), "agent=route", "agent.weights=mine.json")

    assert (result.code, "mine.json" in result.err, api.requests) == (2, True, [])


def test_training_refuses_an_unclear_cell_and_tasks_that_have_changed(sweep, cli, api, sums):
    sweep(*sums(2), "effort=low,high")

    assert "Name one: vanilla-low, vanilla-high" in cli("gaia", "train-router").text
    assert "every task takes the medium tier" in cli("gaia", "train-router", "vanilla-low").text
    Path("sums.csv").write_text(Path("sums.csv").read_text().replace("is 1 +", "is 2 +"))
    refused = cli("gaia", "train-router", "vanilla-low")
    assert (refused.code, "have changed or gone" in refused.text, "t0001" in refused.text) == (2, True, True)


def test_the_experiment_compares_three_designs_with_the_plain_loop(sweep, cli, api):
    api.respond = lambda body: "TASK_DONE" if text_of(body.get("system")) == INSTRUCTOR else "FINAL_ANSWER: 1"

    result = sweep("experiment=gaia_agents", "benchmark=gaia_smoke", "limit=1")

    assert [cell["agent"] for cell in result.summary["cells"]] == ["tool_loop", "role_play", "vote", "route"]
    assert [trial.turns for trial in runner.load().trials] == [1, 2, 3, 1]
    assert cli("gaia", "train-router", "vanilla-tool_loop").code == 0
