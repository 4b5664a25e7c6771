"""Exact designs for yes/no outcomes, by dynamic programming over the counts.

Given the successes at one look, those at the look before are hypergeometric whatever the effect.
So one table, the chance of not having stopped yet given the counts, serves every effect.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from stopwise.arrays import Array
from stopwise.engines.result import LOG_BF_CUTS, Outcomes, in_halves
from stopwise.evidence.measure import Measure
from stopwise.models.counts import CountModel
from stopwise.numerics import beta
from stopwise.numerics.chebyshev import screened
from stopwise.progress import report
from stopwise.rule import CONTINUE, H0, H1, SETTLED, TIE, Rule

_TAIL = 20
"""Counts are followed until the tail beyond them holds exp(−`_TAIL`). `error` has what is lost."""
_NEGLIGIBLE = 1e-8
"""An effect is followed until this little is undecided."""
_MAX_WORK_A_LOOK = 3_000_000
"""The work, in cells of a table, at which a look takes as long as simulating several effects."""
_MAX_WORK = 1_500_000_000
_VALUES_AT_ONCE = 200_000


def affordable(test: Measure[CountModel], rule: Rule) -> bool:
    """Tell whether the tables of counts are small enough to be quicker than simulation."""
    looks = rule.schedule()
    groups = list(zip(test.model.sizes(looks), test.model.rates(test.null_effect), strict=True))
    cells = np.prod([_width(size, rate) for size, rate in groups], axis=0, dtype=float)
    bands = sum(_width(np.diff(size, prepend=size[0]), rate) for size, rate in groups)
    work = cells * (1 + bands / 400)
    return bool(work.max() <= _MAX_WORK_A_LOOK and work.sum() <= _MAX_WORK)


def outcomes(test: Measure[CountModel], rule: Rule, effects: Array) -> Outcomes:
    """Return the outcomes at each of `effects`."""
    looks, groups = rule.schedule(), test.model.layout.groups
    stops = np.zeros((2, effects.size, looks.size))
    left, running = np.ones(effects.size), np.arange(effects.size)
    table = _Table([0] * groups, [np.zeros(1, dtype=int)] * groups, np.ones([1] * groups))
    for look, n in enumerate(looks.tolist()):
        report("Following the looks", look, looks.size)
        sizes, rates = (
            [int(size) for size in test.model.sizes(n)],
            test.model.rates(effects[running]),
        )
        axes = table.reach(sizes, rates)
        widest = _width(sizes[-1], rates[-1]).max()
        if math.prod(map(len, axes)) > _VALUES_AT_ONCE and axes[-1].size > 3 * widest:
            return in_halves(partial(outcomes, test, rule), effects)
        table = table.grown(sizes, axes)
        verdict = rule.verdict(table.log_bf(test, rule.log_bounds))
        stops[:, running, look] = table.chances(verdict, [H1, H0], rates)
        left -= stops[:, :, look].sum(axis=0)
        table = table.within(verdict == CONTINUE)
        running = np.flatnonzero(left > _NEGLIGIBLE)
        settled = rule.last is None and left.max() < SETTLED
        if settled or not running.size or not table.alive.any():
            break
    report("Following the looks", looks.size, looks.size)

    undecided = np.zeros((effects.size, LOG_BF_CUTS.size + 1))
    if running.size:
        # A Bayes factor on the edge of two bins, such as exactly 1, goes in the upper one.
        bins = np.digitize(table.log_bf(test, LOG_BF_CUTS) + TIE, LOG_BF_CUTS)
        rates = test.model.rates(effects[running])
        undecided[running] = table.chances(bins, range(LOG_BF_CUTS.size + 1), rates).T
    error = np.abs(1 - stops.sum(axis=(0, 2)) - undecided.sum(axis=1)) + 1e-11 + 1e-15 * n
    return Outcomes(stops[0, :, : look + 1], stops[1, :, : look + 1], undecided, error)


@dataclass(frozen=True)
class _Table:
    """The chance that a study is `alive`, given successes along `axes` in groups of `sizes`."""

    sizes: list[int]
    axes: list[Array]
    alive: Array

    def reach(self, sizes: list[int], rates: Sequence[Any]) -> list[Array]:
        """Return the successes that are likely at later `sizes`, and can follow from these."""
        axes = []
        for old, then, now, rate in zip(self.axes, self.sizes, sizes, rates, strict=True):
            (low, high), (fewest, most) = _window(now, rate), _window(now - then, rate)
            first = max(low.min(), old[0] + fewest.min())
            last = min(high.max(), old[-1] + most.max())
            axes.append(np.arange(first, max(first, last) + 1))
        return axes

    def grown(self, sizes: list[int], axes: list[Array]) -> "_Table":
        alive = self.alive
        for group in zip(self.axes, axes, self.sizes, sizes, strict=True):
            alive = np.moveaxis(_carried(alive, *group), 0, -1)
        return _Table(sizes, axes, alive)

    def within(self, kept: Array) -> "_Table":
        """Keep the studies in the cells that are `kept`, and drop the empty margins."""
        alive, cuts = self.alive * kept, []
        for index in range(alive.ndim):
            others = tuple(axis for axis in range(alive.ndim) if axis != index)
            used = np.asarray(alive.any(axis=others))
            cuts.append(slice(used.argmax(), used.size - used[::-1].argmax()))
        axes = [axis[cut] for axis, cut in zip(self.axes, cuts, strict=True)]
        return _Table(self.sizes, axes, alive[tuple(cuts)])

    def log_bf(self, test: Measure[CountModel], levels: Any) -> Array:
        """Return log BF10 in each cell, exactly wherever it is near one of `levels`."""
        # Searches try many rules on one test. Rounding the grid outwards lets them share values.
        grid, cuts = [], []
        for axis, size in zip(self.axes, self.sizes, strict=True):
            unit = 2 ** max(axis.size.bit_length() - 3, 0)
            first, stop = axis[0] // unit * unit, min((axis[-1] // unit + 1) * unit, size + 1)
            grid.append(np.arange(first, stop))
            cuts.append(slice(axis[0] - first, axis[-1] + 1 - first))

        def exact(*successes: Array) -> Array:
            key = tuple((k.shape, k.tobytes()) for k in successes)
            return _remembered_log_bf(test, tuple(self.sizes), key)

        return screened(exact, grid, np.asarray(levels))[tuple(cuts)]

    def chances(self, label: Array, labels: Sequence[int], rates: Sequence[Any]) -> Array:
        """Return the chance of being alive in a cell with each of `labels`, by effect."""
        successes, trials, mass = self.axes[-1], self.sizes[-1], self.alive
        for others in zip(self.axes[:-1], self.sizes, rates, strict=False):
            mass = mass * np.exp(_log_chance(*others))[:, None]
        leading = tuple(range(mass.ndim - 1))
        masses = np.stack([mass.sum(axis=leading, where=label == i) for i in labels], axis=1)
        used = masses.any(axis=1)
        k, rate = successes[used], np.clip(rates[-1], 1e-300, 1 - 1e-16)[:, None]
        even, found = _log_chance(k, trials, 0.5), []
        for p in np.array_split(rate, k.size * rate.size // _VALUES_AT_ONCE + 1):
            tilt = k * np.log(2 * p) + (trials - k) * np.log(2 - 2 * p)
            found.append(np.exp(even + tilt) @ masses[used])
        return np.concatenate(found).T


@lru_cache(maxsize=8192)
def _remembered_log_bf(
    test: Measure[CountModel], sizes: tuple[int, ...], key: tuple[Any, ...]
) -> Array:
    successes = [np.frombuffer(data, dtype=int).reshape(shape) for shape, data in key]
    return test.log_evidence(**test.model.statistics_of(successes, sizes))


def _window(trials: Any, rate: Any) -> tuple[Array, Array]:
    """Return the successes that enclose nearly all the probability, by Bernstein's inequality."""
    reach = _TAIL / 3 + np.sqrt(_TAIL**2 / 9 + 2 * _TAIL * trials * rate * (1 - rate))
    low, high = (np.clip(trials * rate + way * reach, 0, trials) for way in (-1, 1))
    return np.ceil(low).astype(int), high.astype(int)


