from random import Random

import pytest

from runner.verdicts.selection import select


def arm(rng, rate, graded, *, useful):
    rewards = [float(rng.random() < rate) for _ in range(3 * graded)]
    return [(useful * each + rng.gauss(0, 0.4), each if i < graded else None) for i, each in enumerate(rewards)]


@pytest.mark.parametrize("useful", [True, False])
@pytest.mark.parametrize("arms", [2, 3, 5])
def test_identical_arms_are_seldom_confident(arms, useful):
    rng, sets = Random(arms), 170
    sizes = [(2, 3, 10, 12, 25, 50)[i % 6] for i in range(sets)]
    confident = [select({str(k): arm(rng, 0.5, n, useful=useful) for k in range(arms)}).confident for n in sizes]
    assert sum(confident) / sets <= 0.1


def test_a_real_gap_is_found_with_fifty_grades_each():
    rng = Random(0)
    found = [select({"a": arm(rng, 0.4, 50, useful=True), "b": arm(rng, 0.8, 50, useful=True)}) for _ in range(300)]
    assert sum(each.confident and each.leader == "b" and each.next is None for each in found) >= 0.85 * 300


def test_two_perfect_grades_against_two_zeros_are_not_confident():
    chosen = select({"a": [(0.9, 1), (0.8, 1)], "b": [(0.1, 0), (0.2, 0)]})
    assert (chosen.leader, chosen.confident, chosen.next) == ("a", False, "a")
    assert round(chosen.arms["a"].half_width, 3) == 0.960


def test_a_lone_arm_is_never_confident():
    assert not select({"a": [(1, 1)] * 500}).confident


def test_an_arm_under_the_minimum_is_graded_next_and_blocks_confidence():
    draws = {"a": [(1, 1)] * 60, "b": [(0, 0)] * 40}
    assert select(draws).confident
    assert (select(draws, fewest=50).confident, select(draws, fewest=50).next) == (False, "b")
    assert select({"a": [(1, None)], "b": [(0, None)]}).leader is None


@pytest.mark.parametrize(
    "draws",
    [
        [(i, i % 2) for i in range(9)] + [(5, None)],
        [(i, i % 2) for i in range(20)],
        [(0.1, i % 2) for i in range(12)] + [(5, None)],
    ],
    ids=["few grades", "all graded", "constant proxy"],
)
def test_no_slope_is_fitted_where_it_cannot_help(draws):
    found = select({"a": draws}).arms["a"]
    assert (found.slope, found.estimate) == (0, found.raw_mean)
