import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats
from support import log_bf_close, real_data, reference

import stopwise as sw

counts = st.integers(1, 10**8).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@pytest.mark.parametrize("row", reference("proportions"))
def test_reference_values(row):
    test = sw.TwoProportions(sw.Normal(row["location"], row["scale"]), row["alternative"])
    assert test.log_bf(**{key: row[key] for key in test.statistics}) == log_bf_close(
        row["log_bf10"]
    )


def test_low_birth_weight():
    data = real_data("low_birth_weight.csv")
    result = sw.monitor(sw.TwoProportions(), data, value="low", group="smoke", success="< 2500 g")
    assert result.log_bf == log_bf_close(1.069658)


@given(counts, counts, st.floats(-2, 2), st.floats(0.2, 1000))
def test_swapping_groups_or_outcomes_mirrors_the_effect(first, second, location, scale):
    (k1, n1), (k2, n2) = first, second
    log_bf = sw.TwoProportions(sw.Normal(location, scale), "greater").log_bf(k1, n1, k2, n2)
    mirror = sw.TwoProportions(sw.Normal(-location, scale), "less")
    assert mirror.log_bf(k2, n2, k1, n1) == log_bf_close(log_bf)
    assert mirror.log_bf(n1 - k1, n1, n2 - k2, n2) == log_bf_close(log_bf)


@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
@pytest.mark.parametrize(("n", "rate"), [(30, 0.3), (3000, 0.002), (50_000, 0.2)])
def test_many_counts_at_once_give_what_single_calls_give(alternative, n, rate):
    test = sw.TwoProportions(alternative=alternative)
    k1, k2 = np.random.default_rng(0).binomial(n, rate, (2, 6000))
    many = test.log_bf(k1, n, k2, n)
    chosen = [*range(10), (k1 - k2).argmin(), (k1 - k2).argmax()]
    each = [test.log_bf(k1[i], n, k2[i], n) for i in chosen]
    assert many[chosen] == pytest.approx(each, abs=2e-7)


@pytest.mark.parametrize(("alternative", "start"), [("two-sided", -6), ("greater", 0)])
def test_the_posterior_agrees_with_a_grid(alternative, start):
    beta, psi = np.linspace(-6, 4, 201)[:, None], np.linspace(start, 6, 3001)
    joint = stats.norm.pdf(beta) * stats.norm.pdf(psi, 0.2, 1.5)
    for k, n, half in ((4, 15, -0.5), (2, 12, 0.5)):
        joint *= stats.binom.pmf(k, n, special.expit(beta + half * psi))
    cdf = integrate.cumulative_trapezoid(joint.sum(axis=0), initial=0)
    test = sw.TwoProportions(sw.Normal(0.2, 1.5), alternative)
    found = test.posterior(successes1=4, n1=15, successes2=2, n2=12)
    expected = np.interp([0.025, 0.5, 0.975], cdf / cdf[-1], psi)
    assert [found.lower, found.median, found.upper] == pytest.approx(expected, abs=2e-5)


def test_the_posterior_of_a_huge_study_is_the_usual_interval():
    found = sw.TwoProportions().posterior(successes1=4e8, n1=1e9, successes2=5e8, n2=1e9)
    error = np.sqrt(1 / 4e8 + 1 / 6e8 + 2 / 5e8)
    assert found.median == pytest.approx(np.log(1.5), abs=1e-7)
    assert found.upper - found.lower == pytest.approx(2 * 1.959964 * error, rel=1e-5)


def test_the_p_value_is_that_of_the_chi_square_test():
    expected = stats.chi2_contingency([[10, 30], [21, 29]], correction=False).pvalue
    assert sw.TwoProportions().p_value(10, 40, 21, 50) == pytest.approx(expected)
    assert sw.TwoProportions(alternative="greater").p_value(10, 40, 21, 50) == pytest.approx(
        expected / 2
    )
    assert sw.TwoProportions().p_value(0, 40, 0, 50) == 1


def test_there_is_no_bayes_factor_until_both_groups_have_data():
    values, group = np.c_[[1.0, 0, 1, 1]], np.array([0, 0, 1, 0])
    test = sw.TwoProportions()
    expected = [np.nan, np.nan, test.log_bf(1, 2, 1, 1), test.log_bf(2, 3, 1, 1)]
    assert test.trajectory(values, group, np.arange(1, 5)) == pytest.approx(expected, nan_ok=True)


def test_the_truth_starts_from_the_base_rate_or_from_the_mean_log_odds():
    test = sw.TwoProportions(base_rate=0.2)
    assert test.model.rates(np.log(4)) == pytest.approx((0.2, 0.5))
    assert test.model.rates(np.log(16), mean_log_odds=0) == pytest.approx((0.2, 0.8))


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda: sw.TwoProportions().log_bf(1, 5, 7, 6), "successes2"),
        (lambda: sw.TwoProportions().log_bf(0, 0, 1, 6), "n1"),
        (lambda: sw.TwoProportions().posterior(successes1=1, n1=5), "successes2"),
        (lambda: sw.TwoProportions(sw.Cauchy()), "prior"),
        (lambda: sw.TwoProportions(sw.Normal(0, 1e4)), "scale"),
        (lambda: sw.TwoProportions(sw.Normal(-3, 0.01), "greater"), "alternative"),
        (lambda: sw.TwoProportions(base_rate=20), "base_rate"),
        (lambda: sw.TwoProportions(ratio=0), "ratio"),
    ],
)
def test_bad_input(call, argument):
    with pytest.raises(sw.InputError, match=argument) as caught:
        call()
    assert caught.value.argument == argument
