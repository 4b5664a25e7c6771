"""How the Bayes factor moves with n while the observed effect stays the same.

An effect that is small beside the prior's width first looks like evidence for H0, and the Bayes
factor catches up only later. See Szillat (2024), *Hacking Bayes Factors With Optional Stopping*.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array, Numeric
from stopwise.errors import InputError, number
from stopwise.evidence.means import ZTest
from stopwise.evidence.own import as_test
from stopwise.evidence.test import Test
from stopwise.evidence.variants import assuming
from stopwise.models.base import MAX_SAMPLE, SufficientModel
from stopwise.numerics.roots import descend, solve
from stopwise.planning.checks import within_range
from stopwise.presentable import Presentable
from stopwise.priors import Normal
from stopwise.rule import MAX_THRESHOLD, threshold

NEAREST = 0.01
"""The smallest distance from the null, as a share of the test's small effect."""
_DECISIVE = math.log(MAX_THRESHOLD) + 1

Curves = Callable[[Array, Array], Array]
"""Takes places and the index of the curve at each, and broadcasts them."""
Roots = tuple[float, ...]


class Course(NamedTuple):
    """Log BF10 at some sizes, and for "h0" and "h1" the observed effects at that threshold."""

    n: Array
    log_bf: Array
    critical: Mapping[str, list[tuple[float, ...]]]


@dataclass(frozen=True, eq=False)
class CatchUp(Presentable):
    """The Bayes factor against n for one observed effect.

    Attributes
    ----------
    h1, h0 : float or None
        The thresholds that printing and plotting mark.
    n_at_minimum : float
        Where BF10 is lowest, with n continuous; infinite if it falls for ever.
    whole_n_at_minimum : int or None
        The whole n with the lowest BF10.
    min_log_bf : float
        The lowest log BF10; `min_bf` is BF10 itself.
    flat : bool
        Whether BF10 never moves, as when the effect is halfway to a point prior.
    crossed : mapping
        For "h0" and "h1", each n at which the Bayes factor equals that threshold.

    Examples
    --------
    >>> import stopwise as sw
    >>> catch_up(sw.ZTest(sw.Normal(0, 3), sigma=2), effect=0.1).whole_n_at_minimum
    400
    """

    view = "catch_up"

    test: Test
    effect: float
    h1: float | None
    h0: float | None
    n_at_minimum: float
    whole_n_at_minimum: int | None
    min_log_bf: float
    flat: bool = field(repr=False)
    crossed: Mapping[str, tuple[float, ...]] = field(repr=False)
    table: Course = field(repr=False)
    """At round sizes, and at the minimum."""
    path: Course = field(repr=False)
    """Densely, from the smallest n to a little past the last crossing, without critical effects."""
    sizes: Array = field(repr=False)
    """Sizes between which the curve is monotone, up to where it has passed every threshold."""

    @property
    def catches_up(self) -> bool:
        return math.isfinite(self.n_at_minimum)

    @property
    def min_bf(self) -> float:
        """The lowest BF10."""
        return math.exp(self.min_log_bf) if self.min_log_bf < 709 else math.inf

    def log_bf(self, n: Numeric) -> Array:
        """Return log BF10 at `n`, which may be fractional."""
        return _log_bf(self.test, self.effect, n)

    def crossings(self, h0: float | None = None, *, h1: float | None = None) -> tuple[float, ...]:
        """Return each continuous n at which BF01 equals `h0`, or at which BF10 equals `h1`."""
        return _crossings(self.test, self.effect, self.sizes, [_level(h0, h1)])[0]

    def critical_effects(
        self, n: float, h0: float | None = None, *, h1: float | None = None
    ) -> tuple[float, ...]:
        """Return each observed effect at which, at size `n`, BF01 is `h0` or BF10 is `h1`.

        For a z-test with σ = 1 and prior Normal(0, s), these critical means are
        ±√(2 (1 + ns²) ln(BF10 √(1 + ns²))) / (ns).
        """
        n = number("n", n, self.test.model.min_n, _largest(self.test))
        return _critical_effects(self.test, np.array([n]), [_level(h0, h1)])[0][0]


def catch_up(
    test: Test, effect: float, *, h1: float | None = 10, h0: float | None = 3, **assumed: float
) -> CatchUp:
    """Follow the Bayes factor of samples that show exactly `effect` as they grow.

    For a z-test with a Normal(0, s) prior the minimum has the closed form
    n* = σ² (s² − 2ȳ² + √(4ȳ⁴ + s⁴)) / (2s²ȳ²); for other tests and priors it is found numerically.

    Parameters
    ----------
    test : Test
    effect : float
        The effect that every sample shows.
    h1, h0 : float or None
        The thresholds whose crossings to find.
    **assumed : float
        Settings of the test that say how data arise, such as `base_rate`.

    Returns
    -------
    CatchUp

    Examples
    --------
    >>> import stopwise as sw
    >>> curve = catch_up(sw.ZTest(sw.Normal(0, 3), sigma=2), effect=0.1)
    >>> [round(n, 2) for n in curve.crossings(3)]
    [3.59, 2589.72]
    """
    test = assuming(as_test(test), **assumed)
    if not isinstance(test.model, SufficientModel):
        raise InputError(f"{test.title} has no sample that shows exactly one effect.", "test")
    effect, least = number("effect", effect, *test.model.effect_range), test.model.min_n
    marked = {"h0": threshold("h0", h0), "h1": threshold("h1", h1)}
    levels = {side: _level(**{side: value}) for side, value in marked.items() if value}
    sizes = _sizes(test, effect)
    lowest = _lowest_n(test, effect, sizes)
    whole, min_log_bf = None, -math.inf
    if math.isfinite(lowest):
        floor = max(math.floor(lowest), least)
        whole = floor + int(_log_bf(test, effect, np.array([floor, floor + 1])).argmin())
        min_log_bf = float(_log_bf(test, effect, max(lowest, 1e-9)))
        sizes = np.union1d(sizes, np.clip(lowest, sizes[0], sizes[-1]))

    crossed = _crossings(test, effect, sizes, [*levels.values(), 0])
    last = max((n for found in crossed for n in found), default=500)
    reach = min(max(2 * last, 30 * least), sizes[-1])
    dense, few = np.geomspace(least, reach, 200), _round_sizes(least, reach, whole or least)
    critical = _critical_effects(test, few, list(levels.values()))
    path = Course(dense, _log_bf(test, effect, dense), {})
    return CatchUp(
        test,
        effect,
        marked["h1"],
        marked["h0"],
        lowest,
        whole,
        min_log_bf,
        flat=bool(np.ptp(path.log_bf) < 1e-4),
        crossed=dict(zip(levels, crossed, strict=False)),
        table=Course(few, _log_bf(test, effect, few), dict(zip(levels, critical, strict=True))),
        path=path,
        sizes=sizes,
    )


