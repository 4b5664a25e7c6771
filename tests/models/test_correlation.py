import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from support import log_bf_close, reference

import stopwise as sw

ALTERNATIVES = ["two-sided", "greater", "less"]
R = st.floats(-1, 1, exclude_min=True, exclude_max=True)


def correlation(kappa=1, alternative="two-sided"):
    return sw.Correlation(sw.StretchedBeta(kappa), alternative)


def fisher_density(r, rho, n):
    w = np.linspace(0, 12, 121)[:, None]
    integral = integrate.trapezoid((np.cosh(w) - rho * r) ** (1 - n), dx=0.1, axis=0)
    return (n - 2) / np.pi * (1 - rho**2) ** ((n - 1) / 2) * (1 - r**2) ** (n / 2 - 2) * integral


@pytest.mark.parametrize("row", reference("correlation"))
def test_reference_singly_and_among_other_values(row):
    test, expected = correlation(row["kappa"], row["alternative"]), log_bf_close(row["log_bf10"])
    assert test.log_bf(row["r"], row["n"]) == expected
    assert test.log_bf([0, row["r"], -0.999], [3, row["n"], 1e6])[1] == expected


@pytest.mark.parametrize(("kappa", "expected"), [(1, 0.174266), (1 / 3, 0.316442)])
def test_known_values_to_every_digit(kappa, expected):
    assert round(np.exp(correlation(kappa).log_bf(0.083, 100)), 6) == expected


@given(st.floats(1e-4, 10), R, st.integers(3, 50) | st.floats(3, 1e9))
def test_mirroring_and_the_mix_of_the_one_sided(kappa, r, n):
    both, greater, less = (correlation(kappa, side).log_bf([r, -r], n) for side in ALTERNATIVES)
    assert greater == log_bf_close(less[::-1])
    assert both == log_bf_close(np.logaddexp(greater, less) - np.log(2))


@pytest.mark.parametrize("r", [0.9, 0.99, 1 - 1e-7, np.nextafter(1, 0)])
@pytest.mark.parametrize("n", [120.5, 1662.5, 5958.0])
def test_strong_correlations_are_smooth_in_n(r, n):
    before, at, after = correlation(alternative="greater").log_bf(r, [n - 0.01, n, n + 0.01])
    assert at == pytest.approx((before + after) / 2, abs=1e-7)


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize(("kappa", "r", "n"), [(1, 0.5, 6), (0.2, -0.4, 40)])
def test_the_posterior_matches_a_fine_grid(kappa, r, n, alternative):
    test = correlation(kappa, alternative)
    rho = np.linspace(-1 * (test.side <= 0), 1 * (test.side >= 0), 4001)
    density = fisher_density(r, rho, n) * (1 - rho**2) ** (1 / kappa - 1)
    mass = integrate.cumulative_simpson(density, initial=0)
    found = test.posterior(r=r, n=n, level=0.8)
    shares = np.interp([found.median, found.lower, found.upper], rho, mass / mass[-1])
    assert shares == pytest.approx([0.5, 0.1, 0.9], abs=1e-5)


@pytest.mark.parametrize("n", [3, 4, 15])
def test_the_density_is_fishers(n):
    r = np.linspace(-0.9, 0.99, 12)
    found = np.exp(correlation().model.log_density(np.arctanh(r), n, 0.6))
    assert found == pytest.approx(fisher_density(r, 0.6, n) * (1 - r * r), rel=1e-8)


@pytest.mark.parametrize("offset", [0, 2.0**40])
@pytest.mark.parametrize("alternative", ALTERNATIVES)
def test_r_and_its_p_value_match_scipy_at_any_offset(alternative, offset):
    values = np.round(1024 * np.random.default_rng(1).normal(size=(40, 2)).cumsum(axis=1)) / 1024
    test, ends = correlation(1, alternative), np.array([3, 11, 40])
    found = test.model.summarise(values + np.array([offset, -offset]), np.zeros(40), ends)
    r, p = np.transpose([stats.pearsonr(*values[:end].T, alternative=alternative) for end in ends])
    assert found["r"] == pytest.approx(r, rel=1e-11)
    assert test.p_value(**found) == pytest.approx(p, rel=1e-8)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1, 1, 1, 2], [1, 2, 3, 5]),
        ([1, 2, 3, 5], [0.3, 0.1 + 0.2, 0.3, 1]),
        ([0.1, 0.2, 0.3, 0.4, 0.5], [3, 2.3, 1.6, 0.9, 5]),
    ],
)
def test_no_bayes_factor_while_the_points_lie_on_a_line(x, y):
    ends = np.arange(1, len(x) + 1)
    log_bf = correlation().trajectory(np.c_[x, y] * 1.0, 0 * ends, ends)
    assert np.isnan(log_bf[:-1]).all()
    assert np.isfinite(log_bf[-1])


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda: sw.Correlation(sw.Beta()), "prior"),
        (lambda: correlation(1, "positive"), "alternative"),
        (lambda: correlation().log_bf(1, 10), "r"),
        (lambda: correlation().log_bf(0.5, 2), "n"),
        (lambda: correlation().p_value(1.5, 10), "r"),
        (lambda: correlation().posterior(r=[0.1, 0.2], n=10), None),
    ],
)
def test_bad_input(call, argument):
    with pytest.raises(sw.InputError) as caught:
        call()
    assert caught.value.argument == argument
