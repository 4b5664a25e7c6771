from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import reference

import stopwise as sw
from stopwise.engines.design import design_each
from stopwise.numerics.tilted import tilted_chi, tilted_chi_pair, tilted_cosine

TWO = sw.TwoSampleT()


@pytest.mark.parametrize("row", reference("forecasts"))
def test_reference_forecasts(row):
    rule = sw.Rule(row["n"], row["n_max"], row["step"], row["h1"], row["h0"])
    result = sw.design(TWO, rule, row["effect"], start={"t": row["t"], "n": row["n"]})
    assert (result.method, result.looks[0]) == ("exact", row["n"] + row["step"])
    for name in ("p_h1", "p_h0"):
        error = np.sqrt(row[name] * (1 - row[name]) / row["reps"])
        assert getattr(result, name) == pytest.approx(row[name], abs=4.5 * error)
    assert result.expected_n == pytest.approx(row["expected_n"], abs=0.15)


@pytest.mark.parametrize("effect", [0, 0.25, -0.5, 1.2])
def test_a_z_test_goes_on_by_independent_normal_increments(effect):
    """The last effect lies 14 standard errors from the start."""
    rule = sw.Rule(looks=[200, 260, 900], h0=None)
    result = sw.design(sw.ZTest(alternative="greater"), rule, effect, start={"mean": 0.2, "n": 200})
    added = result.looks - 200
    sums = stats.multivariate_normal(40 + effect * added, np.minimum.outer(added, added))
    sums.abseps = sums.releps = 1e-9
    assert result.method == "exact"
    assert 1 - result.p_h1 == pytest.approx(
        sums.cdf(result.boundaries.h1_upper * result.looks), abs=1e-5
    )


def test_averaging_over_the_first_look_gives_the_whole_design():
    test, rule = sw.OneSampleT(alternative="greater"), sw.Rule(40, 46, 3, h1=3, h0=3)
    whole = sw.design(test, rule, 0.4)
    lower, upper = whole.boundaries.h0_upper[0], whole.boundaries.h1_upper[0]
    nodes, weights = np.polynomial.legendre.leggauss(12)
    t = lower + (upper - lower) * (nodes + 1) / 2
    later = [design_each(test, rule, [0.4], start={"t": x, "n": 40})[0].p_h1 for x in t]
    mass = weights * (upper - lower) / 2 * stats.nct.pdf(t, 39, 0.4 * 40**0.5)
    assert whole.stop_h1[0] + mass @ later == pytest.approx(whole.p_h1, abs=1e-6)


@pytest.mark.parametrize(
    ("test", "rule", "effect", "start"),
    [
        (sw.OneSampleT(), sw.Rule(2, 30), 0.8, {"t": -2, "n": 2}),
        (TWO, sw.Rule(20, 60, h0=4), 0.5, {"t": 2.2, "n": 33, "n2": 48}),
        (replace(TWO, ratio=0.3), sw.Rule(20, 60, 3), 0.8, {"t": 1.2, "n": 33, "n2": 4}),
        (TWO, sw.Rule(20, 110, 30, h0=None), 1.5, {"t": 0.2, "n": 33, "n2": 58}),
        (
            sw.Contrast((1, -1, -1, 1)),
            sw.Rule(20, 60, 10),
            0.6,
            {"t": 2.2, "n": 33, "information": 8.1, "residual_df": 127},
        ),
        (sw.Correlation(), sw.Rule(20, 80, 10, h0=4), 0.25, {"r": 0.3, "n": 25}),
        (sw.Anova(4), sw.Rule(10, 40, 5), 0.25, {"f": 2, "n": 15}),
        (sw.Regression(1), sw.Rule(10, 90, 20), 0.25, {"r2": 0.15, "n": 30}),
        (sw.Binomial(), sw.Rule(10, 150, h0=6), 0.58, {"successes": 30, "n": 50}),
        (
            sw.TwoProportions(),
            sw.Rule(10, 150, 10, h0=3),
            0.5,
            {"successes1": 20, "n1": 52, "successes2": 38, "n2": 75},
        ),
    ],
    ids=lambda x: getattr(x, "name", ""),
)
def test_exact_and_simulated_studies_go_on_alike(test, rule, effect, start):
    exact = sw.design(test, rule, [test.null_effect, effect], start=start)
    found = sw.simulate(test, rule, exact.effect, start=start, studies=30_000, seed=1, workers=1)
    assert exact.method == "exact"
    for name in ("p_h1", "p_h0", "stop_h1", "stop_h0"):
        assert getattr(found, name) == pytest.approx(getattr(exact, name), abs=0.012)


def test_a_group_that_is_ahead_keeps_its_size():
    """Under H0, samples with a given t are any samples shifted to it."""
    rng, rule = np.random.default_rng(1), sw.Rule(looks=[20, 25, 40], h1=5, h0=3)
    a, b = rng.standard_normal((2, 40, 40_000))
    error = np.sqrt(stats.chi2.rvs(49, size=40_000, random_state=rng))
    old = [x[:n] - x[:n].mean(axis=0) for x, n in ((a, 20), (b, 30))]
    scale = error / np.sqrt(1 + 4 / 48) / np.sqrt(sum((x**2).sum(axis=0) for x in old))
    shift = 2 * error / np.sqrt(52) / np.sqrt(12)
    grand = rng.standard_normal(40_000) / np.sqrt(50)
    a[:20], b[:30] = grand + old[0] * scale + 0.6 * shift, grand + old[1] * scale - 0.4 * shift
    log_bf = TWO.log_bf(stats.ttest_ind(a[:25], b[:30]).statistic, 25, 30)
    result = sw.design(TWO, rule, 0, start={"t": 2, "n": 20, "n2": 30})
    assert stats.ttest_ind(a[:20], b[:30]).statistic == pytest.approx(2)
    assert result.stop_h1[0] == pytest.approx(np.mean(log_bf >= np.log(5)), abs=0.004)


