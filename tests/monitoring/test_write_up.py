"""What a result says about direction, size and departures. All data are simulated."""

import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import stopwise as sw
from stopwise.commands.planning import DesignRequest

ARMS = {"group": "arm", "treatment": "drug", "control": "placebo"}
GREATER = sw.TwoSampleT(alternative="greater")
MORE_CURED = sw.TwoProportions(alternative="greater")


def trial(effect, rows=80):
    rng = np.random.default_rng(0)
    arm = np.resize(["placebo", "drug"], rows)
    score = rng.normal(effect * (arm == "drug"))
    return pd.DataFrame({"arm": arm, "score": score, "cured": score > 0})


@pytest.mark.parametrize(("test", "value"), [(GREATER, "score"), (MORE_CURED, "cured")])
@pytest.mark.parametrize("effect", [1.5, -1.5])
def test_greater_always_means_treatment_above_control(test, value, effect):
    data = trial(effect)
    result = sw.monitor(test, data, value=value, **ARMS)
    higher = "drug" if effect > 0 else "placebo"
    assert np.sign(result.log_bf) == np.sign(result.estimate.median) == np.sign(effect)
    assert result.summary().data()["higher"] == higher
    assert f"is higher for {higher}" in result.summary().methods
    assert ("opposite direction" in result.summary().sentences[0]) == (effect < 0)
    wide = {arm: data[value][data.arm == arm].to_numpy() for arm in ("placebo", "drug")}
    side_by_side = sw.monitor(test, wide, treatment="drug", control="placebo")
    assert side_by_side.log_bf == pytest.approx(result.log_bf)


@pytest.mark.parametrize(
    "options",
    [
        {"value": "cured", "group": "arm", "groups": ["drug", "placebo"]},
        {"value": "cured", "group": "arm"},
        {"x": "cured", "y": "also"},
    ],
)
def test_a_directional_test_of_proportions_needs_treatment_and_control(options):
    with pytest.raises(sw.InputError, match="`treatment` and `control`"):
        sw.monitor(MORE_CURED, trial(1).assign(also=True), **options)


def test_descriptives_are_those_of_the_stop_and_of_all_data():
    data = trial(2)
    result = sw.monitor(GREATER, data, sw.Rule(10, h0=None), value="score", **ARMS)
    for found, rows in [(result.evidence_at_end, data[:20]), (result.evidence, data)]:
        expected = rows.groupby("arm").score.agg(["size", "mean", "std"])
        np.testing.assert_allclose([(d.n, d.mean, d.sd) for d in found.descriptives], expected)
    t = stats.ttest_ind(data.score[1:20:2], data.score[:20:2]).statistic
    assert f"t(18) = {t:.4g}" in result.summary().methods


def test_other_layouts_state_their_statistic():
    x, y, z = np.random.default_rng(0).normal(size=(3, 15)) + np.c_[[0, 2, 1]]
    paired = str(sw.monitor(sw.PairedT(), x=x, y=y))
    assert "higher for y" in paired
    assert f"{stats.ttest_rel(x, y).statistic:.4g}" in paired
    anova = sw.monitor(sw.Anova(3), {"a": x, "b": y, "c": z}, groups=list("abc")).summary().methods
    assert f"F(2, 42) = {stats.f_oneway(x, y, z).statistic:.4g}" in anova
    assert "highest for b" in anova
    assert "r(13) = " in sw.monitor(sw.Correlation(), x=x, y=y).summary().methods


@pytest.mark.parametrize("side", [1, -1])
def test_the_estimate_does_not_hide_harm(side):
    test = sw.TwoSampleT(alternative="greater" if side > 0 else "less")
    found = sw.bayes_factor(test, t=-4 * side, n=24)
    assert found.estimate == sw.bayes_factor(sw.TwoSampleT(), t=-4 * side, n=24).posterior
    assert side * found.estimate.median == pytest.approx(-1.04, abs=0.02)
    assert side * found.posterior.lower > 0
    assert "opposite direction" in found.summary().sentences[0]
    assert not sw.bayes_factor(test, t=-1 * side, n=24).opposes_h1


@pytest.mark.parametrize(
    "test", [sw.TwoSampleT(sw.Normal(0.5, 0.05), "greater"), sw.TwoSampleT(sw.Point(0.5))]
)
def test_a_narrow_prior_does_not_hide_harm(test):
    assert [sw.bayes_factor(test, t=t, n=24).opposes_h1 for t in (-4, 4)] == [True, False]


def test_no_successes_oppose_h1_only_when_there_are_enough_trials():
    test = sw.Binomial(sw.Beta(70, 30), "greater")
    assert [sw.bayes_factor(test, successes=0, n=n).opposes_h1 for n in (2, 12)] == [False, True]


