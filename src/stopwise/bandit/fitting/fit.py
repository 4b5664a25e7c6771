"""Fitting agents to real choices: people, groups, and the evidence that the groups differ."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from stopwise import errors, progress
from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Agent, candidates, check_agents, compared
from stopwise.bandit.fitting.checks import Check, follow
from stopwise.bandit.fitting.reading import read_trials
from stopwise.bandit.fitting.spec import TrialSpec
from stopwise.bandit.fitting.trials import Trials
from stopwise.bandit.inference.axes import axes_for, nodes_of
from stopwise.bandit.inference.estimates import Association, Groups, Hierarchical, Pooled
from stopwise.bandit.inference.likelihoods import Likelihoods
from stopwise.bandit.inference.populations import Population, TwoSessions, WithCovariate
from stopwise.bandit.inference.replay import log_likelihood
from stopwise.bandit.inference.summaries import Estimate
from stopwise.errors import InputError
from stopwise.numerics.threads import one_blas_thread
from stopwise.presentable import Presentable

PILE = 0.15
"""The share of people at one edge of a prior above which estimates pile up."""
COARSER = 0.8
"""The fineness of a second fit, whose distance from the first is the numerical error."""


@dataclass(frozen=True)
class FittedAgent:
    """One agent fitted to everyone. Each dict is by parameter."""

    agent: Agent
    log_marginal: float
    """The log marginal likelihood of all choices, by which agents are ranked."""
    error: float
    """Its numerical error."""
    log_evidence: Array = field(repr=False)
    """Each person's own log marginal likelihood, with their parameters uniform on the ranges."""
    people: dict[str, Estimate] = field(repr=False)
    """Shrunk towards their group, unless the analysis is pooled."""
    groups: dict[str, Groups] = field(repr=False)
    log_bf_error: dict[str, float] = field(repr=False)
    at_edge: dict[str, tuple[int, int]] = field(repr=False)
    """How many people's own likelihood peaks at the low and at the high end of the range."""

    def piles(self, name: str) -> dict[float, int]:
        """Return the ends of a parameter's range at which people pile up, and how many do."""
        parameter, people = self.agent.parameters[name], self.log_evidence.size
        ends = zip((parameter.low, parameter.high), self.at_edge[name], strict=True)
        return {end: x for end, x in ends if x > PILE * people and x >= min(2, people)}


@dataclass(frozen=True, eq=False)
class Fit(Presentable):
    """Agents fitted to real choices. All but `models` concerns the `best` agent.

    Attributes
    ----------
    models : sequence of FittedAgent
        From the highest marginal likelihood down. Each has `people` and `groups`, by parameter.
    log_bf : float or None
        log BF10 for a difference in the parameter `compare`.
    associations : dict
        Each parameter's slope, correlation and log BF10 with the covariate, if there is one.
    check : Check
        Observed behaviour beside the agent's, at each person's posterior medians.
    regressors : dict of arrays
        Columns with each trial's values and prediction error, at those medians.

    Examples
    --------
    >>> from stopwise.bandit import QLearner, simulate
    >>> result = fit(simulate(6, tau=[0.1, 0.2], seed=1), agents=QLearner())
    >>> list(result.regressors)[-4:]
    ['value', 'prediction_error', 'value_0', 'value_1']
    """

    view = "bandit.views.fit"

    trials: Trials
    models: Sequence[FittedAgent] = field(repr=False)
    compare: str
    analysis: str
    associations: Mapping[str, Association] = field(repr=False)
    check: Check = field(repr=False)
    regressors: Mapping[str, Array] = field(repr=False)

    @property
    def best(self) -> FittedAgent:
        return self.models[0]

    @property
    def log_bf(self) -> float | None:
        """log BF10 for a difference in the parameter `compare`; None if nothing is compared."""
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
        return self.best.log_marginal - self.models[1].log_marginal if self.models[1:] else None

    @property
    def best_for(self) -> Array:
        """How many people each agent explains best, with guessing last."""
        each = [*(model.log_evidence for model in self.models), self.log_evidence_of_guessing]
        return np.bincount(np.argmax(each, axis=0), minlength=len(each))


