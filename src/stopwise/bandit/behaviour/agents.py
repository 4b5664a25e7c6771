"""How people learn and choose."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Annotated, Protocol

import numpy as np

from stopwise import notation
from stopwise.arrays import Array
from stopwise.errors import InputError, choice, number, numbers, whole
from stopwise.settings.fields import setting
from stopwise.settings.syntax import Pairs, Parsed

AgentState = dict[str, Array]
ParameterValues = Mapping[str, Array]

ANALYSES = ("hierarchical", "pooled")
MAX_FREE = 4
EXTRAS = ((), ("bonus",), ("perseveration",))
"""What the agents that are compared by default estimate, beside tau and the learning rate."""
MAX_AGENTS = 20
SD_STEPS = 50
MIN_POINTS, MAX_POINTS = 10, 1_000


@dataclass(frozen=True)
class Parameter:
    """A free parameter of an agent.

    Parameters
    ----------
    value
        What simulated people have when the groups are compared on another parameter. With None
        they vary, around a mean that is drawn for each study.
    low, high
        The range of people's values, and of the uniform prior on a group's mean.
    step
        The step of the pooled analysis's grid. The prior on the sd between people is uniform up
        to 50 steps.
    typical
        Where simulated group means are drawn from; the whole range by default.
    support
        The values that make sense.
    nodes
        If the log likelihood is smooth: the number of Chebyshev nodes that determine it.

    Examples
    --------
    >>> Parameter(1, low=0, high=4, step=0.05).widest_sd
    2.5
    """

    value: float | None
    low: float
    high: float
    step: float
    typical: tuple[float, float] | None = None
    support: tuple[float, float] = (-math.inf, math.inf)
    nodes: int | None = None

    def __post_init__(self) -> None:
        low = number("low", self.low, max(self.support[0], -1e9))
        high = number("high", self.high, low, min(self.support[1], 1e9))
        if self.is_scale and low == 0:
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
    def is_scale(self) -> bool:
        """Whether it may be any positive number, so that an agent may divide by it."""
        return self.support == (0, math.inf)

    @property
    def ends(self) -> tuple[float, float]:
        """Where people's values and centres lie. A scale takes in the grid's outer cells whole."""
        margin = min(self.step, self.low) / 2 if self.is_scale else 0
        return self.low - margin, self.high + margin

    @property
    def widest_sd(self) -> float:
        """The upper end of the prior on the sd between people."""
        return SD_STEPS * self.step

    @property
    def usual_sd(self) -> tuple[float, float]:
        """Where a simulated study's sd between people is drawn from."""
        widest = min(self.widest_sd, (self.usual[1] - self.usual[0]) / 2)
        return widest / 5, widest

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
        return (self.low / 100 if self.is_scale else self.support[0]), self.support[1]

    def warp(self, x: Array | float) -> Array:
        """Return `x` on the scale on which a likelihood is about equally sharp everywhere."""
        if self.support[0] != 0:
            return np.asarray(x)
        return np.log(x) if self.is_scale else np.sqrt(x)

    def unwarp(self, u: Array) -> Array:
        if self.support[0] != 0:
            return u
        return np.exp(u) if self.is_scale else u * u

    def to_unit(self, x: Array) -> Array:
        """Warp `x`, and put the `ends` at −1 and 1."""
        low, high = map(self.warp, self.ends)
        return 2 * (self.warp(x) - low) / (high - low) - 1

    def from_unit(self, unit: Array) -> Array:
        low, high = map(self.warp, self.ends)
        return self.unwarp(low + (unit + 1) / 2 * (high - low))


