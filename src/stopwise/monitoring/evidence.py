"""The evidence in one sample: its Bayes factor, the effect's estimate and prior sensitivity."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stopwise.arrays import Statistics
from stopwise.errors import InputError, number
from stopwise.evidence.effect import checked_statistics
from stopwise.evidence.linear import Regression
from stopwise.evidence.test import Posterior, Test
from stopwise.evidence.units import UnitsTest
from stopwise.evidence.variants import assuming, widened_tests
from stopwise.monitoring.coefficient import Coefficient
from stopwise.monitoring.descriptives import Descriptive
from stopwise.presentable import Presentable
from stopwise.priors import Point
from stopwise.study.study import Study

WIDTHS = (0.25, 0.5, 1, 2, 4)
"""The widths, as multiples of the chosen prior's, at which sensitivity is reported."""
OPPOSITE_P = 0.005
"""A one-sided p-value against H1's direction below which no prior hides the effect."""


@dataclass(frozen=True, eq=False)
class BayesFactor:
    """The Bayes factor of one test, as its natural log."""

    test: Test
    log_bf: float

    @property
    def bf10(self) -> float:
        """BF10, which is infinite past about 1e308; `log_bf` never overflows."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_bf))

    @property
    def bf01(self) -> float:
        """1 / BF10."""
        with np.errstate(over="ignore"):
            return float(np.exp(-self.log_bf))


@dataclass(frozen=True, eq=False)
class Evidence(BayesFactor, Presentable):
    """What one sample says.

    Attributes
    ----------
    log_bf : float
        The natural log of BF10.
    statistics : mapping
        The keywords of ``test.log_bf``.
    posterior, estimate : Posterior or None
        The median and credible interval of the effect under H1, and under the prior without its
        truncation. There is no estimate if the data cannot inform it.
    opposes_h1 : bool
        Whether the data show a clear effect on the other side of a one-sided H1.
    sensitivity : mapping
        The `test`, `log_bf`, `bf10` and `bf01` under narrower and wider priors, by relative width.
    names : tuple of str
        The groups, or the columns, if they are known.
    descriptives : tuple of Descriptive
        Means and standard deviations, or events, if they are known.
    coefficient : Coefficient or None
        The least-squares estimate of a contrast, an adjusted difference or one tested predictor.
    other_variances : float or None
        With two groups of unequal size, log BF10 under the other assumption about their variances.

    Examples
    --------
    >>> import stopwise as sw
    >>> found = sw.bayes_factor(sw.TwoSampleT(alternative="greater"), t=-4, n=24)
    >>> round(found.estimate.median, 1), found.opposes_h1
    (-1.0, True)
    """

    view = "evidence"

    statistics: Statistics
    level: float
    posterior: Posterior | None
    estimate: Posterior | None
    opposes_h1: bool
    sensitivity: Mapping[float, BayesFactor]
    names: tuple[str, ...]
    descriptives: tuple[Descriptive, ...]
    coefficient: Coefficient | None
    other_variances: float | None

    @property
    def observed_sd(self) -> float | None:
        """The standard deviation that a t-test's effect is in units of, if the data are known."""
        if self.coefficient:
            return self.coefficient.residual_sd
        if "t" not in self.statistics or not self.descriptives:
            return None
        if self.test.model.layout.groups == 1:
            return self.descriptives[-1].sd
        groups = self.descriptives[:2]
        weights = None if "sd1" in self.statistics else [one.n - 1 for one in groups]
        return float(np.average([(one.sd or 0) ** 2 for one in groups], weights=weights) ** 0.5)

    @property
    def test_in_observed_units(self) -> Test:
        """The test with its `sd`, if it states one, replaced by what the data show."""
        if not (getattr(self.test, "sd", None) and self.observed_sd):
            return self.test
        return assuming(self.test, sd=self.observed_sd / self.test.design_unit)

    @property
    def raw_estimate(self) -> Posterior | None:
        """`estimate` in the researcher's units, if they stated what converts it."""
        test, found = self.test_in_observed_units, self.estimate
        if not (found and isinstance(test, UnitsTest) and test.has_units):
            return None
        if test.model.layout.binary:  # the rate that was planned for says nothing about these data
            if not 1e-6 < (rate := self.descriptives[0].mean) < 1 - 1e-6:
                return None
            test = type(test)(base_rate=rate)  # type: ignore[call-arg]
        effects = np.array([found.median, found.lower, found.upper]) * test.design_unit
        median, lower, upper = np.ravel(np.asarray(test.difference_at(effects))).tolist()
        return Posterior(median, lower, upper, found.level)

    @property
    def lacks_events(self) -> bool:
        """Whether groups are compared in which every outcome is the same."""
        return _lack_events(self.descriptives)

    @property
    def higher(self) -> str | None:
        """The compared group or condition with the highest mean, if there is one."""
        weights: tuple[float, ...] = getattr(self.test, "cell_weights", (1, -1))
        if len(weights) > 2 or sum(weights) != 0:  # such a contrast's sign ranks no two groups
            return None if len(weights) > 1 else self._highest_mean()
        if (fit := self.coefficient) and len(self.names) == self.test.model.layout.groups == 2:
            return self.names[fit.estimate * weights[0] < 0] if fit.estimate else None
        return self._highest_mean(weights[0])

    def _highest_mean(self, sign: float = 1) -> str | None:
        means = sorted((one.mean, one.name) for one in self.descriptives if one.compared)
        if means:
            return None if np.isclose(means[-1][0], means[-2][0], 1e-14, 0) else means[-1][1]
        t = (
            self.statistics.get("t", 0)
            if len(self.names) == self.test.model.layout.groups == 2
            else 0
        )
        return self.names[sign * t < 0] if t and not self.test.null else None


