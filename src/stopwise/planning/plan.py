"""The cheapest sequential rule that keeps given error rates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from stopwise.dispatch import or_joint
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import check_smallest_effect
from stopwise.errors import InputError, number, whole
from stopwise.evidence.test import Test
from stopwise.models.own import Model
from stopwise.planning.cheapest import Planner, Schedule, Solution
from stopwise.planning.checks import check_power, check_rate, check_real, planned_truth
from stopwise.planning.fixed import smallest_fixed
from stopwise.planning.problem import Problem
from stopwise.planning.search import Thresholds
from stopwise.planning.targets import EDGE, EFFECT, NULL, REVERSED, SMALL, Targets, shortfall
from stopwise.presentable import Presentable
from stopwise.progress import report
from stopwise.rule import MAX_N, MAX_THRESHOLD, Rule, Threshold, threshold
from stopwise.study.study import Study

MAX_BATCHES = 2_000
"""The most batches that the fixed-n design may span."""
_USUAL_FIRST_LOOK = 20
_LONGEST = 3
"""A rule ends within this many fixed sample sizes."""


class _Looks(NamedTuple):
    """What was given about the looks."""

    n_min: int | None
    step: int | None
    n_max: int | None
    looks: Sequence[int] | None


@dataclass(frozen=True, eq=False)
class Performance:
    """A rule's design analysis under each truth that a plan considers."""

    at_effect: DesignResult = field(repr=False)
    at_null: DesignResult = field(repr=False)
    at_small_effect: DesignResult = field(repr=False)
    """At the smallest effect of interest, or else at the test's small effect."""
    at_worst_null: DesignResult = field(repr=False)
    """At the point of H0 with the most stops for H1, which differs under an interval null."""

    @property
    def rule(self) -> Rule:
        """The rule that was analysed."""
        return self.at_effect.rule

    @property
    def mean_n(self) -> float:
        """The mean of the expected n under the effect and under H0."""
        return float(self.at_effect.expected_n + self.at_null.expected_n) / 2


@dataclass(frozen=True, eq=False)
class Plan(Performance, Presentable):
    """The rule that `plan` found, how it performs, and the designs that it is compared with.

    Examples
    --------
    >>> import stopwise as sw
    >>> found = sw.plan(sw.PairedT(), effect=0.6, h1=10, h0=10, step=10)
    >>> found.rule.schedule().tolist(), found.fixed.first
    ([20, 30, 40, 50, 60], 55)
    """

    view = "plan"

    test: Test
    effect: Any
    targets: Targets
    given: tuple[str, ...]
    """The settings of the rule that were given, and so not searched."""
    one_look: Performance = field(repr=False)
    """The smallest design with one look that meets the same targets."""
    if_ignored: Performance | None = field(repr=False)
    """For a rule that gives up, the same rule when nobody does."""
    if_reversed: DesignResult | None = field(repr=False)
    """For a rule that gives up by the direction of the effect, its analysis at the opposite one."""
    lower_bound: float | None
    """A mean n that no rule with these looks and thresholds can beat while meeting the targets."""
    saving_by_giving_up: float | None
    """About the share of the mean n that giving up saves, or would save."""
    study: Study | None = field(default=None, repr=False)
    """The study that was planned, if one was given, with the rule that was found."""

    @property
    def fixed(self) -> Rule:
        """The rule of the design with one look."""
        return self.one_look.rule

    @property
    def saving(self) -> float:
        """The share of the fixed n that the rule saves, by `mean_n`."""
        return 1 - self.mean_n / self.fixed.first

    @property
    def preregistration(self) -> str:
        """A paragraph that states the test, the rule and its error rates."""
        return self.summary().methods


