"""Exact designs for yes/no outcomes, by dynamic programming over the counts.

A table holds the probability of reaching each count without having stopped, at one reference rate.
Every path to k successes in n trials has probability p^k (1 − p)^(n − k), so multiplying by the
ratio of two such terms gives the table at any other rate: one table serves every effect.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, cast

import numpy as np

from stopwise import progress
from stopwise.arrays import Array, Numeric, in_blocks
from stopwise.engines.base import ExactEngine
from stopwise.engines.count_grid import CountGrid, counts_at
from stopwise.engines.outcomes import BINS, LOG_BF_CUTS, STOP_INDEX, STOPS, Outcomes
from stopwise.models.counts import CountModel
from stopwise.numerics import beta
from stopwise.rule import SETTLED, TIE

_TAIL = 18
"""Counts are followed until the tail beyond them holds exp(−`_TAIL`). `error` has what is lost."""
_NEGLIGIBLE = 1e-8
"""An effect is followed until this little is undecided."""
_MAX_WORK_A_LOOK = 3_000_000
"""The work, in cells of a table, at which a look takes as long as simulating several effects."""
_MAX_WORK = 1_500_000_000
_VALUES_AT_ONCE = 200_000
_BAND_ROWS = 24


class _TooWideError(Exception):
    """The effects lie too far apart for one table."""


class _Cells(NamedTuple):
    """Some cells of a table: the successes in each group since the start, and their masses."""

    successes: list[Array]
    mass: Array

    def some(self, chosen: Array) -> "_Cells":
        (kept,) = chosen.nonzero()
        return _Cells([k.take(kept) for k in self.successes], self.mass.take(kept))


@dataclass
class _Table:
    """The `mass` at new successes from `first` on, after new `trials`, at the reference `rates`."""

    mass: Array
    first: list[int]
    trials: list[int]
    rates: list[float]

    @property
    def axes(self) -> list[Array]:
        return [np.arange(k, k + size) for k, size in zip(self.first, self.mass.shape, strict=True)]

    def tilt(self, successes: Array, rates: Numeric) -> Array:
        """Return the probabilities at `rates` of the last group over those at its reference."""
        p = np.clip(rates, 1e-300, 1 - 1e-16)
        win, lose = np.log(p / self.rates[-1]), np.log((1 - p) / (1 - self.rates[-1]))
        return np.exp(np.minimum(successes * win + (self.trials[-1] - successes) * lose, 700))

    def grow(self, trials: list[int], spans: list[tuple[float, float]]) -> None:
        """Move on to more `trials`, keeping the counts that are likely at rates within `spans`."""
        (least, most), n = spans[-1], trials[-1]
        low, high = _window(n, least, most)
        rate = math.sin((_angle(low, n) + _angle(high, n)) / 2) ** 2
        if least < most and (
            n * max(_divergence(k / (n or 1), rate) for k in (low, high)) > 500
            or (
                (high - low) * self.mass.size > self.mass.shape[-1] * _VALUES_AT_ONCE
                and high - low > 3 * max(np.ptp(_window(n, p, p)) for p in (least, most))
            )
        ):
            raise _TooWideError
        if n * _divergence(rate, self.rates[-1]) > 20:
            self.mass, self.rates[-1] = self.mass * self.tilt(self.axes[-1], rate), rate
        for axis, (then, now, span) in enumerate(zip(self.trials, trials, spans, strict=True)):
            if now > then:
                fewest, chances = _new_successes(now - then, self.rates[axis], *span)
                first, last = self.first[axis] + fewest, self.mass.shape[axis] + chances.size - 2
                low, high = (min(max(k - first, 0), last) for k in _window(now, *span))
                self.mass = _convolved(self.mass, chances, axis, low, high + 1)
                self.first[axis] = first + low
        self.trials = trials

    def cells(self, index: Array) -> _Cells:
        """Return the cells at a flat `index`."""
        return _Cells(counts_at(index, self.axes), self.mass.take(index))

    def trim(self) -> None:
        """Drop the empty margins of the last group."""
        mass = self.mass.reshape(-1, self.mass.shape[-1])
        if not (mass[:, 0].any() and mass[:, -1].any()):
            used = np.asarray(mass.any(axis=0))
            self.first[-1] += int(used.argmax())
            self.mass = self.mass[..., used.argmax() : used.size - used[::-1].argmax()].copy()

    def sums(self, cells: _Cells, label: Array | int, labels: int) -> Array:
        """Return the mass of `cells` by the last group's successes and by `label`."""
        width, place = self.mass.shape[-1], cells.successes[-1] - self.first[-1]
        return np.bincount(place * labels + label, cells.mass, width * labels).reshape(-1, labels)

    def chances(self, sums: Array, rates: Array) -> Array:
        """Turn `sums` into probabilities at each of the last group's `rates`, by label."""
        used = np.flatnonzero(sums.any(axis=1))
        successes, size = used + self.first[-1], _VALUES_AT_ONCE // (used.size + 1) + 1
        return in_blocks(lambda p: self.tilt(successes, p[:, None]) @ sums[used], size, rates)


