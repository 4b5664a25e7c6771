"""False positives of a two-sample t-test when the smaller group is the more variable one."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from stopwise.arrays import Array, Statistics
from stopwise.engines.design import design_each, results
from stopwise.engines.result import DesignResult
from stopwise.engines.simulation import Runs, Simulation
from stopwise.evidence.groups import TwoSampleT
from stopwise.evidence.test import Test
from stopwise.evidence.variants import with_other_variances
from stopwise.models.t import TwoSampleModel
from stopwise.models.unequal import UnequalVarianceModel
from stopwise.rule import Rule

SD_RATIO = 2
"""The SD of the smaller group over that of the larger."""
_STUDIES = 20_000
_MOST_LOOKS = 60
"""Past this many looks, the test that allows unequal variances is run only if it is audited."""


@dataclass(frozen=True, eq=False)
class UnequalVariances:
    """The rule under H0 when the smaller group has `SD_RATIO` times the SD of the larger.

    Attributes
    ----------
    pooled, unequal : DesignResult or None
        With the test that assumes equal variances, and with the one that does not.
    """

    pooled: DesignResult | None
    unequal: DesignResult | None


def under_unequal_variances(test: Test, rule: Rule, null: float) -> UnequalVariances | None:
    """Return both tests' designs at the effect `null`, or None unless two groups differ in size."""
    if not isinstance(test, TwoSampleT) or test.ratio == 1:
        return None
    if rule.first < UnequalVarianceModel(test.ratio).min_n or (test.covariates and test.original):
        return None
    if test.covariates:  # their residuals fare like unadjusted data
        null, kept = null / test.design_unit, test.null_interval and (*test.null_interval,)
        test = replace(test, covariates=0, covariate_r2=0, null_difference=None, null_interval=kept)
    other = with_other_variances(test)
    pooled, unequal = (test, other) if test.variances == "equal" else (other, test)
    found: list[DesignResult | None] = [None, None]
    if pooled:
        misled = _Misled(**{one.name: getattr(pooled, one.name) for one in fields(test)})
        engine = Simulation(misled, rule, runs=Runs(_STUDIES, workers=1))
        found[0] = replace(results(engine, [null])[0], measure=pooled)
    if unequal and (unequal is test or rule.schedule().size <= _MOST_LOOKS):
        unequal = replace(unequal, sd_ratio=_sd_ratio(test.ratio))
        found[1] = design_each(unequal, rule, [null], studies=_STUDIES, workers=1)[0]
    return UnequalVariances(*found)


def _sd_ratio(ratio: float) -> float:
    return 1 / SD_RATIO if ratio > 1 else SD_RATIO


class _MisledModel(TwoSampleModel):
    """Pools two variances that are not equal."""

    def advance(
        self, rng: np.random.Generator, effect: Array, state: Array | None, start: int, n: int
    ) -> tuple[Array, Statistics]:
        truth = UnequalVarianceModel(self.ratio, sd_ratio=_sd_ratio(self.ratio))
        state, welch = truth.advance(rng, effect, state, start, n)
        sizes, variances = np.array(self.sizes(n)), np.stack([welch["sd1"], welch["sd2"]]) ** 2
        information, nu = self.design(n)
        ratio = (1 / sizes) @ variances * information * nu / ((sizes - 1) @ variances)
        return state, {"t": welch["t"] * np.sqrt(ratio), "n": n}


class _Misled(TwoSampleT):
    @cached_property
    def model(self) -> _MisledModel:
        return _MisledModel(self.ratio)
