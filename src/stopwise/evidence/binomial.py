"""The binomial test."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from stopwise.arrays import Array, Numeric
from stopwise.errors import probability
from stopwise.evidence.effect import PRIOR, EffectTest, p_of_tails
from stopwise.models.counts import BinomialModel
from stopwise.numerics import beta
from stopwise.numerics.repeats import once_each
from stopwise.priors import Beta, Point, Prior


@dataclass(frozen=True)
class Binomial(EffectTest):
    """Test whether the probability of success equals `null`.

    Parameters
    ----------
    prior : Prior
        The effects that H1 expects; by default Beta(1, 1).
    alternative : {"two-sided", "greater", "less"}
        Which way H1 points.
    null : float
        The probability of success under H0.
    null_interval : (float, float), optional
        Makes H0 this range of effects.
    original : mapping, optional
        The statistics of an earlier study, whose posterior becomes the prior.

    Examples
    --------
    >>> round(math.exp(Binomial().log_bf(successes=59, n=189)), 2)
    72693.59
    """

    name = "binomial"
    title = "binomial test"
    statistics: ClassVar[Mapping[str, str]] = {
        "successes": "The number of successes.",
        "n": "The number of trials.",
    }
    priors = (Beta, Point)
    model = BinomialModel()

    prior: Prior = field(default=Beta(), metadata=PRIOR)
    null: float = field(default=0.5, metadata={"help": "The probability of success under H0."})

    def __post_init__(self) -> None:
        vars(self)["null"] = probability("null", self.null)
        if isinstance(self.prior, Point):
            probability("location", self.prior.location)
        super().__post_init__()

    @property
    def no_effect(self) -> float:
        return self.null

    @property
    def small_distance(self) -> float:
        """The way from the null to Cohen's h = 0.2."""
        angle = math.asin(math.sqrt(self.null_effect)) + 0.1 * self.direction
        return abs(math.sin(min(max(angle, 0), math.pi / 2)) ** 2 - self.null_effect)

    @property
    def mirrored(self) -> bool:
        return self.null == 0.5 and super().mirrored

    def log_bf(self, successes: ArrayLike, n: ArrayLike) -> Array:
        """Return log BF10 for `successes` in `n` trials."""
        return once_each(self._log_bf_of_counts, self.model.checked(successes, n))

    def _log_bf_of_counts(self, successes: Array, n: Array) -> Array:
        """With a beta prior, BF10 is the posterior odds of H1 to H0 over the prior odds."""
        if isinstance(self.prior, Point):
            p, null = self.prior.location, self.null
            return successes * math.log(p / null) + (n - successes) * math.log((1 - p) / (1 - null))
        if not self._conjugate:
            return self.log_bf_from(self.model.likelihood(successes, n))
        a, b, prior_log_odds = self._conjugate
        return self._log_odds(a + successes, b + (n - successes)) - prior_log_odds

    @cached_property
    def _conjugate(self) -> tuple[float, float, Array] | None:
        """The shapes of a beta prior after any `original` study, and its `_log_odds`."""
        if not isinstance(prior := self.stated_prior, Beta):
            return None
        hits, trials = (self.original or {}).get("successes", 0), (self.original or {}).get("n", 0)
        a, b = prior.a + hits, prior.b + (trials - hits)
        return a, b, self._log_odds(a, b)

    def _log_odds(self, a: Numeric, b: Numeric) -> Array:
        """Return Beta(a, b)'s mass in H1 over its mass, or its density, in H0."""
        h1 = reduce(np.logaddexp, [beta.log_between(*part, a, b) for part in self._h1.support])
        if self.null_interval:
            return h1 - beta.log_between(*self.null_interval, a, b)
        return h1 - beta.log_density(self.null, a, b)

    def p_against_point(self, successes: ArrayLike, n: ArrayLike) -> Array:
        """Return the exact p-value."""
        k, n = self.model.checked(successes, n)
        above = special.betainc(k, n - k + 1, self.null)
        below = special.betainc(n - k, k + 1, 1 - self.null)
        return p_of_tails(below, above, self.side)

    def widened(self, factor: float) -> Self:
        """A point prior moves away from the null, on the scale of log odds."""
        if not isinstance(self.prior, Point):
            return super().widened(factor)
        null, point = special.logit([self.null, self.prior.location])
        return replace(self, prior=Point(special.expit(null + factor * (point - null))))
