"""The z-test, and the t-tests of one sample."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from stopwise.arrays import Array, Numeric
from stopwise.errors import InputError, number, positive_number
from stopwise.evidence.effect import PRIOR, EffectTest, tail_area
from stopwise.evidence.t_marginals import log_marginal
from stopwise.evidence.test import Structure
from stopwise.evidence.units import KeptInterval, UnitsTest
from stopwise.models.t import OneSampleModel
from stopwise.models.z import ZModel
from stopwise.priors import Cauchy, Normal, NormalMoment, Point, Prior, StudentT

_SHIFT_PRIORS = (Cauchy, Normal, StudentT, NormalMoment, Point)
_LARGEST_USUAL = 3


@dataclass(frozen=True)
class ZTest(EffectTest):
    """Test whether a mean is 0 when the standard deviation is known.

    The prior and the effect are in raw units.

    Parameters
    ----------
    prior : Prior
        The effects that H1 expects; by default Normal(0, 1).
    alternative : {"two-sided", "greater", "less"}
        Which way H1 points.
    sigma : float
        The known standard deviation.
    null_interval : (float, float), optional
        Makes H0 this range of effects.
    original : mapping, optional
        The statistics of an earlier study, whose posterior becomes the prior.

    Examples
    --------
    >>> round(float(ZTest().log_bf(mean=0, n=8)), 6)  # BF01 = √(1 + n)
    -1.098612
    """

    name = "z"
    title = "z-test"
    statistics: ClassVar[Mapping[str, str]] = {"mean": "The sample mean.", "n": "The sample size."}
    priors = _SHIFT_PRIORS

    prior: Prior = field(default=Normal(), metadata=PRIOR)
    sigma: float = field(default=1, metadata={"help": "The known standard deviation."})

    def __post_init__(self) -> None:
        vars(self)["sigma"] = positive_number("sigma", self.sigma, 1e-9, 1e9)
        super().__post_init__()

    @cached_property
    def model(self) -> ZModel:
        return ZModel(self.sigma)

    @property
    def small_distance(self) -> float:
        return 0.2 * self.sigma

    def log_bf(self, mean: ArrayLike, n: ArrayLike) -> Array:
        """Return log BF10 for the mean of `n` values. A normal prior has a closed form."""
        if self.null_interval or not isinstance(self.prior, Normal):
            return self.log_bf_from(self.model.likelihood(mean, n))
        mean, error = self.model.checked(mean, n)
        z, centre, width = mean / error, self.prior.location / error, self.prior.scale / error
        variance = 1 + width**2
        log_bf = (((z * width) ** 2 + centre * (2 * z - centre)) / variance - np.log(variance)) / 2
        if not self.side:
            return log_bf
        # Keep the share of the posterior, over that of the prior, on the side of H1.
        score = self.side * (z * width + centre / width) / np.sqrt(variance)
        scaled = np.log(special.erfcx(np.maximum(-score, 0) / math.sqrt(2)) / 2)
        opposed = scaled - ((centre / width) ** 2 + np.log(variance)) / 2
        agreeing = log_bf + special.log_ndtr(score)
        return np.where(score < 0, opposed, agreeing)[()] - self._h1.log_share

    def p_against_point(self, mean: ArrayLike, n: ArrayLike) -> Array:
        return tail_area(special.ndtr, np.divide(*self.model.checked(mean, n)), self.side)


@dataclass(frozen=True)
class TTest(UnitsTest):
    """A test of Cohen's d, with Jeffreys' prior on the standard deviation.

    BF10 = ∫ p(t | δ) π(δ) dδ / p(t | 0); see Gronau, Ly and Wagenmakers (2020).
    """

    priors = _SHIFT_PRIORS
    small_distance = 0.2

    prior: Prior = field(default=Cauchy(), metadata=PRIOR)
    sd: float | None = field(
        default=None,
        kw_only=True,
        metadata={
            "help": "The standard deviation within a group, or of the differences. It shows "
            "effects, margins and estimates in raw units too.",
            "label": "SD",
        },
    )
    difference: float | None = field(
        default=None,
        kw_only=True,
        metadata={"help": "The true mean or difference in raw units, in place of the effect."},
    )

    def __post_init__(self) -> None:
        if self.sd is not None:
            vars(self)["sd"] = positive_number("sd", self.sd, 1e-100, 1e100)
        if self.difference is not None:
            self.require_units("difference")
            vars(self)["difference"] = number("difference", self.difference)
        super().__post_init__()
        if not (self.null_difference or isinstance(self.null_interval, KeptInterval)):
            self.check_standardised("null_interval", self.null_interval, "null_difference")

    def check_standardised(self, argument: str, effects: object, raw: str) -> None:
        """Beside an `sd`, refuse effects so large that they were probably meant in raw units."""
        if self.sd is None or not isinstance(effects, float | int | Sequence | np.ndarray):
            return
        values = np.ravel(
            [x for x in np.asarray(effects, dtype=object).flat if isinstance(x, Real)]
        )
        if (large := values[np.isfinite(values) & (np.abs(values) > _LARGEST_USUAL)]).size:
            raise InputError(
                f"`{argument}` is standardised, so {large[0]:g} would be {large[0] * self.sd:g} in "
                f"raw units. Give raw units as `{raw}`, or leave out `sd`.",
                argument,
            )

    @property
    @abstractmethod
    def model(self) -> Any: ...

    def require_units(self, argument: str) -> None:
        if self.sd is None:
            raise InputError(f"`{argument}` is in raw units, so it needs `sd`.", "sd")

    def effect_at(self, difference: float, argument: str) -> float:
        return (difference - self.null) / (self.sd or 1) / self.design_unit

    def difference_at(self, effect: Numeric) -> Numeric | None:
        return None if self.sd is None else self.null + self.sd * effect

    @property
    def stated_effect(self) -> float | None:
        if self.difference is None:
            return None
        return (self.difference - self.null) / (self.sd or 1)

    def _log_bf_of_t(self, t: ArrayLike, *sizes: ArrayLike | None) -> Array:
        if self.null_interval:  # one pass serves both hypotheses
            return self.log_bf_from(self.model.likelihood(t, *sizes))
        return log_marginal(self.h1_prior, *self.model.checked(t, *sizes))[()]

    def p_against_point(self, t: ArrayLike, *args: ArrayLike, **sizes: ArrayLike) -> Array:
        t, _, nu = self.model.checked(t, *args, **sizes)
        return tail_area(partial(special.stdtr, nu), t, self.side)


@dataclass(frozen=True)
class OneSampleT(TTest):
    """Test whether a mean equals `null`. The effect is Cohen's d.

    Parameters
    ----------
    prior : Prior
        The effects that H1 expects; by default Cauchy(0, 1/√2).
    alternative : {"two-sided", "greater", "less"}
        Which way H1 points.
    null : float
        The mean under H0, in raw units.
    null_interval : (float, float), optional
        Makes H0 this range of effects.
    original : mapping, optional
        The statistics of an earlier study, whose posterior becomes the prior.
    sd : float, optional
        The standard deviation of the values, to show results in raw units too.
    difference : float, optional
        The true mean in raw units. With `sd`, it takes the place of `effect`.
    null_difference : (float, float), optional
        The `null_interval` in raw units; it needs `sd`.

    Examples
    --------
    >>> round(math.exp(OneSampleT().log_bf(t=6, n=100)), 1)
    358644.9
    """

    name = "one-sample-t"
    title = "one-sample t-test"
    statistics: ClassVar[Mapping[str, str]] = {"t": "The t statistic.", "n": "The sample size."}
    nuisance_structure = Structure("the standard deviation", "changes of scale")

    null: float = field(default=0, metadata={"help": "The mean under H0."})

    def __post_init__(self) -> None:
        vars(self)["null"] = number("null", self.null)
        super().__post_init__()

    @cached_property
    def model(self) -> OneSampleModel:
        return OneSampleModel(self.null)

    def log_bf(self, t: ArrayLike, n: ArrayLike) -> Array:
        """Return log BF10 for a t statistic from `n` values or pairs."""
        return self._log_bf_of_t(t, n)


@dataclass(frozen=True)
class PairedT(OneSampleT):
    """The one-sample t-test on differences, x − y; `n` counts pairs.

    The effect is Cohen's d_z: the mean difference over the standard deviation of the differences.

    Parameters
    ----------
    prior : Prior
        The effects that H1 expects; by default Cauchy(0, 1/√2).
    alternative : {"two-sided", "greater", "less"}
        Which way H1 points.
    null : float
        The mean difference under H0, in raw units.
    null_interval : (float, float), optional
        Makes H0 this range of effects.
    original : mapping, optional
        The statistics of an earlier study, whose posterior becomes the prior.
    sd : float, optional
        The standard deviation of the differences, to show results in raw units too.
    difference : float, optional
        The true mean difference in raw units. With `sd`, it takes the place of `effect`.
    null_difference : (float, float), optional
        The `null_interval` in raw units; it needs `sd`.

    Examples
    --------
    >>> round(math.exp(PairedT(StudentT(0.35, 0.102, 3), "greater").log_bf(t=2.5, n=30)), 2)
    13.18
    """

    name = "paired-t"
    title = "paired t-test"
    statistics: ClassVar[Mapping[str, str]] = {"t": "The t statistic.", "n": "The number of pairs."}

    @cached_property
    def model(self) -> OneSampleModel:
        return OneSampleModel(self.null, paired=True)