@pytest.mark.parametrize("rate", [0, 1])
def test_no_estimate_without_events(rate):
    counts = {"successes1": 200 * rate, "n1": 200, "successes2": 1000 * rate, "n2": 1000}
    found = sw.bayes_factor(sw.TwoProportions(), **counts)
    assert found.summary().data()["estimate"] is None
    assert "no estimate" in found.summary().methods
    assert "median" not in found.summary().methods


def test_a_study_names_the_groups_of_summary_statistics():
    study = sw.Study(GREATER, treatment="drug", control="placebo")
    assert "higher for placebo" in str(sw.bayes_factor(study, t=-1, n=20))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            "two-sample-t --treatment drug --control placebo",
            "mean of drug is above that of placebo",
        ),
        ("proportions --treatment drug --control placebo", "in drug is above that in placebo"),
        ("paired-t --x after --y before", "the mean of after − before is above 0"),
        ("paired-t --value rt --subject id --within cue=0,1", "rt (cue 0 − 1) is above 0"),
        ("z --value rt --where rt>0.2", "kept only if rt>0.2"),
    ],
)
def test_a_preregistration_uses_the_names(options, expected):
    kind, *typed = f"{options} --alternative greater --looks 20,40 --effect 0.5".split()
    texts = {option[2:]: [text] for option, text in zip(typed[::2], typed[1::2], strict=True)}
    methods = DesignRequest.from_texts(kind, texts).run().summary.methods
    assert expected in methods
    assert "group 1" not in methods


def test_the_prior_is_said_to_decide_only_if_a_conclusion_changes():
    for t, n, decides in [(2.2, 60, False), (2.76, 4000, True)]:
        found = sw.bayes_factor(sw.TwoSampleT(), t=t, n=n)
        assert found.sensitivity[4].log_bf < 0 < found.sensitivity[0.25].log_bf
        assert ("prior decides" in found.summary().methods) == decides


def test_n_is_said_of_a_named_group_when_planned_sizes_differ():
    test, rule = sw.TwoProportions(ratio=2), sw.Rule(10, 90, 10, h0=None)
    methods = sw.monitor(test, trial(0), rule, value="cured", **ARMS).summary().methods
    assert "from n = 10 to 90 in placebo" in methods
    assert "group 1" not in methods


def test_departures_are_named():
    study = sw.Study(sw.TwoSampleT(), sw.Rule(10, h0=None), value="score", **ARMS)
    assert sw.monitor(study, trial(1)).summary().data()["departures"] == []
    result = sw.monitor(study, trial(1), sw.Rule(10, h1=3, h0=None), where="score > -1")
    assert [one["setting"] for one in result.summary().data()["departures"]] == ["h1", "where"]
    assert "h1 = 3" in str(result)[:200]
    assert "h1 = 3" in result.summary().methods


def test_the_plot_follows_the_plan():
    rule = sw.Rule(10, 100, 10, h1=6, h0=None)
    path, _ = sw.monitor(GREATER, trial(0), rule, value="score", **ARMS).plot(Figure())
    assert path.lines[0].get_xdata().tolist() == [10, 20, 30, 40]
    assert (path.get_xlabel(), path.get_xlim()[1] > 100) == ("n per group", True)
    threshold = next(line for line in path.lines if line.get_label() == "stop for H1: BF10 ≥ 6")
    np.testing.assert_allclose(threshold.get_ydata(), math.log(6))


def test_thresholds_by_look_and_giving_up():
    rule = sw.Rule(looks=[10, 20, 40], h1=[None, 10, 10], h0=None, give_up=[None, (0, 5), None])
    result = sw.monitor(GREATER, trial(0), rule, value="score", **ARMS)
    assert (result.decision, result.stopped_at) == ("inconclusive", 20)
    assert result.to_frame().decision.tolist() == ["continue", "inconclusive", "past the stop"]
    assert "give up" in [text.get_text() for text in result.plot(Figure())[0].legend_.texts]
    assert sw.monitor(GREATER, trial(3), rule, value="score", **ARMS).stopped_at == 20


def test_a_study_lends_its_names_to_the_preregistration(tmp_path):
    test, names = sw.TwoSampleT(alternative="greater"), {"treatment": "drug", "control": "placebo"}
    found = sw.plan(sw.Study(test, effect=0.8, where="age >= 18", **names), h1=6, h0=6, step=10)
    assert "drug is above that of placebo" in found.preregistration
    assert "group 1" not in str(found)
    assert found.study.rule == found.rule
    assert sw.report(found, tmp_path / "plan.html").read_text().count("Data are kept only") == 1
    with pytest.raises(sw.InputError, match="has a rule already"):
        sw.plan(found.study)


def test_the_table_of_looks_names_the_group_that_n_counts():
    data = {"a": [1, 3, 2], "b": [4, 6, 5, 9, 7, 5]}
    result = sw.monitor(sw.TwoSampleT(ratio=2), data, sw.Rule(looks=[3]), x="a", y="b")
    assert "Planned n in a" in str(result)
