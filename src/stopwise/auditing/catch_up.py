"""How the Bayes factor moves with n while the observed effect stays the same.

An effect that is small beside the prior's width first looks like evidence for H0, and the Bayes
factor catches up only later. See Szillat (2024), *Hacking Bayes Factors With Optional Stopping*.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import InputError, number
from stopwise.evidence.means import ZTest
from stopwise.evidence.test import Test
from stopwise.models.base import MAX_SAMPLE
from stopwise.numerics.roots import descend, solve
from stopwise.planning.checks import check_test, within_range
from stopwise.presentable import Presentable
from stopwise.priors import Normal
from stopwise.rule import MAX_THRESHOLD, threshold

NEAREST = 0.01
"""The smallest distance from the null, as a share of the test's small effect."""
_DECISIVE = math.log(MAX_THRESHOLD) + 1

Curve = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class CatchUp(Presentable):
    """The Bayes factor against n for one observed effect."""

    view = "catch_up"

    test: Test
    effect: float
    h1: float | None
    h0: float | None
    """The thresholds that printing and plotting mark."""
    n_at_minimum: float
    """Where BF10 is lowest, with n continuous; infinite if it falls for ever."""
    sizes: Array = field(repr=False)
    """Sizes between which the curve is monotone, up to where it has passed every threshold."""

    def log_bf(self, n: Any) -> Any:
        """Return log BF10 at `n`, which may be fractional."""
        return _log_bf(self.test, self.effect, n)

    @property
    def catches_up(self) -> bool:
        return math.isfinite(self.n_at_minimum)

    @property
    def flat(self) -> bool:
        """Whether BF10 never moves, as when the effect is halfway to a point prior."""
        return bool(np.ptp(self.log_bf(self.sizes)) < 1e-4)

    @property
    def min_log_bf(self) -> float:
        return float(self.log_bf(max(self.n_at_minimum, 1e-9))) if self.catches_up else -math.inf

    @property
    def min_bf(self) -> float:
        """The lowest BF10."""
        return math.exp(self.min_log_bf) if self.min_log_bf < 709 else math.inf

    @property
    def whole_n_at_minimum(self) -> int | None:
        """The whole n with the lowest BF10: the floor or the ceiling of `n_at_minimum`."""
        if not self.catches_up:
            return None
        floor = max(math.floor(self.n_at_minimum), self.test.model.min_n)
        return min(floor, floor + 1, key=self.log_bf)

    def crossings(self, h0: float | None = None, *, h1: float | None = None) -> tuple[float, ...]:
        """Return each continuous n at which BF01 equals `h0`, or at which BF10 equals `h1`."""
        return _roots(self.log_bf, self.sizes, _level(h0, h1))

    def critical_effects(
        self, n: float, h0: float | None = None, *, h1: float | None = None
    ) -> tuple[float, ...]:
        """Return each observed effect at which, at size `n`, BF01 is `h0` or BF10 is `h1`.

        For a z-test with σ = 1 and prior Normal(0, s), these critical means are
        ±√(2 (1 + ns²) ln(BF10 √(1 + ns²))) / (ns).
        """
        test, n = self.test, number("n", n, self.test.model.min_n, _largest(self.test))

        def curve(effect: Array) -> Array:
            return _log_bf(test, effect, n)

        offsets = abs(test.small_effect - test.null_effect) * np.geomspace(1e-4, 1e4, 33)
        effects = np.unique(within_range(test, test.null_effect + np.r_[-offsets, 0, offsets]))
        return _roots(curve, np.union1d(effects, _lowest(curve, effects)), _level(h0, h1))