class Agent(Protocol):
    """A model of learning and choice.

    Every array has the arms on its first axis, or broadcasts against such an array; the other
    axes hold many games and many parameter values at once. `p` maps each free parameter to its
    values. Return new arrays rather than changing the given ones. An agent whose state has "values"
    gets prediction errors among its regressors.

    Examples
    --------
    >>> class Sticky:
    ...     parameters = {"pull": Parameter(1, low=0, high=4, step=0.05)}
    ...
    ...     def begin(self, values):
    ...         return {"last": 0 * values}
    ...
    ...     def prefer(self, state, p):
    ...         return p["pull"] * state["last"]
    ...
    ...     def learn(self, state, chosen, outcome, p):
    ...         return {"last": chosen}
    >>> import stopwise as sw
    >>> sw.bandit.recover(20, 30, agent=Sticky(), seed=1).accuracy["pull"].r > 0.9
    True
    """

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        """The free parameters."""

    def begin(self, values: Array) -> AgentState:
        """Return the state at the start of a game, given each arm's starting value."""

    def prefer(self, state: AgentState, p: ParameterValues) -> Array:
        """Return each arm's log probability of being chosen, up to a constant."""

    def learn(
        self, state: AgentState, chosen: Array, outcome: Array, p: ParameterValues
    ) -> AgentState:
        """Return the state after a trial. `chosen` is 1 for the arm played and 0 elsewhere."""


_RATE = Parameter(None, 0.01, 1, 0.01, typical=(0.05, 0.95), support=(0, 1), nodes=28)
PARAMETERS = {
    "tau": Parameter(None, 0.01, 3, 0.01, typical=(0, 1), support=(0, math.inf), nodes=32),
    "learning_rate": _RATE,
    "negative_learning_rate": _RATE,
    "forgetting": replace(_RATE, low=0, typical=(0, 0.5)),
    "bonus": Parameter(None, -5, 5, 0.05, typical=(-1, 3), nodes=16),
    "perseveration": Parameter(None, -3, 3, 0.025, typical=(-0.5, 1.5), nodes=16),
}
ARTICLE = {"tau": 0.2, "learning_rate": 0.1}
"""The parameters that every Q-learner has, at their values in Schreiber et al. (2026)."""


def _parse_limits(name: str, text: str) -> tuple[float, ...]:
    return tuple(notation.parse_number(name, part) for part in text.split(":"))


Ranges = Annotated[Mapping[str, Sequence[float]], Pairs(Parsed(_parse_limits))]
RANGES = {
    "help": "Other limits for the priors, such as tau=0.01:1. A third number is a step, 50 of "
    "which are the most sd between people.",
    "metavar": "NAME=LOW:HIGH",
}
_value = partial(setting, default=None, automatic="none")
_estimated = partial(_value, automatic="estimated")


