"""Parameter and model recovery: simulate people, fit them, and compare with the truth."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from stopwise import progress
from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Agent, QLearner, check_agent, check_agents
from stopwise.bandit.behaviour.games import Games, play
from stopwise.bandit.behaviour.task import Task
from stopwise.bandit.inference.estimates import Hierarchical, unshrunk
from stopwise.bandit.inference.likelihoods import Fitter
from stopwise.bandit.inference.populations import Population
from stopwise.bandit.inference.summaries import Estimate
from stopwise.engines.parallel import settle_seed
from stopwise.errors import InputError, whole
from stopwise.numerics.threads import one_blas_thread
from stopwise.presentable import Presentable

MAX_PEOPLE = 20_000
MAX_RECOVERY_TRIALS = 100_000_000
CONFUSED = 0.5
"""Two parameters trade off when their errors have a rank correlation at least this large."""
RECOVERED = 0.7
"""The correlation with the truth under which recovery is called poor."""


@dataclass(frozen=True)
class Accuracy:
    """How one parameter's posterior medians and intervals compare with the truth."""

    r: float
    r2: float
    bias: float
    rmse: float
    hpd_length: float
    hpd_covers_truth: float


@dataclass(frozen=True)
class ModelRecovery:
    """How often the choices of each agent (rows) are explained best by each agent (columns)."""

    agents: Sequence[Agent]
    people: Array
    """The share of single people, each by their own marginal likelihood."""
    studies: Array
    """The share of studies, by the hierarchical marginal likelihood that `fit` ranks by."""
    sample: int
    """The people in each study."""
    count: int
    """The studies of each agent."""


@dataclass(frozen=True, eq=False)
class Recovery(Presentable):
    """How well simulated people's parameters, and their agents, are found again.

    Attributes
    ----------
    true, estimates, accuracy : dict
        By parameter: people's values, their posteriors, and how these compare.
    trade_offs : dict
        The rank correlation between the errors of each two parameters, before any shrinkage.
    confused, poor : list
        The pairs that trade off strongly, and the parameters that are not recovered.
    models : ModelRecovery or None
        How often each agent is taken for another, if there were rivals.

    Examples
    --------
    >>> recover(100, 60, seed=1).confused
    [('tau', 'learning_rate')]
    """

    view = "bandit.views.recovery"

    task: Task
    agent: Agent
    truth: Agent
    likelihood: str
    n: int
    games: int
    pool: int
    seed: int
    true: dict[str, Array] = field(repr=False)
    estimates: dict[str, Estimate] = field(repr=False)
    trade_offs: dict[tuple[str, str], float]
    models: ModelRecovery | None = field(repr=False)

    @cached_property
    def errors(self) -> dict[str, Array]:
        """Estimate minus truth, for each parameter that is both simulated and fitted."""
        return {k: x.median - self.true[k] for k, x in self.estimates.items() if k in self.true}

    @cached_property
    def accuracy(self) -> dict[str, Accuracy]:
        found = {}
        for name, error in self.errors.items():
            true, estimate = self.true[name], self.estimates[name]
            r = _correlation(true, estimate.median)
            parameter = self.agent.parameters[name]
            nearest = true.clip(parameter.low, parameter.high - parameter.step / 2)
            inside = (estimate.lower <= nearest) & (nearest <= estimate.upper)
            length = np.mean(estimate.upper - estimate.lower)
            rest = (error.mean(), np.sqrt(np.mean(error**2)), length, inside.mean())
            found[name] = Accuracy(r, r * r, *map(float, rest))
        return found

    @cached_property
    def confusion(self) -> Array:
        """The correlation of each true parameter (rows) with each estimate (columns)."""
        medians = [estimate.median for estimate in self.estimates.values()]
        return np.array([[_correlation(x, y) for y in medians] for x in self.true.values()])

    @property
    def confused(self) -> list[tuple[str, str]]:
        """The pairs of parameters that this design cannot tell apart."""
        return [pair for pair, r in self.trade_offs.items() if abs(r) >= CONFUSED]

    @property
    def outside_prior(self) -> list[str]:
        """The parameters of which some true values lie outside the prior's range."""
        return [k for k in self.errors if not self.agent.parameters[k].covers(self.true[k])]

    @property
    def poor(self) -> list[str]:
        """The parameters that this design does not recover."""
        return [name for name, accuracy in self.accuracy.items() if accuracy.r < RECOVERED]


