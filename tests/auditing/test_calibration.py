import math
import runpy
from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from support import ROOT

import stopwise as sw
from stopwise.auditing.odds import Odds, OddsTally

calibration = runpy.run_path(str(ROOT / "examples" / "calibration.py"))["calibration"]
TABLES = runpy.run_path(str(ROOT / "examples" / "plan_dependent_prior.py"))
RULE = sw.Rule(10, 40, step=10, h0=3)


def verdicts(result):
    return result.calibrated, result.mean_holds, result.crossing_holds


def assert_all_hold(result):
    assert verdicts(result) == (True, True, True)
    for case in result.cases:
        assert case.mean_bf == pytest.approx(1, abs=4 * case.mean_bf_error)


@pytest.mark.parametrize(
    "test",
    [
        sw.ZTest(sw.Point(0.4), sigma=2),
        sw.OneSampleT(sw.NormalMoment(), "less", null=3),
        sw.PairedT(sw.StudentT(0.35, 0.1, 3), "greater"),
        sw.TwoSampleT(ratio=1.5),
        sw.Correlation(alternative="greater"),
        sw.Binomial(sw.Beta(2, 3), "less", null=0.6),
        sw.TwoProportions(alternative="greater"),
        sw.Anova(3),
    ],
    ids=lambda test: test.name,
)
def test_the_guarantees_hold_where_theory_promises_them(test):
    assert_all_hold(sw.calibrate(test, RULE, studies=4000, seed=1))


def test_regression_is_nearly_calibrated_unless_covariates_share_its_prior():
    def overstatement(test):
        odds = sw.calibrate(test, RULE, studies=4000, seed=1).cases[0].odds
        common = np.minimum(odds.under_h0, odds.under_h1) > 100
        return np.exp(np.mean((odds.log_nominal - odds.log_observed)[common]))

    assert overstatement(sw.Regression(2)) == pytest.approx(1, abs=0.15)
    assert overstatement(sw.Regression(2, covariates=2)) == pytest.approx(1, abs=0.15)
    assert overstatement(sw.Regression(2, covariates=2, covariate_prior="jzs")) > 1.5


@pytest.mark.parametrize("name", ["t_test", "invariant_rule", "starting_sample", "proportions"])
def test_the_examples_that_hold(name):
    assert_all_hold(calibration(name, studies=4000))


def test_a_proper_nuisance_prior_calibrates_only_on_average():
    result = calibration("rare_outcome", studies=2000)
    assert not result.calibrated
    assert "not at each fixed value" in " ".join(result.summary().cautions)


def test_a_fixed_effect_breaks_only_calibration():
    result = calibration("small_effect", studies=4000)
    assert verdicts(result) == (False, True, True)


def test_a_rule_that_is_not_invariant_breaks_calibration_but_not_the_crossing_bound():
    result = calibration("large_squares", studies=3000)
    assert verdicts(result) == (False, None, True)
    assert all(case.mean_is_lower_bound and not case.calibrated for case in result.cases)
    assert "at least" in str(result)


def test_a_rule_that_is_not_invariant_can_break_the_mean():
    result = calibration("unusual_size")
    assert verdicts(result) == (False, False, True)


@pytest.mark.parametrize(
    ("plan", "bf"), [("rows fixed", 1.936704), ("total fixed", 2.756761), ("Poisson", 3.656636)]
)
def test_one_table_has_a_bayes_factor_for_each_plan(plan, bf):
    log_bf = TABLES["GunelDickey"](plan).log_bf([(30, 44), (29, 86)])
    assert math.exp(log_bf) == pytest.approx(bf, abs=1e-6)


def test_only_one_plans_prior_is_calibrated():
    right, wrong = TABLES["calibration"]("rows fixed", 2000), TABLES["calibration"]("Poisson", 5000)
    assert_all_hold(right)
    assert verdicts(wrong) == (False, False, True)
    assert "depends on the sampling plan" in " ".join(right.summary().cautions)


def test_counts_and_crossings_agree_with_the_exact_engine():
    test = sw.TwoSampleT(sw.Normal())
    (case,) = sw.calibrate(test, RULE, studies=20_000, seed=1).cases
    crossing = sw.design(test, replace(RULE, h0=None), 0).p_h1
    assert case.crossing_rate == pytest.approx(crossing, abs=4 * case.crossing_error)
    for counts, effect in (case.odds.under_h0, 0), (case.odds.under_h1, test.prior):
        exact, seen = sw.design(test, RULE, effect).p_h1, counts[case.odds.bf_from >= 10].sum()
        assert stats.binomtest(seen, 20_000, exact).pvalue > 1e-4


def test_the_mean_is_right_where_a_plain_average_is_not():
    (case,) = sw.calibrate(sw.OneSampleT(), sw.Rule(looks=[200]), seed=1).cases
    assert case.mean_bf == pytest.approx(1, abs=4 * case.mean_bf_error)
    assert case.mean_bf_error < 0.03
    assert case.plain_mean < 0.7


