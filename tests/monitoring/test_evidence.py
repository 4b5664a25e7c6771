import math
import subprocess
import sys

import pytest
from matplotlib.figure import Figure

import stopwise as sw


def test_bf10_and_bf01_are_labelled_everywhere():
    result = sw.bayes_factor(sw.TwoSampleT(), t=0.5, n=20)
    assert (result.bf10, result.bf01) == pytest.approx((0.341129, 2.93144), rel=2e-6)
    for text in (str(result), result._repr_html_()):
        assert "BF10 = 0.341129, BF01 = 2.93144" in text
        assert "2.93 times as likely under H0" in text
    assert result.to_frame().set_index("width").log_bf10[1] == result.log_bf
    axes = result.plot(Figure())[0]
    assert axes.get_legend().get_texts()[0].get_text().endswith("BF01 = 2.931")
    assert axes.get_ylabel().startswith("BF10")


@pytest.mark.parametrize(
    ("test", "t", "n", "printed"),
    [(sw.TwoSampleT(), 1000, 100, "1.240e+363"), (sw.PairedT(), 60, 10_000, "3.707e+665")],
)
def test_a_huge_bayes_factor_prints_and_plots(test, t, n, printed):
    result = sw.bayes_factor(test, t=t, n=n)
    assert f"BF10 = {printed}" in str(result)
    assert (result.bf10, result.bf01) == (math.inf, 0)
    axes = result.plot(Figure())[0]
    low, high = axes.get_ylim()
    assert low < result.log_bf < high
    assert all(f"e{printed[-3:-1]}" in label.get_text() for label in axes.get_yticklabels())


@pytest.mark.parametrize(("kappa", "bf10"), [(1, "0.174266"), (1 / 3, "0.316442")])
def test_the_prior_is_named(kappa, bf10):
    text = str(sw.bayes_factor(sw.Correlation(sw.StretchedBeta(kappa)), r=0.083, n=100))
    assert f"StretchedBeta({kappa:.4g})" in text
    assert f"BF10 = {bf10}" in text


def test_sensitivity_changes_only_the_width():
    test = sw.OneSampleT(sw.Normal(0.3, 0.2), "greater", null=-5)
    wider = sw.bayes_factor(test, t=2, n=30).sensitivity[2]
    assert wider.test == sw.OneSampleT(sw.Normal(0.3, 0.4), "greater", null=-5)
    assert wider.log_bf == wider.test.log_bf(t=2, n=30)


def test_impossible_widths_are_left_out():
    result = sw.bayes_factor(sw.Correlation(sw.StretchedBeta(10)), r=0.2, n=50)
    assert list(result.sensitivity) == [0.25, 0.5, 1]


@pytest.mark.parametrize(
    ("test", "statistics", "message"),
    [
        (sw.TwoSampleT(), {"t": 1}, "`n` is missing"),
        (sw.TwoSampleT(), {"t": 1, "n": 20, "r": 0.1}, "`r` does not apply"),
        (sw.TwoSampleT(), {"t": [1, 2], "n": 20}, "one number"),
        (sw.TwoSampleT(), {"t": 1, "n": 20.5}, "whole number"),
        (sw.TwoSampleT(), {"t": 1, "n": 20, "level": 95}, "at most 0.9999"),
        (sw.Binomial(), {"successes": 0.6, "n": 20}, "whole number"),
    ],
)
def test_bad_statistics(test, statistics, message):
    with pytest.raises(sw.InputError, match=message):
        sw.bayes_factor(test, **statistics)


def test_settings_that_only_designs_use_are_not_stated_with_data():
    test = sw.TwoProportions(base_rate=0.2)
    counts = sw.bayes_factor(test, successes1=3, n1=20, successes2=9, n2=20)
    rows = sw.monitor(test, x=[0, 1, 1, 0], y=[1, 0, 1, 1])
    assert "base rate" not in f"{counts}{rows}"


def test_printing_a_bayes_factor_does_not_load_the_reader():
    code = "import sys, stopwise as sw; str(sw.bayes_factor(sw.PairedT(), t=2, n=9))"
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert 'pandas' not in sys.modules"], check=True
    )


def test_no_difference_has_an_estimate_of_zero():
    assert sw.bayes_factor(sw.TwoSampleT(), t=0, n=3).estimate.median == 0


def test_showing_evidence_computes_nothing(monkeypatch):
    found = sw.bayes_factor(sw.TwoSampleT(alternative="greater"), t=-4, n=24)
    for method in "log_bf", "posterior", "estimate", "p_value":
        monkeypatch.setattr(sw.TwoSampleT, method, None)
    assert "opposite direction" in str(found)
    assert found.summary().data()["estimate"]["upper"] < 0
    assert len(found.plot(Figure())) == 2
