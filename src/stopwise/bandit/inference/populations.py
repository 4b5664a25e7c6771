"""How people's parameters are distributed, and how likely that makes each person's choices.

Every free parameter is normal between people, truncated to its range and independent of the
others. With Lᵢ a person's likelihood and wₖ the distribution of parameter k, the probability of
their choices is mᵢ = Σ Lᵢ Πₖ wₖ over the points of the parameter space. The sum is taken in two
steps: over the other parameters, which leaves a likelihood lᵢ of the tested one, then over that.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Parameter
from stopwise.bandit.inference.space import Likelihoods, log_floor

Posteriors = Callable[[Array], Array]
"""Takes the posterior over the cells of mᵢ to each person's posterior of the tested parameter."""


@dataclass(frozen=True)
class Hyperparameter:
    """An unknown of the population, with a uniform or a triangular prior."""

    low: float
    high: float
    cells: int
    """How many grid cells resolve its posterior."""
    triangular: bool = False

    def log_prior(self, x: Array) -> Array:
        if self.triangular:
            return np.log(np.maximum(self.high - abs(x), 1e-12) / self.high**2)
        return np.full(x.shape, -math.log(self.high - self.low))


def _centre(parameter: Parameter, cells: int = 24) -> Hyperparameter:
    return Hyperparameter(*parameter.ends, cells)


def _sd(parameter: Parameter, cells: int = 10) -> Hyperparameter:
    return Hyperparameter(0, parameter.widest_sd, cells)


def _shift(most: float, cells: int = 16) -> Hyperparameter:
    return Hyperparameter(-most, most, cells, triangular=True)


class Population:
    """Each group has its own centre of every parameter, and the groups share the sds.

    H0 is that they share the centre of the parameter `name` too. `groups` holds each group's
    people, as indices into `likelihoods`.
    """

    inner = 0
    """The size of a sum within mᵢ that is held in memory for each value of `shared`."""
    zero_under_h0: int | None = None
    """The index of the hyperparameter in `shared` that H0 sets to 0, if that is what H0 says."""

    def __init__(self, likelihoods: Likelihoods, name: str, groups: Sequence[Array]) -> None:
        self.groups, self.log_peak = groups, likelihoods.log_peak
        self.axis = likelihoods.axes[name]
        self.others = [axis for key, axis in likelihoods.axes.items() if key != name]
        last = np.moveaxis(likelihoods.relative, 1 + list(likelihoods.axes).index(name), -1)
        self.relative = last.reshape(len(last), -1, self.axis.points.size)
        self.shared = [_sd(self.axis.parameter)]
        self.own = [_centre(self.axis.parameter)]
        self.shared_by_others = [_sd(axis.parameter) for axis in self.others]
        self.own_of_others = [_centre(axis.parameter) for axis in self.others]

    def probabilities(
        self, people: Array, others: Array, shared: Array, own: Array
    ) -> tuple[Array, Posteriors]:
        """Return mᵢ over its peak, shaped (people, values of `others`, `shared` × `own`).

        The last three arguments have a row for each hyperparameter, and `others` has those of
        `shared_by_others` and then those of `own_of_others`.
        """
        weights = self._normal(own[0], shared[0, :, None]).reshape(-1, self.axis.points.size)
        return _mixed(self._tested(people, others), weights)

    def _normal(self, centre: Array, sd: Array) -> Array:
        return self.axis.normal(centre, sd, self.relative.dtype)

    def _tested(self, rows: Array, others: Array, z: Array | float | None = None) -> Array:
        """Return lᵢ, shaped (rows, values of `others`, points). Centres move by slope · `z`."""
        relative, count = self.relative[rows], len(self.others)
        joint = None
        for k, axis in enumerate(self.others):
            centre = others[count + k] + (0 if z is None else others[2 * count + k] * z)
            weights = axis.normal(centre, others[k], relative.dtype)
            if joint is not None:
                product = joint[..., None] * weights[..., None, :]
                weights = product.reshape(*weights.shape[:-1], -1)
                np.maximum(weights, math.exp(log_floor(weights)), out=weights)
            joint = weights
        return relative if joint is None else joint @ relative


def _mixed(tested: Array, weights: Array) -> tuple[Array, Posteriors]:
    """Sum over the tested parameter, with `weights` shaped ([people,] cells, points)."""
    if weights.ndim == 2:  # one large product is faster than one for each person
        found = (tested.reshape(-1, tested.shape[2]) @ weights.T).reshape(*tested.shape[:2], -1)
    else:
        found = tested @ weights.swapaxes(1, 2)
    return found, lambda posterior: (tested * (posterior / found @ weights)).sum(axis=1)


class WithCovariate(Population):
    """Every centre also moves linearly with a standardised covariate `z`, alike in all groups.

    H0 is that the slope of the parameter `name` is 0. Each group has its own slopes of the others.
    """

    zero_under_h0 = 1

    def __init__(
        self, likelihoods: Likelihoods, name: str, groups: Sequence[Array], z: Array
    ) -> None:
        super().__init__(likelihoods, name, groups)
        self.z, parameter = z, self.axis.parameter
        self.shared = [_sd(parameter, 8), _shift(parameter.widest_sd)]
        self.own = [_centre(parameter, 10)]
        self.own_of_others += [_shift(axis.parameter.widest_sd) for axis in self.others]

    def probabilities(
        self, people: Array, others: Array, shared: Array, own: Array
    ) -> tuple[Array, Posteriors]:
        z, (sd, slope) = self.z[people, None], shared[..., None]
        weights = self._normal(own[0] + slope * z[..., None], sd)
        weights = weights.reshape(len(people), -1, self.axis.points.size)
        return _mixed(self._tested(people, others, z), weights)


class TwoSessions(Population):
    """Everyone played twice. The rows of `likelihoods` are each person's first and second session.

    A person has a level u of the parameter `name`, which is normal between people. Their sessions
    are normal around u − δ/2 and u + δ/2, and H0 is that δ = 0. The other parameters have a centre
    for each session, and are drawn afresh in each.
    """

    zero_under_h0 = 1

    def __init__(self, likelihoods: Likelihoods, name: str) -> None:
        super().__init__(likelihoods, name, [np.arange(len(likelihoods.relative) // 2)])
        parameter = self.axis.parameter
        self.inner = self.axis.points.size
        self.log_peak = self.log_peak.reshape(-1, 2).sum(axis=1)
        self.shared = [_sd(parameter, 7), _shift(parameter.high - parameter.low)]
        self.own = [_centre(parameter, 8), _sd(parameter, 7)]
        self.own_of_others += [_shift(x.parameter.high - x.parameter.low) for x in self.others]

    def probabilities(
        self, people: Array, others: Array, shared: Array, own: Array
    ) -> tuple[Array, Posteriors]:
        (sd, difference), size = shared[..., None], self.axis.points.size
        sessions = []
        for session, z in enumerate((-0.5, 0.5)):
            weights = self._normal(self.axis.points + z * difference, sd).reshape(-1, size)
            sessions.append(_mixed(self._tested(2 * people + session, others, z), weights))
        both, level = sessions[0][0] * sessions[1][0], self._normal(*own)
        np.maximum(both, math.exp(log_floor(both)), out=both)
        found = (both.reshape(-1, size) @ level.T).reshape(*both.shape[:2], -1)

        def posteriors(posterior: Array) -> Array:
            of_level = ((posterior / found).reshape(-1, len(level)) @ level).reshape(both.shape)
            each = [session(of_level * both) for _, session in sessions]
            return np.stack(each, axis=1).reshape(-1, size)

        return found, posteriors
