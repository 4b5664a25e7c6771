"""Bayes factors on tables of counts, from a few exact ones.

Log BF10 is smooth in the sizes and in each group's angle, arcsin √(successes / size). So one
Chebyshev series stands in for it over many cells and many looks. The Bayes factor itself is
computed only where the series comes within its error of a level that matters.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial, reduce

import numpy as np

from stopwise.arrays import Array
from stopwise.evidence.measure import Measure
from stopwise.models.counts import CountModel
from stopwise.numerics.chebyshev import Box, Series

_DIRECT = 400
"""So few Bayes factors are not worth a series."""
_GROWTH = 1.4
"""One series serves sizes within this ratio, if enough looks lie there."""
_SIZE_NODES, _RATIO_NODES, _ANGLE_NODES = 7, 4, (13, 19, 31)
_SAFETY, _MARGIN = 4, 1e-6


@dataclass
class CountGrid:
    """Log BF10 of `test` at looks with these `sizes`, for successes counted from `origin`."""

    test: Measure[CountModel]
    sizes: Array
    """Shaped (looks, groups)."""
    origin: list[int]
    _series: Series | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        # The sizes enter as log n1 and log(n2 / n1), which hardly varies.
        self._places = np.round(np.diff(np.log(self.sizes), axis=1, prepend=0), 14)
        era = np.floor(self._places[:, 0] / math.log(_GROWTH))
        self._eras = np.array([era.searchsorted(era, side) for side in ("left", "right")]).T
        sparse = (np.diff(self._eras)[:, 0] <= _SIZE_NODES + 2) | (self.sizes.min(axis=1) < 8)
        self._eras[sparse] = np.flatnonzero(sparse)[:, None] + [0, 1]

    def log_bf(
        self,
        look: int,
        axes: Sequence[Array],
        mass: Array,
        levels: Sequence[float],
        going: tuple[float, float] | None = None,
    ) -> tuple[Array, Array]:
        """Return the flat index of the cells with `mass`, and log BF10 there.

        It is on the right side of all `levels`. Cells that are surely inside the interval
        `going` are left out.
        """
        axes = [axis + known for axis, known in zip(axes, self.origin, strict=True)]
        sizes, (first, stop) = self.sizes[look].tolist(), self._eras[look].tolist()
        if mass.size * (stop - first) <= _DIRECT:
            index = np.flatnonzero(mass > 0)
            return index, self._exact(sizes, axes, index)
        angles = [np.arcsin(np.sqrt(axis / n)) for axis, n in zip(axes, sizes, strict=True)]
        point = [*self._places[look, :, None], *angles]
        if not (self._series and self._series.covers(point)):
            self._series = self._fitted(first, stop, angles, mass.size)
        values = reduce(np.logaddexp, self._series.on_grid(point)).reshape(mass.shape)
        reach, wanted = _SAFETY * self._series.error + _MARGIN, mass > 0
        if going:
            wanted &= (values <= going[0] + reach) | (values >= going[1] - reach)
        index = np.flatnonzero(wanted)
        log_bf, sure = values.take(index), np.ones(index.size, dtype=bool)
        for level in filter(math.isfinite, levels):
            sure &= np.abs(log_bf - level) > reach
        if not sure.all():
            log_bf[~sure] = self._exact(sizes, axes, index[~sure])
        return index, log_bf

    def _exact(self, sizes: list[int], axes: Sequence[Array], index: Array) -> Array:
        if not index.size:
            return np.empty(0)
        return _remembered(self.test, tuple(sizes), np.array(counts_at(index, axes)).tobytes())

    def _fitted(self, first: int, stop: int, angles: list[Array], cells: int) -> Series:
        """Return a series for the looks from `first` to `stop`, and `angles` and a little more."""
        places = self._places[first:stop]
        box = list(zip(places.min(axis=0).tolist(), places.max(axis=0).tolist(), strict=True))
        for angle, n in zip(angles, self.sizes[first].tolist(), strict=True):
            # Rounding the box outwards lets the rules of a search share their series.
            unit = 2.0 ** round(math.log2((angle[-1] - angle[0]) / 8 + 0.5 / math.sqrt(n)))
            spare = 0.5 * (stop > first + 1)
            low, high = math.floor(angle[0] / unit - spare), math.ceil(angle[-1] / unit + spare)
            box.append((max(low * unit, 0), min(high * unit, math.pi / 2)))
        for nodes in _ANGLE_NODES:
            series = _series(self.test, tuple(box), nodes)
            # About this share of the cells would be in doubt, and each costs as much as a node.
            if 2 * series.error * cells * (stop - first) < series.coefficients[..., 0].size / 4:
                break
        return series


def counts_at(index: Array, axes: Sequence[Array]) -> list[Array]:
    """Return the successes at a flat `index` into a table of one or two consecutive `axes`."""
    row = index // axes[-1].size
    return [row + axes[0][0], index - row * axes[-1].size + axes[-1][0]][-len(axes) :]


@lru_cache(maxsize=4096)
def _remembered(test: Measure[CountModel], sizes: tuple[int, ...], successes: bytes) -> Array:
    counts = np.frombuffer(successes, dtype=int).reshape(len(sizes), -1)
    return np.asarray(test.log_evidence(**test.model.statistics_of([*counts], sizes)))


@lru_cache(maxsize=4096)
def _series(test: Measure[CountModel], box: Box, nodes: int) -> Series:
    groups = len(box) // 2
    counts = [_SIZE_NODES, _RATIO_NODES][:groups] + [nodes] * groups
    return Series.fit(partial(_log_terms_at, test), box, counts)


def _log_terms_at(test: Measure[CountModel], *point: Array) -> Array:
    groups = len(point) // 2
    sizes = [np.exp(sum(point[: group + 1])) for group in range(groups)]
    sizes = [np.maximum(np.round(n, 6), 1) for n in sizes]
    successes = [n * np.sin(angle) ** 2 for n, angle in zip(sizes, point[groups:], strict=True)]
    return np.stack(test.log_terms(**test.model.statistics_of(successes, sizes)))
