"""What an analysis keeps of a person's games: every choice, or only the counts."""

from dataclasses import dataclass

import numpy as np

from stopwise import progress
from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Agent
from stopwise.bandit.behaviour.games import Games
from stopwise.bandit.behaviour.task import Task
from stopwise.bandit.inference.counts import count_table, tallies
from stopwise.bandit.inference.replay import log_likelihood
from stopwise.bandit.inference.space import Space
from stopwise.errors import choice

LIKELIHOODS = ("trials", "counts")
SIMULATED_NODES = 0.75
"""Halves the time of a simulation, and moves nine in ten log Bayes factors by under 0.05."""


@dataclass(frozen=True)
class LogLikelihood:
    """Gives each person's log likelihood at the nodes of `space`, shaped (people, nodes)."""

    agent: Agent
    space: Space
    counted: tuple[Task, Array] | None = None
    """For the count likelihood: the task, and log P(count) shaped (kinds × counts, nodes)."""

    @classmethod
    def named(cls, name: str, task: Task, agent: Agent, games: int, people: int) -> "LogLikelihood":
        space = Space.of(
            agent.parameters, task.choices(games), task.longest, people, most_nodes=SIMULATED_NODES
        )
        if choice("likelihood", name, LIKELIHOODS) == "trials":
            return cls(agent, space)
        table = count_table(task, agent, space.nodes).reshape(space.size, -1)
        return cls(agent, space, (task, np.log(np.maximum(table.T, 1e-300))))

    def of_games(self, games: Games, label: str = "") -> Array:
        """Report progress under `label`, if there is one."""
        if self.counted:
            return self.of_tallies(tallies(self.counted[0], games))

        def tell(share: float) -> None:
            if label:
                progress.report(label, share * games.people, games.people)

        return log_likelihood(self.agent, games, self.space.nodes, tell)

    def of_tallies(self, tallied: Array) -> Array:
        assert self.counted
        return tallied.reshape(len(tallied), -1).astype(float) @ self.counted[1]
