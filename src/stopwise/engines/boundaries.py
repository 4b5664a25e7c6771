"""Where a scalar test's statistic must lie for the rule to stop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.evidence.measure import ScalarMeasure, is_scalar
from stopwise.evidence.test import Test
from stopwise.numerics.roots import descend, solve
from stopwise.rule import Rule


@dataclass(frozen=True, eq=False)
class Boundaries:
    """Stop for H1 at or outside `h1_lower` and `h1_upper`; for H0 from `h0_lower` to `h0_upper`.

    The four are on the scale of the test's statistic, with one value for each look in `n`. One
    that does not exist is infinite, and an empty H0 region runs from +inf to -inf.
    """

    test: ScalarMeasure
    n: Array
    positions: Array
    """The four boundaries as positions, in the order above, shaped (4, looks)."""

    @classmethod
    def of(cls, test: ScalarMeasure, rule: Rule, looks: Array) -> "Boundaries":
        lower, upper = level_sets(test, looks, rule.log_bounds)
        return cls(test, looks, np.stack([lower[1], lower[0], upper[0], upper[1]]))

    @property
    def statistic(self) -> str:
        return self.test.model.statistic

    @property
    def h1_lower(self) -> Array:
        return self._on_scale(0)

    @property
    def h0_lower(self) -> Array:
        return self._on_scale(1)

    @property
    def h0_upper(self) -> Array:
        return self._on_scale(2)

    @property
    def h1_upper(self) -> Array:
        return self._on_scale(3)

    def _on_scale(self, which: int) -> Array:
        x = self.positions[which]
        if self.test.model.folded and which < 2:
            return np.where(x < 0, -np.inf, np.inf)
        finite = np.isfinite(x)
        values = self.test.model.statistics_at(np.where(finite, x, 0), self.n)[self.statistic]
        return np.where(finite, values, x)

    def verdict(self, x: Array, look: Any) -> Array:
        """Return H1, H0 or CONTINUE for positions `x` at the look with this index."""
        below, first, last, above = self.positions[:, look]
        for_h1, for_h0 = (x <= below) | (x >= above), (x >= first) & (x <= last)
        return np.subtract(for_h1, for_h0, dtype=np.int8)


def boundaries_of(test: Test, rule: Rule, looks: Array) -> Boundaries | None:
    """Return the boundaries at `looks`, or None if the test has no single statistic."""
    return Boundaries.of(test, rule, looks) if is_scalar(test) else None


def level_sets(test: ScalarMeasure, n: Any, log_bfs: Any) -> tuple[Array, Array]:
    """Return the positions between which log BF10 is under each level, shaped (levels, len(n)).

    An empty set runs from +inf to -inf.
    """
    n, levels = np.ravel(n).astype(float), np.ravel(log_bfs)[:, None]
    spread, every = test.model.spread(n), np.arange(n.size)

    # The search runs in v = asinh(position / spread), and on asinh(log BF), where both the
    # usual boundaries and the far ends are within a few units.
    def height(v: Array, look: Array) -> Array:
        return np.arcsinh(test.log_evidence_at(spread[look] * np.sinh(v), n[look]))

    def probe(near: Array, far: Array, enough: Callable[[Array], Array]) -> tuple[Array, Array]:
        """Return `near` and the height there, or `far` (which is costly) if it is not enough."""
        place, value = near.copy(), height(near, every)
        if (look := np.flatnonzero(~enough(value) & (near != far))).size:
            place[look], value[look] = far[look], height(far[look], look)
        return place, value

    levels = np.arcsinh(levels)
    finite = np.sort(levels[np.isfinite(levels)])
    lowest, highest = finite[[0, -1]]
    left, right = (np.arcsinh(end / spread) + 0 * n for end in test.model.extent(n))
    if test.mirrored:
        trough, depth = 0 * n, height(0 * n, every)
    elif test.side:
        near = np.clip(-1.5 * test.side, left, right)
        trough, depth = probe(near, left if test.side > 0 else right, lambda y: y < lowest)
    else:
        trough, depth = descend(height, left, right, lowest, finite)
    # A level that is only touched, to within rounding, is not crossed.
    inside = depth < levels - 1e-14

    def boundary(end: Array, sign: int) -> Array:
        if sign * test.side < 0:  # the Bayes factor only falls that way
            return np.where(inside, sign * np.inf, -sign * np.inf)
        near = np.clip(sign * np.maximum(sign * trough + 1, 2.6), left, right)
        end, rim = probe(near, end, lambda y: y > highest)
        level, look = np.nonzero(inside & (rim > levels))
        target = levels[level, 0]
        root = solve(
            lambda v, which: height(v, look[which]) - target[which],
            trough[look],
            end[look],
            ends=(depth[look] - target, rim[look] - target),
            guess=np.where(target > 0, 2.0, 0.5) * sign,
        )
        x = np.where(inside, sign * np.inf, -sign * np.inf)
        x[level, look] = spread[look] * np.sinh(root)
        return x

    upper = boundary(right, 1)
    return -upper if test.mirrored else boundary(left, -1), upper


def levels_reached(x: Array, lower: Array, upper: Array) -> Array:
    """Return how many of the levels of `level_sets` at one n the log BF10 at each `x` reaches."""
    return ((x <= lower) | (x >= upper)).sum(axis=0)
