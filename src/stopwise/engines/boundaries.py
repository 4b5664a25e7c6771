"""Where a scalar test's statistic must lie for the rule to stop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array
from stopwise.engines.outcomes import LOG_BF_CUTS
from stopwise.evidence.measure import AnyMeasure, ScalarMeasure, is_scalar
from stopwise.numerics.roots import descend, solve
from stopwise.rule import CONTINUE, GAVE_UP, Rule

LevelSets = tuple[Array, Array]
"""For each level and n, the transformed statistics between which log BF10 is under the level."""


@dataclass(frozen=True, eq=False)
class Boundaries:
    """The values of a test's statistic at which a rule stops, with one for each look in `n`.

    The rule stops for H1 at or outside `h1_lower` and `h1_upper`, and for H0 from `h0_lower` to
    `h0_upper`. A boundary that does not exist is infinite, and an empty range runs from +inf to
    -inf.
    """

    statistic: str
    n: Array
    values: Array = field(repr=False)
    """The four boundaries in the order above, and for a rule that gives up, the four of its
    ranges of BF10 and its two limits on the observed effect."""
    transformed: Array = field(repr=False)
    """The same on the scale of the model's transformed statistic."""

    @classmethod
    def of(cls, test: ScalarMeasure, rule: Rule, looks: Array) -> "Boundaries":
        model, (h0, h1, *give_up) = test.model, rule.bounds(looks)
        levels = [h0, h1]
        if rule.gives_up:
            absent = np.maximum(give_up[0], h0) >= np.minimum(give_up[1], h1)
            levels += [np.where(absent, -np.inf, np.clip(end, h0, h1)) for end in give_up]
        lower, upper = level_sets(test, looks, levels)
        pairs = range(0, len(levels), 2)
        x = np.array(
            [row for i in pairs for row in (lower[i + 1], lower[i], upper[i], upper[i + 1])]
        )
        if rule.gives_up:
            limits = rule.effect_limits(looks)
            if (given := np.isfinite(limits)).any():
                effects = np.clip(np.where(given, limits, 0), *model.effect_range)
                limits = np.where(given, model.transformed(model.observed(effects, looks)), limits)
            x = np.vstack([x, limits])
        finite = np.isfinite(x)
        values = model.statistics_at(np.where(finite, x, 0), looks)[model.statistic]
        values = np.where(finite, values, x)
        if model.folded:
            values = np.where(x < 0, -np.inf, values)
        return cls(model.statistic, looks, values, x)

    @classmethod
    def joined(cls, parts: Sequence["Boundaries"], count: int) -> "Boundaries":
        """Return the first `count` looks of consecutive `parts`."""
        rows = zip(*((part.n, part.values, part.transformed) for part in parts), strict=True)
        return cls(parts[0].statistic, *(np.hstack(row)[..., :count] for row in rows))

    @property
    def h1_lower(self) -> Array:
        return self.values[0]

    @property
    def h0_lower(self) -> Array:
        return self.values[1]

    @property
    def h0_upper(self) -> Array:
        return self.values[2]

    @property
    def h1_upper(self) -> Array:
        return self.values[3]

    @cached_property
    def give_up(self) -> Array | None:
        """The ranges in which the rule gives up, in rising order, shaped (ranges, 2, looks).

        There are two ranges, or more if a look needs them. Those that a look lacks come first,
        and are empty.
        """
        if len(self.values) == 4:
            return None
        order, ends = self.transformed.argsort(axis=0), np.full((1, self.n.size), np.inf)
        x, values = (
            np.vstack([-ends, np.take_along_axis(rows, order, axis=0), ends])
            for rows in (self.transformed, self.values)
        )
        middles = np.clip(x[:-1], -1e300, 1e300) / 2 + np.clip(x[1:], -1e300, 1e300) / 2
        giving_up = self.verdict(middles, np.arange(self.n.size)) == GAVE_UP
        by_look: list[list[tuple[float, float]]] = [[] for _ in self.n]
        for row, look in np.argwhere(giving_up & (values[:-1] < values[1:])).tolist():
            ranges, (low, high) = by_look[look], values[row : row + 2, look]
            ranges.append((ranges.pop()[0] if ranges and ranges[-1][1] == low else low, high))
        count = max(2, *map(len, by_look))
        padded = [[(np.inf, -np.inf)] * (count - len(ranges)) + ranges for ranges in by_look]
        return np.transpose(padded, (1, 2, 0))

    def verdict(self, x: Array, look: int | Array) -> Array:
        """Return the rule's verdict on transformed statistics `x` at the look with this index."""
        below, first, last, above, *give_up = self.transformed[:, look]
        for_h1, for_h0 = (x <= below) | (x >= above), (x >= first) & (x <= last)
        verdict = np.subtract(for_h1, for_h0, dtype=np.int8)
        if give_up:
            below, first, last, above, least, most = give_up
            between = (x >= below) & (x <= above) & ~((x > first) & (x < last))
            verdict[(between | (x < least) | (x > most)) & (verdict == CONTINUE)] = GAVE_UP
        return verdict


