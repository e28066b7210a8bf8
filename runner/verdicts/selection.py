"""Which arm is best, from a few costly grades and many cheap proxy scores. The proxy is a control variate."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from runner.verdicts.statistics import quantile

Draw = tuple[float, float | None]  # a proxy score, and the reward if it was graded

FEWEST_FOR_SLOPE = 10  # a line through fewer points leaves too little residual, and so too narrow an interval


@dataclass(frozen=True)
class Estimate:
    draws: int
    graded: int
    raw_mean: float | None = None
    estimate: float | None = None
    half_width: float = math.inf
    slope: float = 0.0
    correlation: float | None = None
    residual_variance: float | None = None

    @property
    def low(self) -> float:
        return (self.estimate or 0) - self.half_width

    @property
    def high(self) -> float:
        return (self.estimate or 0) + self.half_width


@dataclass(frozen=True)
class Selection:
    arms: Mapping[str, Estimate]
    leader: str | None  # None: nothing is graded yet
    confident: bool
    next: str | None  # None: no more grades are needed


def select(draws: Mapping[str, Sequence[Draw]], delta: float = 0.1, fewest: int = 2) -> Selection:
    """Each arm's interval holds with a chance of 1 - delta/K (Bonferroni). Ties go by name."""
    z = quantile(1 - delta / len(draws))
    arms = {name: estimate(draws[name], z) for name in sorted(draws)}
    leader = max((name for name in arms if arms[name].graded), key=lambda name: arms[name].estimate or 0, default=None)
    least = min(arms, key=lambda name: arms[name].graded)
    rival = max((name for name in arms if name != leader), key=lambda name: arms[name].high, default=None)
    if leader is None or rival is None or arms[least].graded < fewest:
        return Selection(arms, leader, False, least)
    if arms[leader].low > arms[rival].high:
        return Selection(arms, leader, True, None)
    return Selection(arms, leader, False, max(sorted((leader, rival)), key=lambda name: arms[name].half_width))


def estimate(draws: Sequence[Draw], z: float) -> Estimate:
    """The regression estimator of double sampling (Cochran 1977, chapter 12)."""
    every = [proxy for proxy, _ in draws]
    proxies = [proxy for proxy, reward in draws if reward is not None]
    rewards = [reward for _, reward in draws if reward is not None]
    n = len(rewards)
    if n < 2:
        only = rewards[0] if rewards else None
        return Estimate(len(draws), n, only, only)
    together, proxy_spread, reward_spread = _products(proxies, rewards), _squares(proxies), _squares(rewards)
    fitted = FEWEST_FOR_SLOPE <= n < len(draws) and proxy_spread > 0
    slope = together / proxy_spread if fitted else 0.0
    residual = _squares([reward - slope * proxy for proxy, reward in zip(proxies, rewards, strict=True)])
    variance = residual / (n - 1 - fitted)
    error = variance / n + slope * slope * _squares(every) / (len(draws) - 1) / len(draws)
    spread = math.sqrt(proxy_spread * reward_spread)
    return Estimate(
        len(draws),
        n,
        raw_mean=fmean(rewards),
        estimate=fmean(rewards) - slope * (fmean(proxies) - fmean(every)),
        half_width=z * math.sqrt(error + z * z / (4 * n * n)),  # as in Wilson's, so that equal rewards leave a width
        slope=slope,
        correlation=together / spread if spread else None,
        residual_variance=variance,
    )


def _products(first: Sequence[float], second: Sequence[float]) -> float:
    centre, other = fmean(first), fmean(second)
    return math.fsum((x - centre) * (y - other) for x, y in zip(first, second, strict=True))


def _squares(values: Sequence[float]) -> float:
    """Exactly 0 for a constant, whose mean may be off by a rounding."""
    return _products(values, values) if len(set(values)) > 1 else 0.0
