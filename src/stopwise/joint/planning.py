"""The fixed n, and a sequential rule, that give several hypotheses enough power together."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.design import design_each
from stopwise.engines.simulation import standard_error
from stopwise.errors import InputError, number, whole
from stopwise.joint.designs import (
    JointDesign,
    checked_truth,
    design,
    small_effects,
    with_true_nulls,
)
from stopwise.joint.hypotheses import Joint
from stopwise.joint.simulation import Truth, count, default_studies, is_real
from stopwise.planning.bracket import smallest
from stopwise.planning.checks import check_power, check_rate
from stopwise.planning.margins import SEED, probit
from stopwise.presentable import Presentable
from stopwise.rule import MAX_N, Rule, Threshold

STANDARD_ERRORS = 2
"""A simulated rate must meet its target by this much."""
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

    view = "joint.views.plan"

    test: Joint
    rule: Rule
    power: float
    fixed: Rule
    at_effect: JointDesign = field(repr=False)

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


def sample_size(
    test: Joint, effect: Any, power: float, *, h1: float | None, h0: float | None
) -> int:
    """Return the n of `fixed_design`."""
    return _fixed_rule(test, effect, power, h1, h0)[1].first


def fixed_design(
    test: Joint, effect: Any, power: float, *, h1: float | None, h0: float | None
) -> JointPlan:
    """Return the smallest single look at which real effects reach `h1`, and true nulls `h0`."""
    truth, rule = _fixed_rule(test, effect, power, h1, h0)
    return JointPlan(test, rule, power, rule, design(test, rule, truth, seed=SEED))


def _fixed_rule(
    joint: Joint, effect: Any, power: float, h1: float | None, h0: float | None
) -> tuple[Truth, Rule]:
    if effect is None and h0 is not None:
        effect = joint.typical_null
    truth = checked_truth(joint, effect)
    if not all(is_real(test, truth[name]) for name, test in joint.tests.items()):
        h0 = h0 or h1 or 10
    rule = Rule(looks=[joint.min_n], h1=10 if h1 is None else h1, h0=h0)
    return truth, rule.at_looks([_fixed_n(joint, rule, truth, check_power(power))])


def _fixed_n(joint: Joint, rule: Rule, truth: Truth, power: float) -> int:
    """Return the smallest n with this power, at the thresholds of `rule`.

    For independent outcomes it follows from each hypothesis's own power. For correlated ones,
    those give bounds (Fréchet's), between which one simulation tries every n.
    """
    real = {name: is_real(test, truth[name]) for name, test in joint.tests.items()}
    every = joint.stop_when == "all"
    wanted = [name for name in real if every or real[name] or not any(real.values())]

    @cache
    def powers(n: int) -> Array:
        found = [
            design_each(
                joint.tests[name],
                joint.own_rule(name, rule, np.array([n])),
                [truth[name]],
                seed=SEED,
            )[0]
            for name in wanted
        ]
        return np.array(
            [r.p_h1 if real[name] else r.p_h0 for name, r in zip(wanted, found, strict=True)]
        )

    def first_with(combined: Callable[[Array], Any]) -> int:
        most = MAX_N // joint.tests[joint.counted].model.layout.groups // 2
        n = smallest(lambda n: probit(combined(powers(n))) - probit(power), 32, joint.min_n, most)
        if n is None:
            raise InputError(
                f"No study up to n = {most:,} has `power` {power:g} for "
                f"{wanted[int(powers(most).argmin())]!r}. Lower `power`, or check its `effect`.",
                "power",
            )
        return n

    if not joint.correlated_pairs:
        return first_with(np.prod if every else lambda p: 1 - np.prod(1 - p))
    low = first_with(np.min if every else np.sum)
    high = first_with((lambda p: 1 - np.sum(1 - p)) if every else np.max)
    looks, studies = (
        np.unique(np.linspace(low, high, 100).round().astype(int)),
        default_studies(100),
    )
    (counts,) = count(joint, rule.at_looks(looks), [truth], studies, SEED, fixed=True)
    return int(looks[_bound(counts.success, studies, -1) >= power].min(initial=high))


def _bound(counts: Array, studies: int, sign: int) -> Array:
    return counts / studies + sign * STANDARD_ERRORS * standard_error(counts, studies)


def plan(
    test: Joint,
    effect: Any,
    power: float,
    *,
    h1: Threshold,
    h0: Threshold,
    n_min: int | None,
    step: int | None,
    n_max: int | None,
    looks: Sequence[int] | None,
    power_h0: float | None,
    max_false_h1: float,
    max_false_h0: float,
    smallest_effect: Any,
    min_threshold: float,
) -> JointPlan:
    """Return the rule that ends as soon as it has `power`, keeping what is given.

    The limits on wrong verdicts hold for each hypothesis. Where one is passed, an open threshold
    rises through round values from `min_threshold`, or else an open first look moves later.
    """
    if isinstance(h1, Sequence) or isinstance(h0, Sequence):
        raise InputError("A plan for several hypotheses takes one `h1` and one `h0`.", "h1")
    truth, power = checked_truth(test, effect), check_power(power)
    limits = np.array(
        [check_rate("max_false_h1", max_false_h1), check_rate("max_false_h0", max_false_h0)]
    )
    least = number("min_threshold", min_threshold, 1, 1e6, strict=True)
    truths = [truth, test.typical_null, *with_true_nulls(test, truth)]
    if smallest_effect is not None:
        truths.append(small_effects(test, smallest_effect))
    real = np.array([[is_real(one, each[k]) for k, one in test.tests.items()] for each in truths])
    wanted = np.array([[power], [0 if power_h0 is None else check_power(power_h0)]])
    rule = Rule(looks=[test.min_n], h1=h1 or least, h0=None if h0 == math.inf else h0 or least)
    if rule.h0 is None and (power_h0 or not real[0].all()):
        raise InputError(
            "Evidence for H0 needs a rule that stops for it. Give `h0` a number.", "h0"
        )
    if looks is not None and (n_min, step, n_max) != (None, None, None):
        raise InputError("Give either `looks` or `n_min`, `n_max` and `step`.", "looks")

    @cache
    def fixed_n(h1: float, h0: float | None) -> int:
        return _fixed_n(test, Rule(looks=[test.min_n], h1=h1, h0=h0), truth, power)

    size = fixed_n(h1 or max(least, 6), rule.h0)
    step = (
        next(int(x) for x in _BATCHES if size <= x * USUAL_LOOKS)
        if step is None
        else whole("step", step, 1, MAX_N)
    )
    first = n_min or step * math.ceil(max(min(USUAL_FIRST_LOOK, size / 2), test.min_n) / step)
    horizon, open_end = (
        n_max or max(round(1.3 * size / step) * step, first),
        n_max is None and looks is None,
    )
    if n_min is None:
        first = min(first, horizon)
    for _ in range(MAX_ROUNDS):
        on = (
            {"looks": looks}
            if looks is not None
            else {"n_min": first, "n_max": horizon, "step": step}
        )
        rule = Rule(h1=rule.h1, h0=rule.h0, **on)
        test.check_rule(rule)
        schedule = rule.schedule()
        studies = default_studies(schedule.size)
        counts = count(test, rule, truths, studies, SEED)
        success = np.array([each.success for each in counts[:2]])
        enough = ((_bound(success, studies, -1) >= wanted) | (wanted == 0)).all(axis=0)
        end = int(enough.argmax()) if enough.any() else -1
        wrong = np.array([[each.h1[:, end], each.h0[:, end]] for each in counts])
        worst = np.array([wrong[:, 0][~real].max(), wrong[:, 1][real].max(initial=0)])
        excess = np.where(worst > 0, _bound(worst, studies, 1) / limits, 0)
        # Power is out of reach at any n if too many studies stop with a wrong verdict.
        lost = (counts[0].stopped[end] - success[0, end]) / studies / (1 - power)
        if not enough.any() and lost > 0.8 and excess.max() <= 1 and (h0 is None or n_min is None):
            excess[1] = 1.25 * lost
        if excess.max() <= 1 and enough.any():
            found = (
                rule.at_looks(schedule[: end + 1])
                if looks
                else replace(rule, n_max=int(schedule[end]))
            )
            fixed = rule.at_looks([fixed_n(rule.h1, rule.h0)])
            at_effect = design(test, found, truth, smallest_effect=smallest_effect, seed=SEED)
            return JointPlan(test, found, power, fixed, at_effect)
        raised = {
            name: float(_ROUND[getattr(rule, name) * too_much**0.6 < _ROUND][0])
            for name, given, too_much in zip(("h1", "h0"), (h1, h0), excess, strict=True)
            if too_much > 1 and given is None
        }
        if raised:
            rule = replace(rule, **raised)
        elif excess.max() > 1 and n_min is None and looks is None and first < horizon:
            first = min(step * math.ceil(1.4 * first / step), horizon)
        elif excess.max() <= 1 and open_end and horizon < 16 * size:
            horizon += step * math.ceil(horizon / 2 / step)
        else:
            break
    if excess.max() > 1:
        side = int(excess.argmax())
        limit, threshold = ("max_false_h1", "h1") if side == 0 else ("max_false_h0", "h0")
        raise InputError(
            f"With these settings a hypothesis ends wrongly for {threshold.upper()} in "
            f"{worst[side] / studies:.1%} of studies. Raise `{threshold}`, `n_min` or `{limit}`.",
            limit,
        )
    short = int((success[:, -1] / studies - wanted[:, 0]).argmin())
    target = ("power", "power_h0")[short]
    raise InputError(
        f"By n = {schedule[-1]:,} `{target}` is {success[short, -1] / studies:.3f}, which is not "
        f"safely above {wanted[short, 0]:g}. Raise `n_max` or `h0`, or lower `{target}`.",
        "n_max",
    )
