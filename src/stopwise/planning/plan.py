"""The cheapest sequential rule that keeps given error rates."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from stopwise.engines.design import design
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import check_smallest_effect
from stopwise.errors import InputError, number, whole
from stopwise.evidence.test import Test
from stopwise.planning.bracket import smallest
from stopwise.planning.checks import check_power, check_rate, check_real, check_test, one_effect
from stopwise.planning.goal import MISS, Goal
from stopwise.planning.margins import SEED, margin, probit
from stopwise.planning.sample_size import one_look
from stopwise.planning.search import Search, Setting
from stopwise.presentable import Presentable
from stopwise.progress import report
from stopwise.rule import MAX_N, Rule

MAX_BATCHES = 2_000
"""The most batches that the fixed-n design may span."""
_USUAL_BATCHES = 1_000
_ROUGH_BATCHES = 20


@dataclass(frozen=True, eq=False)
class Plan(Presentable):
    """A rule that meets a goal, with the fixed-n design that it replaces."""

    view = "plan"

    rule: Rule
    goal: Goal = field(repr=False)
    fixed: Rule
    """The smallest design with one look that keeps the same limits."""

    @property
    def test(self) -> Test:
        return self.goal.test

    @property
    def small_effect(self) -> float:
        """The smallest effect of interest, or else the test's small effect."""
        given = self.goal.smallest_effect
        return self.test.small_effect if given is None else given

    @cached_property
    def at_effect(self) -> DesignResult:
        return self._design(self.goal.effect)

    @cached_property
    def at_null(self) -> DesignResult:
        return self._design(self.test.null_effect)

    @cached_property
    def at_small_effect(self) -> DesignResult:
        return self._design(self.small_effect)

    @property
    def mean_n(self) -> float:
        """The mean of the expected n under the effect and under H0: what the search minimises."""
        return float(self.at_effect.expected_n + self.at_null.expected_n) / 2

    @property
    def saving(self) -> float:
        """The share of the fixed n that the rule saves, by `mean_n`."""
        return 1 - self.mean_n / self.fixed.first

    @property
    def preregistration(self) -> str:
        """A paragraph that states the test, the rule and its error rates."""
        return self.summary().methods

    def _design(self, effect: Any) -> DesignResult:
        studies = max(self.goal.studies, 100_000)
        return design(self.test, self.rule, effect, studies=studies, seed=SEED)


