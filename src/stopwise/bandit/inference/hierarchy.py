"""The posterior of group means μ and of the sd s between people, on their grids.

With w the normal density normalised on the grid and lᵢ a person's likelihood, a group's joint
likelihood is G(μ, s) = Πᵢ Σ w(· | μ, s) lᵢ. It is narrow, so it is evaluated in a window only: a
sketch at a few cells places the window, which then widens until its edges are negligible.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Parameter
from stopwise.errors import AccuracyError

SPREADS = np.arange(50) + 0.5
"""The values of s, in steps of the grid. Its prior is uniform on them."""
TIERS = (0, 5, 12, SPREADS.size)
FLOOR = -345
"""The log of the smallest weight or likelihood, so that a product of two does not underflow."""
REACH = 4.2
"""How many posterior sds a window extends at first."""
NEGLIGIBLE = 1e-4
"""The most posterior probability on a window's edge."""


def widest_sd(parameter: Parameter) -> float:
    """Return the upper end of the prior on the sd between people."""
    return SPREADS.size * parameter.step


@dataclass(frozen=True)
class Posterior:
    """The joint posterior of the sd and each group's mean, in a window. Looks come first."""

    window: Array
    """Rows of (begin, end): the sd, then each mean."""
    log_sum: Array
    spread: Array
    given_spread: list[Array]
    """Each mean's posterior given the sd, shaped (looks, sds, means)."""
    least: float
    """The lowest log likelihood of anyone at the posterior's mode, relative to their best."""

    def marginals(self) -> list[Array]:
        """Return the posterior of the sd, then of each mean."""
        return [self.spread, *((self.spread[:, None] @ x)[:, 0] for x in self.given_spread)]

    def difference(self) -> tuple[int, Array]:
        """Return the lowest difference of two means, in steps, and the posterior from there."""
        first, second = self.given_spread
        looks, rows, columns = len(first), first.shape[2], second.shape[2]
        # Rows one cell too long put each diagonal of the joint posterior in a column.
        joint = np.zeros((looks, rows, rows + columns))
        weighted = first[..., ::-1] * self.spread[..., None]
        np.matmul(weighted.transpose(0, 2, 1), second, out=joint[..., :columns])
        sheared = joint.reshape(looks, -1)[:, :-rows].reshape(looks, rows, -1)
        return self.window[2, 0] - self.window[1, 1] + 1, sheared.sum(axis=1)


@dataclass(frozen=True)
class _Mesh:
    """The weights w, by tiers of the sd.

    A wide normal density is the convolution of two narrower ones, and a sum over widely spaced
    points gives that convolution to 1e-6 of its value, even far out in the tails. So each tier
    blurs the likelihoods once, onto few points, and its weights finish the blur.
    """

    blur: Array
    """Shaped (grid, the points of all tiers but the first, which is not blurred)."""
    points: list[slice]
    weights: list[Array]
    """Shaped (the tier's sds, means, the tier's points)."""
    sketch: list[Array]
    """The weights at a few cells, shaped (the tier's points, cells)."""
    to_spreads: Array
    """Interpolates from the sketch's sds to all of them, as `to_means` does for the means."""
    to_means: Array


