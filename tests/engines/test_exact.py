import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats
from support import ROOT, reference

import stopwise as sw
from stopwise.engines.design import design_each
from stopwise.engines.recursion import Recursion
from stopwise.engines.survival import Resolution
from stopwise.priors import PRIORS

sys.path.append(str(ROOT / "benchmarks" / "accuracy"))
import designs as sweep


def design_of(row):
    family = PRIORS[row["prior"].replace("_", "-")]
    keys = ["scale"] if family is sw.StretchedBeta else ["location", "scale", "df"]
    hypothesis = family(*(row[key] for key in keys if row[key] is not None)), row["alternative"]
    test = {
        "z": lambda: sw.ZTest(*hypothesis, sigma=row["sigma"]),
        "one-sample-t": lambda: sw.OneSampleT(*hypothesis),
        "two-sample-t": lambda: sw.TwoSampleT(*hypothesis, ratio=row["ratio"]),
        "correlation": lambda: sw.Correlation(*hypothesis),
    }[row["test"]]()
    rule = sw.Rule(*(row[key] for key in ("n_min", "n_max", "step", "h1", "h0")))
    truth = sw.Normal(row["effect"], row["effect_sd"]) if row["effect_sd"] else row["effect"]
    return test, rule, truth


def totals(result):
    return np.array([result.p_h1, result.p_h0, result.p_inconclusive])


@pytest.mark.parametrize("row", reference("designs"))
def test_agrees_with_two_million_simulated_studies(row):
    result = sw.design(*design_of(row))
    assert result.method == "exact"
    assert result.error <= 1e-5
    for key, p in zip(("p_h1", "p_h0", "p_inconclusive"), totals(result), strict=True):
        standard_error = np.sqrt(max(p * (1 - p), 1 / row["reps"]) / row["reps"])
        assert p == pytest.approx(row[key], abs=4.5 * standard_error)
    assert result.expected_n == pytest.approx(row["expected_n"], abs=4.5 * row["expected_n_se"])


def test_reproduces_independently_computed_exact_values():
    test = sw.OneSampleT()
    lax = sw.design(test, sw.Rule(2, 250, h1=3, h0=3), [0, 0.2, 0.32, 0.5])
    assert lax.p_h0 == pytest.approx([0.82394, 0.68946, 0.50384, 0.23349], abs=1e-5)
    assert lax.expected_n == pytest.approx([13.4185, 15.2946, 16.0788, 14.6284], abs=2e-4)
    strict = sw.design(test, sw.Rule(10, 250), [0, 0.2])
    assert strict.p_h0 == pytest.approx([0.774149, 0.056761], abs=2e-6)
    assert strict.p_h1 == pytest.approx([0.043235, 0.637029], abs=2e-6)
    long = sw.design(test, sw.Rule(20, 1000, h1=6, h0=6), [0, 0.2])
    assert long.p_h0 == pytest.approx([0.948866, 0.375718], abs=2e-6)


def test_one_look_is_a_tail_of_the_noncentral_t():
    test, effects = sw.TwoSampleT(alternative="greater", ratio=2), np.array([-0.3, 0, 0.6])
    result = sw.design(test, sw.Rule(looks=[15], h1=6, h0=3), effects)
    low, high = (
        optimize.brentq(lambda t, bf=bf: test.log_bf(t, 15, 30) - np.log(bf), -5, 5)
        for bf in (1 / 3, 6)
    )
    assert result.boundaries.h0_upper == pytest.approx([low], abs=1e-8)
    assert result.boundaries.h1_upper == pytest.approx([high], abs=1e-8)
    assert result.boundaries.h0_lower == result.boundaries.h1_lower == -np.inf
    law = stats.nct(43, effects * np.sqrt(10))
    assert result.p_h1 == pytest.approx(law.sf(high), abs=1e-8)
    assert result.p_h0 == pytest.approx(law.cdf(low), abs=1e-8)


def test_two_looks_of_a_z_test_are_one_integral():
    result = sw.design(sw.ZTest(alternative="greater"), sw.Rule(looks=[10, 25], h0=3), 0.3)
    low, high = result.boundaries.h0_upper * [10, 25], result.boundaries.h1_upper * [10, 25]
    first, rest = stats.norm(3, np.sqrt(10)), stats.norm(4.5, np.sqrt(15))
    second = integrate.quad(lambda s: first.pdf(s) * rest.sf(high[1] - s), low[0], high[0])[0]
    assert result.stop_h1 == pytest.approx([first.sf(high[0]), second], abs=result.error)


