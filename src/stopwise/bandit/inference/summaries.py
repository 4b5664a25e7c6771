"""Summaries of posteriors on an evenly spaced grid, which runs along the last axis."""

from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Parameter
from stopwise.bandit.inference.analyses import differences
from stopwise.bandit.inference.hierarchy import normalised

LEVEL = 0.95
PRIOR_SCALES = np.array([0.1, 0.3, 1])
"""The scales of the other priors on the difference, relative to the parameter's typical range."""


@dataclass(frozen=True)
class Estimate:
    """Posterior means and medians, with 95% highest-density intervals."""

    mean: Array
    median: Array
    lower: Array
    upper: Array

    @classmethod
    def of(cls, posterior: Array, grid: Array) -> "Estimate":
        return cls(posterior @ grid, median(posterior, grid), *hpd(posterior, grid))

    @classmethod
    def from_likelihood(cls, log_likelihood: Array, parameter: Parameter) -> "Estimate":
        return cls.of(normalised(log_likelihood)[0], parameter.grid)


def hpd(posterior: Array, grid: Array) -> tuple[Array, Array]:
    """Return the lowest and highest of the most probable values that together hold 95%."""
    rising = np.sort(posterior, axis=-1)
    left_out = (rising.cumsum(axis=-1) <= 1 - LEVEL).argmin(axis=-1)
    inside = posterior >= np.take_along_axis(rising, left_out[..., None], axis=-1)
    return grid[inside.argmax(axis=-1)], grid[::-1][inside[..., ::-1].argmax(axis=-1)]


def best_coverage(posterior: Array, steps: int) -> Array:
    """Return the most probability that an interval `steps` long can hold."""
    below = posterior.cumsum(axis=-1)
    steps = min(steps, below.shape[-1] - 1)
    later = (below[..., steps + 1 :] - below[..., : -steps - 1]).max(axis=-1, initial=0)
    return np.maximum(later, below[..., steps]).clip(max=1)


def median(posterior: Array, grid: Array) -> Array:
    """Return the median, with each point's probability spread over its step."""
    below = posterior.cumsum(axis=-1)
    at = (below >= 0.5).argmax(axis=-1)[..., None]
    past = (np.take_along_axis(below, at, -1) - 0.5) / np.take_along_axis(posterior, at, -1)
    return (grid[at] + (0.5 - past) * (grid[1] - grid[0]))[..., 0].clip(grid[0], grid[-1])


def prior_scales(parameter: Parameter) -> Array:
    return PRIOR_SCALES * np.ptp(parameter.usual)


def under_other_priors(parameter: Parameter, log_bf: Array, difference: Array) -> Array:
    """Return log BF10 under Cauchy priors on the difference, with `prior_scales` on a last axis.

    Uniform group means imply a triangular prior π on their difference. Replacing it by π′
    multiplies BF10 by the posterior mean of π′/π.
    """
    d = differences(parameter)[:, None]
    triangle = d[-1] + parameter.step - abs(d)
    cauchy = 1 / (1 + (d / prior_scales(parameter)) ** 2)
    ratio = (cauchy / cauchy.sum(axis=0)) / (triangle / triangle.sum())
    return log_bf[..., None] + np.log(difference @ ratio.astype(difference.dtype))
