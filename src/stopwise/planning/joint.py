"""A sequential rule that gives several hypotheses enough power together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.joint import JointTruth, count, default_joint_studies, is_real
from stopwise.engines.joint_design import (
    JointDesign,
    checked_truth,
    joint_design,
    small_effects,
    with_true_nulls,
)
from stopwise.engines.simulation import SEED
from stopwise.errors import InputError
from stopwise.evidence.joint import Joint
from stopwise.planning.allowed import Given, usual_batch, usual_first_look
from stopwise.planning.joint_fixed import one_look, upper_bound
from stopwise.planning.targets import FALSE_H0, FALSE_H1, MISSED, MISSED_H1, Targets
from stopwise.presentable import Presentable
from stopwise.rule import MAX_N, Rule
from stopwise.study.study import Study

_USUAL_LOOKS = 25
"""The default batch is the least round one that reaches the fixed n in this many."""
_MAX_ROUNDS = 25
_ROUND = np.outer(10.0 ** np.arange(12), [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).ravel().round(1)
_WRONG = [FALSE_H1, FALSE_H0]


@dataclass(frozen=True, eq=False)
class JointPlan(Presentable):
    """A rule for several hypotheses that reaches a `power`.

    Attributes
    ----------
    at_effect : JointDesign
        The rule under the planned effects, with its error rates.
    fixed : Rule
        The single look with the same power and thresholds; for a sample size, the rule itself.

    Examples
    --------
    >>> import stopwise as sw
    >>> joint = sw.Joint({"a": sw.ZTest(), "b": sw.ZTest()})
    >>> found = sw.plan(joint, 0.6, power=0.8, h1=6, h0=6, step=10)
    >>> found.at_effect.power >= 0.8 and found.at_effect.expected_n < found.fixed.first
    True
    """

    view = "joint.plan"

    test: Joint
    rule: Rule
    power: float
    fixed: Rule
    at_effect: JointDesign = field(repr=False)
    study: Study | None = field(default=None, repr=False)
    """The study that was planned, if one was given, with the rule that was found."""

    @property
    def n(self) -> int:
        """The largest n."""
        return int(self.at_effect.looks[-1])

    @property
    def mean_n(self) -> float:
        """The mean of the expected n under the effects and with every H0 true."""
        return (self.at_effect.expected_n + self.at_effect.at_null.expected_n) / 2

    @property
    def preregistration(self) -> str:
        """A paragraph that states the tests, the rule and its error rates."""
        return self.summary().methods


def joint_plan(
    test: Joint,
    effect: object,
    smallest_effect: object,
    targets: Targets,
    given: Given,
    min_threshold: float,
) -> JointPlan:
    """Return the rule that ends as soon as it has the power, keeping what is `given`.

    The limits on wrong verdicts hold for each hypothesis. Where one is passed, an open threshold
    rises through round values from `min_threshold`, or else an open first look moves later.
    """
    if given.by_look:
        raise InputError("A plan for several hypotheses takes one `h1` and one `h0`.", "h1")
    given, truth = given.checked(test, test.min_n), checked_truth(test, effect)
    truths = [truth, test.typical_null, *with_true_nulls(test, truth)]
    if smallest_effect is not None:
        truths.append(small_effects(test, smallest_effect))
    (h1, _), (h0, _), _ = given.thresholds(min_threshold)
    if math.isinf(h0) and (targets.power_h0 or not _real(test, [truth]).all()):
        raise InputError("Evidence for H0 needs a rule that stops for it: give `h0`.", "h0")

    fixed = cache(partial(one_look, test, truth, targets.power))
    finite_h0 = h0 if math.isfinite(h0) else None
    size = fixed(max(h1, 6) if given.h1 is None else h1, finite_h0).first
    rule = replace(_first_looks(test, given, size), h1=h1, h0=finite_h0)
    first_is_open = given.n_min is None and given.looks is None
    for _ in range(_MAX_ROUNDS):
        n, rates, used, lost = _trial(test, rule, truths, targets.limits)
        if used.max() <= 1:
            rule = rule.ending_at(n)
            found = joint_design(test, rule, truth, smallest_effect)
            return JointPlan(test, rule, targets.power, fixed(h1, rule.lowest_h0), found)
        for_h1, for_h0 = used[_WRONG]
        if max(for_h1, for_h0) <= 1 and (given.h0 is None or first_is_open):
            for_h0 = 1.25 * lost  # no n helps if too many studies stop wrongly
        before, last, batch = (h1, h0), rule.last or 0, rule.step
        h1 = _raised(h1, for_h1) if given.h1 is None else h1
        h0 = _raised(h0, for_h0) if given.h0 is None else h0
        if (h1, h0) != before:
            rule = replace(rule, h1=h1, h0=rule.h0 and h0)
        elif max(for_h1, for_h0) > 1 and first_is_open and rule.first < last:
            rule = replace(rule, n_min=min(batch * math.ceil(1.4 * rule.first / batch), last))
        elif used[MISSED].max() > 1 and not (given.n_max or given.looks) and last < 16 * size:
            rule = replace(rule, n_max=last + batch * math.ceil(last / 2 / batch))
        else:
            break
    raise _refusal(n, rates, used, targets.limits)


def _first_looks(joint: Joint, given: Given, size: int) -> Rule:
    """Return a rule on the looks to try first, for a fixed n of `size`."""
    if given.looks:
        return Rule(looks=given.looks)
    step = given.step or usual_batch(size, _USUAL_LOOKS)
    first = given.n_min or min(usual_first_look(joint.min_n, size, step), given.n_max or MAX_N)
    return Rule(
        first, given.n_max or first + step * max(round((1.3 * size - first) / step), 0), step
    )


def _raised(threshold: float, used: float) -> float:
    """Return a round threshold that should mend a rate which is `used` times its limit."""
    return float(_ROUND[_ROUND.searchsorted(threshold * used**0.6)]) if used > 1 else threshold


def _real(joint: Joint, truths: Sequence[JointTruth]) -> Array:
    """Tell where H1 is true, shaped (truths, hypotheses)."""
    return np.array([[is_real(t, truth[k]) for k, t in joint.tests.items()] for truth in truths])


def _trial(
    joint: Joint, rule: Rule, truths: Sequence[JointTruth], limits: Array
) -> tuple[int, Array, Array, float]:
    """Simulate `rule` under the planned truth, then with every H0 true, then under the others.

    Return the first look with enough power, or else the last. With it come the rates there, as in
    `targets.figures`; the share of its limit that each may use, given its margin; and the share of
    the allowed misses that studies use by stopping without success.
    """
    looks, real = rule.schedule(), _real(joint, truths)
    studies, errors = default_joint_studies(looks.size), np.zeros((limits.size, looks.size))
    counts = count(joint, rule, truths, studies, SEED)
    errors[MISSED] = [studies - each.success for each in counts[:2]]
    errors[FALSE_H1] = np.array([each.h1 for each in counts])[~real].max(axis=0)
    errors[FALSE_H0] = np.array([each.h0 for each in counts])[real].max(axis=0, initial=0)
    used = upper_bound(errors, studies) / limits[:, None]
    used[_WRONG] *= errors[_WRONG] > 0
    end = np.flatnonzero((used[MISSED] <= 1).all(axis=0)).min(initial=looks.size - 1)
    lost = (counts[0].stopped - counts[0].success)[end] / studies / limits[MISSED_H1]
    return int(looks[end]), errors[:, end] / studies, used[:, end], lost


def _refusal(n: int, rates: Array, used: Array, limits: Array) -> InputError:
    """Say which target is missed, and what to change."""
    if used[_WRONG].max() > 1:
        row, name = (FALSE_H1, "h1") if used[FALSE_H1] >= used[FALSE_H0] else (FALSE_H0, "h0")
        return InputError(
            f"With these settings a hypothesis ends wrongly for {name.upper()} in "
            f"{rates[row]:.1%} of studies. Raise `{name}`, `n_min` or `max_false_{name}`.",
            f"max_false_{name}",
        )
    row = max(MISSED, key=lambda row: rates[row] - limits[row])
    name = "power" if row == MISSED_H1 else "power_h0"
    return InputError(
        f"By n = {n:,} `{name}` is {1 - rates[row]:.3f}, which is not safely above "
        f"{1 - limits[row]:g}. Raise `n_max` or `h0`, or lower `{name}`.",
        "n_max",
    )
