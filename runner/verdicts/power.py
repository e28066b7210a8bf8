"""What a number of tasks can show, and how often a rule promotes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

from runner.plan import Rule
from runner.verdicts import rules
from runner.verdicts.statistics import LEVEL, exact, most_losses, quantile

if TYPE_CHECKING:
    from numpy.typing import NDArray

DISCORDANT = 0.20  # the share of tasks on which two arms disagree, where it is not known
POWER = 0.80
FEWEST_WINS = 6  # five wins and no loss give p = 0.0625
MOST_TASKS = 20_000  # where the search for a large enough suite gives up
FINAL_LEVEL = 0.04  # with early stopping; the looks spend the rest


def detectable_gain(n: int, discordant: float = DISCORDANT, level: float = LEVEL) -> float:
    """The smallest gain that `n` tasks show 80% of the time, by the normal approximation."""
    return _distance(level) * math.sqrt(discordant / n)


def tasks_needed(gain: float, discordant: float = DISCORDANT, level: float = LEVEL) -> int:
    """The inverse of `detectable_gain`."""
    return max(FEWEST_WINS, math.ceil(discordant * (_distance(level) / gain) ** 2))


def level_for(rule: Rule, candidates: int) -> float:
    """The p that the best of several candidates has to reach."""
    return (FINAL_LEVEL if rule.early_stop else LEVEL) / max(1, candidates)


@dataclass(frozen=True)
class Split:
    """Tasks not yet run, of which a share `discordant` will differ by `step`, one way or the other."""

    n: int
    gain: float = 0.0
    discordant: float = DISCORDANT
    step: float = 1.0


def promote_chance(rule: Rule, tuned: Split, holdout: Split, candidates: int = 1) -> float:
    """Summed over every count of wins and losses, so exact for pass/fail results. Cost is left aside."""
    margin = rules.margin(rule)
    if rule.no_harm:
        return _no_harm_chance(tuned, holdout, margin)
    first = _Counts(tuned)
    gains = first.better(level_for(rule, candidates)) if rules.needs_significance(rule) else first.net > 0
    if not holdout.n:
        return first.chance(gains)
    second = _Counts(holdout)
    holds = second.net >= _least_net(rule.tol or 0, holdout) if margin is None else second.rules_out(margin)
    return first.chance(gains) * second.chance(holds)


def tasks_to_promote(
    rule: Rule, gain: float, held_out: float, *, chance: float, candidates: int = 1, discordant: float = DISCORDANT
) -> int | None:
    """About how many tasks in all give a true `gain` that chance of promotion."""
    n = 10
    while n <= MOST_TASKS:
        holdout = math.ceil(n * held_out)
        splits = Split(n - holdout, gain, discordant), Split(holdout, gain, discordant)
        if promote_chance(rule, *splits, candidates) >= chance:
            return n
        n += 10 * max(1, n // 200)
    return None


def _distance(level: float) -> float:
    return quantile(1 - level) + NormalDist().inv_cdf(POWER)


def _least_net(drop: float, *splits: Split) -> int:
    """The fewest wins less losses that keep the splits together within `drop`."""
    return math.ceil(-exact(drop) * sum(split.n for split in splits) / exact(splits[0].step))


def _no_harm_chance(tuned: Split, holdout: Split, margin: float | None) -> float:
    import numpy as np

    if margin is not None:
        n = tuned.n + holdout.n
        gain = (tuned.n * tuned.gain + holdout.n * holdout.gain) / max(1, n)
        both = _Counts(Split(n, gain, tuned.discordant, tuned.step))
        return both.chance(both.rules_out(margin))
    first, second = (_Counts(split).unharmed_nets() for split in (tuned, holdout))
    least = _least_net(rules.NO_HARM_DROP, tuned, holdout) + tuned.n + holdout.n
    return min(1.0, float(np.convolve(first, second)[max(0, least) :].sum()))


class _Counts:
    """Every count of wins and losses that a split may end with, and its chance."""

    def __init__(self, split: Split) -> None:
        import numpy as np

        n, lean = split.n, max(-1.0, min(1.0, split.gain / split.step))
        discordant = max(split.discordant, abs(lean))
        shares = (discordant + lean) / 2, (discordant - lean) / 2, 1 - discordant
        wins, losses = np.meshgrid(_likely(n, shares[0]), _likely(n, shares[1]))
        possible = wins + losses <= n
        self.split, self.wins, self.losses = split, wins[possible], losses[possible]
        self.net, self.pairs = self.wins - self.losses, self.wins + self.losses
        factorials = np.concatenate([[0.0], np.cumsum(np.log(np.arange(1, n + 1)))])
        logs = factorials[n]
        for count, share in zip((self.wins, self.losses, n - self.pairs), shares, strict=True):
            logs = logs + count * math.log(max(share, 1e-300)) - factorials[count]
        self.chances = np.exp(logs)

    def chance(self, where: NDArray[Any]) -> float:
        return min(1.0, float(self.chances[where].sum()))

    def better(self, level: float) -> NDArray[Any]:
        return self._rare(self.losses, level)

    def unharmed_nets(self) -> NDArray[Any]:
        """The chance of each net count from -n up, without being significantly worse."""
        import numpy as np

        chances = np.where(self._rare(self.wins, LEVEL), 0, self.chances)
        return np.bincount(self.net + self.split.n, chances, 2 * self.split.n + 1)

    def rules_out(self, margin: float) -> NDArray[Any]:
        """`statistics.paired_interval`, for all the counts at once."""
        import numpy as np

        n, step = self.split.n + 2, self.split.step
        mean = step * self.net / n
        half = quantile(rules.MARGIN_CONFIDENCE) * np.sqrt(((step**2 * self.pairs + 2) / n - mean**2) / n)
        return np.asarray(np.maximum(-1, mean - half) >= -margin)

    def _rare(self, counts: NDArray[Any], level: float) -> NDArray[Any]:
        import numpy as np

        return np.asarray(counts <= np.array(most_losses(int(self.pairs.max()), level))[self.pairs])


def _likely(n: int, share: float) -> range:
    """The counts within seven standard deviations, and a few more for rare events."""
    reach = 7 * math.sqrt(n * share * (1 - share)) + 7
    return range(max(0, int(n * share - reach)), min(n, int(n * share + reach)) + 1)
