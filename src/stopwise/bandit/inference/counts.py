"""The article's likelihood, which keeps only each game's count of losses or rewards."""

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import (
    Agent,
    ParameterValues,
    QLearner,
    check_agent,
    given_values,
)
from stopwise.bandit.behaviour.games import Events, Games, uniform
from stopwise.bandit.behaviour.task import Task
from stopwise.bandit.inference.replay import replay
from stopwise.errors import InputError, numbers

MAX_PATHS = 2**20
MAX_WORK = 2**30
"""The most paths times parameter values."""
KNOTS = 128


def count_probabilities(
    task: Task | None = None, agent: Agent | None = None, **values: ArrayLike
) -> Array:
    """Return the exact distribution of a game's count of losses (or rewards) in its free trials.

    Parameters
    ----------
    task, agent
        By default, those of Schreiber et al. (2026).
    **values
        Values of free parameters, which broadcast. The others are as in `simulate`.

    Returns
    -------
    array
        Shaped (*values, kinds of game, counts). The kinds are `task.deals`, for each horizon.

    Examples
    --------
    >>> count_probabilities(tau=0.01)[0, :2].round(6).tolist()
    [0.419774, 0.357779]
    """
    task, agent = task or Task(), check_agent(agent or QLearner())
    p = {
        name: numbers(name, x, *agent.parameters[name].limits)
        for name, x in given_values(agent, values).items()
    }
    shape = np.broadcast(*p.values()).shape
    return count_table(task, agent, p).reshape(*shape, task.conditions, -1)


def count_table(task: Task, agent: Agent, p: ParameterValues) -> Array:
    """Return P(count | kind of game), shaped (parameter values, kinds of game, counts)."""
    if task.reversals or task.drift:
        raise InputError(
            "The count likelihood needs arms that keep their probabilities. Use "
            "`likelihood=trials` with `reversals` or `drift`.",
            "likelihood",
        )
    size = np.broadcast(*p.values()).size
    paths = 2 ** len(task.forced) * (2 * task.arms) ** max(task.horizons)
    if paths > MAX_PATHS or paths * size > MAX_WORK:
        raise InputError(
            "The count likelihood sums over every path through a game, and this task and agent "
            "have too many. Use `likelihood=trials`, which also needs fewer participants.",
            "likelihood",
        )
    events = Events.of(task)
    table = np.zeros((len(task.horizons), max(task.horizons) + 1, len(task.deals), size))
    for by_count, horizon in zip(table, task.horizons, strict=True):
        record = _paths(task, horizon)
        for block, log_choices in replay(agent, events, record, p):
            arm, hit = events.arm[record[:, block]], record[:, block] % 2
            chance = np.where(hit, task.deals[:, arm], 1 - task.deals[:, arm]).prod(axis=1)
            count = hit[len(task.forced) :].sum(axis=0)
            weight = (count == np.arange(len(by_count))[:, None, None]) * chance
            by_count += weight @ np.exp(np.maximum(log_choices, -600))
    return table.transpose(3, 0, 2, 1).reshape(size, task.conditions, -1)


def _paths(task: Task, horizon: int) -> Array:
    """Return every possible record of one game, in sorted order."""
    trials = [[2 * arm, 2 * arm + 1] for arm in task.forced]
    trials += [list(range(2 * task.arms, 4 * task.arms))] * horizon
    axes = np.meshgrid(*(np.array(events, np.uint8) for events in trials), indexing="ij")
    return np.reshape(axes, (len(trials), -1))


def tallies(task: Task, games: Games) -> Array:
    """Return how often each simulated person had each count in each kind of game."""
    counts = (games.record[len(task.forced) :] % 2).sum(axis=0, dtype=int)
    counts = counts.reshape(games.people, len(task.horizons), -1, len(task.deals))
    found = counts[..., None] == np.arange(max(task.horizons) + 1)
    return found.sum(axis=2).reshape(games.people, task.conditions, -1)


class CountSampler:
    """Draws tallies without playing the games, for people whose `name` lies within `span`."""

    def __init__(self, task: Task, agent: Agent, name: str, span: ArrayLike) -> None:
        self.parameter = agent.parameters[name]
        low, high = self.parameter.warp(np.asarray(span))
        self.knots = np.linspace(low, high + 1e-9, KNOTS)
        values = given_values(agent, {name: self.parameter.unwarp(self.knots)})
        table = count_table(task, agent, {k: np.asarray(x) for k, x in values.items()})
        self.cdf = table.cumsum(axis=2).transpose(2, 0, 1)[:-1].astype(np.float32)

    def draw(self, values: Array, each: int, rng: np.random.Generator) -> Array:
        """Return the tallies of `each` games of every kind, shaped (people, kinds, counts)."""
        position = np.interp(self.parameter.warp(values), self.knots, np.arange(KNOTS))
        below = np.minimum(position.astype(int), KNOTS - 2)
        past = (position - below).astype(np.float32)[:, None]
        limits = self.cdf.take(below, axis=1) + np.diff(self.cdf, axis=1).take(below, axis=1) * past
        # Counting uniforms under each step of the distribution is faster than binomial draws.
        at_most = np.zeros(limits.shape, np.uint16)
        for _ in range(each):
            at_most += uniform(limits.shape[1:], rng) < limits
        return np.diff(at_most.astype(int), axis=0, prepend=0, append=each).transpose(1, 2, 0)
