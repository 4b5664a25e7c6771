"""Designs at the stated limits, and truths of every kind."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

import stopwise as sw

RULE = sw.Rule(20, 60, step=20)


@pytest.mark.parametrize(
    ("test", "rule", "effect"),
    [
        (sw.ZTest(sw.Point(1e6)), sw.Rule(1000, 1030), [1e6, 0, 1e6]),
        (sw.ZTest(), sw.Rule(looks=[1, 10**7], h1=1e12), sw.Cauchy()),
        (sw.OneSampleT(), sw.Rule(looks=[2, 10**7]), [-30, 0, 5, 30]),
        (sw.Correlation(), sw.Rule(looks=[3, 10**7], h1=1e12), [-1 + 1e-9, 0, 1 - 1e-9]),
        (sw.TwoSampleT(ratio=1000), sw.Rule(looks=[1, 1000, 10**7], h1=None, h0=3), [0, 0.05]),
        (sw.ZTest(sw.Point(0.5)), sw.Rule(looks=[30]), -12.8),
        (sw.ZTest(sw.Normal(-0.5, 0.3)), sw.Rule(looks=[100, 200], h1=3, h0=2), [-0.05, -6.4]),
        (sw.Correlation(), RULE, sw.StretchedBeta(10)),
    ],
)
def test_extremes_are_exact_and_agree_with_simulation(test, rule, effect):
    exact = sw.design(test, rule, effect)
    simulated = sw.simulate(test, rule, effect, studies=20_000, seed=1)
    assert np.max(exact.error) < 1e-5
    assert exact.stop_h1 == pytest.approx(simulated.stop_h1, abs=0.015)
    assert exact.stop_h0 == pytest.approx(simulated.stop_h0, abs=0.015)


@pytest.mark.parametrize("engine", [sw.design, lambda *a, **k: sw.simulate(*a, **k, seed=1)])
def test_the_base_rate_may_come_with_the_truth(engine):
    by_keyword = engine(sw.TwoProportions(), RULE, 0.5, base_rate=0.2)
    assert by_keyword.test.base_rate == 0.2
    assert by_keyword.p_h1 == engine(sw.TwoProportions(base_rate=0.2), RULE, 0.5).p_h1
    with pytest.raises(sw.InputError, match="no `base_rate`"):
        engine(sw.ZTest(), RULE, 0.5, base_rate=0.2)


def test_both_styles_of_scipy_distribution_agree():
    new = sw.design(sw.ZTest(), RULE, stats.truncate(stats.Normal(), lb=0))
    assert new.p_h1 == pytest.approx(sw.design(sw.ZTest(), RULE, stats.halfnorm()).p_h1, abs=1e-6)


def test_a_rare_value_of_a_discrete_prior_counts():
    effects, weights = [0, 0.3, 0.5], [0.5, 1e-5, 0.49999]
    mixed = sw.design(sw.ZTest(), RULE, stats.rv_discrete(values=(effects, weights)))
    assert mixed.p_h1 == pytest.approx(sw.design(sw.ZTest(), RULE, effects).p_h1 @ weights, 1e-9)


def test_possible_effects_past_the_range_are_not_dropped():
    test, prior = sw.Anova(3), stats.halfcauchy(0, 0.35)  # 2% of it lies above f = 10
    f = np.linspace(0, 2, 201)
    missed = integrate.simpson((1 - sw.design(test, RULE, f).p_h1) * prior.pdf(f), x=f)
    result = sw.design(test, RULE, prior)
    assert result.p_h1 == pytest.approx(1 - missed, abs=1e-6)
    assert result.error < 1e-5
    with pytest.raises(sw.AccuracyError, match="Narrow the design prior"):
        sw.design(sw.Anova(2), sw.Rule(looks=[2], h1=30), prior)


def test_several_quantiles_at_once():
    result = sw.design(sw.ZTest(), sw.Rule(5, 200), [0.3, 0.5, 1])
    each = [result.n_quantile(q).tolist() for q in (0.2, 0.9)]
    assert result.n_quantile([0.2, 0.9]).tolist() == each


def test_a_result_keeps_its_own_effects():
    effects = np.array([0, 0.5])
    result = sw.design(sw.ZTest(), RULE, effects)
    effects[0] = 9
    assert result.effect[0] == 0


@pytest.mark.parametrize(
    ("settings", "method", "has_boundaries"),
    [
        ({}, "exact", True),
        ({"predictors": 2}, "simulation", True),
        ({"covariates": 1}, "exact", True),
        ({"covariates": 1, "covariate_prior": "jzs"}, "simulation", False),
    ],
)
def test_the_engine_follows_the_settings_of_a_regression(settings, method, has_boundaries):
    test = pickle.loads(pickle.dumps(replace(sw.Regression(1), **settings)))
    result = sw.design(test, RULE, 0.3, studies=100)
    assert type(test) is sw.Regression
    assert (result.method, result.boundaries is not None) == (method, has_boundaries)
