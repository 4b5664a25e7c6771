"""The fixed n, and a sequential rule, that give several hypotheses enough power together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.design import SEED
from stopwise.engines.joint import Truth, count, default_studies, is_real
from stopwise.engines.joint_design import (
    JointDesign,
    checked_truth,
    joint_design,
    small_effects,
    with_true_nulls,
)
from stopwise.errors import InputError, number, whole
from stopwise.evidence.joint import Joint
from stopwise.planning.checks import check_power, check_rate
from stopwise.planning.joint_fixed import bound, fixed_n, fixed_rule
from stopwise.presentable import Presentable
from stopwise.rule import MAX_N, Rule, Threshold
from stopwise.study.study import Study

USUAL_FIRST_LOOK = 20
USUAL_LOOKS = 25
"""The default batch is the least round one that reaches the fixed n in this many."""
MAX_ROUNDS = 25
_BATCHES = np.outer(10 ** np.arange(8), [1, 2, 5]).ravel()
_ROUND = np.outer(10.0 ** np.arange(12), [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).ravel().round(1)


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


def joint_fixed_design(
    test: Joint, effect: object, power: float, h1: float | None, h0: float | None
) -> JointPlan:
    """Return the smallest single look at which real effects reach `h1`, and true nulls `h0`."""
    truth, rule = fixed_rule(test, effect, power, h1, h0)
    return JointPlan(test, rule, power, rule, joint_design(test, rule, truth))


def joint_plan(
    test: Joint,
    effect: object,
    power: float,
    power_h0: float | None,
    max_false_h1: float,
    max_false_h0: float,
    smallest_effect: object,
    h1: Threshold,
    h0: Threshold,
    min_threshold: float,
    n_min: int | None,
    step: int | None,
    n_max: int | None,
    looks: Sequence[int] | None,
) -> JointPlan:
    """Return the rule that ends as soon as it has `power`, keeping what is given.

    The limits on wrong verdicts hold for each hypothesis. Where one is passed, an open threshold
    rises through round values from `min_threshold`, or else an open first look moves later.
    """
    if isinstance(h1, Sequence) or isinstance(h0, Sequence):
        raise InputError("A plan for several hypotheses takes one `h1` and one `h0`.", "h1")
    if looks is not None and (n_min, step, n_max) != (None, None, None):
        raise InputError("Give either `looks` or `n_min`, `n_max` and `step`.", "looks")
    truth, power = checked_truth(test, effect), check_power(power)
    truths = [truth, test.typical_null, *with_true_nulls(test, truth)]
    if smallest_effect is not None:
        truths.append(small_effects(test, smallest_effect))
    powers = power, 0 if power_h0 is None else check_power(power_h0, "power_h0")
    limits = check_rate("max_false_h1", max_false_h1), check_rate("max_false_h0", max_false_h0)
    least = number("min_threshold", min_threshold, 1, 1e6, strict=True)
    if h0 == math.inf and (power_h0 or not _real(test, [truth]).all()):
        raise InputError("Evidence for H0 needs a rule that stops for it: give `h0`.", "h0")
    thresholds: dict[str, Any] = {
        "h1": least if h1 is None else h1,
        "h0": least if h0 is None else None if h0 == math.inf else h0,
    }

    @cache
    def fixed(h1: float, h0: float | None) -> Rule:
        rule = Rule(looks=[test.min_n], h1=h1, h0=h0)
        return rule.at_looks([fixed_n(test, rule, truth, power)])

    size = fixed(max(least, 6) if h1 is None else h1, thresholds["h0"]).first
    if looks is None:
        rule = Rule(*_first_looks(test, size, n_min, step, n_max), **thresholds)
    else:
        rule = Rule(looks=looks, **thresholds)
    test.check_rule(rule)
    first_is_open = n_min is None and looks is None
    for _ in range(MAX_ROUNDS):
        trial = _Trial.of(test, rule, truths, powers, limits)
        excess = dict(zip(("h1", "h0"), trial.excess.tolist(), strict=True))
        if trial.succeeds:
            rule = rule.ending_at(trial.n)
            found = joint_design(test, rule, truth, smallest_effect)
            return JointPlan(test, rule, power, fixed(**thresholds), found)
        if max(excess.values()) <= 1 and not trial.powerful and (h0 is None or first_is_open):
            excess["h0"] = 1.25 * trial.lost  # no n helps if too many studies stop wrongly
        raised = {
            name: float(_ROUND[_ROUND.searchsorted(thresholds[name] * excess[name] ** 0.6)])
            for name, given in (("h1", h1), ("h0", h0))
            if excess[name] > 1 and given is None
        }
        last, batch = rule.last or 0, rule.step
        if raised:
            thresholds |= raised
            rule = replace(rule, **thresholds)
        elif max(excess.values()) > 1 and first_is_open and rule.first < last:
            rule = replace(rule, n_min=min(batch * math.ceil(1.4 * rule.first / batch), last))
        elif not trial.powerful and n_max is None and looks is None and last < 16 * size:
            rule = replace(rule, n_max=last + batch * math.ceil(last / 2 / batch))
        else:
            break
    raise trial.refusal()


def _first_looks(
    joint: Joint, size: int, n_min: int | None, step: int | None, n_max: int | None
) -> tuple[int, int, int]:
    """Return the `n_min`, `n_max` and `step` to try first, for a fixed n of `size`."""
    if step is None:
        step = int(_BATCHES[_BATCHES.searchsorted(size / USUAL_LOOKS)])
    step = whole("step", step, 1, MAX_N)
    if n_min is None:
        n_min = step * math.ceil(max(min(USUAL_FIRST_LOOK, size / 2), joint.min_n) / step)
        n_min = min(n_min, n_max or n_min)
    if n_max is None:
        n_min = whole("n_min", n_min, 1, MAX_N)
        n_max = n_min + step * max(round((1.3 * size - n_min) / step), 0)
    return n_min, n_max, step


def _real(joint: Joint, truths: Sequence[Truth]) -> Array:
    """Tell where H1 is true, shaped (truths, hypotheses)."""
    return np.array([[is_real(t, truth[k]) for k, t in joint.tests.items()] for truth in truths])


@dataclass(frozen=True)
class _Trial:
    """A rule at the first look `n` with enough power, or else at its last."""

    n: int
    powerful: bool
    powers: Array
    """Under the effects, and with every H0 true."""
    wanted: tuple[float, float]
    wrong: Array
    """The highest rate at which a hypothesis ends wrongly for H1, and for H0."""
    excess: Array
    """Those rates, with their margins, over their limits."""
    lost: float
    """The studies that stop without success, as a share of the misses that the power allows."""

    @classmethod
    def of(
        cls,
        joint: Joint,
        rule: Rule,
        truths: Sequence[Truth],
        wanted: tuple[float, float],
        limits: tuple[float, float],
    ) -> "_Trial":
        """The first of `truths` is the planned one, and the second has every H0 true."""
        looks, real = rule.schedule(), _real(joint, truths)
        studies = default_studies(looks.size)
        counts = count(joint, rule, truths, studies, SEED)
        success = np.array([each.success for each in counts[:2]])
        enough = (wanted <= np.maximum(bound(success, studies, -1), 0).T).all(axis=1)
        end = int(enough.argmax()) if enough.any() else -1
        h1, h0 = np.array([[each.h1[:, end], each.h0[:, end]] for each in counts]).swapaxes(0, 1)
        wrong = np.array([h1[~real].max(), h0[real].max(initial=0)])
        return cls(
            int(looks[end]),
            bool(enough.any()),
            success[:, end] / studies,
            wanted,
            wrong / studies,
            np.where(wrong > 0, bound(wrong, studies, 1) / limits, 0),
            (counts[0].stopped[end] - success[0, end]) / studies / (1 - wanted[0]),
        )

    @property
    def succeeds(self) -> bool:
        return self.powerful and self.excess.max() <= 1

    def refusal(self) -> InputError:
        """Say which target is missed, and what to change."""
        if self.excess.max() > 1:
            side = int(self.excess.argmax())
            name = ("h1", "h0")[side]
            return InputError(
                f"With these settings a hypothesis ends wrongly for {name.upper()} in "
                f"{self.wrong[side]:.1%} of studies. Raise `{name}`, `n_min` or "
                f"`max_false_{name}`.",
                f"max_false_{name}",
            )
        side = int((self.powers - self.wanted).argmin())
        name = ("power", "power_h0")[side]
        return InputError(
            f"By n = {self.n:,} `{name}` is {self.powers[side]:.3f}, which is not safely above "
            f"{self.wanted[side]:g}. Raise `n_max` or `h0`, or lower `{name}`.",
            "n_max",
        )
