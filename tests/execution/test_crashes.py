"""Sweeps as real processes that are killed, interrupted, short of disk, or two at once."""

import asyncio
import json
import resource
import signal
import subprocess
import sys
import threading

import pytest

from tests.mock_api import tool_use


@pytest.fixture
def start():
    started = []

    def run(*overrides, **options):
        argv = [sys.executable, "-m", "runner", "-m", "tracking.enabled=false", *overrides]
        started.append(subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()


def stall(api, *, after, held):
    """Answers `after` calls, then holds the next. Returns when `held` wait, and what lets them go."""
    script, waiting, full, free = api.respond, [], threading.Event(), threading.Event()

    async def respond(body):
        waiting.append(body)
        if len(waiting) == after + held:
            full.set()
        late = len(waiting) > after
        while late and not free.is_set():
            await asyncio.sleep(0.01)
        return script and script(body)

    api.respond = respond
    return lambda: full.wait(120) and free


def totals(result):
    return [[cell[key] for key in ("trials", "passed", "errors", "output_tokens")] for cell in result.summary["cells"]]


def test_after_kill_9_only_calls_in_flight_are_repeated_even_mid_trial_and_under_fresh(start, sweep, cli, api, sums):
    overrides = *sums(6), "agent.tools=[shell]", "concurrency=3"
    noisy = [tool_use("shell", command="echo x >> log; wc -l < log; date +%N")]
    api.script(noisy, noisy, None)
    unbroken = sweep(*overrides)
    api.requests.clear()
    stalled = stall(api, after=5, held=3)

    killed = start(*overrides, "fresh=true")
    free = stalled()
    killed.kill()
    killed.wait()
    free.set()
    resumed = sweep(*overrides, "fresh=true")

    assert (resumed.code, totals(resumed)) == (0, totals(unbroken))
    assert len(api.requests) == 18 + 3
    last_turns = [body for body in api.requests if len(body["messages"]) == 5]
    assert {body["messages"][4]["content"][0]["content"].split()[0] for body in last_turns} == {"2"}
    cost = resumed.summary["cells"][0]["cost_usd"]
    assert 0 < resumed.summary["spent_usd"] < cost
    paid = cli("cost", "--json").json["total"]["usd"]
    assert paid == pytest.approx(cost + unbroken.summary["spent_usd"])


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 3)])
def test_a_signal_keeps_finished_trials_and_the_calls_in_flight(start, sweep, api, sums, folder, number, code):
    overrides = *sums(40), "concurrency=4"
    stalled = stall(api, after=10, held=4)

    process = start(*overrides, "out=partial")
    free = stalled()
    process.send_signal(number)
    assert any("Stopping" in line for line in process.stderr)
    free.set()

    assert process.wait() == code
    assert "Traceback" not in process.stderr.read()
    partial = json.loads((folder / "partial/summary.json").read_text())
    assert (partial["status"], partial["cells"][0]["skipped"]) == ("incomplete", 26)
    assert sweep(*overrides).code == 0
    assert len(api.requests) == 40


def test_two_sweeps_in_a_new_folder_both_finish_and_pay_once(start, api, sums):
    api.latency = 0.05
    overrides = *sums(60), "concurrency=2"

    both = [start(*overrides), start(*overrides)]

    assert [process.wait() for process in both] == [0, 0]
    assert len(api.requests) == 60


def test_a_full_disk_is_a_clear_error_and_earlier_trials_are_intact(start, sweep, api, sums):
    def fill():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    process = start(*sums(100), "concurrency=2", preexec_fn=fill)
    _, err = process.communicate()

    assert (process.returncode, "Traceback" in err) == (3, False)
    assert "journal.db" in err and "Free some space" in err
    healed = sweep(*sums(100))
    assert healed.code == 0, healed.err
    assert healed.summary["reused_trials"] > 0
    assert len(api.requests) <= 102


def test_a_reader_that_leaves_early_costs_neither_the_files_nor_the_exit_code(start, sums, folder):
    process = start(*sums(2), "model=scripted", "out=out")
    process.stdout.close()

    assert process.wait(120) == 0
    assert (folder / "out/summary.json").exists()


def test_sigterm_before_the_first_trial_is_not_ctrl_c(sweep, sums, monkeypatch):
    async def preflight(*_):
        signal.raise_signal(signal.SIGTERM)
        await asyncio.Event().wait()

    monkeypatch.setattr("runner.plugins.models.anthropic.Anthropic.preflight", preflight)

    assert sweep(*sums(1), "model=sonnet").code == 3
