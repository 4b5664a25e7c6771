"""Design analysis: how a rule behaves under a truth."""

from collections.abc import Callable, Mapping

from numpy.typing import ArrayLike

from stopwise.engines.design import design_in_full, full_result
from stopwise.engines.joint_design import JointDesign, joint_design
from stopwise.engines.raw_data import RawData, as_source
from stopwise.engines.result import DesignResult
from stopwise.engines.simulation import Runs, Simulation
from stopwise.engines.state import check_start
from stopwise.engines.truth import DesignPrior
from stopwise.evidence.joint import Joint, refuse_for_several
from stopwise.evidence.own import as_test
from stopwise.evidence.variants import truth_of
from stopwise.rule import Rule
from stopwise.study.subject import Subject, job, unpacked

Effects = ArrayLike | DesignPrior | Mapping[str, float | DesignPrior] | None


@job(DesignResult, JointDesign)
def design(
    test: Subject,
    rule: Rule | None = None,
    effect: Effects = None,
    *,
    start: Mapping[str, float] | None = None,
    smallest_effect: float | Mapping[str, float] | None = None,
    studies: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **assumed: float | None,
) -> DesignResult | JointDesign:
    """Find how often, and when, a study stops for H1, stops for H0 or ends inconclusive.

    Parameters
    ----------
    test : Test, Model, Joint or Study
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
    test, rule, truth, small = unpacked(test, rule, effect, smallest_effect)
    runs = Runs(studies, seed, workers, scheduler)
    if isinstance(test, Joint):
        refuse_for_several(start=start, **assumed)
        return joint_design(test, rule, truth, small, runs)
    test, truth = truth_of(as_test(test), truth, **assumed)
    return design_in_full(test, rule, truth, small, start, runs)


@job(DesignResult, JointDesign)
def simulate(
    test: Subject,
    rule: Rule | None = None,
    effect: Effects = None,
    *,
    start: Mapping[str, float] | None = None,
    data: RawData | Callable[..., ArrayLike] | None = None,
    studies: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    smallest_effect: float | Mapping[str, float] | None = None,
    **assumed: float | None,
) -> DesignResult | JointDesign:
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
    test, rule, truth, small = unpacked(test, rule, effect, smallest_effect)
    runs = Runs(studies, seed, workers, scheduler)
    if isinstance(test, Joint):
        refuse_for_several(start=start, data=data, **assumed)
        return joint_design(test, rule, truth, small, runs)
    test, truth = truth_of(as_test(test), truth, **assumed)
    test.check_rule(rule)
    source = None if data is None else as_source(data)
    engine = Simulation(test, rule, check_start(test, rule, start), runs, source)
    return full_result(engine, truth, small)
