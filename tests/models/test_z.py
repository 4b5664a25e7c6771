import numpy as np
import pytest
from scipy import stats
from support import log_bf_close

import stopwise as sw


@pytest.mark.parametrize(("mean", "n"), [(0, 1), (0.4, 30), (-2, 500), (1e3, 1e9)])
def test_normal_and_point_priors_give_a_ratio_of_normal_densities(mean, n):
    error = 2 / n**0.5
    for prior, scale in (sw.Normal(0.3, 0.7), 0.7), (sw.Point(0.3), 0):
        h1, h0 = stats.norm.logpdf(mean, [0.3, 0], [np.hypot(scale, error), error])
        assert sw.ZTest(prior, sigma=2).log_bf(mean, n) == log_bf_close(h1 - h0)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_the_closed_form_agrees_with_quadrature(alternative):
    mean, n = np.linspace(-1, 1, 9), np.array([[1], [50], [1e6]])
    closed = sw.ZTest(sw.Normal(0.2, 1), alternative).log_bf(mean, n)
    nearly_normal = sw.ZTest(sw.StudentT(0.2, 1, 1e6), alternative).log_bf(mean, n)
    assert closed == log_bf_close(nearly_normal)


@pytest.mark.parametrize("unit", [1e-8, 1e8])
@pytest.mark.parametrize("family", [sw.Normal, sw.Cauchy])
def test_units_do_not_matter(family, unit):
    scaled = sw.ZTest(family(0.2 * unit, unit), "less", 3 * unit).log_bf(0.5 * unit, 40)
    assert scaled == log_bf_close(sw.ZTest(family(0.2, 1), "less", 3).log_bf(0.5, 40))


def test_a_narrow_prior_far_away_is_flat_where_the_data_are():
    test = sw.ZTest(sw.Cauchy(-1e9, 1e-9))
    expected = stats.cauchy.logpdf(0.01, -1e9, 1e-9) - stats.norm.logpdf(0.01, 0, 1e-3)
    assert test.log_bf(0.01, 1e6) == log_bf_close(expected)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize(("mean", "n"), [(0.3, 4), (-1, 400), (1e5, 1e6)])
def test_the_posterior_is_a_truncated_normal(alternative, mean, n):
    test = sw.ZTest(sw.Normal(0.5, 1), alternative)
    centre, width = (0.5 + n * mean) / (1 + n), (1 + n) ** -0.5
    cut = -centre / width
    law = stats.truncnorm(cut if test.side > 0 else -np.inf, cut if test.side < 0 else np.inf)
    found = test.posterior(mean=mean, n=n, level=0.9)
    expected = centre + width * law.ppf([0.5, 0.05, 0.95])
    assert [found.median, found.lower, found.upper] == pytest.approx(expected, abs=1e-5 * width)


def test_a_point_prior_has_no_posterior():
    assert sw.ZTest(sw.Point(1)).posterior(mean=0, n=5) is None


def test_p_values():
    mean = [-3, 0, 0.4]
    z = np.multiply(mean, 5 / 2)
    expected = {"less": stats.norm.cdf(z), "greater": stats.norm.sf(z)}
    for alternative, p in (expected | {"two-sided": stats.chi2.sf(z * z, 1)}).items():
        assert sw.ZTest(alternative=alternative, sigma=2).p_value(mean, 25) == pytest.approx(p)


@pytest.mark.parametrize("effect", [0.01, 0.3, -5])
def test_the_dip_is_where_the_bayes_factor_is_least(effect):
    test = sw.ZTest(sw.Normal(0, 0.7), sigma=2)
    assert (
        test.log_bf(
            effect, sw.catch_up(test, effect).n_at_minimum * np.array([0.999, 1, 1.001])
        ).argmin()
        == 1
    )


def test_only_a_centred_normal_has_a_closed_dip():
    assert sw.catch_up(sw.ZTest(), 0).n_at_minimum == np.inf