@pytest.mark.parametrize("covariates", [0, 2])
def test_a_resumed_regression_is_like_the_studies_that_passed_nearby(covariates):
    test = sw.Regression(3, covariates=covariates, covariate_prior="jzs", base_r2=0.15 * covariates)
    model, rng, effect = test.model, np.random.default_rng(1), np.full(300_000, 0.6)
    state, first = model.advance(rng, effect, None, 0, 14)
    start = {"r2": 0.4, "n": 14} | ({"r2_covariates": 0.15} if covariates else {})
    near = np.all([np.abs(first[key] - start[key]) < 0.025 for key in start if key != "n"], axis=0)
    passed = model.advance(rng, effect[near], state[..., near], 14, 20)[1]
    resumed = model.advance(rng, effect[:9000], model.resume(rng, effect[:9000], start), 14, 20)[1]
    for key in start.keys() - {"n"}:
        assert stats.ks_2samp(passed[key], resumed[key]).pvalue > 0.001


@pytest.mark.parametrize("tilt", [-6, 0, 0.7, 30])
def test_tilted_draws_have_their_densities(tilt):
    rng, tilts = np.random.default_rng(2), np.full(5000, float(tilt))
    r, c = np.linspace(1e-9, 50, 20_001), np.linspace(-1, 1, 20_001)[1:-1]
    rho, w = np.tanh(tilt / 10), np.linspace(-4, 4, 20_001)
    for draws, grid, log_density in (
        (tilted_chi(rng, 3, tilts), r, 2 * np.log(r) - r**2 / 2 + tilt * r),
        (tilted_cosine(rng, 5, abs(tilts)), c, np.log(1 - c**2) + abs(tilt) * c),
        (
            np.log(np.divide(*tilted_chi_pair(rng, 4, 0 * tilts + rho))),
            w,
            -4 * np.log(np.cosh(w) - rho),
        ),
    ):
        cdf = np.exp(log_density - log_density.max()).cumsum()
        assert stats.kstest(np.interp(draws, grid, cdf / cdf[-1]), "uniform").pvalue > 0.001


def test_an_effect_that_the_start_rules_out_is_simulated():
    result = sw.design(TWO, sw.Rule(200, 300, 50), 9, start={"t": 0, "n": 200}, studies=1000)
    assert (result.method, result.p_h1) == ("simulation", 1)


def test_a_design_prior_with_long_tails_goes_on_from_a_start():
    # The Cauchy reaches effects under which the start's density overflows across its interval.
    test, prior = sw.ZTest(sw.Normal(0, 1)), sw.Cauchy(0, 0.7)
    found = sw.design(test, sw.Rule(looks=[20, 40]), prior, start={"mean": 0.2, "n": 20}, seed=1)
    effects = prior.ppf((np.arange(20_000) + 0.5) / 20_000)
    edge = np.sqrt(41 / 40**2 * np.log(100 * 41))  # the mean at which BF10 = 10
    later = stats.norm((0.2 + effects) / 2, np.sqrt(20) / 40)
    assert found.p_h1 == pytest.approx(np.mean(later.sf(edge) + later.cdf(-edge)), abs=0.006)


def test_a_start_at_which_the_rule_stops_is_pointed_out():
    result = sw.design(TWO, sw.Rule(20, 80, 20), 0.3, start={"t": 3.5, "n": 40})
    assert any("itself stops at the start" in text for text in result.summary().cautions)


@pytest.mark.parametrize(
    ("test", "start", "message"),
    [
        (TWO, {"t": 2, "n": 100}, "no look after that: its last is at 100"),
        (TWO, {"t": 2, "n": 160}, "no look after"),
        (TWO, {"n": 60}, "In `start`.* t"),
        (TWO, {"r": 0.2, "n": 60}, "In `start`.*r"),
        (TWO, {"t": 2, "n": 60.5}, "whole"),
        (TWO, {"t": np.nan, "n": 60}, "finite"),
        (TWO, 60, "by name"),
        (sw.Binomial(), {"successes": 70, "n": 60}, "more than"),
        (sw.Anova(2), {"f": 2, "n": 30, "n2": 35, "mean1": 0, "mean2": 1}, "planned sizes"),
    ],
)
def test_bad_starts(test, start, message):
    for engine in (sw.design, sw.simulate):
        with pytest.raises(sw.InputError, match=message) as caught:
            engine(test, sw.Rule(20, 100, 20), test.small_effect, start=start)
        assert caught.value.argument == "start"


def test_raw_data_cannot_go_on_from_statistics():
    with pytest.raises(sw.InputError, match="need all the data"):
        sw.simulate(TWO, sw.Rule(20, 100), 0, start={"t": 2, "n": 60}, data=sw.RawData(skew=2))
