"""A rule applied to the looks of one hypothesis, or of several on the same participants."""

from collections.abc import Callable
from dataclasses import replace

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


def followed(sample: Sample, evidence: Evidence, looks: Looks) -> Followed:
    """Return one hypothesis before its rule is applied, with any doubts about its `sample`."""
    test = evidence.test
    doubts = *unequal_variances(test, sample), *test.model.cautions(sample.values, sample.group)
    return Followed(sample, looks, evidence, sorted_by(sample), (*sample.notes, *doubts))


def decided(
    hypotheses: list[Followed], rule: Rule | None, n: Array, stops: Callable[[Array], Array]
) -> list[Followed]:
    """Return the hypotheses with what `rule` decides, at looks that it counts as `n`.

    `stops` tells from the verdicts, shaped (hypotheses, looks), at which looks the study ends.
    """
    stop, last, ended = None, n.size - 1, False
    if rule:
        verdicts = np.array([_verdicts(one, rule, n) for one in hypotheses])
        if (ends := stops(verdicts)).any():
            stop = last = int(ends.argmax())
        ended = stop is not None or rule.last in n[-1:]
    if not all(is_history(one, last if rule else None, ended) for one in hypotheses):
        return [replace(one, in_order=False) for one in hypotheses]
    found = []
    for index, one in enumerate(hypotheses):
        test, sample, looks = one.evidence.test, one.sample, one.looks
        if n.size and guarantees(test).always_valid_p:
            highest = np.fmax.reduce(looks.log_bf[: last + 1], initial=0)
            one = replace(one, p_value=float(np.exp(-highest)))
        if ended:
            decision, used = _ENDINGS.get(verdicts[index, last], "inconclusive"), looks.used[last]
            at_end = one.evidence if used == len(sample.rows) else evidence_in(test, sample, used)
            one = replace(one, decision=decision, stop=stop, evidence_at_end=at_end)
        elif rule:
            one = replace(one, decision="continue", next_look=_next_look(rule, n.size))
        found.append(one)
    return found


def _verdicts(one: Followed, rule: Rule, n: Array) -> Array:
    model, effect = one.evidence.test.model, np.zeros(n.size)
    if rule.uses_effect and n.size and isinstance(model, SufficientModel):
        effect = model.observed_effects(one.sample.values, one.sample.group, one.looks.used)
    return rule.verdict(one.looks.log_bf, n, effect)


def _next_look(rule: Rule, done: int) -> int:
    if rule.looks:
        return rule.looks[done]
    n = rule.first + done * rule.step
    return min(n, rule.last or n)
