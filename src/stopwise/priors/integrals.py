"""Integrals of a likelihood over a prior.

They run over w, with θ = location + scale · sinh(w − centre) and the centre such that θ = 0 at
w = 0. In w the prior has width 1 and short tails, however narrow or heavy-tailed it is.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array
from stopwise.numerics.quadrature import RUNGS, LogIntegrand, log_integral, quantiles
from stopwise.priors.base import Region, Standardised
from stopwise.priors.links import IDENTITY, Link

LogRatio = Callable[[Array, Array], Array]
_FAR = 1e5
"""On a log or logit scale, every prior has ended this far out."""
_BOTH_WAYS = np.array([-1.0, 1.0])


class Likelihood(NamedTuple):
    """The likelihood of an effect, on the scale θ of `link`, in many samples: one is a row."""

    log_ratio: LogRatio
    """By θ and row. It is 0 at θ = 0, unless the likelihood is not `relative_to_zero`."""
    peak: Array
    """About where it is highest; this has the shape of the samples."""
    width: Array
    """About its standard deviation."""
    link: Link = IDENTITY
    reach: Array | None = None
    """How far from the peak it is negligible, if that is not 12 widths; infinite if never."""
    kink: Array | None = None
    """Where it has a corner at 0 that is far narrower than its peak, how wide that is."""
    relative_to: Callable[[float], LogRatio] | None = None
    """Gives `log_ratio` relative to its value at some θ, if that keeps more digits there."""
    relative_to_zero: bool = True

    def at(self, effect: float) -> Array:
        """Return `log_ratio` at one effect."""
        if effect == 0 and self.relative_to_zero:
            return np.zeros(self.peak.shape)
        theta = np.full(self.peak.size, self.link.forward(np.array(effect)))
        return self.log_ratio(theta, np.arange(theta.size)).reshape(self.peak.shape)


def log_integrals(prior: Standardised, likelihood: Likelihood, region: Region) -> Array:
    """Return log ∫ prior × likelihood over each interval of `region`, on a new first axis."""
    size, log_f = likelihood.peak.size, _integrand(prior, likelihood.log_ratio)
    found = log_integral(lambda w, row: log_f(w, row % size), _edges(prior, likelihood, region))
    return found.reshape(len(region), *likelihood.peak.shape)


def posterior_quantiles(
    prior: Standardised, likelihood: Likelihood, region: Region, probabilities: Array
) -> Array:
    """Return quantiles of the effect within `region`, given one sample."""
    link, log_ratio = likelihood.link, likelihood.log_ratio
    limits = link.forward(np.array(region))
    if likelihood.relative_to:
        peak = likelihood.peak.item()
        nearest = np.clip(peak, *limits.T)
        log_ratio = likelihood.relative_to(nearest[np.abs(nearest - peak).argmin()])
    log_f = _integrand(prior, log_ratio)
    edges = _edges(prior, likelihood, region)
    gaps = list(zip(edges.max(axis=1)[:-1], edges.min(axis=1)[1:], strict=True))

    def within_region(w: Array, row: Array) -> Array:
        values = log_f(w, row)
        for start, end in gaps:
            values[(start < w) & (w < end)] = -np.inf
        return values

    return link.inverse(_theta(prior, quantiles(within_region, edges, probabilities)))


def _theta(prior: Standardised, w: Array) -> Array:
    """Written as a product, values near 0 keep their digits however far away the prior lies."""
    centre = math.asinh(prior.location / prior.scale)
    return 2 * prior.scale * np.sinh(w / 2) * np.cosh(w / 2 - centre)


def _integrand(prior: Standardised, log_ratio: LogRatio) -> LogIntegrand:
    centre = math.asinh(prior.location / prior.scale)

    def log_f(w: Array, row: Array) -> Array:
        v = w - centre
        return log_ratio(_theta(prior, w), row) + prior.log_density(np.sinh(v)) + np.log(np.cosh(v))

    return log_f


def _edges(prior: Standardised, likelihood: Likelihood, region: Region) -> Array:
    """Return the limits and the break points in w, for each interval and then each row."""
    lower, upper = _limits(likelihood.link, region)
    peak, width = likelihood.peak.reshape(-1, 1), likelihood.width.reshape(-1, 1)
    stated = likelihood.reach
    reach = 12 * width if stated is None else np.where(stated < np.inf, stated, _FAR).reshape(-1, 1)

    def within(theta: Array) -> Array:
        return np.minimum(np.maximum(theta, lower), upper)

    # The posterior lies between the two peaks, give or take the reach of the likelihood.
    ends = within(_BOTH_WAYS * np.maximum(_BOTH_WAYS * peak, _BOTH_WAYS * prior.location))
    # If its peak is outside the interval, the likelihood falls steeply from the nearer end.
    highest = within(peak)
    parts = [
        ends + _BOTH_WAYS * reach,
        highest + RUNGS * width / (1 + abs(highest - peak) / width / 2),
    ]
    if likelihood.kink is not None:
        kink = likelihood.kink.reshape(-1, 1)
        parts.append(np.where(kink, kink * _BOTH_WAYS, highest))
    theta = within(np.concatenate(parts, axis=-1)).reshape(
        len(region) * peak.size, -1 if peak.size else 2
    )
    centre = math.asinh(prior.location / prior.scale)
    v = np.arcsinh((theta - prior.location) / prior.scale)
    w = 2 * np.arcsinh(theta / (2 * prior.scale * np.cosh((v - centre) / 2)))
    edges = np.concatenate([w, np.zeros((len(w), 1)) + (centre + prior.edges)], axis=1)
    return np.minimum(np.maximum(edges, w[:, :1]), w[:, 1:2])


@lru_cache(maxsize=64)
def _limits(link: Link, region: Region) -> tuple[Array, Array]:
    """Return the lower and the upper ends of a region as θ, shaped (intervals, 1, 1)."""
    return tuple(link.forward(np.array(region, dtype=float)).T[..., None, None])
