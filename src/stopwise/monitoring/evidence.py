"""The evidence in one sample: its Bayes factor, the effect's estimate and prior sensitivity."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stopwise.arrays import Statistics
from stopwise.errors import InputError, number
from stopwise.evidence.effect import EffectTest, checked_statistics
from stopwise.evidence.groups import CellTest
from stopwise.evidence.means import TTest
from stopwise.evidence.test import Posterior, Test
from stopwise.evidence.units import UnitsTest
from stopwise.evidence.variants import assuming, widened_tests
from stopwise.monitoring.descriptives import Coefficient, Descriptive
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
    observed_sd : float or None
        The standard deviation that a t-test's effect is in units of, if the data are known.
    raw_estimate : Posterior or None
        The `estimate` in raw units, if the user stated what converts it. For two proportions it is
        a difference of rates, at the rate seen in group 1.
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
    observed_sd: float | None
    test_in_observed_units: Test
    """The test with its `sd`, if it states one, replaced by `observed_sd`."""
    raw_estimate: Posterior | None
    other_variances: float | None = None

    @property
    def lacks_events(self) -> bool:
        """Whether groups are compared in which every outcome is the same."""
        return _lack_events(self.descriptives)

    @property
    def higher(self) -> str | None:
        """The compared group or condition with the highest mean, if there is one."""
        test, fit = self.test, self.coefficient
        weights = test.cell_weights if isinstance(test, CellTest) else (1, -1)
        if len(weights) > 2 or (len(weights) == 2 and weights[0] != -weights[1]):
            return None  # the sign of such a contrast ranks no two groups
        two_groups = len(self.names) == test.model.layout.groups == 2
        means = sorted((one.mean, one.name) for one in self.descriptives if one.compared)
        if means and not (fit and two_groups):
            return None if np.isclose(means[-1][0], means[-2][0], 1e-14, 0) else means[-1][1]
        lead = fit.estimate if fit else 0 if test.null else self.statistics.get("t", 0)
        return self.names[lead * weights[0] < 0] if two_groups and lead else None


def evidence_of(
    test: Test,
    statistics: Statistics,
    names: tuple[str, ...],
    descriptives: tuple[Descriptive, ...],
    level: float = 0.95,
    coefficient: Coefficient | None = None,
) -> Evidence:
    """Compute all of an `Evidence` that needs no raw data."""
    log_bf, informed = float(test.log_bf(**statistics)), not _lack_events(descriptives)
    posterior, estimate = test.posterior(level=level, **statistics), None
    if informed:
        estimate = test.estimate(level=level, **statistics) if test.is_truncated else posterior
    opposes = informed and _opposes_h1(test, dict(statistics), estimate)
    others = {
        width: BayesFactor(other, log_bf if width == 1 else float(other.log_bf(**statistics)))
        for width, other in widened_tests(test, WIDTHS)
    }
    sd = coefficient.residual_sd if coefficient else _pooled_sd(test, statistics, descriptives)
    in_units = test
    if isinstance(test, TTest) and test.sd and sd:
        in_units = assuming(test, sd=sd / test.design_unit)
    return Evidence(
        test=test,
        log_bf=log_bf,
        statistics=statistics,
        level=level,
        posterior=posterior,
        estimate=estimate,
        opposes_h1=opposes,
        sensitivity=others,
        names=names,
        descriptives=descriptives,
        coefficient=coefficient,
        observed_sd=sd,
        test_in_observed_units=in_units,
        raw_estimate=estimate and _in_raw_units(in_units, estimate, descriptives),
    )


def _pooled_sd(
    test: Test, statistics: Statistics, descriptives: Sequence[Descriptive]
) -> float | None:
    if "t" not in statistics or not descriptives:
        return None
    if test.model.layout.groups == 1:
        return descriptives[-1].sd
    groups = descriptives[:2]
    weights = None if "sd1" in statistics else [one.n - 1 for one in groups]
    return float(np.average([(one.sd or 0) ** 2 for one in groups], weights=weights) ** 0.5)


def _in_raw_units(
    test: Test, found: Posterior, descriptives: Sequence[Descriptive]
) -> Posterior | None:
    if not (isinstance(test, UnitsTest) and test.has_units):
        return None
    if test.model.layout.binary:
        if not 1e-6 < (rate := descriptives[0].mean) < 1 - 1e-6:
            return None
        test = type(test)(base_rate=rate)  # type: ignore[call-arg]
    effects = np.array([found.median, found.lower, found.upper]) * test.design_unit
    median, lower, upper = np.asarray(test.difference_at(effects)).tolist()
    return Posterior(median, lower, upper, found.level)


def _lack_events(descriptives: Sequence[Descriptive]) -> bool:
    rates = {one.mean for one in descriptives if one.compared and one.events is not None}
    return rates in ({0}, {1})


def _opposes_h1(test: Test, statistics: dict[str, float], estimate: Posterior | None) -> bool:
    if not test.side and isinstance(test, EffectTest) and isinstance(test.prior, Point):
        test = replace(test, alternative="greater" if test.direction > 0 else "less")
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
    return evidence_of(test, checked, names, descriptives, level)