def _width(trials: Any, rate: Any) -> Array:
    low, high = _window(trials, rate)
    return high - low + 1


def _carried(alive: Array, old: Array, new: Array, then: int, now: int) -> Array:
    """Carry `alive` along its first axis, from `old` successes of `then` to `new` ones of `now`.

    The hypergeometric mean is a ratio of two binomial convolutions. Any rate gives the same ratio,
    and one that suits the `new` successes avoids underflow.
    """
    shape, rate = (new.size, *alive.shape[1:]), (new.mean() + 0.5) / (now + 1)
    if not then:
        return np.ones(shape)
    ends = new[[0, -1]]
    if special.rel_entr([ends, now - ends], [[now * rate], [now - now * rate]]).sum(0).max() > 400:
        halves = np.array_split(new, 2)
        return np.concatenate([_carried(alive, old, half, then, now) for half in halves])
    low, high = _window(now - then, ends / now)
    added = np.arange(high[1], low[0] - 1, -1)
    # One band matrix convolves each block of rows, so the work is a stack of matrix products.
    rows = min(16 + added.size // 8, 64)
    band = np.zeros((rows, rows + added.size))
    band[:, : added.size] = np.exp(_log_chance(added, now - then, rate))
    band = band.ravel()[:-rows].reshape(rows, -1)
    earlier = new[0] - added[0] + np.arange(new.size + -new.size % rows + added.size - 1)
    chance = np.exp(_log_chance(earlier, then, rate))[:, None]
    joint = np.zeros((earlier.size, 1 + alive[0].size))
    here = slice(*earlier.searchsorted([old[0], old[-1] + 1]))
    there = slice(*old.searchsorted([earlier[0], earlier[-1] + 1]))
    joint[:, :1] = chance
    np.multiply(chance[here], alive.reshape(old.size, -1)[there], out=joint[here, 1:])
    blocks = sliding_window_view(joint, band.shape[1], axis=0)[::rows].swapaxes(1, 2)
    sums = (band @ blocks).reshape(-1, joint.shape[1])[: new.size]
    sums *= 1 / sums[:, :1]
    return sums[:, 1:].reshape(shape)


def _log_chance(successes: Array, trials: int, rate: Any) -> Array:
    """Return the log binomial probability, which is −∞ for impossible counts."""
    k = np.clip(successes, 0, trials)
    chance = beta.log_density(rate, k + 1.0, trials - k + 1.0) - math.log(trials + 1)
    return np.where(k == successes, chance, -np.inf)
