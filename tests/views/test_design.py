import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import stopwise as sw
from stopwise.engines.recursion import Recursion
from stopwise.engines.truth import usual_effects
from stopwise.planning.variations import prior_sensitivity

TEST, RULE = sw.TwoSampleT(), sw.Rule(20, 100, 20, h0=3)


@pytest.mark.parametrize(
    "effect",
    [
        0.3,
        [[0, 0.2], [0.5, 0.1]],
        np.linspace(0, 1, 150),
        stats.gamma(4, scale=0.1),
        stats.Normal(mu=0.4, sigma=0.1),
    ],
)
def test_any_truth_converts_to_a_frame_and_displays(effect):
    result = sw.design(TEST, RULE, effect)
    assert result.to_frame().p_h0.tolist() == np.ravel(result.p_h0).tolist()
    assert f"{np.ravel(result.p_h1)[0]:.4f}"[:-1] in result._repr_html_()
    assert "n per group" in str(result)


def test_the_plot_shows_the_result():
    result = sw.design(TEST, RULE, [0.5, 0])
    chances, _, boundaries, stopping = result.plot(Figure())
    curve = next(line for line in chances.lines if line.get_label() == "H1")
    assert np.interp([0.5, 0], *curve.get_data()) == pytest.approx(result.p_h1, abs=1e-5)
    assert boundaries.lines[-1].get_ydata() == pytest.approx(result.boundaries.h1_upper)
    assert stopping.get_xlabel() == "n per group"


def test_a_users_figure_keeps_its_size():
    figure = Figure(figsize=(8, 5))
    sw.design(TEST, sw.Rule(looks=[50]), 0.4).plot(figure)
    assert figure.get_size_inches().tolist() == [8, 5]


def test_a_plot_fits_into_a_subfigure():
    left, right = Figure(figsize=(12, 8)).subfigures(1, 2)
    axes = sw.design(TEST, RULE, 0.4).plot(left)
    assert (list(axes), right.axes) == (left.axes, [])


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_each_stopping_region_is_in_the_legend_once(alternative):
    axes = sw.design(sw.TwoSampleT(alternative=alternative), RULE, 0).plot(Figure())
    labels = [text.get_text() for text in axes[2].get_legend().get_texts()]
    assert labels == ["stop for H1", "stop for H0"]


def test_a_long_title_stays_inside_the_figure():
    figure = Figure(figsize=(10, 4), layout="constrained")
    sw.design(sw.Binomial(), sw.Rule(looks=[30]), sw.Beta(5, 5)).plot(figure)
    figure.draw_without_rendering()
    assert figure.get_tightbbox().x1 <= 10


def test_the_engine_runs_once_for_the_result_its_words_and_its_plot(monkeypatch):
    runs, run = [], Recursion._outcomes
    monkeypatch.setattr(Recursion, "_outcomes", lambda *args: runs.append(1) or run(*args))
    result = sw.design(TEST, RULE, 0.4)
    monkeypatch.setattr("stopwise.engines.boundaries.level_sets", pytest.fail)
    assert len(result.plot(Figure())) == 4
    assert "at a small real effect" in " ".join(str(result).split())
    assert len(runs) == 1


@pytest.mark.parametrize("test", [TEST, sw.TwoSampleT(alternative="less"), sw.Anova(3)])
def test_a_threshold_out_of_reach_is_pointed_out(test):
    for h0, expected in ((1e6, True), (3, False)):
        cautions = sw.design(test, sw.Rule(10, 40, 10, h0=h0), 0).summary().cautions
        assert ("cannot stop for H0" in str(cautions)) == expected
        assert "cannot stop for H1" not in str(cautions)


def test_the_looks_on_screen_are_those_at_which_studies_end():
    assert sw.design(TEST, sw.Rule(10, 120, 10), 0).summary().tables[-1].shown is None
    result = sw.design(TEST, sw.Rule(10, 1000, 5), 0.8)
    *early, last = result.looks[result.summary().tables[-1].shown]
    assert (len(early), early[-1], last) == (8, result.n_quantile(0.99), 1000)


def test_an_open_ended_rule_marks_its_mean_as_a_lower_bound(monkeypatch):
    monkeypatch.setattr("stopwise.rule.HORIZON_LOOKS", 10)
    text = " ".join(str(sw.design(TEST, sw.Rule(20, step=10), 0)).split())
    assert "the mean n is at least" in text
    assert "followed to n = 110 per group" in text


@pytest.mark.parametrize(("test", "effect"), [(sw.ZTest(), 0.8), (sw.Binomial(), 0.8)])
def test_the_curve_of_an_open_ended_rule_is_exact_as_far_as_it_goes(test, effect):
    result = sw.design(test, sw.Rule(10, h0=None), effect)
    curve, last = result.curve, int(result.curve.looks[-1])
    assert result.p_h1 == pytest.approx(1, abs=2e-6)
    assert 300 <= curve.looks.size < 400
    cut_off = sw.design(test, sw.Rule(10, last, h0=None), curve.effect)
    assert curve.p_inconclusive == pytest.approx(cut_off.p_inconclusive, abs=1e-5)
    assert f"running at n = {last}" in result.plot(Figure())[0].get_legend_handles_labels()[1]


def test_an_effect_of_the_curve_that_is_asked_for_is_followed_to_the_horizon(monkeypatch):
    monkeypatch.setattr("stopwise.rule.HORIZON_LOOKS", 500)
    result = sw.design(sw.ZTest(), sw.Rule(10, h0=None), [0, 0.8])
    assert 0 in result.curve.effect
    assert result.looks.size == 500


def test_a_simulation_shows_its_seed_and_few_digits_and_is_not_run_again():
    result = sw.simulate(TEST, RULE, 0.3, studies=999, seed=7)
    assert "999 simulated studies per effect, seed 7" in str(result)
    assert f" {result.p_h1:.2f} " in str(result)
    assert result.curve is None


def test_usual_effects_are_possible_and_point_the_way_of_h1():
    assert usual_effects(sw.PairedT(alternative="less")) == [0, -0.2, -0.5]
    effects = usual_effects(sw.Binomial(null=0.9999, alternative="less"))
    assert effects[0] == 0.9999 > effects[1] > effects[2] > 0


def test_prior_sensitivity_analyses_the_same_rule_under_other_priors():
    frame = prior_sensitivity(TEST, RULE, 0.4).to_frame().set_index(["width", "effect"])
    wider = sw.design(sw.TwoSampleT(sw.Cauchy(0, 2**0.5)), RULE, [0, 0.4])
    assert frame.p_h0[2].tolist() == pytest.approx(wider.p_h0, abs=1e-6)


def test_a_report_from_the_library(tmp_path):
    path = sw.report(sw.design(TEST, RULE, 0.4), tmp_path / "report.html")
    assert path.read_text().count("data:image/png") == 2
    with pytest.raises(sw.InputError, match="already exists"):
        sw.report(sw.design(TEST, RULE, 0.4), path)


def test_designs_within_other_results_have_their_boundaries():
    test = sw.PairedT()
    plan = sw.plan(test, 0.8, step=10)
    whole = sw.design(test, plan.rule, 0.8)
    for part in (plan.at_effect, whole.at_small_effect, sw.audit(test, plan.rule).at_null):
        assert part.boundaries.h1_upper == pytest.approx(whole.boundaries.h1_upper)
        assert "Boundaries, and stopping by look" in str(part)
