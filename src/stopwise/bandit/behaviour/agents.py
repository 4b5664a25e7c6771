"""How people learn and choose."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import InputError, choice, number, numbers, whole

State = dict[str, Array]
Values = Mapping[str, Array]

MAX_FREE = 4
MIN_POINTS, MAX_POINTS = 10, 1_000


@dataclass(frozen=True)
class Parameter:
    """A free parameter, with a uniform prior on the grid `low`, `low` + `step`, …, `high`."""

    value: float
    """What simulated people have when the groups are compared on another parameter."""
    low: float
    high: float
    step: float
    typical: tuple[float, float] | None = None
    """Where simulated group means are drawn from; the whole grid by default."""
    support: tuple[float, float] = (-math.inf, math.inf)
    """The values that make sense. One that starts at 0 is worked with on a log scale."""
    nodes: int | None = None
    """If the log likelihood is smooth: the number of Chebyshev nodes that determine it."""

    def __post_init__(self) -> None:
        low = number("low", self.low, max(self.support[0], -1e9))
        high = number("high", self.high, low, min(self.support[1], 1e9))
        if self.positive and low == 0:
            raise InputError(f"This prior must start above 0: try {self.step:g}.", "ranges")
        points = (high - low) / number("step", self.step, 1e-9) + 1
        if not MIN_POINTS <= round(points) <= MAX_POINTS or abs(points - round(points)) > 1e-6:
            raise InputError(
                f"A prior's range must span a whole number of steps of {self.step:g}, from "
                f"{MIN_POINTS - 1} to {MAX_POINTS - 1}; {low:g} to {high:g} does not.",
                "ranges",
            )
        if self.nodes is not None:
            whole("nodes", self.nodes, 4, 100)

    @property
    def positive(self) -> bool:
        return self.support[0] == 0

    @cached_property
    def grid(self) -> Array:
        return np.linspace(self.low, self.high, round((self.high - self.low) / self.step) + 1)

    @property
    def usual(self) -> tuple[float, float]:
        """The typical range, or the grid's."""
        return self.typical or (self.low, self.high)

    def covers(self, values: Array | Sequence[float]) -> bool:
        """Return whether the prior's range holds all `values`, to within a step."""
        slack = 1.001 * self.step
        return bool(self.low - slack <= np.min(values) and np.max(values) <= self.high + slack)

    @property
    def limits(self) -> tuple[float, float]:
        """The support, kept a hair above 0 so that an agent may divide by the parameter."""
        return (self.low / 100 if self.positive else self.support[0]), self.support[1]

    def warp(self, x: Array | float) -> Array:
        return np.log(x) if self.positive else np.asarray(x)

    def unwarp(self, u: Array) -> Array:
        return np.exp(u) if self.positive else u


class Agent(Protocol):
    """A model of learning and choice.

    Every array has the arms on its first axis, or broadcasts against such an array; the other
    axes hold many games and many parameter values at once. `p` maps each free parameter to its
    values. Return new arrays rather than changing the given ones.
    """

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        """The free parameters."""

    def begin(self, values: Array) -> State:
        """Return the state at the start of a game, given each arm's starting value."""

    def prefer(self, state: State, p: Values) -> Array:
        """Return each arm's log probability of being chosen, up to a constant."""

    def learn(self, state: State, chosen: Array, outcome: Array, p: Values) -> State:
        """Return the state after a trial. `chosen` is 1 for the arm played and 0 elsewhere."""


PARAMETERS = {
    "tau": Parameter(0.2, 0.01, 3, 0.01, typical=(0, 1), support=(0, math.inf), nodes=32),
    "learning_rate": Parameter(0.1, 0.01, 1, 0.01, typical=(0.05, 0.65), support=(0, 1)),
    "bonus": Parameter(0, -5, 5, 0.05, typical=(-1, 3), nodes=16),
    "perseveration": Parameter(0, -3, 3, 0.025, typical=(-0.5, 1.5), nodes=16),
}


