"""How a stopping rule can mislead, what it guarantees, and how to mend it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from stopwise.auditing.comparisons import peeking_rule
from stopwise.auditing.curve import half_point, sides, survey
from stopwise.auditing.guarantees import Guarantees, guarantees
from stopwise.auditing.joint import JointAudit, joint_audit
from stopwise.auditing.levers import Lever, levers
from stopwise.auditing.remedies import Remedy, remedies
from stopwise.auditing.thinning import LEAST_ERROR, SPACINGS, Thinning
from stopwise.auditing.variances import UnequalVariances, under_unequal_variances
from stopwise.engines.choice import exact_engine
from stopwise.engines.design import design_each
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import check_smallest_effect
from stopwise.errors import InputError
from stopwise.evidence.joint import Joint, refuse_for_several
from stopwise.evidence.own import as_test
from stopwise.evidence.p_value import PValue, has_p_value
from stopwise.evidence.test import Test
from stopwise.evidence.variants import assuming
from stopwise.planning.checks import check_rate
from stopwise.presentable import Presentable
from stopwise.rule import Rule
from stopwise.study.subject import Subject, job, unpacked

PEEKING_LOOKS = 500
"""Up to this many looks, peeking at p-values is followed through every one."""


@dataclass(frozen=True, eq=False)
class Audit(Presentable):
    """What `audit` found for one test and rule.

    Attributes
    ----------
    small_effect : float
        The smallest effect of interest, or else the test's small effect.
    at_null, at_worst_null, at_small_effect : DesignResult
        The design with no effect, at the point of H0 with the most false positives (the same,
        unless H0 is an interval), and at the small effect.
    curve : DesignResult
        The design from the null outwards, until the verdict no longer changes.
    both_ways : bool
        Whether effects fare differently on the other side of the null, where `curve` then begins.
    misled_up_to, misled_other_way : float or None
        The effect at which P(stop for H0) falls to 0.5, the way H1 points and the other way. None
        if it is never above that (or that side is not audited), and infinite if it never falls.
    peeking : DesignResult or None
        Stopping at p < .05 on the same looks, under H0; None if the test has no p-value.
    unequal_variances : UnequalVariances or None
        For two groups of unequal size, the false positives if the smaller one has twice the SD.
    levers : tuple of Lever
        The design at the small effect with each of five choices turned `low` and `high`.
    remedies : tuple of Remedy
        Changes that meet `max_false_h0` at the small effect, those that still find H0 first.
    guarantees : Guarantees
        Which of the three guarantees under optional stopping hold, and why.

    Examples
    --------
    >>> import stopwise as sw
    >>> found = audit(sw.ZTest(), sw.Rule(looks=[20, 40], h1=10, h0=3))
    >>> found.false_positive_rate < found.false_positive_bound
    True
    """

    view = "audit"

    test: Test
    rule: Rule
    small_effect: float
    max_false_h0: float
    both_ways: bool
    misled_up_to: float | None
    misled_other_way: float | None
    at_null: DesignResult = field(repr=False)
    at_worst_null: DesignResult = field(repr=False)
    at_small_effect: DesignResult = field(repr=False)
    curve: DesignResult = field(repr=False)
    peeking: DesignResult | None = field(repr=False)
    unequal_variances: UnequalVariances | None = field(repr=False)
    levers: tuple[Lever, ...] = field(repr=False)
    remedies: tuple[Remedy, ...] = field(repr=False)
    guarantees: Guarantees = field(repr=False)

    @property
    def false_positive_rate(self) -> float:
        """The probability of stopping for H1 under H0, at its worst point."""
        return float(self.at_worst_null.p_h1)

    @property
    def false_positive_bound(self) -> float:
        """1 / `h1`, which bounds that rate for any looks if error control holds strongly."""
        return 1 / (self.rule.lowest_h1 or math.inf)


@job(Audit, JointAudit)
def audit(
    test: Subject,
    rule: Rule | None = None,
    *,
    smallest_effect: float | Mapping[str, float] | None = None,
    max_false_h0: float = 0.05,
    **assumed: float,
) -> Audit | JointAudit:
    """Find how often a rule dismisses a real effect or finds a false one, and what moves that.

    See Szillat (2024), and Hendriksen, de Heide and Grünwald (2021).

    Parameters
    ----------
    test : Test, Joint or Study
        A test, a model of your own, or several hypotheses. A `Study` also supplies the rule
        and the smallest effect.
    rule : Rule
        The rule to audit.
    smallest_effect : float, optional
        The smallest effect of interest; by default the test's small effect.
    max_false_h0 : float
        The chance of stopping for H0 at that effect which remedies must not exceed.
    **assumed : float
        Settings of the test that say how data arise, such as `base_rate`.

    Returns
    -------
    Audit

    Examples
    --------
    >>> import stopwise as sw
    >>> round(audit(sw.OneSampleT(), sw.Rule(n_min=2, n_max=250, h1=3, h0=3)).misled_up_to, 2)
    0.32
    """
    test, rule, _, smallest = unpacked(test, rule, None, smallest_effect)
    max_false_h0 = check_rate("max_false_h0", max_false_h0)
    if isinstance(test, Joint):
        refuse_for_several(**assumed)
        return joint_audit(test, rule, smallest, max_false_h0)
    test = assuming(as_test(test), **assumed)
    test.check_rule(rule)
    small = check_smallest_effect(test, smallest)
    if (small := test.small_effect if small is None else small) is None:
        raise InputError(f"Give a `smallest_effect` for {test.title}.", "smallest_effect")

    ways, null, exact = sides(test, rule, small), test.typical_null, exact_engine(test, rule)
    reach, dense = zip(*(survey(test, rule, small, way) for way in ways), strict=True)
    points = 41 if exact else 17
    behind = np.linspace(reach[-1], null, points // 2 * (len(ways) - 1), endpoint=False)
    effects = np.r_[behind, np.linspace(null, reach[0], points)]
    quoted = list(dict.fromkeys([small, null, *test.null_edges]))
    if exact:  # one run serves every effect
        *found, curve, near = design_each(
            test, rule, [*quoted, effects, np.concatenate([test.null_edges, *dense])]
        )
    else:
        found = design_each(test, rule, quoted)
        curve = near = Thinning(SPACINGS[0], LEAST_ERROR).run(test, rule, [effects])[0]
    at_small, at_null = found[:2]
    edges = [half_point(way, curve, near) for way in ways]

    thinning = Thinning.checked_on(curve)
    quick = Thinning() if exact and rule.schedule().size <= PEEKING_LOOKS else thinning
    peeking = has_p_value(test) and quick.run(PValue(test), peeking_rule(rule, 0.05), [null])
    return Audit(
        test,
        rule,
        small,
        max_false_h0,
        both_ways=len(ways) == 2,
        misled_up_to=edges[0],
        misled_other_way=edges[1] if len(ways) == 2 else None,
        at_null=at_null,
        at_worst_null=max(found[1:], key=lambda result: result.p_h1),
        at_small_effect=at_small,
        curve=curve,
        peeking=peeking[0] if peeking else None,
        unequal_variances=under_unequal_variances(test, rule, test.null_effect),
        levers=levers(at_small, thinning),
        remedies=remedies(at_small, at_null, max_false_h0, thinning),
        guarantees=guarantees(test),
    )
