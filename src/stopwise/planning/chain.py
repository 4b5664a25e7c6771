"""Rules run on grids, and the best moments to give up by backward induction.

Give each error rate a price, in participants. The rule that minimises

    mean n + Σ price · rate

is found from the last look backwards: a study that has crossed no threshold gives up wherever that
costs less than going on. For any prices, that minimum less Σ price · limit is a lower bound on the
mean n of every rule with these looks and thresholds that keeps the limits (weak duality). At the
prices that make the rates meet their limits, the rule attains it.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array
from stopwise.planning import targets
from stopwise.planning.grids import Grid, Scale
from stopwise.planning.targets import EDGE, EFFECT, NULL, SMALL
from stopwise.rule import Range

_TIE = 1e-9
"""A log Bayes factor this close to a bound equals it, and equality stops."""
_SPENT = 1e-4
"""A rule that gives up ends at the look which under this share of studies would pass."""


class GivingUp(NamedTuple):
    """The best rule at some prices."""

    figures: Array
    ranges: dict[int, Range]
    """Of BF10, by the n of the look."""
    effect_limits: dict[int, float]
    """The observed effects past which a study points the wrong way too far, by n."""
    least_cost: float
    """The least priced cost of any rule."""


class _Ruler:
    """A quantity in the cells of all looks, end to end."""

    def __init__(self, scales: Sequence[Scale], continuous: bool) -> None:
        self._continuous = continuous
        self.values = np.concatenate([scale.middle for scale in scales])
        self._steepness = 1 / (np.concatenate([scale.span for scale in scales]) + 1e-13)
        self._orders: dict[int, Array] = {}
        if continuous:
            # A level that cuts a cell is blurred with the variance 1/12 of a cell's width, which
            # a 24th of the second difference undoes. The end cells of a look have none.
            inner = [np.pad(np.full(scale.span.size - 2, 1 / 24), 1) for scale in scales]
            self._sharpening = np.concatenate(inner)

    def share_below(self, cells: slice, level: Array | float) -> Array:
        """Return the share of each cell that lies below `level`."""
        share = (level - self.values[cells]) * self._steepness[cells] + 0.5
        np.minimum(np.maximum(share, 0, out=share), 1, out=share)
        if self._continuous:
            steps = share[1:] - share[:-1]
            share[1:-1] -= (steps[1:] - steps[:-1]) * self._sharpening[cells][1:-1]
        return share

    def best_range(
        self, cells: slice, gain: Array, weight: Array, from_lowest: bool = False
    ) -> tuple[float, float] | None:
        """Return the range of values in one look whose cells have the largest weighted gain."""
        values = self.values[cells]
        if cells.start not in self._orders:
            self._orders[cells.start] = values.argsort()
        order = self._orders[cells.start]
        total = np.concatenate([[0], (gain * weight)[order].cumsum()])
        end = int((total if from_lowest else total - np.minimum.accumulate(total)).argmax())
        if not end:
            return None

        def edge(index: int) -> float:
            """Return where the gain changes sign, between this sorted cell and the one before."""
            a, b = order[index - 1], order[min(index, order.size - 1)]
            crosses = self._continuous and gain[a] * gain[b] < 0
            share = gain[a] / (gain[a] - gain[b]) if crosses else 0.5
            return float(values[a] + share * (values[b] - values[a]))

        start = 0 if from_lowest else int(total[:end].argmin())
        return edge(start) if total[start] < 0 else -math.inf, edge(end)


class Chain:
    """The `grids` of all `looks`. Methods take looks by their index, and as `bounds` the values
    of log BF10 that stop for H0 and for H1, shaped (2, looks).

    `roles` gives the row of the grids' masses that belongs to each truth. If `direction` is 1 or
    -1, a study may also give up because its observed effect lies the other way from `null`.
    """

    def __init__(
        self, looks: Array, grids: Iterable[Grid], roles: Sequence[int], direction: int, null: float
    ) -> None:
        parts = list(grids)
        self.looks, self._roles, self._direction, self._null = looks, list(roles), direction, null
        self._transitions = [grid.transitions for grid in parts]
        self._sizes = np.array([grid.mass.shape[1] for grid in parts])
        self._starts = np.append(0, np.cumsum(self._sizes))
        self._floor = np.array([grid.floor for grid in parts])
        self._mass = np.hstack([grid.mass for grid in parts])
        self._height = _Ruler([grid.height for grid in parts], parts[0].continuous)
        if direction:
            leads = [Scale(direction * (grid.effect[0] - null), grid.effect[1]) for grid in parts]
            self._lead = _Ruler(leads, parts[0].continuous)

    def run(self, first: int, last: int, bounds: Array) -> Array:
        """Return the `figures` of a rule that does not give up."""
        stop_h1, stop_h0 = self._stops(first, last, bounds)
        going = 1 - stop_h1 - stop_h0
        survival = np.ones(going.size)
        cells = self._slices(first, last)
        for look, here, there in zip(range(first + 1, last + 1), cells, cells[1:], strict=False):
            survival[there] = self._forwards(look, survival[here] * going[here])
        for_h1, for_h0, going_on = self._sums(first, last, survival, stop_h1, stop_h0, going)
        return targets.figures(self.looks[first : last + 1], for_h1, for_h0, 0 * going_on, going_on)

    def run_giving_up(self, first: int, last: int, bounds: Array, prices: Array) -> GivingUp:
        """Return the best rule at `prices`, which follow the rows of `figures`."""
        stop_h1, stop_h0 = self._stops(first, last, bounds)
        between = 1 - stop_h1 - stop_h0
        gain, least = self._induction(first, last, stop_h1, stop_h0, prices)
        survival, going = np.ones(between.size), between.copy()
        cells, ranges, limits = self._slices(first, last), {}, {}
        for look, here, there in zip(range(first, last), cells, cells[1:], strict=False):
            # A cell that no study reaches still counts a little, so that ranges have no gaps.
            weight = (between[here] > 0.1) * (np.abs(survival[here]) + 1e-6)
            n, kept = int(self.looks[look]), np.ones(1)
            if (
                self._direction
                and (limit := self._best_limit(look, gain[here], weight)) is not None
            ):
                limits[n] = round(self._null + self._direction * limit, 12)
                kept = 1 - self._lead.share_below(self._span(look, look), limit - _TIE)
                weight *= kept > 0.1
            least_bf, most_bf = np.exp(bounds[:, look]).tolist()
            if found := self._best_range(look, gain[here], weight, least_bf):
                ranges[n] = low, high = found
                if high < most_bf:
                    going[here] = 1 - stop_h1[here] - self._below(look, math.log(high) + _TIE)
                else:
                    going[here] = 0
                if low:
                    going[here] += self._below(look, math.log(low) - _TIE) - stop_h0[here]
            going[here] *= kept
            survival[there] = self._forwards(look + 1, survival[here] * going[here])
        sums = self._sums(first, last, survival, stop_h1, stop_h0, between - going, going)
        end = np.argmax(np.append(sums[3][:, :-1].max(axis=0) < _SPENT, True))
        figures = targets.figures(self.looks[first : last + 1], *sums)
        return GivingUp(figures[:, : end + 1], ranges, limits, least)

    def _induction(
        self, first: int, last: int, stop_h1: Array, stop_h0: Array, prices: Array
    ) -> tuple[Array, float]:
        """Return what giving up saves in each cell, and the least priced cost of the study.

        Costs are weighted by the cells' masses, so the transposed transitions carry them back.
        """
        mass = [self._mass[row, self._span(first, last)] for row in self._roles]
        _, missed_h1, false_h1, false_h0, false_h0_small, missed_h0 = prices
        at_h1 = false_h1 * mass[EDGE] + missed_h0 * mass[NULL]
        at_h0 = (missed_h1 + false_h0) * mass[EFFECT] + false_h0_small * mass[SMALL]
        undecided = missed_h1 * mass[EFFECT] + missed_h0 * mass[NULL]
        between = 1 - stop_h1 - stop_h0
        cost = stop_h1 * at_h1 + stop_h0 * at_h0 + between * undecided
        batches = np.diff(self.looks[first : last + 1], append=self.looks[last])
        gain = batches.repeat(self._sizes[first : last + 1]) * (mass[EFFECT] + mass[NULL]) / 2
        gain -= undecided
        cells = self._slices(first, last)
        for index in range(last - first - 1, -1, -1):
            here = cells[index]
            gain[here] += self._backwards(first + index + 1, cost[cells[index + 1]])
            cost[here] += between[here] * np.minimum(gain[here], 0)
        return gain, float(self.looks[first] + cost[cells[0]].sum())

    def _best_limit(self, look: int, gain: Array, weight: Array) -> float | None:
        """Return the lead over the null, at most 0, below which giving up gains most."""
        found = self._lead.best_range(self._span(look, look), gain, weight, from_lowest=True)
        return found and float(f"{min(found[1], 0):.3g}")

    def _best_range(self, look: int, gain: Array, weight: Array, least: float) -> Range | None:
        """Return the range of BF10 in which giving up gains most; from 0 if it reaches `least`."""
        if not (found := self._height.best_range(self._span(look, look), gain, weight)):
            return None
        low, high = (
            float(f"{math.exp(min(x * x + self._floor[look], 600)):.3g}") if x >= 0 else 0
            for x in found
        )
        return (low if low > least else 0, high) if high > max(low, least) else None

    def _stops(self, first: int, last: int, bounds: Array) -> tuple[Array, Array]:
        """Return the share of each cell that stops for H1, and for H0."""
        excess = (bounds + np.array([[_TIE], [-_TIE]]) - self._floor)[:, first : last + 1]
        under_h0, under_h1 = (
            self._height.share_below(
                self._span(first, last), row.repeat(self._sizes[first : last + 1])
            )
            for row in np.copysign(np.sqrt(np.abs(excess)), excess)
        )
        return 1 - under_h1, under_h0

    def _below(self, look: int, log_bf: float) -> Array:
        excess = log_bf - self._floor[look]
        level = math.copysign(math.sqrt(abs(excess)), excess)
        return self._height.share_below(self._span(look, look), level)

    def _sums(self, first: int, last: int, survival: Array, *shares: Array) -> list[Array]:
        """Return the probability of each of `shares` of the cells, by truth and look."""
        reached = self._mass[:, self._span(first, last)] * survival
        starts = self._starts[first : last + 1] - self._starts[first]
        return [np.add.reduceat(reached * share, starts, axis=1)[self._roles] for share in shares]

    def _forwards(self, look: int, values: Array) -> Array:
        """Average `values` at the look before over each cell of `look`."""
        rows, *columns = self._transitions[look]
        if not columns:
            return rows.dot(values)
        return (rows @ values.reshape(rows.shape[1], -1) @ columns[0].T).ravel()

    def _backwards(self, look: int, values: Array) -> Array:
        """Apply the transpose of `_forwards`."""
        rows, *columns = self._transitions[look]
        if not columns:
            return values.dot(rows)
        return (rows.T @ values.reshape(len(rows), -1) @ columns[0]).ravel()

    def _span(self, first: int, last: int) -> slice:
        return slice(self._starts[first], self._starts[last + 1])

    def _slices(self, first: int, last: int) -> list[slice]:
        """Return each look's cells, counted from the `first` look's."""
        starts = (self._starts[first : last + 2] - self._starts[first]).tolist()
        return list(map(slice, starts[:-1], starts[1:]))
