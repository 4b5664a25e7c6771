"""One hypothesis followed through the data: its evidence, and what its looks decide."""

import numpy as np

from stopwise.auditing.guarantees import guarantees
from stopwise.data.sample import Sample
from stopwise.errors import InputError
from stopwise.evidence.test import Test
from stopwise.evidence.variants import with_other_variances
from stopwise.models.base import SufficientModel
from stopwise.monitoring.cautions import cautions
from stopwise.monitoring.coefficient import coefficient
from stopwise.monitoring.descriptives import describe
from stopwise.monitoring.evidence import Evidence, evidence_of
from stopwise.monitoring.looks import Looks
from stopwise.monitoring.result import Decision, Followed
from stopwise.rule import H0, H1, Rule


def followed(
    evidence: Evidence,
    sample: Sample,
    looks: Looks,
    last: int,
    decision: Decision | None,
    sorted_by: str | None,
    in_order: bool,
) -> Followed:
    """Return a hypothesis with the `evidence` of all data, given its `decision` at look `last`."""
    test, at_end, p_value = evidence.test, None, None
    if decision not in (None, "continue"):
        used = looks.used[last]
        at_end = evidence if used == len(sample.rows) else _evidence_in(test, sample, used)
    if last >= 0 and in_order and guarantees(test).always_valid_p:
        p_value = float(np.exp(-np.fmax.reduce(looks.log_bf[: last + 1], initial=0)))
    notes = (*sample.notes, *cautions(sample, test))
    return Followed(sample, looks, evidence, at_end, decision, sorted_by, in_order, p_value, notes)


def ending(verdict: int) -> Decision:
    """Return the decision on a hypothesis that has this `verdict` when its study ends."""
    return "h1" if verdict == H1 else "h0" if verdict == H0 else "inconclusive"


def next_look_of(rule: Rule, done: int) -> int:
    """Return the n of the look that follows `done` looks."""
    if rule.looks:
        return rule.looks[done]
    n = rule.first + done * rule.step
    return min(n, rule.last or n)


def whole_evidence(test: Test, sample: Sample) -> Evidence:
    """Return the evidence in all observations, or say why they have no Bayes factor."""
    if (evidence := _evidence_in(test, sample, len(sample.rows))) is None:
        raise InputError(" ".join([_why_no_bayes_factor(test, sample), *sample.notes]), "data")
    return evidence


def _evidence_in(test: Test, sample: Sample, count: int) -> Evidence | None:
    """Return the evidence in the first `count` observations, if they have a Bayes factor."""
    statistics = test.model.statistics_of_sample(sample.values[:count], sample.group[:count])
    if statistics is None:
        return None
    return evidence_of(
        test,
        statistics,
        sample.names,
        describe(sample, count, binary=test.model.layout.binary),
        coefficient=coefficient(test, sample.values[:count], sample.group[:count]),
        other_variances=_other_variances(test, sample, count),
    )


def _other_variances(test: Test, sample: Sample, count: int) -> float | None:
    """Return log BF10 under the other assumption about the variances of two unequal groups."""
    values, group = sample.values[:count], sample.group[:count]
    if not (other := with_other_variances(test)) or 2 * group.sum() == count:
        return None
    statistics = other.model.statistics_of_sample(values, group)
    return None if statistics is None else float(other.log_bf(**statistics))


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
