"""Voting, through the real SDK and sandbox."""

import json

import pytest

import runner
from runner import Answer
from runner.plugins.agents.vote import HINTS, Ballot, elect
from tests.mock_api import Scripted, text_of, tool_use


def voter(body):
    return next(index for index, hint in enumerate(HINTS) if hint in text_of(body["messages"][:1]))


def stored():
    sweep = runner.load()
    return sweep.trials[0], sweep.attempt(sweep.trials[0], files=True)


@pytest.mark.parametrize(
    ("replies", "answer", "agreement"),
    [
        (["FINAL_ANSWER: 7000", "FINAL_ANSWER: 1,200", "FINAL_ANSWER: 1200.0"], "1,200", 2),  # 7000 is the truth
        (["FINAL_ANSWER: c", 'FINAL_ANSWER: "A, b."', "FINAL_ANSWER: a,B"], '"A, b."', 2),
        (["It is 5.", "It is 5.", "FINAL_ANSWER: 6"], "6", 1),
        ([*[Scripted("FINAL_ANSWER: 5", stop="max_tokens")] * 2, "FINAL_ANSWER: 6"], "6", 1),
    ],
)
def test_the_largest_group_wins_in_its_own_words_whatever_the_truth(sweep, api, sums, replies, answer, agreement):
    api.respond = lambda body: replies[voter(body)]

    result = sweep(*sums(1), "agent=vote")

    assert [(trial["answer"], trial["passed"]) for trial in result.trials] == [(answer, False)]
    assert stored()[0].metrics["vote_agreement"] == agreement


def test_no_answers_means_no_answer(sweep, api, sums):
    api.script("It is 7000.")

    assert sweep(*sums(1), "agent=vote").trials[0]["reason"] == "no_answer"
    assert stored()[0].metrics["vote_agreement"] == 0


def test_a_tie_goes_to_a_clean_end_then_the_fewest_turns_then_the_first():
    stopped, clean = Answer("", "turn_limit"), Answer("")

    assert elect([Ballot(stopped, "a", 1), Ballot(clean, "b", 3), Ballot(clean, "c", 2), Ballot(clean, "d", 2)]) == (
        2,
        1,
    )
    assert elect([Ballot(clean, "a", 1), Ballot(stopped, "b", 9), Ballot(stopped, "b", 8)]) == (2, 2)


@pytest.mark.parametrize(
    ("model", "sent"), [("claude-sonnet-4-6", [0.3, 0.5, 0.7, 0.3]), ("claude-sonnet-5-5", [None] * 4)]
)
def test_one_trial_pays_for_all_attempts_and_records_the_temperatures_sent(sweep, api, sums, model, sent):
    api.script(Scripted("FINAL_ANSWER: 7000", usage={"input_tokens": 100, "output_tokens": 10}))

    result = sweep(*sums(1), "agent=vote", "agent.attempts=4", f"model.name={model}")

    trial, attempt = stored()
    assert (len(result.trials), trial.passed, trial.turns) == (1, True, 4)
    assert trial.cost_usd == pytest.approx(4 * runner.load().prices[model].of(runner.Usage(100, 10)))
    assert [(voter(body), len(body["messages"])) for body in api.requests] == [(0, 1), (1, 1), (2, 1), (0, 1)]
    assert [body.get("temperature") for body in api.requests] == sent
    assert [event.temperature for event in attempt.transcript if event.role == "assistant"] == sent


def test_an_outage_is_an_error_and_the_attempts_before_it_are_not_paid_again(sweep, api, sums):
    api.respond = lambda body: 529 if voter(body) == 2 else "FINAL_ANSWER: 7000"
    command = *sums(1), "agent=vote", "model.retries=1"

    assert sweep(*command).trials[0]["status"] == "error"
    api.respond = lambda body: "FINAL_ANSWER: 7000"
    assert sweep(*command).trials[0]["passed"]
    assert [voter(body) for body in api.requests] == [0, 1, 2, 2]


def test_attempts_do_not_see_each_others_files_and_the_winners_are_kept(sweep, api, write):
    write("tasks/two/instruction.md", "Set x to 2.")
    write("tasks/two/workspace/two.py", "x = 1\n")
    write("tasks/two/tests/test_two.py", "from two import x\ndef test_it():\n    assert x == 2\n")
    commands = ["echo 'x = 2' > two.py", "echo 'x = 2' > two.py; git init -q", "echo 'x = 3' > two.py; touch junk"]

    def respond(body):
        first = len(body["messages"]) == 1
        return [tool_use("shell", command=f"ls -A; cat two.py; {commands[voter(body)]}")] if first else "Done."

    api.respond = respond

    assert sweep("benchmark=folder", "benchmark.path=tasks", "agent=vote").trials[0]["passed"]
    assert [text_of(body["messages"][-1:]) for body in api.requests[1::2]] == ["two.py\nx = 1"] * 3
    trial, attempt = stored()
    assert (list(attempt.changes), trial.metrics["vote_agreement"]) == (["two.py"], 2)


def test_the_voter_is_any_agent_on_any_model_and_is_checked_before_the_run(sweep, api, sums):
    sweep(*sums(1), "agent=vote", "agent.voter.model=haiku", "agent.voter.agent.tools=[list_files]")

    assert {(body["model"], "list_files" in json.dumps(body)) for body in api.requests} == {("claude-haiku-5-5", True)}
    refused = sweep(
        *sums(1), "agent=vote", "agent.voter.agent.tools=[list_files]", "model=scripted", "model.tools=false"
    )
    assert "needs a model that takes tools" in refused.text
