"""From a log likelihood at a few nodes to each parameter's likelihood on its grid.

A smooth log likelihood is evaluated at Chebyshev nodes only, and interpolated. With several free
parameters, the others are integrated out of each one's likelihood, over their uniform priors,
by Gauss–Legendre quadrature with more points the more choices a person made.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev, legendre

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Parameter

MAX_CELLS = 6_000_000
"""The most quadrature points of one person."""
BLOCK = 200_000


@dataclass(frozen=True)
class _Axis:
    nodes: Array
    """Where the likelihood is evaluated."""
    to_points: Array
    """Interpolates from the nodes to the quadrature points."""
    weights: Array
    """The prior probability of each point."""
    to_grid: Array
    """Interpolates from the points to the parameter's grid."""


class Space:
    """The free `parameters` of an agent, resolved finely enough for so many `choices`.

    A `fineness` under 1 takes fewer nodes and points, to measure the numerical error.
    """

    def __init__(
        self, parameters: Mapping[str, Parameter], choices: int, fineness: float = 1
    ) -> None:
        count = len(parameters)
        points = min(max(160 / count, 2.5 * math.sqrt(choices)), MAX_CELLS ** (1 / count))
        share = fineness * (1 if count < 3 else 0.7)  # of each parameter's nodes
        axes = {}
        for name, parameter in parameters.items():
            known = parameter.nodes and round(share * parameter.nodes)
            axes[name] = (
                _alone(parameter, known)
                if count == 1
                else _among(parameter, known, round(fineness * points))
            )
        # NumPy broadcasts fastest with the longest axis last.
        self._axes = dict(sorted(axes.items(), key=lambda item: item[1].nodes.size))
        precision = float if count == 1 else np.float32  # far finer than the quadrature
        nodes = np.meshgrid(
            *(axis.nodes.astype(precision) for axis in self._axes.values()),
            indexing="ij",
            sparse=True,
        )
        self.nodes = dict(zip(self._axes, nodes, strict=True))
        self.size = math.prod(axis.nodes.size for axis in axes.values())

    def profiles(self, log_likelihood: Array, names: Iterable[str]) -> dict[str, Array]:
        """Return each named parameter's log likelihood, shaped (people, grid).

        `log_likelihood` is shaped (people, nodes).
        """
        if len(self._axes) == 1:
            return {name: log_likelihood @ self._axes[name].to_grid for name in names}
        names = list(names)
        step = max(1, BLOCK // math.prod(axis.weights.size for axis in self._axes.values()))
        blocks = [
            self._marginals(log_likelihood[begin : begin + step], names)
            for begin in range(0, len(log_likelihood), step)
        ]
        return {
            name: np.concatenate(found) @ self._axes[name].to_grid
            for name, found in zip(names, zip(*blocks, strict=True), strict=True)
        }

    def _marginals(self, log_likelihood: Array, names: list[str]) -> list[Array]:
        people, joint = len(log_likelihood), log_likelihood
        for axis in self._axes.values():  # each turn takes the first axis and puts it last
            joint = joint.reshape(people, axis.nodes.size, -1).transpose(0, 2, 1) @ axis.to_points
        joint = joint.reshape(people, -1)
        peak = joint.max(axis=1, keepdims=True)
        joint -= peak
        np.exp(np.maximum(joint, -600, out=joint), out=joint)
        marginals = []
        for name in names:
            weights = [axis.weights for axis in self._axes.values()]
            own = list(self._axes).index(name)
            before, after = _outer(weights[:own]), _outer(weights[own + 1 :])
            summed = before @ joint.reshape(people, before.size, -1)
            marginals.append(np.log(summed.reshape(people, -1, after.size) @ after) + peak)
        return marginals


def _alone(parameter: Parameter, count: int | None) -> _Axis:
    """The only free parameter goes straight from its nodes to its grid."""
    nodes, to_grid = _interpolation(parameter, count, parameter.grid)
    return _Axis(nodes, np.eye(nodes.size), np.full(nodes.size, 1 / nodes.size), to_grid)


def _among(parameter: Parameter, nodes: int | None, size: int) -> _Axis:
    from scipy.interpolate import CubicSpline

    unit, weights = legendre.leggauss(size)
    points = _from_unit(parameter, unit)
    weights = weights * (points if parameter.positive else 1)  # the prior is uniform unwarped
    to_grid = CubicSpline(unit, np.eye(size))(_to_unit(parameter, parameter.grid)).T
    return _Axis(*_interpolation(parameter, nodes, points), weights / weights.sum(), to_grid)


def _interpolation(parameter: Parameter, count: int | None, targets: Array) -> tuple[Array, Array]:
    """Return the nodes, and the matrix that takes values there to values at `targets`."""
    if count is None:
        return targets, np.eye(targets.size)
    unit = chebyshev.chebpts1(count)
    at_nodes = chebyshev.chebvander(unit, count - 1)
    at_targets = chebyshev.chebvander(_to_unit(parameter, targets), count - 1)
    return _from_unit(parameter, unit), np.linalg.solve(at_nodes.T, at_targets.T)


def _to_unit(parameter: Parameter, x: Array) -> Array:
    low, high = parameter.warp(parameter.low), parameter.warp(parameter.high)
    return 2 * (parameter.warp(x) - low) / (high - low) - 1


def _from_unit(parameter: Parameter, unit: Array) -> Array:
    low, high = parameter.warp(parameter.low), parameter.warp(parameter.high)
    return parameter.unwarp(low + (unit + 1) / 2 * (high - low))


def _outer(vectors: list[Array]) -> Array:
    return np.ravel(math.prod(np.ix_(*vectors))).astype(float)