@one_blas_thread
def recover(
    n: int = 200,
    games: int | None = None,
    *,
    pool: int = 1,
    likelihood: str = "trials",
    task: Task | None = None,
    agent: Agent | None = None,
    truth: Agent | None = None,
    rivals: Agent | Sequence[Agent] = (),
    sample: int = 20,
    seed: int | None = None,
) -> Recovery:
    """Simulate people with known parameters, and estimate these as `fit` would.

    True values are independent and uniform over each free parameter's typical range.

    Parameters
    ----------
    n, games
        How many people, and the games of each.
    pool
        Each of the `n` stands for this many people with the same values, fitted together.
    likelihood
        "trials" fits every choice, and "counts" only each game's count of outcomes.
    task, agent, truth
        People play `task` as `truth`, and are fitted as `agent`.
    rivals
        Other agents, for model recovery: `n` people of each agent are fitted by all.
    sample
        The people in each of the studies that choose among the agents.
    seed
        Makes the result repeatable.

    Returns
    -------
    Recovery

    Examples
    --------
    >>> recover(n=50, agent=QLearner(learning_rate=0.1), seed=1).accuracy["tau"].r > 0.7
    True
    """
    task, agent = task or Task(), check_agent(agent or QLearner())
    truth = check_agent(truth or agent, "truth")
    n, pool = whole("n", n, 5, MAX_PEOPLE), whole("pool", pool, 1, MAX_PEOPLE)
    games = task.one_count(games)
    if n * pool * games * task.longest > MAX_RECOVERY_TRIALS:
        raise InputError(
            f"That is over {MAX_RECOVERY_TRIALS:,} trials. Lower `n`, `pool` or `games`.", "n"
        )
    if not truth.parameters.keys() & agent.parameters.keys():
        raise InputError("`truth` varies none of the fitted parameters.", "truth")
    seed, sample = settle_seed(seed), min(whole("sample", sample, 2, MAX_PEOPLE), n)
    agents = check_agents([agent, *(rivals if isinstance(rivals, Sequence) else [rivals])])
    fitters = [Fitter(likelihood, task, x, games * pool, n) for x in agents]
    rng = np.random.default_rng(seed)

    def simulated(one: Agent) -> tuple[dict[str, Array], Games]:
        true = {k: rng.uniform(*p.usual, n).clip(*p.limits) for k, p in one.parameters.items()}
        return true, play(task, one, true, games * pool, rng)

    true, played = simulated(truth)
    fitted = fitters[0].of_games(played, "Fitting people").focused()
    estimates = {k: Hierarchical(Population(fitted, k)).people() for k in agent.parameters}
    alone = {k: unshrunk(fitted, k).median - true[k] for k in estimates if k in true}
    ranks = {name: error.argsort().argsort() for name, error in alone.items()}
    pairs = {(a, b): _correlation(ranks[a], ranks[b]) for a, b in itertools.combinations(ranks, 2)}
    models = None
    if agents[1:]:
        rows = [_winners(fitters, simulated(x)[1], sample, k) for k, x in enumerate(agents)]
        people, studies = np.swapaxes(rows, 0, 1)
        models = ModelRecovery(agents, people, studies, sample, n // sample)
    return Recovery(
        task, agent, truth, likelihood, n, games, pool, seed, true, estimates, pairs, models
    )


def _winners(fitters: Sequence[Fitter], played: Games, sample: int, row: int) -> Array:
    """Return the share of people, and then of studies, that each agent explains best."""
    people, studies = [], []
    for done, fitter in enumerate(fitters):
        progress.report("Recovering agents", row * len(fitters) + done, len(fitters) ** 2)
        fitted, name = fitter.of_games(played).focused(), next(iter(fitter.agent.parameters))
        samples = (fitted[end - sample : end] for end in range(sample, len(fitted) + 1, sample))
        people.append(fitted.log_evidence)
        studies.append([Hierarchical(Population(x, name), 0.6).log_marginal for x in samples])
    winners = [np.argmax(x, axis=0) for x in (people, studies)]
    return np.array([np.bincount(x, minlength=len(fitters)) / x.size for x in winners])


def _correlation(x: Array, y: Array) -> float:
    """Pearson's r, which is 0 when the data say nothing and every estimate is the same."""
    return float(np.corrcoef(x, y)[0, 1]) if min(np.ptp(x), np.ptp(y)) > 1e-9 else 0.0
