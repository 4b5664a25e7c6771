"""A Bayesian test: a model with two hypotheses about it."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array
from stopwise.errors import InputError
from stopwise.evidence.measure import Measure
from stopwise.models.base import SamplingModel
from stopwise.priors import ParametricPrior

Alternative = Literal["two-sided", "greater", "less"]


@dataclass(frozen=True)
class Structure:
    """The facts about a test from which its guarantees under optional stopping follow.

    Parameters
    ----------
    nuisance : str, optional
        The parameters that H0 leaves free, in words; None for a simple null.
    group : str, optional
        The invariance group whose right Haar prior the nuisance parameters have, in words.
    proper_nuisance_prior : bool
        Whether they have a proper prior instead.
    plan_dependent_prior : bool
        Whether a prior depends on the sampling plan.
    data_dependent_prior : bool
        Whether the prior is rescaled by the predictors seen so far.
    interval_null : bool
        Whether H0 is a range of effects with a prior on it.

    Examples
    --------
    >>> Structure("the standard deviation", "changes of scale").proper_nuisance_prior
    False
    """

    nuisance: str | None = None
    group: str | None = None
    proper_nuisance_prior: bool = False
    plan_dependent_prior: bool = False
    data_dependent_prior: bool = False
    interval_null: bool = False


@dataclass(frozen=True)
class Posterior:
    """The median and central credible interval of the effect."""

    median: float
    lower: float
    upper: float
    level: float = 0.95


class Test(Measure[SamplingModel]):
    """A model with a prior under each hypothesis. Subclasses are frozen dataclasses.

    Their fields are the options of the command line, the design file and the page; a field's
    ``metadata["help"]`` explains it. `n` counts group 1 throughout.

    Examples
    --------
    >>> import stopwise as sw
    >>> test = sw.TwoSampleT(alternative="greater")
    >>> isinstance(test, sw.Test), round(float(test.log_bf(t=2.5, n=40)), 3)
    (True, 1.883)
    """

    __test__ = False  # tells pytest that this is not a test case
    statistics: ClassVar[Mapping[str, str]] = MappingProxyType({})
    """The keywords of `log_bf`, each with its explanation."""
    priors: ClassVar[tuple[type[ParametricPrior], ...]] = ()
    """The named families that the field `prior` takes; empty if there is no such field."""
    alternative: Alternative = "two-sided"
    covariates: int = 0
    null: float = 0
    """The value under a point H0, in the units of the data."""

    @abstractmethod
    def log_bf(self, *args: Any, **statistics: Any) -> Array:
        """Return log BF10, broadcasting over arrays. Positive values favour H1."""

    def log_evidence(self, **statistics: ArrayLike) -> Array:
        return self.log_bf(**statistics)

    def posterior(self, *, level: float = 0.95, **statistics: float) -> Posterior | None:
        """Return the posterior of the effect under H1, if the test has one to show."""
        return None

    def estimate(self, *, level: float = 0.95, **statistics: float) -> Posterior | None:
        """Return the same under the prior without its truncation to H1."""
        return None

    @property
    def is_truncated(self) -> bool:
        """Whether `estimate` can differ from `posterior`."""
        return True

    def p_value(self, *args: Any, **statistics: Any) -> Array | None:
        """Return the classical p-value in the direction of `alternative`, if there is one."""
        return None

    @property
    @abstractmethod
    def structure(self) -> Structure:
        """What the test's guarantees follow from."""

    @property
    def nuisance(self) -> Mapping[str, float]:
        """The nuisance parameters that `calibrate` can vary, with their usual values."""
        return self.model.nuisance

    @property
    def direction(self) -> int:
        """Which way from the null H1 points: 1 unless it leans below."""
        return self.side or 1

    @property
    def symmetric(self) -> bool:
        """Whether mirroring the effect (swapping groups or outcomes) changes nothing."""
        return not self.side

    @property
    def design_unit(self) -> float:
        """The effect of a design that equals 1 on the scale of the prior and of estimates.

        It is below 1 with covariates, since designs state effects in the outcome's own SD.
        """
        return 1.0

    @property
    def null_edges(self) -> tuple[float, ...]:
        """The effects of H0 that border on H1. False positives are likeliest at one of them."""
        return (self.null_effect,)

    @property
    def no_effect(self) -> float:
        """The effect that means no difference, such as a rate of 0.5 for guessing."""
        return self.null_effect

    @property
    def typical_null(self) -> float:
        """The effect at which to ask whether a true H0 is found: none, if H0 allows that."""
        return self.null_effect

    @property
    def stated_effect(self) -> float | None:
        """The effect to plan for, if the test's settings state one in the researcher's units."""
        return None

    def widened(self, factor: float) -> Self:
        """Return this test with a prior about `factor` times as wide."""
        raise InputError(f"The prior of the {self.title} has no width to vary.", "test")

    @abstractmethod
    def draw_effects(self, rng: np.random.Generator, studies: int) -> Array:
        """Draw effects from the prior under H1."""

    def draw_null_effects(self, rng: np.random.Generator, studies: int) -> Array:
        """Draw effects from the prior under H0."""
        return np.full(studies, float(self.null_effect))

    def draw_nuisance(self, rng: np.random.Generator, studies: int) -> dict[str, Array]:
        """Draw the nuisance parameters that have a proper prior, for the model's `draw`."""
        return {}
