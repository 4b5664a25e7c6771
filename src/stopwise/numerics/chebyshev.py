"""Polynomials that stand in for a costly, smooth function at many points."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev

from stopwise.arrays import Array, Numeric, in_blocks

Box = tuple[tuple[float, float], ...]
"""The range of each variable."""

_POINTS_AT_ONCE = 8192
_DIRECT = 500
"""So few points are not worth a series."""
_NESTED = np.cos(np.pi / 48 * np.r_[0:49:8, 4:49:8, 2:49:4, 1:49:2])
"""Chebyshev's extreme points, of which the first 7, 13 and 25 are complete sets too."""
_TILE_TOLERANCE = 1e-7
_MAX_HALVINGS = 8
_STRAY = 8
"""An outer tile is not fitted for fewer points than its nodes over this."""


@dataclass(frozen=True)
class Series:
    """A Chebyshev series in several variables, each within its range in `box`.

    A function may have several values at a point, on a first axis. The coefficients have it last.
    """

    box: Box
    coefficients: Array
    finite: bool = True
    """Whether the function was, at all nodes. If not, the series is 0."""

    @classmethod
    def fit(cls, f: Callable[..., Array], box: Box, sizes: Sequence[int]) -> "Series":
        """Interpolate `f`, which broadcasts, at `sizes` nodes, or one in a range of no width."""
        return cls.through(box, f(*_grid(box, sizes)))

    @classmethod
    def through(cls, box: Box, values: Array) -> "Series":
        """Return the series with these `values` at the nodes."""
        sizes, own = values.shape[-len(box) :], values.shape[: -len(box)]
        if not np.isfinite(series := values).all():
            return cls(box, np.zeros(sizes + own), finite=False)
        for size in reversed(sizes):
            series = interpolation(size)[1] @ series.reshape(-1, size).T
        return cls(box, series.reshape(sizes + own))

    @cached_property
    def error(self) -> float:
        """About how far it may be from the function; infinite if that is not finite."""
        # The last terms of a long series, of either parity, or the very last of a short one.
        by_axis = [self.coefficients.swapaxes(0, axis) for axis in range(len(self.box))]
        error = sum(np.abs(c[-1 - (len(c) > 8) :]).sum() for c in by_axis if len(c) > 1)
        return float(error) if self.finite else math.inf

    def truncated(self, negligible: float) -> "Series":
        """Drop the highest degrees, as long as their coefficients are `negligible`."""
        degrees = np.nonzero(np.abs(self.coefficients) > negligible)
        kept = tuple(slice(degree.max(initial=0) + 1) for degree in degrees)
        return Series(self.box, self.coefficients[kept], self.finite)

    def covers(self, axes: Sequence[Array]) -> bool:
        """Tell whether the box holds the grid of rising `axes`."""
        return all(a <= x[0] and x[-1] <= b for (a, b), x in zip(self.box, axes, strict=True))

    def on_grid(self, axes: Sequence[Array]) -> Array:
        """Return the series at every combination of the points on `axes`."""
        values = self.coefficients
        for (low, high), x, size in zip(self.box, axes, values.shape, strict=False):
            values = values.reshape(size, -1).T @ _basis(x, low, high, size)
        return values.reshape(*self.coefficients.shape[len(axes) :], *(x.size for x in axes))

    def __call__(self, *points: Array) -> Array:
        """Return a series in one or two variables at many points, given by their coordinates."""
        sizes = self.coefficients.shape

        def at(*points: Array) -> Array:
            first, *others = (
                chebyshev.chebvander((x - low) * (2 / (high - low or 1)) - 1, size - 1).T
                for x, (low, high), size in zip(points, self.box, sizes, strict=True)
            )
            values = self.coefficients.T @ first
            return np.einsum("jp,jp->p", values, *others) if others else values

        return in_blocks(at, _POINTS_AT_ONCE, *map(np.ravel, points)).reshape(points[0].shape)


def interpolated(f: Callable[..., Array], *points: Array, tolerance: float) -> Array:
    """Return f at many points in one or two dimensions, from a Chebyshev series if one is short.

    `points` holds one coordinate each, all of one shape. f must be smooth on the box around them.
    """
    for size in (17, 41, 121):
        if points[0].size < max(2 * size ** len(points), _DIRECT):
            break
        series = Series.fit(f, tuple((x.min(), x.max()) for x in points), [size] * len(points))
        series = series.truncated(tolerance + 1e-14 * np.abs(series.coefficients).max())
        if series.finite and max(series.coefficients.shape) <= size - 4:
            return series(*points)
    return f(*points)


