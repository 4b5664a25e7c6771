"""The search for the cheapest rule on a set of looks.

Each limit has one setting that mends it at a cost in participants: a higher `h1` mends false stops
for H1, and a higher `h0` false stops for H0. So the cheapest rule has each setting as low as its
limit allows, which nested root finding gives. What is left to minimise over is the first look and
the last.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from stopwise.arrays import Array
from stopwise.planning.bracket import descend, lowest
from stopwise.planning.chain import GivingUp
from stopwise.planning.targets import (
    FALSE_H0,
    FALSE_H0_SMALL,
    FALSE_H1,
    MEAN_N,
    MISSED_H0,
    MISSED_H1,
)
from stopwise.planning.thresholds import Thresholds

_LATE_END = 0.015
"""A last look that is 10% later weighs as much as a mean n that is 0.15% larger."""

Values = dict[str | int, float]
"""By setting: a threshold's name, or the row of the figures that has the price."""


class Runner(Protocol):
    """Runs rules on some `looks`; see `Chain.run`."""

    @property
    def looks(self) -> Array: ...

    def run(self, first: int, last: int, bounds: Array) -> Array: ...


@dataclass(frozen=True)
class Candidate:
    """A rule, with the mean n and the error rates that the search found for it."""

    first: int
    last: int
    h1: float
    h0: float
    figures: Array
    breach: float = 0
    """The sum of log(rate / limit) over the limits that it breaks."""
    giving_up: GivingUp | None = None
    prices: Array | None = None
    """Those at which `giving_up` is best."""
    unspent: float = 0
    """What the room left within the limits is worth at those prices."""

    @property
    def merit(self) -> float:
        """What the search minimises. Any rule that keeps the limits beats any that does not."""
        if self.breach:
            return 100 + self.breach
        mean_n = max(self.figures[MEAN_N] - self.unspent, self.first)
        return math.log(mean_n) + (0 if self.giving_up else _LATE_END * math.log(self.last))


class Setting(NamedTuple):
    """A value from `low` to `high` that mends `rows`. Thresholds are logs, and prices asinh."""

    name: str | int
    rows: list[int]
    low: float
    high: float


