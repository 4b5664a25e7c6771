"""What the views of several hypotheses have in common."""

from collections.abc import Mapping, Sequence

import numpy as np

from stopwise import catalog
from stopwise.engines.joint_design import JointOutcomes
from stopwise.evidence.joint import Joint
from stopwise.evidence.test import Test
from stopwise.rule import Rule
from stopwise.views import words
from stopwise.views.summary import Json, pick

NamesByHypothesis = Mapping[str, Sequence[str]]
"""The groups or columns of each hypothesis."""


def _described(joint: Joint, name: str, names: NamesByHypothesis, observed: bool) -> str:
    stated = dict(words.facts(joint.tests[name], None, names.get(name, ()), observed=observed))
    test = stated.pop("Test")
    return "; ".join(
        [test, *(f"{key if key[0] == 'H' else key.lower()}: {x}" for key, x in stated.items())]
    )


def _stops(joint: Joint, rule: Rule) -> str:
    which = "every hypothesis" if joint.stop_when == "all" else "any hypothesis"
    return f"when {which} is past a threshold: {words.describe_stops(rule)}"


def _other_sizes(joint: Joint, rule: Rule) -> str:
    """Say what the first look is for the hypotheses that count their n otherwise."""
    own = {name: int(joint.own_n(name, np.array(rule.first))) for name in joint.tests}
    others = [
        f"{words.size(joint.tests[name], n)} for {name}"
        for name, n in own.items()
        if n != rule.first
    ]
    return f" (n = {rule.first:,} is {words.listing(others)})" if others else ""


def correlation(joint: Joint) -> str:
    if not joint.correlated_pairs:
        return "independent outcomes"
    if isinstance(joint.correlation, float):
        return f"a correlation of {joint.correlation:g} between outcomes"
    matrix, index = joint.correlations, {name: i for i, name in enumerate(joint.tests)}
    pairs = [f"{matrix[index[a], index[b]]:g} ({a}, {b})" for a, b in joint.correlated_pairs]
    return f"correlations of {words.listing(pairs)}"


def facts(
    joint: Joint, rule: Rule | None, names: NamesByHypothesis | None = None
) -> list[tuple[str, str]]:
    """Return a line for each hypothesis, and the rule. With `names`, the data are observed."""
    found = [(name, _described(joint, name, names or {}, bool(names))) for name in joint.tests]
    if not names:
        found.append(("Assumed", correlation(joint)))
    if rule:
        looks = words.describe_looks(counted(joint), rule) + _other_sizes(joint, rule)
        found += [("Looks", looks), ("Stops", _stops(joint, rule))]
    return found


def methods(joint: Joint, rule: Rule | None, names: NamesByHypothesis | None = None) -> str:
    """Return the opening of a methods paragraph."""
    stated = facts(joint, rule, names)
    count = len(joint.tests)
    text = f"{count} hypotheses are tested on the same participants, each by its Bayes factor. "
    text += " ".join(f"For {name}, a Bayesian {test}." for name, test in stated[:count])
    text += " BF10 is the Bayes factor for H1 over the null hypothesis (H0), and BF01 its inverse."
    if rule:
        (_, looks), (_, stops) = stated[-2:]
        text += (
            f" The Bayes factors are computed {looks}, and sampling stops {stops}. Each hypothesis "
            "is judged by its Bayes factor at the look where the study ends, and is inconclusive "
            "if that is past no threshold."
        )
    return text if names else f"{text} Planning assumes {correlation(joint)}."


def counted(joint: Joint) -> Test:
    """Return the test whose n the rule counts."""
    return joint.tests[joint.counted]


def record(joint: Joint, rule: Rule | None) -> Json:
    """Return the design as JSON states it."""
    tests = {name: catalog.record(test)["test"] for name, test in joint.tests.items()}
    settings = {"stop_when": joint.stop_when, "correlation": joint.correlation}
    return {
        "test": {"name": joint.name, **settings, "hypotheses": tests},
        "rule": rule and rule.settings(),
    }


def outcome_data(found: JointOutcomes) -> Json:
    keys = ("expected_n", "p_stopped", "power", "p_any_false_positive", "p_any_false_h0", "error")
    each = {
        k: {"effect": words.plain_effect(found.effect[k]), **vars(one)}
        for k, one in found.each.items()
    }
    return pick(found, *keys) | {"each": each}