@dataclass(frozen=True)
class QLearner:
    """Q-learning with a softmax.

    The arm played learns Q += `learning_rate` · (outcome − Q). An arm is chosen with probability
    proportional to exp(Q / `tau` + `bonus` / √(1 + times played) + `perseveration` · played last).

    Parameters
    ----------
    tau, learning_rate
        Each is estimated unless it is given.
    bonus, perseveration
        Directed exploration, and the pull of the last arm. Like the next two, each is part of the
        agent only if it is given or `free`.
    negative_learning_rate
        Takes the place of `learning_rate` when an outcome is worse than expected.
    forgetting
        The share of the way back to their starting value that unplayed arms go on each trial.
    free
        Parameters to estimate. A value given for one is what simulated people have.
    ranges
        Other limits for the priors, as in ``{"tau": (0.01, 1)}``. A third number is the step.

    Examples
    --------
    >>> list(QLearner().parameters)
    ['tau', 'learning_rate']
    >>> list(QLearner(learning_rate=0.3, free=("tau", "forgetting")).parameters)
    ['tau', 'forgetting']
    """

    tau: float | None = _estimated("Random exploration (the softmax temperature).")
    learning_rate: float | None = _estimated("How far an outcome moves a value.")
    bonus: float | None = _value("Directed exploration: the pull of little-played arms.")
    perseveration: float | None = _value("The pull of the arm played last.")
    free: Sequence[str] = setting(
        f"Parameters to estimate, among {', '.join(PARAMETERS)}. Tau and the learning rate are "
        "estimated anyway, unless you give their values.",
        ("tau",),
    )
    ranges: Ranges = field(default_factory=dict, metadata=RANGES)
    negative_learning_rate: float | None = _value(
        "The learning rate when an outcome is worse than expected.", automatic="the same rate"
    )
    forgetting: float | None = _value("How fast unplayed arms return to their starting value.")

    def __post_init__(self) -> None:
        for name, value in self.stated.items():
            low, high = np.clip(PARAMETERS[name].limits, -100, 100)
            object.__setattr__(self, name, number(name, value, low, high))
        given = [self.free] if isinstance(self.free, str) else self.free
        free = {parameter_name("free", name) for name in given}
        object.__setattr__(self, "free", tuple(name for name in PARAMETERS if name in free))
        _check_free(self.ranges, self.estimated)
        ranges = {name: _checked_range(name, limits) for name, limits in self.ranges.items()}
        object.__setattr__(self, "ranges", ranges)
        check_agent(self)

    @property
    def stated(self) -> dict[str, float]:
        """The values that were given."""
        return {name: x for name in PARAMETERS if (x := getattr(self, name)) is not None}

    @property
    def estimated(self) -> tuple[str, ...]:
        """The parameters that are free, or that every Q-learner needs and nobody gave."""
        names = {*self.free, *(ARTICLE.keys() - self.stated)}
        return tuple(name for name in PARAMETERS if name in names)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {name: self._parameter(name) for name in self.estimated}

    def _parameter(self, name: str) -> Parameter:
        default = replace(PARAMETERS[name], value=self.stated.get(name))
        low, high, *given = map(float, self.ranges.get(name, (default.low, default.high)))
        steps = np.clip(round((high - low) / default.step), MIN_POINTS - 1, MAX_POINTS - 1)
        step = given[0] if given else float(f"{(high - low) / steps:.12g}")
        # A wider range takes more nodes for the same accuracy.
        widening = np.ptp(default.warp(np.array([max(low, default.limits[0]), high])))
        widening /= np.ptp(default.warp(np.array([default.low, default.high])))
        nodes = default.nodes and min(100, round(default.nodes * np.clip(widening, 1, 9)))
        return replace(default, low=low, high=high, step=step, nodes=nodes)

    def fixing(self, values: Mapping[str, float]) -> "QLearner":
        """Return this agent with `values`, which are then no longer estimated."""
        free = [name for name in self.free if name not in values]
        ranges = {name: limits for name, limits in self.ranges.items() if name not in values}
        return QLearner(free=free, ranges=ranges, **{**self.stated, **values})

    def begin(self, values: Array) -> AgentState:
        state, has = {"values": values}, {*self.free, *(k for k, x in self.stated.items() if x)}
        if "forgetting" in has:
            state["start"] = values
        if "bonus" in has:
            state["played"] = np.zeros_like(values)
        if "perseveration" in has:
            state["last"] = np.zeros_like(values)
        return state

    def prefer(self, state: AgentState, p: ParameterValues) -> Array:
        x: dict[str, Array | float] = {**self.stated, **p}
        preference = state["values"] * (1 / x["tau"])
        if "played" in state:
            preference = preference + x["bonus"] / np.sqrt(1 + state["played"])
        if "last" in state:
            preference = preference + x["perseveration"] * state["last"]
        return preference

    def learn(
        self, state: AgentState, chosen: Array, outcome: Array, p: ParameterValues
    ) -> AgentState:
        x, values = {**self.stated, **p}, state["values"]
        error = (outcome - values) * chosen
        change = error * x["learning_rate"]
        if "negative_learning_rate" in x:
            change = np.where(error < 0, error * x["negative_learning_rate"], change)
        if "start" in state:
            change = change + (state["start"] - values) * (1 - chosen) * x["forgetting"]
        after = state | {"values": values + change}
        if "played" in state:
            after["played"] = state["played"] + chosen
        if "last" in state:
            after["last"] = chosen
        return after

    def __str__(self) -> str:
        known = [f"{name} {x:g}" for name, x in self.stated.items() if name not in self.free]
        return f"Q-learning ({', '.join(known)})" if known else "Q-learning"


def _check_free(ranges: Iterable[str], estimated: Collection[str]) -> None:
    for name in ranges:
        if name not in estimated:
            raise InputError(f"{name} is not free, so it has no prior in `ranges`.", "ranges")


def _checked_range(name: str, limits: Sequence[float]) -> tuple[float, ...]:
    ends, (least, most) = numbers("ranges", limits, -1e6, 1e6), PARAMETERS[name].support
    if ends.shape not in ((2,), (3,)) or ends[0] >= ends[1] or (ends[2:] < 1e-9).any():
        problem = "must be a low and a high value, and optionally a positive step"
        raise InputError(f"The range of {name} {problem}.", "ranges")
    low, high, *step = ends.tolist()
    if low < least or high > most:
        raise InputError(f"The range {low:g} to {high:g} is impossible for {name}.", "ranges")
    return low, high, *step


