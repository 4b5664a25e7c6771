"""The search for the cheapest rule that never gives up.

Each limit has one setting that mends it at a cost in participants: a higher `h1` mends false stops
for H1, and a higher `h0` false stops for H0. So the cheapest rule has each setting as low as its
limit allows, which nested root finding gives. What is left to minimise over is the first look and
the last.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from operator import attrgetter
from typing import NamedTuple, Protocol

import numpy as np

from stopwise.arrays import Array
from stopwise.planning.allowed import Thresholds
from stopwise.planning.bracket import descend, lowest
from stopwise.planning.induction import Induced
from stopwise.planning.targets import FALSE_H0S, FALSE_H1, MEAN_N, MISSED, MISSED_H1

_LATE_END = 0.015
"""A last look that is 10% later weighs as much as a mean n that is 0.15% larger."""
_merit = attrgetter("merit")

Coordinates = dict[str | int, float]
"""By setting: the log of the threshold "h1" or "h0", or the scaled price of a row of figures."""


class Runner(Protocol):
    """Finds the `targets.figures` of rules on some `looks`, which it takes by their index."""

    @property
    def looks(self) -> Array: ...

    def run(self, first: int, last: int, h1: float, h0: float) -> Array: ...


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
    giving_up: Induced | None = None
    unspent: float = 0
    """What the room left within the limits is worth at the prices of `giving_up`."""

    @property
    def merit(self) -> float:
        """What the search minimises. Any rule that keeps the limits beats any that does not."""
        if self.breach:
            return 100 + self.breach
        mean_n = max(self.figures[MEAN_N] - self.unspent, self.first)
        return math.log(mean_n) + (0 if self.giving_up else _LATE_END * math.log(self.last))


Solver = Callable[[int, Candidate], Candidate]
"""Takes the index of a look and a rule to start from, and returns the best rule with that look."""


class Coordinate(NamedTuple):
    """A threshold or price, from `low` to `high`, that mends `rows` of the figures as it rises."""

    name: str | int
    rows: list[int]
    low: float
    high: float


@dataclass(frozen=True)
class Search:
    """Searches among the rules that `runner` can run.

    A setting is low enough once its rate is within the share `tolerance` of its limit.
    """

    runner: Runner
    limits: Array
    thresholds: Thresholds
    first_is_fixed: bool
    tolerance: float
    slopes: Coordinates = field(default_factory=dict)
    """How fast each setting last mended its rate."""

    def cheapest(self, near: Candidate, scan: bool = False) -> Candidate:
        """Return the best rule `near` a known one, perhaps after a `scan` of earlier starts."""
        best = self._over_first(partial(self._plain, self.runner.looks.size - 1), near, scan)
        if best.breach or self.thresholds.h0[0] == self.thresholds.h0[1]:
            return best
        # A higher h0 lets the study end sooner, which may also be cheaper.
        first, last = self._index(best.first), self._index(best.last)
        ends, starts = range(first, last + 1), [last, min(self._index(near.last), last)]
        shorter = self._minimised(lambda end, x: self._plain(end, first, x), best, starts, ends)
        if shorter.last == best.last:
            return min(best, shorter, key=_merit)
        again = self._over_first(partial(self._plain, self._index(shorter.last)), shorter)
        return min(best, shorter, again, key=_merit)

    def finished(self, near: Candidate) -> Candidate:
        """Like `cheapest`, among the rules that a `Rule` can hold."""
        return self.cheapest(near)

    def retuned(self, near: Candidate) -> Candidate:
        """Return the best rule with the first look of `near`, and about its last."""
        return self._plain(self._index(1.02 * near.last), self._index(near.first), near)

    def _over_first(self, solve: Solver, near: Candidate, scan: bool = False) -> Candidate:
        if self.first_is_fixed:
            return solve(0, near)
        firsts, start = range(self.runner.looks.size), self._index(near.first)
        found = self._minimised(solve, near, _evenly(start, 4) if scan else [start], firsts)
        if not found.breach:
            return found
        # Looks that are too early to reach a threshold change nothing, and hide a better start.
        return min(found, self._minimised(solve, near, _evenly(firsts[-1], 7), firsts), key=_merit)

    def _minimised(
        self, solve: Solver, near: Candidate, starts: list[int], allowed: range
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

    def _plain(self, end: int, first: int, near: Candidate) -> Candidate:
        """Return the cheapest rule from `first` to `end` at most: it ends once it has its power."""

        def run(values: Coordinates) -> Candidate:
            h1, h0 = self._thresholds_at(values)
            figures = self.runner.run(first, max(first, end), h1, h0)
            enough = np.append((self.limits[MISSED] >= figures[MISSED].T).all(axis=1), True)
            return self._candidate(first, h1, h0, figures[:, : enough.argmax() + 1])

        def used(found: Candidate) -> Array:
            shares = found.figures / self.limits
            # Power that a later last look could still supply is no reason to raise h0.
            shares[MISSED_H1] *= found.last >= self.runner.looks[end]
            return shares

        start: Coordinates = {"h1": math.log(near.h1), "h0": math.log(near.h0)}
        return self._settle(self._free_thresholds([*FALSE_H0S, MISSED_H1]), start, run, used)

    def _settle(
        self,
        settings: Sequence[Coordinate],
        values: Coordinates,
        run: Callable[[Coordinates], Candidate],
        used: Callable[[Candidate], Array],
    ) -> Candidate:
        """Lower the first setting as far as its rows allow, with the others settled at each try.

        `used` gives the share of each limit that a rule uses up.
        """
        if not settings:
            return run(values)
        (name, rows, *ends), *inner = settings

        @cache
        def at(value: float) -> Candidate:
            values[name] = value
            return self._settle(inner, values, run, used)

        def room(value: float) -> float:
            """Return about log(limit / rate) for the worst row, but finite at a rate of 0."""
            return 1.1 * math.log(1.1 / (max(*used(at(value))[rows], 0) + 0.1))

        # What the inner settings leave unsettled is noise to the outer ones.
        tolerance = max(self.tolerance, 0.004 * len(inner), 0.005 * isinstance(name, str))
        slope = self.slopes.get(name, 1)
        values[name], self.slopes[name] = lowest(room, values[name], ends, tolerance, slope)
        return at(values[name])

    def _free_thresholds(self, h0_rows: list[int]) -> list[Coordinate]:
        both = ("h0", h0_rows, self.thresholds.h0), ("h1", [FALSE_H1], self.thresholds.h1)
        return [
            Coordinate(key, rows, math.log(a), math.log(b)) for key, rows, (a, b) in both if a < b
        ]

    def _thresholds_at(self, values: Coordinates) -> tuple[float, float]:
        def rounded(log_h: float, least: float, most: float) -> float:
            is_raised = least < most and log_h > math.log(least)
            return round_up(math.exp(log_h), 3) if is_raised else least

        h1, h0, _ = self.thresholds
        return rounded(values["h1"], *h1), rounded(values["h0"], *h0)

    def _candidate(self, first: int, h1: float, h0: float, figures: Array) -> Candidate:
        """Return the rule that ends at the last column of `figures`."""
        looks, at_end = self.runner.looks[first:][: figures.shape[1]], figures[:, -1]
        breach = float(np.log(np.maximum(at_end / self.limits, 1)).sum())
        return Candidate(int(looks[0]), int(looks[-1]), h1, h0, at_end, breach)

    def _index(self, n: float) -> int:
        return int(self.runner.looks[:-1].searchsorted(n))


def _evenly(last: int, count: int) -> list[int]:
    return np.linspace(0, last, count).round().astype(int).tolist()


def round_up(x: float, digits: int) -> float:
    """Round up to so many significant digits."""
    unit = 10.0 ** (math.floor(math.log10(x)) + 1 - digits)
    return float(f"{math.ceil(x / unit - 1e-9) * unit:.{digits}g}")
