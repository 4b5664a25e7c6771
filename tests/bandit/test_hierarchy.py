"""Bayes factors and posteriors, against sums over full grids and over draws from the priors."""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp, ndtr, softmax
from scipy.stats import qmc, truncnorm

import stopwise as sw
from stopwise.bandit import QLearner, Task, fit, simulate
from stopwise.bandit.behaviour.games import play
from stopwise.bandit.fitting.fit import COARSER
from stopwise.bandit.inference import summaries
from stopwise.bandit.inference.analyses import ANALYSIS_FUNCTIONS
from stopwise.bandit.inference.axes import axes_for, nodes_of
from stopwise.bandit.inference.likelihoods import Fitter, Likelihoods
from stopwise.bandit.inference.replay import log_likelihood

KNOWN = QLearner(learning_rate=0.1)
TAU = KNOWN.parameters["tau"]


@functools.cache
def weights():
    z = (TAU.grid - TAU.grid[:, None]) / (0.005 + 0.01 * np.arange(50))[:, None, None]
    return softmax(np.maximum(-(z**2) / 2, -340), axis=-1)


def on_full_grids(analysis, first, second):
    """Return log BF10 and the posterior of the difference, in steps of 0.01."""
    log_g = [group.sum(axis=0)[None] for group in (first, second)]
    if analysis == "hierarchical":
        scaled = [np.maximum(x - x.max(axis=1, keepdims=True), -340) for x in (first, second)]
        log_g = [np.log(weights() @ np.exp(x).T).sum(axis=-1) for x in scaled]
    by_spread = logsumexp(log_g, axis=-1).sum(axis=0)
    log_bf = logsumexp(by_spread) - logsumexp(sum(log_g)) - np.log(300)
    given_spread = [np.correlate(b, a, "full") for a, b in zip(*softmax(log_g, -1), strict=True)]
    return log_bf, softmax(by_spread) @ given_spread


def analysed(analysis, taus, games, looks):
    """Return the analysis of two groups, and everyone's log likelihood on the grid."""
    played = play(Task(), KNOWN, {"tau": np.ravel(taus)}, games, np.random.default_rng(1))
    fitter = Fitter("trials", Task(), KNOWN, games, np.size(taus))
    found = ANALYSIS_FUNCTIONS[analysis](fitter.of_games(played), "tau", np.array(looks))
    return found, log_likelihood(KNOWN, played, {"tau": TAU.grid}).reshape(*np.shape(taus), -1)


