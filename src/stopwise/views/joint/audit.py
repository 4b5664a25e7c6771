"""An audit of several hypotheses."""

from collections.abc import Iterator
from dataclasses import asdict

from stopwise.arrays import Array
from stopwise.auditing.joint import JointAudit
from stopwise.views import words
from stopwise.views.audit import guaranteed, moved
from stopwise.views.figures import Figure
from stopwise.views.joint import design, shared
from stopwise.views.summary import Summary, pick


def summarise(audit: JointAudit) -> Summary:
    base, joint = audit.at_small_effect, audit.test
    held: dict[str, list[str]] = {}
    for name, one in audit.guarantees.items():
        held.setdefault(guaranteed(one), []).append(name)
    guarantees = ". ".join(f"For {words.listing(names)}, {text}" for text, names in held.items())
    findings = [design.false_positives(base) + _bound(audit)]
    findings += [design.dismissals(base)] if audit.rule.h0 else []
    facts = shared.facts(joint, audit.rule)
    return Summary(
        title="Audit of a rule for several hypotheses (simulated)",
        facts=[*facts, ("Method", design.method(base)), ("Guarantees", guarantees)],
        sentences=[*findings, *_advice(audit)],
        tables=[design.by_hypothesis(base, ", if every effect is small"), design.by_truth(base)],
        methods=(
            f"{shared.methods(joint, audit.rule)} The guarantees are those of Hendriksen, de Heide "
            f"and Grünwald (2021). {guarantees}. {' '.join(findings)} The rule was audited with "
            f"{words.software()}: {design.method(base)}."
        ),
        data=lambda: {
            **design.data(base),
            **pick(audit, "false_positive_rate", "false_positive_bound", "max_false_h0"),
            "remedies": [
                {"lever": one.lever, "rule": one.rule.settings(), "extra_n": one.extra_n}
                | {"small_effect": shared.outcome_data(one.at_small_effect)}
                | {"null": shared.outcome_data(one.at_null)}
                for one in audit.remedies
            ],
            "guarantees": {name: asdict(one) for name, one in audit.guarantees.items()},
        },
    )


def _bound(audit: JointAudit) -> str:
    if not (audit.rule.h1 and all(one.always_valid_p for one in audit.guarantees.values())):
        return ""
    return (
        f" For any looks and correlation, the bound on the first is "
        f"{len(audit.test.tests)}/{audit.rule.lowest_h1:g} = {audit.false_positive_bound:.0%}."
    )


def _advice(audit: JointAudit) -> Iterator[str]:
    target, null = f"{100 * audit.max_false_h0:g}%", audit.at_null
    if audit.rule.h0 is None:
        return
    if max(one.p_h0 for one in audit.at_small_effect.each.values()) <= audit.max_false_h0:
        yield f"That is already within {target} for every hypothesis."
    elif not audit.remedies:
        yield f"No single change brings that within {target}. Try plan."
    else:
        now = words.share(null.power, null)
        yield f"These bring that within {target} for each. If all are null, the power is now {now}:"
    for one in audit.remedies:
        power = words.share(one.at_null.power, one.at_null)
        yield f"– {moved(one.lever, one.rule)}: mean n {one.extra_n:+,.0f}; that power is {power}"


def draw(audit: JointAudit, figure: Figure) -> Array:
    return design.draw(audit.at_small_effect, figure)
