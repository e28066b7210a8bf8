import socket

import pytest

from tests.plugins.gaia.invented import lay_out, row


def test_offline_every_published_row_has_its_facts_or_unknown(cli, monkeypatch):
    monkeypatch.delattr(socket, "socket")

    rows, shown = cli("gaia", "leaderboard", "--json").json["rows"], cli("gaia", "leaderboard")

    assert [round(100 * each["score"], 2) for each in rows] == [92, 74.6, 69.09, 58.18, 20.8, 15]
    assert all(each[key] for each in rows for key in ("source", "split", "levels", "scorer", "differs"))
    assert (rows[2]["split"], rows[2]["n"], rows[4]["n"]) == ("unknown", None, 53)
    assert shown.code == 0 and shown.text.count("reproduced") == 7 and not any(each["reproduced"] for each in rows)


def test_a_gap_is_given_only_where_split_levels_and_size_match(sweep, cli, write):
    overrides = *lay_out([row(n, Level=n // 2 + 1) for n in range(6)]), "agent=oracle"
    sweep(*overrides, "benchmark.level=1")
    sweep(*overrides, "benchmark.level=1", "seed=1")
    sweep(*overrides)
    table = write(
        "more.csv",
        "System;Score;Split;Level;n\nsame;25%;valid;1;2\nsplit;25;test;1;2\nlevel;25;validation;2;2\n"
        "size;25;validation;1;3\nvague;25;;1;2\nwhole;50 %;Validation;1 2 3;6\n",
    )

    found = cli("gaia", "leaderboard", "--table", table, "--json").json

    assert {gap["published"]: gap["gap"] for gap in found["gaps"]} == {"same": 0.75, "whole": 0.5}
    own = [(each["levels"], each["n"], each["scorer"]) for each in found["rows"] if each["reproduced"]]
    assert own == [("all", 6, "official"), ("1", 2, "official")]


@pytest.mark.parametrize("score", ["0.75", '"74,6"', "120%", ""])
def test_an_ambiguous_score_is_refused(cli, write, score):
    result = cli("gaia", "leaderboard", "--table", write("more.csv", f"system,score\nmine,{score}\n"))

    assert result.code == 2 and "line 2: score is" in result.text
