"""From a log likelihood at a few nodes to each person's likelihood over all parameter values.

A smooth log likelihood is evaluated at Chebyshev nodes only, and interpolated to the points of a
midpoint rule. Both lie on each parameter's warped scale. There are more points the more choices a
person made, since a likelihood's width falls with their square root.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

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
FOCUS = ((3, 0.6), (1, 0.5), (1, 0.35), (1, 0.25))
"""The factor on the points of a focused axis, and the share that stays even, likewise."""
MAX_CELLS = 400_000
"""The most points of one person."""
IN_MEMORY = 100_000_000
"""The most points of everyone together."""
BLOCK = 500_000
NARROWEST = 0.6
"""The least sd, in spacings of the points, that the midpoint rule integrates to 0.2%."""


def log_floor(x: Array) -> float:
    """Return the log of the smallest factor whose square is still a normal float like `x`."""
    return -40 if x.dtype == np.float32 else -340


def normalised(log_weight: Array, axis: int = -1) -> tuple[Array, Array]:
    """Return weights that sum to 1 along `axis`, and the log of their former sum."""
    peak = log_weight.max(axis=axis, keepdims=True)
    weight = log_weight - peak
    np.exp(np.maximum(weight, log_floor(weight), out=weight), out=weight)
    total = weight.sum(axis=axis, keepdims=True)
    weight /= total
    return weight, (peak + np.log(total)).squeeze(axis)


@dataclass(frozen=True)
class Axis:
    """The midpoint rule of one parameter."""

    parameter: Parameter
    nodes: Array
    """Where the log likelihood is evaluated."""
    points: Array
    widths: Array
    to_points: Array
    """Interpolates from the nodes to the points."""

    @classmethod
    def of(cls, parameter: Parameter, nodes: int | None, size: int) -> "Axis":
        unit = (np.arange(size) + 0.5) / size * 2 - 1
        at = _from_unit(parameter, chebyshev.chebpts1(nodes) if nodes else unit)
        return cls(parameter, at, at, at, at).placed(unit, np.ones(size))

    def placed(self, unit: Array, spacing: Array) -> "Axis":
        """Return the axis with its points at `unit`, on a scale from −1 to 1."""
        parameter = self.parameter
        points = _from_unit(parameter, unit)
        widths = spacing * (_from_unit(parameter, unit + 1e-6) - _from_unit(parameter, unit - 1e-6))
        widths *= np.ptp(parameter.ends) / widths.sum()
        return replace(self, points=points, widths=widths, to_points=self.interpolation(points))

    def interpolation(self, targets: Array) -> Array:
        """Return the matrix that takes values at the nodes to values at `targets`."""
        known, wanted = (_to_unit(self.parameter, x) for x in (self.nodes, targets))
        if not self.parameter.nodes:
            return np.array([np.interp(wanted, known, row) for row in np.eye(known.size)])
        at_nodes, at_targets = (chebyshev.chebvander(x, known.size - 1) for x in (known, wanted))
        return np.linalg.solve(at_nodes.T, at_targets.T)

    def between_points(self, values: Array, targets: Array) -> Array:
        """Interpolate smooth `values` at the points, on their last axis, to `targets`."""
        from scipy.interpolate import CubicSpline

        warp = self.parameter.warp
        return CubicSpline(warp(self.points), values, axis=-1)(warp(targets))

    def denser_at(self, mass: Array, size: int, even: float) -> "Axis":
        """Return the axis with `size` points: a share `even` everywhere, the rest near `mass`."""
        unit, fine = _to_unit(self.parameter, self.points), np.linspace(-1, 1, 1001)
        centre = mass @ unit / mass.sum()
        width = max(0.05, np.sqrt(mass @ (unit - centre) ** 2 / mass.sum()) / 2)
        density = np.sqrt(np.exp(-(((fine[:, None] - unit) / width) ** 2) / 2) @ mass)
        density = even + (1 - even) * density / density.mean()
        below = np.append(0, (density[1:] + density[:-1]).cumsum())
        at = np.interp((np.arange(size) + 0.5) / size, below / below[-1], fine)
        return self.placed(at, 1 / np.interp(at, fine, density))

    def normal(self, centre: Array, sd: Array, precision: DTypeLike = np.float32) -> Array:
        """Return each point's probability, on a new last axis, under truncated normals."""
        sd = np.maximum(sd, NARROWEST * np.interp(centre, self.points, self.widths))
        squares = (self.points - centre[..., None]) ** 2
        squares -= squares.min(axis=-1, keepdims=True)
        weight = squares.astype(precision) * (-0.5 / sd**2).astype(precision)[..., None]
        weight += np.log(self.widths / self.widths.mean(), dtype=precision)
        np.exp(np.maximum(weight, log_floor(weight), out=weight), out=weight)
        weight *= 1 / (weight @ np.ones(self.points.size, precision))[..., None]
        return weight


@dataclass(frozen=True)
class Likelihoods:
    """Each person's likelihood at every combination of the points of `axes`."""

    axes: Mapping[str, Axis]
    relative: Array
    """Shaped (people, *points), and 1 at each person's peak."""
    log_peak: Array


