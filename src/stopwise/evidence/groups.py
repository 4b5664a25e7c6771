"""The t-tests that compare groups of different people: two samples, and contrasts of more."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from stopwise.arrays import Array
from stopwise.errors import InputError, choice, number, numbers, whole
from stopwise.evidence.effect import tail_area
from stopwise.evidence.means import TTest
from stopwise.evidence.t_marginals import adjusted_log_bf, unequal_log_bf
from stopwise.evidence.test import Structure
from stopwise.models.contrast import AdjustedModel, Cells, ContrastModel
from stopwise.models.t import TwoSampleModel
from stopwise.models.unequal import UnequalVarianceModel
from stopwise.numerics.least_squares import total_weight

MAX_CELLS = 100
MAX_COVARIATES = 200
_COVARIATES = {
    "help": "How many covariates are adjusted for; a text column counts once for each level but "
    "its first. Name their columns with adjust."
}
_OF_A_FIT = {
    "information": "(σ / standard error)² of the contrast, if the cells are unequal or differ in "
    "their covariates. Without covariates it is 1 / Σ(weight² / size).",
    "residual_df": "The degrees of freedom of t, if they are not the planned ones.",
}


@dataclass(frozen=True)
class CellTest(TTest):
    """A test of a contrast of cell means, whose covariates, if any, have flat priors.

    Only the tested effect has a proper prior, so the Bayes factor is the t-test's for the
    least-squares t. The prior, margins and estimates are in units of the residual SD.
    """

    covariate_r2: float = field(
        default=0,
        kw_only=True,
        metadata={
            "help": "The share of the variance within a group that the covariates explain. Designs "
            "then state the effect in the outcome's own SD.",
            "label": "R² of the covariates",
        },
    )

    def __post_init__(self) -> None:
        covariates = whole("covariates", self.covariates, 0, MAX_COVARIATES)
        r2 = number("covariate_r2", self.covariate_r2, 0, 0.99)
        vars(self).update(covariates=covariates or int(r2 > 0), covariate_r2=r2)
        super().__post_init__()

    @property
    @abstractmethod
    def _cells(self) -> Cells:
        """The model without covariates."""

    @cached_property
    def model(self) -> Any:
        if self.covariates:
            return AdjustedModel(self._cells, self.covariates, self.covariate_r2)
        return self._cells

    @property
    def cell_weights(self) -> tuple[float, ...]:
        """The weight of each group."""
        return self._cells.weights

    @property
    def design_unit(self) -> float:
        return math.sqrt(1 - self.covariate_r2)

    def _adjusted_log_bf(self, **statistics: ArrayLike | None) -> Array:
        information, nu = self._cells.design(1e6)
        checked: tuple[Array, Array, Array] = self.model.checked(**statistics)
        return adjusted_log_bf(self.h1_prior, self.h0_prior, *checked, float(information / nu))

    def _structure(self, means: str, group: str = "shifts and changes of scale") -> Structure:
        if self.covariates:
            means += ", the covariates' coefficients"
            group = "shifts, changes of scale and adding multiples of the covariates"
        return Structure(f"{means} and the standard deviation", group)


@dataclass(frozen=True)
class TwoSampleT(CellTest):
    """Compare two means. "greater" means that group 1 (treatment) is above group 2 (control).

    Parameters
    ----------
    prior : Prior
        The effects that H1 expects; by default Cauchy(0, 1/√2).
    alternative : {"two-sided", "greater", "less"}
        Which way H1 points.
    ratio : float
        The size of group 2 over that of group 1.
    null : float
        The difference under H0, in raw units; t is then measured from it.
    variances : {"equal", "unequal"}
        With "unequal", the ratio of the standard deviations has a half-Cauchy prior under both
        hypotheses, and Cohen's d is over the root of the mean variance.
    sd_ratio : float
        The true SD of group 2 over that of group 1, for designs with unequal variances.
    covariates : int
        How many covariates are adjusted for, with flat priors.
    covariate_r2 : float
        The share of the variance within a group that they explain, for designs; it implies one.
    null_interval : (float, float), optional
        Makes H0 this range of effects.
    original : mapping, optional
        The statistics of an earlier study, whose posterior becomes the prior.
    sd : float, optional
        The standard deviation of a group, to show results in raw units too.
    difference : float, optional
        The true difference in raw units. With `sd`, it takes the place of `effect`.
    null_difference : (float, float), optional
        The `null_interval` in raw units; it needs `sd`.

    Examples
    --------
    >>> round(math.exp(TwoSampleT().log_bf(t=0.5, n=20)), 6)
    0.341129
    >>> welch = TwoSampleT(variances="unequal")
    >>> round(math.exp(welch.log_bf(t=2.5, n=20, n2=60, sd1=2, sd2=1)), 2)
    3.16
    """

    name = "two-sample-t"
    title = "two-sample t-test"
    statistics: ClassVar[Mapping[str, str]] = {
        "t": "The t statistic, for group 1 minus group 2; Welch's with unequal variances.",
        "n": "The size of group 1.",
        "n2": "The size of group 2, if it is not the planned one.",
        "sd1": "The standard deviation of group 1, with unequal variances.",
        "sd2": "The standard deviation of group 2, with unequal variances.",
        "information": "(σ / standard error)² of the difference, with covariates.",
        "residual_df": _OF_A_FIT["residual_df"],
    }

    ratio: float = field(default=1, metadata={"help": "The size of group 2 over that of group 1."})
    null: float = field(
        default=0,
        metadata={"help": "The difference under H0, group 1 minus group 2, in raw units."},
    )
    variances: Literal["equal", "unequal"] = field(
        default="equal",
        kw_only=True,
        metadata={"help": "Whether the groups share a variance. It matters if their sizes differ."},
    )
    sd_ratio: float = field(
        default=1,
        kw_only=True,
        metadata={
            "help": "The true SD of group 2 over that of group 1, with unequal variances.",
            "label": "SD ratio",
        },
    )
    covariates: int = field(default=0, kw_only=True, metadata=_COVARIATES)

    def __post_init__(self) -> None:
        vars(self).update(
            ratio=number("ratio", self.ratio, 0.001, 1000),
            null=number("null", self.null),
            sd_ratio=number("sd_ratio", self.sd_ratio, 0.01, 100),
        )
        if choice("variances", self.variances, ("equal", "unequal")) == "unequal":
            if self.covariates or self.covariate_r2:
                raise InputError(
                    "Covariates need equal `variances`. Groups of equal size make that assumption "
                    "harmless.",
                    "variances",
                )
        elif self.sd_ratio != 1:
            raise InputError(
                "Here `sd_ratio` needs `variances` to be unequal. To see what it does to the "
                "pooled test, simulate raw data with it, or run the audit.",
                "sd_ratio",
            )
        super().__post_init__()

    @cached_property
    def _cells(self) -> TwoSampleModel:
        return TwoSampleModel(self.ratio, self.null)

    @cached_property
    def model(self) -> Any:
        if self.variances == "unequal":
            return UnequalVarianceModel(self.ratio, self.null, self.sd_ratio)
        return super().model

    @property
    def nuisance_structure(self) -> Structure:  # type: ignore[override]
        if self.variances == "unequal":
            return Structure("the ratio of the variances", proper_nuisance_prior=True)
        return self._structure("the grand mean")

    @property
    def symmetric(self) -> bool:
        return self.mirrored and not self.null

    def draw_nuisance(self, rng: np.random.Generator, studies: int) -> dict[str, Array]:
        if self.variances == "equal":
            return {}
        return {"sd_ratio": np.abs(rng.standard_cauchy(studies)).clip(1e-6, 1e6)}

    def log_bf(
        self,
        t: ArrayLike,
        n: ArrayLike,
        n2: ArrayLike | None = None,
        sd1: ArrayLike | None = None,
        sd2: ArrayLike | None = None,
        information: ArrayLike | None = None,
        residual_df: ArrayLike | None = None,
    ) -> Array:
        """Return log BF10 for groups of `n` and `n2`; by default `n2` is `ratio`·n, rounded up.

        Unequal variances need `sd1` and `sd2`. With covariates, `information` is by default that
        of groups with the same covariate means.
        """
        if self.variances == "equal" and not (sd1 is None and sd2 is None):
            raise InputError("`sd1` and `sd2` need `variances` to be unequal.", "variances")
        if self.covariates:
            fit = {"information": information, "residual_df": residual_df}
            return self._adjusted_log_bf(t=t, n=n, n2=n2, **fit)
        if not (information is None and residual_df is None):
            raise InputError("`information` and `residual_df` need `covariates`.", "covariates")
        if self.variances == "equal":
            return self._log_bf_of_t(t, n, n2)
        checked: tuple[Array, Array, Array, Array] = self.model.checked(t, n, n2, sd1, sd2)
        return unequal_log_bf(self.h1_prior, self.h0_prior, *checked, -2 * math.log(self.sd_ratio))

    def p_against_point(self, t: ArrayLike, *args: Any, **sizes: Any) -> Array:
        if self.variances == "equal":
            return super().p_against_point(t, *args, **sizes)
        t, n, n2, log_ratio = self.model.checked(t, *args, **sizes)
        share = special.expit(log_ratio + np.log(n2 / n))
        nu = 1 / (share**2 / (n - 1) + (1 - share) ** 2 / (n2 - 1))  # Welch and Satterthwaite's
        return tail_area(partial(special.stdtr, nu), t, self.side)


@dataclass(frozen=True)
class _Weighted:
    """Puts `weights` before the fields that all tests of one effect have."""

    weights: tuple[float, ...] = field(
        metadata={
            "help": "The weight of each cell, such as 1,-1,-1,1 for an interaction. With data, "
            "between implies them."
        }
    )


@dataclass(frozen=True)
class Contrast(CellTest, _Weighted):
    """Test a main effect, an interaction or a planned contrast of cells with `n` people in each.

    The effect is δ = Σ weight · cell mean / σ. Factors within people enter through each person's
    score, which `within` computes; with no factor between people, the only weight is 1.

    Parameters
    ----------
    weights : sequence of float
        One for each cell, used as given: (1, -1) is the two-sample t-test, and (1, -1, -1, 1) the
        difference of two Cohen's d.
    prior : Prior
        The effects that H1 expects; by default Cauchy(0, 1/√2).
    alternative : {"two-sided", "greater", "less"}
        Which way H1 points.
    covariates : int
        How many covariates are adjusted for, with flat priors.
    covariate_r2 : float
        The share of the variance within a cell that they explain, for designs; it implies one.
    null_interval : (float, float), optional
        Makes H0 this range of effects.
    original : mapping, optional
        The statistics of an earlier study, whose posterior becomes the prior.
    sd : float, optional
        The standard deviation of a cell, to show results in raw units too.
    difference : float, optional
        The true contrast in raw units. With `sd`, it takes the place of `effect`.
    null_difference : (float, float), optional
        The `null_interval` in raw units; it needs `sd`.

    Examples
    --------
    >>> round(math.exp(Contrast((1, -1, -1, 1)).log_bf(t=2.5, n=30)), 2)
    3.74
    """

    name = "contrast"
    title = "t-test of a contrast"
    statistics: ClassVar[Mapping[str, str]] = {
        "t": "The t statistic of the contrast: the signed root of its F.",
        "n": "The size of each cell.",
        **_OF_A_FIT,
    }

    covariates: int = field(default=0, metadata=_COVARIATES)

    def __post_init__(self) -> None:
        weights = np.atleast_1d(numbers("weights", self.weights, -1e6, 1e6))
        if weights.ndim > 1 or weights.size > MAX_CELLS or np.abs(weights).max(initial=0) < 1e-6:
            raise InputError(
                f"`weights` must be a list of at most {MAX_CELLS} numbers that are not all zero, "
                "such as 1,-1,-1,1.",
                "weights",
            )
        if (self.covariates or self.covariate_r2) and total_weight(weights):
            raise InputError(
                "With covariates the `weights` must sum to 0. Otherwise the contrast would depend "
                "on where each covariate has its zero.",
                "weights",
            )
        vars(self)["weights"] = tuple(weights.tolist())
        super().__post_init__()

    @cached_property
    def _cells(self) -> ContrastModel:
        return ContrastModel(self.weights)

    @property
    def nuisance_structure(self) -> Structure:  # type: ignore[override]
        if len(self.weights) == 1:
            return Structure("the standard deviation", "changes of scale")
        return self._structure(
            "the other contrasts of the means", "changes of scale and shifts that keep the contrast"
        )

    @property
    def symmetric(self) -> bool:
        return self.mirrored and (len(self.weights) == 1 or self.weights[1:] == (-self.weights[0],))

    def log_bf(
        self,
        t: ArrayLike,
        n: ArrayLike,
        information: ArrayLike | None = None,
        residual_df: ArrayLike | None = None,
    ) -> Array:
        """Return log BF10 for the contrast's t, by default in equal cells with equal covariates."""
        if self.covariates:
            return self._adjusted_log_bf(t=t, n=n, information=information, residual_df=residual_df)
        return self._log_bf_of_t(t, n, information, residual_df)