def _lowest_n(test: Test, effect: float, sizes: Array) -> float:
    lowest = _n_at_min_bf(test, effect)
    if lowest is None:
        (lowest,) = _lowest(lambda n, _: _log_bf(test, effect, n), sizes[None]).tolist()
        lowest = math.inf if lowest > 0.999 * sizes[-1] else lowest
    nearest = NEAREST * abs(test.small_effect - test.null_effect)
    if 0 < abs(effect - test.null_effect) < nearest and lowest > _largest(test) / 100:
        raise InputError(
            f"`effect` is too near the null to catch up by n = {_largest(test):,}. "
            f"Use {test.null_effect:g} itself, or an effect at least {nearest:.2g} from it.",
            "effect",
        )
    return lowest


def _round_sizes(least: int, reach: float, also: int) -> Array:
    digits = (1, 2, 5) if reach < 1e3 else (1, 3) if reach < 1e6 else (1,)
    sizes = [digit * 10**power for power in range(10) for digit in digits]
    return np.unique([*(n for n in sizes if least <= n <= reach), also])


def _n_at_min_bf(test: Test, effect: float) -> float | None:
    """Return the closed form of Szillat (2024), if it applies, written so that nothing cancels."""
    if not (isinstance(test, ZTest) and isinstance(test.prior, Normal)):
        return None
    if not test.symmetric or test.null_interval:
        return None
    prior, data = test.prior.scale**2, 2 * effect**2
    excess = prior / (math.hypot(data, prior) + data)
    return test.sigma**2 * (1 + excess) / data if data else math.inf


def _log_bf(test: Test, effect: Numeric, n: Numeric) -> Array:
    assert isinstance(test.model, SufficientModel)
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


def _crossings(test: Test, effect: float, sizes: Array, levels: list[float]) -> list[Roots]:
    found = _roots(lambda n, _: _log_bf(test, effect, n), sizes[None], levels)
    return [roots[0] for roots in found]


def _critical_effects(test: Test, sizes: Array, levels: list[float]) -> list[list[Roots]]:
    """Return the observed effects at which log BF10 equals each level, at each size."""

    def curve(effect: Array, row: Array) -> Array:
        return _log_bf(test, effect, sizes[row])

    offsets = abs(test.small_effect - test.null_effect) * np.geomspace(1e-4, 1e4, 13)
    effects = np.unique(within_range(test, test.null_effect + np.r_[-offsets, 0, offsets]))
    grid = np.tile(effects, (sizes.size, 1))
    return _roots(curve, np.sort(np.c_[grid, _lowest(curve, grid)]), levels)


def _lowest(curve: Curves, grid: Array) -> Array:
    """Return where each curve is lowest, which may be at either end of its row of `grid`."""
    rows = np.arange(len(grid))
    values = curve(grid, rows[:, None])
    best = values.argmin(axis=1)
    start, end = (grid[rows, np.clip(best + way, 0, grid.shape[1] - 1)] for way in (-1, 1))
    width, ends = end - start, (np.zeros(rows.size), np.ones(rows.size))
    share, value = descend(lambda u, row: curve(start[row] + u * width[row], row), *ends)
    return np.where(value < values[rows, best], start + share * width, grid[rows, best])


def _roots(curve: Curves, grid: Array, levels: list[float]) -> list[list[Roots]]:
    """Return where each curve equals each level. It is monotone between its points of `grid`."""
    rows, targets = np.arange(len(grid)), np.array(levels)
    level, row, cell = np.nonzero(np.diff(curve(grid, rows[:, None]) > targets[:, None, None]))
    roots, width = grid[row, cell], np.diff(grid)[row, cell]
    if roots.size:
        roots = roots + width * solve(
            lambda u, i: curve(roots[i] + u * width[i], row[i]) - targets[level[i]],
            np.zeros(roots.size),
            np.ones(roots.size),
        )
    return [
        [tuple(roots[(level == i) & (row == j)].tolist()) for j in rows] for i in range(len(levels))
    ]


def _level(h0: float | None = None, h1: float | None = None) -> float:
    if (h0 is None) == (h1 is None):
        raise InputError("Give one threshold: `h0` for BF01, or `h1` for BF10.", "h0")
    name, value, sign = ("h1", h1, 1) if h0 is None else ("h0", h0, -1)
    return 0.0 if value == 1 else sign * math.log(threshold(name, value) or 1)
