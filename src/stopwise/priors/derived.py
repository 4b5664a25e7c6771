"""Priors made from others: restricted to a region, or updated by an earlier study."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from stopwise.arrays import Array, Numeric
from stopwise.priors.base import WHOLE_LINE, Interval, Prior, Region, Standardised
from stopwise.priors.integrals import Likelihood, log_integrals, posterior_quantiles
from stopwise.priors.links import Link


def overlap(first: Region, second: Region) -> Region:
    """Return what two regions have in common."""
    pairs = ((max(a, c), min(b, d)) for a, b in first for c, d in second)
    return tuple((lower, upper) for lower, upper in pairs if lower < upper)


@dataclass(frozen=True)
class Restricted(Prior):
    """The part of `base` within `region`, renormalised."""

    base: Prior
    region: Region

    @cached_property
    def support(self) -> Region:
        return overlap(self.base.support, self.region)

    @cached_property
    def _log_masses(self) -> Array:
        return np.array([self.base.log_mass(*interval) for interval in self.support])

    @cached_property
    def log_share(self) -> float:
        """The log of the mass that `base` has in the region."""
        return float(np.logaddexp.reduce(self._log_masses))

    def __str__(self) -> str:
        if self.support == self.base.support:
            return str(self.base)
        return f"{self.base} within {' or '.join(f'({a:g}, {b:g})' for a, b in self.support)}"

    def logpdf(self, x: Array) -> Array:
        inside = np.any([(lower <= x) & (x <= upper) for lower, upper in self.support], axis=0)
        return np.where(inside, self.base.logpdf(x) - self.log_share, -np.inf)

    def cdf(self, x: Numeric) -> Array:
        def below(end: float) -> float:
            part = Restricted(self.base, overlap(self.region, ((-math.inf, end),)))
            return math.exp(part.log_share - self.log_share)

        return np.vectorize(below, otypes=[float])(x)

    def ppf(self, p: Numeric) -> Array:
        shares, p = np.exp(self._log_masses - self.log_share), np.asarray(p, dtype=float)
        starts, found = np.cumsum(shares) - shares, np.empty(p.shape)
        piece = starts[1:].searchsorted(p)
        for index in np.unique(piece).tolist():
            within = np.clip((p[piece == index] - starts[index]) / shares[index], 0, 1)
            found[piece == index] = self.base.ppf_within(within, *self.support[index])
        return found[()]


class LikelihoodModel(Protocol):
    """Gives the likelihood of one effect, from a sample's statistics."""

    def likelihood(self, *args: Any, **statistics: Any) -> Likelihood: ...


class FrozenStatistics(dict[str, float]):
    """The statistics of one study, as part of a value that can be hashed."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


@dataclass(frozen=True)
class Updated(Prior):
    """The posterior that `base` leads to, given a study's `statistics` and effects `within`."""

    base: Prior
    model: LikelihoodModel
    statistics: FrozenStatistics
    within: Interval

    @cached_property
    def support(self) -> Region:
        return overlap(self.base.support, (self.within,))

    def __str__(self) -> str:
        study = ", ".join(f"{key} = {value:.6g}" for key, value in self.statistics.items())
        return f"{self.base} updated by an earlier study ({study})"

    def widened(self, factor: float) -> Self:
        return replace(self, base=self.base.widened(factor))

    def _parts(self) -> tuple[Standardised, Likelihood]:
        likelihood = self.model.likelihood(**self.statistics)
        return self.base.standardised(likelihood.link), likelihood

    def _log_integral(self, region: Region) -> float:
        return np.logaddexp.reduce(log_integrals(*self._parts(), region)) if region else -math.inf

    @cached_property
    def _log_total(self) -> float:
        return self._log_integral(self.support)

    def log_mass(self, lower: float, upper: float) -> float:
        return self._log_integral(overlap(self.support, ((lower, upper),))) - self._log_total

    def ppf_within(self, p: Array, lower: float, upper: float) -> Array:
        region, p = overlap(self.support, ((lower, upper),)), np.clip(p, 1e-15, 1 - 1e-15)
        return posterior_quantiles(*self._parts(), region, p.ravel()).reshape(p.shape)[()]

    def ppf(self, p: Numeric) -> Array:
        return self.ppf_within(np.asarray(p), *WHOLE_LINE)

    def cdf(self, x: Numeric) -> Array:
        below = np.vectorize(lambda end: self.log_mass(-math.inf, end), otypes=[float])
        return np.minimum(np.exp(below(x)), 1)

    def logpdf(self, x: Array) -> Array:
        link = self._parts()[1].link
        theta, prior = link.forward(np.clip(x, *self.within)), self.standardised(link)
        log_density = prior.log_density((theta - prior.location) / prior.scale)
        inside = (self.within[0] <= x) & (x <= self.within[1])
        return np.where(
            inside, log_density - link.log_slope(theta) - math.log(prior.scale), -np.inf
        )

    @cached_property
    def _location_and_scale(self) -> tuple[float, float]:
        low, middle, high = self._parts()[1].link.forward(self.ppf(np.array([0.16, 0.5, 0.84])))
        return middle, (high - low) / 2

    def standardised(self, link: Link) -> Standardised:
        (base, likelihood), (location, scale) = self._parts(), self._location_and_scale
        if link is not likelihood.link:
            return super().standardised(link)
        constant, row = math.log(scale / base.scale) - self._log_total, np.zeros(1, dtype=int)

        def log_density(z: Array) -> Array:
            before = base.log_density((location - base.location + scale * z) / base.scale)
            return before + likelihood.log_ratio(location + scale * z, row) + constant

        return Standardised(location, scale, log_density, np.array([-2.6, -1.6, 0, 1.6, 2.6]))
