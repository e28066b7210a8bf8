from leaderboard import ranking


def test_ties_share_a_rank():
    assert ranking({"cy": 5, "bo": 5, "al": 1, "di": 9}) == [(1, "di"), (2, "bo"), (2, "cy"), (4, "al")]


def test_the_lowest_may_win():
    assert ranking({"cy": 0, "bo": 0, "al": 1}, lowest_wins=True) == [(1, "bo"), (1, "cy"), (3, "al")]


def test_scores_may_be_tuples():
    assert ranking({"cy": (2, 1), "bo": (2, 1), "al": (2, 0)}) == [(1, "bo"), (1, "cy"), (3, "al")]


def test_case_still_does_not_matter():
    assert ranking({"Bo": 1, "al": 1}) == [(1, "al"), (1, "Bo")]
