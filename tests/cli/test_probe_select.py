import json

import pytest

EXAMPLE = {
    "A": [[0.9, 1]] * 6 + [[0.9, 0]] + [[0.2, 0]] * 3 + [[0.9, None]] * 26 + [[0.2, None]] * 4,
    "B": [[0.9, 1]] * 2 + [[0.2, 1]] + [[0.2, 0]] * 7 + [[0.9, None]] * 6 + [[0.2, None]] * 24,
}


def test_the_worked_example_comes_out(cli, write):
    path = write("data.json", json.dumps(EXAMPLE))
    found = cli("probe-select", path, "--json").json
    digits = {"raw_mean": 3, "slope": 3, "correlation": 2, "residual_variance": 4, "estimate": 3, "half_width": 3}
    assert [[round(arm[key], n) for key, n in digits.items()] for arm in found["arms"].values()] == [
        [0.6, 1.224, 0.8, 0.1071, 0.707, 0.297],
        [0.3, 1.25, 0.76, 0.1094, 0.3, 0.302],
    ]
    assert (found["leader"], found["confident"], found["next"]) == ("A", False, "B")
    shown = cli("probe-select", path)
    assert shown.code == 0
    assert "0.707 0.297" in shown.text and "not confident at delta 0.1. Grade B next." in shown.text


def test_a_log_gives_the_same_and_counts_its_bad_lines(cli, write):
    rows = [json.dumps({"arm": arm, "proxy": p, "reward": r}) for arm, pairs in EXAMPLE.items() for p, r in pairs]
    log = write("log.jsonl", "\ufeff" + "\r\n".join([*rows, "", '{"arm": "A", "pro', '{"arm": "A"}', "7"]))
    found = cli("probe-select", "--from-log", log, "--json").json
    assert found["skipped"] == 3
    assert found["arms"] == cli("probe-select", write("data.json", json.dumps(EXAMPLE)), "--json").json["arms"]


def test_an_infinite_width_is_null_in_json(cli, write):
    found = cli("probe-select", write("data.json", '{"a": [[1, 1]], "b": []}'), "--json").json
    assert (found["arms"]["a"]["half_width"], found["arms"]["b"]["estimate"], found["next"]) == (None, None, "b")


@pytest.mark.parametrize(
    ("content", "arguments", "cause"),
    [
        ('{"a": [[1, 1]]}', "f --delta 0", "--delta"),
        ('{"a": [[1, 1]]}', "f --delta 1", "--delta"),
        ('{"a": [[1, 1]]}', "f --delta nan", "--delta"),
        ('{"a": [[1, 1]]}', "f --from-log f", "exactly one"),
        ('{"a": [[1, 1]]}', "", "exactly one"),
        ('{"a": [[1, 1]]}', "absent.json", "no such file"),
        ('{"a": [[NaN, 1]]}', "f", "finite proxy"),
        ('{"a": [[1, NaN]]}', "f", "between 0 and 1"),
        ('{"a": [[1, 1.5]]}', "f", "arm a, draw 1"),
        ('{"a": [1, 1]}', "f", "expected [proxy"),
        ('{"a": []}', "f", "no observations"),
        ("[]", "f", "must have the shape"),
        ('{"arm": "a", "proxy": 1, "reward": 7}', "--from-log f", "between 0 and 1"),
        ('{"arm": "a"}', "--from-log f", "no observations"),
        ("arm,proxy,reward\na,1,1", "--from-log f", "not JSON Lines"),
    ],
)
def test_bad_input_exits_2_with_its_cause(cli, write, content, arguments, cause):
    write("f", content)
    result = cli("probe-select", *arguments.split())
    assert result.code == 2 and cause in result.text


def test_a_stored_sweep_gives_a_draw_for_each_trial(cli, sweep):
    sweep("benchmark=tool_requests", "benchmark.size=12", "agent=oracle,idle")
    found = cli("probe-select", "--sweep", "--proxy", "right_tool", "--reward", "passed", "--json").json
    assert {name: (arm["estimate"], arm["graded"]) for name, arm in found["arms"].items()} == {
        "vanilla-idle": (0, 12),
        "vanilla-oracle": (1, 12),
    }
    assert found["confident"]
    assert "Did you mean 'right_tool'" in cli("probe-select", "--sweep", "--proxy", "righttool").text
