"""Contrasts, covariates, unequal variances and raw units, from statistics and in designs."""

import json
import sys
from dataclasses import replace
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import integrate, optimize, stats
from support import ROOT, log_bf_close

import stopwise as sw
from stopwise.cli.main import main
from stopwise.engines.design import design_each

sys.path.append(str(ROOT / "benchmarks" / "accuracy"))
from linear_bayes_factors import KINDS
from sweep import errors

HYPOTHESES = [
    {},
    {"alternative": "greater", "prior": sw.StudentT(0.35, 0.102, 3)},
    {"prior": sw.Point(-0.4)},
    {"null_interval": (-0.1, 0.2)},
    {"null_interval": (-np.inf, -0.3), "alternative": "greater"},
]


def assert_same(first, second):
    error = 4 * np.hypot(first.error, second.error)
    assert np.all(np.abs(first.p_h1 - second.p_h1) < error)
    assert np.all(np.abs(first.p_h0 - second.p_h0) < error)
    assert first.expected_n == pytest.approx(second.expected_n, rel=0.02)


def raw(test, rule, effect, **departures):
    data = sw.RawData(**departures)
    return sw.simulate(test, rule, effect, data=data, studies=15_000, seed=2, workers=1)


@pytest.mark.parametrize("kind", KINDS)
def test_random_bayes_factors_match_independent_routes(kind):
    error, case = max(errors(kind, 15, seed=7))
    assert error < 1e-6, case


@pytest.mark.parametrize("settings", HYPOTHESES)
def test_contrasts_of_one_and_two_cells_are_the_t_tests(settings):
    for weights, kind in ((1,), sw.OneSampleT), ((1, -1), sw.TwoSampleT):
        expected = kind(**settings).log_bf(2.2, 25)
        assert sw.Contrast(weights, **settings).log_bf(2.2, 25) == pytest.approx(expected)


def test_weights_are_used_as_given():
    halved = sw.Contrast((0.5, -0.5, -0.5, 0.5), sw.Cauchy(0, 0.25))
    whole = sw.Contrast((1, -1, -1, 1), sw.Cauchy(0, 0.5))
    assert halved.log_bf(-2.2, 25) == pytest.approx(whole.log_bf(-2.2, 25))
    assert 2 * halved.estimate(t=-2.2, n=25).median == pytest.approx(
        whole.estimate(t=-2.2, n=25).median
    )
    assert whole.estimate(t=-2.2, n=25).median < -0.4


@pytest.mark.parametrize(
    ("test", "effect"),
    [
        (sw.Contrast((1, -1, -1, 1)), 0.8),
        (sw.Contrast((-1, 0, 1), alternative="greater"), 0.3),
        (sw.Contrast((0.5, 0.5), null_interval=(-0.2, 0.2)), 0.35),
    ],
)
@pytest.mark.parametrize("step", [1, 7])
def test_balanced_designs_are_exact_and_agree_with_raw_data(test, effect, step):
    rule = sw.Rule(2, 30, step, h1=4, h0=2.5)
    exact = sw.design(test, rule, effect)
    assert (exact.method, exact.error < 1e-5) == ("exact", True)
    assert_same(exact, raw(test, rule, effect))


@pytest.mark.parametrize(
    "test",
    [
        sw.Contrast((1, -1, -1, 1), covariates=3, covariate_r2=0.6),
        sw.TwoSampleT(ratio=0.5, null=2, covariates=2, covariate_r2=0.3),
        sw.TwoSampleT(ratio=0.6, variances="unequal", sd_ratio=3),
    ],
)
def test_simulated_designs_agree_with_raw_data(test):
    rule = sw.Rule(looks=[4, 5, 6, 12, 30], h1=4, h0=2)
    assert_same(sw.design(test, rule, 0.5, seed=1, workers=1), raw(test, rule, 0.5))