@dataclass(frozen=True)
class Search:
    """Searches among the rules that `runner` can run. Looks are taken by their index.

    A setting is low enough once its rate is within the share `tolerance` of its limit.
    """

    runner: Runner
    limits: Array
    thresholds: Thresholds
    first_is_fixed: bool
    tolerance: float
    slopes: Values = field(default_factory=dict)
    """How fast each setting last mended its rate."""

    def cheapest(self, near: Candidate, scan: bool = False) -> Candidate:
        """Return the best rule that does not give up, from a `scan` or from `near` a known one."""
        end = self.runner.looks.size - 1
        best = self._over_first(lambda first, start: self._plain(first, end, start), near, scan)
        if best.breach or self.thresholds.h0[0] == self.thresholds.h0[1]:
            return best
        # A higher h0 lets the study end sooner, which may also be cheaper.
        first, last = self._index(best.first), self._index(best.last)
        shorter = self._minimised(
            lambda end, start: self._plain(first, end, start),
            best,
            [last, min(self._index(near.last), last)],
            range(first, last + 1),
        )
        if shorter.last == best.last:
            return min(best, shorter, key=_merit)
        end = self._index(shorter.last)
        again = self._over_first(lambda first, start: self._plain(first, end, start), shorter)
        return min(best, shorter, again, key=_merit)

    def finished(self, near: Candidate) -> Candidate:
        """Return the best rule `near` a known one, as a `Rule` can hold it."""
        return self.cheapest(near)

    def retuned(self, near: Candidate) -> Candidate:
        """Like `cheapest`, but keep the first look of `near` and about its last, if they do."""
        found = self._plain(self._index(near.first), self._index(1.02 * near.last), near)
        return self.cheapest(near) if found.breach else found

    def _over_first(
        self, solve: Callable[[int, Candidate], Candidate], near: Candidate, scan: bool = False
    ) -> Candidate:
        if self.first_is_fixed:
            return solve(0, near)
        count, start = self.runner.looks.size, self._index(near.first)
        starts = np.linspace(0, start, 4).round().astype(int).tolist() if scan else [start]
        found = self._minimised(solve, near, starts, range(count))
        if not found.breach:
            return found
        # Looks that are too early to reach a threshold change nothing, and hide a better start.
        starts = np.linspace(0, count - 1, 7).round().astype(int).tolist()
        return min(found, self._minimised(solve, near, starts, range(count)), key=_merit)

    def _minimised(
        self,
        solve: Callable[[int, Candidate], Candidate],
        near: Candidate,
        starts: Sequence[int],
        allowed: range,
    ) -> Candidate:
        """Minimise over the index of a look. Each solution starts from the best one so far."""
        found: dict[int, Candidate] = {}

        def merit(look: int) -> float:
            if look not in found:
                kept = [each for each in found.values() if not each.breach]
                found[look] = solve(look, min(kept, key=_merit, default=near))
            return found[look].merit

        start = min(starts, key=merit)
        stride = max(self._index(1.12 * self.runner.looks[start]) - start, 1)
        return found[descend(merit, start, stride, allowed[0], allowed[-1])]

    def _plain(self, first: int, end: int, near: Candidate) -> Candidate:
        """Return the cheapest rule from `first` to `end` at most: it ends once it has its power."""
        missed = [MISSED_H1, MISSED_H0]

        def run(values: Values) -> Candidate:
            h1, h0 = self._thresholds(values)
            bounds = self.thresholds.bounds(h1, h0, self.runner.looks)
            figures = self.runner.run(first, max(first, end), bounds)
            enough = (figures[missed] <= self.limits[missed, None]).all(axis=0)
            return self._candidate(
                first, h1, h0, figures[:, : np.append(enough, True).argmax() + 1]
            )

        def shortfall(found: Candidate, rows: list[int]) -> float:
            # Power that a later last look could still supply is no reason to raise h0.
            spare = found.last < self.runner.looks[end]
            return self._room(found, [row for row in rows if row != MISSED_H1 or not spare])

        settings = self._free([FALSE_H0, FALSE_H0_SMALL, MISSED_H1])
        start: Values = {"h1": math.log(near.h1), "h0": math.log(near.h0)}
        return self._settle(settings, start, run, shortfall)

    def _settle(
        self,
        settings: Sequence[Setting],
        values: Values,
        run: Callable[[Values], Candidate],
        room: Callable[[Candidate, list[int]], float],
    ) -> Candidate:
        """Lower the first setting as far as its rows allow, with the others settled at each try."""
        if not settings:
            return run(values)
        name, rows, low, high = settings[0]

        @cache
        def at(value: float) -> Candidate:
            values[name] = value
            return self._settle(settings[1:], values, run, room)

        # What the inner settings leave unsettled is noise to the outer ones.
        tolerance = max(self.tolerance, 0.004 * (len(settings) - 1), 0.005 * isinstance(name, str))
        values[name], self.slopes[name] = lowest(
            lambda x: room(at(x), rows),
            values[name],
            (low, high),
            tolerance,
            self.slopes.get(name, 1),
        )
        return at(values[name])

    def _free(self, h0_rows: list[int]) -> list[Setting]:
        """Return the thresholds that are not fixed."""
        both = ("h0", h0_rows, self.thresholds.h0), ("h1", [FALSE_H1], self.thresholds.h1)
        return [Setting(key, rows, math.log(a), math.log(b)) for key, rows, (a, b) in both if a < b]

    def _thresholds(self, values: Values) -> tuple[float, float]:
        h1, h0 = (
            least
            if least == most or values[key] <= math.log(least)
            else round_up(math.exp(values[key]), 3)
            for key, (least, most) in (("h1", self.thresholds.h1), ("h0", self.thresholds.h0))
        )
        return h1, h0

    def _room(self, found: Candidate, rows: list[int]) -> float:
        """Return about log(limit / rate) for the worst of `rows`, but finite at a rate of 0."""
        share = max((found.figures[rows] / self.limits[rows]).tolist())
        return 1.1 * math.log(1.1 / (max(share, 0) + 0.1))

    def _candidate(self, first: int, h1: float, h0: float, figures: Array) -> Candidate:
        """Return the rule that ends at the last column of `figures`."""
        looks, at_end = self.runner.looks, figures[:, -1]
        breach = float(np.log(np.maximum(at_end / self.limits, 1)).sum())
        last = int(looks[first + figures.shape[1] - 1])
        return Candidate(int(looks[first]), last, h1, h0, at_end, breach)

    def _index(self, n: float) -> int:
        return int(self.runner.looks[:-1].searchsorted(n))


def _merit(candidate: Candidate) -> float:
    return candidate.merit


def round_up(x: float, digits: int) -> float:
    """Round up to so many significant digits."""
    unit = 10.0 ** (math.floor(math.log10(x)) + 1 - digits)
    return float(f"{math.ceil(x / unit - 1e-9) * unit:.{digits}g}")
