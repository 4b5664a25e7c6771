"""The Poisson rate test, against the conjugate closed form and studies simulated count by count."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import special, stats
from support import log_bf_close

import stopwise as sw
from stopwise.catalog import build_test

SAMPLES = [(0, 1), (0, 40), (1, 3), (7, 4), (35, 30), (900, 1000), (1_001_500, 1e6)]


def log_marginal(a, b, events, n, *parts):
    """Return the log mean of rate^events · exp(−n · rate) under Gamma(a, b) within `parts`."""

    def mass(a, b):
        law = stats.gamma(a, scale=1 / b)
        return sum(max(law.cdf(y) - law.cdf(x), law.sf(x) - law.sf(y)) for x, y in parts)

    whole = special.gammaln(a + events) - special.gammaln(a) - (a + events) * np.log(b + n)
    return whole + a * np.log(b) + np.log(mass(a + events, b + n) / mass(a, b))


@pytest.mark.parametrize(("a", "b"), [(0.01, 0.01), (0.5, 0.1), (2, 2), (3000, 2900)])
@pytest.mark.parametrize(
    ("alternative", "part"),
    [("two-sided", (0, np.inf)), ("greater", (1, np.inf)), ("less", (0, 1))],
)
def test_the_bayes_factor_is_the_conjugate_one(a, b, alternative, part):
    expected = [log_marginal(a, b, k, n, part) + n for k, n in SAMPLES]
    found = sw.PoissonRate(sw.Gamma(a, b), alternative).log_bf(*np.transpose(SAMPLES))
    assert found == log_bf_close(expected)


@pytest.mark.parametrize("sample", SAMPLES[:-1])
def test_an_interval_null_and_an_original_study(sample):
    test = sw.PoissonRate(sw.Gamma(2, 2), null_interval=(0.8, 1.25)).updated(events=12, n=8)
    h1 = log_marginal(14, 10, *sample, (0, 0.8), (1.25, np.inf))
    assert test.log_bf(*sample) == log_bf_close(h1 - log_marginal(14, 10, *sample, (0.8, 1.25)))


def test_a_point_prior_gives_the_likelihood_ratio_and_widens_from_the_null():
    test = sw.PoissonRate(sw.Point(45), null=50)
    expected = stats.poisson.logpmf(470, 450) - stats.poisson.logpmf(470, 500)
    assert test.log_bf(470, 10) == log_bf_close(expected)
    assert test.widened(2).prior == sw.Point(40)


@pytest.mark.parametrize("events", [0, 9])
def test_the_posterior_and_the_p_value(events):
    test = sw.PoissonRate(sw.Gamma(2, 3), null=0.5)
    found = test.posterior(events=events, n=10)
    expected = stats.gamma(2 + events, scale=1 / 13).ppf([0.025, 0.5, 0.975])
    assert [found.lower, found.median, found.upper] == pytest.approx(expected)
    tails = stats.poisson.cdf(events, 5), stats.poisson.sf(events - 1, 5)
    assert test.p_value(events, 10) == pytest.approx(2 * min(tails))


@pytest.mark.parametrize("null", [1e-6, 0.02, 50, 1e6])
def test_the_defaults_ignore_the_unit_of_exposure(null):
    test = sw.PoissonRate(null=null)
    assert (
        test
        == build_test("poisson", null=null)
        == sw.Study(sw.PoissonRate()).amended(null=null).test
    )
    assert test.log_bf(130, 100 / null) == log_bf_close(sw.PoissonRate().log_bf(130, 100))
    assert test.small_effect == pytest.approx(1.2 * null)
    assert test.widened(2).prior.ppf(0.5) == pytest.approx(null)


def test_a_design_agrees_with_studies_simulated_count_by_count():
    looks, studies = np.array([10, 20, 30, 40]), 20_000
    counts = np.random.default_rng(1).poisson(2.4, (studies, 40))
    events = counts.cumsum(axis=1)[:, looks - 1]
    log_bf = stats.nbinom.logpmf(events, 2, 1 / (1 + looks)) - stats.poisson.logpmf(
        events, 2 * looks
    )
    first = log_bf[np.arange(studies), (abs(log_bf) >= np.log(5)).argmax(axis=1)]
    rule = sw.Rule(looks=looks, h1=5, h0=5)
    found = sw.design(sw.PoissonRate(sw.Gamma(2, 1), null=2), rule, 2.4, seed=2)
    expected = np.mean(first >= np.log(5)), np.mean(first <= -np.log(5))
    assert (found.p_h1, found.p_h0) == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("bad", [-1, 0.5])
def test_values_that_count_nothing_are_refused(bad):
    with pytest.raises(sw.InputError, match="must count events"):
        sw.monitor(sw.PoissonRate(), [1, 0, bad, 2])


def test_the_default_prior_is_refused_far_from_an_interval_null():
    with pytest.raises(sw.InputError, match="Set `null`"):
        sw.PoissonRate(null_interval=(48, 52))
    assert sw.PoissonRate(sw.Gamma(2, 0.04), null_interval=(48, 52)).log_bf(500, 10) < 0


def test_one_bayes_factor_takes_a_fractional_exposure_and_a_start_does_not():
    test = sw.PoissonRate(null=0.02)
    assert sw.bayes_factor(test, events=15, n=512.5).log_bf == log_bf_close(test.log_bf(15, 512.5))
    with pytest.raises(sw.InputError, match="whole number"):
        sw.forecast(test, sw.Rule(looks=[1000]), events=15, n=512.5)


def test_monitor_cautions_against_counts_that_vary_too_much():
    counts = np.random.default_rng(1).poisson(2, 200)
    assert "times their mean" not in str(sw.monitor(sw.PoissonRate(null=2), counts))
    assert "times their mean" in " ".join(str(sw.monitor(sw.PoissonRate(), 3 * counts)).split())


@pytest.mark.parametrize(("events", "n"), [(0, 5), (35, 1000), (900_000, 4.5e7)])
def test_the_closed_form_is_the_mean_of_the_two_one_sided_integrals(events, n):
    two_sided, *sides = (
        sw.PoissonRate(alternative=way, null=0.02).log_bf(events, n)
        for way in ("two-sided", "greater", "less")
    )
    assert two_sided == pytest.approx(np.logaddexp(*sides) - np.log(2), abs=1e-7)


def test_a_likelihood_that_levels_off_may_have_an_infinite_reach():
    test = sw.PoissonRate(sw.Gamma(0.01, 0.01))
    likelihood = test.model.likelihood(0, 3)._replace(reach=np.array(np.inf))
    assert test.log_bf_from(likelihood) == log_bf_close(test.log_bf(0, 3))


def test_a_participants_counts_are_added_and_never_averaged():
    data = {"id": list("aabbccdd"), "events": [1, 3, 2, 2, 0, 2, None, None]}
    with pytest.raises(sw.InputError, match="no count") as caught:
        sw.monitor(sw.PoissonRate(), data, value="events", subject="id")
    assert caught.value.argument == "summary"
    added = sw.monitor(sw.PoissonRate(), data, value="events", subject="id", summary="sum")
    assert added.log_bf == log_bf_close(sw.PoissonRate().log_bf(10, 3))


def test_each_line_of_the_catch_up_plot_stays_on_its_side_of_the_null():
    test = sw.PoissonRate(sw.Gamma(2, 1), null=2)
    _, region = sw.catch_up(test, 1.6).plot(Figure())
    dashed = [line.get_ydata() for line in region.lines if line.get_linestyle() == "--"]
    assert [{*np.sign(y[np.isfinite(y)] - 2)} for y in dashed if len(y)] == [{-1}, {1}]
