"""Bayes factor design analysis for two groups that differ in a parameter of an agent."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import (
    PARAMETERS,
    Agent,
    QLearner,
    as_in_article,
    check_agent,
    parameter_name,
)
from stopwise.bandit.behaviour.task import Task, sizes
from stopwise.bandit.fitting.fit import Fit, fit
from stopwise.bandit.inference.likelihoods import LogLikelihood
from stopwise.bandit.planning.experiment import Experiment, Simulator
from stopwise.bandit.planning.result import BanditDesign, Measure, Targets
from stopwise.bandit.study import H0, MAX_N, bounded
from stopwise.engines.parallel import run, settle_seed, split
from stopwise.errors import InputError, whole
from stopwise.rule import Rule

STUDIES = 1_000
MAX_STUDIES = 1_000_000
MAX_DESIGNS = 50_000


def design(
    n: ArrayLike | Rule,
    games: ArrayLike | None,
    delta: ArrayLike,
    *,
    sd: float | None = None,
    baseline: float | None = None,
    population: Mapping[str, Sequence[float]] | None = None,
    pilot: object = None,
    analysis: str = "hierarchical",
    likelihood: str = "trials",
    h1: float | None = 10,
    h0: float | None = H0,
    power: float = 0.8,
    length: float | None = None,
    assurance: float = 0.9,
    participant_cost: float | None = None,
    game_cost: float | None = None,
    compare: str = "tau",
    task: Task | None = None,
    agent: Agent | None = None,
    truth: Agent | None = None,
    studies: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> BanditDesign:
    """Simulate studies with `n` people per group, `games` each, and a true difference `delta`.

    A value that is not stated is drawn for each study, and varies between people. For the analysis
    of Schreiber, Hewitt, Seymour and Yoshida (2026), pass ``analysis="pooled",
    likelihood="counts", sd=0.02``.

    Parameters
    ----------
    n, games, delta
        Each a number or many. `n` may instead be a `Rule`, for a sequential design with that
        rule's looks and thresholds. `delta` is group 2's mean of `compare` minus group 1's.
    sd, baseline
        The sd between people and group 1's mean, of a normal distribution that is then truncated
        to the values that make sense.
    population
        The same two for other free parameters, as in ``{"learning_rate": (0.8, 0.3)}``.
    pilot
        Real choices, or their `fit`, to take what those three leave open from.
    analysis
        "hierarchical", or the article's "pooled". That takes an unstated `sd` as 0.1, and other
        parameters as in `simulate`.
    likelihood
        "trials" fits every choice, and "counts" only each game's count of outcomes.
    h1, h0
        The BF10 and the BF01 that are compelling, when `n` is no rule.
    power, length, assurance
        The targets: the probability of compelling evidence, the length of the 95% interval, and
        the share of studies that must reach that length.
    participant_cost, game_cost
        The prices by which the cheapest design is chosen.
    compare
        The parameter in which the groups differ.
    task, agent, truth
        People play `task` as `truth`, and are analysed as `agent`.
    studies, seed, workers, scheduler
        How many studies to simulate for each design (1,000), and how.

    Returns
    -------
    BanditDesign

    Examples
    --------
    >>> known = QLearner(learning_rate=0.1)
    >>> result = design(20, 60, [0, 0.3], sd=0.1, agent=known, studies=50, seed=1)
    >>> bool(result.p_h1[0] < 0.05 < 0.5 < result.p_h1[1])
    True
    """
    agent = agent or QLearner(free=("tau", parameter_name("compare", compare, PARAMETERS)))
    truth = check_agent(truth or agent, "truth" if truth else "agent")
    compare = parameter_name("compare", compare, truth.parameters)
    if analysis == "pooled":
        agent, truth = as_in_article(agent), as_in_article(truth)
    piloted = {} if pilot is None else _populations(pilot, truth, compare)
    centre, spread = piloted.pop(compare, (None, None))
    sd, baseline = spread if sd is None else sd, centre if baseline is None else baseline
    experiment = Experiment(
        task or Task(),
        agent,
        truth,
        compare,
        sd,
        baseline,
        analysis,
        likelihood,
        {**piloted, **(population or {})},
    )
    length = 0.2 * float(np.ptp(experiment.parameter.usual)) if length is None else length
    targets = Targets(power, length, assurance, participant_cost, game_cost)
    sequential = isinstance(n, Rule)
    if isinstance(n, Rule):
        rule = bounded(n)
    else:
        rule = Rule(looks=sizes("n", n, 2, MAX_N).tolist(), h1=h1, h0=h0)
    axes = (
        rule.schedule()[-1:] if sequential else rule.schedule(),
        experiment.task.check_games(games),
        experiment.check_deltas(delta),
    )
    if (count := axes[0].size * axes[1].size * axes[2].size) > MAX_DESIGNS:
        raise InputError(
            f"That is {count:,} designs, and the limit is {MAX_DESIGNS:,}. "
            "Take larger steps in `n`, `games` or `delta`.",
            "delta",
        )
    studies = whole("studies", STUDIES if studies is None else studies, 1, MAX_STUDIES)
    seed = settle_seed(seed)
    simulator = Simulator(
        experiment,
        rule,
        sequential,
        targets.length,
        LogLikelihood.named(likelihood, experiment.task, agent, axes[1][-1], 2 * axes[0][-1]),
        experiment.count_sampler(),
    )
    measures = _simulate(simulator, *axes[1:], studies, seed, workers, scheduler)
    given = [np.asarray(x).ndim == 0 for x in (n, games, delta)]
    shape = tuple(axis.size for axis, single in zip(axes, given, strict=True) if not single)
    return BanditDesign(
        experiment, rule, sequential, targets, *axes, shape, measures, studies, seed
    )


def _populations(pilot: object, truth: Agent, compare: str) -> dict[str, tuple[float, float]]:
    """Return the centre, in the pilot's first group, and the sd of each parameter left open."""
    groups = (
        pilot if isinstance(pilot, Fit) else fit(pilot, agents=truth, compare=compare)
    ).best.groups
    found = {}
    for name, parameter in truth.parameters.items():
        if name == compare or parameter.value is None:
            if name not in groups or (sd := groups[name].sd) is None:
                raise InputError(f"The `pilot` needs a hierarchical fit with {name} free.", "pilot")
            within = groups[name].sd_within
            spread = np.hypot(sd.mean, within.mean if within else 0)
            centre = np.clip(groups[name].centres.mean[0], parameter.low, parameter.high)
            found[name] = round(float(centre), 4), round(float(spread), 4)
    return found


def _simulate(
    simulator: Simulator,
    games: Array,
    deltas: Array,
    studies: int,
    seed: int,
    workers: int | None,
    scheduler: str | None,
) -> dict[str, Measure]:
    """Return each measure, shaped (n, games, delta, …)."""
    cells = list(itertools.product(games.tolist(), deltas.tolist()))
    jobs = [
        (count, delta, chunk)
        for count, delta in reversed(cells)  # the most games set the limit on studies
        for chunk in split(studies, simulator.chunk_size(count), seed, uses=len(cells))
    ]
    totals: dict[tuple[int, float], dict[str, Array]] = {cell: {} for cell in cells}
    results = run(simulator, jobs, workers=workers, scheduler=scheduler, label="Simulating studies")
    for moments, job in zip(results, jobs, strict=True):
        total = totals[job[:2]]
        total |= {name: total.get(name, 0) + x for name, x in moments.items()}
    measures = {}
    for name in totals[cells[0]]:
        stacked = np.stack([total[name] for total in totals.values()], axis=2)
        shape = (*stacked.shape[:2], games.size, deltas.size, *stacked.shape[3:])
        measures[name] = Measure.of(name, *stacked.reshape(shape))
    return measures
