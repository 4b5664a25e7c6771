"""From each person's games to their likelihood over all values of an agent's parameters."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Agent
from stopwise.bandit.behaviour.games import Games
from stopwise.bandit.behaviour.task import Task
from stopwise.bandit.inference.axes import Axes, axes_for, log_floor, nodes_of, normalised
from stopwise.bandit.inference.counts import count_table, tallies
from stopwise.bandit.inference.replay import log_likelihood
from stopwise.errors import choice

LIKELIHOODS = ("trials", "counts")
SIMULATED_NODES = 0.75
"""Halves the time of a simulation, and moves nine in ten log Bayes factors by under 0.05."""
FOCUS = ((3, 0.6), (1, 0.5), (1, 0.35), (1, 0.25))
"""The factor on the points of a focused axis, and the share that stays even, for 1 to 4 axes."""
LIKELIHOOD_BLOCK = 500_000


@dataclass(frozen=True, eq=False)
class Likelihoods:
    """People's log likelihoods at the nodes of `axes`, shaped (people, nodes)."""

    axes: Axes
    at_nodes: Array

    def __len__(self) -> int:
        return len(self.at_nodes)

    def __getitem__(self, people: slice) -> "Likelihoods":
        return Likelihoods(self.axes, self.at_nodes[people])

    def relative(self, precision: DTypeLike = np.float32) -> tuple[Array, Array]:
        """Return the likelihoods over their peaks, shaped (people, *points), and the log peaks."""
        relative = np.empty((len(self), *(x.unit.size for x in self.axes.values())), precision)
        log_peak = np.empty(len(self))
        for people, joint, peak in self._at_points():
            np.maximum(joint, log_floor(relative), out=relative[people])
            log_peak[people] = peak
        return np.exp(relative, out=relative), log_peak

    def profiles(self, name: str, targets: Array) -> Array:
        """Return the log likelihoods of `name` at `targets`, shaped (people, targets).

        The other parameters are integrated over their uniform priors, person by person.
        """
        if len(self.axes) == 1:
            return self.at_nodes @ self.axes[name].interpolation(targets)
        others = np.ix_(*(axis.log_prior for key, axis in self.axes.items() if key != name))
        log_prior, found = np.ravel(sum(others)).astype(np.float32), []
        for _, joint, peak in self._at_points():
            joint = np.moveaxis(joint, 1 + list(self.axes).index(name), 1)
            log_sum = normalised(joint.reshape(*joint.shape[:2], -1) + log_prior)[1]
            found.append(log_sum + peak[:, None])
        return self.axes[name].between_points(np.concatenate(found), targets)

    @cached_property
    def log_evidence(self) -> Array:
        """Each person's log marginal likelihood, with every parameter uniform."""
        name, axis = next(iter(self.axes.items()))
        return normalised(self.profiles(name, axis.points) + axis.log_prior)[1]

    def focused(self, paired: bool = False) -> "Likelihoods":
        """Return them on axes that have more of their points where these people lie.

        `paired` sessions sum over pairs of points, so one parameter gets as few as two would.
        """
        more, even = FOCUS[max(len(self.axes) - 1, paired)]
        some, axes = self[:: 1 + len(self) // 200], dict(self.axes)
        for name, axis in self.axes.items():
            if axis.parameter.nodes:
                mass = normalised(some.profiles(name, axis.points))[0].mean(axis=0)
                axes[name] = axis.denser_at(mass, more * mass.size, even)
        return replace(self, axes=axes)

    def _at_points(self) -> Iterator[tuple[slice, Array, Array]]:
        """Yield blocks of people, their log likelihoods at the points less the peak, and that."""
        shape = [axis.unit.size for axis in self.axes.values()]
        step, precision = (
            max(1, LIKELIHOOD_BLOCK // math.prod(shape)),
            np.float32 if shape[1:] else float,
        )
        for begin in range(0, len(self), step):
            block = self.at_nodes[begin : begin + step]
            best = block.max(axis=1, keepdims=True)
            joint = (block - best).astype(precision)
            for axis in self.axes.values():  # each turn takes the first axis and puts it last
                joint = joint.reshape(len(block), axis.nodes.size, -1).transpose(0, 2, 1)
                joint = joint @ axis.to_points.astype(precision)
            joint = joint.reshape(len(block), -1)
            joint -= (peak := joint.max(axis=1, keepdims=True))
            yield slice(begin, begin + step), joint.reshape(-1, *shape), (best + peak)[:, 0]


class Fitter:
    """Fits `agent` to simulated people, by every choice or by each game's count of outcomes."""

    def __init__(self, likelihood: str, task: Task, agent: Agent, games: int, people: int) -> None:
        self.task, self.agent = task, agent
        sizes = task.choices(games), task.longest, people
        self.axes = axes_for(agent.parameters, *sizes, most_nodes=SIMULATED_NODES)
        self.size = math.prod(axis.nodes.size for axis in self.axes.values())
        self.by_counts = choice("likelihood", likelihood, LIKELIHOODS) == "counts"
        if self.by_counts:
            table = count_table(task, agent, nodes_of(self.axes)).reshape(self.size, -1)
            self._log_table = np.log(np.maximum(table.T, 1e-300))

    def of_games(self, games: Games, label: str = "") -> Likelihoods:
        """Report progress under `label`, if there is one."""
        if self.by_counts:
            return self.of_tallies(tallies(self.task, games))
        return Likelihoods(self.axes, log_likelihood(self.agent, games, nodes_of(self.axes), label))

    def of_tallies(self, tallied: Array) -> Likelihoods:
        by_person = tallied.reshape(len(tallied), -1).astype(float)
        return Likelihoods(self.axes, by_person @ self._log_table)
