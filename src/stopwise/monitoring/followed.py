"""A rule applied to the looks of one hypothesis, or of several on the same participants."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array
from stopwise.auditing.guarantees import guarantees
from stopwise.data.sample import Sample
from stopwise.models.base import SufficientModel
from stopwise.monitoring.evidence import Evidence
from stopwise.monitoring.looks import Looks
from stopwise.monitoring.result import Decision, Followed
from stopwise.monitoring.sample_evidence import evidence_in, unequal_variances
from stopwise.monitoring.sorting import is_history, sorted_by
from stopwise.rule import H0, H1, Rule

_ENDINGS: dict[int, Decision] = {H1: "h1", H0: "h0"}


class Watched(NamedTuple):
    """One hypothesis: its observations, their evidence as a whole, and its looks."""

    sample: Sample
    evidence: Evidence
    looks: Looks


def follow(
    hypotheses: Sequence[Watched], rule: Rule | None, n: Array, stops: Callable[[Array], Array]
) -> list[Followed]:
    """Return what `rule` decides on each hypothesis, at looks that it counts as `n`.

    `stops` tells from the verdicts, shaped (hypotheses, looks), at which looks the study ends.
    """
    stop, last, ended = None, n.size - 1, False
    if rule:
        verdicts = np.array([_verdicts(one, rule, n) for one in hypotheses])
        if (ends := stops(verdicts)).any():
            stop = last = int(ends.argmax())
        ended = stop is not None or rule.last in n[-1:]
    orders = [sorted_by(one.sample) for one in hypotheses]
    in_order = all(
        is_history(evidence.test, sample, order, looks if rule else None, last, ended)
        for (sample, evidence, looks), order in zip(hypotheses, orders, strict=True)
    )
    found = []
    for index, (sample, evidence, looks) in enumerate(hypotheses):
        test, at_end, p_value, next_look = evidence.test, None, None, None
        decision: Decision | None = None
        if in_order and ended:
            decision, used = _ENDINGS.get(verdicts[index, last], "inconclusive"), looks.used[last]
            at_end = evidence if used == len(sample.rows) else evidence_in(test, sample, used)
        elif in_order and rule:
            decision, next_look = "continue", _next_look(rule, n.size)
        if in_order and n.size and guarantees(test).always_valid_p:
            p_value = float(np.exp(-np.fmax.reduce(looks.log_bf[: last + 1], initial=0)))
        doubts = *unequal_variances(test, sample), *test.model.cautions(sample.values, sample.group)
        progress = decision, stop if in_order else None, next_look
        data = orders[index], in_order, p_value, (*sample.notes, *doubts)
        found.append(Followed(sample, looks, evidence, at_end, *progress, *data))
    return found


def _verdicts(one: Watched, rule: Rule, n: Array) -> Array:
    model, effect = one.evidence.test.model, np.zeros(n.size)
    if rule.uses_effect and n.size and isinstance(model, SufficientModel):
        effect = model.observed_effects(one.sample.values, one.sample.group, one.looks.used)
    return rule.verdict(one.looks.log_bf, n, effect)


def _next_look(rule: Rule, done: int) -> int:
    if rule.looks:
        return rule.looks[done]
    n = rule.first + done * rule.step
    return min(n, rule.last or n)
