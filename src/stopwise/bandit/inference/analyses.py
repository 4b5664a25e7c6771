"""The evidence that two groups differ, at every look of many simulated studies.

Both analyses take the likelihoods of each study's first and second group in turn, and the n per
group at each look. The groups' centres have uniform priors: independent under H1, equal under H0.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Parameter
from stopwise.bandit.inference.estimates import pooled_evidence
from stopwise.bandit.inference.hierarchy import integrate
from stopwise.bandit.inference.likelihoods import Likelihoods
from stopwise.bandit.inference.populations import Population
from stopwise.bandit.inference.summaries import differences

FEWEST = 5
"""The smallest groups in which the default analysis keeps false positives under 1%."""
GROWTH, MOST_LOOKS = 2.2, 32
"""Looks share a mesh if their n differ by at most this factor, and they are at most so many."""


class GroupEvidence(NamedTuple):
    """The evidence at each look of each study, on the first two axes."""

    log_bf: Array
    difference: Array
    """The posterior of group 2's centre minus group 1's, on `differences`."""


def pooled(likelihoods: Likelihoods, name: str, looks: Array) -> GroupEvidence:
    """Everyone in a group has the same value, on the grid (Schreiber et al., 2026)."""
    from scipy.fft import irfft, next_fast_len, rfft

    grid = likelihoods.axes[name].parameter.grid
    joint = _members(looks) @ likelihoods.profiles(name, grid).reshape(-1, 2, looks[-1], grid.size)
    joint -= joint.max(axis=-1, keepdims=True)
    # Seven digits are plenty, once the peak is at 0.
    (first, second), log_bf = pooled_evidence(joint.astype(np.float32).swapaxes(0, 1))
    length = next_fast_len(2 * grid.size, real=True)
    difference = irfft(rfft(first[..., ::-1], length) * rfft(second, length), length)
    return GroupEvidence(log_bf.astype(float), np.maximum(difference[..., : 2 * grid.size - 1], 0))


def hierarchical(likelihoods: Likelihoods, name: str, looks: Array) -> GroupEvidence:
    """People vary around their group's centre, in every free parameter."""
    parameter, size = likelihoods.axes[name].parameter, 2 * looks[-1]
    log_bf = np.empty((len(likelihoods) // size, looks.size))
    difference = np.empty((*log_bf.shape, differences(parameter).size), np.float32)
    groups = np.split(np.arange(size), 2)
    for study in range(len(log_bf)):
        population = Population(likelihoods[study * size : (study + 1) * size], name, groups)
        mesh = population.on_priors()
        for run in _runs(looks):
            counted = [_members(looks[run])] * 2
            h1 = integrate(population, counted, mesh)
            h0 = integrate(population, counted, (mesh := h1.next_mesh).under_h0())
            log_bf[study, run] = h1.log_marginal - h0.log_marginal
            difference[study, run] = _on_grid(parameter, *h1.difference())
    return GroupEvidence(log_bf, difference)


ANALYSIS_FUNCTIONS = {"hierarchical": hierarchical, "pooled": pooled}


def _members(looks: Array) -> Array:
    """Return 1 for the people who are in the sample at each look, and 0 for the others."""
    return (np.arange(looks[-1]) < looks[:, None]).astype(float)


def _runs(looks: Array) -> Iterator[slice]:
    end = 0
    while (begin := end) < looks.size:
        end = min(begin + MOST_LOOKS, int(looks.searchsorted(looks[begin] * GROWTH, "right")))
        yield slice(begin, end)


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
