"""The propositions of Szillat (2024) as properties, and the same questions for other tests."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

import stopwise as sw

means, scales, sigmas = st.floats(0.02, 1), st.floats(0.1, 5), st.floats(0.5, 5)


def z_curve(mean, scale=1, sigma=1):
    return sw.catch_up(sw.ZTest(sw.Normal(0, scale), sigma=sigma), mean)


def z_log_bf(n, mean, scale, sigma):
    total = sigma**2 + n * scale**2
    return math.log(sigma / total**0.5) + (n * mean * scale) ** 2 / (2 * sigma**2 * total)


@given(means, scales, sigmas)
def test_the_minimum_is_the_closed_form(mean, scale, sigma):
    curve = z_curve(mean, scale, sigma)
    n = sigma**2 * (scale**2 - 2 * mean**2 + (4 * mean**4 + scale**4) ** 0.5)
    n /= 2 * scale**2 * mean**2
    assert curve.n_at_minimum == pytest.approx(n)
    assert curve.min_bf == pytest.approx(math.exp(z_log_bf(n, mean, scale, sigma)))


@given(st.floats(0.02, 0.3), st.floats(0.5, 5))
def test_the_numerical_minimum_agrees_with_the_closed_form(mean, scale):
    nearly_centred = sw.catch_up(sw.ZTest(sw.Normal(1e-12, scale)), mean)
    assert nearly_centred.n_at_minimum == pytest.approx(z_curve(mean, scale).n_at_minimum, rel=1e-5)


@given(means, scales, sigmas)
def test_noise_delays_the_minimum_but_keeps_its_depth(mean, scale, sigma):
    plain, noisy = z_curve(mean, scale), z_curve(mean, scale, sigma)
    assert noisy.n_at_minimum == pytest.approx(sigma**2 * plain.n_at_minimum)
    assert noisy.min_bf == pytest.approx(plain.min_bf)


@given(means, scales)
def test_the_dip_deepens_with_a_smaller_mean_or_a_wider_prior(mean, scale):
    depth = z_curve(mean, scale).min_bf
    assert z_curve(-mean, scale).min_bf == pytest.approx(depth)
    assert 0 < z_curve(mean / 1.5, scale).min_bf < depth < 1
    assert z_curve(mean, scale * 1.5).min_bf < depth


def test_the_depth_has_limits_1_and_0():
    assert z_curve(100).min_bf > 0.9999
    assert z_curve(0.01, 1000).min_bf < 1e-4


@given(means, scales, st.floats(1.1, 50))
def test_a_threshold_is_crossed_at_most_twice(mean, scale, threshold):
    curve = z_curve(mean, scale)
    found = curve.crossings(threshold)
    dips_below = curve.log_bf(max(curve.n_at_minimum, 1)) < -math.log(threshold)
    assert len(found) == int(dips_below) + (dips_below and curve.log_bf(1) > -math.log(threshold))
    for n in found:
        assert z_log_bf(n, mean, scale, 1) == pytest.approx(-math.log(threshold))
    for n in curve.crossings(h1=threshold):
        assert z_log_bf(n, mean, scale, 1) == pytest.approx(math.log(threshold))


@given(means, scales)
def test_the_whole_minimum_is_the_lowest_of_all(mean, scale):
    curve = z_curve(mean, scale)
    assert curve.whole_n_at_minimum == 1 + curve.log_bf(np.arange(1, 5000)).argmin()


@given(means, scales, st.integers(1, 500))
def test_a_wider_prior_helps_only_below_the_observed_mean(mean, scale, n):
    change = z_curve(mean, scale * 1.000001).log_bf(n) - z_curve(mean, scale).log_bf(n)
    if abs(scale**2 - (mean**2 - 1 / n)) > 1e-3:
        assert (change > 0) == (scale**2 < mean**2 - 1 / n)


@given(scales, st.integers(1, 10**6), st.floats(1.1, 100))
def test_critical_means_are_the_closed_form(scale, n, threshold):
    variance, curve = 1 + n * scale**2, z_curve(0.1, scale)
    for side, bf10 in (("h1", threshold), ("h0", 1 / threshold)):
        square = 2 * variance * math.log(bf10 * variance**0.5)
        expected = [sign * square**0.5 / (n * scale) for sign in (-1, 1) if square > 0]
        assert curve.critical_effects(n, **{side: threshold}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("test", "effect"),
    [
        (sw.ZTest(), 0),
        (sw.TwoSampleT(), 0),
        (sw.OneSampleT(alternative="greater"), -0.3),
        (sw.ZTest(sw.Point(0.5)), 0.2),
        (sw.Binomial(), 0.5),
    ],
)
def test_curves_that_fall_for_ever(test, effect):
    curve = sw.catch_up(test, effect)
    assert (curve.n_at_minimum, curve.min_bf, curve.whole_n_at_minimum) == (math.inf, 0, None)
    assert len(curve.crossings(30)) == 1
    assert curve.crossings(h1=3) == ()


def test_the_cauchy_case_against_quadrature():
    def log_bf(n):
        t = 0.2 * n**0.5

        def integrand(d):
            return stats.nct.pdf(t, n - 1, d * n**0.5) * stats.cauchy.pdf(d, 0, 0.5**0.5)

        return math.log(integrate.fixed_quad(integrand, -1.3, 1.7, n=80)[0] / stats.t.pdf(t, n - 1))

    lowest = optimize.minimize_scalar(log_bf, bounds=(15, 40))
    curve = sw.catch_up(sw.OneSampleT(), 0.2)
    assert curve.n_at_minimum == pytest.approx(lowest.x, rel=1e-4)
    assert curve.min_log_bf == pytest.approx(lowest.fun, abs=1e-7)
    assert log_bf(curve.crossings(3)[1]) == pytest.approx(-math.log(3), abs=1e-7)


@pytest.mark.parametrize(
    "test",
    [
        sw.PairedT(sw.StudentT(-0.35, 0.102, 3), "less"),
        sw.TwoSampleT(sw.NormalMoment(), ratio=1.5),
        sw.Correlation(),
        sw.Binomial(null=0.3),
        sw.TwoProportions(),
        sw.Regression(2, covariates=1),
        sw.Anova(3),
    ],
    ids=lambda test: test.name,
)
def test_every_test(test):
    curve = sw.catch_up(test, test.null_effect + (test.small_effect - test.null_effect) / 2)
    assert curve.min_log_bf <= curve.log_bf(np.geomspace(test.model.min_n, 1e5, 300)).min() + 1e-9
    (n,) = curve.crossings(h1=10)
    assert curve.log_bf(n) == pytest.approx(math.log(10))
    assert pytest.approx(curve.effect) in curve.critical_effects(n, h1=10)


@pytest.mark.parametrize(
    "call",
    [
        lambda: sw.catch_up(sw.Correlation(), 1.2),
        lambda: sw.catch_up(sw.ZTest(), [0.1, 0.2]),
        lambda: sw.catch_up(sw.OneSampleT(), 1e-6),
        lambda: z_curve(0.1).crossings(1 / 3),
        lambda: z_curve(0.1).crossings(),
        lambda: z_curve(0.1).critical_effects(0, 3),
    ],
)
def test_bad_input(call):
    with pytest.raises(sw.InputError):
        call()


@pytest.mark.parametrize("ratio", [1.5, 1000])
def test_the_larger_group_sets_the_limit_on_n(ratio):
    assert not sw.catch_up(sw.TwoSampleT(ratio=ratio), 0).catches_up
