"""Piecewise polynomials, and their means over the noise of a kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from stopwise.arrays import Array
from stopwise.numerics.kernels.base import BackwardKernel, Coefficients
from stopwise.numerics.polynomials import Nodes, horner

_POINTS_AT_ONCE = 256
_SPLIT = np.array([0, 0.12, 0.5, 0.88, 1])[:, None]
"""How a rough panel is split: most kinks are at an end."""
_MAX_SPLITS, _MAX_ROUGH = 12, 100

Function = Callable[[Array], Array]


@dataclass(frozen=True)
class Piecewise:
    """A continuous function known at the nodes of adjoining panels, and constant beyond them."""

    edges: Array
    values: Array
    """Shaped (nodes, panels)."""
    nodes: Nodes

    @classmethod
    def fit(
        cls,
        f: Function,
        edges: Array,
        nodes: Nodes,
        tolerance: float,
        weight: Function | None = None,
    ) -> Self:
        """Sample `f`, splitting panels until roughness × width × `weight` is within `tolerance`."""
        lower, upper, done = edges[:-1], edges[1:], []
        for splits in range(_MAX_SPLITS + 1):
            x = nodes.on(lower, upper)
            values = f(x.T.ravel()).reshape(x.T.shape).T
            allowed = tolerance / weight(x).max(axis=0) if weight else tolerance
            rough = nodes.roughness(values) * (upper - lower) > allowed
            if splits == _MAX_SPLITS or not 0 < np.count_nonzero(rough) <= _MAX_ROUGH:
                break
            done.append((lower[~rough], values[:, ~rough]))
            cuts = lower[rough] + (upper - lower)[rough] * _SPLIT
            lower, upper = cuts[:-1].T.ravel(), cuts[1:].T.ravel()
        if not done:
            return cls(edges, values, nodes)
        lower, values = map(np.hstack, zip(*done, (lower, values), strict=True))
        order = np.argsort(lower)
        return cls(np.append(lower[order], edges[-1]), values[:, order], nodes)

    def mirror(self) -> Self:
        """Extend a function that starts at 0, or is 0 until it starts, to an even one."""
        return type(self)(
            np.concatenate([-self.edges[:0:-1], self.edges]),
            np.concatenate([self.values[::-1, ::-1], self.values], axis=1),
            self.nodes,
        )

    def trimmed(self, weight: Function, negligible: float, keep_first: bool) -> Self:
        """Drop the outer panels over which the integral times `weight` is `negligible`."""
        x = self.nodes.on(self.edges[:-1], self.edges[1:])
        mass = self.nodes.weights @ np.abs(self.values * weight(x)) * np.diff(self.edges)
        (kept,) = np.nonzero(mass >= min(negligible, mass.max()))
        first, stop = 0 if keep_first else kept[0], kept[-1] + 1
        return type(self)(self.edges[first : stop + 1], self.values[:, first:stop], self.nodes)

    def middles(self) -> Array:
        return (self.edges[:-1] + self.edges[1:]) / 2

    def cut(self, points: Array) -> Self:
        """Return the same function with further edges at `points`."""
        edges = np.union1d(self.edges, np.clip(points, self.edges[0], self.edges[-1]))
        return type(self)(edges, self(self.nodes.on(edges[:-1], edges[1:])), self.nodes)

    def __call__(self, x: Array) -> Array:
        x = np.minimum(np.maximum(x, self.edges[0]), self.edges[-1])
        panel = self.edges[1:-1].searchsorted(x)
        lower, upper = self.edges[panel], self.edges[panel + 1]
        powers = (self.nodes.to_powers @ self.values).take(panel, axis=1)
        return horner(powers, (2 * x - lower - upper) / (upper - lower))

    def averaged(self, kernel: BackwardKernel, kept: Array, rule: Nodes) -> Function:
        """Return the map from rising later positions to this function's mean at the earlier one.

        Panels that are not `kept` count as 0; `kept` also has an entry for beyond each end. The
        noise is cut wherever the earlier position crosses an edge, so every piece is smooth.
        """
        count = self.edges.size + 1
        powers = np.zeros((self.values.shape[0], count))
        powers[:, 1:-1] = self.nodes.to_powers @ self.values
        powers[0, 0], powers[0, -1] = self.values[0, 0], self.values[-1, -1]
        middle, inverse_half = np.zeros((2, count))
        widths = self.edges[1:] - self.edges[:-1]  # nothing falls in a panel of no width
        middle[1:-1], inverse_half[1:-1] = self.middles(), 2 / np.where(widths > 0, widths, np.inf)
        halves = kernel.shares / 2
        matters = self.edges[kept[:-1] | kept[1:]]

        def mean(x: Array) -> Array:
            if x.size > _POINTS_AT_ONCE:
                return np.concatenate([mean(half) for half in np.array_split(x, 2)])
            # Only the edges within reach, so that the cost stays linear.
            edges = matters[slice(*matters.searchsorted(kernel.origin(x[0], x[-1])))]
            coefficients = kernel.coefficients(x)
            point, start, width = _pieces(kernel, coefficients, edges)
            coefficients = [part[point] for part in coefficients]
            # Off centre, because a fold at the centre of a piece may just touch the next panel.
            panel = self.edges.searchsorted(kernel.earlier(coefficients, start + 0.4 * width))
            live = kept[panel].nonzero()[0]
            point, panel, width = point[live], panel[live], width[live]
            noise = start[live] + width * rule.fractions
            coefficients = [part[live] for part in coefficients]
            local = kernel.earlier(coefficients, noise)
            local -= middle[panel]
            local *= inverse_half[panel]
            values = horner(powers.take(panel, axis=1), local)
            values *= kernel.density(coefficients, noise)
            sums = np.bincount(point, rule.weights @ values * width, kernel.shares.size * x.size)
            return halves @ sums.reshape(-1, x.size)

        return mean


def _pieces(
    kernel: BackwardKernel, coefficients: Coefficients, edges: Array
) -> tuple[Array, Array, Array]:
    """Cut each point's noise at the kernel's own cuts and at the edges: (point, start, width)."""
    with np.errstate(all="ignore"):
        crossings = kernel.crossings([part[:, None] for part in coefficients], edges)
    cuts = np.concatenate([kernel.cuts[None].repeat(len(coefficients[0]), 0), *crossings], axis=1)
    np.fmin(cuts, kernel.cuts[-1], out=cuts)  # fmin also moves NaN to the end
    np.maximum(cuts, kernel.cuts[0], out=cuts)
    cuts.sort(axis=1)
    flat = cuts.ravel()
    width = flat[1:] - flat[:-1]  # negative from one point to the next
    (piece,) = (width > 0).nonzero()
    return piece // cuts.shape[1], flat[piece], width[piece]
