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
from stopwise.rule import TIE, Range

_SPENT = 3e-4
"""A rule that gives up ends once later looks would lower its priced cost by under this share."""


class GivingUp(NamedTuple):
    """The best rule at some prices."""

    figures: Array
    ranges: dict[int, Range]
    """Of BF10, by the n of the look."""
    effect_limits: dict[int, float]
    """The observed effects past which a study points the wrong way too far, by n."""
    cost: float
    """The mean n plus the priced rates."""

    def up_to(self, last: float) -> "GivingUp":
        """Return a copy that no longer gives up after n = `last`."""
        ranges = {n: each for n, each in self.ranges.items() if n <= last}
        limits = {n: each for n, each in self.effect_limits.items() if n <= last}
        return self._replace(ranges=ranges, effect_limits=limits)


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
        self, cells: slice, gain: Array, open_: Array, from_lowest: bool = False
    ) -> tuple[float, float] | None:
        """Return the range of values in one look whose `open_` cells gain most in all."""
        values = self.values[cells]
        if cells.start not in self._orders:
            self._orders[cells.start] = values.argsort()
        order = self._orders[cells.start]
        order = order[open_[order]]
        if self._continuous and open_[: (turn := int(values.argmin()))].any():
            # A two-sided BF10 takes each value twice, and a range holds both places or neither.
            own = gain * open_ * self._steepness[cells]
            left, right = slice(turn - 1, None, -1), slice(turn, None)
            gain = own.copy()
            for side, other in ((left, right), (right, left)):
                gain[side] += np.interp(values[side], values[other], own[other], right=0)
        total = np.concatenate([[0], gain[order].cumsum()])
        end = int((total if from_lowest else total - np.minimum.accumulate(total)).argmax())
        if not end:
            return None

        def edge(index: int) -> float:
            """Return where the gain changes sign, between this sorted cell and the one before."""
            if not 0 < index < order.size:
                return math.inf if index else -math.inf
            a, b = order[index - 1], order[index]
            crosses = self._continuous and gain[a] * gain[b] < 0
            share = gain[a] / (gain[a] - gain[b]) if crosses else 0.5
            return float(values[a] + share * (values[b] - values[a]))

        start = 0 if from_lowest else int(total[:end].argmin())
        return edge(start), edge(end)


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
        self._latest_stops: tuple[object, tuple[Array, Array]] = None, (looks, looks)
        self._continuous = parts[0].continuous
        self._height = _Ruler([grid.height for grid in parts], self._continuous)
        if direction:
            leads = [Scale(direction * (grid.effect[0] - null), grid.effect[1]) for grid in parts]
            self._lead = _Ruler(leads, self._continuous)

    @property
    def has_one_statistic(self) -> bool:
        """False for two groups of counts. There the best rule of all would exploit knowing the
        base rate, so only one that is `stated` is of use, and the bound is far too low."""
        return all(len(axes) < 2 for axes in self._transitions)

    def run(self, first: int, last: int, bounds: Array) -> Array:
        """Return the `figures` of a rule that does not give up."""
        stop_h1, stop_h0 = self._stops(first, last, bounds)
        return self._figures(first, last, stop_h1, stop_h0, 1 - stop_h1 - stop_h0)

    def run_giving_up(
        self,
        first: int,
        last: int,
        bounds: Array,
        prices: Array,
        stated: bool,
        begun: GivingUp | None = None,
    ) -> GivingUp:
        """Return the best rule at `prices`, which follow the rows of `figures`.

        If it is to be `stated`, it gives up only in ways that a `Rule` can hold. Otherwise it may
        do so in any cell, which is quicker to find and gives the least cost of any rule. A stated
        rule keeps what `begun` does, up to the last look at which that gives up.
        """
        stop_h1, stop_h0 = self._stops(first, last, bounds)
        between = 1 - stop_h1 - stop_h0
        # Costs are weighted by the cells' masses, so the transposed transitions carry them back.
        mass = [self._mass[row, self._span(first, last)] for row in self._roles]
        _, missed_h1, false_h1, false_h0, false_h0_small, missed_h0 = prices
        at_h1 = false_h1 * mass[EDGE] + missed_h0 * mass[NULL]
        at_h0 = (missed_h1 + false_h0) * mass[EFFECT] + false_h0_small * mass[SMALL]
        undecided = missed_h1 * mass[EFFECT] + missed_h0 * mass[NULL]
        cost = stop_h1 * at_h1 + stop_h0 * at_h0 + between * undecided
        batches = np.diff(self.looks[first : last + 1], append=self.looks[last]) / 2
        gain = batches.repeat(self._sizes[first : last + 1]) * (mass[EFFECT] + mass[NULL])
        gain -= undecided  # what giving up saves, once the later looks' cost is added

        stated |= not self.has_one_statistic
        # Going on at the lowest BF10 pays two groups of counts only by knowing their base rate.
        from_zero = not (self.has_one_statistic or missed_h0)
        best = (begun or GivingUp(np.empty(0), {}, {}, 0)).up_to(self.looks[last])
        settled = max([0, *best.ranges, *best.effect_limits])
        cells, going = self._slices(first, last), between.copy()
        for look in range(last - 1, first - 1, -1):
            here, there = cells[look - first], cells[look - first + 1]
            gain[here] += self._backwards(look + 1, cost[there])
            if stated:
                if self.looks[look] > settled:
                    open_ = between[here] > 0.1
                    self._choose(look, gain[here], open_, bounds[:, look], from_zero, best)
                going[here] = self._going(look, stop_h1[here], stop_h0[here], bounds[:, look], best)
                cost[here] += going[here] * gain[here]
            else:
                cost[here] += between[here] * np.minimum(gain[here], 0)
        if not stated:
            going[: cells[-1].start] *= self._share_negative(first, last, gain)[: cells[-1].start]
        figures = self._figures(first, last, stop_h1, stop_h0, going)
        priced = prices @ figures
        end = np.argmax(priced <= (1 + _SPENT) * priced[-1])
        least = float(self.looks[first] + cost[cells[0]].sum())
        return best._replace(figures=figures[:, : end + 1], cost=least)

    def _figures(
        self, first: int, last: int, stop_h1: Array, stop_h0: Array, going: Array
    ) -> Array:
        """Follow a rule, given the share of each cell that stops each way and that goes on."""
        survival, cells = np.ones(going.size), self._slices(first, last)
        for look, here, there in zip(range(first + 1, last + 1), cells, cells[1:], strict=False):
            survival[there] = self._forwards(look, survival[here] * going[here])
        shares = np.array([stop_h1, stop_h0, 1 - stop_h1 - stop_h0 - going, going])
        shares *= survival
        mass = self._mass[:, self._span(first, last)]
        sums = np.array([shares[:, here] @ mass[:, here].T for here in cells])
        return targets.figures(
            self.looks[first : last + 1], *sums.transpose(1, 2, 0)[:, self._roles]
        )

    def _share_negative(self, first: int, last: int, gain: Array) -> Array:
        """Return the share of each cell in which `gain` is below 0."""
        if not self._continuous:
            return gain < 0
        gain = gain / (self._mass[:, self._span(first, last)].sum(axis=0) + 1e-300)  # nearly linear
        return np.clip(0.5 - gain / (np.abs(np.gradient(gain)) + 1e-300), 0, 1)

    def _choose(
        self, look: int, gain: Array, open_: Array, bounds: Array, from_zero: bool, best: GivingUp
    ) -> None:
        """Add to `best` the limit and the range in which the `open_` cells of a look gain most."""
        cells, n, (least, most) = self._span(look, look), int(self.looks[look]), np.exp(bounds)
        if self._direction and (found := self._lead.best_range(cells, gain, open_, True)):
            lead = float(f"{min(found[1], 0):.3g}")
            best.effect_limits[n] = round(self._null + self._direction * lead, 12) + 0.0
            open_ = open_ & (self._lead.values[cells] >= lead)
        if found := self._height.best_range(cells, gain, open_, from_zero):
            low, high = (math.exp(min(x * x + self._floor[look], 99)) * (x >= 0) for x in found)
            # BF10 changes slowly near its minimum, so a lower end takes one more digit.
            low, high = float(f"{low:.4g}"), min(float(f"{high:.3g}"), float(f"{most:.12g}"))
            if high > max(low, least):
                best.ranges[n] = low if low > least else 0, high

    def _going(
        self, look: int, stop_h1: Array, stop_h0: Array, bounds: Array, rule: GivingUp
    ) -> Array:
        """Return the share of each cell of a look that goes on under `rule`."""
        n, going = int(self.looks[look]), 1 - stop_h1 - stop_h0
        if n in rule.ranges:
            low, high = rule.ranges[n]
            above = 1 - stop_h1 - self._below(look, math.log(high) + TIE)
            going = above * (math.log(high) + TIE < bounds[1])
            if low:
                going += self._below(look, math.log(low) - TIE) - stop_h0
        if n in rule.effect_limits:
            lead = self._direction * (rule.effect_limits[n] - self._null)
            going *= 1 - self._lead.share_below(self._span(look, look), lead - TIE)
        return going

    def _stops(self, first: int, last: int, bounds: Array) -> tuple[Array, Array]:
        """Return the share of each cell that stops for H1, and for H0."""
        if (key := (first, last, bounds.tobytes())) == self._latest_stops[0]:
            return self._latest_stops[1]
        excess = (bounds + np.array([[TIE], [-TIE]]) - self._floor)[:, first : last + 1]
        under_h0, under_h1 = (
            self._height.share_below(
                self._span(first, last), row.repeat(self._sizes[first : last + 1])
            )
            for row in np.copysign(np.sqrt(np.abs(excess)), excess)
        )
        self._latest_stops = key, (1 - under_h1, under_h0)
        return self._latest_stops[1]

    def _below(self, look: int, log_bf: float) -> Array:
        excess = log_bf - self._floor[look]
        level = math.copysign(math.sqrt(abs(excess)), excess)
        return self._height.share_below(self._span(look, look), level)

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
