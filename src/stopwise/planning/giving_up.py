"""The search for the cheapest rule that gives up.

Backward induction finds the best rule at any prices. Each price is one more setting of the search:
a higher one mends the rate that it is set on, at a cost in participants.
"""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np

from stopwise.arrays import Array
from stopwise.planning.bracket import lowest
from stopwise.planning.chain import Chain, GivingUp
from stopwise.planning.search import Candidate, Search, Setting, Values, round_up
from stopwise.planning.targets import (
    FALSE_H0,
    FALSE_H0_SMALL,
    FALSE_H1,
    MEAN_N,
    MISSED_H0,
    MISSED_H1,
)

_WORTH_A_CONCLUSION = 0.004
"""The share of the mean n that a rule which gives up may spend on a lower `h0`."""
_FLAT = 0.004
"""A share of the mean n that is not worth a further search."""
_DEAREST = 8
"""The highest price is sinh of this, times a tenth of the last look's n; more for power."""


@dataclass(frozen=True)
class GivingUpSearch(Search):
    """Searches among the rules that give up."""

    runner: Chain

    def cheapest(self, near: Candidate, scan: bool = False) -> Candidate:
        """Return the best rule, with the lowest `h0` that it may have."""
        return self._over_first(self._giving_up, near, scan)

    def retuned(self, near: Candidate) -> Candidate:
        """Like `finished`, but keep the first look of `near` if that will do."""
        found = self._stated(near)
        return self.finished(near) if found.breach else found

    def finished(self, near: Candidate) -> Candidate:
        """Like `cheapest`, among the rules that a `Rule` can hold."""
        found = self.cheapest(near)
        spent = not found.breach and found.unspent < _FLAT * found.figures[MEAN_N]
        return found if spent and not self.runner.has_one_statistic else self._stated(found)

    def _stated(self, near: Candidate) -> Candidate:
        """Return the cheapest rule that a `Rule` can hold, with the first look of `near`
        and its thresholds or higher ones.
        """
        (_, h1), (_, h0), _ = self.thresholds
        no_lower = replace(
            self, thresholds=self.thresholds._replace(h1=(near.h1, h1), h0=(near.h0, h0))
        )
        first, chain = self._index(near.first), self.runner
        best = found = no_lower._giving_up(first, near, stated=True)
        enough = _FLAT * found.figures[MEAN_N] * (1 if chain.has_one_statistic else 3)
        if found.breach or found.prices is None or found.unspent < enough:
            return found
        # With few counts, one early count can make a rate jump across its limit. So keep the early
        # looks of the rules on either side of the jump, and let the later ones meet the limit.
        target = found.figures[MEAN_N] - found.unspent + 1.5 * enough
        lower = found.prices * np.where(np.arange(found.prices.size) == MISSED_H1, 0.99, 1)
        bounds = self.thresholds.bounds(found.h1, found.h0, chain.looks)
        sides = [
            chain.run_giving_up(first, chain.looks.size - 1, bounds, x, True)
            for x in (found.prices, lower)
        ]
        for n, side in product(chain.looks[first:][: 8 if chain.has_one_statistic else 2], sides):
            other = no_lower._giving_up(first, found, True, side.up_to(n))
            if not other.breach and other.figures[MEAN_N] < best.figures[MEAN_N]:
                best = replace(other, prices=found.prices)
            if best.figures[MEAN_N] < target:
                break
        return best

    def lower_bound(self, found: Candidate, exact: Array, limits: Array) -> float | None:
        """Return the least mean n within `limits`, given the looks and thresholds of `found`.

        How far its figures are from the engine's `exact` ones measures the error of the grids.
        """
        chain, prices = self.runner, found.prices
        if prices is None or not chain.has_one_statistic:
            return None
        bounds = self.thresholds.bounds(found.h1, found.h0, chain.looks)
        span = self._index(found.first), chain.looks.size - 1

        def bound(prices: Any) -> float:
            cost = chain.run_giving_up(*span, bounds, prices, stated=False).cost
            error = abs(prices @ (exact - found.figures))
            return float(cost - prices @ np.nan_to_num(limits, posinf=0) - error)

        if (least := bound(prices)) > (1 - _FLAT) * exact[MEAN_N]:
            return least
        # Any prices give a bound, and those of the best unstated rule give the highest.
        same = self.thresholds._replace(h1=(found.h1, found.h1), h0=(found.h0, found.h0))
        best = replace(self, limits=limits, thresholds=same)._giving_up(span[0], found)
        return max(least, bound(best.prices))

    def without_h0(self) -> Self:
        """Return this search with its highest `h0`, unless evidence for H0 is a target.

        Giving up can stand in for any stop for H0, so no lower threshold is cheaper.
        """
        if math.isfinite(self.limits[MISSED_H0]):
            return self
        return self.with_h0(self.thresholds.h0[1])

    def with_h0(self, least: float) -> Self:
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
        return max(round_up(math.exp(lowest(room, low, (low, math.log(most)), 0.07)[0]), 2), least)

    def _giving_up(
        self, first: int, near: Candidate, stated: bool = False, begun: GivingUp | None = None
    ) -> Candidate:
        chain, end = self.runner, self.runner.looks.size - 1
        unit = float(chain.looks[-1]) / 10

        def run(values: Values) -> Candidate:
            h1, h0 = self._thresholds(values)
            prices = np.array([1, *(unit * math.sinh(values.get(row, 0)) for row in range(1, 6))])
            bounds = self.thresholds.bounds(h1, h0, chain.looks)
            best = chain.run_giving_up(first, end, bounds, prices, stated, begun)
            found = self._candidate(first, h1, h0, best.figures)
            unspent = prices[1:] @ (np.nan_to_num(self.limits, posinf=0) - found.figures)[1:]
            return replace(found, giving_up=best, prices=prices, unspent=float(unspent))

        settings = self._free([FALSE_H0, FALSE_H0_SMALL])
        mended = [row for setting in settings for row in setting.rows]
        start: Values = {"h1": math.log(near.h1), "h0": math.log(near.h0)}
        for row in (FALSE_H0_SMALL, FALSE_H0, FALSE_H1, MISSED_H0, MISSED_H1):
            if row not in mended and math.isfinite(self.limits[row]):
                settings.append(Setting(row, [row], 0, _DEAREST + 2 * (row == MISSED_H1)))
                usual = 10 * unit * (row in (MISSED_H1, MISSED_H0))
                start[row] = math.asinh((usual if near.prices is None else near.prices[row]) / unit)
        # Stops for H0 are misses too, and must leave some of that limit for giving up.
        limits = self.limits.copy()
        if FALSE_H0 in mended:
            limits[FALSE_H0] = min(limits[FALSE_H0], 0.8 * limits[MISSED_H1])
        # Until a rule is stated its merit allows for what is unspent, so loose prices will do.
        search = self if stated else replace(self, tolerance=0.02)
        return search._settle(settings, start, run, replace(self, limits=limits)._room)
