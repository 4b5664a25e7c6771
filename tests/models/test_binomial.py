import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import log_bf_close, real_data, reference

import stopwise as sw


@pytest.mark.parametrize("row", reference("binomial"))
def test_reference_values(row):
    test = sw.Binomial(sw.Beta(row["a"], row["b"]), row["alternative"], row["null"])
    assert test.log_bf(successes=row["successes"], n=row["n"]) == log_bf_close(row["log_bf10"])


def test_low_birth_weight():
    data = real_data("low_birth_weight.csv")
    result = sw.monitor(sw.Binomial(), data, value="low", success="< 2500 g")
    assert result.log_bf == log_bf_close(11.194008)


def test_a_point_prior_gives_the_likelihood_ratio():
    expected = stats.binom.logpmf(14, 20, 0.7) - stats.binom.logpmf(14, 20, 0.4)
    assert sw.Binomial(sw.Point(0.7), "greater", 0.4).log_bf(14, 20) == pytest.approx(expected)


def test_a_null_on_the_boundary_is_refused_and_one_beside_it_has_the_limit():
    with pytest.raises(sw.InputError, match="`null` must be above 0 and below 1"):
        sw.Binomial(null=1)
    assert math.exp(sw.Binomial(null=1 - 1e-9).log_bf(12, 12)) == pytest.approx(1 / 13)


def test_data_that_oppose_the_prior_do_not_underflow():
    n = 1e9  # ∫ 2·(1 − p)^n over p > 1/2, over 2^−n
    assert sw.Binomial(alternative="greater").log_bf(0, n) == log_bf_close(-math.log(n + 1))


@given(st.integers(1, 10**7), st.floats(0, 1), st.floats(0.01, 0.99), st.floats(0.1, 20))
def test_the_two_sides_mirror_each_other_and_add_up(n, share, null, a):
    k, prior = round(share * n), sw.Beta(a, 2)
    below, above = (sw.Binomial(prior, side, null).log_bf(k, n) for side in ("less", "greater"))
    assert sw.Binomial(sw.Beta(2, a), "less", 1 - null).log_bf(n - k, n) == log_bf_close(above)
    both = np.logaddexp(below + stats.beta.logcdf(null, a, 2), above + stats.beta.logsf(null, a, 2))
    assert sw.Binomial(prior, null=null).log_bf(k, n) == log_bf_close(both)


def test_repeated_counts_give_what_single_calls_give():
    test, k = sw.Binomial(alternative="less"), np.random.default_rng(0).integers(0, 21, (60, 50))
    each = np.array([test.log_bf(count, 20) for count in range(21)])
    assert test.log_bf(k, 20) == pytest.approx(each[k], abs=1e-12)


@pytest.mark.parametrize(
    ("alternative", "cut"), [("two-sided", (0, 1)), ("greater", (0.4, 1)), ("less", (0, 0.4))]
)
def test_the_posterior_is_a_truncated_beta(alternative, cut):
    found = sw.Binomial(sw.Beta(2, 3), alternative, 0.4).posterior(successes=9, n=30, level=0.9)
    beta = stats.beta(11, 24)
    expected = beta.ppf(np.interp([0.05, 0.5, 0.95], [0, 1], beta.cdf(cut)))
    assert [found.lower, found.median, found.upper] == pytest.approx(expected)


def test_the_posterior_against_the_data_hugs_the_null():
    found = sw.Binomial(alternative="greater").posterior(successes=0, n=10**6)
    assert found.median - 0.5 == pytest.approx(0.5 * math.log(2) / 10**6, rel=1e-3)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("k", [0, 7, 20])
def test_the_p_value_is_exact(alternative, k):
    expected = stats.binomtest(k, 20, alternative=alternative).pvalue
    assert sw.Binomial(alternative=alternative).p_value(k, 20) == pytest.approx(expected)


@pytest.mark.parametrize(("alternative", "h"), [("greater", 0.2), ("less", -0.2)])
def test_the_small_effect_is_cohens_h(alternative, h):
    small = sw.Binomial(alternative=alternative, null=0.3).small_effect
    assert 2 * (math.asin(small**0.5) - math.asin(0.3**0.5)) == pytest.approx(h)


def test_effects_are_drawn_from_the_side_of_h1():
    effects = sw.Binomial(alternative="greater", null=0.8).draw_effects(
        np.random.default_rng(1), 2000
    )
    assert stats.kstest(effects, stats.uniform(0.8, 0.2).cdf).pvalue > 0.01


def test_widening_moves_a_point_prior_along_the_log_odds():
    assert sw.Binomial(sw.Point(0.75)).widened(2).prior.location == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("call", "argument", "words"),
    [
        (lambda: sw.Binomial().log_bf(13, 12), "successes", r"\(13\) is more than `n` \(12\)"),
        (lambda: sw.Binomial().log_bf([1, 5], 4), "successes", r"\(5\) is more than"),
        (lambda: sw.Binomial().log_bf(-1, 12), "successes", "at least 0"),
        (lambda: sw.Binomial().log_bf(0, 0), "n", "at least 1"),
        (lambda: sw.Binomial().log_bf(math.nan, 3), "successes", "finite"),
        (lambda: sw.Binomial().log_bf([1, 2], [3, 4, 5]), None, "do not match"),
        (lambda: sw.bayes_factor(sw.Binomial(), successes=0.6, n=9), "successes", "whole"),
        (lambda: sw.Binomial(sw.Normal()), "prior", "beta, point"),
        (lambda: sw.Binomial(sw.Point(0.5)), "location", "H0 itself"),
        (lambda: sw.Binomial(sw.Point(1)), "location", "below 1"),
        (lambda: sw.Binomial(sw.Point(0.3), "greater"), "alternative", "no mass"),
        (lambda: sw.Binomial(sw.Beta(1, 5000), "greater"), "alternative", "no mass"),
        (lambda: sw.design(sw.Binomial(), sw.Rule(5, 9), 1.2), "effect", "at most 1"),
        (
            lambda: sw.Binomial().model.summarise(np.c_[[0, 2]], np.zeros(2), np.r_[2]),
            "value",
            "got 2",
        ),
    ],
)
def test_bad_input(call, argument, words):
    with pytest.raises(sw.InputError, match=words) as caught:
        call()
    assert caught.value.argument == argument


@pytest.mark.parametrize("shape", [0.001, 0.03, 0.5])
def test_a_posterior_without_successes_keeps_the_priors_long_tail(shape):
    found = sw.Binomial(sw.Beta(shape, shape)).posterior(successes=0, n=5)
    expected = stats.beta(shape, shape + 5).ppf([0.5, 0.975])
    assert [found.median, found.upper] == pytest.approx(expected, rel=1e-4, abs=1e-300)