@or_joint
def plan(
    test: Test | Model | Study,
    effect: Any = None,
    power: float = 0.9,
    *,
    h1: Threshold = None,
    h0: Threshold = None,
    n_min: int | None = None,
    step: int | None = None,
    n_max: int | None = None,
    looks: Sequence[int] | None = None,
    power_h0: float | None = None,
    give_up: bool = False,
    either_direction: bool = False,
    max_false_h1: float = 0.05,
    max_false_h0: float = 0.05,
    smallest_effect: float | None = None,
    min_threshold: float = 3,
    **assumed: float | None,
) -> Plan:
    """Find the rule with the smallest mean of the expected n under `effect` and under H0.

    What is given stays fixed, and the rest is searched.

    Parameters
    ----------
    test : Test or Study
        A test, or a model of your own. A `Study` without a rule also supplies its effects, and
        its names and filters for the preregistration.
    effect : float or prior
        The truth to plan for: a number or a design prior.
    power : float
        The least probability of stopping for H1 under `effect`.
    h1, h0 : float or list, optional
        The thresholds, perhaps by look as in `Rule`. ``h0=math.inf`` never stops for H0.
    n_min : int, optional
        The first look. By default it is a multiple of `step`, and not before 20 or half the
        fixed n, whichever is less.
    step : int, optional
        The batch between looks. By default 1, or a round number in a large study.
    n_max : int, optional
        The largest n that you can afford. The rule ends sooner if it has its power by then.
    looks : list of int, optional
        The possible looks, in place of `n_min`, `step` and `n_max`.
    power_h0 : float, optional
        The least probability of stopping for H0 when it is true.
    give_up : bool
        Whether the rule may end a study as inconclusive before its last look.
    either_direction : bool
        Give up on BF10 alone. Otherwise a two-sided test also gives up on an observed effect
        that points away from `effect`, which saves more and misses most reversed effects.
    max_false_h1 : float
        The highest probability of stopping for H1 under H0.
    max_false_h0 : float
        The highest probability of stopping for H0 under `effect`, and under `smallest_effect`.
    smallest_effect : float, optional
        The smallest effect that you would not want to miss.
    min_threshold : float
        The lowest value to consider for a threshold that is not given.
    **assumed
        How the data arise, such as `base_rate`; or `treatment_rate` in place of `effect`.

    Returns
    -------
    Plan
        The `rule`, its `mean_n`, its design analyses, and with `give_up` a `lower_bound`.

    Examples
    --------
    >>> import stopwise as sw
    >>> test = sw.ZTest(sw.Cauchy(0, 0.5))
    >>> given = dict(h1=10, h0=10, n_min=20, step=10, n_max=200)
    >>> round(plan(test, 0.35, **given).mean_n, 1)
    106.5
    >>> round(plan(test, 0.35, **given, give_up=True).mean_n)
    54
    """
    study = None
    if isinstance(test, Study):
        study, test = test, test.test
        if study.rule:
            advice = "The study has a rule already. Leave it out, and give what should stay"
            raise InputError(f"{advice} as `h1`, `step` and so on.", "test")
        effect = study.effect if effect is None else effect
        smallest_effect = study.smallest_effect if smallest_effect is None else smallest_effect
        study = replace(study, effect=effect, smallest_effect=smallest_effect)
    test, effect = planned_truth(test, effect, assumed)
    check_real(test, effect)
    targets = Targets(
        check_power(power),
        check_rate("max_false_h1", max_false_h1),
        check_rate("max_false_h0", max_false_h0),
        check_smallest_effect(test, smallest_effect),
        None if power_h0 is None else check_power(power_h0, "power_h0"),
    )
    problem = Problem(test, effect, targets, bool(either_direction))
    _check_give_up(problem, give_up)
    given = _checked_looks(test, _Looks(n_min, step, n_max, looks))
    thresholds = _thresholds(h1, h0, min_threshold, given)
    if power_h0 and math.isinf(thresholds.h0[0]):
        raise InputError("`power_h0` needs a rule that stops for H0. Give `h0` a number.", "h0")
    if thresholds.by_look and looks is None:
        given = given._replace(step=thresholds.by_look.step)

    report("Searching", 0, 10)
    fixed, fixed_results = smallest_fixed(problem, thresholds)
    if h1 is None:  # under a point null, BF10 ever reaches 1/α with probability α at most
        highest = min(max(1 / targets.max_false_h1, 30 * fixed.h1), MAX_THRESHOLD)
        thresholds = thresholds._replace(h1=(thresholds.h1[0], highest))
    planner = Planner(problem, _schedule(problem, fixed.first, given), thresholds, fixed)
    found = planner.giving_up() if give_up else None
    if not (found and planner.keeps_limits(found)):
        found = planner.plain()
    if not planner.keeps_limits(found):
        raise _unreachable(planner, found, given)
    ignored = problem.results(found.rule.never_giving_up()) if found.rule.gives_up else None
    result = Plan(
        *_by_truth(found.results),
        test,
        effect,
        targets,
        tuple(
            name for name, x in ({"h1": h1, "h0": h0} | given._asdict()).items() if x is not None
        ),
        Performance(*_by_truth(fixed_results)),
        Performance(*_by_truth(ignored)) if ignored else None,
        found.results[REVERSED] if found.rule.uses_effect else None,
        found.lower_bound,
        planner.saving_by_giving_up,
        study and replace(study, test=test, rule=found.rule),
    )
    report("Searching", 1, 1)
    return result


def _by_truth(
    results: list[DesignResult],
) -> tuple[DesignResult, DesignResult, DesignResult, DesignResult]:
    worst = max(results[EDGE:], key=lambda result: result.p_h1)
    return results[EFFECT], results[NULL], results[SMALL], worst


def _thresholds(h1: Threshold, h0: Threshold, least: float, given: _Looks) -> Thresholds:
    free = number("min_threshold", least, 1, 1e6, strict=True), MAX_THRESHOLD
    never_h0, by_look = isinstance(h0, float) and h0 == math.inf, None
    h0 = None if never_h0 else h0
    if any(isinstance(h, list | tuple | np.ndarray) for h in (h1, h0)):
        by_look = Rule(given.n_min, given.n_max, given.step or 1, h1, h0, given.looks)
        h1, h0 = by_look.h1, by_look.h0

    def ends(name: str, value: Any) -> tuple[float, float]:
        last = threshold(name, [h for h in value if h][-1] if isinstance(value, tuple) else value)
        return (last, last) if last else free

    return Thresholds(ends("h1", h1), (math.inf, math.inf) if never_h0 else ends("h0", h0), by_look)