def test_the_error_of_the_mean_is_its_spread_between_seeds():
    cases = [sw.calibrate(sw.ZTest(), RULE, studies=1000, seed=s).cases[0] for s in range(80)]
    scores = [(case.mean_bf - 1) / case.mean_bf_error for case in cases]
    assert (np.mean(scores), np.std(scores)) == pytest.approx((0, 1), abs=0.35)


def test_a_function_of_the_bayes_factor_repeats_the_rule():
    def stop(first, second, log_bf):
        assert len(second) == 2 * len(first)
        return not math.log(1 / 3) < log_bf < math.log(10)

    own, plain = (
        sw.calibrate(sw.TwoSampleT(ratio=2), RULE, stop=each, studies=500, seed=1).cases[0]
        for each in (stop, None)
    )
    np.testing.assert_array_equal(own.odds.under_h1, plain.odds.under_h1)
    np.testing.assert_array_equal(own.odds.under_h0, plain.odds.under_h0)


def test_the_bayes_factor_is_conditional_on_the_starting_sample():
    seen = []

    def stop(x, log_bf):
        seen.append((x, log_bf))
        return True

    test = sw.ZTest(sw.Normal(1, 0.5))
    sw.calibrate(test, RULE, stop=stop, start=4, studies=100, seed=1, workers=1)
    x, log_bf = seen[0]
    precision = 4 + 4  # the posterior after the starting sample is the new prior
    updated = sw.ZTest(sw.Normal((4 + x[:4].sum()) / precision, precision**-0.5))
    assert log_bf == pytest.approx(updated.log_bf(mean=x[4:].mean(), n=6))


def test_a_starting_sample_that_settles_the_question_is_reported():
    with pytest.raises(sw.AccuracyError, match="Lower `start`"):
        sw.calibrate(sw.ZTest(sw.Point(50)), RULE, start=5, studies=100, seed=1)


def test_intervals_are_clopper_pearson():
    hits, misses = np.array([0, 3, 40]), np.array([9, 20, 0])
    h0, h1 = (OddsTally.of(np.repeat([-3.0, 0.1, 3], k), 10, 0) for k in (misses, hits))
    band = special.expit(Odds.of(h0, h1).log_band)
    expected = [
        stats.binomtest(k, k + m).proportion_ci() for k, m in zip(hits, misses, strict=True)
    ]
    assert pytest.approx(np.array(expected)) == band.T


def test_true_likelihood_ratios_pass_and_inflated_ones_fail():
    rng = np.random.default_rng(1)

    def calibrated(inflation):
        log_bfs = (rng.normal(mean, 2, 5000) + inflation for mean in (-2, 2))
        return Odds.of(*(OddsTally.of(log_bf, 10, 0) for log_bf in log_bfs)).calibrated

    assert all(calibrated(0) for _ in range(100))
    assert not any(calibrated(math.log(1.5)) for _ in range(100))


def test_a_seed_fixes_the_result_on_any_number_of_workers():
    options = {"stop": lambda x: x.sum() > 3, "studies": 1001}
    first = sw.calibrate(sw.OneSampleT(), RULE, workers=2, **options)
    again = sw.calibrate(sw.OneSampleT(), RULE, seed=first.seed, workers=1, **options)
    assert first.summary().data() == again.summary().data()


def test_an_open_ended_rule_is_cut_off_and_says_so():
    result = sw.calibrate(sw.ZTest(), sw.Rule(1, h1=None, h0=3), studies=1000, seed=1)
    assert_all_hold(result)
    assert "cut off at n = 500" in str(result)


@pytest.mark.parametrize("effect", [None, 50, sw.Normal(0, 0.1)])
def test_results_print_plot_and_convert(effect):
    nuisance = {"mean": [0, 1e6], "sigma": 2}
    result = sw.calibrate(
        sw.TwoSampleT(), RULE, nuisance=nuisance, effect=effect, studies=100, seed=1
    )
    assert "mean = 1,000,000" in str(result)
    assert result.to_frame().groupby("case").under_h0.sum().tolist() == [100, 100]
    assert len(result.plot()) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nuisance": {"sigm": 2}}, "Did you mean 'sigma'"),
        ({"nuisance": {"sigma": 2}, "test": sw.ZTest()}, "no nuisance parameter"),
        ({"nuisance": {"sigma": [1, -1]}}, "In `nuisance`, sigma must be"),
        ({"nuisance": {"sigma": []}}, "from 1 to 12"),
        ({"nuisance": {"sigma": range(1, 14)}}, "from 1 to 12"),
        ({"nuisance": [1, 2]}, "must map names"),
        ({"effect": [0.1, 0.2]}, "one number or one prior"),
        ({"start": 10}, "below the first look"),
        ({"start": 1}, "`start` must be at least 2"),
        ({"stop": 5}, "must be a function"),
        ({"stop": lambda x: True, "test": sw.TwoSampleT()}, "2 arrays"),
        ({"stop": lambda x: x > 0}, "True or False"),
        ({"studies": 5}, "at least 100"),
        ({"rule": lambda x: True}, "`rule`"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.calibrate(**{"test": sw.OneSampleT(), "rule": RULE, "studies": 100} | options)
