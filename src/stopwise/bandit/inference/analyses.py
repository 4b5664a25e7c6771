"""Bayes factors for a difference between two groups, from each person's likelihood on a grid.

Group means have uniform priors on the grid: independent under H1, equal under H0. Both analyses
take log likelihoods shaped (studies, groups, people, grid), and `sizes` shaped (groups, looks):
how many of each group's people are in the sample at each look.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Parameter
from stopwise.bandit.inference.hierarchy import Hierarchy, members, normalised

FEWEST = 5
"""The smallest groups in which the default analysis keeps false positives under 1%."""
IN_MEMORY = 6_000_000
"""Looks times pairs of means."""


@dataclass(frozen=True)
class Comparison:
    """The evidence at each look of each study, on the first two axes."""

    log_bf: Array
    difference: Array
    """The posterior of group 2's mean minus group 1's, on `differences`."""


def differences(parameter: Parameter) -> Array:
    """Return every difference between two points of the grid."""
    return np.arange(1 - parameter.grid.size, parameter.grid.size) * parameter.step


def pooled(parameter: Parameter, log_likelihood: Array, sizes: Array) -> Comparison:
    """Everyone in a group has the same value (Schreiber et al., 2026).

    With L a group's joint likelihood, BF10 = ΣL₁ · ΣL₂ / (grid · ΣL₁L₂).
    """
    from scipy.fft import irfft, next_fast_len, rfft

    points = parameter.grid.size
    joint = members(sizes, log_likelihood.shape[2]) @ log_likelihood
    joint -= joint.max(axis=-1, keepdims=True)
    joint = joint.astype(np.float32)  # seven digits are plenty, once the peak is at 0
    each, log_each = normalised(joint)
    log_bf = log_each.sum(axis=1) - normalised(joint.sum(axis=1))[1] - math.log(points)
    length = next_fast_len(2 * points, real=True)
    spectrum = rfft(each[:, 0, :, ::-1], length) * rfft(each[:, 1], length)
    difference = irfft(spectrum, length)[..., : 2 * points - 1]
    return Comparison(log_bf.astype(float), np.maximum(difference, 0))


def hierarchical(parameter: Parameter, log_likelihood: Array, sizes: Array) -> Comparison:
    """People vary around their group's mean μ, with an sd s that the groups share.

    With G(μ, s) a group's joint likelihood, BF10 = Σₛ ΣG₁ · ΣG₂ / (grid · Σₛ ΣG₁G₂).
    """
    points = parameter.grid.size
    log_bf = np.empty((len(log_likelihood), sizes.shape[1]))
    difference = np.zeros((*log_bf.shape, 2 * points - 1), np.float32)
    for study, people in enumerate(log_likelihood):
        hierarchy = Hierarchy.of(parameter, people)
        for looks in _runs(sizes.sum(axis=0), min(64, IN_MEMORY // points**2)):
            apart, together = hierarchy.posteriors(sizes[:, looks])
            log_bf[study, looks] = apart.log_sum - together.log_sum - math.log(points)
            lowest, found = apart.difference()
            begin = lowest + points - 1
            difference[study, looks, begin : begin + found.shape[1]] = found
    return Comparison(log_bf, difference)


ANALYSES: dict[str, Callable[[Parameter, Array, Array], Comparison]] = {
    "hierarchical": hierarchical,
    "pooled": pooled,
}


def _runs(totals: Array, most: int) -> list[slice]:
    """Group the looks whose posteriors are alike enough to share a window."""
    runs, end = [], len(totals)
    while end:
        begin = max(end - most, int(np.searchsorted(totals, totals[end - 1] / 2.7)))
        runs.append(slice(begin, end))
        end = begin
    return runs
