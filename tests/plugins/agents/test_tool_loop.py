"""The default agent, through the real SDK and sandbox."""

import json

import pytest

from tests.mock_api import thinking, tool_use

SKILL = "---\nname: {0}\ndescription: About {0}.\n---\nThe body of {0}."


@pytest.fixture
def coding(write):
    write("tasks/double/instruction.md", "Fix double().")
    write("tasks/double/workspace/double.py", "def double(x):\n    return x + 2\n")
    write(
        "tasks/double/tests/test_double.py", "from double import double\ndef test_it():\n    assert double(5) == 10\n"
    )
    return "benchmark=folder", "benchmark.path=tasks"


def results(body):
    return [block for block in body["messages"][-1]["content"] if block["type"] == "tool_result"]


def test_it_works_on_files_and_passes_thinking_back(sweep, api, coding):
    first = [thinking("Look first."), tool_use("shell", command="cat double.py"), tool_use("missing")]
    api.script(first, [tool_use("shell", command="sed -i 's/+/*/' double.py")], "Fixed.")

    result = sweep(*coding)

    assert [trial["passed"] for trial in result.trials] == [True]
    second = api.requests[1]
    assert second["messages"][1]["content"][0]["thinking"] == "Look first."
    assert [("x + 2" in block["content"], block["is_error"]) for block in results(second)] == [
        *((True, False), (False, True))
    ]


def test_a_call_sees_what_an_earlier_call_of_its_turn_wrote(sweep, api, coding):
    api.script([tool_use("shell", command="echo written > new.txt"), tool_use("read_file", path="new.txt")], "Done.")

    sweep(*coding)

    assert "written" in results(api.requests[1])[1]["content"]


def test_a_model_without_tools_is_shown_the_files_and_answers_in_one_shot(sweep, coding, write):
    lines = [{"when": r"return x \+ 2", "turns": ["```python\ndef double(x):\n    return 2 * x\n```"]}]
    write("conf/model/mine.yaml", json.dumps({"use": "scripted", "tools": False, "lines": lines}))

    result = sweep(*coding, "model=mine")

    assert result.trials[0]["passed"]
    assert "one shot" in result.text
    assert "needs a model that takes tools" in sweep(*coding, "model=mine", "arm=add", "delivery=discover").err


def test_each_of_many_trials_opens_only_its_own_skill_after_another_call(sweep, api, sums, write):
    for name in ("alpha", "beta"):
        write(f"{name}.md", SKILL.format(name))
    api.script([tool_use("missing")], [tool_use("open_skill")], None)

    result = sweep(*sums(4), "arm=skill", "skill=alpha.md,beta.md", "delivery=discover")

    assert [cell["metrics"]["skill_opened"] for cell in result.summary["cells"]] == [1, 1]
    for body in api.requests:
        sent = json.dumps(body)
        assert ("alpha" in sent) != ("beta" in sent)
        assert ("The body of" in sent) == (len(body["messages"]) == 5)


def test_a_skill_that_is_never_opened_is_recorded_as_such(sweep, api, sums):
    result = sweep(*sums(1), "arm=add", "delivery=discover,inline")

    assert [cell["metrics"]["skill_opened"] for cell in result.summary["cells"]] == [0, 1]


@pytest.mark.parametrize(
    ("setting", "vary", "turns", "reason"),
    [
        ("agent.max_turns=4", True, 5, "turn_limit"),
        ("agent.max_input_tokens=1", True, 2, "token_limit"),
        ("agent.max_seconds=0.000001", True, 2, "time_limit"),
        ("agent.max_turns=9", False, 4, "repeated_call"),
    ],
)
def test_at_a_limit_one_last_call_without_tools_asks_for_the_answer(sweep, api, sums, setting, vary, turns, reason):
    def respond(body):
        if body.get("tool_choice", {}).get("type") == "none":
            return "FINAL_ANSWER: 7000"
        return [tool_use("list_files", path="./" * (1 + vary * len(body["messages"])))]

    api.respond = respond

    result = sweep(*sums(2), "agent.tools=[list_files]", setting)

    assert len(api.requests) == 2 * turns
    assert [(trial["passed"], trial["reason"]) for trial in result.trials] == [(True, None), (False, reason)]


def test_work_on_files_that_hits_the_turn_limit_is_a_fail(sweep, api, coding):
    api.script([tool_use("shell", command="sed -i 's/+/*/' double.py")])

    assert [(t["passed"], t["reason"]) for t in sweep(*coding, "agent.max_turns=1").trials] == [(False, "turn_limit")]


def test_it_can_ask_the_model_to_review_its_plan(sweep, api, sums):
    api.script([tool_use("a")], [tool_use("b")], None)

    sweep(*sums(1), "agent.review_every=2")

    assert ["review your plan" in json.dumps(body) for body in api.requests] == [False, False, True]
