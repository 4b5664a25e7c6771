import math
from dataclasses import dataclass

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import stopwise as sw
from stopwise.evidence.poisson import PoissonModel
from stopwise.models.base import Layout
from stopwise.views import figures, outcomes, words


@pytest.mark.parametrize(
    ("log_bf", "text"),
    [
        (math.log(0.341129), "BF01 = 2.931"),
        (math.log(358644.9), "BF10 = 358,645"),
        (0, "BF10 = 1"),
        (836.0536, "BF10 = 1.240e+363"),
        (-1532.5292, "BF01 = 3.707e+665"),
        (math.log(9.99999e20), "BF10 = 1.000e+21"),
        (1e15, "BF10 = 10^(4.343e+14)"),
        (-math.inf, "BF01 = ∞"),
    ],
)
def test_the_larger_bayes_factor_is_shown_with_its_label(log_bf, text):
    assert words.bayes_factor(log_bf) == text


@given(st.floats(-1e6, 1e6) | st.floats(-30, 30))
def test_a_printed_bayes_factor_reads_back(log_bf):
    printed = mpmath.mpf(words.bf_value(log_bf).replace(",", ""))
    assert float(mpmath.log(printed)) == pytest.approx(log_bf, abs=6e-4)


@pytest.mark.parametrize(
    ("bf", "text"),
    [
        (1, "no evidence either way"),
        (2.9, "anecdotal evidence for H1"),
        (1 / 3, "moderate evidence for H0"),
        (10, "strong evidence for H1"),
        (1 / 31, "very strong evidence for H0"),
        (1e300, "extreme evidence for H1"),
    ],
)
def test_grades_of_evidence(bf, text):
    assert words.evidence(math.log(bf)) == text


@pytest.mark.parametrize(
    ("p", "error", "in_table", "in_sentence"),
    [
        (0.8239412, 1e-8, "0.82394", "82.4%"),
        (0.8239412, 0.0012, "0.824", "82.4%"),
        (0.8239412, 0.04, "0.82", "82%"),
        (0.00432, 1e-8, "0.00432", "0.43%"),
        (1e-9, 1e-8, "0.00000", "under 0.01%"),
        (1, 0.02, "1.00", "over 94%"),
        (0, 0.0099, "0.000", "under 3%"),
    ],
)
def test_probabilities_show_the_digits_their_error_supports(p, error, in_table, in_sentence):
    assert words.probability(p, error) == in_table
    assert words.percent(p, error) == in_sentence


@pytest.mark.parametrize(
    ("test", "text"),
    [
        (sw.TwoSampleT(), "1,200 per group"),
        (sw.TwoSampleT(ratio=2), "1,200 in group 1"),
        (sw.PairedT(), "1,200 pairs"),
        (sw.OneSampleT(), "1,200"),
    ],
)
def test_n_says_what_it_counts(test, text):
    assert words.size(test, 1200) == text


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (sw.Rule(20, 300), "at every n from 20 to 300 per group"),
        (sw.Rule(20, 300, 10), "in steps of 10 from n = 20 to 300 per group"),
        (sw.Rule(20), "at every n from 20 per group, with no upper limit"),
        (sw.Rule(looks=[20, 40, 80]), "at n = 20, 40 and 80 per group"),
        (sw.Rule(50, 50), "once, at n = 50 per group"),
    ],
)
def test_looks_in_words(rule, text):
    assert words.describe_looks(sw.TwoSampleT(), rule) == text


def test_a_missing_boundary_is_spelled_out():
    assert words.describe_stops(sw.Rule(20, h1=None, h0=6)) == "for H0 at BF01 ≥ 6, never for H1"


@pytest.mark.parametrize(
    ("test", "assumed"),
    [
        (sw.TwoProportions(base_rate=0.2), "base rate = 0.2"),
        (sw.Regression(2, covariates=1, base_r2=0.3), "base R² = 0.3"),
    ],
)
def test_what_a_design_assumes_is_no_fact_about_observed_data(test, assumed):
    assert dict(words.facts(test))["Assumed"] == assumed
    assert assumed in words.methods(test)
    assert "base" not in f"{words.facts(test, observed=True)} {words.methods(test, observed=True)}"
    result = sw.design(test, sw.Rule(looks=[20]), 0.2, studies=100, seed=1)
    assert assumed in outcomes.small_effect_caution(result)


def test_a_scipy_design_prior_is_named():
    assert words.describe_effect(stats.gamma(2, scale=0.1)) == "gamma(2, scale=0.1)"


def test_a_simulated_share_is_bounded_by_its_own_error():
    rule = sw.Rule(looks=[10, 20], h1=10, h0=3)
    result = sw.simulate(sw.OneSampleT(), rule, [0.5, 3], studies=100_000, seed=1)
    assert result.p_h0[1] == 0
    assert words.share(result.p_h0[1], result) == "under 0.01%"


@pytest.mark.parametrize(
    ("layout", "names", "claim"),
    [
        (Layout(), ["falls"], "the rate of falls is above 2"),
        (Layout("difference"), ["late", "early"], "the rate of late − early is above 2"),
        (Layout(groups=2), ["drug", "none"], "the rate (drug against none) is above 2"),
        (Layout(groups=3), ["a", "b", "c"], "the rate is above 2"),
        (Layout("predictors", 2), ["x", "y"], "the rate of x and y is above 2"),
    ],
)
def test_a_new_test_gets_its_words_from_its_layout_and_effect(layout, names, claim):
    @dataclass(frozen=True)
    class New(sw.PoissonRate):
        name = "new"
        model = type("NewModel", (PoissonModel,), {"layout": layout})()

    assert dict(words.facts(New(null=2, alternative="greater"), names=names))["H1"] == claim


def test_a_null_that_is_not_zero_is_no_absence_of_the_effect():
    result = sw.design(sw.Binomial(), sw.Rule(20, 60, 20), 0.6)
    assert "times as far from 0.5" in " ".join(result.summary().cautions)
    fixed = sw.fixed_design(sw.Binomial(), 0.8, 0.8)
    assert "If the probability of success is 0.5, the" in " ".join(fixed.summary().sentences)


def test_the_plot_of_peeking_names_no_prior():
    picture = figures.image(sw.peeking(sw.ZTest(), sw.Rule(20, 60, 20)), "svg").decode()
    assert "significant" in picture
    assert "Prior" not in picture
