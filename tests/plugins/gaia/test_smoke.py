import calendar
import csv
import json

import pytest

from runner.plugins.gaia.smoke import GaiaSmoke


def derived():
    """Each key worked out from its question, by a word that picks the question."""
    (rows,) = (csv.DictReader(file.text.splitlines()) for t in GaiaSmoke().tasks() for file in (t.files or {}).values())
    return {
        "February 2024": str(calendar.monthrange(2024, 2)[1]),
        "drawer": "drawer"[::-1],
        "between 20 and 40": ", ".join(str(n) for n in range(20, 41) if all(n % d for d in range(2, n))),
        "17 boxes of 24 pens and sells 139": str(17 * 24 - 139),
        "North": str(sum(int(row["crates"]) for row in rows if row["depot"] == "North")),
    }


def scripted(write, right):
    read = {"tool": "file_read", "input": {"path": "deliveries.csv"}}
    lines = [
        {"when": when, "turns": [read] * (when == "North") + [f"FINAL_ANSWER: {key}"]}
        for when, key in derived().items()
    ]
    write("conf/model/keys.yaml", json.dumps({"use": "scripted", "lines": lines[:right]}))
    return "benchmark=gaia_smoke", "model=keys"


def test_each_key_follows_from_its_question():
    for task, (words, key) in zip(GaiaSmoke().tasks(), derived().items(), strict=True):
        assert words in task.prompt and task.expected == key


@pytest.mark.parametrize(("right", "verdict", "code"), [(5, "PASS", 0), (3, "PASS", 0), (2, "FAIL", 1)])
def test_it_passes_from_three_of_five(sweep, write, right, verdict, code):
    result = sweep(*scripted(write, right))

    assert (result.summary["cells"][0]["passed"], result.summary["experiment"]["verdict"]) == (right, verdict)
    assert result.code == code and "This is not a GAIA score" in result.text


def test_it_meets_no_baseline_and_no_submission(sweep, cli, write):
    assert sweep(*scripted(write, 5), "arm=add,vanilla").summary["verdicts"] == []
    sweep(*scripted(write, 5), "benchmark.name=gaia")

    refused = cli("gaia", "submit", "--partial")
    assert refused.code == 2 and "can be submitted" in refused.text
    assert not any(entry["reproduced"] for entry in cli("gaia", "leaderboard", "--json").json["rows"])
