"""The Bayes factors and posteriors, against sums over the full grids."""

import functools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

import stopwise as sw
from stopwise.bandit import QLearner, Task
from stopwise.bandit.behaviour.games import play
from stopwise.bandit.inference import summaries
from stopwise.bandit.inference.analyses import ANALYSES, differences
from stopwise.bandit.inference.likelihoods import Likelihood

TAU = QLearner().parameters["tau"]


@functools.cache
def weights():
    z = (TAU.grid - TAU.grid[:, None]) / (0.005 + 0.01 * np.arange(50))[:, None, None]
    return softmax(np.maximum(-(z**2) / 2, -340), axis=-1)


def on_full_grids(analysis, first, second):
    """Return log BF10 and the posterior of the difference."""
    log_g = [group.sum(axis=0)[None] for group in (first, second)]
    if analysis == "hierarchical":
        scaled = [np.maximum(x - x.max(axis=1, keepdims=True), -340) for x in (first, second)]
        log_g = [np.log(weights() @ np.exp(x).T).sum(axis=-1) for x in scaled]
    by_spread = logsumexp(log_g, axis=-1).sum(axis=0)
    log_bf = logsumexp(by_spread) - logsumexp(sum(log_g)) - np.log(300)
    given_spread = [np.correlate(b, a, "full") for a, b in zip(*softmax(log_g, -1), strict=True)]
    return log_bf, softmax(by_spread) @ given_spread


def log_likelihoods(taus, games, rng):
    played = play(Task(), QLearner(), {"tau": np.ravel(taus)}, games, rng)
    found = Likelihood.named("trials", Task(), QLearner(), games).of_games(played, ["tau"])["tau"]
    return found.reshape(*np.shape(taus), -1)


@pytest.mark.parametrize("analysis", ANALYSES)
@given(
    means=st.tuples(st.floats(0, 1.5), st.floats(0, 1.5)),
    sd=st.sampled_from([0, 0.02, 0.1, 0.3, 0.8]),
    sizes=st.tuples(st.integers(2, 70), st.integers(2, 70)),
    games=st.sampled_from([6, 60, 330]),
)
def test_analyses_equal_full_sums(analysis, means, sd, sizes, games):
    rng = np.random.default_rng(sizes)
    taus = abs(rng.normal(np.c_[list(means)], sd, (2, max(sizes)))) + 1e-3
    people = log_likelihoods(taus, games, rng)
    looks = np.array([[size // 2, size] for size in sizes])
    found = ANALYSES[analysis](TAU, people[None], looks)
    for look, (n1, n2) in enumerate(looks.T):
        log_bf, difference = on_full_grids(analysis, people[0, :n1], people[1, :n2])
        assert found.log_bf[0, look] == pytest.approx(log_bf, abs=0.005, rel=1e-6)
        assert abs(found.difference[0, look] - difference).sum() < 0.005


@pytest.mark.parametrize("outlier", [0.3, 1, 3])
def test_an_outlier_does_not_hide_from_the_window(outlier):
    taus = np.full((2, 60), 0.04)
    taus[1, 0] = outlier
    people = log_likelihoods(taus, 330, np.random.default_rng(1))
    found = ANALYSES["hierarchical"](TAU, people[None], np.array([[60], [60]])).log_bf
    assert found.item() == pytest.approx(on_full_grids("hierarchical", *people)[0], abs=0.005)


def test_an_impossible_outlier_is_an_error_and_not_a_wrong_number():
    people = np.tile(-1e4 * (np.arange(300) != 5), (2, 500, 1))
    people[0, 0] = -1e4 * (np.arange(300) != 250)
    with pytest.raises(sw.AccuracyError, match="far from the rest"):
        ANALYSES["hierarchical"](TAU, people[None], np.array([[500], [500]]))


def test_many_looks_on_a_fine_grid_stay_within_memory():
    fine = QLearner(ranges={"tau": (0.01, 10)}).parameters["tau"]
    flat, looks = np.zeros((1, 2, 60, 1000)), np.tile(np.arange(30, 61), (2, 1))
    tracemalloc.start()
    found = ANALYSES["hierarchical"](fine, flat, looks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.log_bf == pytest.approx(0, abs=1e-4)
    assert peak < 400e6


def test_summaries_of_a_known_posterior():
    posterior, grid = np.array([0.01, 0.03, 0.5, 0.3, 0.1, 0.06]), np.arange(6.0)
    assert summaries.hpd(posterior, grid) == (2, 5)
    assert [summaries.best_coverage(posterior, k) for k in (0, 1, 3, 5, 9)] == pytest.approx(
        [0.5, 0.8, 0.96, 1, 1]
    )
    assert summaries.median(posterior, grid) == pytest.approx(1.5 + 0.46 / 0.5)


def test_other_priors_equal_a_direct_sum():
    people = log_likelihoods([[0.3] * 5, [0.45] * 5], 60, np.random.default_rng(1))
    found = ANALYSES["pooled"](TAU, people[None], np.array([[5], [5]]))
    first, second = people.sum(axis=1)
    apart = abs(np.arange(300) - np.arange(300)[:, None])
    expected = []
    for scale in summaries.prior_scales(TAU):
        total = (1 / (1 + (differences(TAU) / scale) ** 2)).sum()
        prior = 1 / (1 + (apart * 0.01 / scale) ** 2) / total / (300 - apart)
        h1 = logsumexp(first[:, None] + second, b=prior)
        expected.append(h1 - logsumexp(first + second) + np.log(300))
    others = summaries.under_other_priors(TAU, found.log_bf, found.difference)
    assert others[0, 0] == pytest.approx(expected, abs=1e-3)
