"""Run a design: exactly wherever that is possible, and otherwise by simulation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array
from stopwise.engines.base import Engine, ExactEngine
from stopwise.engines.choice import default_studies, exact_engine
from stopwise.engines.outcomes import Outcomes
from stopwise.engines.result import DesignResult
from stopwise.engines.simulation import SEED, Runs, Simulation
from stopwise.engines.state import State, check_start
from stopwise.engines.truth import (
    DesignPrior,
    Truth,
    check_smallest_effect,
    check_truth,
    curve_effects,
    is_design_prior,
    plain_effects,
)
from stopwise.errors import AccuracyError
from stopwise.evidence.p_value import AnyTest
from stopwise.models.base import SufficientModel
from stopwise.models.scalar import ScalarModel
from stopwise.rule import Rule

T = TypeVar("T")
_FEWEST_FOR_SMALL_EFFECT = 2_500
"""A simulation gives the small effect a tenth of its studies, but at least these."""


def design_in_full(
    test: AnyTest,
    rule: Rule,
    effect: object,
    smallest_effect: object = None,
    start: Mapping[str, float] | None = None,
    runs: Runs = Runs(),  # noqa: B008
) -> DesignResult:
    """Return a design with all that it prints and plots."""
    job = partial(full_result, effect=effect, smallest_effect=smallest_effect)
    return _by_best_engine(job, test, rule, start, runs)


def design_each(
    test: AnyTest,
    rule: Rule,
    truths: Sequence[ArrayLike | DesignPrior],
    *,
    start: Mapping[str, float] | State | None = None,
    studies: int | None = None,
    seed: int = SEED,
    workers: int | None = None,
) -> list[DesignResult]:
    """Return the bare outcomes under several truths: no small effect and no curve."""
    job = partial(results, truths=truths)
    return _by_best_engine(job, test, rule, start, Runs(studies, seed, workers))


def _by_best_engine(
    job: Callable[[ExactEngine | Simulation], T],
    test: AnyTest,
    rule: Rule,
    start: Mapping[str, float] | State | None,
    runs: Runs,
) -> T:
    test.check_rule(rule)
    state = check_start(test, rule, start)
    if engine := exact_engine(test, rule, state):
        try:
            return job(engine)
        except AccuracyError:
            if state is None:  # from a start, an effect that the data rule out is no fault
                raise
    if runs.studies is None and isinstance(test.model, SufficientModel):
        runs = runs._replace(studies=default_studies(test, rule))
    return job(Simulation(test, rule, state, runs))


def full_result(
    engine: ExactEngine | Simulation, effect: object, smallest_effect: object
) -> DesignResult:
    """Return the result with all that it prints and plots, from one run of an exact engine."""
    test, truth = engine.test, check_truth(engine.test, effect, engine.looks)
    small = check_smallest_effect(test, smallest_effect)
    small = test.small_effect if small is None else small
    small = small if engine.rule.lowest_h0 else None
    if isinstance(engine, Simulation):
        (found,) = engine.each([truth])
        result, curve = _result(engine, truth, found), None
        at_small = None if small is None else _simulated_at(engine, small, truth, found)
    else:
        grid = curve_effects(test, truth, near=engine.start is not None)
        if grid is not None and engine.rule.last is None and not is_design_prior(truth):
            drawn = {*grid.tolist()} - {*plain_effects(truth).tolist(), small}
            engine = replace(engine, only_drawn=tuple(drawn))
        truths = [truth, small, grid]
        computed = results(engine, [each for each in truths if each is not None])
        result = computed.pop(0)
        at_small, curve = (None if each is None else computed.pop(0) for each in truths[1:])
    return replace(result, at_small_effect=at_small, curve=curve)


def _simulated_at(engine: Simulation, small: float, truth: Truth, found: Outcomes) -> DesignResult:
    """Return the result at the `small` effect: that `found` for `truth`, or from fewer studies."""
    if (same := np.flatnonzero(plain_effects(truth) == small)).size:
        return _result(engine, small, found[same[:1]])
    fewer = min(engine.studies, max(engine.studies // 10, _FEWEST_FOR_SMALL_EFFECT))
    runs = engine.runs._replace(studies=fewer, seed=engine.seed)
    return results(replace(engine, runs=runs), [small])[0]


def results(engine: Engine, truths: Sequence[ArrayLike | DesignPrior]) -> list[DesignResult]:
    """Run `engine` once, and return a bare result for each of `truths`."""
    checked = [check_truth(engine.test, truth, engine.looks) for truth in truths]
    return [_result(engine, *pair) for pair in zip(checked, engine.each(checked), strict=True)]


def _result(engine: Engine, truth: Truth, found: Outcomes) -> DesignResult:
    looks, shape = engine.looks, () if is_design_prior(truth) else np.asarray(truth).shape
    if engine.rule.last is None:  # end where these studies do
        used = np.flatnonzero(found.stops.any(axis=(0, 2))).max(initial=0) + 1
        looks = looks[: found.stops.shape[1] if found.undecided.any() else used]
    stops = found.padded(looks.size).stops
    result = DesignResult(
        engine.test,
        engine.rule,
        truth if is_design_prior(truth) else np.asarray(truth)[()],
        looks,
        stop_h1=stops[..., 0].reshape(*shape, -1),
        stop_h0=stops[..., 1].reshape(*shape, -1),
        gave_up=stops[..., 2].reshape(*shape, -1),
        undecided=found.undecided.reshape(*shape, -1),
        observed_at_h1=_observed_at_h1(engine, found).reshape(shape)[()],
        error=found.error.reshape(shape)[()],
        method=engine.method,
        start=engine.start,
        boundaries=engine.boundaries(looks.size),
    )
    if isinstance(engine, Simulation):
        return replace(result, studies=engine.studies, seed=engine.seed, data=engine.data)
    return result


def _observed_at_h1(engine: Engine, found: Outcomes) -> Array:
    """Return the mean observed effect of the studies that stop for H1, where it can be told."""
    model, n, p_h1 = engine.test.model, engine.looks[0], found.stops[..., 0].sum(axis=1)
    known = p_h1 >= (100 / engine.studies if isinstance(engine, Simulation) else 1e-4)
    if isinstance(model, ScalarModel) and n <= model.min_n + 1:
        # With one degree of freedom the tails are so long that there is no mean.
        far = model.statistics_at(np.asarray(model.window(0, n)[1]), n)
        known &= model.observed_effect(far) < 1e10
    return found.observed / np.where(known, p_h1, np.nan)