def catch_up(
    test: Test,
    effect: float,
    *,
    h1: float | None = 10,
    h0: float | None = 3,
    base_rate: float | None = None,
) -> CatchUp:
    """Follow the Bayes factor of samples that show exactly `effect` as they grow.

    For a z-test with a Normal(0, s) prior the minimum has the closed form
    n* = σ² (s² − 2ȳ² + √(4ȳ⁴ + s⁴)) / (2s²ȳ²); for other tests and priors it is found numerically.

    >>> import stopwise as sw
    >>> curve = catch_up(sw.ZTest(sw.Normal(0, 3), sigma=2), effect=0.1)
    >>> [round(n, 2) for n in curve.crossings(3)]
    [3.59, 2589.72]
    """
    test = check_test(test, base_rate)
    effect = number("effect", effect, *test.model.effect_range)
    nearest = NEAREST * abs(test.small_effect - test.null_effect)
    sizes = _sizes(test, effect)
    lowest = _n_at_min_bf(test, effect)
    if lowest is None:
        lowest = _lowest(lambda n: _log_bf(test, effect, n), sizes)
        lowest = math.inf if lowest > 0.999 * sizes[-1] else lowest
    if 0 < abs(effect - test.null_effect) < nearest and lowest > _largest(test) / 100:
        raise InputError(
            f"`effect` is too near the null to catch up by n = {_largest(test):,}. "
            f"Use {test.null_effect:g} itself, or an effect at least {nearest:.2g} from it.",
            "effect",
        )
    if sizes[0] < lowest < sizes[-1]:
        sizes = np.union1d(sizes, [lowest])
    return CatchUp(test, effect, threshold("h1", h1), threshold("h0", h0), lowest, sizes)


def _n_at_min_bf(test: Test, effect: float) -> float | None:
    """Return the closed form of Szillat (2024), if it applies, written so that nothing cancels."""
    if not (isinstance(test, ZTest) and isinstance(test.prior, Normal)):
        return None
    if not test.symmetric or test.null_interval:
        return None
    prior, data = test.prior.scale**2, 2 * effect**2
    excess = prior / (math.hypot(data, prior) + data)
    return test.sigma**2 * (1 + excess) / data if data else math.inf


def _log_bf(test: Test, effect: Any, n: Any) -> Any:
    return test.log_bf(**test.model.observed(effect, n))


def _largest(test: Test) -> int:
    """Return the largest n at which no group is too large for a Bayes factor."""
    return int(MAX_SAMPLE * (MAX_SAMPLE / max(test.model.sizes(MAX_SAMPLE))))


def _sizes(test: Test, effect: float) -> Array:
    """Return a geometric grid from the smallest n to where the evidence is beyond doubt."""
    sizes = np.geomspace(test.model.min_n, _largest(test), 120)
    for end in range(20, len(sizes), 10):
        before, last = _log_bf(test, effect, sizes[end - 2 : end])
        if last > max(before, _DECISIVE):
            return sizes[:end]
    return sizes


def _lowest(curve: Curve, grid: Array) -> float:
    """Return where `curve` is lowest, which may be at either end of `grid`."""
    values = curve(grid)
    best = int(values.argmin())
    start, width = grid[max(best - 1, 0)], np.ptp(grid[max(best - 1, 0) : best + 2])
    share, value = descend(lambda u, _: curve(start + u * width), np.zeros(1), np.ones(1))
    return float(start + share[0] * width if value[0] < values[best] else grid[best])


def _roots(curve: Curve, grid: Array, level: float) -> tuple[float, ...]:
    """Return where `curve`, which is monotone between the points of `grid`, equals `level`."""
    cells = np.flatnonzero(np.diff(curve(grid) > level))
    if not cells.size:
        return ()
    start, width = grid[cells], np.diff(grid)[cells]
    ends = np.zeros(cells.size), np.ones(cells.size)
    share = solve(lambda u, cell: curve(start[cell] + u * width[cell]) - level, *ends)
    return tuple((start + share * width).tolist())


def _level(h0: float | None, h1: float | None) -> float:
    if (h0 is None) == (h1 is None):
        raise InputError("Give one threshold: `h0` for BF01, or `h1` for BF10.", "h0")
    name, value, sign = ("h1", h1, 1) if h0 is None else ("h0", h0, -1)
    return 0.0 if value == 1 else sign * math.log(threshold(name, value) or 1)
