"""Where a parameter's likelihood is evaluated, and where it is summed.

A smooth log likelihood is evaluated at Chebyshev nodes only, and interpolated to the points of a
midpoint rule. Both lie on each parameter's warped scale. There are more points the more choices a
person made, since a likelihood's width falls with their square root.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import DTypeLike

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Parameter

POINTS = (100, 64, 40, 22)
"""The fewest points on an axis, for one to four parameters."""
NODES = (1, 1, 0.65, 0.5)
"""The share of each parameter's nodes, likewise."""
SHORT_GAME = 100
"""The trials up to which that share is enough for a rate."""
MAX_PERSON_POINTS = 400_000
"""The most points of one person."""
MAX_TOTAL_POINTS = 100_000_000
"""The most points of everyone together."""
NARROWEST = 0.6
"""The least sd, in spacings of the points, that the midpoint rule integrates to 0.2%."""


def log_floor(x: Array) -> float:
    """Return the log of the smallest factor whose square is still a normal float like `x`."""
    return -40 if x.dtype == np.float32 else -340


def floored(x: Array) -> Array:
    """Raise `x` to that factor, in place: subnormal numbers would make every product slow."""
    return np.maximum(x, math.exp(log_floor(x)), out=x)


def floored_exp(x: Array) -> Array:
    """Exponentiate `x` in place, down to that factor."""
    return np.exp(np.maximum(x, log_floor(x), out=x), out=x)


def normalised(log_weight: Array, axis: int = -1) -> tuple[Array, Array]:
    """Return weights that sum to 1 along `axis`, and the log of their former sum."""
    peak = log_weight.max(axis=axis, keepdims=True)
    weight = floored_exp(log_weight - peak)
    total = weight.sum(axis=axis, keepdims=True)
    weight /= total
    return weight, (peak + np.log(total)).squeeze(axis)


def midpoints(count: int) -> Array:
    """Return the middles of `count` equal parts of the range from 0 to 1."""
    return (np.arange(count) + 0.5) / count


@dataclass(frozen=True, eq=False)
class Axis:
    """The nodes and the midpoint rule of one parameter."""

    parameter: Parameter
    nodes: Array
    unit: Array
    """The points, on the warped scale from −1 to 1."""
    density: Array | float = 1
    """How closely they lie there."""

    @cached_property
    def points(self) -> Array:
        return self.parameter.from_unit(self.unit)

    @cached_property
    def widths(self) -> Array:
        above, below = (self.parameter.from_unit(self.unit + h) for h in (1e-6, -1e-6))
        widths = (above - below) / self.density
        return widths * np.ptp(self.parameter.ends) / widths.sum()

    @cached_property
    def log_prior(self) -> Array:
        """Each point's log probability, if the parameter is uniform."""
        return np.log(self.widths / self.widths.sum())

    @cached_property
    def to_points(self) -> Array:
        return self.interpolation(self.points)

    def interpolation(self, targets: Array) -> Array:
        """Return the matrix that takes values at the nodes to values at `targets`."""
        known, wanted = map(self.parameter.to_unit, (self.nodes, targets))
        if not self.parameter.nodes:
            return np.array([np.interp(wanted, known, row) for row in np.eye(known.size)])
        at_nodes, at_targets = (chebyshev.chebvander(x, known.size - 1) for x in (known, wanted))
        return np.linalg.solve(at_nodes.T, at_targets.T)

    def between_points(self, values: Array, targets: Array) -> Array:
        """Interpolate smooth `values` at the points, on their last axis, to `targets`."""
        from scipy.interpolate import CubicSpline

        return CubicSpline(self.unit, values, axis=-1)(self.parameter.to_unit(targets))

    def denser_at(self, mass: Array, size: int, even: float) -> "Axis":
        """Return the axis with `size` points: a share `even` everywhere, the rest near `mass`."""
        fine, centre = np.linspace(-1, 1, 1001), mass @ self.unit / mass.sum()
        width = max(0.05, np.sqrt(mass @ (self.unit - centre) ** 2 / mass.sum()) / 2)
        density = np.sqrt(np.exp(-(((fine[:, None] - self.unit) / width) ** 2) / 2) @ mass)
        density = even + (1 - even) * density / density.mean()
        below = np.append(0, (density[1:] + density[:-1]).cumsum())
        unit = np.interp(midpoints(size), below / below[-1], fine)
        return replace(self, unit=unit, density=np.interp(unit, fine, density))

    def normal(self, centre: Array, sd: Array, precision: DTypeLike = np.float32) -> Array:
        """Return each point's probability, on a new last axis, under truncated normals."""
        sd = np.maximum(sd, NARROWEST * np.interp(centre, self.points, self.widths))
        squares = (self.points - centre[..., None]) ** 2
        squares -= squares.min(axis=-1, keepdims=True)
        weight = squares.astype(precision) * (-0.5 / sd**2).astype(precision)[..., None]
        weight += (self.log_prior + math.log(self.unit.size)).astype(precision)
        floored_exp(weight)
        weight *= 1 / (weight @ np.ones(self.unit.size, precision))[..., None]
        return weight


Axes = Mapping[str, Axis]
"""Of an agent's free parameters."""


def axes_for(
    parameters: Mapping[str, Parameter],
    choices: int,
    longest: int,
    people: int,
    fineness: float = 1,
    most_nodes: float = 1,
) -> Axes:
    """Resolve so many `choices`, in games of up to `longest` trials.

    A `fineness` under 1 takes fewer nodes and points. `most_nodes` caps the share of their nodes
    that several parameters take.
    """
    count = len(parameters)
    most = min(MAX_PERSON_POINTS, MAX_TOTAL_POINTS / people) ** (1 / count)
    size = round(fineness * min(max(POINTS[count - 1], 2.5 * math.sqrt(choices)), most))
    share = fineness * min(NODES[count - 1], most_nodes if count > 1 else 1)
    # A rate acts over 1 / rate trials, so a long game sharpens the likelihood near 0. With too
    # few nodes, the polynomial then rings into false peaks at a small tau.
    of_rates = min(share * max(1, longest / SHORT_GAME) ** 0.25, fineness)
    axes, unit = {}, 2 * midpoints(size) - 1
    for name, p in parameters.items():
        own = of_rates if p.support == (0, 1) else share
        nodes = chebyshev.chebpts1(max(4, round(own * p.nodes))) if p.nodes else unit
        axes[name] = Axis(p, p.from_unit(nodes), unit)
    # NumPy broadcasts fastest with the longest axis last.
    return dict(sorted(axes.items(), key=lambda item: item[1].nodes.size))


def nodes_of(axes: Axes) -> dict[str, Array]:
    """Return each parameter's nodes, shaped to broadcast against the others'.

    Single precision is far finer than the quadrature of several parameters.
    """
    each = (axis.nodes.astype(np.float32 if len(axes) > 1 else float) for axis in axes.values())
    return dict(zip(axes, np.meshgrid(*each, indexing="ij", sparse=True), strict=True))