def plan(
    test: Test,
    effect: Any,
    power: float = 0.9,
    *,
    max_false_h1: float = 0.05,
    max_false_h0: float = 0.05,
    smallest_effect: float | None = None,
    step: int | None = None,
    n_max: int | None = None,
    min_threshold: float = 3,
    base_rate: float | None = None,
) -> Plan:
    """Return the rule with the smallest mean of the expected n under `effect` and under H0.

    The rule stops for H1 with probability at least `power` under `effect` (a number or a design
    prior), and at most `max_false_h1` under H0. It stops for H0 with probability at most
    `max_false_h0` under `effect`, and under `smallest_effect` if that is given.

    The search covers the first look, the last look (up to `n_max`) and both thresholds (from
    `min_threshold`). Among rules within 1% of the best it prefers the earliest last look. Looks
    are `step` apart: by default 1, or a round batch if a fixed design would need over 1,000.
    """
    test = check_test(test, base_rate)
    effect = one_effect(test, effect)
    check_real(test, effect)
    goal = Goal(
        test,
        effect,
        check_power(power),
        check_rate("max_false_h1", max_false_h1),
        check_rate("max_false_h0", max_false_h0),
        check_smallest_effect(test, smallest_effect),
        None if n_max is None else whole("n_max", n_max, test.model.min_n, MAX_N),
        number("min_threshold", min_threshold, 1, 1e6, strict=True),
    )
    step = None if step is None else whole("step", step, 1, MAX_N)
    fixed = _fixed(goal)
    size = min(fixed.n_min, goal.n_max or MAX_N)
    step = _batch(step, size)
    # If every miss may be a stop for H0, few studies end undecided and a late last look is cheap.
    span, near = (3 if goal.max_false_h0 > 0.9 * (1 - goal.power) else 2) * size + 10, None
    # With many looks, a search over few finds the neighbourhood at a fraction of the cost.
    if size > 4 * _ROUGH_BATCHES * step:
        rough = Search(goal, size, size // _ROUGH_BATCHES, span).cheapest(fixed)
        if rough and rough.last and rough.h1 and rough.h0:
            span = round(1.15 * rough.last) - rough.first
            near = Setting(rough.first, round(1.25 * rough.h1, 1), rough.h0)
    search = Search(goal, size, step, span)
    if search.cheapest(fixed, near):
        rule = _tightened(goal, "h0", _tightened(goal, "h1", search.shortest()))
    elif fixed.n_min == size:
        rule = replace(one_look(*fixed), step=step)
    else:
        raise InputError(_unreachable(goal, search.strongest(), fixed.n_min), "n_max")
    report("Searching", 1, 1)
    return Plan(rule, goal, one_look(*fixed))


def _batch(step: int | None, size: int) -> int:
    rounds = (digit * 10**power for power in range(8) for digit in (1, 2, 5))
    usual = next(batch for batch in rounds if size <= batch * _USUAL_BATCHES)
    if step and size > step * MAX_BATCHES:
        raise InputError(
            f"This study needs about n = {size:,}, which is more than {MAX_BATCHES:,} batches of "
            f"{step}. Raise `step` to {usual}, or leave it out.",
            "step",
        )
    return step or usual


def _fixed(goal: Goal) -> Setting:
    """Return the smallest single look that meets the goal, with its lowest thresholds."""
    test = goal.test

    def chance(n: int, effect: Any, h1: float | None, h0: float | None, sign: int) -> float:
        """Return the chance of crossing the one threshold, plus or minus its margin."""
        result = design(test, one_look(n, h1, h0), effect, seed=SEED)
        p = result.p_h1 + result.p_h0
        return p + sign * margin(result, p)

    def lowest(rate: Callable[[float], float], limit: float) -> float:
        return _lowest_threshold(goal, lambda h: probit(limit) - probit(rate(h)))

    @cache
    def h1_at(n: int) -> float:
        return lowest(lambda h1: chance(n, test.null_effect, h1, None, 1), goal.max_false_h1)

    @cache
    def power_at(n: int) -> float:
        return chance(n, goal.effect, h1_at(n), None, -1)

    n = smallest(lambda n: probit(power_at(n)) - probit(goal.power), 32, test.model.min_n, MAX_N)
    if n is None:
        raise InputError(
            f"No study up to n = {MAX_N:,} has `power` {goal.power:g} under this `effect`; at that "
            f"size it is {max(power_at(MAX_N), 0):.3g}. Lower `power`, or check `effect`.",
            "power",
        )
    if test.model.layout.binary:  # power is a sawtooth, so a slightly smaller n may do as well
        smaller = range(max(n - min(round(3 * math.sqrt(n)), 30), test.model.min_n), n + 1)
        n = next(m for m in smaller if power_at(m) >= goal.power)
    real = goal.truths[::2]

    def false_h0(h0: float) -> float:
        return max(chance(n, effect, None, h0, 1) for effect in real)

    h0 = lowest(false_h0, goal.max_false_h0)
    if false_h0(h0) > goal.max_false_h0:
        raise InputError(
            f"The prior is so far from the effects to detect that even BF01 ≥ {h0:.0e} misleads in "
            f"{false_h0(h0):.2%} of studies. Move the prior, or raise `max_false_h0`.",
            "max_false_h0",
        )
    return Setting(n, h1_at(n), h0)


def _tightened(goal: Goal, name: str, rule: Rule) -> Rule:
    """Lower the threshold `name` as far as the goal allows, which the cost may not ask for."""

    def at(threshold: Any) -> Rule:
        return replace(rule, **{name: threshold})

    def room(threshold: float) -> float:
        return -np.log(np.max(goal.measure(at(threshold))[MISS:, -1] / goal.limits))

    return at(_lowest_threshold(goal, room, getattr(rule, name)))


def _lowest_threshold(
    goal: Goal, room: Callable[[float], float], enough: float | None = None
) -> float:
    """Return the lowest threshold with `room` ≥ 0, perhaps knowing one that is `enough`."""
    rungs = goal.thresholds[goal.thresholds <= (enough or np.inf)].tolist()
    if room(rungs[0]) >= 0:
        return rungs[0]
    start = len(rungs) - 2 if enough else 300
    return rungs[smallest(lambda i: room(rungs[i]), start, 1, len(rungs) - 1) or -1]


def _unreachable(goal: Goal, best: Rule, fixed_n: int) -> str:
    power = 1 - goal.measure(best)[MISS, -1]
    return (
        f"No rule that ends by n = {goal.n_max:,} has `power` {goal.power:g} within the "
        f"limits on misleading evidence. The most is {math.floor(max(power, 0) * 1000) / 1000:g}, "
        f"with looks from {best.first:,} to {best.last:,} and BF10 ≥ {best.h1:g}. "
        f"Raise `n_max` to {fixed_n:,}, or lower `power`."
    )
