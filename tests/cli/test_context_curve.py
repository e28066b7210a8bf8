import json

import pytest


def bucket(peak, successes, n=20):
    return [(peak, i < successes) for i in range(n)]


@pytest.fixture
def curve(cli, write):
    def run(attempts, *, traces="", runs="", flags=("--json",)):
        lines = (json.dumps({"run_id": f"r{i}", "context_peak_tokens": peak}) for i, (peak, _) in enumerate(attempts))
        listed = [{"run_id": f"r{i}", "success": success} for i, (_, success) in enumerate(attempts)]
        write("traces.jsonl", "\n".join([*lines, traces]))
        write("runs.jsonl", "\n".join([json.dumps({"success": True, "attempts": listed}), runs]))
        result = cli("context-curve", "--traces", "traces.jsonl", "--runs", "runs.jsonl", *flags)
        assert result.code == 0
        return result.json if flags else result.text

    return run


@pytest.mark.parametrize(
    ("first", "last", "interval", "verdict"),
    [(18, 8, [0.219, 0.613], "falls"), (18, 12, [0.387, 0.781], "no separation"), (8, 18, [0.699, 0.972], "rises")],
)
def test_the_outer_rated_buckets_decide(curve, first, last, interval, verdict):
    found = curve(bucket(100, first) + bucket(9_000, 1) + bucket(200_000, last))
    assert found["verdict"] == verdict
    assert [round(end, 3) for end in found["buckets"][3]["interval"]] == interval


def test_a_bucket_begins_at_its_edge_and_has_a_rate_from_twenty(curve):
    found = curve(bucket(7_999, 5, 19) + bucket(8_000, 5) + bucket(32_000, 1, 1) + bucket(128_000, 2, 2))
    assert [(each["attempts"], each["rate"]) for each in found["buckets"]] == [
        (19, None),
        (20, 0.25),
        (1, None),
        (2, None),
    ]


def test_two_buckets_are_not_enough_however_full(curve):
    text = curve(bucket(100, 500, 500) + bucket(200_000, 0, 500), flags=())
    assert "Not enough data" in text and "association" in text


def test_unusable_rows_are_counted_and_land_in_no_bucket(curve):
    attempts = [(peak, True) for peak in (None, 0, -5, True, "9", float("nan"))] + [(5, "false"), (5, 1), (5, False)]
    found = curve(
        attempts,
        traces='{"run_id": "r8", "context_peak_tokens": 5}\n{"run_id": "lone"}\nbroken',
        runs='{"attempts": [{"run_id": "r8", "success": false}, {"run_id": "other", "success": true}, 3]}\n{}',
    )
    assert [(each["attempts"], each["successes"]) for each in found["buckets"]] == [(1, 0), (0, 0), (0, 0), (0, 0)]
    counts = {"joined": 1, "unjoined_traces": 1, "unjoined_attempts": 1, "tokenless": 7, "no_outcome": 2}
    assert found["counts"] == counts | {"duplicate": 2, "malformed": 3}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--traces absent --runs t", "no such file"),
        ("--traces t --runs absent", "no such file"),
        ("--traces t --runs t", "--runs: no line"),
        ("--traces t", "both"),
        ("--traces t --runs t --arm add", "do not apply"),
        ("", "no mlruns"),
    ],
)
def test_bad_input_exits_2(cli, write, arguments, cause):
    write("t", '{"run_id": "a", "context_peak_tokens": 5}')
    result = cli("context-curve", *arguments.split())
    assert result.code == 2 and cause in result.text


def test_stored_trials_count_once_and_by_their_largest_prompt(cli, sweep, write):
    write("tasks.csv", f"id,question,answer\nshort,Hi,1\nlong,{'word ' * 5000},2\n")
    turns = "model.lines=[{when:'.',turns:[{tool:list_files},'FINAL_ANSWER: 1']}]"
    same = "benchmark=file", "benchmark.path=tasks.csv", "model=scripted", "agent.tools=[list_files]", turns
    sweep(*same)
    sweep(*same, "limit=1")
    found = cli("context-curve", "--json", "--arm", "vanilla", "--benchmark", "file").json
    assert [(each["attempts"], each["successes"]) for each in found["buckets"][:2]] == [(2, 1), (0, 0)]
    assert found["counts"]["duplicate"] == 1 and "model scripted" in found["notes"][0]
    assert cli("context-curve", "--json", "--sweep", "latest").json["counts"]["joined"] == 1
    assert cli("context-curve", "--arm", "add").code == 2
