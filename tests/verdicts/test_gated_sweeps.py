"""The gate inside real sweeps, against the loopback API."""

from pathlib import Path

import pytest

import runner


@pytest.fixture
def gated(api, sweep, sums, write):
    """Gates arms whose skills set the mock's error rate. Without a skill it is a half."""
    api.error_rate = 0.5

    def run(tasks, rates, *overrides):
        for name, rate in rates.items():
            write(f"{name}.md", f"Add with care. MOCK_ERROR_RATE={rate}")
            write(f"conf/arm/{name}.yaml", f"skill: {name}.md\n")
        return sweep(*sums(tasks), "gate.enforce=true", *overrides)

    return run


def test_a_helpful_skill_is_promoted_and_a_harmful_one_blocked_with_holm_over_both(gated):
    result = gated(50, {"good": 0, "bad": 1}, "arm=vanilla,good,bad")
    good, bad = result.summary["verdicts"]
    assert (result.code, good["verdict"], bad["verdict"]) == (1, "PROMOTE", "BLOCK")
    assert good["evidence"] == bad["evidence"] == "significant"
    best = min(good["tuned"], bad["tuned"], key=lambda each: each["p"])
    assert best["p_adjusted"] == 2 * best["p"] and good["cost"]["ratio_per_pass"] < 1
    assert gated(50, {}, "arm=vanilla,good").code == 0
    assert gated(50, {}, "arm=vanilla,bad", "gate.enforce=false").code == 0


def test_names_and_their_order_do_not_choose_the_baseline(gated):
    first, second = (
        gated(20, {"zz": 1, "aa": 0}, f"arm={order}", "baseline=zz").summary["verdicts"] for order in ("zz,aa", "aa,zz")
    )
    assert first == second and (first[0]["verdict"], first[0]["tuned"]["delta"]) == ("PROMOTE", 1)


def test_the_holdout_counts_each_new_candidate_and_each_fresh_rerun(gated):
    runs = [("arm=vanilla,a",), ("arm=vanilla,a",), ("arm=vanilla,b",), ("arm=vanilla,b", "fresh=true")]
    found = [gated(20, {"a": 0, "b": 0.1}, *each).summary["verdicts"][0] for each in runs]
    assert [verdict["holdout_candidates"] for verdict in found] == [1, 1, 2, 3]


def test_a_clear_gain_on_500_tasks_is_promoted_with_under_half_the_calls(gated, api):
    overrides = "arm=vanilla,good", "gate.early_stop=true", "concurrency=200", "budget=100"
    result = gated(500, {"good": 0.1}, *overrides)
    (verdict,), calls = result.summary["verdicts"], len(api.requests)
    assert (result.code, result.summary["status"], verdict["verdict"]) == (0, "complete", "PROMOTE")
    assert calls < 500 and sum(trial["status"] == "skipped" for trial in result.trials) == 1000 - calls
    assert result.summary["saved_usd"] > result.summary["spent_usd"]
    again = gated(500, {}, *overrides)
    assert (again.summary["verdicts"], len(api.requests)) == ([verdict], calls)


def test_an_enforced_gate_warns_before_it_spends_on_too_small_a_suite(gated, api):
    result = gated(30, {"good": 0}, "arm=vanilla,good", "gate=strict", "dry_run=true")
    assert "too small for the gate" in result.text and not api.requests


def test_stored_cells_and_trials_jsonl_get_the_sweeps_own_verdict(gated, cli):
    result = gated(30, {"good": 0.1}, "arm=vanilla,good")
    (verdict,), sweep = result.summary["verdicts"], result.summary["sweep"]
    old, new, trials = verdict["baseline"], verdict["candidate"], Path("out/trials.jsonl")
    for again in (
        cli("transfer-gate", old, f"{sweep}:{new}", "--json").json,
        cli("transfer-gate", trials, trials, "--baseline-arm", old, "--treatment-arm", new, "--json").json,
        runner.transfer_gate(*runner.load(sweep).cells),
    ):
        assert all(again[key] == verdict[key] for key in ("verdict", "tuned", "holdout", "cost"))
    assert cli("compare", old, new, "--json").json["paired"]
    assert cli("compare", old, f"{new}x").code == 2


def test_a_lost_trial_makes_the_sweep_and_the_commands_incomplete(gated, api, cli):
    api.respond = lambda body: 500 if "What is 3 +" in str(body) and "with care" in str(body) else None
    overrides = "arm=vanilla,good", "model.retries=1"
    result = gated(20, {"good": 0}, *overrides)
    (verdict,) = result.summary["verdicts"]
    cells = verdict["baseline"], verdict["candidate"]
    assert (result.code, verdict["verdict"]) == (3, "INCOMPLETE")
    assert [cli(command, *cells).code for command in ("compare", "transfer-gate")] == [3, 3]
    assert gated(20, {}, *overrides, "gate.errors=fail", "gate.tol=0.5").code == 0
