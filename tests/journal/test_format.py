"""Every released format of the journal keeps opening, and its paid work keeps being reused.

format-1/journal.db holds the two sweeps below, answered by the mock API: SUMS finished, and CODING failed for good
on its second call. A stored journal is never regenerated; a new format gets a folder of its own.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import runner

STORED = Path(__file__).parent / "format-1"
MODEL = "model=sonnet", "model.endpoint_id=mock"
SUMS = *MODEL, "arm=skill,vanilla", "skill=skill", "benchmark=file", "benchmark.path=sums.csv"
CODING = *MODEL, "benchmark=folder", "benchmark.path=tasks"


@pytest.fixture
def journal(folder):
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    Path("mlruns").mkdir()
    return Path("journal.db").rename("mlruns/journal.db")


def test_a_stored_sweep_opens_whole(journal, cli):
    first = cli("history", "--json").json[-1]["id"]

    stored = runner.load(first)

    assert [(cell.name, sum(trial.passed for trial in cell.trials)) for cell in stored.cells] == [
        *(("skill", 3), ("vanilla", 0))
    ]
    assert stored.summary["verdicts"][0]["verdict"] == "PROMOTE"
    assert [event.text for event in stored.attempt(stored.trials[0]).transcript[1:]] == [
        *("What is 1 + 2?", "FINAL_ANSWER: 3")
    ]
    assert cli("cost", "--json").json["total"]["calls"] == 7
    assert cli("report", first).code == 0


def test_stored_attempts_are_reused(journal, sweep, api):
    result = sweep(*SUMS)

    assert (result.code, result.summary["reused_trials"], api.seen) == (0, 6, [])


def test_a_stored_half_of_an_attempt_is_resumed(journal, sweep, api):
    api.respond = lambda body: "Done."

    result = sweep(*CODING)

    assert [len(body["messages"]) for body in api.requests] == [3]
    assert result.trials[0]["passed"]


def test_a_setting_that_a_plugin_gains_with_a_default_changes_no_identity(sweep, api, sums, monkeypatch):
    from dataclasses import make_dataclass

    from runner.plugins.agents import tool_loop

    sweep(*sums(2))
    later = make_dataclass("ToolLoop", [("patience", int, 3)], bases=(tool_loop.ToolLoop,), frozen=True)
    later.__module__ = tool_loop.__name__
    monkeypatch.setattr(tool_loop, "ToolLoop", later)

    assert [sweep(*sums(2), *more).summary["reused_trials"] for more in ([], ["agent.patience=3"])] == [2, 2]
    assert sweep(*sums(2), "agent.patience=4").summary["reused_trials"] == 0


@pytest.mark.parametrize("keep", [0, 50, 10_000])
def test_a_corrupt_journal_is_an_error_and_never_an_empty_start(journal, sweep, cli, api, keep):
    damaged = journal.read_bytes()[:keep]
    journal.write_bytes(damaged)

    for result in (sweep(*SUMS), cli("history")):
        assert (result.code, "is corrupt" in result.err) == (2, True)
    assert (api.seen, journal.read_bytes()) == ([], damaged)


def test_a_journal_from_a_newer_release_is_refused(journal, sweep):
    with closing(sqlite3.connect(journal)) as db:
        db.execute("PRAGMA user_version = 2")

    result = sweep(*SUMS)

    assert (result.code, "Upgrade Liftgate" in result.err) == (2, True)
