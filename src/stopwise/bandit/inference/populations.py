"""How people's parameters are distributed, and how likely that makes each person's choices.

Every free parameter is normal between people, truncated to its range and independent of the
others. With Lᵢ a person's likelihood and wₖ the distribution of parameter k, the probability of
their choices is mᵢ = Σ Lᵢ Πₖ wₖ over the points of the parameter space. The sum is taken in two
steps: over the other parameters, which leaves a likelihood lᵢ of the tested one, then over that.
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.inference.axes import Axis, floored
from stopwise.bandit.inference.likelihoods import Likelihoods
from stopwise.bandit.inference.mesh import GridMesh, Hyperparameter, Mesh

Mixture = tuple[Array, Callable[[Array], Array]]
"""mᵢ, and what takes a posterior over its cells to people's posteriors of the tested parameter."""


def _centre(axis: Axis, cells: int = 24) -> Hyperparameter:
    return Hyperparameter(*axis.parameter.ends, cells)


def _sd(axis: Axis, cells: int = 10) -> Hyperparameter:
    return Hyperparameter(0, axis.parameter.widest_sd, cells)


def _shift(most: float) -> Hyperparameter:
    return Hyperparameter(-most, most, 16, is_shift=True)


@dataclass(eq=False)
class Population:
    """Each group has its own centre of every parameter, and the groups share the sds.

    H0 is that they share the centre of the parameter `name` too.
    """

    sessions: ClassVar[int] = 1

    likelihoods: Likelihoods
    name: str
    groups: Sequence[Array] = ()
    """Each group's people, by their indices; everyone is in one by default."""
    _: KW_ONLY
    precision: str = "float32"

    def __post_init__(self) -> None:
        relative, log_peak = self.likelihoods.relative(self.precision)
        axes = self.likelihoods.axes
        self.axis, self.others = axes[self.name], [axes[key] for key in axes if key != self.name]
        last = np.moveaxis(relative, 1 + list(axes).index(self.name), -1)
        self.relative = last.reshape(len(last), -1, last.shape[-1])
        self.log_peak = log_peak.reshape(-1, self.sessions).sum(axis=1)
        self.groups = self.groups or [np.arange(self.log_peak.size)]

    def on_priors(self) -> Mesh:
        """Return the mesh that spans the prior of every hyperparameter."""
        return self._mesh([_sd(self.axis)], [_centre(self.axis)])

    def _mesh(
        self,
        shared: list[Hyperparameter],
        own: list[Hyperparameter],
        shifts: Sequence[Hyperparameter] = (),
    ) -> Mesh:
        """Add the other parameters' sds, which are shared, and their centres and `shifts`."""
        count, of_others = len(self.groups), [*map(_centre, self.others), *shifts]
        sds = list(map(_sd, self.others))
        return Mesh.on_priors([shared, *[own] * count], [sds, *[of_others] * count])

    def probabilities(
        self, people: Array, others: Array, shared: GridMesh, own: GridMesh
    ) -> Mixture:
        """Return mᵢ over its peak, shaped (people, values of `others`, `shared` × `own`).

        `others` has a row for each of the other parameters' sds, centres and shifts.
        """
        weights = _weights(self.axis, shared, own, self.precision)
        return _mixed(self._tested(people, others), weights)

    def _tested(self, rows: Array, others: Array, z: Array | float | None = None) -> Array:
        """Return lᵢ, shaped (rows, values of `others`, points). Centres move by shift · `z`."""
        count, joint = len(self.others), None
        for k, axis in enumerate(self.others):
            centre = others[count + k] + (0 if z is None else others[2 * count + k] * z)
            weights = axis.normal(centre, others[k], self.precision)
            if joint is not None:
                product = joint[..., None] * weights[..., None, :]
                weights = floored(product.reshape(*weights.shape[:-1], -1))
            joint = weights
        return self.relative[rows] if joint is None else joint @ self.relative[rows]


@lru_cache(maxsize=16)
def _weights(axis: Axis, sds: GridMesh, centres: GridMesh, precision: str) -> Array:
    """Every simulated study starts on the same grids, and under H0 the groups share theirs."""
    weights = axis.normal(centres.values[0], sds.values[0, :, None], precision)
    return weights.reshape(-1, axis.unit.size)


def _mixed(tested: Array, weights: Array) -> Mixture:
    """Sum over the tested parameter, with `weights` shaped ([people,] cells, points)."""
    if weights.ndim == 2:  # one large product is faster than one for each person
        found = (tested.reshape(-1, tested.shape[2]) @ weights.T).reshape(*tested.shape[:2], -1)
    else:
        found = tested @ weights.swapaxes(1, 2)
    return found, lambda posterior: (tested * (posterior / found @ weights)).sum(axis=1)


@dataclass(eq=False, kw_only=True)
class WithCovariate(Population):
    """Every centre also moves linearly with a standardised covariate `z`, alike in all groups.

    H0 is that the slope of the parameter `name` is 0. Each group has its own slopes of the others.
    """

    z: Array

    def on_priors(self) -> Mesh:
        slope, *slopes = (_shift(x.parameter.widest_sd) for x in (self.axis, *self.others))
        return self._mesh([_sd(self.axis, 8), slope], [_centre(self.axis, 10)], slopes)

    def probabilities(
        self, people: Array, others: Array, shared: GridMesh, own: GridMesh
    ) -> Mixture:
        z, (sd, slope) = self.z[people, None], shared.values[..., None]
        weights = self.axis.normal(own.values[0] + slope * z[..., None], sd, self.precision)
        weights = weights.reshape(len(people), -1, self.axis.unit.size)
        return _mixed(self._tested(people, others, z), weights)


class TwoSessions(Population):
    """Everyone played twice. The rows of `likelihoods` are each person's first and second session.

    A person has a level u of the parameter `name`, which is normal between people. Their sessions
    are normal around u − δ/2 and u + δ/2, and H0 is that δ = 0. The other parameters have a centre
    for each session, and are drawn afresh in each.
    """

    sessions = 2

    def on_priors(self) -> Mesh:
        axis = self.axis
        delta, *deltas = (_shift(x.parameter.high - x.parameter.low) for x in (axis, *self.others))
        return self._mesh([_sd(axis, 7), delta], [_centre(axis, 8), _sd(axis, 7)], deltas)

    def probabilities(
        self, people: Array, others: Array, shared: GridMesh, own: GridMesh
    ) -> Mixture:
        (sd, difference), size = shared.values[..., None], self.axis.unit.size
        sessions = []
        for session, z in enumerate((-0.5, 0.5)):
            weights = self.axis.normal(self.axis.points + z * difference, sd, self.precision)
            tested = self._tested(2 * people + session, others, z)
            sessions.append(_mixed(tested, weights.reshape(-1, size)))
        both = floored(sessions[0][0] * sessions[1][0])
        level = self.axis.normal(own.values[0], own.values[1], self.precision)
        found = (both.reshape(-1, size) @ level.T).reshape(*both.shape[:2], -1)

        def posteriors(posterior: Array) -> Array:
            of_level = ((posterior / found).reshape(-1, len(level)) @ level).reshape(both.shape)
            each = [session(of_level * both) for _, session in sessions]
            return np.stack(each, axis=1).reshape(-1, size)

        return found, posteriors
