"""The cheapest sequential rule that keeps given error rates."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stopwise.engines.truth import check_smallest_effect
from stopwise.errors import InputError
from stopwise.evidence.joint import Joint, refuse_for_several
from stopwise.planning.allowed import LONGEST, Given, Schedule, usual_batch
from stopwise.planning.checks import check_power, check_rate, check_real, planned_truth
from stopwise.planning.design import Effects
from stopwise.planning.fixed import smallest_fixed
from stopwise.planning.joint import JointPlan, joint_plan
from stopwise.planning.planner import Planner, most_looks
from stopwise.planning.problem import Problem
from stopwise.planning.result import Performance, Plan
from stopwise.planning.targets import Targets, shortfall
from stopwise.progress import report
from stopwise.rule import MAX_N, MAX_THRESHOLD, Threshold
from stopwise.study.study import Study
from stopwise.study.subject import Subject, job


@job(Plan, JointPlan)
def plan(
    test: Subject,
    effect: Effects = None,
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
) -> Plan | JointPlan:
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
        The batch between looks. By default 1, or a round number once the fixed n passes 200.
    n_max : int, optional
        The largest n that you can afford. The rule ends sooner if it has its power by then.
    looks : list of int, optional
        The possible looks, in place of `n_min`, `step` and `n_max`.
    power_h0 : float, optional
        The least probability of stopping for H0 when it is true.
    give_up : bool
        Whether the rule may end a study as inconclusive before its last look. See
        `either_direction` for what that costs a two-sided test.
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
        study = test.to_plan(effect, smallest_effect)
        test, effect, smallest_effect = study.test, study.effect, study.smallest_effect
    targets = Targets(
        check_power(power),
        check_rate("max_false_h1", max_false_h1),
        check_rate("max_false_h0", max_false_h0),
        smallest_effect=None,
        power_h0=None if power_h0 is None else check_power(power_h0, "power_h0"),
    )
    given = Given(h1, h0, n_min, step, n_max, looks)
    if isinstance(test, Joint):
        refuse_for_several(give_up=bool(give_up), either_direction=either_direction, **assumed)
        several = joint_plan(test, effect, smallest_effect, targets, given, min_threshold)
        return replace(several, study=study and replace(study, rule=several.rule))
    test, truth = planned_truth(test, effect, assumed)
    check_real(test, truth)
    targets = replace(targets, smallest_effect=check_smallest_effect(test, smallest_effect))
    problem = Problem(test, truth, targets, bool(either_direction))
    if give_up not in (True, False):
        raise InputError("`give_up` must be true or false: `plan` finds the ranges.", "give_up")
    if give_up and not problem.has_grids:
        raise InputError(
            f"`give_up` needs an exact design, and this {test.title} has to be simulated. "
            "Leave it out.",
            "give_up",
        )
    found = _cheapest(problem, given.checked(test, test.model.min_n), min_threshold, give_up)
    return replace(found, study=study and replace(study, test=test, rule=found.rule))


def _cheapest(problem: Problem, given: Given, min_threshold: float, give_up: bool) -> Plan:
    test, targets, thresholds = problem.test, problem.targets, given.thresholds(min_threshold)
    if targets.power_h0 and math.isinf(thresholds.h0[0]):
        raise InputError("`power_h0` needs a rule that stops for H0. Give `h0` a number.", "h0")
    report("Searching", 0, 10)
    fixed, one_look = smallest_fixed(problem, thresholds)
    if given.h1 is None:  # under a point null, BF10 ever reaches 1/α with probability α at most
        highest = min(max(1 / targets.max_false_h1, 30 * fixed.h1), MAX_THRESHOLD)
        thresholds = thresholds._replace(h1=(thresholds.h1[0], highest))
    for schedule in given.schedules(
        test.model.min_n, fixed.first, most_looks(problem).single_steps
    ):
        planner = Planner(problem, schedule, thresholds, fixed)
        if not give_up or not (found := planner.giving_up()).meets(targets):
            found = planner.plain()
        if found.meets(targets):
            break
    else:
        raise _unreachable(planner, found, given)
    result = Plan(
        **vars(found),
        test=test,
        effect=problem.effect,
        targets=targets,
        given=tuple(name for name, value in given._asdict().items() if value is not None),
        either_direction=problem.either_direction and bool(problem.sign),
        gives_up_by_direction=bool(problem.direction),
        one_look=one_look,
        if_ignored=problem.performance(found.rule.never_giving_up())
        if found.rule.gives_up
        else None,
        saving_by_giving_up=planner.saving_by_giving_up(),
    )
    report("Searching", 1, 1)
    return result


def _unreachable(planner: Planner, nearest: Performance, given: Given) -> InputError:
    """Say which target fails, by how much, and which of the fixed settings stands in its way."""
    schedule, rule = planner.schedule, nearest.rule
    name, words = shortfall(planner.problem.targets.limits, nearest.figures()[:, -1])
    relax = f"{'raise' if name.startswith('max') else 'lower'} `{name}`"
    best = f"at best {words}, with looks from {rule.first:,} to {rule.last:,}"
    if not name.startswith("max") and (enough := _sufficient_last_look(planner, given)):
        longer = "Extend `looks`" if given.looks else "Raise `n_max`"
        return InputError(
            f"No rule that ends by n = {schedule.looks[-1]:,} meets the targets: {best}. "
            f"{longer} to {enough:,}, or {relax}.",
            "looks" if given.looks else "n_max",
        )
    # A threshold that was searched is already as high as helps.
    ends = {"h1": planner.thresholds.h1, "h0": planner.thresholds.h0}
    sides = {"max_false_h1": ["h1", "h0"], "power_h0": ["h0"]}.get(name, ["h0", "h1"])
    fixed = [side for side in sides if ends[side][0] == ends[side][1] < math.inf]
    remedies = [f"{'lower' if name == 'power_h0' else 'raise'} `{side}`" for side in fixed[:1]]
    remedies.append("put the first look later" if schedule.first_is_fixed else "raise `n_max`")
    return InputError(
        f"No rule with these settings meets the targets: {best}. "
        f"{', '.join(remedies).capitalize()}, or {relax}.",
        name,
    )


def _sufficient_last_look(planner: Planner, given: Given) -> int | None:
    """Return a later last look with which the targets can be met, if there is one."""
    looks, fixed_n = planner.schedule.looks, planner.fixed.first
    step = given.step or usual_batch(fixed_n, most_looks(planner.problem).single_steps)
    if not planner.schedule.first_is_fixed:  # one late look will do
        return step * math.ceil(fixed_n / step) if looks[-1] < fixed_n else None
    later = np.arange(looks[-1], min(LONGEST * fixed_n, MAX_N), max(step, fixed_n // 100))
    longer = np.union1d(looks, max(fixed_n, looks[-1]) if given.looks else later)
    found = replace(planner, schedule=Schedule(longer, None, first_is_fixed=True)).plain()
    return found.rule.last if found.meets(planner.problem.targets) else None
