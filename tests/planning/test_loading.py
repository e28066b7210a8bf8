"""A user's own modules, in a process that lives on."""

import sys

import pytest

import runner

AGENT = """\
from runner import Answer
from words import WORD

class Mine:
    async def solve(self, task, ctx):
        return Answer(WORD + "!")
"""


@pytest.fixture
def mine(sweep, sums, write):
    write("conf/agent/mine.yaml", "_target_: mine.Mine\nfiles: [words.py]")
    write("words.py", "WORD = 'one'")
    return lambda *overrides: sweep(*sums(1), "agent=mine", "model=scripted", *overrides)


def test_an_edited_plugin_runs_as_it_now_is(mine, write, monkeypatch):
    def reply():
        assert mine().code == 0
        stored = runner.load()
        return stored.attempt(stored.trials[0]).answer.text

    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    write("mine.py", AGENT)
    assert reply() == "one!"
    module = sys.modules["mine"]
    assert (reply(), sys.modules["mine"]) == ("one!", module)
    write("mine.py", AGENT.replace('"!"', '"?"'))
    assert reply() == "one?"
    write("words.py", "WORD = 'two'")
    assert reply() == "two?"


@pytest.mark.parametrize(
    ("source", "overrides", "said"),
    [
        ("x = 1\nundefined", [], "NameError: name 'undefined' is not defined (mine.py, line 2)"),
        (AGENT.replace("async ", ""), [], "Mine needs a method `async def solve`"),
        (AGENT, ["agent._target_=random.Mine"], "Give random.py another name"),
        (AGENT + "Mine.__module__ = 'builtins'", [], "Save it in a module"),
    ],
)
def test_a_plugin_that_cannot_work_is_explained_before_any_trial(mine, write, source, overrides, said):
    write("mine.py", source), write("random.py", source)

    result = mine(*overrides)

    assert result.code == 2
    assert said in result.text
    assert "Traceback" not in result.text


def test_a_command_that_cannot_be_loaded_is_explained(cli, write):
    write("conf/command/mine.yaml", "_target_: absent.main")

    result = cli("mine")

    assert result.code == 2
    assert "cannot load _target_ absent.main" in result.err