def _check_give_up(problem: Problem, give_up: object) -> None:
    if give_up not in (True, False):
        raise InputError("`give_up` must be true or false: `plan` finds the ranges.", "give_up")
    if give_up and not problem.has_chain:
        raise InputError(
            f"`give_up` needs an exact design, and this {problem.test.title} has to be simulated. "
            "Leave it out.",
            "give_up",
        )


def _checked_looks(test: Test, given: _Looks) -> _Looks:
    n_min, step, n_max, looks = given
    step = None if step is None else whole("step", step, 1, MAX_N)
    if looks is None and n_min is None:
        n_max = None if n_max is None else whole("n_max", n_max, test.model.min_n, MAX_N)
        return _Looks(None, step, n_max, None)
    rule = Rule(n_min, n_max, step or 1, looks=looks)
    test.check_rule(rule)
    return _Looks(rule.n_min, step, rule.n_max, rule.looks)


def _schedule(problem: Problem, fixed_n: int, given: _Looks) -> Schedule:
    """Return the looks to choose from."""
    n_min, step, n_max, looks = given
    if looks:
        return Schedule(Rule(looks=looks).schedule(), None, first_is_fixed=True)
    step = _batch(step, min(fixed_n, n_max or MAX_N), problem)
    earliest = max(min(_USUAL_FIRST_LOOK, fixed_n / 2), problem.test.model.min_n)
    first = n_min or min(step * math.ceil(earliest / step), n_max or MAX_N)
    last = min(max(_LONGEST * fixed_n + 10, first + step), n_max or MAX_N)
    found = np.arange(first, last + 1, step)
    if n_min and last == n_max:  # as in a rule, the last batch may be short
        found = np.union1d(found, [n_max])
    return Schedule(found, step, first_is_fixed=n_min is not None)


def _batch(step: int | None, size: int, problem: Problem) -> int:
    """Return `step`, or else 1 in a study of small `size` and a round number in a large one."""
    batches = max(problem.most_looks // _LONGEST, 20)
    rounds = (digit * 10**power for power in range(8) for digit in (1, 2, 5))
    usual = 1 if size <= batches else next(x for x in rounds if size <= x * min(batches, 100))
    if step and size > step * MAX_BATCHES:
        raise InputError(
            f"This study needs about n = {size:,}, which is more than {MAX_BATCHES:,} batches of "
            f"{step}. Raise `step` to {usual}, or leave it out.",
            "step",
        )
    return step or usual


def _enough(planner: Planner, given: _Looks) -> int | None:
    """Return a later last look with which the targets can be met, if there is one."""
    looks, fixed_n = planner.schedule.looks, planner.fixed.first
    step = given.step or _batch(None, fixed_n, planner.problem)
    if not planner.schedule.first_is_fixed:  # one late look will do
        return step * math.ceil(fixed_n / step) if looks[-1] < fixed_n else None
    later = np.arange(looks[-1], min(_LONGEST * fixed_n, MAX_N), max(step, fixed_n // 100))
    if given.looks:
        later = np.append(looks[-1], max(fixed_n, looks[-1]))
    longer = Schedule(np.union1d(looks, later), None, first_is_fixed=True)
    found = replace(planner, schedule=longer).plain()
    return found.rule.last if planner.keeps_limits(found) else None


def _unreachable(planner: Planner, nearest: Solution, given: _Looks) -> InputError:
    """Say which target fails, by how much, and which of the fixed settings stands in its way."""
    schedule, rule = planner.schedule, nearest.rule
    name, words = shortfall(planner.problem.targets.limits, nearest.figures)
    relax = f"{'raise' if name.startswith('max') else 'lower'} `{name}`"
    best = f"at best {words}, with looks from {rule.first:,} to {rule.last:,}"
    if not name.startswith("max") and (enough := _enough(planner, given)):
        longer = "Extend `looks`" if given.looks else "Raise `n_max`"
        return InputError(
            f"No rule that ends by n = {schedule.looks[-1]:,} meets the targets: {best}. "
            f"{longer} to {enough:,}, or {relax}.",
            "looks" if given.looks else "n_max",
        )
    # A threshold that was searched is already as high as helps.
    ends = {"h1": planner.thresholds.h1, "h0": planner.thresholds.h0}
    sides = ("h1", "h0") if name == "max_false_h1" else ("h0", "h1")
    remedies = [f"raise `{side}`" for side in sides if ends[side][0] == ends[side][1] < math.inf][
        :1
    ]
    if name == "power_h0":
        remedies = ["lower `h0`"] * (ends["h0"][0] == ends["h0"][1])
    remedies.append("put the first look later" if schedule.first_is_fixed else "raise `n_max`")
    return InputError(
        f"No rule with these settings meets the targets: {best}. "
        f"{', '.join(remedies).capitalize()}, or {relax}.",
        name,
    )
