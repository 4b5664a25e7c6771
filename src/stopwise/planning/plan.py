"""The cheapest sequential rule that keeps given error rates."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from stopwise.engines.result import DesignResult
from stopwise.engines.truth import check_smallest_effect
from stopwise.errors import InputError
from stopwise.evidence.joint import Joint, refuse_for_several
from stopwise.planning.checks import check_power, check_rate, check_real, planned_truth
from stopwise.planning.fixed import smallest_fixed
from stopwise.planning.joint import JointPlan, joint_plan
from stopwise.planning.planner import Planner
from stopwise.planning.problem import Problem
from stopwise.planning.result import Performance, Plan
from stopwise.planning.schedule import GivenLooks
from stopwise.planning.targets import EDGE, EFFECT, NULL, REVERSED, SMALL, Targets
from stopwise.planning.thresholds import allowed
from stopwise.planning.unreachable import unreachable
from stopwise.progress import report
from stopwise.rule import MAX_THRESHOLD, Threshold
from stopwise.study.study import Study
from stopwise.study.subject import Subject, job


@job(Plan, JointPlan)
def plan(
    test: Subject,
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
    if isinstance(test, Joint):
        refuse_for_several(give_up=bool(give_up), either_direction=either_direction, **assumed)
        rates = power, power_h0, max_false_h1, max_false_h0, smallest_effect
        several = joint_plan(test, effect, *rates, h1, h0, min_threshold, n_min, step, n_max, looks)
        return replace(several, study=study and replace(study, rule=several.rule))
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
    given = GivenLooks(n_min, step, n_max, looks).checked(test)
    thresholds = allowed(h1, h0, min_threshold, given)
    if power_h0 and math.isinf(thresholds.h0[0]):
        raise InputError("`power_h0` needs a rule that stops for H0. Give `h0` a number.", "h0")
    if thresholds.by_look and looks is None:
        given = given._replace(step=thresholds.by_look.step)

    report("Searching", 0, 10)
    fixed, fixed_results = smallest_fixed(problem, thresholds)
    if h1 is None:  # under a point null, BF10 ever reaches 1/α with probability α at most
        highest = min(max(1 / targets.max_false_h1, 30 * fixed.h1), MAX_THRESHOLD)
        thresholds = thresholds._replace(h1=(thresholds.h1[0], highest))
    for schedule in given.schedules(test, fixed.first, problem.most_looks.single_steps):
        planner = Planner(problem, schedule, thresholds, fixed)
        found = planner.giving_up() if give_up else planner.plain()
        if give_up and not planner.keeps_limits(found):
            found = planner.plain()
        if planner.keeps_limits(found):
            break
    else:
        raise unreachable(planner, found, given)
    ignored = problem.results(found.rule.never_giving_up()) if found.rule.gives_up else None
    settings = {"h1": h1, "h0": h0} | given._asdict()
    result = Plan(
        **_by_truth(found.results),
        test=test,
        effect=effect,
        targets=targets,
        given=tuple(name for name, value in settings.items() if value is not None),
        either_direction=problem.either_direction and bool(problem.sign),
        gives_up_by_direction=bool(problem.direction),
        one_look=Performance(**_by_truth(fixed_results)),
        if_ignored=Performance(**_by_truth(ignored)) if ignored else None,
        if_reversed=found.results[REVERSED] if found.rule.uses_effect else None,
        lower_bound=found.lower_bound,
        saving_by_giving_up=planner.saving_by_giving_up,
        study=study and replace(study, test=test, rule=found.rule),
    )
    report("Searching", 1, 1)
    return result


def _by_truth(results: list[DesignResult]) -> dict[str, Any]:
    """Return the fields of a `Performance`."""
    worst = max(results[EDGE:], key=lambda result: result.p_h1)
    named = {"at_effect": EFFECT, "at_null": NULL, "at_small_effect": SMALL}
    return {name: results[role] for name, role in named.items()} | {"at_worst_null": worst}


def _check_give_up(problem: Problem, give_up: object) -> None:
    if give_up not in (True, False):
        raise InputError("`give_up` must be true or false: `plan` finds the ranges.", "give_up")
    if give_up and not problem.has_chain:
        raise InputError(
            f"`give_up` needs an exact design, and this {problem.test.title} has to be simulated. "
            "Leave it out.",
            "give_up",
        )
