"""What an analysis keeps of a person's games: every choice, or only the counts."""

from collections.abc import Callable, Collection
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
IN_MEMORY = 20_000_000
"""People times nodes."""


@dataclass(frozen=True)
class Likelihood:
    """Gives each person's log likelihood on the grid of the named parameters."""

    agent: Agent
    space: Space
    counted: tuple[Task, Array] | None = None
    """For the count likelihood: the task, and log P(count) shaped (kinds × counts, nodes)."""

    @classmethod
    def named(cls, name: str, task: Task, agent: Agent, games: int) -> "Likelihood":
        space = Space(agent.parameters, task.choices(games))
        if choice("likelihood", name, LIKELIHOODS) == "trials":
            return cls(agent, space)
        table = count_table(task, agent, space.nodes).reshape(space.size, -1)
        return cls(agent, space, (task, np.log(np.maximum(table.T, 1e-300))))

    @property
    def most_people(self) -> int:
        """How many people to take at once."""
        return max(1, IN_MEMORY // self.space.size)

    def of_games(self, games: Games, names: Collection[str], label: str = "") -> dict[str, Array]:
        """Report progress under `label`, if there is one."""
        if self.counted:
            return self.of_tallies(tallies(self.counted[0], games), names)

        def at_nodes(begin: int, end: int) -> Array:
            part = games.played_by(begin, end)

            def tell(share: float) -> None:
                if label:
                    progress.report(label, begin + share * part.people, games.people)

            return log_likelihood(self.agent, part, self.space.nodes, tell)

        return self._in_blocks(at_nodes, games.people, names)

    def of_tallies(self, tallied: Array, names: Collection[str]) -> dict[str, Array]:
        assert self.counted
        flat, log_table = tallied.reshape(len(tallied), -1).astype(float), self.counted[1]
        return self._in_blocks(lambda begin, end: flat[begin:end] @ log_table, len(flat), names)

    def _in_blocks(
        self, at_nodes: Callable[[int, int], Array], people: int, names: Collection[str]
    ) -> dict[str, Array]:
        blocks = [
            self.space.profiles(at_nodes(begin, begin + self.most_people), names)
            for begin in range(0, people, self.most_people)
        ]
        if len(blocks) == 1:
            return blocks[0]
        return {name: np.concatenate([block[name] for block in blocks]) for name in names}
