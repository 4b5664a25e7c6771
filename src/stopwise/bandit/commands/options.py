"""The options that describe a bandit task and an agent."""

from collections.abc import Callable, Collection
from dataclasses import fields
from typing import Any

import click

from stopwise import notation
from stopwise.bandit.behaviour.agents import PARAMETERS, QLearner, parameter_name
from stopwise.bandit.behaviour.task import OUTCOMES, Task
from stopwise.cli.options import NUMBER, NUMBERS, Parsed
from stopwise.errors import InputError

Decorator = Callable[[Any], Any]


def option(name: str, kind: Any, text: str, default: object = None, **more: Any) -> Decorator:
    """Declare an option whose `default` is only shown: the library's own applies."""
    shown = "" if default is None else f"  [default: {default}]"
    return click.option(notation.option(name), name, type=kind, help=text + shown, **more)


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def take(options: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Remove `names` from `options`, and return those that were given."""
    return {name: x for name in list(names) if (x := options.pop(name, None)) is not None}


def _parse_arms(name: str, text: str) -> list[float]:
    return [] if text.strip().lower() == "none" else notation.parse_numbers(name, text)


def _pairs(name: str, text: str, example: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in text.split(",")]
    if not all(equals for _, equals, _ in pairs):
        raise InputError(f"`{name}` must look like {example}, got {text!r:.60}.", name)
    return {parameter_name(name, key.strip(), PARAMETERS): value for key, _, value in pairs}


def _parse_values(name: str, text: str) -> dict[str, float]:
    pairs = _pairs(name, text, "learning_rate=0.3,perseveration=0.5")
    return {key: notation.parse_number(name, value) for key, value in pairs.items()}


def _parse_ranges(name: str, text: str) -> dict[str, tuple[float, ...]]:
    pairs = _pairs(name, text, "tau=0.01:1").items()
    return {
        key: tuple(notation.parse_number(name, x) for x in ends.split(":")) for key, ends in pairs
    }


start_option = option("start", NUMBER, "Each arm's value when a game begins.", Task.start)
task_options = together(
    option(
        "probabilities",
        NUMBERS,
        "Outcome probabilities, dealt to the arms in every way.",
        notation.write(Task.probabilities),
    ),
    option("arms", NUMBER, "The number of arms.", Task.arms, metavar="N"),
    option("outcome", click.Choice(list(OUTCOMES)), "What an arm gives.", Task.outcome),
    option(
        "forced",
        Parsed("list|none", _parse_arms),
        "The arms, counted from 0, that open each game.",
        notation.write(Task.forced),
    ),
    option("horizons", NUMBERS, "Free choices in a game.", notation.write(Task.horizons)),
    start_option,
)
agent_options = together(
    option("tau", NUMBER, "Random exploration (softmax temperature).", QLearner.tau),
    option("learning_rate", NUMBER, "How far an outcome moves a value.", QLearner.learning_rate),
    option("bonus", NUMBER, "Directed exploration: the pull of little-played arms.", 0),
    option("perseveration", NUMBER, "The pull of the arm played last.", 0),
    option(
        "ranges",
        Parsed("name=low:high", _parse_ranges),
        "Other limits for the uniform priors, such as tau=0.01:1. A third number is the grid's "
        "step, 50 of which are the most sd between people.",
    ),
)
truth_option = option(
    "truth",
    Parsed("name=x,…", _parse_values),
    "Values that people really have, unknown to the analysis, such as perseveration=0.5.",
)


def task_from(options: dict[str, Any]) -> Task:
    return Task(**take(options, [field.name for field in fields(Task)]))


def agent_settings(options: dict[str, Any], unknown: Collection[str]) -> dict[str, Any]:
    """Take the agent's options. A value for one of the `unknown` parameters would go unused."""
    settings = take(options, [*PARAMETERS, "ranges"])
    for name in unknown:
        if name in settings:
            raise InputError(f"`{name}` would have no effect: here {name} is not fixed.", name)
    return settings


def truth_from(options: dict[str, Any], agent: QLearner) -> QLearner | None:
    """Return the agent with the values in --truth, which then no longer vary."""
    if not (values := options.pop("truth")):
        return None
    if not (free := [name for name in agent.free if name not in values]):
        raise InputError("`truth` must leave the parameter of interest to vary.", "truth")
    try:
        return agent.freeing(free, **values)
    except InputError as error:
        raise InputError(f"In `truth`, {str(error).replace('`', '')}", "truth") from None