def test_undecided_studies_are_spread_over_the_bayes_factor():
    test = sw.OneSampleT(sw.Normal(0.3, 0.4))
    result = sw.design(test, sw.Rule(looks=[12], h1=7, h0=2.5), 0.2)
    t = stats.nct(11, 0.2 * np.sqrt(12)).ppf((np.arange(20_000) + 0.5) / 20_000)
    bf = np.exp(test.log_bf(t, 12))
    counts = np.histogram(bf[(bf < 7) & (bf > 1 / 2.5)], result.bf_edges)[0]
    assert result.undecided == pytest.approx(counts / t.size, abs=1e-4)


@pytest.mark.parametrize(
    "test", [sw.ZTest(sw.Cauchy()), sw.TwoSampleT(sw.Normal(0.3, 0.5), ratio=1.5), sw.Correlation()]
)
def test_the_bayes_factor_is_calibrated_when_effects_come_from_the_prior(test):
    """Data with a given Bayes factor are that many times as probable under H1 as under H0."""
    rule = sw.Rule(test.model.min_n, 40, h1=10, h0=2)
    null, prior = design_each(test, rule, [0, test.prior])
    assert (prior.stop_h1 >= 10 * null.stop_h1 - 1e-5).all()
    assert (null.stop_h0 >= 2 * prior.stop_h0 - 1e-5).all()
    slack = 1e-5 * (1 + null.bf_edges[1:-1])
    assert (prior.undecided[1:] >= null.undecided[1:] * null.bf_edges[1:-1] - slack).all()
    assert (prior.undecided[:-1] <= null.undecided[:-1] * null.bf_edges[1:-1] + slack).all()


@given(st.floats(-1, 1), st.floats(0.1, 2), st.floats(-1, 1), st.integers(2, 30), st.integers(1, 9))
def test_mirroring_the_prior_and_the_truth_changes_nothing(location, scale, effect, first, step):
    rule = sw.Rule(first, first + 4 * step, step, h1=5, h0=3)
    up = sw.design(sw.OneSampleT(sw.Normal(location, scale), "greater"), rule, effect)
    down = sw.design(sw.OneSampleT(sw.Normal(-location, scale), "less"), rule, -effect)
    assert up.stop_h1 == pytest.approx(down.stop_h1, abs=up.error + down.error)
    assert totals(up).sum() == pytest.approx(1, abs=up.error)
    assert up.n_quantile(0) <= up.expected_n + 1e-9 <= up.looks[-1] + 2e-9


def test_a_symmetric_prior_gives_the_same_with_and_without_the_shortcut():
    rule = sw.Rule(3, 40, h1=3, h0=3)
    halved, whole = (
        sw.design(sw.OneSampleT(sw.Cauchy(x, 0.707)), rule, [-0.4, 0.1]) for x in (0, 1e-9)
    )
    assert halved.stop_h0 == pytest.approx(whole.stop_h0, abs=1e-7)


@pytest.mark.parametrize("seed", [*range(12), 19, 50, 77, 251, 309, 473, 3107])
def test_random_designs_match_simulation_and_report_their_error_honestly(seed):
    assert sweep.passes(*sweep.check(seed))


def test_a_fold_that_touches_a_panel_edge():
    rule = sw.Rule(5, 53, 2, 147.73393100266378, 6.519157954403494)
    effects = [0, 0.0812358630786083, 1.9573287034795765]
    assert sw.design(sw.Anova(5, 5.011335592736015), rule, effects).error.max() < 1e-6


def test_a_design_prior_is_the_mean_over_its_effects():
    test, rule = sw.TwoSampleT(), sw.Rule(10, 60, 10, h1=6, h0=3)
    x, weights = np.polynomial.legendre.leggauss(60)
    mean = totals(sw.design(test, rule, 0.4 + 0.6 * x)) @ weights / 2
    result = sw.design(test, rule, stats.uniform(-0.2, 1.2))
    assert totals(result) == pytest.approx(mean, abs=result.error)
    assert result.error <= 1e-5
    assert np.shape(result.p_h1) == ()


def test_discrete_and_point_design_priors():
    test, rule = sw.OneSampleT(), sw.Rule(looks=[5, 9], h0=2)
    each = totals(sw.design(test, rule, [0, 1]))
    assert totals(sw.design(test, rule, stats.bernoulli(0.3))) == pytest.approx(each @ [0.7, 0.3])
    assert totals(sw.design(test, rule, sw.Point(1))) == pytest.approx(each[:, 1], abs=1e-7)


