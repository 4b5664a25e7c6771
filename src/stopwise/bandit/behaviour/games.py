"""Trial-by-trial records of games, and simulated people who play them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array, blocks
from stopwise.bandit.behaviour.agents import (
    Agent,
    ParameterValues,
    QLearner,
    check_agent,
    given_values,
)
from stopwise.bandit.behaviour.task import OUTCOMES, Task
from stopwise.engines.parallel import settle_seed
from stopwise.errors import InputError, numbers

MAX_SIMULATED_ROWS = 20_000_000
IN_CACHE = 20_000
"""How many games to play at once."""


@dataclass(frozen=True)
class Events:
    """Everything that can happen on a trial. The last event is nothing: it pads short games."""

    arm: Array
    outcome: Array
    free: Array
    arms: int
    start: float

    @classmethod
    def listing(cls, arms: int, outcomes: ArrayLike, start: float) -> "Events":
        """List every event, in the order (forced or free, arm, outcome)."""
        free, arm, outcome = np.meshgrid([False, True], range(arms), outcomes, indexing="ij")
        return cls(np.append(arm, 0), np.append(outcome, 0), np.append(free, False), arms, start)

    @classmethod
    def of(cls, task: Task) -> "Events":
        return cls.listing(task.arms, OUTCOMES[task.outcome], task.start)

    @property
    def nothing(self) -> int:
        return self.arm.size - 1


@dataclass(frozen=True)
class Games:
    events: Events
    record: Array
    """Indices of events, shaped (trials, games)."""
    first: Array
    """Person i played games ``first[i]`` up to ``first[i + 1]``."""

    @property
    def people(self) -> int:
        return self.first.size - 1


def play(
    task: Task, agent: Agent, people: ParameterValues, games: int, rng: np.random.Generator
) -> Games:
    """Let each person, given by their parameter values, play `games` games."""
    count, events = len(next(iter(people.values()))), Events.of(task)
    record, step = np.empty((task.longest, count, games), np.uint8), max(1, IN_CACHE // games)
    for block in blocks(count, step):
        p = {name: x[block, None].astype(np.float32) for name, x in people.items()}
        _play(task, agent, p, record[:, block], rng)
    for short in task.horizons[:-1]:
        record[len(task.forced) + short :, :, _horizons(task, games) == short] = events.nothing
    return Games(events, record.reshape(task.longest, -1), np.arange(count + 1) * games)


def _horizons(task: Task, games: int) -> Array:
    return np.repeat(task.horizons, games // len(task.horizons))


def _chances(task: Task, people: int, games: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yield each trial's outcome probabilities, shaped (arms, people or 1, games)."""
    chances = np.tile(task.deals.T.astype(np.float32), games // len(task.deals))[:, None].copy()
    horizon = _horizons(task, games)
    for made in range(1 - len(task.forced), max(task.horizons) + 1):  # free choices made by then
        yield chances
        if task.reversals and made > 0:
            stage, before = ((k * (task.reversals + 1)) // horizon for k in (made, made - 1))
            chances = np.where(stage > before, np.roll(chances, 1, axis=0), chances)
        if task.drift:
            steps = task.drift * rng.standard_normal((task.arms, people, games), np.float32)
            chances = 1 - abs(1 - (chances + steps) % 2)


def _play(
    task: Task, agent: Agent, p: ParameterValues, record: Array, rng: np.random.Generator
) -> None:
    """Fill `record`, shaped (trials, people, games). Single precision doubles the speed."""
    shape = record.shape[1:]
    arms = np.arange(task.arms, dtype=np.uint8)[:, None, None]
    state = agent.begin(np.full((task.arms, *shape), task.start, np.float32))
    payoffs = np.array(OUTCOMES[task.outcome], np.float32)
    for trial, chance in enumerate(_chances(task, shape[0], shape[1], rng)):
        free = trial >= len(task.forced)
        arm = _choose(agent.prefer(state, p), shape, rng) if free else np.uint8(task.forced[trial])
        chosen = (arms == arm).astype(np.float32)
        hit = uniform(shape, rng) < (chosen * chance).sum(axis=0)
        record[trial] = 2 * (arm + free * task.arms) + hit.view(np.uint8)
        state = agent.learn(state, chosen, payoffs[0] + hit * (payoffs[1] - payoffs[0]), p)


def _choose(preference: Array, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    weight = preference - best_preference(preference)
    np.exp(np.maximum(weight, -60, out=weight), out=weight)
    draw = uniform(shape, rng) * weight.sum(axis=0)
    arm = np.zeros(shape, np.uint8)
    for row in weight[:-1]:
        draw -= row
        arm += (draw >= 0).view(np.uint8)
    return arm


def uniform(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draw two single-precision uniforms from each 64 random bits."""
    size = shape[0] * shape[1]
    bits = rng.bit_generator.random_raw((size + 1) // 2).view(np.uint32)[:size] >> 8
    return bits.view(np.int32).astype(np.float32).reshape(shape) * 2.0**-24


def best_preference(preference: Array) -> Array:
    """Return the largest preference among the arms, which an agent must keep finite."""
    best = preference.max(axis=0)
    if not np.isfinite(best).all():
        raise InputError(
            "The agent's prefer() gave NaN or infinity. Keep it finite over the whole range of "
            "every parameter.",
            "agent",
        )
    return best


def simulate(
    games: int | None = None,
    *,
    task: Task | None = None,
    agent: Agent | None = None,
    seed: int | None = None,
    **people: ArrayLike,
) -> dict[str, Array]:
    """Return the trials of simulated people, as columns that `fit` or a data frame takes.

    Parameters
    ----------
    games
        Games for each person; about 150 by default.
    task, agent
        By default, those of Schreiber et al. (2026).
    seed
        Makes the result repeatable.
    **people
        For each free parameter, one value or one for each person. The others take the agent's
        value, or else the article's: a tau of 0.2 and a learning rate of 0.1.

    Returns
    -------
    dict of arrays
        An entry for each trial.

    Examples
    --------
    >>> trials = simulate(games=6, tau=[0.1, 0.5], seed=1)
    >>> list(trials), len(trials["choice"])
    (['subject', 'game', 'trial', 'forced', 'choice', 'outcome'], 120)
    """
    task, agent = task or Task(), check_agent(agent or QLearner())
    games = task.one_count(games)
    values = {
        name: np.ravel(numbers(name, x, *agent.parameters[name].support))
        for name, x in given_values(agent, people).items()
    }
    count = max(x.size for x in values.values())
    if {x.size for x in values.values()} - {1, count} or not count:
        raise InputError("Give each parameter one value, or one for every person.")
    if count * games * task.longest > MAX_SIMULATED_ROWS:
        raise InputError(f"That is over {MAX_SIMULATED_ROWS:,} trials. Lower `games`.", "games")
    values = {k: np.resize(x.clip(*agent.parameters[k].limits), count) for k, x in values.items()}
    played = play(task, agent, values, games, np.random.default_rng(settle_seed(seed)))
    game, trial = np.nonzero(np.not_equal(played.record.T, played.events.nothing))
    event = played.record[trial, game]
    return {
        "subject": game // games + 1,
        "game": game % games + 1,
        "trial": trial + 1,
        "forced": 1 - played.events.free[event],
        "choice": played.events.arm[event],
        "outcome": played.events.outcome[event],
    }
