"""Design analysis: exact wherever that is possible, and otherwise by simulation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array
from stopwise.dispatch import or_joint, or_study
from stopwise.engines.base import Engine
from stopwise.engines.choice import default_studies, exact_engine
from stopwise.engines.outcomes import Outcomes
from stopwise.engines.raw_data import RawData
from stopwise.engines.result import DesignResult
from stopwise.engines.simulation import Simulation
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
from stopwise.evidence.own import as_test
from stopwise.evidence.test import Test
from stopwise.evidence.variants import truth_of
from stopwise.models.base import SufficientModel
from stopwise.models.scalar import ScalarModel
from stopwise.numerics.threads import one_blas_thread
from stopwise.rule import Rule

T = TypeVar("T")
_FEWEST_FOR_SMALL_EFFECT = 2_500
"""A simulation gives the small effect a tenth of its studies, but at least these."""


@or_study
@or_joint
@one_blas_thread
def design(
    test: Test,
    rule: Rule,
    effect: ArrayLike | DesignPrior | None = None,
    *,
    start: Mapping[str, float] | None = None,
    smallest_effect: float | None = None,
    studies: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **assumed: float | None,
) -> DesignResult:
    """Find how often, and when, a study stops for H1, stops for H0 or ends inconclusive.

    Parameters
    ----------
    test : Test or Study
        A `Study` also supplies the rule and the effects that are not given.
    rule : Rule
    effect : float, array or design prior
        The truth. A design prior is one of stopwise's priors or any SciPy distribution; a `start`
        does not update it.
    start : dict, optional
        The statistics of a study under way, such as ``{"t": 2.2, "n": 60}``. The outcomes are then
        those of the looks after n.
    smallest_effect : float, optional
        Replaces the test's small effect in the warning about wrong decisions for H0.
    studies, seed, workers, scheduler : optional
        As in `simulate`, for a design that has no exact engine.
    **assumed : float
        Replace what the test assumes about the data, such as `base_rate` or `sd`. A
        `treatment_rate` stands in place of `effect`.

    Returns
    -------
    DesignResult
        If its `method` is "exact", every probability is within 1e-5.

    Examples
    --------
    >>> import stopwise as sw
    >>> result = design(sw.OneSampleT(), Rule(n_min=2, n_max=250, h1=3, h0=3), effect=0.2)
    >>> round(float(result.p_h0), 4)
    0.6895
    >>> rule = Rule(n_min=20, n_max=160, step=20, h0=4)
    >>> round(float(design(sw.TwoSampleT(), rule, 0.3, start={"t": 2.18, "n": 60}).p_h1), 2)
    0.58
    """
    test, truth = truth_of(as_test(test), effect, **assumed)
    job = partial(_analysis, effect=truth, smallest_effect=smallest_effect)
    return _by_best_engine(job, test, rule, start, studies, seed, workers, scheduler)


@or_study
@or_joint
@one_blas_thread
def simulate(
    test: Test,
    rule: Rule,
    effect: ArrayLike | DesignPrior | None = None,
    *,
    start: Mapping[str, float] | None = None,
    data: RawData | Callable[..., ArrayLike] | None = None,
    studies: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    smallest_effect: float | None = None,
    **assumed: float | None,
) -> DesignResult:
    """Estimate from simulated studies what `design` finds.

    Parameters
    ----------
    test, rule, effect, start, smallest_effect, **assumed
        As in `design`.
    data : RawData or callable, optional
        Draws every observation, as ``function(rng, effect, group)`` does for one study. Without it
        studies grow by increments of their sufficient statistics.
    studies : int, optional
        How many for each effect: by default 100,000, or 10,000 from raw data.
    seed : int, optional
        Drawn and recorded if not given. It fixes the result at an effect whatever the other
        effects, the `workers` or the `scheduler`.
    workers : int, optional
        How many processes simulate: by default all cores, if that pays.
    scheduler : str, optional
        The address of a Dask cluster on which to simulate.

    Returns
    -------
    DesignResult
        Its `error` is the largest standard error of a probability.

    Examples
    --------
    >>> from stopwise import TwoSampleT
    >>> result = simulate(TwoSampleT(), Rule(20, 100, step=20), 0.5, studies=10_000, seed=1)
    >>> round(float(result.error), 3)
    0.004
    """
    test, truth = truth_of(as_test(test), effect, **assumed)
    test.check_rule(rule)
    state = check_start(test, rule, start)
    engine = Simulation.of(test, rule, state, data, studies, seed, workers, scheduler)
    return _analysis(engine, truth, smallest_effect)


def design_each(
    test: Test,
    rule: Rule,
    truths: Sequence[ArrayLike | DesignPrior],
    *,
    start: Mapping[str, float] | State | None = None,
    studies: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[DesignResult]:
    """Return the bare outcomes of `design` under several truths, for searches.

    The results have no small effect, curve or boundaries.
    """
    job = partial(results, truths=truths)
    return _by_best_engine(job, as_test(test), rule, start, studies, seed, workers, scheduler)


def _by_best_engine(
    job: Callable[[Engine], T],
    test: Test,
    rule: Rule,
    start: Mapping[str, float] | State | None,
    studies: int | None,
    seed: int | None,
    workers: int | None,
    scheduler: str | None,
) -> T:
    test.check_rule(rule)
    state = check_start(test, rule, start)
    if engine := exact_engine(test, rule, state):
        try:
            return job(engine)
        except AccuracyError:
            if state is None:  # from a start, an effect that the data rule out is no fault
                raise
    if studies is None and isinstance(test.model, SufficientModel):
        studies = default_studies(test, rule)
    return job(Simulation.of(test, rule, state, None, studies, seed, workers, scheduler))


def _analysis(
    engine: Engine, effect: ArrayLike | DesignPrior, smallest_effect: float | None
) -> DesignResult:
    """Return the result with all that it prints and plots, from one run of an exact engine."""
    test, truth = engine.test, check_truth(engine.test, effect, engine.looks)
    small = check_smallest_effect(test, smallest_effect)
    small = test.small_effect if small is None else small
    extras: dict[str, Truth] = {}
    if engine.rule.lowest_h0 and small is not None:
        extras["at_small_effect"] = small
    if isinstance(engine, Simulation):
        (result,) = results(engine, [truth])
        fewer = min(engine.studies, max(engine.studies // 10, _FEWEST_FOR_SMALL_EFFECT))
        if extras and (same := np.flatnonzero(plain_effects(truth) == small)).size:
            others = [_at(result, int(same[0]))]
        else:
            others = results(replace(engine, studies=fewer), [*extras.values()]) if extras else []
    else:
        if (grid := curve_effects(test, truth, near=engine.start is not None)) is not None:
            extras["curve"] = grid
        result, *others = results(engine, [truth, *extras.values()])
    shown: dict[str, Any] = dict(zip(extras, others, strict=True))
    return replace(result, boundaries=engine.boundaries(result.looks.size), **shown)


def _at(result: DesignResult, row: int) -> DesignResult:
    index = np.unravel_index(row, np.shape(result.effect))
    parts = ("effect", "stop_h1", "stop_h0", "gave_up", "undecided", "observed_at_h1", "error")
    return replace(result, **{part: np.asarray(getattr(result, part))[index] for part in parts})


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
    )
    if isinstance(engine, Simulation):
        return replace(result, studies=engine.studies, seed=engine.seed, data=engine.data)
    return result


def _observed_at_h1(engine: Engine, found: Outcomes) -> Array:
    """Return the mean observed effect of the studies that stop for H1, where it can be told."""
    model, n, p_h1 = engine.test.model, engine.looks[0], found.stop_h1.sum(axis=1)
    known = p_h1 >= (100 / engine.studies if isinstance(engine, Simulation) else 1e-4)
    if isinstance(model, ScalarModel) and n <= model.min_n + 1:
        # With one degree of freedom the tails are so long that there is no mean.
        far = model.statistics_at(np.asarray(model.window(0, n)[1]), n)
        known &= model.observed_effect(far) < 1e10
    return found.observed / np.where(known, p_h1, np.nan)
