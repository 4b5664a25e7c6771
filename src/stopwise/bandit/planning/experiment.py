"""The people of a simulated two-group study, and how they are analysed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Agent, Parameter
from stopwise.bandit.behaviour.task import Task
from stopwise.bandit.inference.summaries import truncated_moments
from stopwise.errors import InputError, number, numbers
from stopwise.rule import Range

POOLED_SD = 0.1
"""The pooled analysis, like the article, draws nothing but the baseline."""


@dataclass(frozen=True)
class Experiment:
    """Two groups of `truth` play `task`, and are compared on a parameter of `agent`."""

    task: Task
    agent: Agent
    truth: Agent
    compare: str
    analysis: str
    likelihood: str
    sd: float | None
    baseline: float | None
    population: Mapping[str, Sequence[float]]
    """The stated centre and sd of other parameters."""

    def __post_init__(self) -> None:
        sd = POOLED_SD if self.sd is None and self.analysis == "pooled" else self.sd
        if sd is not None:
            object.__setattr__(self, "sd", number("sd", sd, 0, np.ptp(self.means)))
        if self.baseline is not None:
            object.__setattr__(self, "baseline", number("baseline", self.baseline, *self.means))
        object.__setattr__(self, "population", dict(map(self._checked, self.population)))

    def _checked(self, key: str) -> tuple[str, Range]:
        name, given = key.replace("-", "_"), self.population[key]
        if name == self.compare or name not in self.truth.parameters or np.shape(given) != (2,):
            raise InputError(
                "`population` takes the mean and sd of a free parameter other than the compared "
                "one, as in learning_rate=0.8,0.3.",
                "population",
            )
        parameter = self.truth.parameters[name]
        centre = number("population", given[0], parameter.low, parameter.high)
        return name, (centre, number("population", given[1], 0, parameter.high - parameter.low))

    @property
    def parameter(self) -> Parameter:
        """The compared parameter, as it is analysed."""
        return self.agent.parameters[self.compare]

    @property
    def true_parameter(self) -> Parameter:
        return self.truth.parameters[self.compare]

    @property
    def means(self) -> Range:
        """The range in which a group's true mean may lie."""
        true = self.true_parameter
        return min(true.low, true.usual[0]), max(true.high, true.usual[1])

    def check_deltas(self, delta: object) -> Array:
        """Return the distinct differences, if both groups' means can lie within their range."""
        deltas = np.unique(np.round(numbers("delta", delta, -1e6, 1e6), 12)) + 0.0
        if self.baseline is None:
            low, high = self.true_parameter.usual
            room, fix = (low - high, high - low), "For a larger one, fix `baseline`."
        else:
            low, high = self.means
            room, fix = (low - self.baseline, high - self.baseline), "Or move `baseline`."
        if not deltas.size:
            raise InputError("`delta` needs at least one difference.", "delta")
        if (outside := deltas[(deltas < room[0] - 1e-9) | (deltas > room[1] + 1e-9)]).size:
            raise InputError(
                f"A `delta` of {outside[0]:g} takes a group's mean {self.compare} outside "
                f"{low:g} to {high:g}: keep it from {room[0]:g} to {room[1]:g}. {fix}",
                "delta",
            )
        return deltas

    def baselines(self, delta: float) -> Range:
        """Return the range over which group 1's mean is uniform."""
        if self.baseline is not None:
            return self.baseline, self.baseline
        low, high = self.true_parameter.usual
        return low - min(delta, 0), high - max(delta, 0)

    @property
    def sds(self) -> Range:
        """The range over which the compared parameter's sd between people is uniform."""
        return self.true_parameter.usual_sd if self.sd is None else (self.sd, self.sd)

    @property
    def others(self) -> dict[str, tuple[Range, Range]]:
        """The ranges of the centre and of the sd of each other parameter in which people vary."""
        found = {}
        for name, parameter in self.truth.parameters.items():
            if name in self.population:
                centre, sd = self.population[name]
                found[name] = (centre, centre), (sd, sd)
            elif parameter.value is None and self.analysis != "pooled":
                found[name] = parameter.usual, parameter.usual_sd
        return {name: ranges for name, ranges in found.items() if name != self.compare}


def draw_people(
    parameter: Parameter, centres: Array, sds: Array, n: int, rng: np.random.Generator
) -> Array:
    """Return `n` values for each centre, from a normal truncated to the parameter's support."""
    low, high = parameter.support
    centres, sds = (np.repeat(x, n) for x in np.broadcast_arrays(centres.clip(low, high), sds))
    values, redraw = centres.copy(), np.arange(centres.size)
    while redraw.size:
        values[redraw] = centres[redraw] + sds[redraw] * rng.standard_normal(redraw.size)
        redraw = redraw[(values[redraw] < low) | (values[redraw] > high)]
    return values.clip(*parameter.limits)


def averages(parameter: Parameter, centres: Array, sds: Array) -> Array:
    """Return the means of the distributions of `draw_people`."""
    return truncated_moments(centres, sds, parameter.support)[0]