@pytest.mark.parametrize("settings", HYPOTHESES)
def test_tables_give_what_the_likelihood_gives_singly(settings):
    rng = np.random.default_rng(0)
    t, other = rng.normal(0, 3, 40), rng.uniform(0.5, 1, 40)
    adjusted = sw.TwoSampleT(covariates=2, **settings)
    unequal = sw.TwoSampleT(variances="unequal", **settings)
    for test, name, values, rest in (
        (adjusted, "information", 6 * other, {"n": 12}),
        (unequal, "sd1", other**3, {"n": 12, "n2": 30, "sd2": 1}),
    ):
        many = test.log_bf(t=t, **{name: values}, **rest)
        for j in range(3):
            one = {"t": t[j], name: values[j], **rest}
            assert many[j] == log_bf_close(test.log_bf(**one))
            assert many[j] == log_bf_close(test.log_bf_from(test.model.likelihood(**one)))


def test_a_covariate_shrinks_the_noise_and_leaves_the_bayes_factor_alone():
    plain, rule = sw.TwoSampleT(covariates=1), sw.Rule(looks=[200, 400])
    strong = sw.TwoSampleT(covariate_r2=0.75)
    assert strong.log_bf(2, 50) == plain.log_bf(2, 50)
    found = sw.design(plain, rule, 0.1, covariate_r2=0.75, seed=1, workers=1)
    assert found.p_h1 == pytest.approx(sw.design(sw.TwoSampleT(), rule, 0.2).p_h1, abs=0.008)
    margin = replace(strong, null_interval=(-0.2, 0.2))
    assert sorted(margin.null_edges) == pytest.approx([-0.1, 0.1])
    assert margin.in_h1(0.15)


def test_covariates_keep_all_three_guarantees():
    test = sw.Contrast((1, -1), covariates=2, covariate_r2=0.5)
    assert {one.strength for one in vars(sw.guarantees(test)).values()} == {"strong"}
    found = sw.design(test, sw.Rule(3, 60, 3, h1=3, h0=None), 0, seed=1, workers=1)
    assert 0.05 < found.p_h1 < 1 / 3


def test_unequal_variances_hold_the_false_positives_that_the_pooled_test_lets_through():
    rule = sw.Rule(20, 200, 5)
    assert raw(sw.TwoSampleT(ratio=3), rule, 0, sd_ratio=0.5).p_h1 == pytest.approx(
        0.163, abs=0.012
    )
    unequal = sw.TwoSampleT(ratio=3, variances="unequal", sd_ratio=0.5)
    assert sw.design(unequal, rule, 0, studies=20_000, seed=1, workers=1).p_h1 < 0.035


def test_the_two_ways_to_state_an_sd_ratio_do_not_compound():
    test, rule = sw.TwoSampleT(ratio=3, variances="unequal", sd_ratio=0.4), sw.Rule(looks=[30])
    assert_same(raw(test, rule, 0.6, sd_ratio=0.4), sw.design(test, rule, 0.6, seed=1, workers=1))


def test_unequal_variances_mirror_and_have_welchs_p_value():
    test = sw.TwoSampleT(variances="unequal")
    assert test.log_bf(2.5, 20, 60, 2, 1) == log_bf_close(test.log_bf(-2.5, 60, 20, 5, 10))
    welch = stats.ttest_ind_from_stats(1, 2, 20, 0, 1, 60, equal_var=False)
    assert test.p_value(t=welch.statistic, n=20, n2=60, sd1=2, sd2=1) == pytest.approx(welch.pvalue)


def test_replications_take_covariates_and_unequal_variances():
    """With one sample's posterior as the prior, the order of two samples does not matter."""
    for test, more in (
        (sw.TwoSampleT(variances="unequal"), {"sd1": 1, "sd2": 2}),
        (sw.TwoSampleT(covariates=2), {"information": 9}),
    ):
        a, b = {"t": 2.4, "n": 20, "n2": 45, **more}, {"t": 1.1, "n": 30, **more}
        first, second = (
            test.log_bf(**x) + test.updated(**x).log_bf(**y) for x, y in [(a, b), (b, a)]
        )
        assert first == log_bf_close(second)


def test_flat_covariates_let_a_narrow_prior_say_nothing():
    statistics = {"r2": 0.5, "r2_covariates": 0.5, "n": 240}
    assert abs(sw.Regression(1, 0.01, covariates=1).log_bf(**statistics)) < 0.2
    jzs = sw.Regression(1, 0.01, covariates=1, covariate_prior="jzs")
    assert np.exp(-jzs.log_bf(**statistics)) == pytest.approx(12.2, abs=0.05)