def along(f: Callable[[Array], Array], points: Array) -> Array:
    """Return f at many rising `points` to 1e-7 or better, from a series where that is short.

    f maps points to an array with one row for each, and all columns are interpolated together.
    """
    (low, high), known = points[[0, -1]], []
    for start, size in pairwise((0, 7, 13, 25, 49)):
        if points.size < 2 * size:
            return f(points)
        known.append(f(low + (high - low) * (1 + _NESTED[start:size]) / 2))
        with np.errstate(invalid="ignore"):
            series = _from_nested(size) @ np.concatenate(known).reshape(size, -1)
        # A long series falls slowly, so its last terms say less about the rest.
        if np.abs(series[-2:]).max() < (1e-7 if size < 20 else 1e-8):
            return (_basis(points, low, high, size).T @ series).reshape(-1, *known[0].shape[1:])
    return np.concatenate([along(f, half) for half in np.array_split(points, 2)])


@dataclass(frozen=True, eq=False)
class Surface:
    """Series that stand in for f(x, y) on the whole plane, to about 2e-7, relative where |f| > 1.

    The plane is tiled by squares of side 2, one of them centred on the origin. A tile is fitted
    when points first fall in it, and halved if its series does not converge. Stray points get f
    itself. So the values of a call do not depend on what was asked before.
    """

    f: Callable[[Array, Array], Array]
    nodes: tuple[int, int] = (26, 13)
    """How many values a tile takes along x and y. One along y means that f ignores y."""
    _fits: dict[Box, Series | int] = field(default_factory=dict, init=False, repr=False)
    """By box, the series, or else the axis along which to halve it."""

    def __call__(self, x: Array, y: Numeric) -> Array:
        points = np.stack(np.broadcast_arrays(x, y))
        shape, points = points.shape[1:], points.reshape(2, -1)
        centres = 2 * np.rint(points / 2)
        if not centres.any():
            return self._within(((-1, 1), (-1, 1)), points).reshape(shape)
        _, tile, counts = np.unique([1, 1j] @ centres, return_inverse=True, return_counts=True)
        stray = (counts[tile] < math.prod(self.nodes) / _STRAY) & centres.any(axis=0)
        values = np.empty(points.shape[1])
        if stray.any():
            values[stray] = self.f(*points[:, stray])
        for each in np.unique(tile[~stray]):
            a, b = centres[:, (inside := tile == each).argmax()].tolist()
            values[inside] = self._within(((a - 1, a + 1), (b - 1, b + 1)), points[:, inside])
        return values.reshape(shape)

    def _within(self, box: Box, points: Array, halvings: int = 0) -> Array:
        if halvings > _MAX_HALVINGS:
            return self.f(*points)
        if box not in self._fits:
            self._fits[box] = self._fit(box)
        if isinstance(fit := self._fits[box], Series):
            return fit(*points)
        (low, high), middle = box[fit], sum(box[fit]) / 2
        values, above = np.empty(points.shape[1]), points[fit] > middle
        for half, inside in ((low, middle), ~above), ((middle, high), above):
            if inside.any():
                part = (*box[:fit], half, *box[fit + 1 :])
                values[inside] = self._within(part, points[:, inside], halvings + 1)
        return values

    def _fit(self, box: Box) -> Series | int:
        values = self.f(*np.broadcast_arrays(*_grid(box, self.nodes)))
        series = Series.through(box, values)
        tolerance, sizes = _TILE_TOLERANCE * max(1, np.abs(values).min()), abs(series.coefficients)
        tails = sizes[-2:].max(), sizes[:, 1:][:, -2:].max(initial=0)
        if max(tails) > tolerance or not series.finite:
            return int(np.argmax(tails))
        return series.truncated(tolerance / 10)


def _grid(box: Box, sizes: Sequence[int]) -> tuple[Array, ...]:
    """Return Chebyshev's nodes along each range, as axes that broadcast."""
    nodes = (interpolation(n if b > a else 1)[0] for (a, b), n in zip(box, sizes, strict=True))
    return np.ix_(*(a + (b - a) * (1 + x) / 2 for (a, b), x in zip(box, nodes, strict=True)))


@cache
def interpolation(size: int) -> tuple[Array, Array]:
    """Return Chebyshev's nodes, and the matrix from values there to coefficients."""
    nodes = chebyshev.chebpts1(size)
    return nodes, np.linalg.inv(chebyshev.chebvander(nodes, size - 1))


@cache
def _from_nested(size: int) -> Array:
    return np.linalg.inv(chebyshev.chebvander(_NESTED[:size], size - 1))


def _basis(x: Array, low: float, high: float, size: int) -> Array:
    """Return the first Chebyshev polynomials as rows; for few points it beats `chebvander`."""
    if size == 1:
        return np.ones((1, x.size))
    # T_k(cos θ) is the real part of exp(iθ)^k.
    powers = np.ones((size, x.size), dtype=complex)
    scaled = np.minimum((x - low) * (2 / (high - low or 1)) - 1, 1)
    powers[1:] = scaled + 1j * np.sqrt(1 - scaled * scaled)
    return np.ascontiguousarray(powers.cumprod(axis=0).real)
