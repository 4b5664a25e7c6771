"""Fitting agents to real choices: people, groups, and the evidence that the groups differ."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from stopwise import errors
from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import (
    PARAMETERS,
    Agent,
    QLearner,
    check_agent,
    parameter_name,
)
from stopwise.bandit.fitting.checks import Check, check
from stopwise.bandit.fitting.trials import Trials, read_trials
from stopwise.bandit.inference.analyses import ANALYSES
from stopwise.bandit.inference.groups import Groups, analyse_groups
from stopwise.bandit.inference.hierarchy import normalised
from stopwise.bandit.inference.likelihoods import Likelihood
from stopwise.bandit.inference.space import Space
from stopwise.bandit.inference.summaries import Estimate
from stopwise.errors import InputError
from stopwise.presentable import Presentable

CANDIDATES = (
    ("tau",),
    ("tau", "learning_rate"),
    ("tau", "learning_rate", "bonus"),
    ("tau", "learning_rate", "perseveration"),
)
"""The free parameters of the agents that are compared by default."""
MAX_AGENTS = 20
PILE = 0.15
"""The share of people at one edge of a prior above which estimates pile up."""
COARSER = 0.8
"""The fineness of a second fit, whose distance from the first is the numerical error."""


@dataclass(frozen=True)
class Model:
    """One agent fitted to everyone, with each person's parameters uniform on their priors."""

    agent: Agent
    log_evidence: Array
    """Each person's log marginal likelihood."""
    error: float
    """The numerical error of their sum."""
    log_likelihood: dict[str, Array] = field(repr=False)
    """Of each parameter, with the others integrated out, shaped (people, grid)."""
    groups: dict[str, Groups] = field(repr=False)
    log_bf_error: dict[str, float] = field(repr=False)

    @cached_property
    def people(self) -> dict[str, Estimate]:
        """Each person's posterior, from their own choices alone."""
        parameters = self.agent.parameters
        return {
            k: Estimate.from_likelihood(x, parameters[k]) for k, x in self.log_likelihood.items()
        }

    @cached_property
    def at_edge(self) -> dict[str, tuple[int, int]]:
        """How many people's likelihood peaks at the low and at the high end of each prior."""
        peaks = {k: (x.argmax(axis=1), x.shape[1] - 1) for k, x in self.log_likelihood.items()}
        return {k: (int((x == 0).sum()), int((x == end).sum())) for k, (x, end) in peaks.items()}

    def piles(self, name: str) -> dict[float, int]:
        """Return the ends of a parameter's prior at which estimates pile up, and how many do."""
        parameter, people = self.agent.parameters[name], self.log_evidence.size
        ends = zip((parameter.low, parameter.high), self.at_edge[name], strict=True)
        return {end: x for end, x in ends if x > PILE * people and x >= min(2, people)}


@dataclass(frozen=True, eq=False)
class Fit(Presentable):
    """Agents fitted to `trials`. Estimates and `log_bf` are those of the `best` agent."""

    view = "bandit.views.fit"

    trials: Trials
    models: Sequence[Model] = field(repr=False)
    """From the highest marginal likelihood down."""
    compare: str
    analysis: str

    @property
    def best(self) -> Model:
        return self.models[0]

    @property
    def log_bf(self) -> float | None:
        """log BF10 for a group difference in the parameter `compare`; None with one group."""
        return self.best.groups[self.compare].log_bf

    @property
    def log_evidence_of_guessing(self) -> Array:
        """Each person's log probability of their choices, had they chosen at random."""
        return -self.trials.choices * math.log(len(self.trials.arms))

    @property
    def guessers(self) -> int:
        """How many people guessing explains better than the best agent does."""
        return int((self.log_evidence_of_guessing > self.best.log_evidence).sum())

    @property
    def log_lead(self) -> float | None:
        """The log Bayes factor of the best agent over the next; None with one agent."""
        totals = [float(model.log_evidence.sum()) for model in self.models]
        return totals[0] - totals[1] if totals[1:] else None

    @cached_property
    def best_for(self) -> Array:
        """How many people each model explains best, with guessing last."""
        each = [*(model.log_evidence for model in self.models), self.log_evidence_of_guessing]
        return np.bincount(np.argmax(each, axis=0), minlength=len(each))

    @cached_property
    def check(self) -> Check:
        """Observed behaviour beside the best agent's, at each person's posterior medians."""
        medians = {name: estimate.median for name, estimate in self.best.people.items()}
        return check(self.best.agent, self.trials.games, medians)


