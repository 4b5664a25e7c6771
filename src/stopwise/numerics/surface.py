"""A costly, smooth function of two variables, tabulated where it is needed."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.polynomial import chebyshev

from stopwise.arrays import Array
from stopwise.numerics.chebyshev import interpolation

_TOLERANCE = 1e-7
_MAX_HALVINGS = 8
_STRAY = 8
"""An outer tile is not fitted for fewer points than its nodes over this."""
_POINTS_AT_ONCE = 4096

Box = tuple[float, float, float, float]
"""The centre in x and y, then the half-width in x and y."""


@dataclass(frozen=True, eq=False)
class Surface:
    """Chebyshev series that stand in for f(x, y) to about 2e-7, relative where |f| > 1.

    The plane is tiled by squares of side 2, one of them centred on the origin. A tile is fitted
    when points first fall in it, and halved if its series does not converge. Stray points get f
    itself. So the values of a call do not depend on what was asked before.
    """

    f: Callable[[Array, Array], Array]
    nodes: tuple[int, int] = (26, 13)
    """How many values a tile takes along x and y. One along y means that f ignores y."""
    _fits: dict[Box, Array | int] = field(default_factory=dict, init=False, repr=False)
    """By box, the coefficients, or else the axis along which to halve it."""

    def __call__(self, x: Array, y: Array | float) -> Array:
        points = np.stack(np.broadcast_arrays(x, y))
        shape, points = points.shape[1:], points.reshape(2, -1)
        centres = 2 * np.rint(points / 2)
        if not centres.any():
            return self._within((0, 0, 1, 1), points).reshape(shape)
        _, tile, counts = np.unique([1, 1j] @ centres, return_inverse=True, return_counts=True)
        stray = (counts[tile] < math.prod(self.nodes) / _STRAY) & centres.any(axis=0)
        values = np.empty(points.shape[1])
        if stray.any():
            values[stray] = self.f(*points[:, stray])
        for each in np.unique(tile[~stray]):
            a, b = centres[:, (inside := tile == each).argmax()].tolist()
            values[inside] = self._within((a, b, 1, 1), points[:, inside])
        return values.reshape(shape)

    def _within(self, box: Box, points: Array) -> Array:
        if box[2] * box[3] < 0.5**_MAX_HALVINGS:
            return self.f(*points)
        if box not in self._fits:
            self._fits[box] = self._fit(box)
        fit = self._fits[box]
        if not isinstance(fit, int):
            scaled = (points - np.array(box[:2])[:, None]) / np.array(box[2:])[:, None]
            parts = np.array_split(scaled, 1 + len(scaled[0]) // _POINTS_AT_ONCE, axis=1)
            return np.concatenate([_series(fit, *part) for part in parts])
        values, above = np.empty(points.shape[1]), points[fit] > box[fit]
        for way, inside in ((-1, ~above), (1, above)):
            if inside.any():
                half = list(box)
                half[fit + 2] /= 2
                half[fit] += way * half[fit + 2]
                values[inside] = self._within(tuple(half), points[:, inside])  # type: ignore[arg-type]
        return values

    def _fit(self, box: Box) -> Array | int:
        (x, across), (y, down) = map(interpolation, self.nodes)
        values = self.f(*np.broadcast_arrays(box[0] + box[2] * x[:, None], box[1] + box[3] * y))
        series = across @ values @ down.T
        tolerance = _TOLERANCE * max(1, np.abs(values).min())
        tails = np.abs(series[-2:]).max(), np.abs(series[:, 1:][:, -2:]).max(initial=0)
        if max(tails) > tolerance:
            return int(np.argmax(tails))
        rows, columns = np.nonzero(np.abs(series) > tolerance / 10)
        return series[: rows.max(initial=0) + 1, : columns.max(initial=0) + 1]


def _series(coefficients: Array, x: Array, y: Array) -> Array:
    across, down = (
        chebyshev.chebvander(z, size - 1).T
        for z, size in zip((x, y), coefficients.shape, strict=True)
    )
    return np.einsum("jp,jp->p", coefficients.T @ across, down)
