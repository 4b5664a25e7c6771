"""Bayes factor design analysis for two groups that differ in a parameter of an agent."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from stopwise.bandit.behaviour.agents import Agent, QLearner, check_agent, compared, parameter_name
from stopwise.bandit.behaviour.task import Task, sizes
from stopwise.bandit.fitting.fit import Fit, fit
from stopwise.bandit.planning.experiment import Experiment
from stopwise.bandit.planning.result import BanditDesign, BanditTargets
from stopwise.bandit.planning.simulation import Simulator
from stopwise.bandit.study import MAX_BANDIT_N, USUAL_H0, bounded
from stopwise.engines.parallel import settle_seed
from stopwise.errors import InputError, whole
from stopwise.numerics.threads import one_blas_thread
from stopwise.rule import Rule

BANDIT_STUDIES = 1_000
MAX_BANDIT_STUDIES = 1_000_000
MAX_DESIGNS = 50_000


@one_blas_thread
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
    h0: float | None = USUAL_H0,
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
    agent = check_agent(agent or QLearner(free=("tau", parameter_name("compare", compare))))
    agents = check_agent(truth or agent, "truth"), agent
    compare, (truth, agent) = compared(compare, agents, analysis)
    piloted = {} if pilot is None else _populations(pilot, truth, compare)
    centre, spread = piloted.pop(compare, (None, None))
    sd, baseline = spread if sd is None else sd, centre if baseline is None else baseline
    people = sd, baseline, {**piloted, **(population or {})}
    experiment = Experiment(task or Task(), agent, truth, compare, analysis, likelihood, *people)
    length = 0.2 * float(np.ptp(experiment.parameter.usual)) if length is None else length
    targets = BanditTargets(power, length, assurance, participant_cost, game_cost)
    if isinstance(n, Rule):
        rule, sequential, ns = bounded(n), True, n.schedule()[-1:]
    else:
        ns = sizes("n", n, 2, MAX_BANDIT_N)
        rule, sequential = Rule(looks=ns.tolist(), h1=h1, h0=h0), False
    axes = ns, experiment.task.check_games(games), experiment.check_deltas(delta)
    if (count := math.prod(map(len, axes))) > MAX_DESIGNS:
        problem = f"That is {count:,} designs, and the limit is {MAX_DESIGNS:,}."
        raise InputError(f"{problem} Take larger steps in `n`, `games` or `delta`.", "delta")
    studies = whole(
        "studies", BANDIT_STUDIES if studies is None else studies, 1, MAX_BANDIT_STUDIES
    )
    plan, seed = (experiment, rule, sequential), settle_seed(seed)
    simulator = Simulator(*plan, targets.length, *axes[1:])
    measures = simulator.simulate(studies, seed, workers, scheduler)
    listed = [np.asarray(given).ndim > 0 for given in (n, games, delta)]
    shape = tuple(map(len, compress(axes, listed)))
    return BanditDesign(*plan, targets, *axes, shape, measures, studies, seed)


def _populations(pilot: object, truth: Agent, compare: str) -> dict[str, tuple[float, float]]:
    """Return the centre, in the pilot's first group, and the sd of each parameter left open."""
    fitted = pilot if isinstance(pilot, Fit) else fit(pilot, agents=truth, compare=compare)
    found = {}
    for name, parameter in truth.parameters.items():
        if name == compare or parameter.value is None:
            if not ((groups := fitted.best.groups.get(name)) and groups.sd):
                raise InputError(f"The `pilot` needs a hierarchical fit with {name} free.", "pilot")
            spread = np.hypot(groups.sd.mean, groups.sd_within.mean if groups.sd_within else 0)
            centre = np.clip(groups.centres.mean[0], parameter.low, parameter.high)
            found[name] = round(float(centre), 4), round(float(spread), 4)
    return found