def test_fields_take_the_shape_of_the_effect():
    result = sw.design(sw.ZTest(), sw.Rule(24, 50, 5), [[0, 0.1, 0.2], [0.5, 0.4, 0.3]])
    assert result.looks.tolist() == [24, 29, 34, 39, 44, 49, 50]
    assert result.p_h1.shape == result.error.shape == result.n_quantile(0.5).shape == (2, 3)
    assert result.stop_h1.shape == (2, 3, 7)
    assert totals(result).sum(axis=0) == pytest.approx(1, abs=1e-7)
    assert result.p_h1[1, 2] == pytest.approx(sw.design(result.test, result.rule, 0.3).p_h1)


def test_an_open_ended_rule_runs_until_nothing_is_undecided_or_the_horizon(monkeypatch):
    ended = sw.design(sw.ZTest(), sw.Rule(1, h1=3, h0=3), 0.35)
    assert ended.p_inconclusive < 1e-6
    assert not ended.expected_n_is_lower_bound
    monkeypatch.setattr("stopwise.rule.HORIZON_LOOKS", 50)
    cut = sw.design(sw.ZTest(), sw.Rule(1, h0=None), 0)
    assert cut.looks[-1] == 50
    assert cut.p_inconclusive > 0.9
    assert cut.expected_n_is_lower_bound


def test_a_threshold_that_is_only_touched_stops_nobody():
    result = sw.design(sw.ZTest(), sw.Rule(1, 9, h1=None, h0=3), 0)
    assert not result.stop_h0[:8].any()
    assert result.stop_h0[8] > 0.1


def test_every_study_may_stop_at_the_first_look():
    result = sw.design(sw.ZTest(), sw.Rule(100, 200), [-50, 1e5])
    assert result.p_h1 == pytest.approx(1)
    assert result.expected_n == pytest.approx(100)


def test_the_small_effect_points_the_way_of_the_hypothesis():
    test, rule = sw.OneSampleT(alternative="less"), sw.Rule(10, 30, 10, h0=3)
    assert sw.design(test, rule, 0).at_small_effect.p_h0 == sw.design(test, rule, -0.2).p_h0
    for effects in (-0.2, [[0, -0.2]], sw.Normal()):
        found = sw.design(test, rule, effects).at_small_effect
        assert found.p_h0 == pytest.approx(sw.design(test, rule, -0.2).p_h0, abs=1e-7)
    assert sw.design(test, rule, 0, smallest_effect=-0.1).at_small_effect.effect == -0.1
    assert sw.design(test, replace(rule, h0=None), 0).at_small_effect is None


def test_accuracy_out_of_reach_is_an_error():
    with pytest.raises(sw.AccuracyError, match="simulate"):
        Recursion(sw.OneSampleT(), sw.Rule(5, 30), resolutions=[Resolution(5, 4, 1)])(np.zeros(1))


@pytest.mark.parametrize(
    ("test", "rule", "effect", "message"),
    [
        (sw.OneSampleT(), sw.Rule(1, 9), 0, "first look at 2 or later"),
        (sw.OneSampleT(), sw.Rule(2, 10**6), 0, "limit is 20,000"),
        (sw.OneSampleT(), sw.Rule(2, 9), np.nan, "finite"),
        (sw.OneSampleT(), sw.Rule(2, 9), [], "from 1 to 2,001"),
        (sw.OneSampleT(), sw.Rule(2, 9), "big", "must be a number"),
        (sw.OneSampleT(), sw.Rule(2, 9), np.ma.array([0, 1], mask=[0, 1]), "masked"),
        (sw.OneSampleT(), sw.Rule(2, 9), np.array([1j]), "must be a number"),
        (sw.OneSampleT(), sw.Rule(2, 20_000), np.zeros(2001), "limit of 10,000,000"),
        (sw.OneSampleT(), sw.Rule(2, 9), stats.norm(0, 0), "valid parameters"),
        (sw.OneSampleT(), sw.Rule(2, 9), stats.randint(0, 10**4), "up to 2,001 values"),
        (sw.Anova(3), sw.Rule(2, 9), sw.Normal(50, 1), "outside the range"),
        (sw.OneSampleT(), None, 0, "`rule` is missing"),
        (sw.OneSampleT(), 20, 0, "must be a Rule"),
        (sw.OneSampleT(), sw.Rule(2, 9), stats.norm(0, -1), "valid parameters"),
        (sw.Correlation(), sw.Rule(5, 9), 1, "at most"),
        (sw.Correlation(), sw.Rule(5, 9), sw.Normal(0.9, 0.5), "outside the range"),
    ],
)
def test_bad_input(test, rule, effect, message):
    engines = [sw.design] if "values" in message else [sw.design, sw.simulate]
    for engine in engines:
        with pytest.raises(sw.InputError, match=message):
            engine(test, rule, effect)
