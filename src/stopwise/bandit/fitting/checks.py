"""A fitted agent followed through the trials: what it expects, and whether people did that."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Agent
from stopwise.bandit.behaviour.games import Games
from stopwise.bandit.fitting.trials import Trials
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
        count, *sums = (
            np.bincount(condition, x, conditions) for x in (None, done, chance, chance - chance**2)
        )
        known = np.where(count > 0, count, np.nan)
        return cls(count, sums[0] / known, sums[1] / known, np.sqrt(sums[2]) / known)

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


def follow(
    agent: Agent, trials: Trials, people: Mapping[str, Array]
) -> tuple[Check, dict[str, Array]]:
    """Replay everyone's games at their estimates. Return the check and the regressors."""
    games = trials.games
    events, record = games.events, games.record
    arm, outcome = events.arm[record], events.outcome[record]
    p = {name: np.repeat(values, np.diff(games.first)) for name, values in people.items()}
    state = agent.begin(np.full((events.arms, record.shape[1]), events.start))
    arms, chances, values = np.arange(events.arms), [], []
    for now in range(len(record)):
        chances.append(np.exp(log_softmax(agent.prefer(state, p))).T)
        values += [state["values"].T] if "values" in state else []
        state = agent.learn(state, (arms[:, None] == arm[now]).astype(float), outcome[now], p)
    chance = np.array(chances)
    regressors = _regressors(trials, chance, np.array(values))
    return _check(games, chance[events.free[record]]), regressors


def _regressors(trials: Trials, chance: Array, values: Array) -> dict[str, Array]:
    """Return a row for each trial, in the units of the outcomes; NaN where it was missed.

    `chance` and `values` are shaped (trials, games, arms). An agent has values if its state does.
    """
    rows, answered = trials.rows, trials.answered
    player, arm = rows["player"], rows["arm"]
    _, firsts, game = np.unique(rows["game"], return_index=True, return_inverse=True)
    own_first = np.unique(player[firsts], return_index=True)[1]
    counted = np.arange(game.size) - firsts[game] + 1
    trial = np.where(np.isnan(rows["trial"]), counted, rows["trial"])
    found = {"subject": np.array(trials.subjects, object)[player]}
    if trials.groups:
        found["group"] = np.array(trials.groups, object)[trials.group[player]]
    found |= {
        "game": game - own_first[player] + 1,
        "trial": trial if (trial % 1).any() else trial.astype(int),
        "row": rows["row"],
        "forced": 1 - rows["free"],
        "choice": np.array([*trials.arms, None], object)[arm],
        "outcome": rows["outcome"],
    }

    def of_trials(each: Array) -> Array:
        full = np.full((arm.size, len(trials.arms)), np.nan)
        full[answered] = each[trials.cells]
        return full

    chosen = np.arange(arm.size), arm
    found["probability"] = np.where(rows["free"], of_trials(chance)[chosen], np.nan)
    if values.size:
        each = of_trials(values) * (-trials.scale if trials.losses else trials.scale) + 0.0
        found |= {"value": each[chosen], "prediction_error": rows["outcome"] - each[chosen]}
        found |= {f"value_{name}": x for name, x in zip(trials.arms, each.T, strict=True)}
    return found


def _check(games: Games, chance: Array) -> Check:
    """Compare the free choices with each arm's `chance`, shaped (free choices, arms)."""
    events, record = games.events, games.record
    arm, outcome, free = events.arm[record], events.outcome[record], events.free[record]
    arms = np.arange(events.arms)
    trial, game = np.nonzero(free)
    chosen, last, later = arm[trial, game], arm[trial - 1, game], trial > 0
    poor = outcome[trial - 1, game] <= outcome[record != events.nothing].mean()
    again = chance[np.arange(last.size), last]
    # Arms that tie as the likeliest count together.
    likeliest = chance >= chance.max(axis=1, keepdims=True) - 1e-9
    clear = ~likeliest.all(axis=1)
    width = -(-(np.ptp(trial) + 1) // STRETCHES)
    stretch = (trial - trial.min()) // width
    return Check(
        Shares.of(poor[later].astype(int), (chosen == last)[later], again[later], 2),
        Shares.of(
            np.tile(arms, chosen.size), (chosen[:, None] == arms).ravel(), chance.ravel(), arms.size
        ),
        Shares.of(
            stretch[clear],
            likeliest[np.arange(chosen.size), chosen][clear],
            (chance * likeliest).sum(axis=1)[clear],
            stretch.max() + 1,
        ),
        trial.min() + 1 + width * np.arange(stretch.max() + 1),
    )
