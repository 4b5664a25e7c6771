"""The search for the cheapest rule on a set of looks.

Each limit has one setting that mends it at a cost in participants: a higher `h1` mends false stops
for H1, a higher `h0` false stops for H0, and in a rule that gives up a higher price mends the rate
that it is set on. So the cheapest rule has each setting as low as its limit allows, which nested
root finding gives. What is left to minimise over is the first look and the last.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from stopwise.arrays import Array
from stopwise.planning.bracket import descend, lowest
from stopwise.planning.chain import Chain, GivingUp
from stopwise.planning.targets import (
    FALSE_H0,
    FALSE_H0_SMALL,
    FALSE_H1,
    MEAN_N,
    MISSED_H0,
    MISSED_H1,
)
from stopwise.rule import MAX_THRESHOLD, Rule, Threshold

_LATE_END = 0.015
"""A last look that is 10% later weighs as much as a mean n that is 0.15% larger."""
_WORTH_A_CONCLUSION = 0.004
"""The share of the mean n that a rule which gives up may spend on a lower `h0`."""
_FLAT = 0.004
"""A share of the mean n that is not worth a further search."""
_DEAREST = 8
"""The highest price is sinh of this, times a tenth of the last look's n; more for power."""


class Thresholds(NamedTuple):
    """The least and the most that each threshold may be; the same if it is fixed."""

    h1: tuple[float, float]
    h0: tuple[float, float]
    by_look: Rule | None = None
    """A rule with the thresholds that were given look by look. The pairs then hold the last."""

    @property
    def highest_h1(self) -> float:
        """The highest BF10 at which a study may go on."""
        listed = self.by_look.h1 if self.by_look else None
        return max(h or MAX_THRESHOLD for h in listed) if isinstance(listed, tuple) else self.h1[1]

    def settings(self, h1: float, h0: float, looks: list[int]) -> dict[str, Threshold]:
        """Return the thresholds of a rule on `looks`, as `Rule` takes them."""
        found: dict[str, Threshold] = {"h1": h1, "h0": h0 if math.isfinite(h0) else None}
        given = self.by_look.at_looks(looks).settings() if self.by_look else {}
        return found | {name: given[name] for name in found if isinstance(given.get(name), tuple)}

    def bounds(self, h1: float, h0: float, looks: Array) -> Array:
        """Return the values of log BF10 that stop for H0 and for H1, shaped (2, looks)."""
        found = np.outer([-math.log(h0), math.log(h1)], np.ones(looks.size))
        if rule := self.by_look:
            listed = [isinstance(rule.h0, tuple), isinstance(rule.h1, tuple)]
            found[listed] = np.array(rule.bounds(looks)[:2])[listed]
        return found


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


