"""How one rule for several hypotheses can mislead."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple

from stopwise.auditing.guarantees import Guarantee, Guarantees, guarantees
from stopwise.auditing.levers import starting_at, stricter
from stopwise.engines.joint import count, looks_of
from stopwise.engines.joint_design import (
    JointDesign,
    JointOutcomes,
    joint_design,
    outcomes,
    small_effects,
)
from stopwise.engines.simulation import SEED
from stopwise.engines.truth import usual_effects
from stopwise.evidence.joint import Joint
from stopwise.planning.bracket import probit, smallest
from stopwise.planning.joint_fixed import upper_bound
from stopwise.presentable import Presentable
from stopwise.rule import Rule

_REMEDY_STUDIES = 10_000
LARGE = 4
"""False positives are also counted with the other effects up to this many times the small one."""


class JointRemedy(NamedTuple):
    """One lever moved until no hypothesis is dismissed too often at its small effect."""

    lever: str
    rule: Rule
    at_small_effect: JointOutcomes
    at_null: JointOutcomes
    extra_n: float


@dataclass(frozen=True, eq=False)
class JointAudit(Presentable):
    """What `audit` found for several hypotheses under one rule.

    Attributes
    ----------
    at_small_effect : JointDesign
        The rule with every effect small, and its error rates.
    remedies : tuple of JointRemedy
        Changes that meet `max_false_h0` for every hypothesis, by how often they still find H0.
    guarantees : mapping of str to Guarantees
        What holds for each hypothesis.

    Examples
    --------
    >>> import stopwise as sw
    >>> joint = sw.Joint({"a": sw.ZTest(), "b": sw.ZTest()})
    >>> found = sw.audit(joint, sw.Rule(looks=[20, 40]))
    >>> found.false_positive_rate < found.false_positive_bound == 0.2
    True
    """

    view = "joint.audit"

    test: Joint
    rule: Rule
    max_false_h0: float
    at_small_effect: JointDesign = field(repr=False)
    remedies: tuple[JointRemedy, ...] = field(repr=False)
    guarantees: Mapping[str, Guarantees] = field(repr=False)

    @property
    def at_null(self) -> JointOutcomes:
        """The rule with every H0 true."""
        return self.at_small_effect.at_null

    @property
    def false_positive_rate(self) -> float:
        """The largest chance of any false positive."""
        return self.at_small_effect.familywise_rate

    @property
    def false_positive_bound(self) -> float:
        """The number of hypotheses over `h1`: a bound if error control is strong for each."""
        return min(len(self.test.tests) / (self.rule.lowest_h1 or math.inf), 1)


def joint_audit(test: Joint, rule: Rule, smallest_effect: object, target: float) -> JointAudit:
    """Return `stopwise.audit` for several hypotheses."""
    small = small_effects(test, smallest_effect)
    large = {
        name: usual_effects(one, range(LARGE + 1))[-1]
        for name, one in test.tests.items()
        if one.small_effect is not None
    }
    base = joint_design(test, rule, small, small, others=[{**small, **large}])
    held = {name: _guarantees(test, name) for name in test.tests}
    return JointAudit(test, rule, target, base, _remedies(base, target), held)


def _guarantees(joint: Joint, name: str) -> Guarantees:
    """Error control concerns the whole sequence, so it survives any stop. Calibration may not."""
    alone = guarantees(joint.tests[name])
    if alone.calibration.strength == "unproven" or not joint.is_correlated(name):
        return alone
    reason = "When it stops depends on correlated outcomes, which its Bayes factor leaves out."
    return replace(alone, calibration=Guarantee("unproven", reason))


def _dismissed(found: JointOutcomes) -> float:
    return max(one.p_h0 for one in found.each.values())


def _remedies(base: JointDesign, target: float) -> tuple[JointRemedy, ...]:
    joint, rule = base.test, base.rule
    if rule.lowest_h0 is None or _dismissed(base) <= target:
        return ()

    @cache
    def run(variant: Rule, at_null: bool = False) -> JointOutcomes:
        truth = base.at_null.effect if at_null else base.effect
        (counts,) = count(joint, variant, [truth], _REMEDY_STUDIES, SEED)
        return outcomes(truth, counts, looks_of(variant), _REMEDY_STUDIES)

    def surplus(variant: Callable[[int], Rule], setting: int) -> float:
        doubtful = upper_bound(_dismissed(run(variant(setting))) * _REMEDY_STUDIES, _REMEDY_STUDIES)
        return probit(target) - probit(float(doubtful))

    def later(tens: int) -> Rule:
        return starting_at(rule, 10 * tens)

    lowest, first, found = math.floor(rule.lowest_h0) + 1, rule.first // 10 + 1, []
    for lever, variant, low, high in (
        ("H0 threshold", partial(stricter, rule), lowest, 1000 * lowest),
        ("first look", later, first, max(300, 3 * first)),
    ):
        if setting := smallest(partial(surplus, variant), 2 * low, low, high):
            small, null = run(variant(setting)), run(variant(setting), True)
            extra = small.expected_n + null.expected_n - base.expected_n - base.at_null.expected_n
            found.append(JointRemedy(lever, variant(setting), small, null, extra / 2))
    return tuple(sorted(found, key=lambda remedy: -remedy.at_null.power))