class Counts(ExactEngine):
    """The engine of tests whose statistics are the successes in one or two groups."""

    @property
    def affordable(self) -> bool:
        """Whether the tables of counts are small enough to be quicker than simulation."""
        groups = list(zip(self._trials.T, self._model.rates(self.test.null_effect), strict=True))
        cells = np.prod([np.minimum(n + 1, 2 * _reach(n, rate)) for n, rate in groups], axis=0)
        bands = sum(2 * _reach(np.diff(n, prepend=n[0]), rate) for n, rate in groups)
        work = cells * (1 + bands / 400)
        return bool(work.max() <= _MAX_WORK_A_LOOK and work.sum() <= _MAX_WORK)

    def __call__(self, effects: Array) -> Outcomes:
        try:
            return self._outcomes(effects)
        except _TooWideError:
            return self.in_halves(effects)

    def exceeding(self, effects: Array, observed: float) -> Array:
        """Return P(the study ends with an observed effect ≥ `observed`), and the same for >."""

        def by_side(table: _Table, cells: _Cells) -> Array:
            gap = self._observed(table, cells) - observed
            side = np.digitize(gap, [-1e-9, 1e-9])
            return table.chances(table.sums(cells, side, 3), rates[running])

        rates, running = self._model.rates(effects)[-1], np.ones(effects.size, dtype=bool)
        ended, checked = np.zeros((effects.size, 3)), 0
        try:
            for table, stopped, _ in self._tables(rates, running):
                ended[running] += by_side(table, stopped)
                running &= 1 - ended.sum(axis=1) > SETTLED
                if sum(table.trials) > 1.2 * checked:
                    # Once an effect's estimates all lie on one side, they stay there.
                    checked = sum(table.trials)
                    side = running * self._side(table, effects, observed)
                    ended[np.arange(effects.size), side + 1] += abs(side) * (1 - ended.sum(axis=1))
                    running &= side == 0
                if not running.any():
                    break
            else:
                ended[running] += by_side(table, table.cells(np.flatnonzero(table.mass)))
        except _TooWideError:
            halves = np.array_split(effects, 2)
            return np.hstack([self.exceeding(half, observed) for half in halves])
        return np.array([ended[:, 1] + ended[:, 2], ended[:, 2]])

    @property
    def _model(self) -> CountModel:
        return cast(CountModel, self.measure.model)

    @cached_property
    def _origin(self) -> Array:
        """The successes and the trials at the start, shaped (2, groups)."""
        counts = [self.start.statistics[key] if self.start else 0 for key in self._model.counts]
        return np.reshape(counts, (-1, 2)).T.astype(int)

    @cached_property
    def _trials(self) -> Array:
        """The trials since the start, shaped (looks, groups)."""
        return np.transpose(self._model.sizes(self.looks)) - self._origin[1]

    @cached_property
    def _grid(self) -> CountGrid:
        return CountGrid(self.measure, self._trials + self._origin[1], self._origin[0].tolist())

    def _outcomes(self, effects: Array) -> Outcomes:
        rates, running = self._model.rates(effects)[-1], np.ones(effects.size, dtype=bool)
        stops = np.zeros((effects.size, self.looks.size, len(STOPS)))
        left, observed = np.ones(effects.size), np.zeros(effects.size)
        for look, (table, stopped, stop) in enumerate(self._tables(rates, running)):
            if not stop.size:
                continue
            # A last column holds the cells that stop for H1, weighted by their observed effect.
            sums, for_h1 = table.sums(stopped, stop, len(STOPS)), stopped.some(stop == 0)
            for_h1 = for_h1._replace(mass=for_h1.mass * self._observed(table, for_h1))
            found = table.chances(np.hstack([sums, table.sums(for_h1, 0, 1)]), rates[running])
            stops[running, look] = found[:, :-1]
            observed[running] += found[:, -1]
            left[running] -= found[:, :-1].sum(axis=1)
            running &= left > _NEGLIGIBLE
            if not running.any() or self.is_settled(effects, left, look + 1):
                break
        undecided = np.zeros((effects.size, BINS))
        if running.any() and table.mass.any():
            index, log_bf = self._grid.log_bf(look, table.axes, table.mass, LOG_BF_CUTS.tolist())
            # A Bayes factor on the edge of two bins, such as exactly 1, goes in the upper one.
            bins = np.digitize(log_bf + TIE, LOG_BF_CUTS)
            sums = table.sums(table.cells(index), bins, BINS)
            undecided[running] = table.chances(sums, rates[running])
        error = np.abs(left - undecided.sum(axis=1)) + 1e-11 + 1e-15 * self.looks[look]
        return Outcomes(stops[:, : look + 1], undecided, observed, error)

    def _tables(self, every: Array, running: Array) -> Iterator[tuple[_Table, _Cells, Array]]:
        """Yield at each look the table, the cells that stop, and the `STOP_INDEX` of each.

        The table serves those of `every` rate of the last group that the caller keeps `running`.
        """
        *others, _ = self._model.rates(self.test.null_effect)
        groups, bounds = len(others) + 1, np.transpose(self.rule.bounds(self.looks)).tolist()
        table = _Table(np.ones([1] * groups), [0] * groups, [0] * groups, [*others, 0.5])
        try:
            for look, trials in enumerate(self._trials.tolist()):
                progress.report("Following the looks", look, self.looks.size)
                rates = every[running]
                table.grow(trials, [*((p, p) for p in others), (rates.min(), rates.max())])
                h0, h1, lower, upper = bounds[look]
                going = (h0, h1) if lower > upper and not self.rule.uses_effect else None
                index, log_bf = self._grid.log_bf(look, table.axes, table.mass, bounds[look], going)
                cells = table.cells(index)
                seen = self._observed(table, cells) if self.rule.uses_effect else None
                stop = STOP_INDEX.take(self.rule.verdict(log_bf, self.looks[look], seen))
                if not (ends := stop >= 0).all():
                    index, cells, stop = index[ends], cells.some(ends), stop[ends]
                table.mass.put(index, 0)
                yield table, cells, stop
                table.trim()
        finally:
            progress.report("Following the looks", self.looks.size, self.looks.size)

    def _side(self, table: _Table, effects: Array, observed: float) -> Array:
        """Return 1 where nearly all observed effects are above `observed`, -1 if below, or 0."""
        groups, ends = list(zip(table.trials, self._model.rates(effects), strict=True)), []
        for way in (-1, 1):
            ways = [-way] * (len(groups) - 1) + [way]
            successes = [
                np.clip(n * p + sign * _reach(n, p), 0, n)
                for (n, p), sign in zip(groups, ways, strict=True)
            ]
            ends.append(self._observed(table, _Cells(successes, effects)))
        return np.subtract(ends[0] > observed, ends[1] < observed, dtype=int)

    def _observed(self, table: _Table, cells: _Cells) -> Array:
        successes = [k + known for k, known in zip(cells.successes, self._origin[0], strict=True)]
        statistics = self._model.statistics_of(successes, table.trials + self._origin[1])
        return np.asarray(self._model.observed_effect(statistics))