@functools.lru_cache(maxsize=4)
def _mesh(size: int, positive: bool) -> _Mesh:
    grid = np.arange(size)
    blurs, weights = [], []
    for begin, end in itertools.pairwise(TIERS):
        width = SPREADS[begin] / np.sqrt(2) if begin else 0
        points = np.arange(-4 * width, size + 4 * width, 0.8 * width) if begin else grid
        blurs.append(_bell(grid, points, width) if begin else np.eye(size))
        rest = _bell(grid, points, np.sqrt(SPREADS[begin:end, None, None] ** 2 - width**2))
        weights.append(rest / (rest @ blurs[-1].sum(axis=0))[..., None])
    ends = np.cumsum([0, *(blur.shape[1] for blur in blurs)])
    # Posteriors are narrow where the sd, or a positive parameter, is small.
    spreads = np.arange(8) ** 2
    means = np.unique(np.linspace(0, 1, 25) ** (1 + positive) * (size - 1) // 1).astype(int)
    return _Mesh(
        np.hstack(blurs[1:]),
        list(itertools.starmap(slice, itertools.pairwise(ends))),
        weights,
        [
            w[np.isin(np.arange(len(w)) + first, spreads)][:, means].reshape(-1, w.shape[2]).T
            for first, w in zip(TIERS, weights, strict=False)
        ],
        np.array([np.interp(range(SPREADS.size), spreads, x) for x in np.eye(spreads.size)]),
        np.array([np.interp(grid, means, x) for x in np.eye(means.size)]),
    )


def _bell(means: Array, points: Array, sd: Array | float) -> Array:
    return np.exp(np.maximum(-(((points - means[:, None]) / sd) ** 2) / 2, FLOOR))


@dataclass(frozen=True)
class Hierarchy:
    """The people of one study, with groups on the first axis."""

    mesh: _Mesh
    likelihood: Array
    """Shaped (groups, people, the points of all tiers)."""
    log_sketch: Array

    @classmethod
    def of(cls, parameter: Parameter, log_likelihood: Array) -> "Hierarchy":
        """Take log likelihoods shaped (groups, people, grid)."""
        mesh = _mesh(parameter.grid.size, parameter.positive)
        sharp = log_likelihood - log_likelihood.max(axis=-1, keepdims=True)
        np.exp(np.maximum(sharp, FLOOR, out=sharp), out=sharp)
        likelihood = np.concatenate([sharp, sharp @ mesh.blur], axis=-1)
        sketch = [
            likelihood[..., points] @ weights
            for points, weights in zip(mesh.points, mesh.sketch, strict=True)
        ]
        return cls(mesh, likelihood, np.log(np.concatenate(sketch, axis=-1)))

    def posteriors(self, sizes: Array) -> tuple[Posterior, Posterior]:
        """Return the posteriors under H1 and H0, for samples of `sizes` (groups, looks)."""
        inside = members(sizes, used := sizes.max())
        people = self.likelihood[:, :used]
        sketch = inside @ self.log_sketch[:, :used]
        sketch = sketch.reshape(*sizes.shape, -1, len(self.mesh.to_means))
        everyone = np.concatenate(people)[None], np.concatenate(inside, axis=1)[None]
        return (
            self._integrate(people, inside, sketch),
            self._integrate(*everyone, sketch.sum(axis=0, keepdims=True)),
        )

    def _integrate(self, people: Array, inside: Array, sketch: Array) -> Posterior:
        window = self._first_window(sketch)
        ends = np.array([SPREADS.size, *[len(self.mesh.blur)] * len(people)])
        while True:
            posterior = self._within(window, people, inside)
            edges = np.array([(x[:, 0].max(), x[:, -1].max()) for x in posterior.marginals()])
            growth = (edges > NEGLIGIBLE) * (np.diff(window) // 3 + 2) * [-1, 1]
            wider = np.minimum(np.maximum(window + growth, 0), ends[:, None])
            if (wider == window).all():
                break
            window = wider
        if posterior.least < FLOOR + 20:
            raise AccuracyError(
                "Someone is so far from the rest of their group that the hierarchical model gives "
                "their choices no probability to speak of. Look for people who chose at random."
            )
        return posterior

    def _first_window(self, sketch: Array) -> Array:
        """Guess the window from log G at a few cells, shaped (groups, looks, sds, means)."""
        best = sketch.max(axis=-1, keepdims=True)
        spread = best.sum(axis=0)
        spread -= spread.max(axis=1, keepdims=True)
        means = (sketch - best + spread).max(axis=(1, 2))
        # Under a normal posterior this distance from the peak is linear, so it interpolates well.
        near = [np.sqrt(-2 * spread.max(axis=0)[:, 0]) @ self.mesh.to_spreads <= REACH]
        near += list(np.sqrt(-2 * means) @ self.mesh.to_means <= REACH)
        margins = [(x.argmax() - 1, x[::-1].argmax() - 1, x.size) for x in near]
        return np.array([(max(low, 0), size - max(high, 0)) for low, high, size in margins])

    def _within(self, window: Array, people: Array, inside: Array) -> Posterior:
        log_spread, given_spread, people_terms = [], [], []
        for group, counted, means in zip(people, inside, window[1:], strict=True):
            each = self._log_each(group, slice(*window[0]), slice(*means))
            log_g = counted @ each.reshape(-1, len(group)).T
            conditional, log_sum = normalised(log_g.reshape(-1, *each.shape[:2]))
            log_spread.append(log_sum)
            given_spread.append(conditional)
            people_terms.append(each)
        spread, log_sum = normalised(np.sum(log_spread, axis=0))
        mode = spread[-1].argmax()
        least = min(
            each[mode, given[-1, mode].argmax()].min()
            for each, given in zip(people_terms, given_spread, strict=True)
        )
        return Posterior(window, log_sum, spread, given_spread, least)

    def _log_each(self, group: Array, spreads: slice, means: slice) -> Array:
        """Return log Σ w lᵢ, shaped (sds, means, people)."""
        tiers = zip(TIERS, self.mesh.points, self.mesh.weights, strict=False)
        parts = [
            weights[max(spreads.start - first, 0) : spreads.stop - first, means] @ group[:, at].T
            for first, at, weights in tiers
            if first < spreads.stop
        ]
        each = np.concatenate(parts)
        return np.log(each, out=each)


def members(sizes: Array, people: int) -> Array:
    """Return 1 for the people who are in each sample, and 0 for the others."""
    return (np.arange(people) < sizes[..., None]).astype(float)


def normalised(log_weight: Array) -> tuple[Array, Array]:
    """Return weights that sum to 1 along the last axis, and the log of their former sum."""
    peak = log_weight.max(axis=-1, keepdims=True)
    weight = log_weight - peak
    np.exp(np.maximum(weight, -30, out=weight), out=weight)
    total = weight.sum(axis=-1, keepdims=True)
    weight /= total
    return weight, (peak + np.log(total))[..., 0]