def boundaries_of(test: AnyMeasure, rule: Rule, looks: Array) -> Boundaries | None:
    """Return the boundaries at `looks`, or None if the test has no single statistic."""
    return Boundaries.of(test, rule, looks) if is_scalar(test) else None


def level_sets(test: ScalarMeasure, n: ArrayLike, log_bfs: ArrayLike) -> LevelSets:
    """Return the transformed statistics between which log BF10 is under each level.

    `log_bfs` has a row for each level: one number, or one for each `n`. Both results are shaped
    (levels, len(n)), and an empty set runs from +inf to -inf.
    """
    n = np.ravel(n).astype(float)
    levels = np.arcsinh(np.atleast_1d(log_bfs))
    levels = np.broadcast_to(levels.reshape(len(levels), -1), (len(levels), n.size))
    spread, every = test.model.spread(n), np.arange(n.size)
    finite = np.isfinite(levels)
    lowest = levels.min(axis=0, where=finite, initial=np.inf)
    highest = levels.max(axis=0, where=finite, initial=-np.inf)

    # The search runs in v = asinh(x / spread), and on asinh(log BF), where both the usual
    # boundaries and the far ends are within a few units.
    def height(v: Array, look: Array) -> Array:
        return np.arcsinh(test.log_evidence_at(spread[look] * np.sinh(v), n[look]))

    def probe(near: Array, far: Array, enough: Callable[[Array], Array]) -> tuple[Array, Array]:
        """Return `near` and the height there, or `far` (which is costly) if it is not enough."""
        place, value = near.copy(), height(near, every)
        if (look := np.flatnonzero(~enough(value) & (near != far))).size:
            place[look], value[look] = far[look], height(far[look], look)
        return place, value

    left, right = (np.arcsinh(end / spread) + 0 * n for end in test.model.extent(n))
    if test.mirrored:
        trough, depth = 0 * n, height(0 * n, every)
    elif test.side:
        near = np.clip(-1.5 * test.side, left, right)
        trough, depth = probe(near, left if test.side > 0 else right, lambda y: y < lowest)
    else:
        trough, depth = descend(height, left, right, levels)
    # A level that is only touched, to within rounding, is not crossed.
    inside = depth < levels - 1e-14

    def boundary(end: Array, sign: int) -> Array:
        x = np.where(inside, sign * np.inf, -sign * np.inf)
        if sign * test.side < 0:  # the Bayes factor only falls that way
            return x
        near = np.clip(sign * np.maximum(sign * trough + 1, 2.6), left, right)
        end, rim = probe(near, end, lambda y: y > highest)
        level, look = np.nonzero(inside & (rim > levels))
        target = levels[level, look]
        root = solve(
            lambda v, which: height(v, look[which]) - target[which],
            trough[look],
            end[look],
            ends=(depth[look] - target, rim[look] - target),
            guess=np.where(target > 0, 2.0, 0.5) * sign,
        )
        x[level, look] = spread[look] * np.sinh(root)
        return x

    upper = boundary(right, 1)
    return -upper if test.mirrored else boundary(left, -1), upper


def undecided_bins(test: ScalarMeasure, rule: Rule, n: int) -> LevelSets:
    """Return the level sets of `LOG_BF_CUTS` for the studies that `rule` leaves undecided at `n`.

    They lie between its thresholds, so the other cuts need no search.
    """
    h0, h1, *_ = rule.bounds(n)
    cuts = np.select([h0 >= LOG_BF_CUTS, h1 <= LOG_BF_CUTS], [-np.inf, np.inf], LOG_BF_CUTS)
    return level_sets(test, n, cuts)


def levels_reached(x: Array, lower: Array, upper: Array) -> Array:
    """Return how many of the levels of `level_sets` at one n the log BF10 at each `x` reaches."""
    return ((x <= lower) | (x >= upper)).sum(axis=0)