def test_raw_units_convert_effects_and_margins():
    test = sw.TwoSampleT(sd=15, difference=6, null_difference=(-3, 3))
    assert (test.stated_effect, test.null_interval) == (0.4, (-0.2, 0.2))
    adjusted = replace(test, covariates=1, covariate_r2=0.75)
    assert adjusted.null_interval == pytest.approx((-0.4, 0.4))
    assert adjusted.difference_at(adjusted.null_effect) == pytest.approx(3)
    assert sw.OneSampleT(null=100, sd=15, difference=106).stated_effect == 0.4
    assert sw.PairedT().model.effect_name == "Cohen's d_z"


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda: sw.Contrast((0, 0, 0)), "weights"),
        (lambda: sw.Contrast(()), "weights"),
        (lambda: sw.Contrast((1, np.nan)), "weights"),
        (lambda: sw.Contrast(sw.Cauchy()), "weights"),
        (lambda: sw.Contrast((1, 1), covariates=1), "weights"),
        (lambda: sw.TwoSampleT(sd=15, null_interval=(-5, 5)), "null_interval"),
        (lambda: sw.Study(sw.TwoSampleT(sd=15), effect=6), "effect"),
        (lambda: sw.design(sw.PairedT(), sw.Rule(20, 40), [0, 6], sd=15), "effect"),
        (lambda: sw.Contrast((1, -1), covariates=1, covariate_r2=1), "covariate_r2"),
        (lambda: sw.Contrast((1, -1), covariates=5).log_bf(2, 3), "n"),
        (lambda: sw.TwoSampleT(variances="welch"), "variances"),
        (lambda: sw.TwoSampleT(variances="unequal", covariates=1), "variances"),
        (lambda: sw.TwoSampleT(variances="unequal").log_bf(2, 20), "sd1"),
        (lambda: sw.TwoSampleT(variances="unequal").log_bf(2, 20, 1, 1, 1), "n2"),
        (lambda: sw.TwoSampleT().log_bf(2, 20, sd1=1, sd2=2), "variances"),
        (lambda: sw.TwoSampleT().log_bf(2, 20, information=4), "covariates"),
        (lambda: sw.TwoSampleT(sd_ratio=2), "sd_ratio"),
        (lambda: sw.TwoSampleT(difference=5), "sd"),
        (lambda: sw.PairedT(sd=0), "sd"),
        (lambda: sw.Regression(1, covariates=1, covariate_prior="g"), "covariate_prior"),
    ],
)
def test_bad_input_is_named(call, argument):
    with pytest.raises(sw.InputError) as caught:
        call()
    assert caught.value.argument == argument


@pytest.mark.parametrize(
    "test",
    [
        sw.Contrast((1, -2, 1), covariates=3, covariate_r2=0.5),
        sw.TwoSampleT(ratio=2, variances="unequal", sd_ratio=0.4),
    ],
)
def test_a_study_resumed_from_its_statistics_goes_on_like_those_that_reached_them(test):
    model, rng, effect = test.model, np.random.default_rng(0), np.full(400_000, 0.7)
    state, early = model.advance(rng, effect, None, 0, 4)
    other = "information" if test.covariates else "sd1"
    measure = early[other] / early.get("sd2", 1)
    low, high = np.quantile(measure, [0.08, 0.16])
    near = (np.abs(early["t"] + 0.5) < 0.15) & (measure > low) & (measure < high)
    reached = model.advance(rng, effect[near], state[..., near], 4, 7)[1]
    start = early | {"t": early["t"][near].mean(), other: measure[near].mean()}
    start |= {"sd2": 1} if "sd2" in early else {}
    resumed = model.advance(rng, effect[:20_000], model.resume(rng, effect[:20_000], start), 4, 7)[
        1
    ]
    assert near.sum() > 400
    for key in ("t", other):
        assert stats.ks_2samp(reached[key], resumed[key]).pvalue > 0.001


