"""The comparison of two proportions: the A/B test."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from stopwise.arrays import Array, Numeric
from stopwise.errors import InputError, number, probability
from stopwise.evidence.effect import PRIOR, tail_area
from stopwise.evidence.test import Structure
from stopwise.evidence.units import UnitsTest
from stopwise.models.counts import ProportionsModel
from stopwise.numerics.chebyshev import interpolated
from stopwise.numerics.logistic import Tables, log_marginal_ratio
from stopwise.numerics.repeats import once_each
from stopwise.priors import Normal, Prior, Restricted
from stopwise.priors.base import WHOLE_LINE
from stopwise.priors.integrals import Likelihood


class _Assumed(float):
    """A base rate that the user did not state, from which no rate may be converted."""


@dataclass(frozen=True)
class TwoProportions(UnitsTest):
    """Compare two probabilities of success. "greater" means that group 2 (treatment) is higher.

    The log odds are β − ψ/2 and β + ψ/2, and the effect is the log odds ratio ψ; see Kass and
    Vaidyanathan (1992).

    Parameters
    ----------
    prior : Prior
        The effects that H1 expects; by default Normal(0, 1).
    alternative : {"two-sided", "greater", "less"}
        Which way H1 points.
    ratio : float
        The size of group 2 over that of group 1.
    base_rate : float
        The true probability of success in group 1 (control), for designs; 0.5 if not given.
    treatment_rate : float, optional
        That in group 2. With `base_rate`, it takes the place of `effect`.
    null_difference : (float, float), optional
        The `null_interval` as differences of rates from `base_rate`.
    base_rate_prior : Normal
        The prior on β, the mean log odds, under both hypotheses.
    null_interval : (float, float), optional
        Makes H0 this range of effects.
    original : mapping, optional
        The statistics of an earlier study, whose posterior becomes the prior.

    Examples
    --------
    >>> round(float(TwoProportions().log_bf(successes1=30, n1=74, successes2=29, n2=115)), 5)
    1.06966
    """

    name = "proportions"
    title = "test of two proportions"
    statistics: ClassVar[Mapping[str, str]] = {
        "successes1": "The number of successes in group 1 (control).",
        "n1": "The size of group 1.",
        "successes2": "The number of successes in group 2 (treatment).",
        "n2": "The size of group 2.",
    }
    priors = (Normal,)
    small_distance = 0.36
    nuisance_structure = Structure("the mean log odds", proper_nuisance_prior=True)

    prior: Prior = field(default=Normal(), metadata=PRIOR)
    ratio: float = field(default=1, metadata={"help": "The size of group 2 over that of group 1."})
    base_rate: float | None = field(
        default=None,
        metadata={
            "help": "The true probability of success in group 1 (control), for designs.",
            "automatic": "0.5",
        },
    )
    treatment_rate: float | None = field(
        default=None,
        kw_only=True,
        metadata={"help": "The true probability in group 2 (treatment), in place of the effect."},
    )
    base_rate_prior: Normal = field(
        default=Normal(),
        kw_only=True,
        metadata={"help": "The prior on the mean log odds of success; normal(-3,1) expects 5%."},
    )

    def __post_init__(self) -> None:
        if not isinstance(mean := self.base_rate_prior, Normal) or not (
            abs(mean.location) <= 20 and 0.01 <= mean.scale <= 3
        ):
            raise InputError(
                "`base_rate_prior` must be a normal prior on the log odds, with a location within "
                "±20 and a scale from 0.01 to 3, such as normal(-3,1).",
                "base_rate_prior",
            )
        if isinstance(self.prior, Normal):
            number("location", self.prior.location, -20, 20)
            number("scale", self.prior.scale, 1e-4, 1000)
        vars(self)["ratio"] = number("ratio", self.ratio, 0.001, 1000)
        unstated = self.base_rate is None or isinstance(self.base_rate, _Assumed)
        rate = _Assumed(0.5) if unstated else probability("base_rate", self.base_rate)
        vars(self)["base_rate"] = rate
        if self.treatment_rate is not None:
            self.require_units("treatment_rate")
            vars(self)["treatment_rate"] = probability("treatment_rate", self.treatment_rate)
        super().__post_init__()

    @cached_property
    def model(self) -> ProportionsModel:
        return ProportionsModel(self.ratio, float(self.base_rate or 0.5))

    def require_units(self, argument: str) -> None:
        if isinstance(self.base_rate, _Assumed):
            raise InputError(
                f"`{argument}` needs `base_rate`, the probability of success in the control group.",
                "base_rate",
            )

    def effect_at(self, difference: float, argument: str) -> float:
        base_rate = self.model.base_rate
        if abs(difference) == 1:
            return difference * math.inf
        if not 0 < base_rate + difference < 1:
            raise InputError(
                f"`{argument}` is a difference of rates, and {difference:g} from a `base_rate` of "
                f"{base_rate:g} leaves 0 to 1. Write 10 percentage points as 0.1.",
                argument,
            )
        return float(special.logit(base_rate + difference) - special.logit(base_rate))

    def difference_at(self, effect: Numeric) -> Numeric:
        control, treatment = self.model.rates(effect)
        return treatment - control

    @property
    def stated_effect(self) -> float | None:
        if self.treatment_rate is None:
            return None
        return self.effect_at(self.treatment_rate - self.model.base_rate, "treatment_rate")

    @property
    def _likelihood_model(self) -> "_MarginalLikelihood":
        guide = self.stated_prior if isinstance(self.stated_prior, Normal) else Normal(0, 5)
        return _MarginalLikelihood(guide, self.base_rate_prior)

    def log_bf(
        self, successes1: ArrayLike, n1: ArrayLike, successes2: ArrayLike, n2: ArrayLike
    ) -> Array:
        """Return log BF10 for each group's successes and size."""
        return once_each(self._interpolated, self.model.checked(successes1, n1, successes2, n2))

    def _interpolated(self, *counts: Array) -> Array:
        k1, n1, k2, n2 = np.broadcast_arrays(*counts)
        if k1.size < 2 or np.ptp(n1) or np.ptp(n2):
            return self._integral(*counts)
        return interpolated(
            lambda a, b: self._integral(a, n1.max(), b, n2.max()), k1, k2, tolerance=1e-8
        )

    def _integral(self, *counts: Array) -> Array:
        return reduce(np.logaddexp, self._log_terms(*counts))

    def log_terms(self, **statistics: ArrayLike) -> list[Array]:
        """Either side of a null interval has a term. Their sum has a corner between them."""
        if len(self._h1.support) == 1:
            return super().log_terms(**statistics)
        return self._log_terms(*(statistics[name] for name in self.model.counts))

    def _log_terms(self, *counts: ArrayLike) -> list[Array]:
        """A normal prior keeps the integrand log-concave, which allows a much faster rule."""
        table = np.array(np.broadcast_arrays(*counts))
        if table.size and not isinstance(self.prior, Normal):
            return self._log_terms_of(self._likelihood_model.likelihood(*counts))
        flat, priors = table.reshape(4, -1), self._likelihood_model.parameters

        def log_means(prior: Restricted) -> list[Array]:
            parts = (log_marginal_ratio(flat[::2], flat[1::2], priors, x) for x in prior.support)
            return [part.reshape(table.shape[1:])[()] - prior.log_share for part in parts]

        (h0,) = log_means(self.h0_prior) if isinstance(self.h0_prior, Restricted) else [0]
        return [part - h0 for part in log_means(self._h1)]

    def p_against_point(
        self, successes1: ArrayLike, n1: ArrayLike, successes2: ArrayLike, n2: ArrayLike
    ) -> Array:
        """Return the p-value of the z-test with a pooled variance."""
        k1, n1, k2, n2 = self.model.checked(successes1, n1, successes2, n2)
        pooled = (k1 + k2) / (n1 + n2)
        variance = np.maximum(pooled * (1 - pooled) * (1 / n1 + 1 / n2), 1e-300)
        z = (k2 / n2 - k1 / n1) / np.sqrt(variance)
        return tail_area(special.ndtr, z, self.side)

    def draw_nuisance(self, rng: np.random.Generator, studies: int) -> dict[str, Array]:
        prior = self.base_rate_prior
        return {"mean_log_odds": rng.normal(prior.location, prior.scale, studies)}