@pytest.mark.parametrize("analysis", ANALYSIS_FUNCTIONS)
@settings(max_examples=12)
@given(
    means=st.tuples(st.floats(0.3, 0.9), st.floats(0.3, 0.9)),
    sd=st.sampled_from([0, 0.02, 0.1]),
    n=st.integers(4, 70),
    games=st.sampled_from([6, 60, 150]),
)
def test_one_parameter_equals_full_sums(analysis, means, sd, n, games):
    taus = abs(np.random.default_rng(n).normal(np.c_[list(means)], sd, (2, n)))
    found, people = analysed(analysis, taus, games, looks := [n // 2, n])
    grid = summaries.differences(TAU)
    for look, size in enumerate(looks):
        log_bf, difference = on_full_grids(analysis, *people[:, :size])
        assert found.log_bf[0, look] == pytest.approx(log_bf, abs=0.05, rel=0.005)
        sd = np.sqrt(difference @ grid**2 - (difference @ grid) ** 2)
        assert found.difference[0, look] @ grid == pytest.approx(difference @ grid, abs=0.05 * sd)
        assert abs(found.difference[0, look] - difference).sum() < 0.08


@pytest.mark.parametrize("outlier", [0.6, 3])
def test_an_outlier_widens_the_population(outlier):
    taus = np.full((2, 60), 0.1)
    taus[1, 0] = outlier
    trials = simulate(330, tau=taus.ravel(), agent=KNOWN, seed=1)
    result = fit(trials | {"group": trials["subject"] > 60}, agents=KNOWN)
    tau, centres = np.arange(0.006, 3, 0.002), np.arange(0.07, 0.14, 0.001)
    people = softmax(log_likelihood(KNOWN, result.trials.games, {"tau": tau}), axis=1)
    z = (tau - centres[:, None]) / np.arange(0.002, 0.06, 0.001)[:, None, None]
    each = np.log(softmax(np.maximum(-z * z / 2, -300), axis=-1) @ (people.T + 1e-140))
    log_g = each.reshape(*each.shape[:2], 2, 60).sum(axis=-1)
    log_bf = logsumexp(logsumexp(log_g, axis=1).sum(axis=-1)) - logsumexp(log_g.sum(axis=-1))
    assert result.log_bf == pytest.approx(log_bf + np.log(0.001 / 3), abs=0.01)


def test_an_impossible_outlier_is_an_error_and_not_a_wrong_number():
    task = Task((0.9, 0.1), outcome="reward", forced=(), horizons=10)
    sharp = QLearner(learning_rate=1, free="perseveration", tau=100)
    trials = simulate(100, task=task, agent=sharp, perseveration=[-2.9] * 900 + [2.9], seed=1)
    with pytest.raises(sw.AccuracyError, match="far from the rest"):
        fit(trials, agents=sharp, compare="perseveration")


class FromPriors:
    """The two-parameter model by brute force: average over draws of the hyperparameters."""

    AGENT = QLearner(ranges={"tau": (0.05, 1.05)})

    def __init__(self, frame, draws=2**14):
        self.edges = [np.linspace(0.045, 1.055, 41), np.linspace(0.01, 1, 41)]
        self.tau, rate = ((x[1:] + x[:-1]) / 2 for x in self.edges)
        self.people = []
        for _, own in frame.groupby("player"):
            values, total = np.zeros((2, 40)), 0
            for arm, outcome in zip(own.choice, own.outcome, strict=True):
                total -= np.logaddexp(0, (values[1 - arm] - values[arm]) / self.tau[:, None])
                values[arm] += rate * (outcome - values[arm])
            self.people.append(np.exp(total))
        self.unit = iter(qmc.Sobol(9, seed=1).random(draws).T)
        self.sds = [0.5 * next(self.unit) for _ in range(2)]

    def centre(self, k):
        return np.interp(next(self.unit), [0, 1], self.edges[k][[0, -1]])

    def shift(self, most):
        u = next(self.unit)
        return most * np.where(u < 0.5, np.sqrt(2 * u) - 1, 1 - np.sqrt(2 - 2 * u))

    def normal(self, k, centre, sd=None):
        z = (self.edges[k] - centre[..., None]) / (self.sds[k] if sd is None else sd)[..., None]
        mass = np.diff(ndtr(np.where(z[..., :1] > 0, -z, z))) * np.where(z[..., :1] > 0, -1, 1)
        mass[..., 0] += 1e-200 * (z[..., 0] > 0)
        mass[..., -1] += 1e-200
        return mass / mass.sum(axis=-1, keepdims=True)

    def joint(self, person, tau, rate):
        """Return each draw's probability of a person's choices, by their tau."""
        return self.normal(1, rate) @ self.people[person].T * self.normal(0, tau)


@pytest.fixture
def few():
    task = Task((0.8, 0.2), outcome="reward", forced=(), horizons=12)
    taus, rates = [0.1, 0.5, 0.2, 0.8, 0.15, 0.4], [0.5, 0.3, 0.7, 0.5, 0.4, 0.6]
    frame = pd.DataFrame(simulate(2, task=task, tau=taus, learning_rate=rates, seed=3))
    return frame.assign(player=frame.subject - 1).drop(columns=["game", "trial"])


def test_two_groups_equal_an_average_over_the_priors(few):
    result, plain = fit(few.assign(group=few.player % 2), agents=FromPriors.AGENT), FromPriors(few)
    taus, rates = ([plain.centre(k) for _ in range(2)] for k in range(2))
    joints = [plain.joint(i, taus[i % 2], rates[i % 2]) for i in range(6)]
    h1 = np.prod(np.sum(joints, axis=2), axis=0)
    h0 = np.prod([plain.joint(i, taus[0], rates[i % 2]).sum(axis=1) for i in range(6)], axis=0)
    assert result.best.log_marginal == pytest.approx(np.log(h1.mean()), abs=0.05)
    assert result.log_bf == pytest.approx(np.log(h1.mean() / h0.mean()), abs=0.05)
    posterior, found = h1 / h1.sum(), result.best.groups["tau"]
    averages = [posterior @ plain.normal(0, x) @ plain.tau for x in taus]
    assert found.averages.mean == pytest.approx(averages, abs=0.01)
    assert found.difference.mean == pytest.approx(np.diff(found.averages.mean).item())
    shrunk = [posterior @ (x @ plain.tau / x.sum(axis=1)) for x in joints]
    assert result.best.people["tau"].mean == pytest.approx(shrunk, abs=0.01)


def test_a_covariate_equals_an_average_over_the_priors(few):
    score, plain = np.array([3.0, 8, 1, 9, 4, 5]), FromPriors(few)
    result = fit(few.assign(age=score[few.player]), covariate="age", agents=FromPriors.AGENT)
    tau, rate, slope, other = plain.centre(0), plain.centre(1), plain.shift(0.5), plain.shift(0.5)
    z = (score - score.mean()) / score.std()
    h1, h0 = (
        np.prod([plain.joint(i, tau + b * z[i], rate + other * z[i]).sum(1) for i in range(6)], 0)
        for b in (slope, 0)
    )
    found = result.associations["tau"]
    assert found.log_bf == pytest.approx(np.log(h1.mean() / h0.mean()), abs=0.1)
    change = np.mean([x * plain.normal(0, tau + slope * x) @ plain.tau for x in z], axis=0)
    assert found.slope.mean == pytest.approx(h1 @ change / h1.sum(), abs=0.015)


def test_two_sessions_equal_an_average_over_the_priors(few):
    data, plain = few.assign(subject=few.player // 2, visit=few.player % 2), FromPriors(few, 2**12)
    result = fit(data, within={"visit": [0, 1]}, agents=FromPriors.AGENT)
    level, rate = plain.normal(0, plain.centre(0)), plain.centre(1)
    difference, other, within = plain.shift(1), plain.shift(0.99), 0.5 * next(plain.unit)

    def evidence(delta):
        sessions = []
        for k, z in enumerate((-0.5, 0.5)):
            kernel = plain.normal(0, plain.tau + z * delta[:, None], within[:, None])
            own = plain.normal(1, rate + z * other) @ np.swapaxes(plain.people[k::2], 1, 2)
            sessions.append(np.einsum("dut,pdt->pdu", kernel, own))
        return (sessions[0] * sessions[1] * level).sum(axis=2).prod(axis=0).mean()

    h1, h0 = evidence(difference), evidence(0 * difference)
    assert result.best.log_marginal == pytest.approx(np.log(h1), abs=0.1)
    assert result.log_bf == pytest.approx(np.log(h1 / h0), abs=0.1)


def test_summaries_of_a_known_posterior():
    posterior, grid = np.array([0.01, 0.03, 0.5, 0.3, 0.1, 0.06]), np.arange(6.0)
    assert summaries.hpd(posterior, grid) == (2, 5)
    assert [summaries.best_coverage(posterior, k) for k in (0, 1, 3, 5, 9)] == pytest.approx(
        [0.5, 0.8, 0.96, 1, 1]
    )
    edges = np.linspace(0, 20, 2001)
    found = summaries.Estimate.of(summaries.quantiles(-np.diff(np.exp(-edges))[None], edges)[0])
    expected = [1, np.log(2), 0, np.log(20)]
    assert [*vars(found).values()] == pytest.approx(expected, abs=0.015)


def test_other_priors_equal_a_direct_sum():
    found, people = analysed("pooled", [[0.3] * 5, [0.45] * 5], 60, [5])
    first, second = people.sum(axis=1)
    apart = abs(np.arange(300) - np.arange(300)[:, None])
    expected = []
    for scale in summaries.prior_scales(TAU):
        total = (1 / (1 + (summaries.differences(TAU) / scale) ** 2)).sum()
        prior = 1 / (1 + (apart * 0.01 / scale) ** 2) / total / (300 - apart)
        h1 = logsumexp(first[:, None] + second, b=prior)
        expected.append(h1 - logsumexp(first + second) + np.log(300))
    others = summaries.under_other_priors(TAU, found.log_bf, found.difference)
    assert others[0, 0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("free", [["forgetting"], ["negative_learning_rate", "forgetting"]])
def test_interpolation_makes_no_false_peak_in_a_long_game(free):
    task = Task((0.8, 0.2), outcome="both", forced=(), horizons=400, reversals=15)
    people = {"tau": np.array([0.1, 0.4]), "learning_rate": np.full(2, 0.5)}
    played = play(task, QLearner(), people, 2, np.random.default_rng(1))
    played = replace(played, first=np.arange(5))  # each game is a person
    agent = QLearner(free=free)
    axes = axes_for(agent.parameters, 400, 400, 4, COARSER)
    relative, log_peak = Likelihoods(axes, log_likelihood(agent, played, nodes_of(axes))).relative()
    peaks = np.unravel_index(relative.reshape(4, -1).argmax(axis=1), relative.shape[1:])
    at = {name: axis.points[k] for (name, axis), k in zip(axes.items(), peaks, strict=True)}
    assert log_peak == pytest.approx(log_likelihood(agent, played, at).diagonal(), abs=1)


@pytest.mark.parametrize("ends", [(0.01, 1), (0, np.inf), (-np.inf, np.inf)])
def test_truncated_moments_equal_scipys(ends):
    centre, sd = np.meshgrid([-0.4, 0, 0.3, 0.99, 1.5], [0.02, 0.3, 2])
    exact = truncnorm(*((end - centre) / sd for end in ends), centre, sd)
    mean, variance = summaries.truncated_moments(centre, sd, ends)
    assert mean == pytest.approx(exact.mean(), abs=1e-9)
    assert variance == pytest.approx(exact.var(), abs=1e-9)
    assert summaries.truncated_moments(centre, 0 * sd, ends)[0] == pytest.approx(
        centre.clip(*ends), abs=1e-9
    )