@one_blas_thread
def fit(
    data: object,
    *,
    start: float = 0,
    agents: Agent | Sequence[Agent] | None = None,
    compare: str = "tau",
    analysis: str = "hierarchical",
    **columns: Any,
) -> Fit:
    """Fit agents to real choices, and compare groups or sessions on a parameter.

    Parameters
    ----------
    data
        A file, a folder, several files, a data frame or a mapping, with a row for each trial.
    start
        Each arm's value when a game begins.
    agents
        One agent or several. By default, Q-learning with and without a bonus or perseveration.
    compare
        The parameter in which the groups may differ.
    analysis
        "hierarchical", or the "pooled" analysis of Schreiber et al. (2026).
    subject, choice, outcome : str
        Columns, by default of these names. `outcome` may be a sum or difference, as "gain+loss".
        A trial without a choice is counted as missed, and skipped.
    trial, game, forced, group : str
        Optional columns. One of the same name is used if there is one, unless this is "none".
    groups, arms : sequence of str
        The order of the groups, and every valid choice.
    within : mapping or str
        A column and its two sessions of the same people, as ``{"drug": ["placebo", "drug"]}``.
    covariate : str
        A column with one number for each person, to correlate with the parameters.
    losses : bool
        Whether a higher outcome is worse.
    **columns
        Also `where`, `order`, `missing`, `sheet` and the other options for reading data.

    Returns
    -------
    Fit

    Examples
    --------
    >>> from stopwise.bandit import QLearner, simulate
    >>> result = fit(simulate(tau=[0.1, 0.2], seed=1), agents=QLearner(learning_rate=0.1))
    >>> result.best.people["tau"].median.round(1).tolist()
    [0.1, 0.2]
    """
    for name in columns:
        errors.choice("option", name, [one.name for one in fields(TrialSpec)])
    agents = check_agents(candidates(compare) if agents is None else agents)
    compare, agents = compared(compare, agents, analysis)
    trials = read_trials(data, TrialSpec(**columns), errors.number("start", start, -1e9, 1e9))
    return Analysis(trials, compare, analysis).fit(agents)


@dataclass(frozen=True)
class Analysis:
    """How the groups or sessions of `trials` are compared on the parameter `compare`."""

    trials: Trials
    compare: str
    kind: str

    def fit(self, agents: Sequence[Agent]) -> Fit:
        trials, associations = self.trials, {}
        if self.kind == "pooled" and (trials.paired or trials.covariate is not None):
            raise InputError("Sessions and covariates need `analysis=hierarchical`.", "analysis")
        z = None if trials.covariate is None else _standardised(trials.covariate, trials)
        models = [self._fitted(x, f"agent {k} of {len(agents)}") for k, x in enumerate(agents, 1)]
        models.sort(key=lambda model: -model.log_marginal)
        agent, medians = models[0].agent, {k: x.median for k, x in models[0].people.items()}
        if z is not None:
            likelihoods = self._likelihoods(agent)
            for done, name in enumerate(medians):
                progress.report("Relating the covariate", done, len(medians))
                population = WithCovariate(likelihoods, name, trials.members, z=z)
                associations[name] = Association.of(population)
        behaviour = follow(agent, trials, medians)
        return Fit(trials, models, self.compare, self.kind, associations, *behaviour)

    def log_bf(self, agent: Agent) -> float:
        """Return the `log_bf` that `fit` would give for two groups, and nothing else."""
        return self._posterior(self._likelihoods(agent), self.compare).log_bf or 0.0

    def _likelihoods(self, agent: Agent, fineness: float = 1, label: str = "") -> Likelihoods:
        trials, games = self.trials, self.trials.games
        sizes = trials.choices.max(), len(games.record), games.people
        axes = axes_for(agent.parameters, *sizes, fineness)
        at_nodes = log_likelihood(agent, games, nodes_of(axes), label)
        return Likelihoods(axes, at_nodes).focused(trials.paired)

    def _posterior(self, likelihoods: Likelihoods, name: str) -> Hierarchical | Pooled:
        if self.kind == "pooled":
            return Pooled(likelihoods, name, self.trials.members)
        if self.trials.paired:
            return Hierarchical(TwoSessions(likelihoods, name))
        return Hierarchical(Population(likelihoods, name, self.trials.members))

    def _fitted(self, agent: Agent, label: str) -> FittedAgent:
        fine = self._likelihoods(agent, 1, f"Replaying {label}")
        coarse = self._likelihoods(agent, COARSER, f"Checking {label}")
        people, groups, log_bf_error, at_edge = {}, {}, {}, {}
        for done, (name, parameter) in enumerate(agent.parameters.items()):
            progress.report(f"Fitting {label}", done, len(agent.parameters))
            found = self._posterior(fine, name)
            rough = found.again(coarse, COARSER)
            groups[name], people[name] = found.groups(), found.people()
            log_bf_error[name] = abs((found.log_bf or 0) - (rough.log_bf or 0))
            peaks = fine.profiles(name, parameter.grid).argmax(axis=1)
            at_edge[name] = int(np.sum(peaks == 0)), int(np.sum(peaks == parameter.grid.size - 1))
            if name == self.compare:
                total = found.log_marginal, abs(found.log_marginal - rough.log_marginal)
        return FittedAgent(agent, *total, fine.log_evidence, people, groups, log_bf_error, at_edge)


def _standardised(covariate: Array, trials: Trials) -> Array:
    """Return the covariate in sds from the mean of each person's group."""
    means = np.array([covariate[members].mean() for members in trials.members])
    centred = covariate - means[trials.group]
    if centred.std() <= 1e-12 * abs(covariate).max():
        problem = "The `covariate` does not vary between the people of a group."
        raise InputError(problem, "covariate")
    return centred / centred.std()
