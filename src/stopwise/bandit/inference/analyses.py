"""The evidence that two groups differ, at every look of many simulated studies.

Both analyses take log likelihoods shaped (studies, 2, people, nodes), and the n per group at each
look. The groups' centres have uniform priors: independent under H1, equal under H0.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Parameter
from stopwise.bandit.inference.hierarchy import Mesh, integrate
from stopwise.bandit.inference.populations import Population
from stopwise.bandit.inference.space import Space, normalised
from stopwise.bandit.inference.summaries import differences

FEWEST = 5
"""The smallest groups in which the default analysis keeps false positives under 1%."""
GROWTH, MOST_LOOKS = 2.2, 32
"""Looks share a mesh if their n differ by at most this factor, and they are at most so many."""


@dataclass(frozen=True)
class Comparison:
    """The evidence at each look of each study, on the first two axes."""

    log_bf: Array
    difference: Array
    """The posterior of group 2's centre minus group 1's, on `differences`."""


def pooled(space: Space, name: str, log_likelihood: Array, looks: Array) -> Comparison:
    """Everyone in a group has the same value, on the grid (Schreiber et al., 2026).

    With L a group's joint likelihood, BF10 = ΣL₁ · ΣL₂ / (grid · ΣL₁L₂).
    """
    from scipy.fft import irfft, next_fast_len, rfft

    grid = space.axes[name].parameter.grid
    people = space.profiles(log_likelihood.reshape(-1, space.size), name, grid)
    joint = _members(looks) @ people.reshape(*log_likelihood.shape[:3], -1)
    joint -= joint.max(axis=-1, keepdims=True)
    joint = joint.astype(np.float32)  # seven digits are plenty, once the peak is at 0
    each, log_each = normalised(joint)
    log_bf = log_each.sum(axis=1) - normalised(joint.sum(axis=1))[1] - math.log(grid.size)
    length = next_fast_len(2 * grid.size, real=True)
    spectrum = rfft(each[:, 0, :, ::-1], length) * rfft(each[:, 1], length)
    difference = irfft(spectrum, length)[..., : 2 * grid.size - 1]
    return Comparison(log_bf.astype(float), np.maximum(difference, 0))


def hierarchical(space: Space, name: str, log_likelihood: Array, looks: Array) -> Comparison:
    """People vary around their group's centre, in every free parameter."""
    parameter = space.axes[name].parameter
    log_bf = np.empty((len(log_likelihood), looks.size))
    difference = np.empty((*log_bf.shape, differences(parameter).size), np.float32)
    groups = list(np.arange(2 * looks[-1]).reshape(2, -1))
    for study, people in enumerate(log_likelihood):
        population = Population(space.likelihoods(people.reshape(-1, space.size)), name, groups)
        mesh = Mesh.on_priors(population)
        for run in _runs(looks):
            counted = [_members(looks[run])] * 2
            h1, mesh = integrate(population, counted, mesh)
            h0, _ = integrate(population, counted, mesh.under_h0(population))
            log_bf[study, run] = h1.log_marginal - h0.log_marginal
            difference[study, run] = _on_grid(parameter, *h1.difference())
    return Comparison(log_bf, difference)


ANALYSES: dict[str, Callable[[Space, str, Array, Array], Comparison]] = {
    "hierarchical": hierarchical,
    "pooled": pooled,
}


def _members(looks: Array) -> Array:
    """Return 1 for the people who are in the sample at each look, and 0 for the others."""
    return (np.arange(looks[-1]) < looks[:, None]).astype(float)


def _runs(looks: Array) -> list[slice]:
    runs, begin = [], 0
    while begin < looks.size:
        end = min(begin + MOST_LOOKS, int(np.searchsorted(looks, looks[begin] * GROWTH, "right")))
        runs.append(slice(begin, end))
        begin = end
    return runs


def _on_grid(parameter: Parameter, values: Array, mass: Array) -> Array:
    """Move each look's `mass` at the `values` of two crossed grids to `differences`.

    Sharing each mass between the nearest two points of a lattice as wide as the coarser grid leaves
    no ripple, and the square root of that density is smooth enough to interpolate. The two steps
    add a variance of about width² / 4, which a filter takes away.
    """
    width = max(abs(values[0, 0] - values[0, 1]), abs(values[0, 0] - values[1, 0]))
    width = max(width, parameter.step / 2)
    below, past = np.divmod(values.ravel() / width, 1)
    at = (below - below.min()).astype(int) + 1
    size = at.max() + 3
    points, grid = (below.min() - 1 + np.arange(size)) * width, differences(parameter)
    found = np.empty((len(mass), grid.size))
    for row, look in zip(found, mass.reshape(len(mass), -1), strict=True):
        shared = np.bincount(at, look * (1 - past), size) + np.bincount(at + 1, look * past, size)
        sharp = np.convolve(shared, [-1 / 8, 5 / 4, -1 / 8], "same").clip(0)
        row[:] = np.interp(grid, points, np.sqrt(sharp)) ** 2
    return found / found.sum(axis=1, keepdims=True)