@dataclass(frozen=True)
class _MarginalLikelihood:
    """The likelihood of ψ, β integrated out. It may have no peak, so a `guide` prior places it."""

    guide: Normal
    mean_prior: Normal

    @property
    def parameters(self) -> tuple[float, float, float, float]:
        return (
            self.guide.location,
            self.guide.scale,
            self.mean_prior.location,
            self.mean_prior.scale,
        )

    def likelihood(
        self, successes1: ArrayLike, n1: ArrayLike, successes2: ArrayLike, n2: ArrayLike
    ) -> Likelihood:
        counts = np.array(
            np.broadcast_arrays(*ProportionsModel().checked(successes1, n1, successes2, n2))
        )
        flat = counts.reshape(4, -1)
        tables = Tables.of(flat[::2], flat[1::2], *self.parameters)
        b, peak, limits, shape = tables.span(WHOLE_LINE)

        def log_ratio(psi: Array, row: Array) -> Array:
            # Further out it is flat or negligible, and would overflow.
            psi = np.clip(psi, limits[0, row] - 50, limits[1, row] + 50)
            return tables[row].log_marginal(b[row] + shape.drift[row] * (psi - peak[row]), psi)

        centre, width, reach = (
            x.reshape(counts.shape[1:])
            for x in (peak, shape.curvature**-0.5, 1.2 * np.abs(limits - peak).max(axis=0))
        )
        return Likelihood(log_ratio, centre, width, reach=reach, relative_to_zero=False)
