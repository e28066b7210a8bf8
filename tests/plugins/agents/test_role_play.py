"""An instructor and a solver, through the real SDK."""

import json

import pytest

import runner
from runner.plugins.agents.role_play import CLOSING, INSTRUCTOR
from tests.mock_api import Scripted, text_of, tool_use


def instructs(body):
    return text_of(body.get("system")) == INSTRUCTOR


def play(api, instructions, solver):
    """The last instruction repeats. Asked to conclude, the solver answers 7000."""

    def respond(body):
        if instructs(body):
            return instructions[min(len(body["messages"]) // 2, len(instructions) - 1)]
        closing = CLOSING in text_of(body["messages"][-1:])
        return "Checked twice. <final_answer>7000</final_answer>" if closing else solver(body)

    api.respond = respond


def stored():
    sweep = runner.load()
    return sweep.trials[0], sweep.attempt(sweep.trials[0])


def test_each_role_keeps_its_history_and_the_trial_pays_for_both(sweep, api, sums):
    def solver(body):
        return [tool_use("list_files")] if len(body["messages"]) == 1 else "FINAL_ANSWER: 1"

    play(api, ["Look around.", "Check it.", "Good.\n<TASK_DONE>"], solver)

    sweep(*sums(1), "agent=role_play", "agent.instructor=haiku", "agent.solver.agent.tools=[list_files]")

    trial, attempt = stored()
    assert (trial.passed, trial.turns, trial.metrics["rounds"]) == (True, 7, 2)
    for body in api.requests:
        assert ("haiku" in body["model"], "tools" not in body) == (instructs(body), instructs(body))
    assert all("What is 0 + 7000?" in text_of(body["messages"][-1:]) for body in api.requests[3:])
    assert [len(body["messages"]) for body in api.requests] == [1, 1, 3, 3, 5, 5, 7]
    assert "The folder is empty." in json.dumps(api.requests[-1])
    assert "The folder is empty." not in json.dumps(api.requests[-2])
    assert attempt.data["rounds"][:2] == [
        {
            "instruction": "Look around.",
            "reply": "FINAL_ANSWER: 1",
            "tool_calls": [{"name": "list_files", "input": {}}],
        },
        {"instruction": "Check it.", "reply": "FINAL_ANSWER: 1", "tool_calls": []},
    ]
    assert sorted(charge.stage for charge in attempt.charges) == ["instructor"] * 3 + ["solver"] * 4
    assert trial.usage.total == sum(charge.usage.total for charge in attempt.charges) > 0


def test_only_the_instructors_task_done_on_its_own_line_ends_it_and_the_limit_still_gets_an_answer(sweep, api, sums):
    play(api, ["Go on, and I will say TASK_DONE later."], lambda body: "TASK_DONE")

    result = sweep(*sums(2), "agent=role_play")

    assert [(trial["answer"], trial["reason"]) for trial in result.trials] == [("7000", None), ("7000", "round_limit")]
    assert (stored()[0].metrics["rounds"], len(api.requests)) == (15, 2 * 31)


@pytest.mark.parametrize("reply", ["TASK_DONE", Scripted("No.", stop="refusal")])
def test_an_instructor_with_no_instruction_leaves_the_task_to_the_solver(sweep, api, sums, reply):
    play(api, [reply], None)

    assert (sweep(*sums(1), "agent=role_play").trials[0]["passed"], len(api.requests)) == (True, 2)


def test_a_solver_that_is_cut_off_ends_the_trial(sweep, api, sums):
    play(api, ["Go."], lambda body: Scripted("Well", stop="max_tokens"))

    assert (sweep(*sums(1), "agent=role_play").trials[0]["reason"], len(api.requests)) == ("max_tokens", 2)


def test_any_agent_can_be_the_solver_and_is_told_the_earlier_rounds(sweep, api, sums):
    play(api, ["Add them.", "TASK_DONE"], lambda body: "I added them.")

    result = sweep(*sums(1), "agent=role_play", "agent.solver.agent={use:vote,attempts:2}")

    assert (result.trials[0]["passed"], len(api.requests)) == (True, 6)
    assert "You were told: Add them.\nYou reported: I added them." in text_of(api.requests[-1]["messages"])


def test_the_solvers_files_last_from_round_to_round(sweep, api, write):
    write("tasks/two/instruction.md", "Set x to 2.")
    write("tasks/two/workspace/two.py", "x = 0\n")
    write("tasks/two/tests/test_two.py", "from two import x\ndef test_it():\n    assert x == 2\n")
    add = [tool_use("shell", command="echo 'x += 1' >> two.py")]
    play(api, ["Add one.", "Add one.", "TASK_DONE"], lambda body: add if len(body["messages"]) % 4 == 1 else "Added.")

    assert sweep("benchmark=folder", "benchmark.path=tasks", "agent=role_play").trials[0]["passed"]
    assert "final_answer" not in text_of(api.requests[-1]["messages"])


def test_each_of_a_tasks_steps_gets_its_own_rounds_and_output(sweep, api):
    play(api, ["Do it.", "TASK_DONE"] * 2, lambda body: "Did it.")

    sweep("benchmark=counting", "benchmark.length=2", "limit=1", "agent=role_play")

    trial, attempt = stored()
    assert (trial.metrics["rounds"], ["7000" in step for step in attempt.answer.steps]) == (2, [True, True])