@dataclass(frozen=True)
class QLearner:
    """Q-learning with a softmax. The defaults are Schreiber et al.'s agent.

    The arm played learns Q += `learning_rate` · (outcome − Q). An arm is chosen with probability
    proportional to exp(Q / `tau` + `bonus` / √(1 + times played) + `perseveration` · played last).
    The `free` parameters are estimated and the others are known. `ranges` replaces the limits of
    their uniform priors, as in ``{"tau": (0.01, 1)}``; a third number sets the grid's step.
    """

    tau: float = PARAMETERS["tau"].value
    learning_rate: float = PARAMETERS["learning_rate"].value
    bonus: float = 0
    perseveration: float = 0
    free: Sequence[str] = ("tau",)
    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, parameter in PARAMETERS.items():
            low, high = np.clip(parameter.limits, -100, 100)
            object.__setattr__(self, name, number(name, getattr(self, name), low, high))
        given = [self.free] if isinstance(self.free, str) else self.free
        free = {parameter_name("free", name, PARAMETERS) for name in given}
        object.__setattr__(self, "free", tuple(name for name in PARAMETERS if name in free))
        for name, limits in self.ranges.items():
            if name not in free:
                raise InputError(f"{name} is not free, so it has no prior in `ranges`.", "ranges")
            ends = numbers("ranges", limits, -1e6, 1e6)
            if ends.shape not in ((2,), (3,)) or ends[0] >= ends[1] or (ends[2:] < 1e-9).any():
                raise InputError(
                    f"The range of {name} must be a low and a high value, and optionally a "
                    "positive step.",
                    "ranges",
                )
        check_agent(self)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {name: self._parameter(name) for name in self.free}

    def _parameter(self, name: str) -> Parameter:
        default = PARAMETERS[name]
        low, high, *given = map(float, self.ranges.get(name, (default.low, default.high)))
        if not default.support[0] <= low < high <= default.support[1]:
            raise InputError(f"The range {low:g} to {high:g} is impossible for {name}.", "ranges")
        steps = np.clip(round((high - low) / default.step), MIN_POINTS - 1, MAX_POINTS - 1)
        step = given[0] if given else float(f"{(high - low) / steps:.12g}")
        # A wider range takes more nodes for the same accuracy.
        widening = np.diff(default.warp(np.array([max(low, default.limits[0]), high]))).item()
        widening /= np.diff(default.warp(np.array([default.low, default.high]))).item()
        nodes = default.nodes and min(100, round(default.nodes * np.clip(widening, 1, 9)))
        value = getattr(self, name)
        return replace(default, value=value, low=low, high=high, step=step, nodes=nodes)

    def freeing(self, free: Sequence[str], **values: Any) -> "QLearner":
        """Return this agent with other `free` parameters and `values`, keeping their ranges."""
        ranges = {name: limits for name, limits in self.ranges.items() if name in free}
        return replace(self, free=free, ranges=ranges, **values)

    def begin(self, values: Array) -> State:
        state = {"values": values}
        if self.bonus or "bonus" in self.free:
            state["played"] = np.zeros_like(values)
        if self.perseveration or "perseveration" in self.free:
            state["last"] = np.zeros_like(values)
        return state

    def prefer(self, state: State, p: Values) -> Array:
        preference = state["values"] * (1 / p.get("tau", self.tau))
        if "played" in state:
            preference = preference + p.get("bonus", self.bonus) / np.sqrt(1 + state["played"])
        if "last" in state:
            preference = preference + p.get("perseveration", self.perseveration) * state["last"]
        return preference

    def learn(self, state: State, chosen: Array, outcome: Array, p: Values) -> State:
        rate = p.get("learning_rate", self.learning_rate)
        after = {"values": state["values"] + (outcome - state["values"]) * chosen * rate}
        if "played" in state:
            after["played"] = state["played"] + chosen
        if "last" in state:
            after["last"] = chosen
        return after

    def __str__(self) -> str:
        known = [name for name in PARAMETERS if name not in self.free and getattr(self, name)]
        values = ", ".join(f"{name} {getattr(self, name):g}" for name in known)
        return f"Q-learning ({values})" if known else "Q-learning"


def parameter_name(argument: str, name: object, known: Mapping[str, Parameter]) -> str:
    """Return `name` if it is a `known` parameter; a hyphen may stand for an underscore."""
    try:
        return choice("parameter", name if name in known else str(name).replace("-", "_"), known)
    except InputError as error:
        raise InputError(f"In `{argument}`: {error}", argument) from None


def check_agent(agent: Agent, argument: str = "agent") -> Agent:
    """Return `agent` if it meets the protocol."""
    for part in ("begin", "prefer", "learn", "parameters"):
        if not hasattr(agent, part):
            raise InputError(
                f"`{argument}` has no {part!r}: an agent needs parameters, begin, prefer and "
                "learn, as QLearner has.",
                argument,
            )
    parameters = agent.parameters.values()
    if not 0 < len(parameters) <= MAX_FREE or not all(isinstance(p, Parameter) for p in parameters):
        raise InputError(
            f"An agent needs from 1 to {MAX_FREE} free parameters, each a Parameter.", argument
        )
    return agent


def usual_values(agent: Agent) -> dict[str, float]:
    """Return the value of each free parameter."""
    return {name: parameter.value for name, parameter in agent.parameters.items()}