@dataclass(frozen=True)
class Space:
    """The free parameters of an agent. Its methods take log likelihoods shaped (people, nodes)."""

    axes: Mapping[str, Axis]

    @classmethod
    def of(
        cls,
        parameters: Mapping[str, Parameter],
        choices: int,
        longest: int,
        people: int,
        fineness: float = 1,
        most_nodes: float = 1,
    ) -> "Space":
        """Resolve so many `choices`, in games of up to `longest` trials.

        A `fineness` under 1 takes fewer nodes and points. `most_nodes` caps the share of their
        nodes that several parameters take.
        """
        count = len(parameters)
        most = min(MAX_CELLS, IN_MEMORY / people) ** (1 / count)
        size = round(fineness * min(max(POINTS[count - 1], 2.5 * math.sqrt(choices)), most))
        share = fineness * min(NODES[count - 1], most_nodes if count > 1 else 1)
        # A rate acts over 1 / rate trials, so a long game sharpens the likelihood near 0. With too
        # few nodes, the polynomial then rings into false peaks at a small tau.
        of_rates = min(share * max(1, longest / SHORT_GAME) ** 0.25, fineness)
        axes = {}
        for name, p in parameters.items():
            own = of_rates if p.support == (0, 1) else share
            axes[name] = Axis.of(p, p.nodes and max(4, round(own * p.nodes)), size)
        # NumPy broadcasts fastest with the longest axis last.
        return cls(dict(sorted(axes.items(), key=lambda item: item[1].nodes.size)))

    @property
    def precision(self) -> type[np.floating]:
        """Single precision is far finer than the quadrature of several parameters."""
        return np.float64 if len(self.axes) == 1 else np.float32

    @property
    def nodes(self) -> dict[str, Array]:
        """Each parameter's nodes, shaped to broadcast against the others'."""
        each = (axis.nodes.astype(self.precision) for axis in self.axes.values())
        return dict(zip(self.axes, np.meshgrid(*each, indexing="ij", sparse=True), strict=True))

    @property
    def size(self) -> int:
        return math.prod(axis.nodes.size for axis in self.axes.values())

    def likelihoods(self, log_likelihood: Array, precision: DTypeLike = np.float32) -> Likelihoods:
        shape = [axis.points.size for axis in self.axes.values()]
        relative = np.empty((len(log_likelihood), *shape), precision)
        log_peak = np.empty(len(relative))
        for people, joint, peak in self._at_points(log_likelihood):
            np.exp(
                np.maximum(joint, log_floor(relative), out=relative[people]), out=relative[people]
            )
            log_peak[people] = peak
        return Likelihoods(self.axes, relative, log_peak)

    def profiles(self, log_likelihood: Array, name: str, targets: Array) -> Array:
        """Return each person's log likelihood of `name` at `targets`, shaped (people, targets).

        The other parameters are integrated over their uniform priors, person by person.
        """
        axis = self.axes[name]
        if len(self.axes) == 1:
            return log_likelihood @ axis.interpolation(targets)
        others = [x.widths / x.widths.sum() for key, x in self.axes.items() if key != name]
        log_prior = np.log(math.prod(np.ix_(*others)), dtype=self.precision).ravel()
        found = []
        for _, joint, peak in self._at_points(log_likelihood):
            joint = np.moveaxis(joint, 1 + list(self.axes).index(name), 1)
            log_sum = normalised(joint.reshape(*joint.shape[:2], -1) + log_prior)[1]
            found.append(log_sum + peak[:, None])
        return axis.between_points(np.concatenate(found), targets)

    def log_evidence(self, log_likelihood: Array) -> Array:
        """Return each person's log marginal likelihood, with every parameter uniform."""
        name, axis = next(iter(self.axes.items()))
        log_prior = np.log(axis.widths / axis.widths.sum())
        return normalised(self.profiles(log_likelihood, name, axis.points) + log_prior)[1]

    def focused(self, log_likelihood: Array, paired: bool = False) -> "Space":
        """Return the space with more of its points where these people's likelihoods lie.

        `paired` sessions sum over pairs of points, so one parameter gets as few as two would.
        """
        more, even = FOCUS[max(len(self.axes) - 1, paired)]
        some = log_likelihood[:: 1 + len(log_likelihood) // 200]
        axes = {}
        for name, axis in self.axes.items():
            mass = normalised(self.profiles(some, name, axis.points))[0].mean(axis=0)
            axes[name] = (
                axis.denser_at(mass, more * mass.size, even) if axis.parameter.nodes else axis
            )
        return Space(axes)

    def _at_points(self, log_likelihood: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Yield blocks of people, their log likelihoods at the points less the peak, and that."""
        shape = [axis.points.size for axis in self.axes.values()]
        step = max(1, BLOCK // math.prod(shape))
        for begin in range(0, len(log_likelihood), step):
            block = log_likelihood[begin : begin + step]
            best = block.max(axis=1, keepdims=True)
            joint = (block - best).astype(self.precision)
            for axis in self.axes.values():  # each turn takes the first axis and puts it last
                joint = joint.reshape(len(block), axis.nodes.size, -1).transpose(0, 2, 1)
                joint = joint @ axis.to_points.astype(self.precision)
            joint = joint.reshape(len(block), -1)
            joint -= (peak := joint.max(axis=1, keepdims=True))
            yield slice(begin, begin + step), joint.reshape(-1, *shape), (best + peak)[:, 0]


def _to_unit(parameter: Parameter, x: Array) -> Array:
    low, high = map(parameter.warp, parameter.ends)
    return 2 * (parameter.warp(x) - low) / (high - low) - 1


def _from_unit(parameter: Parameter, unit: Array) -> Array:
    low, high = map(parameter.warp, parameter.ends)
    return parameter.unwarp(low + (unit + 1) / 2 * (high - low))
