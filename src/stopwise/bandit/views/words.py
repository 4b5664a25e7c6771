"""Tasks and agents in the words that the bandit views share."""

import math
from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from stopwise.bandit.behaviour.agents import Agent, Parameter, QLearner
from stopwise.bandit.behaviour.task import Task
from stopwise.bandit.inference.analyses import FEWEST
from stopwise.bandit.inference.summaries import prior_scales
from stopwise.rule import Rule
from stopwise.views import words
from stopwise.views.summary import Column, Json, pick

LIKELIHOOD_WORDS = {"trials": "every free choice", "counts": "each game's count of outcomes"}
ANALYSIS_WORDS = {
    "hierarchical": "hierarchical (people vary around their group's mean)",
    "pooled": "pooled (everyone in a group has the same value)",
}
POOLED = (
    "The pooled analysis takes differences between people for differences between groups: with an "
    "sd of 0.2 in tau and no group difference, it reports one in about 15% of studies. Use it only "
    "to reproduce the article, whose learning rate of 0.1 it takes unless you give or free one."
)
SMALL_GROUP_CAUTION = (
    f"With under {FEWEST} people in a group, differences between people can pass for a group "
    "difference: at an sd of 0.3 in tau, BF10 can reach 10 in over 1% of studies without one."
)
fixed = partial(Column, show="{:.3f}".format)


def describe_task(task: Task) -> str:
    chances = words.listing([f"{p:g}" for p in task.probabilities], "or")
    start = f"; values start at {task.start:g}" if task.start else ""
    outcome = "reward, and otherwise a loss," if task.outcome == "both" else task.outcome
    swaps = words.counted(task.reversals, "time")
    changes = f"; the arms swap {swaps} a game" * bool(task.reversals)
    changes += f"; the probabilities drift with sd {task.drift:g} a trial" * bool(task.drift)
    return (
        f"{task.arms} arms, each giving a {outcome} with probability {chances}, and "
        f"{len(task.forced) or 'no'} forced and {words.listing(task.horizons, 'or')} free trials "
        f"a game{changes}{start}"
    )


def describe_rule(rule: Rule) -> str:
    looks = rule.schedule()
    when = f"{looks.size} looks from {looks[0]} to {looks[-1]}" if looks[1:].size else looks[0]
    giving_up = f", and gives up {words.describe_give_up(rule, 3)}" if rule.give_up else ""
    return f"{words.describe_stops(rule)}, at {when} per group{giving_up}"


def short_name(agent: Agent) -> str:
    """Name an agent by its free parameters."""
    free = ", ".join(agent.parameters)
    return free if isinstance(agent, QLearner) else f"{agent_name(agent)}: {free}"


def agent_name(agent: Agent) -> str:
    """Return the agent's own description if it has one, or else its class."""
    return type(agent).__name__ if type(agent).__str__ is object.__str__ else str(agent)


def describe_agent(agent: Agent) -> str:
    return f"{agent_name(agent)}, estimating {words.listing(list(agent.parameters))}"


def describe_priors(agent: Agent, analysis: str = "hierarchical") -> str:
    ranges = [f"{k} from {p.low:g} to {p.high:g}" for k, p in agent.parameters.items()]
    sds = [f"{p.widest_sd:.3g} in {k}" for k, p in agent.parameters.items()]
    between = f"; for the sd between people, up to {words.listing(sds)}"
    return f"uniform, for {words.listing(ranges)}{between * (analysis == 'hierarchical')}"


def prior_names(parameter: Parameter) -> list[str]:
    """Name the other priors on the difference, and then the analysis's own."""
    return [*(f"Cauchy(0, {scale:g})" for scale in prior_scales(parameter)), "from uniform means"]


def outside_prior(what: str, name: str) -> str:
    return f"Some true {what} of {name} lie outside the range of its prior. Widen it in `ranges`."


def widen_sd(name: str, parameter: Parameter) -> str:
    """Say how to double the prior on the sd between people, which goes with the grid's step."""
    steps = (parameter.grid.size - 1) // 2
    ends = parameter.low, parameter.low + 2 * steps * parameter.step, 2 * parameter.step
    limits = ":".join(f"{x:.12g}" for x in ends)
    return f"To allow twice the sd, double the grid's step with `ranges={name}={limits}`."


def decimals(parameter: Parameter) -> Callable[[float], str]:
    """Return a formatter with one digit more than the step of the parameter's grid."""
    places = max(0, 1 - math.floor(math.log10(parameter.step)))
    return lambda x: f"{round(x, places) + 0.0:,.{places}f}"


def agent_data(agent: Agent) -> Json:
    priors = {name: pick(p, "low", "high", "step") for name, p in agent.parameters.items()}
    values = {}
    if isinstance(agent, QLearner):
        absent = {k: 0 for k in ("bonus", "perseveration", "forgetting") if k not in priors}
        values = asdict(agent) | absent | agent.stated | {"free": agent.estimated}
    return {"name": agent_name(agent), **values, "priors": priors}


def simulated_data(task: Task, agent: Agent, truth: Agent) -> Json:
    return {"task": asdict(task), "agent": agent_data(agent), "truth": agent_data(truth)}
