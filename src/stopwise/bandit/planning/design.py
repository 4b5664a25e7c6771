"""Bayes factor design analysis for two groups that differ in a parameter of an agent."""

import itertools
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import PARAMETERS, Agent, QLearner, parameter_name
from stopwise.bandit.behaviour.task import Task, sizes
from stopwise.bandit.inference.likelihoods import Likelihood
from stopwise.bandit.planning.experiment import Experiment, Simulator
from stopwise.bandit.planning.result import BanditDesign, Measure, Targets
from stopwise.engines.parallel import run, settle_seed, split
from stopwise.errors import InputError, whole
from stopwise.rule import Rule

STUDIES = 1_000
MAX_STUDIES = 1_000_000
MAX_N = 2_000
MAX_DESIGNS = 50_000


def design(
    n: Any,
    games: Any,
    delta: Any,
    *,
    sd: float = 0.1,
    baseline: float | None = None,
    analysis: str = "hierarchical",
    likelihood: str = "trials",
    h1: float | None = 10,
    h0: float | None = 3,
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

    Each of the three is a number or many. `n` may instead be a `Rule`, for a sequential design
    with that rule's looks and thresholds. Group 1's mean of the parameter `compare` is `baseline`,
    or is drawn for each study from the parameter's typical range. Group 2's is `delta` higher,
    and people vary around their group's mean with this `sd`. They behave as `truth` and are
    analysed as `agent`. The other arguments are the `Targets` that designs are held to.

    See Schreiber, Hewitt, Seymour and Yoshida (2026), whose own analysis is
    ``analysis="pooled", likelihood="counts", sd=0.02``.

    >>> result = design(20, 60, [0, 0.3], studies=50, seed=1)
    >>> bool(result.p_h1[0] < 0.05 < 0.5 < result.p_h1[1])
    True
    """
    agent = agent or QLearner(free=("tau", parameter_name("compare", compare, PARAMETERS)))
    experiment = Experiment(
        task or Task(), agent, truth or agent, compare, sd, baseline, analysis, likelihood
    )
    length = 0.2 * float(np.ptp(experiment.parameter.usual)) if length is None else length
    targets = Targets(power, length, assurance, participant_cost, game_cost)
    sequential = isinstance(n, Rule)
    rule = _bounded(n) if sequential else Rule(looks=sizes("n", n, 2, MAX_N).tolist(), h1=h1, h0=h0)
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
        Likelihood.named(likelihood, experiment.task, agent, axes[1][-1]),
        experiment.count_sampler() if likelihood == "counts" else None,
    )
    measures = _simulate(simulator, *axes[1:], studies, seed, workers, scheduler)
    given = (sequential or np.ndim(n) == 0, np.ndim(games) == 0, np.ndim(delta) == 0)
    shape = tuple(axis.size for axis, single in zip(axes, given, strict=True) if not single)
    return BanditDesign(
        experiment, rule, sequential, targets, *axes, shape, measures, studies, seed
    )


def _bounded(rule: Rule) -> Rule:
    if rule.last is None or rule.last > MAX_N or rule.first < 2:
        raise InputError(
            f"A sequential bandit design needs looks from 2 up to an `n_max` of {MAX_N:,} at most.",
            "n_max",
        )
    return rule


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