def fit(
    data: Any,
    *,
    subject: str = "subject",
    choice: str = "choice",
    outcome: str = "outcome",
    trial: str | None = None,
    game: str | None = None,
    forced: str | None = None,
    group: str | None = None,
    groups: Sequence[str] | None = None,
    arms: Sequence[str] | None = None,
    losses: bool = False,
    start: float = 0,
    agents: Agent | Sequence[Agent] | None = None,
    compare: str = "tau",
    analysis: str = "hierarchical",
    **reading: Any,
) -> Fit:
    """Fit each of `agents` to a file or table with a row for each trial, and compare the groups.

    The arguments up to `group` name columns. The last four of them are optional: a column of the
    same name is used if there is one, unless the argument is "none". Values are reset to `start`
    with each game. A trial without a choice is counted as missed, and skipped. `groups` orders
    the groups, and `arms` lists the valid choices. With `losses`, a higher outcome is worse. Other
    keywords go to `read_table`.

    >>> from stopwise.bandit import simulate
    >>> result = fit(simulate(tau=[0.1, 0.2], seed=1), agents=QLearner())
    >>> result.best.people["tau"].median.round(1).tolist()
    [0.1, 0.2]
    """
    agents = candidates(compare) if agents is None else agents
    agents = agents if isinstance(agents, Sequence) else [agents]
    if not 0 < len(agents) <= MAX_AGENTS:
        raise InputError(f"Give from 1 to {MAX_AGENTS} `agents`.", "agents")
    for agent in agents:
        compare = parameter_name("compare", compare, check_agent(agent, "agents").parameters)
    errors.choice("analysis", analysis, ANALYSES)
    columns = {"subject": subject, "choice": choice, "outcome": outcome, "trial": trial}
    columns |= {"game": game, "forced": forced, "group": group}
    start = errors.number("start", start, -1e9, 1e9)
    trials = read_trials(
        data, columns, arms=arms, groups=groups, losses=losses, start=start, **reading
    )
    models = [
        _model(agent, trials, analysis, f"agent {count} of {len(agents)}")
        for count, agent in enumerate(agents, 1)
    ]
    return Fit(trials, sorted(models, key=lambda m: -m.log_evidence.sum()), compare, analysis)


def candidates(
    compare: str, frees: Sequence[Sequence[str]] = CANDIDATES, **settings: Any
) -> list[QLearner]:
    """Return a Q-learner for each distinct set of free parameters, with `compare` among them."""
    compare = parameter_name("compare", compare, PARAMETERS)
    distinct = dict.fromkeys(QLearner(free=(*free, compare)).free for free in frees)
    widest = QLearner(free=[name for free in distinct for name in free], **settings)
    return [widest.freeing(free) for free in distinct]


def _model(agent: Agent, trials: Trials, analysis: str, label: str) -> Model:
    fits = []
    for fineness, doing in ((1, f"Fitting {label}"), (COARSER, f"Checking {label}")):
        space = Space(agent.parameters, trials.choices.max(), fineness)
        profiles = Likelihood(agent, space).of_games(trials.games, agent.parameters, doing)
        groups = {
            k: analyse_groups(agent.parameters[k], x, trials.group, analysis)
            for k, x in profiles.items()
        }
        fits.append((_log_evidence(profiles), profiles, groups))
    (evidence, profiles, groups), (rough_evidence, _, rough) = fits
    log_bf_error = {k: abs((x.log_bf or 0) - (rough[k].log_bf or 0)) for k, x in groups.items()}
    error = abs(float((evidence - rough_evidence).sum()))
    return Model(agent, evidence, error, profiles, groups, log_bf_error)


def _log_evidence(profiles: Mapping[str, Array]) -> Array:
    first = next(iter(profiles.values()))
    return normalised(first)[1] - math.log(first.shape[1])
