import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import log_bf_close, real_data, reference

import stopwise as sw


def least_squares_r2(x, y):
    x, y = x - x.mean(axis=0), y - y.mean()
    return 1 - np.linalg.lstsq(x, y)[1][0] / (y @ y)


def correlated(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((rows, columns)) @ rng.standard_normal((columns, columns))


def path(test, values):
    return test.trajectory(values, np.zeros(len(values), int), np.arange(1, len(values) + 1))


@pytest.mark.parametrize("row", reference("regression"))
def test_reference_values(row):
    test = sw.Regression(row["predictors"], row["scale"])
    assert test.log_bf(r2=row["r2"], n=row["n"]) == log_bf_close(row["log_bf10"])


def test_occupational_prestige_under_one_prior_and_then_another():
    data = real_data("occupational_prestige.csv")
    for test, expected in ((sw.Regression(2), 30.759730), (sw.Regression(2, 0.5**0.5), 31.328788)):
        result = sw.monitor(test, data, x=["income", "education"], y="prestige")
        assert result.log_bf == log_bf_close(expected)


def test_against_covariates_is_the_ratio_of_two_bayes_factors():
    expected = sw.Regression(5).log_bf(0.4, 80) - sw.Regression(2).log_bf(0.3, 80)
    assert sw.Regression(3, covariates=2, covariate_prior="jzs").log_bf(
        0.4, 80, 0.3
    ) == pytest.approx(expected)


@pytest.mark.parametrize(("n", "highest"), [(6, 1 - 1e-9), (100, 0.4), (10**6, 0.01)])
def test_many_values_at_once_give_what_single_calls_give(n, highest):
    test, r2 = sw.Regression(3), np.linspace(0, highest, 2001)
    each = [test.log_bf(x, n) for x in r2[::100]]
    assert test.log_bf(r2, n)[::100] == pytest.approx(each, rel=1e-8, abs=1e-8)


def test_summaries_agree_with_least_squares_across_blocks_and_studies():
    values = np.stack([correlated(30_000, 5, seed) for seed in range(2)])
    ends = np.array([4, 6, 7, 7, 9_999, 10_012, 10_013, 30_000])
    found = sw.Regression(2, covariates=2).model.summarise(values, np.zeros(30_000, int), ends)
    assert np.isnan(found["r2"][:, 0]).all()
    for key, columns in (("r2", 4), ("r2_covariates", 2)):
        expected = [[least_squares_r2(v[:n, :columns], v[:n, 4]) for n in ends[1:]] for v in values]
        assert found[key][:, 1:] == pytest.approx(np.array(expected), abs=1e-10)


@pytest.mark.parametrize(("offset", "unit"), [(2.0**40, 1), (0, 1e200), (0, 1e-200)])
def test_offsets_and_units_change_nothing(offset, unit):
    test, values = sw.Regression(2, covariates=1), np.round(64 * correlated(50, 4))
    expected = path(test, values)
    assert np.isfinite(expected[4:]).all()
    assert path(test, values * unit + offset) == pytest.approx(expected, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize(
    ("column", "recipe"),
    [
        (0, lambda v: 0.1),
        (3, lambda v: 0.1),
        (2, lambda v: 0.3 * v[:, 0] - v[:, 1] + 7),
        (0, lambda v: v[:, 1] + 1e12),
        (3, lambda v: v[:, 0] + v[:, 2]),
    ],
    ids=["constant predictor", "constant outcome", "collinear", "collinear offset", "exact fit"],
)
def test_degenerate_data_have_no_bayes_factor(column, recipe):
    values = correlated(40, 4)
    values[:, column] = recipe(values)
    assert np.isnan(path(sw.Regression(3), values)).all()
    with pytest.raises(sw.InputError, match=r"constant|collinear|same|vari"):
        sw.monitor(sw.Regression(3), dict(zip("abcy", values.T, strict=True)), x=[*"abc"], y="y")


def test_a_predictor_that_starts_constant_only_delays_the_bayes_factor():
    values = correlated(20, 3)
    values[:8, 1] = 1
    assert np.isnan(path(sw.Regression(2), values)).tolist() == [True] * 8 + [False] * 12


def test_drawn_data_have_the_stated_effect_and_base_r2():
    test = sw.Regression(2, covariates=3, base_r2=0.4)
    group, effect = np.zeros(100_000, int), np.array([0.5])
    values = test.model.draw(np.random.default_rng(0), effect, group, mean=5, sigma=3)
    found = test.model.summarise(values[0], group, np.array([100_000]))
    for key, expected in test.model.observed(0.5, 100_000).items():
        assert found[key] == pytest.approx(expected, abs=0.008)


def test_the_p_value_is_that_of_the_partial_f_test():
    expected = stats.f.sf((0.1 / 3) / (0.6 / 74), 3, 74)
    assert sw.Regression(3, covariates=2).p_value(0.4, 80, 0.3) == pytest.approx(expected)


def test_variants_and_copies_keep_the_right_engines():
    simple, rule = sw.Regression(1), sw.Rule(10, 12)
    partial = replace(simple, covariates=1, covariate_prior="jzs")
    assert (
        pickle.loads(pickle.dumps(partial))
        == partial
        == sw.Regression(1, covariates=1, covariate_prior="jzs")
    )
    assert replace(partial, covariates=0, covariate_prior="flat") == simple
    assert repr(partial).startswith("Regression(predictors=1, ")
    methods = [sw.design(test, rule, 0, studies=10).method for test in (simple, partial)]
    assert methods == ["exact", "simulation"]


@pytest.mark.parametrize(
    ("call", "argument", "words"),
    [
        (lambda: sw.Regression(2).log_bf(1.2, 30), "r2", "at most 1"),
        (lambda: sw.Regression(2).log_bf(1, 30), "r2", "exact fit"),
        (lambda: sw.Regression(2).log_bf(0.2, 3), "n", "at least 4"),
        (lambda: sw.Regression(2).log_bf(0.2, 30, 0.1), "r2_covariates", "needs covariates"),
        (lambda: sw.Regression(2, covariates=1).log_bf(0.2, 30), "r2_covariates", "missing"),
        (lambda: sw.Regression(2, covariates=1).log_bf(0.2, 30, 0.3), "r2_covariates", "above"),
        (lambda: sw.Regression(0), "predictors", "at least 1"),
        (lambda: sw.Regression(1.5), "predictors", "whole"),
        (lambda: sw.Regression(150, covariates=51), "covariates", "at most 50"),
        (lambda: sw.Regression(2, scale=0), "scale", "above 0"),
        (lambda: sw.Regression(2, base_r2=0.3), "base_r2", "needs covariates"),
        (lambda: sw.design(sw.Regression(5), sw.Rule(6, 20), 0.2), "n_min", "7 or later"),
        (lambda: sw.design(sw.Regression(2), sw.Rule(6, 20), -0.2), "effect", "at least 0"),
    ],
)
def test_bad_input(call, argument, words):
    with pytest.raises(sw.InputError, match=words) as caught:
        call()
    assert caught.value.argument == argument
