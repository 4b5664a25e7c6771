"""A fitted agent followed through the trials: what it expects, and whether people did that."""

from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Agent, ParameterValues
from stopwise.bandit.behaviour.games import Games
from stopwise.bandit.fitting.trials import Trials, places
from stopwise.bandit.inference.replay import log_softmax

MISFIT = 0.05
"""A gap between an observed and a fitted share that matters, if it is also beyond chance."""
STRETCHES = 12


@dataclass(frozen=True)
class Shares:
    """How often something was done, and how often the agent expects it, in several conditions."""

    choices: Array
    observed: Array
    fitted: Array
    error: Array
    """The standard error of `observed`, if the agent were right."""

    @classmethod
    def of(cls, condition: Array, done: Array, chance: Array, conditions: int) -> "Shares":
        weights = None, done, chance, chance - chance**2
        count, observed, fitted, variance = (np.bincount(condition, x, conditions) for x in weights)
        known = np.where(count > 0, count, np.nan)
        return cls(count, observed / known, fitted / known, np.sqrt(variance) / known)

    @property
    def misfit(self) -> Array:
        return abs(self.observed - self.fitted) > np.maximum(MISFIT, 3 * self.error)


@dataclass(frozen=True)
class Check:
    stay: Shares
    """Repeating the last arm, after an outcome above the mean and after any other."""
    arms: Shares
    """Choosing each arm."""
    favourite: Shares
    """Choosing the agent's likeliest arm, in stretches of the game that begin at `trials`."""
    trials: Array

    @property
    def backwards(self) -> bool:
        """Whether people stay more after poor outcomes than after good ones, beyond chance."""
        good, poor = self.stay.observed
        return bool(poor - good > max(MISFIT, 3 * np.hypot(*self.stay.error)))


def follow(agent: Agent, trials: Trials, people: ParameterValues) -> tuple[Check, dict[str, Array]]:
    """Replay everyone's games at their estimates. Return the check and the regressors."""
    games, events = trials.games, trials.games.events
    p = {name: np.repeat(values, np.diff(games.first)) for name, values in people.items()}
    state = agent.begin(np.full((events.arms, games.first[-1]), events.start))
    chances, values = [], []
    for event in games.record:
        chances.append(np.exp(log_softmax(agent.prefer(state, p))).T)
        values += [state["values"].T] if "values" in state else []
        chosen = np.eye(events.arms)[:, events.arm[event]]
        state = agent.learn(state, chosen, events.outcome[event], p)
    chance = np.array(chances)
    return _check(games, chance), _regressors(trials, chance, np.array(values))


def _regressors(trials: Trials, chance: Array, values: Array) -> dict[str, Array]:
    """Return a row for each trial, in the units of the outcomes; NaN where it was missed.

    `chance` and `values` are shaped (trials, games, arms). An agent has values if its state does.
    """
    rows, player, arm = trials.rows, trials.rows["player"], trials.rows["arm"]
    counted = places(rows["game"]) + 1
    game = np.cumsum(counted == 1)
    trial = np.where(np.isnan(rows["trial"]), counted, rows["trial"])
    found = {"subject": np.array(trials.subjects, object)[player]}
    if trials.groups:
        found["group"] = np.array(trials.groups, object)[trials.group[player]]
    found |= {
        "game": game - game[player.searchsorted(player)] + 1,
        "trial": trial if (trial % 1).any() else trial.astype(int),
        "row": rows["row"],
        "forced": 1 - rows["free"],
        "choice": np.array([*trials.arms, None], object)[arm],
        "outcome": rows["outcome"],
    }

    def of_trials(each: Array) -> Array:
        full = np.full((arm.size, len(trials.arms)), np.nan)
        full[trials.answered] = each[trials.cells]
        return full

    chosen = np.arange(arm.size), arm
    found["probability"] = np.where(rows["free"], of_trials(chance)[chosen], np.nan)
    if values.size:
        each = of_trials(values) * trials.unit + 0.0
        found |= {"value": each[chosen], "prediction_error": rows["outcome"] - each[chosen]}
        found |= {f"value_{name}": x for name, x in zip(trials.arms, each.T, strict=True)}
    return found


def _check(games: Games, chance: Array) -> Check:
    """Compare the free choices with each arm's `chance`, shaped (trials, games, arms)."""
    events, record = games.events, games.record
    arm, outcome, free = events.arm[record], events.outcome[record], events.free[record]
    arms, chance = np.arange(events.arms), chance[free]
    trial, game = np.nonzero(free)
    chosen, last = (arm[t, game][:, None] == arms for t in (trial, trial - 1))
    poor = outcome[trial - 1, game] <= outcome[record != events.nothing].mean()
    # Arms that tie as the likeliest count together.
    likeliest = chance >= chance.max(axis=1, keepdims=True) - 1e-9
    stretches = np.arange(trial.min(), trial.max() + 1, np.ptp(trial) // STRETCHES + 1)
    stretch = stretches.searchsorted(trial, "right") - 1

    def of_choosing(marked: Array, among: Array, condition: Array, conditions: int) -> Shares:
        done, expected = (np.einsum("ij,ij->i", x, marked)[among] for x in (chosen, chance))
        return Shares.of(condition[among], done, expected, conditions)

    return Check(
        of_choosing(last, trial > 0, poor.astype(int), 2),
        Shares.of(np.tile(arms, trial.size), chosen.ravel(), chance.ravel(), arms.size),
        of_choosing(likeliest, ~likeliest.all(axis=1), stretch, stretches.size),
        stretches + 1,
    )
