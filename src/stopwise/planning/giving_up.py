"""The search for the cheapest rule that gives up.

Backward induction finds the best rule at any prices. Each price is one more setting of the search:
a higher one mends the rate that it is set on, at a cost in participants.
"""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from stopwise.arrays import Array
from stopwise.planning.bracket import FLAT, lowest
from stopwise.planning.chain import Chain
from stopwise.planning.induction import GiveUp, induce
from stopwise.planning.search import Candidate, Coordinate, Coordinates, Search, round_up
from stopwise.planning.targets import FALSE_H0, FALSE_H0S, FALSE_H1, MEAN_N, MISSED, MISSED_H1
from stopwise.rule import Range

_TOP_PRICE = 8
"""A price is sinh of its setting times a tenth of the last look's n. The setting goes up to this,
and a little further for power."""


@dataclass(frozen=True)
class GivingUpSearch(Search):
    """Searches among the rules that give up, which are stated only where that is needed."""

    runner: Chain

    def cheapest(self, near: Candidate, scan: bool = False) -> Candidate:
        return self._over_first(self._priced, near, scan)

    def finished(self, near: Candidate) -> Candidate:
        found = self.cheapest(near)
        spent = not found.breach and found.unspent < FLAT * found.figures[MEAN_N]
        return found if spent and not self.runner.has_one_statistic else self.retuned(found)

    def retuned(self, near: Candidate) -> Candidate:
        """Return the best stated rule with the first look of `near`, and no lower thresholds."""
        (_, h1), (_, h0), _ = self.thresholds
        search = self.within(h1=(near.h1, h1), h0=(near.h0, h0))
        first, chain = self._index(near.first), self.runner
        best = found = search._priced(first, near, kept={})
        enough = FLAT * found.figures[MEAN_N] * (1 if chain.has_one_statistic else 3)
        if found.breach or not (above := found.giving_up) or found.unspent < enough:
            return found
        # With few counts, one early count can make a rate jump across its limit. So keep the early
        # looks of the rules on either side of the jump, and let the later ones meet the limit.
        lower = above.prices * np.where(np.arange(above.prices.size) == MISSED_H1, 0.99, 1)
        below = induce(chain, first, found.h1, found.h0, lower, kept={})
        early = chain.looks[first:][: 8 if chain.has_one_statistic else 2]
        for last, side in product(early, (above, below)):
            kept = {n: give_up for n, give_up in side.give_ups.items() if n <= last}
            other = search._priced(first, found, kept)
            best = min(best, other, key=lambda x: (x.breach, x.figures[MEAN_N]))
            if best.figures[MEAN_N] < found.figures[MEAN_N] - found.unspent + 1.5 * enough:
                break
        return best

    def lower_bound(self, found: Candidate, exact: Array) -> float | None:
        """Return the least mean n within the limits, given the looks and thresholds of `found`.

        How far its figures are from the engine's `exact` ones measures the error of the grids.
        """
        if not self.runner.has_one_statistic:
            return None
        first, h1, h0 = self._index(found.first), found.h1, found.h0

        def bound(priced: Candidate) -> float:
            assert priced.giving_up
            prices, limits = priced.giving_up.prices, np.nan_to_num(self.limits, posinf=0)
            cost = induce(self.runner, first, h1, h0, prices, kept=None).cost
            return float(cost - prices @ limits - abs(prices @ (exact - found.figures)))

        if (least := bound(found)) > (1 - FLAT) * exact[MEAN_N]:
            return least
        # Any prices give a bound, and those of the best unstated rule give the highest.
        return max(least, bound(self.within(h1=(h1, h1), h0=(h0, h0))._priced(first, found)))

    def lowest_h0(self, best: Candidate, least: float) -> float:
        """Return the lowest `h0` from `least` on at which a rule costs hardly more than `best`."""
        if best.breach or least == self.thresholds.h0[0]:
            return least
        first, most = self._index(best.first), self.thresholds.h0[1]

        def room(log_h0: float) -> float:
            found = self.within(h0=(math.exp(log_h0), most))._priced(first, best)
            return 25 * (FLAT - min(found.merit - best.merit, 0.1))

        ends = math.log(least), math.log(most)
        return max(round_up(math.exp(lowest(room, ends[0], ends, 0.07)[0]), 2), least)

    def within(self, **ranges: Range) -> Self:
        """Return this search with other ranges for `h1` or `h0`."""
        h1, h0 = ranges.get("h1", self.thresholds.h1), ranges.get("h0", self.thresholds.h0)
        return replace(self, thresholds=self.thresholds._replace(h1=h1, h0=h0))

    def _priced(
        self, first: int, near: Candidate, kept: dict[int, GiveUp] | None = None
    ) -> Candidate:
        """Return the rule of `induce` at the lowest thresholds and prices that keep the limits."""
        unit, limits = float(self.runner.looks[-1]) / 10, self.limits.copy()

        def run(values: Coordinates) -> Candidate:
            h1, h0 = self._thresholds_at(values)
            prices = np.array([1, *(unit * math.sinh(values.get(row, 0)) for row in range(1, 6))])
            best = induce(self.runner, first, h1, h0, prices, kept)
            found = self._candidate(first, h1, h0, best.figures)
            unspent = prices[1:] @ (np.nan_to_num(self.limits, posinf=0) - found.figures)[1:]
            return replace(found, giving_up=best, unspent=float(unspent))

        settings = self._free_thresholds(FALSE_H0S)
        mended = [row for setting in settings for row in setting.rows]
        if FALSE_H0 in mended:  # stops for H0 are misses too, and must leave some for giving up
            limits[FALSE_H0] = min(limits[FALSE_H0], 0.8 * limits[MISSED_H1])
        start: Coordinates = {"h1": math.log(near.h1), "h0": math.log(near.h0)}
        for row in reversed([*MISSED, FALSE_H1, *FALSE_H0S]):
            if row not in mended and math.isfinite(limits[row]):
                settings.append(Coordinate(row, [row], 0, _TOP_PRICE + 2 * (row == MISSED_H1)))
                usual = 10 * unit if row in MISSED else 0
                price = near.giving_up.prices[row] if near.giving_up else usual
                start[row] = math.asinh(price / unit)
        # Until a rule is stated its merit allows for what is unspent, so loose prices will do.
        search = replace(self, tolerance=0.02) if kept is None else self
        return search._settle(settings, start, run, lambda found: found.figures / limits)
