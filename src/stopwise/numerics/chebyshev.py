"""Polynomials that stand in for a costly, smooth function at many points."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from stopwise.arrays import Array

_ALONG = (10, 24)
_DIRECT = 500
"""So few points are not worth a series."""


def interpolated(f: Callable[..., Array], *points: Array, tolerance: float) -> Array:
    """Return f at many points in one or two dimensions, from a Chebyshev series if one is short.

    `points` holds one coordinate each, all of one shape. f must be smooth on the box around them.
    """
    for size in (17, 41, 121):
        if points[0].size < max(2 * size ** len(points), _DIRECT):
            break
        nodes, to_series = interpolation(size)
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


Box = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Series:
    """Chebyshev series in several variables, each within its range in `box`.

    A function may have several values at a point, on a last axis. Results have that axis first.
    """

    box: Box
    coefficients: Array
    error: float
    """About how far it may be from the function; infinite if that is not finite."""

    @classmethod
    def fit(cls, f: Callable[..., Array], box: Box, sizes: Sequence[int]) -> "Series":
        """Interpolate `f`, which broadcasts, at `sizes` nodes, or one in a range of no width."""
        sizes = [size if high > low else 1 for size, (low, high) in zip(sizes, box, strict=True)]
        rules = [interpolation(size) for size in sizes]
        axes = [a + (b - a) * (1 + x) / 2 for (a, b), (x, _) in zip(box, rules, strict=True)]
        series = f(*np.ix_(*axes))
        if not np.isfinite(series).all():
            return cls(box, np.zeros(series.shape), math.inf)
        for axis, (_, to_series) in enumerate(rules):
            series = np.moveaxis(np.tensordot(to_series, series, (1, axis)), 0, axis)
        # The last terms of a long series, of either parity, or the very last of a short one.
        last = [np.moveaxis(series, i, 0)[-1 - (n > 8) :] for i, n in enumerate(sizes) if n > 1]
        return cls(box, series, float(sum(np.abs(terms).sum() for terms in last)))

    def covers(self, axes: Sequence[Array]) -> bool:
        """Tell whether the box holds the grid of rising `axes`."""
        return all(a <= x[0] and x[-1] <= b for (a, b), x in zip(self.box, axes, strict=True))

    def on_grid(self, axes: Sequence[Array]) -> Array:
        """Return the series at every combination of the points on `axes`."""
        values = self.coefficients
        for (low, high), x, size in zip(self.box, axes, values.shape, strict=False):
            values = values.reshape(size, -1).T @ _basis(x, low, high, size)
        return values.reshape(*self.coefficients.shape[len(axes) :], *(x.size for x in axes))


def along(f: Callable[[Array], Array], points: Array, tolerance: float = 1e-7) -> Array:
    """Return f at many rising `points`, from a short series where it is smooth enough.

    f maps points to an array with one row for each, and all columns are interpolated together.
    """
    low, high = points[[0, -1]]
    for size in _ALONG:
        if points.size < 1.5 * size:
            return f(points)
        nodes, to_series = interpolation(size)
        known = f(low + (high - low) * (1 + nodes) / 2)
        with np.errstate(invalid="ignore"):
            series = to_series @ known.reshape(size, -1)
        if np.abs(series[-2:]).max() < tolerance:
            return (_basis(points, low, high, size).T @ series).reshape(-1, *known.shape[1:])
    return np.concatenate([along(f, half, tolerance) for half in np.array_split(points, 2)])


@cache
def interpolation(size: int) -> tuple[Array, Array]:
    """Return Chebyshev's nodes, and the matrix from values there to coefficients."""
    nodes = chebyshev.chebpts1(size)
    return nodes, np.linalg.inv(chebyshev.chebvander(nodes, size - 1))


def _basis(x: Array, low: float, high: float, size: int) -> Array:
    """Return the first Chebyshev polynomials of the range from `low` to `high`, as rows."""
    if size == 1:
        return np.ones((1, x.size))
    # T_k(cos θ) is the real part of exp(iθ)^k.
    powers = np.ones((size, x.size), dtype=complex)
    scaled = np.minimum((x - low) * (2 / (high - low or 1)) - 1, 1)
    powers[1:] = scaled + 1j * np.sqrt(1 - scaled * scaled)
    return np.ascontiguousarray(powers.cumprod(axis=0).real)