def compared(name: str, agents: Sequence[Agent], analysis: str) -> tuple[str, list[Agent]]:
    """Return the parameter to compare groups on, and the agents as `analysis` takes them.

    The pooled one has the article's values for what a Q-learner neither states nor frees.
    """
    name, taken = parameter_name("compare", name, *agents), []
    for agent in agents:
        if choice("analysis", analysis, ANALYSES) == "pooled" and isinstance(agent, QLearner):
            unsaid = set(agent.estimated) - {name, *agent.free, *agent.ranges}
            agent = agent.fixing({key: ARTICLE[key] for key in unsaid})
        taken.append(agent)
    return name, taken


def parameter_name(argument: str, name: object, *agents: Agent) -> str:
    """Return `name` if all `agents` have it free, or without any, if a Q-learner can.

    A hyphen may stand for an underscore.
    """
    try:
        for known in [agent.parameters for agent in agents] or [PARAMETERS]:
            spelt = name if name in known else str(name).replace("-", "_")
            name = choice("parameter", spelt, known)
    except InputError as error:
        raise InputError(f"In `{argument}`: {error}", argument) from None
    return str(name)


def check_agent(agent: Agent, argument: str = "agent") -> Agent:
    """Return `agent` if it meets the protocol."""
    for part in ("begin", "prefer", "learn", "parameters"):
        if not hasattr(agent, part):
            needs = "an agent needs parameters, begin, prefer and learn, as QLearner has"
            raise InputError(f"`{argument}` has no {part!r}: {needs}.", argument)
    parameters = agent.parameters.values()
    if not 0 < len(parameters) <= MAX_FREE or not all(isinstance(p, Parameter) for p in parameters):
        raise InputError(
            f"An agent needs from 1 to {MAX_FREE} free parameters, each a Parameter. A Q-learner's "
            "tau and learning rate count among them unless their values are given.",
            argument,
        )
    return agent


def check_agents(agents: Agent | Sequence[Agent]) -> list[Agent]:
    """Return one agent or several as a list."""
    listed = agents if isinstance(agents, Sequence) else [agents]
    if not 0 < len(listed) <= MAX_AGENTS:
        raise InputError(f"Give from 1 to {MAX_AGENTS} `agents`.", "agents")
    return [check_agent(agent, "agents") for agent in listed]


def candidates(
    compare: str | None,
    frees: Sequence[Sequence[str]] = (),
    ranges: Ranges | None = None,
    **values: float,
) -> list[QLearner]:
    """Return a Q-learner for each distinct set of free parameters, with `compare` among them."""
    always, ranges = [parameter_name("compare", compare)] if compare else [], ranges or {}
    frees = frees or [(*(ARTICLE.keys() - values.keys()), *extra) for extra in EXTRAS]
    plain = (QLearner(free=(*free, *always), ranges={}, **values) for free in frees)
    found = {agent.estimated: agent for agent in plain}
    _check_free(ranges, set().union(*found))
    for name in values:
        if all(name in estimated for estimated in found):
            raise InputError(f"`{name}` would have no effect: here {name} is not fixed.", name)
    return [
        replace(agent, ranges={name: x for name, x in ranges.items() if name in estimated})
        for estimated, agent in found.items()
    ]


def usual_values(agent: Agent) -> dict[str, float]:
    """Return each free parameter's stated value, or else the article's."""
    values = {k: p.value for k, p in agent.parameters.items() if p.value is not None}
    rate = agent.learning_rate if isinstance(agent, QLearner) else values.get("learning_rate")
    article = ARTICLE | {"negative_learning_rate": rate or ARTICLE["learning_rate"]}
    return {name: values.get(name, article.get(name, 0)) for name in agent.parameters}


def given_values(agent: Agent, given: Mapping[str, object]) -> dict[str, object]:
    """Return the `given` values of free parameters, and the usual ones of the rest."""
    return usual_values(agent) | {parameter_name(k, k, agent): x for k, x in given.items()}
