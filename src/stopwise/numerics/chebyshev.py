"""Polynomials that stand in for a costly, smooth function at many points."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.polynomial import chebyshev

from stopwise.arrays import Array

_NODES = 15
_DIRECT = 500
"""So few points are not worth screening."""
_SAFETY = 8
_MARGIN = 1e-6


def interpolated(f: Callable[..., Array], *points: Array, tolerance: float) -> Array:
    """Return f at many points in one or two dimensions, from a Chebyshev series if one is short.

    `points` holds one coordinate each, all of one shape. f must be smooth on the box around them.
    """
    for size in (17, 41, 121):
        if points[0].size < max(2 * size ** len(points), _DIRECT):
            break
        nodes = chebyshev.chebpts1(size)
        to_series = np.linalg.inv(chebyshev.chebvander(nodes, size - 1))
        lows, halves = [x.min() for x in points], [np.ptp(x) / 2 for x in points]
        series = f(*np.ix_(*(a + half * (1 + nodes) for a, half in zip(lows, halves, strict=True))))
        if not np.isfinite(series).all():
            break
        for _ in points:
            series = to_series @ series.T
        top = np.maximum.reduce(np.indices(series.shape))
        degree = int(top[np.abs(series) > tolerance + 1e-14 * np.abs(series).max()].max(initial=0))
        if degree < size - 4:
            scaled = zip(points, lows, halves, strict=True)
            first, *others = ((x - a) / (half or 1) - 1 for x, a, half in scaled)
            values = (
                chebyshev.chebvander(first, degree) @ series[(slice(degree + 1),) * len(points)]
            )
            for x in others:
                values = np.einsum("...i,...i", values, chebyshev.chebvander(x, degree))
            return values
    return f(*points)


def screened(f: Callable[..., Array], axes: Sequence[Array], levels: Array) -> Array:
    """Return f on the grid of `axes`, roughly, but on the right side of each of `levels`.

    Each axis is a run of whole numbers. A polynomial through a few points stands in for f, and f
    itself is called wherever that comes within its error of a level. A poor fit halves the grid.
    """
    shape = [len(axis) for axis in axes]
    if math.prod(shape) <= _DIRECT:
        return f(*np.ix_(*axes))
    fits = [_fit(length) for length in shape]
    known = f(*np.ix_(*(axis[fit[0]] for axis, fit in zip(axes, fits, strict=True))))
    if np.isfinite(known).all():
        values, error = known, 0.0
        for index, (_, _, last_terms) in enumerate(fits):
            error += abs(last_terms @ known.swapaxes(0, index)).sum(axis=0).max()
        for _, spread, _ in reversed(fits):
            values = spread @ values.T
        reach, doubtful = _SAFETY * error + _MARGIN, np.zeros(shape, dtype=bool)
        for level in levels[np.isfinite(levels)]:
            doubtful |= (values > level - reach) & (values < level + reach)
        if np.count_nonzero(doubtful) <= _DIRECT:
            if doubtful.any():
                at = np.unravel_index(np.flatnonzero(doubtful), shape)
                values[at] = f(*(axis[i] for axis, i in zip(axes, at, strict=True)))
            return values
    longest = int(np.argmax(shape))
    halves = np.array_split(axes[longest], 2)
    parts = [screened(f, [*axes[:longest], half, *axes[longest + 1 :]], levels) for half in halves]
    return np.concatenate(parts, axis=longest)


@lru_cache(maxsize=16)
def _fit(length: int) -> tuple[Array, Array, Array]:
    """Return nodes in range(length), and the maps from values there to values everywhere and to
    the last Chebyshev coefficients."""
    if length <= _NODES:
        return np.arange(length), np.eye(length), np.zeros((1, length))
    ideal = (1 - np.cos(np.linspace(0, np.pi, _NODES))) / 2
    nodes = np.arange(_NODES) + np.round(ideal * (length - _NODES)).astype(int)
    basis = chebyshev.chebvander(np.linspace(-1, 1, length), _NODES - 1)
    coefficients = np.linalg.inv(basis[nodes])
    return nodes, basis @ coefficients, coefficients[-3:]