def test_a_start_off_the_plan_tends_to_the_plain_tests():
    rule, start = sw.Rule(50, 150, 50, h1=6, h0=6), {"t": 1.8, "n": 70, "n2": 81}
    exact = sw.design(sw.TwoSampleT(), rule, 0.3, start=start)
    for test, more in (
        (sw.TwoSampleT(covariates=1), {"residual_df": 147}),
        (sw.TwoSampleT(variances="unequal"), {"sd1": 1, "sd2": 1}),
    ):
        found = sw.design(test, rule, 0.3, start=start | more, studies=20_000, seed=1, workers=1)
        assert found.p_h1 == pytest.approx(exact.p_h1, abs=0.02)


@pytest.mark.parametrize(
    ("test", "n"),
    [
        (sw.Contrast((1, -1, -1, 1), covariates=4, covariate_r2=0.7), 8),
        (sw.TwoSampleT(sw.Normal(0.3, 0.5), covariates=1, null_interval=(-0.1, 0.1)), 25),
        (sw.TwoSampleT(alternative="greater", ratio=3, variances="unequal", sd_ratio=0.4), 20),
    ],
)
def test_one_look_is_exact_and_agrees_with_raw_data(test, n):
    rule = sw.Rule(n, n, h1=3, h0=1.5)
    (exact,) = design_each(test, rule, [0.5])
    assert (exact.method, exact.error < 1e-5) == ("exact", True)
    assert_same(exact, raw(test, rule, 0.5))


def test_one_look_with_a_covariate_averages_a_noncentral_tail_over_the_information():
    test, n = sw.TwoSampleT(alternative="greater", covariates=2), 12

    def power(u):
        information = n / 2 * stats.beta.ppf(u, 21 / 2, 1)
        t = optimize.brentq(lambda t: test.log_bf(t, n, information=information) - np.log(6), 0, 50)
        return stats.nct.sf(t, 20, 0.9 * np.sqrt(information))

    expected = integrate.quad(power, 0, 1, epsabs=1e-7)[0]
    assert sw.design(test, sw.Rule(n, n, h1=6), 0.9).p_h1 == pytest.approx(expected, abs=5e-6)


def test_the_audit_of_unequal_groups_gives_the_rate_under_unequal_variances():
    rule = sw.Rule(20, 100, 40, h1=6, h0=None)
    found = sw.audit(sw.TwoSampleT(ratio=0.4), rule)
    assert_same(found.unequal_variances.pooled, raw(found.test, rule, 0, sd_ratio=2))
    assert found.unequal_variances.unequal.p_h1 < 0.03 < found.unequal_variances.pooled.p_h1
    assert "with the test that pools the variances" in " ".join(str(found).split())
    assert sw.audit(sw.TwoSampleT(), rule).unequal_variances is None


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("design paired-t --looks 20,40", ["results", 0, "difference"]),
        ("sample-size one-sample-t", ["difference"]),
        ("plan two-sample-t --step 20", ["results", 0, "difference"]),
    ],
)
def test_commands_give_both_scales(command, path):
    arguments = [*command.split(), "--sd", "15", "--difference", "9"]
    assert "is 0.6 (9 in raw units)" in " ".join(CliRunner().invoke(main, arguments).output.split())
    found = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)
    assert reduce(getitem, path, found) == pytest.approx(9)


def test_a_very_wide_prior_in_tiny_cells_has_an_exact_design():
    weights = (-0.716352979353438, 1.5192226173336696, -1.3623467145794355, -2.459429632759094)
    test = sw.Contrast(weights, sw.NormalMoment(29.082180828554588), "greater")
    rule = sw.Rule(2, 12, h1=9.856822186689598, h0=57.662743092481875)
    assert_same(design_each(test, rule, [12.0])[0], raw(test, rule, 12.0))


def test_a_wide_raw_margin_is_not_mistaken_for_a_standardised_one_at_the_observed_sd():
    values = np.random.default_rng(1).normal(0, 12, 40)
    raw = sw.monitor(sw.OneSampleT(sd=15, null_difference=(-60, 60)), values)
    assert raw.log_bf == pytest.approx(
        sw.monitor(sw.OneSampleT(null_interval=(-4, 4)), values).log_bf
    )
    assert "-60 to 60 in raw units" in str(raw)
