"""Regression and one-way ANOVA, with the JZS prior on a block of coefficients."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from stopwise.arrays import Array, Numeric, blocks
from stopwise.errors import choice, number, positive_number, whole
from stopwise.evidence.test import Structure, Test
from stopwise.models.anova import AnovaModel
from stopwise.models.covariates import CovariateModel
from stopwise.models.f import LinearModel
from stopwise.models.regression import (
    MultipleCorrelationModel,
    RegressionModel,
    SlopeModel,
    needs_covariates,
)
from stopwise.numerics.chebyshev import interpolated
from stopwise.numerics.mixture import g_grid, log_g_mixture

MAX_GROUPS = 100
MAX_PREDICTORS = 200
"""Predictors and covariates together."""
SCALE = {"help": "The width of the prior on the effects. A wider prior expects larger effects."}
_VALUES_AT_ONCE = 1024


class BlockTest(Test):
    """A test of a block of standardised coefficients, whose prior is a multivariate Cauchy."""

    scale: float
    mirrored = True

    def __post_init__(self) -> None:
        vars(self)["scale"] = positive_number("scale", self.scale, 1e-6, 1e6)

    @property
    @abstractmethod
    def model(self) -> LinearModel: ...

    def widened(self, factor: float) -> Self:
        return replace(self, scale=self.scale * factor)  # type: ignore[type-var]

    def draw_effects(self, rng: np.random.Generator, studies: int) -> Array:
        """Return the length of a multivariate Cauchy vector."""
        length = np.sqrt(rng.chisquare(self.model.degrees(0)[0], studies))
        return self._effect_scale * length / np.maximum(np.abs(rng.standard_normal(studies)), 1e-6)

    def log_prior(self, effect: Array) -> Array:
        """Return the log density of that length, up to a constant."""
        p = self.model.degrees(0)[0]
        return (p - 1) * np.log(effect) - (p + 1) / 2 * np.log1p((effect / self._effect_scale) ** 2)

    @property
    def _effect_scale(self) -> float:
        return self.scale / math.sqrt(self.model.layout.groups)


@dataclass(frozen=True)
class Regression(BlockTest):
    """Test whether `predictors` explain an outcome, beyond what any `covariates` do.

    The tested coefficients have the JZS prior of Liang et al. (2008), and the covariates flat ones.
    The effect is f, with f² = (R² − R²_covariates) / (1 − R²) in a normal population.

    Parameters
    ----------
    predictors : int
        How many predictors are tested, without covariates.
    scale : float
        The width of the prior on the standardised coefficients.
    covariates : int
        How many predictors both models have.
    base_r2 : float
        The true R² of the covariates alone. Only designs use it.
    covariate_prior : {"flat", "jzs"}
        With "jzs", each model has the JZS prior on all its coefficients, as in JASP and
        BayesFactor (Rouder and Morey, 2012).

    Examples
    --------
    >>> round(float(Regression(predictors=3, scale=0.354).log_bf(r2=0, n=50)), 6)
    -2.91051
    """

    name = "regression"
    title = "linear regression"
    statistics: ClassVar[Mapping[str, str]] = {
        "r2": "R² of the full model, not adjusted.",
        "n": "The sample size.",
        "r2_covariates": "R² of the model with only the covariates, if there are any.",
    }
    small_effect = 0.14

    predictors: int = field(
        metadata={"help": "How many predictors are tested, without covariates."}
    )
    scale: float = field(default=math.sqrt(2) / 4, metadata=SCALE)
    covariates: int = field(default=0, metadata={"help": "How many predictors both models have."})
    base_r2: float = field(
        default=0, metadata={"help": "The true R² of the covariates alone; only designs use it."}
    )
    covariate_prior: Literal["flat", "jzs"] = field(
        default="flat",
        metadata={"help": "The prior on the covariates' coefficients; jzs matches JASP."},
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        p = whole("predictors", self.predictors, 1, MAX_PREDICTORS)
        q = whole("covariates", self.covariates, 0, MAX_PREDICTORS - p)
        base_r2 = number("base_r2", self.base_r2, 0, 0.99)
        choice("covariate_prior", self.covariate_prior, ("flat", "jzs"))
        if base_r2 and not q:
            raise needs_covariates("base_r2")
        vars(self).update(predictors=p, covariates=q, base_r2=base_r2)

    @property
    def _shrinks_covariates(self) -> bool:
        return self.covariates > 0 and self.covariate_prior == "jzs"

    @cached_property
    def model(self) -> RegressionModel:
        kind = MultipleCorrelationModel if self.predictors > 1 else SlopeModel
        settings = self.predictors, self.covariates, self.base_r2
        return CovariateModel(*settings) if self._shrinks_covariates else kind(*settings)

    def log_bf(self, r2: ArrayLike, n: ArrayLike, r2_covariates: ArrayLike | None = None) -> Array:
        """Return log BF10 for the R² of the full model, and that of the covariates alone."""
        r2, n, base = self.model.checked(r2, n, r2_covariates)
        p, q = self.predictors, self.covariates
        if not self._shrinks_covariates:
            return self._block((r2 - base) / (1 - r2), p, n, q)
        return self._block(r2 / (1 - r2), p + q, n) - self._block(base / (1 - base), q, n)

    def _block(self, odds: Array, p: int, n: Numeric, flat: int = 0) -> Array:
        """Return log BF10 for `p` predictors beyond the intercept and `flat` covariates."""

        def exact(odds: Array) -> Array:
            return log_g_mixture(odds, p, n - flat - p - 1, n * self.scale**2)

        if isinstance(odds, float) or np.ndim(n):
            return exact(odds)
        position = np.arcsinh(np.sqrt(odds))
        return interpolated(lambda x: exact(np.sinh(x) ** 2), position, tolerance=1e-10)

    def log_evidence_at(self, x: Array, n: Numeric) -> Array:
        return self._block(np.sinh(x) ** 2, self.predictors, n, self.covariates)

    def p_value(self, r2: ArrayLike, n: ArrayLike, r2_covariates: ArrayLike | None = None) -> Array:
        """Return the p-value of the F test."""
        r2, n, base = self.model.checked(r2, n, r2_covariates)
        p, nu = self.model.degrees(n)
        return special.fdtrc(p, nu, (r2 - base) / (1 - r2) * nu / p)

    @property
    def structure(self) -> Structure:
        nuisance = "the intercept and the standard deviation"
        if self.covariates:
            nuisance = "the intercept, the covariates' coefficients and the standard deviation"
        return Structure(
            nuisance,
            None if self._shrinks_covariates else "shifts and changes of scale",
            proper_nuisance_prior=self._shrinks_covariates,
            data_dependent_prior=True,
        )


@dataclass(frozen=True)
class Anova(BlockTest):
    """Test whether the means of several groups differ, with equal variances.

    The standardised group effects sum to zero, and have a multivariate Cauchy prior with this
    `scale`: the fixed-effects model of Rouder et al. (2012).

    Parameters
    ----------
    groups : int
        The number of groups.
    scale : float
        The width of the prior on the standardised group effects.

    Examples
    --------
    >>> round(float(Anova(groups=3).log_bf(f=0, n=20)), 6)
    -2.005393
    """

    name = "anova"
    title = "one-way ANOVA"
    statistics: ClassVar[Mapping[str, str]] = {
        "f": "The F statistic.",
        "n": "The size of each group. Unequal groups need the data: use monitor.",
    }
    small_effect = 0.1

    groups: int = field(metadata={"help": "The number of groups."})
    scale: float = field(default=0.5, metadata=SCALE)

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["groups"] = whole("groups", self.groups, 2, MAX_GROUPS)

    @cached_property
    def model(self) -> AnovaModel:
        return AnovaModel(self.groups)

    def log_bf(self, f: ArrayLike, n: ArrayLike, **unequal: ArrayLike) -> Array:
        """Return log BF10 for an F statistic from groups of `n`.

        With unequal groups F is not enough. Then `n` is the size of group 1, and the keywords
        `n2`, `n3`, … and `mean1`, `mean2`, … give the other sizes and every mean.
        """
        if unequal:
            return _log_bf_unequal(*self.model.checked_groups(f, n, unequal), self.scale)
        f, n = self.model.checked(f, n)
        p, nu = self.model.degrees(n)
        return log_g_mixture(f * p / nu, p, nu, n * self.scale**2)

    def p_value(self, f: ArrayLike, n: ArrayLike, **unequal: ArrayLike) -> Array:
        """Return the p-value of the F test."""
        if unequal:
            f, sizes, _ = self.model.checked_groups(f, n, unequal)
            return special.fdtrc(self.groups - 1, sizes.sum(axis=0) - self.groups, f)
        f, n = self.model.checked(f, n)
        return special.fdtrc(*self.model.degrees(n), f)

    @property
    def structure(self) -> Structure:
        return Structure("the grand mean and the standard deviation", "shifts and changes of scale")


def _log_bf_unequal(f: Array, sizes: Array, means: Array, scale: float) -> Array:
    """Return log BF10 for `sizes` and `means` that have the groups on their first axis.

    Given g, a mean has precision w = n / (1 + n·g), and the Bayes factor is
    √(N / Σw) · Π(1 + n·g)^(−1/2) · (SS_total / (SS_error + Σ w·(mean − weighted mean)²))^((N−1)/2).
    """
    shape, groups = np.shape(f), len(sizes)
    f, sizes, means = np.ravel(f), sizes.reshape(groups, -1, 1), means.reshape(groups, -1, 1)
    log_bf = np.empty(f.size)
    for rows in blocks(f.size, _VALUES_AT_ONCE // groups):
        n, mean = sizes[:, rows], means[:, rows] - means[:1, rows]
        total, least = n.sum(axis=0), n.min(axis=0) * scale**2
        odds = f[rows, None] * (groups - 1) / (total - groups)
        g, log_prior = g_grid(groups - 1, (odds * total / least).max(), least.min())
        weight = 1 / (1 / n + g * scale**2)
        left = _weighted_squares(weight, mean) / np.maximum(_weighted_squares(n, mean), 1e-300)
        terms = (total - 1) * (np.log1p(odds) - np.log1p(odds * left))
        terms += np.log(weight / n).sum(axis=0) - np.log(weight.sum(axis=0) / total)
        log_bf[rows] = np.logaddexp.reduce(terms / 2 + log_prior, axis=-1)
    return log_bf.reshape(shape)[()]


def _weighted_squares(weight: Array, mean: Array) -> Array:
    centre = (weight * mean).sum(axis=0) / weight.sum(axis=0)
    return (weight * (mean - centre) ** 2).sum(axis=0)
