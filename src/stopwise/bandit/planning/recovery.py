"""Parameter recovery: simulate people, fit them, and compare the estimates with the truth."""

import itertools
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Agent, QLearner, check_agent
from stopwise.bandit.behaviour.games import play
from stopwise.bandit.behaviour.task import Task
from stopwise.bandit.inference.likelihoods import Likelihood
from stopwise.bandit.inference.summaries import Estimate
from stopwise.engines.parallel import settle_seed
from stopwise.errors import InputError, whole
from stopwise.presentable import Presentable

MAX_PEOPLE = 20_000
MAX_TRIALS = 100_000_000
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


@dataclass(frozen=True, eq=False)
class Recovery(Presentable):
    """The `true` and the estimated parameter values of simulated people."""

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
            slack = self.agent.parameters[name].step / 2
            inside = (estimate.lower - slack <= true) & (true <= estimate.upper + slack)
            length = np.mean(estimate.upper - estimate.lower)
            rest = (error.mean(), np.sqrt(np.mean(error**2)), length, inside.mean())
            found[name] = Accuracy(r, r * r, *map(float, rest))
        return found

    @cached_property
    def confusion(self) -> Array:
        """The correlation of each true parameter (rows) with each estimate (columns)."""
        medians = [estimate.median for estimate in self.estimates.values()]
        return np.array([[_correlation(x, y) for y in medians] for x in self.true.values()])

    @cached_property
    def trade_offs(self) -> dict[tuple[str, str], float]:
        """The rank correlation between the errors of each pair of parameters."""
        ranks = {name: error.argsort().argsort() for name, error in self.errors.items()}
        return {
            (a, b): _correlation(ranks[a], ranks[b]) for a, b in itertools.combinations(ranks, 2)
        }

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


def recover(
    n: int = 200,
    games: int | None = None,
    *,
    pool: int = 1,
    likelihood: str = "trials",
    task: Task | None = None,
    agent: Agent | None = None,
    truth: Agent | None = None,
    seed: int | None = None,
) -> Recovery:
    """Simulate `n` people as `truth`, each playing `games` games, and fit each as `agent`.

    True values are independent and uniform over each free parameter's typical range. With `pool`,
    each of the `n` stands for that many people with the same values, who are fitted together.

    >>> recover(n=50, seed=1).accuracy["tau"].r > 0.7
    True
    """
    task, agent = task or Task(), check_agent(agent or QLearner())
    truth = check_agent(truth or agent, "truth")
    n, pool = whole("n", n, 5, MAX_PEOPLE), whole("pool", pool, 1, MAX_PEOPLE)
    games = task.one_count(games)
    if n * pool * games * task.longest > MAX_TRIALS:
        raise InputError(f"That is over {MAX_TRIALS:,} trials. Lower `n`, `pool` or `games`.", "n")
    if not truth.parameters.keys() & agent.parameters.keys():
        raise InputError("`truth` varies none of the fitted parameters.", "truth")
    seed = settle_seed(seed)
    fitted = Likelihood.named(likelihood, task, agent, games * pool)
    rng = np.random.default_rng(seed)
    true = {name: rng.uniform(*p.usual, n).clip(*p.limits) for name, p in truth.parameters.items()}
    played = play(task, truth, true, games * pool, rng)
    profiles = fitted.of_games(played, agent.parameters, "Fitting people")
    estimates = {k: Estimate.from_likelihood(x, agent.parameters[k]) for k, x in profiles.items()}
    return Recovery(task, agent, truth, likelihood, n, games, pool, seed, true, estimates)


def _correlation(x: Array, y: Array) -> float:
    """Pearson's r, which is 0 when the data say nothing and every estimate is the same."""
    return float(np.corrcoef(x, y)[0, 1]) if min(np.ptp(x), np.ptp(y)) > 1e-9 else 0.0