class _Setting(NamedTuple):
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
    slopes: dict[str | int, float] = field(default_factory=dict)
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

    def retuned(self, near: Candidate) -> Candidate:
        """Like `cheapest`, but keep the first look of `near` and about its last, if they do."""
        found = self._plain(self._index(near.first), self._index(1.02 * near.last), near)
        return self.cheapest(near) if found.breach else found

    def cheapest_giving_up(self, near: Candidate, scan: bool = False) -> Candidate:
        """Like `cheapest`, for rules that give up. Each has the lowest `h0` that it may."""
        return self._over_first(self._giving_up, near, scan)

    def stated(self, near: Candidate) -> Candidate:
        """Return the cheapest rule that a `Rule` can hold, with the first look of `near`
        and its thresholds or higher ones.
        """
        (_, h1), (_, h0), _ = self.thresholds
        no_lower = replace(
            self, thresholds=self.thresholds._replace(h1=(near.h1, h1), h0=(near.h0, h0))
        )
        first, chain = self._index(near.first), self._chain
        best = found = no_lower._giving_up(first, near, stated=True)
        enough = _FLAT * found.figures[MEAN_N] * (1 if chain.has_one_statistic else 3)
        if found.breach or found.prices is None or found.unspent < enough:
            return found
        # With few counts, one early count can make a rate jump across its limit. So keep the early
        # looks of the rules on either side of the jump, and let the later ones meet the limit.
        target = found.figures[MEAN_N] - found.unspent + enough
        lower = found.prices * np.where(np.arange(found.prices.size) == MISSED_H1, 0.99, 1)
        bounds = self.thresholds.bounds(found.h1, found.h0, chain.looks)
        sides = [
            chain.run_giving_up(first, chain.looks.size - 1, bounds, x, True)
            for x in (found.prices, lower)
        ]
        for n in chain.looks[first : first + (8 if chain.has_one_statistic else 2)]:
            for side in sides:
                other = no_lower._giving_up(first, found, True, side.up_to(n))
                if not other.breach and other.figures[MEAN_N] < best.figures[MEAN_N]:
                    best = replace(other, prices=found.prices)
            if best.figures[MEAN_N] < target:
                break
        return best

    def lower_bound(self, found: Candidate, limits: Array) -> float | None:
        """Return the least mean n within `limits`, given the looks and thresholds of `found`."""
        chain, prices = self._chain, found.prices
        if prices is None or not chain.has_one_statistic:
            return None
        bounds = self.thresholds.bounds(found.h1, found.h0, chain.looks)
        span = self._index(found.first), chain.looks.size - 1
        cost = chain.run_giving_up(*span, bounds, prices, stated=False).cost
        return cost - float(prices @ np.nan_to_num(limits, posinf=0))

    def without_h0(self) -> "Search":
        """Return this search with its highest `h0`, unless evidence for H0 is a target.

        Giving up can stand in for any stop for H0, so no lower threshold is cheaper.
        """
        if math.isfinite(self.limits[MISSED_H0]):
            return self
        return self.with_h0(self.thresholds.h0[1])

    def with_h0(self, least: float) -> "Search":
        """Return this search with `h0` from `least` on."""
        return replace(self, thresholds=self.thresholds._replace(h0=(least, self.thresholds.h0[1])))

    def lowest_h0(self, best: Candidate) -> float:
        """Return the lowest `h0` at which a rule that gives up costs hardly more than `best`."""
        least, most = self.thresholds.h0
        if least == most or best.breach or math.isfinite(self.limits[MISSED_H0]):
            return least

        def room(log_h0: float) -> float:
            found = self.with_h0(math.exp(log_h0))._giving_up(self._index(best.first), best)
            excess = min(found.merit - best.merit, 0.1)
            return 25 * (_WORTH_A_CONCLUSION - excess)

        low = math.log(least)
        return max(_round_up(math.exp(lowest(room, low, (low, math.log(most)), 0.07)[0]), 2), least)

    @property
    def _chain(self) -> Chain:
        assert isinstance(self.runner, Chain)
        return self.runner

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

        def run(values: dict[str | int, float]) -> Candidate:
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
        start: dict[str | int, float] = {"h1": math.log(near.h1), "h0": math.log(near.h0)}
        return self._settle(settings, start, run, shortfall)

    def _giving_up(
        self, first: int, near: Candidate, stated: bool = False, begun: GivingUp | None = None
    ) -> Candidate:
        chain, end = self._chain, self.runner.looks.size - 1
        unit = float(chain.looks[-1]) / 10

        def run(values: dict[str | int, float]) -> Candidate:
            h1, h0 = self._thresholds(values)
            prices = np.array([1, *(unit * math.sinh(values.get(row, 0)) for row in range(1, 6))])
            bounds = self.thresholds.bounds(h1, h0, chain.looks)
            best = chain.run_giving_up(first, end, bounds, prices, stated, begun)
            found = self._candidate(first, h1, h0, best.figures)
            unspent = prices[1:] @ (np.nan_to_num(self.limits, posinf=0) - found.figures)[1:]
            return replace(found, giving_up=best, prices=prices, unspent=float(unspent))

        settings = self._free([FALSE_H0, FALSE_H0_SMALL])
        mended = [row for setting in settings for row in setting.rows]
        start: dict[str | int, float] = {"h1": math.log(near.h1), "h0": math.log(near.h0)}
        for row in (FALSE_H0_SMALL, FALSE_H0, FALSE_H1, MISSED_H0, MISSED_H1):
            if row not in mended and math.isfinite(self.limits[row]):
                settings.append(_Setting(row, [row], 0, _DEAREST + 2 * (row == MISSED_H1)))
                usual = 10 * unit * (row in (MISSED_H1, MISSED_H0))
                start[row] = math.asinh((usual if near.prices is None else near.prices[row]) / unit)
        # Stops for H0 are misses too, and must leave some of that limit for giving up.
        limits = self.limits.copy()
        if FALSE_H0 in mended:
            limits[FALSE_H0] = min(limits[FALSE_H0], 0.8 * limits[MISSED_H1])
        # Until a rule is stated its merit allows for what is unspent, so loose prices will do.
        search = self if stated else replace(self, tolerance=0.02)
        return search._settle(settings, start, run, replace(self, limits=limits)._room)

    def _settle(
        self,
        settings: Sequence[_Setting],
        values: dict[str | int, float],
        run: Callable[[dict[str | int, float]], Candidate],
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

    def _free(self, h0_rows: list[int]) -> list[_Setting]:
        """Return the thresholds that are not fixed."""
        both = ("h0", h0_rows, self.thresholds.h0), ("h1", [FALSE_H1], self.thresholds.h1)
        return [
            _Setting(key, rows, math.log(a), math.log(b)) for key, rows, (a, b) in both if a < b
        ]

    def _thresholds(self, values: dict[str | int, float]) -> tuple[float, float]:
        h1, h0 = (
            least
            if least == most or values[key] <= math.log(least)
            else _round_up(math.exp(values[key]), 3)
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


def _round_up(x: float, digits: int) -> float:
    unit = 10.0 ** (math.floor(math.log10(x)) + 1 - digits)
    return float(f"{math.ceil(x / unit - 1e-9) * unit:.{digits}g}")