def evidence_of(
    test: Test,
    statistics: Statistics,
    names: tuple[str, ...],
    descriptives: tuple[Descriptive, ...],
    *,
    level: float = 0.95,
    coefficient: Coefficient | None = None,
    other_variances: float | None = None,
) -> Evidence:
    """Compute all that an `Evidence` holds."""
    log_bf = float(test.log_bf(**statistics))
    posterior, informed = test.posterior(level=level, **statistics), not _lack_events(descriptives)
    if not informed:
        estimate = None
    elif coefficient and isinstance(test, Regression):
        estimate = coefficient.standardised(test, statistics["n"], level)
    else:
        estimate = test.estimate(level=level, **statistics) if test.is_truncated else posterior
    return Evidence(
        test=test,
        log_bf=log_bf,
        statistics=statistics,
        level=level,
        posterior=posterior,
        estimate=estimate,
        opposes_h1=informed and _opposes_h1(test, dict(statistics), estimate),
        sensitivity={
            width: BayesFactor(other, log_bf if width == 1 else float(other.log_bf(**statistics)))
            for width, other in widened_tests(test, WIDTHS)
        },
        names=names,
        descriptives=descriptives,
        coefficient=coefficient,
        other_variances=other_variances,
    )


def _lack_events(descriptives: Sequence[Descriptive]) -> bool:
    return {one.mean for one in descriptives if one.compared and one.events is not None} in (
        {0},
        {1},
    )


def _opposes_h1(test: Test, statistics: dict[str, float], estimate: Posterior | None) -> bool:
    if not test.side and isinstance(getattr(test, "prior", None), Point):
        test = replace(test, alternative="greater" if test.direction > 0 else "less")  # type: ignore[type-var]
    if not (side := test.side):
        return False
    edge = min(side * test.null_effect, side * test.typical_null) / test.design_unit
    if estimate and max(side * estimate.lower, side * estimate.upper) < edge:
        return True
    if "successes" in statistics:  # P(X ≤ k) = 1 - P(X ≥ k + 1)
        statistics["successes"] = np.clip(statistics["successes"] + side, 0, statistics["n"])
    p = test.p_value(**statistics)
    return p is not None and bool(1 - p < OPPOSITE_P)


def bayes_factor(
    test: Test | Study, /, *, level: float = 0.95, **statistics: float | None
) -> Evidence:
    """Return the evidence in one sample, BF10 = p(data | H1) / p(data | H0).

    For many samples, ``test.log_bf`` takes arrays, and skips the estimates.

    Parameters
    ----------
    test : Test or Study
        A `Study` also supplies the names of the groups.
    level : float
        The level of the credible intervals.
    **statistics
        The summary statistics that ``test.log_bf`` takes.

    Returns
    -------
    Evidence

    Examples
    --------
    >>> import stopwise as sw
    >>> round(sw.bayes_factor(sw.TwoSampleT(), t=0.5, n=20).bf01, 5)
    2.93144
    """
    names: tuple[str, ...] = ()
    if isinstance(test, Study):
        names = () if test.parts else test.data.names(test.test)
        test = test.test
    if not isinstance(test, Test):
        advice = getattr(test, "not_a_test", "`test` must be a test, such as TwoSampleT().")
        raise InputError(advice, "test")
    checked = checked_statistics(test, statistics)
    level = number("level", level, 0.5, 0.9999)
    if test.model.layout.groups == 2:
        names = names or ("group 1", "group 2")
    events = [(checked.get(f"successes{j}"), checked.get(f"n{j}")) for j in (1, 2)]
    descriptives = tuple(
        Descriptive(name, int(n), k / n, events=int(k), compared=True)
        for name, (k, n) in zip(names, events, strict=False)
        if k is not None and n
    )
    return evidence_of(test, checked, names, descriptives, level=level)
