"""Summaries of posteriors, which run along the last axis."""

from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Parameter
from stopwise.bandit.inference.axes import midpoints

LEVEL = 0.95
PRIOR_SCALES = np.array([0.1, 0.3, 1])
"""The scales of the other priors on the difference, relative to the parameter's typical range."""
QUANTILE_COUNT = 1_000


@dataclass(frozen=True)
class Estimate:
    """Posterior means and medians, with the shortest 95% intervals."""

    mean: Array
    median: Array
    lower: Array
    upper: Array

    @classmethod
    def of(cls, draws: Array) -> "Estimate":
        rising = np.sort(draws, axis=-1)
        span = round(LEVEL * rising.shape[-1])
        at = (rising[..., span:] - rising[..., :-span]).argmin(axis=-1)[..., None]
        lower, upper = (np.take_along_axis(rising, k, -1)[..., 0][()] for k in (at, at + span))
        return cls(rising.mean(axis=-1), np.median(rising, axis=-1), lower, upper)


def quantiles(mass: Array, edges: Array, count: int = QUANTILE_COUNT) -> Array:
    """Return evenly spaced quantiles of each row of `mass`, which is uniform between `edges`."""
    levels, below = midpoints(count), np.pad(mass, ((0, 0), (1, 0))).cumsum(axis=1)
    return np.array([np.interp(levels * row[-1], row, edges) for row in below])


def truncated_moments(centre: Array, sd: Array, ends: tuple[float, float]) -> tuple[Array, Array]:
    """Return the mean and variance of normal distributions that are truncated to `ends`.

    With the ends at a and b in sds, and h = φ / (Φ(b) − Φ(a)), the standardised mean is
    h(a) − h(b), and the second moment 1 + a·h(a) − b·h(b).
    """
    from scipy.special import log_ndtr

    (low, high), sd = np.clip(ends, -1e12, 1e12), np.maximum(sd, 1e-12)
    centre = np.clip(centre, low - 1e3 * sd, high + 1e3 * sd)
    a, b = (low - centre) / sd, (high - centre) / sd
    near, far = log_ndtr(np.minimum(b, -a)), log_ndtr(np.minimum(a, -b))  # in the lower tail
    log_norm = near + np.log(-np.expm1(far - near)) + np.log(2 * np.pi) / 2
    at_a, at_b = (np.exp(-x * x / 2 - log_norm) for x in (a, b))
    variance = np.maximum(1 + a * at_a - b * at_b - (at_a - at_b) ** 2, 0)
    return centre + sd * (at_a - at_b), sd**2 * variance


def differences(parameter: Parameter) -> Array:
    """Return every difference between two points of the parameter's grid."""
    return np.arange(1 - parameter.grid.size, parameter.grid.size) * parameter.step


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


def prior_scales(parameter: Parameter) -> Array:
    return PRIOR_SCALES * np.ptp(parameter.usual)


def under_other_priors(parameter: Parameter, log_bf: Array, difference: Array) -> Array:
    """Return log BF10 under Cauchy priors on the difference, with `prior_scales` on a last axis.

    `difference` is its posterior on `differences`. Uniform centres imply a triangular prior π on
    it. Replacing that by π′ multiplies BF10 by the posterior mean of π′/π.
    """
    d = differences(parameter)[:, None]
    triangle = d[-1] + parameter.step - abs(d)
    cauchy = 1 / (1 + (d / prior_scales(parameter)) ** 2)
    ratio = (cauchy / cauchy.sum(axis=0)) / (triangle / triangle.sum())
    return log_bf[..., None] + np.log(difference @ ratio.astype(difference.dtype))
