"""The evidence in raw observations, which show more than their test statistic."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from stopwise.arrays import Array
from stopwise.data.sample import Sample
from stopwise.errors import InputError
from stopwise.evidence.groups import CellTest, Contrast, TwoSampleT
from stopwise.evidence.linear import Regression
from stopwise.evidence.test import Posterior, Test
from stopwise.evidence.variants import with_other_variances
from stopwise.models.base import SufficientModel
from stopwise.monitoring.descriptives import Coefficient, Descriptive
from stopwise.monitoring.evidence import Evidence, evidence_of
from stopwise.numerics.least_squares import running_contrast
from stopwise.priors import Cauchy


def evidence_in(test: Test, sample: Sample, count: int | None = None) -> Evidence | None:
    """Return the evidence in the first `count` observations, if they have a Bayes factor."""
    values, group = sample.values[:count], sample.group[:count]
    if (statistics := test.model.statistics_of_sample(values, group)) is None:
        return None
    described = (*_described(sample, count, test.model.layout.binary),)
    fit = _coefficient(test, values, group)
    found = evidence_of(test, statistics, sample.names, described, coefficient=fit)
    if fit and isinstance(test, Regression):
        return replace(found, estimate=_standardised(fit, test, len(values)))
    other = with_other_variances(test) if 2 * group.sum() != len(group) else None
    if other and (statistics := other.model.statistics_of_sample(values, group)):
        return replace(found, other_variances=float(other.log_bf(**statistics)))
    return found


def whole_evidence(test: Test, sample: Sample) -> Evidence:
    """Return the evidence in all observations, or say why they have no Bayes factor."""
    if (evidence := evidence_in(test, sample)) is None:
        raise InputError(" ".join([_why_no_bayes_factor(test, sample), *sample.notes]), "data")
    return evidence


def _described(sample: Sample, count: int | None, binary: bool) -> Iterator[Descriptive]:
    """Describe the groups and then their conditions, or else the conditions and the columns."""

    def one(name: str, x: Array, compared: bool = False) -> Descriptive:
        sd = float(x.std(ddof=1)) if len(x) > 1 and not binary else None
        events = int(x.sum()) if binary else None
        return Descriptive(name, len(x), float(x.mean()), sd, events, compared)

    values = sample.values[:count]
    parts = [*zip(sample.part_names, sample.parts[:count].T, strict=True)]
    members = [(name, sample.group[:count] == j) for j, name in enumerate(sample.groups)]
    if members:
        yield from (one(name, values[:, -1][rows], compared=True) for name, rows in members)
        yield from (one(f"{name}, {part}", x[rows]) for name, rows in members for part, x in parts)
    else:
        is_pair = len(parts) == 2 and len(sample.columns) == 1
        yield from (one(name, x, compared=is_pair) for name, x in parts)
        yield from map(one, sample.columns, values.T)


def _coefficient(test: Test, values: Array, group: Array) -> Coefficient | None:
    """Return the tested coefficient, where two means do not show it."""
    if isinstance(test, Regression) and test.predictors == 1:
        return _slope(values)
    if isinstance(test, CellTest) and (isinstance(test, Contrast) or test.covariates):
        fit = running_contrast(values, group, np.array(test.cell_weights), np.array([len(group)]))
        estimate, variance, information, df = (part.item() for part in fit)
        return Coefficient(estimate, (variance / information) ** 0.5, variance**0.5, int(df))
    return None


def _slope(values: Array) -> Coefficient:
    """In the QR factors of the centred columns, the last two rows hold the last slope."""
    low, high = values.min(axis=0), values.max(axis=0)
    scaled = (values - low) / (high - low)
    x, unit = scaled[:, -2], float(high[-1] - low[-1])
    step = (float(low[-2]), float(high[-2])) if np.isin(x, (0, 1)).all() else None
    if step is None:
        x /= x.std(ddof=1)
    triangle = np.asarray(np.linalg.qr(scaled - scaled.mean(axis=0), mode="r"))
    (own, shared), (_, left) = triangle[-2:, -2:]
    df = len(values) - values.shape[1]
    sd = unit * abs(float(left)) / df**0.5
    return Coefficient(unit * float(shared / own), sd / abs(float(own)), sd, df, step)


def _standardised(slope: Coefficient, test: Regression, n: int) -> Posterior | None:
    """Return the posterior of a slope over σ, under the JZS prior of `test`.

    For one predictor that is a Cauchy prior with the scale `test.scale` · √(n / information).
    """
    information = (slope.residual_sd / slope.standard_error) ** 2
    prior = Cauchy(0, float(np.clip(test.scale * np.sqrt(n / information), 1e-9, 1e9)))
    t = slope.estimate / slope.standard_error
    return Contrast((1,), prior).estimate(t=t, n=n, information=information, residual_df=slope.df)


def _why_no_bayes_factor(test: Test, sample: Sample) -> str:
    sizes, needed = sample.sizes, test.model.sizes(test.model.min_n)
    if empty := [name for n, name in zip(sizes, sample.groups, strict=False) if not n]:
        return (
            f"Too few data: the cell {empty[0]!r} is empty, and the {test.title} needs every "
            "one. Check the columns, or wait for more data."
        )
    if (sizes < needed).any():
        have = ", ".join(f"{n} in {name!r}" for n, name in zip(sizes, sample.groups, strict=False))
        return (
            f"Too few {'participants' if sample.subjects else 'rows'}: the {test.title} needs "
            f"{test.model.min_n}{' per group' * bool(have)}, and the data have "
            f"{have or len(sample.rows)}. Check the columns, or wait for more data."
        )
    constant = np.flatnonzero(np.ptp(sample.values, axis=0) == 0)
    if not isinstance(test.model, SufficientModel):
        cause = "the model's summarise returns None for these data"
    elif sample.covariates and np.ptp(sample.values[:, -1]):
        names = ", ".join(repr(one.name) for one in sample.covariates)
        cause = f"the groups and the covariates ({names}) fit {sample.columns[-1]!r} exactly"
    elif constant.size:
        cause = f"{sample.columns[constant[-1]]!r} is constant"
    elif len(sample.columns) > 1:
        cause = f"the columns {', '.join(map(repr, sample.columns))} are collinear"
    else:
        cause = "the values are constant within each group"
    return f"There is no Bayes factor, because {cause}. Check the columns, or wait for more data."


def unequal_variances(test: Test, sample: Sample) -> Iterator[str]:
    """Warn if `test` pools the variances of unequal groups, of which the extreme ones differ
    twofold, and with p < 0.01 by F."""
    sizes, nuisance = sample.sizes, test.model.nuisance
    pools = "sigma" in nuisance and "sd_ratio" not in nuisance and len(sample.columns) == 1
    if not pools or sizes.min() < 2 or sizes.max() < 1.2 * sizes.min():
        return
    variances = [sample.values[sample.group == j, 0].var(ddof=1) for j in range(len(sizes))]
    low, high = np.argmin(variances), np.argmax(variances)
    if variances[high] <= 2 * variances[low]:
        return
    tail = special.fdtr(sizes[low] - 1, sizes[high] - 1, variances[low] / variances[high])
    if len(sizes) * (len(sizes) - 1) * tail < 0.01:
        spreads = " against ".join(
            f"{np.sqrt(variances[j]):.3g} in {sample.groups[j]!r} (n = {sizes[j]:,})"
            for j in (high, low)
        )
        overstates = np.mean(variances) > np.average(variances, weights=sizes)
        advice = " Set `variances` to unequal." if isinstance(test, TwoSampleT) else ""
        yield (
            f"The groups have unequal sizes and clearly unequal variances: a standard deviation "
            f"of {spreads}. The test assumes equal variances, so here it tends to "
            f"{'overstate' if overstates else 'understate'} the evidence for H1.{advice}"
        )