def _reach(trials: Numeric, rate: float) -> Numeric:
    """Return how far successes stray from their mean, by Bernstein's inequality."""
    return _TAIL / 3 + (_TAIL**2 / 9 + 2 * _TAIL * trials * rate * (1 - rate)) ** 0.5


def _window(trials: int, least: float, most: float) -> tuple[int, int]:
    """Return the successes that enclose nearly all the probability, at a range of rates."""
    low, high = trials * least - _reach(trials, least), trials * most + _reach(trials, most)
    return max(math.ceil(low), 0), min(int(high), trials)


def _angle(successes: int, trials: int) -> float:
    return math.asin(math.sqrt((successes + 0.5) / (trials + 1)))


def _divergence(p: float, q: float) -> float:
    """Return the Kullback–Leibler divergence of one trial."""
    return sum(a * math.log(a / b) for a, b in ((p, q), (1 - p, 1 - q)) if a > 0)


@lru_cache(maxsize=64)
def _new_successes(trials: int, rate: float, least: float, most: float) -> tuple[int, Array]:
    """Return the fewest successes that are likely in a range of rates, and the binomial
    probabilities from there on at `rate`."""
    low, high = _window(trials, least, most)
    k = np.arange(low, high + 1)
    return low, np.exp(beta.log_density(rate, k + 1.0, trials - k + 1.0)) / (trials + 1)


def _convolved(mass: Array, chances: Array, axis: int, start: int, stop: int) -> Array:
    """Return the convolution of `mass` with `chances` along one axis, from `start` to `stop`."""
    found = np.empty([stop - start if i == axis else size for i, size in enumerate(mass.shape)])
    if mass.size == mass.shape[axis]:
        return np.convolve(mass.ravel(), chances)[start:stop].reshape(found.shape)
    # One band matrix convolves each block of rows, so the work is a few matrix products.
    source, target, more = mass.swapaxes(0, axis), found.swapaxes(0, axis), chances.size - 1
    band = _band(chances.tobytes())
    for row in range(start, stop, _BAND_ROWS):
        rows, block = source[max(row - more, 0) : row + _BAND_ROWS], target[row - start :]
        part = band[: len(block), max(more - row, 0) :][:, : len(rows)]
        np.matmul(part, rows, out=block[:_BAND_ROWS])
    return found


@lru_cache(maxsize=8)
def _band(chances: bytes) -> Array:
    """Return a matrix whose row i holds the `chances` in reverse, from column i on."""
    taps = np.frombuffer(chances)[::-1]
    band = np.zeros((_BAND_ROWS, _BAND_ROWS + taps.size))
    band[:, : taps.size] = taps
    return band.ravel()[:-_BAND_ROWS].reshape(_BAND_ROWS, -1)
