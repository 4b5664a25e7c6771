import numpy as np
import pytest
from scipy import integrate, optimize, stats

import stopwise as sw
from stopwise.engines.choice import default_studies

FIELDS = ("p_h1", "p_h0", "stop_h1", "stop_h0", "undecided")


def assert_same(first, second, tolerance):
    for field in FIELDS:
        assert getattr(first, field) == pytest.approx(getattr(second, field), abs=tolerance)


@pytest.mark.parametrize("data", [None, sw.RawData()], ids=["sufficient statistics", "raw data"])
@pytest.mark.parametrize(
    ("test", "rule", "effect"),
    [
        (sw.Anova(3), sw.Rule(2, 25, h1=3, h0=3), 0.3),
        (sw.Anova(4, 1), sw.Rule(looks=[2, 3, 12, 30], h0=20), 0.2),
        (sw.Anova(9), sw.Rule(3, 12, 3, h1=None, h0=5), sw.Normal(0.3, 0.05)),
        (sw.Regression(1), sw.Rule(3, 25, h1=3, h0=2), 0.3),
        (sw.Regression(4), sw.Rule(40, 40, h0=5), 0.4),
        (sw.Regression(1, covariates=3, base_r2=0.5), sw.Rule(6, 30, 2, h1=3, h0=2), 0.3),
        (sw.Regression(2, covariates=2), sw.Rule(12, 12, h1=3, h0=2), 0.5),
        (sw.Regression(2, covariates=2, covariate_prior="jzs"), sw.Rule(50, 50, h0=4), 0.3),
        (
            sw.Regression(1, covariates=3, base_r2=0.5, covariate_prior="jzs"),
            sw.Rule(60, 60, h0=4),
            0.25,
        ),
        (
            sw.Regression(2, covariates=1, base_r2=0.8, covariate_prior="jzs"),
            sw.Rule(5, 5, h1=3, h0=3),
            2,
        ),
    ],
)
def test_exact_designs_agree_with_simulation(test, rule, effect, data):
    exact = sw.design(test, rule, effect)
    assert exact.method == "exact"
    assert exact.error < 1e-5
    studies = 20_000 if data else 100_000
    simulated = sw.simulate(test, rule, effect, data=data, studies=studies, seed=1, workers=1)
    assert_same(exact, simulated, 4 * simulated.error)


@pytest.mark.parametrize("test", [sw.Regression(3), sw.Regression(2, covariates=2, base_r2=0.3)])
def test_sequential_regression_agrees_with_raw_data(test):
    rule = sw.Rule(looks=[6, 7, 8, 10, 13, 30, 31, 60], h1=4, h0=4)
    quick = sw.design(test, rule, 0.35, seed=1, workers=1)
    raw = sw.simulate(test, rule, 0.35, data=sw.RawData(), studies=20_000, seed=2, workers=1)
    assert_same(quick, raw, 4 * np.hypot(quick.error, raw.error))


def test_anova_of_two_groups_is_the_t_test():
    rule = sw.Rule(2, 40, h1=5, h0=3)
    assert_same(
        sw.design(sw.Anova(2), rule, [0, 0.2]), sw.design(sw.TwoSampleT(), rule, [0, 0.4]), 1e-5
    )


@pytest.mark.parametrize(("groups", "n", "f"), [(2, 3, 3), (3, 50, 0.25), (40, 100_000, 0.008)])
def test_one_look_of_anova_is_a_noncentral_f_tail(groups, n, f):
    test = sw.Anova(groups)
    critical = optimize.brentq(lambda x: test.log_bf(x, n) - np.log(10), 1, 1e4)
    expected = stats.ncf.sf(critical, groups - 1, groups * (n - 1), groups * n * f**2)
    assert 0.01 < expected < 0.99
    assert sw.design(test, sw.Rule(n, n), f).p_h1 == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("p", "n", "f"), [(1, 4, 5), (3, 100, 0.3), (30, 60, 1.2), (2, 10**6, 0.005)]
)
def test_one_look_of_regression_averages_that_tail_over_the_predictors(p, n, f):
    test, nu = sw.Regression(p), n - p - 1
    critical = optimize.brentq(lambda r2: test.log_bf(r2, n) - np.log(10), 0, 1 - 1e-12, xtol=1e-15)
    critical *= nu / p / (1 - critical)
    expected, _ = integrate.quad(
        lambda u: stats.ncf.sf(critical, p, nu, f**2 * stats.chi2.ppf(u, n - 1)), 0, 1, epsabs=1e-7
    )
    assert 0.01 < expected < 0.999
    assert sw.design(test, sw.Rule(n, n), f).p_h1 == pytest.approx(expected, abs=1e-6)


def test_against_covariates_under_h0_is_an_integral_over_two_betas():
    test, n = sw.Regression(2, covariates=3, covariate_prior="jzs"), 40

    def below(u):
        base = stats.beta.ppf(u, 3 / 2, (n - 4) / 2)

        def excess(partial):
            return test.log_bf(base + (1 - base) * partial, n, base) + np.log(3)

        partial = optimize.brentq(excess, 0, 0.9) if excess(0) < 0 else 0
        return stats.beta.cdf(partial, 1, (n - 6) / 2)

    result = sw.design(test, sw.Rule(n, n, h0=3), 0)
    assert 0.01 < result.p_h0 < 0.99
    assert result.p_h0 == pytest.approx(
        integrate.quad(below, 0, 1, epsabs=1e-7)[0], abs=result.error
    )


def test_a_huge_effect_in_a_tiny_study_with_covariates():
    test, rule = sw.Regression(3, 0.05, covariates=3, covariate_prior="jzs"), sw.Rule(8, 8, h1=500)
    simulated = sw.simulate(test, rule, 6.8, seed=1, workers=1)
    assert_same(sw.design(test, rule, 6.8), simulated, 4 * 0.5 / simulated.studies**0.5)


def test_long_designs_are_simulated_with_fewer_studies():
    rules = sw.Rule(20, 200, 20), sw.Rule(20, 220), sw.Rule(20)
    assert [default_studies(sw.Regression(3), rule) for rule in rules] == [100_000, 20_000, 10_000]
