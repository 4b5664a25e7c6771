import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import stopwise as sw
from stopwise.rule import GAVE_UP, H0, H1

RULE = sw.Rule(
    looks=[20, 40, 60, 80],
    h1=[None, 20, 10, 6],
    h0=[3, 5, None, 4],
    give_up=[None, (0.3, 0.7), (0, 1), None],
)


def by_hand(test, rule, effect, studies):
    """Draw every observation, and apply the rule to each look's Bayes factor."""
    model, looks, rng = test.model, rule.schedule(), np.random.default_rng(0)
    group = np.tile(range(model.layout.groups), looks[-1])
    values = model.draw(rng, np.full(studies, effect), group)
    verdicts = rule.verdict(test.trajectory(values, group, looks * model.layout.groups), looks)
    verdicts[:, 1:] *= np.cumsum(verdicts != 0, axis=1)[:, :-1] == 0
    return np.array([(verdicts == stop).mean(axis=0) for stop in (H1, H0, GAVE_UP)])


@pytest.mark.parametrize(
    ("test", "effect"),
    [
        (sw.ZTest(sw.Normal(0.2, 0.5)), 0.2),
        (sw.TwoSampleT(), 0.4),
        (sw.OneSampleT(alternative="less"), -0.2),
        (sw.Correlation(), 0.25),
        (sw.Anova(3), 0.2),
        (sw.Binomial(), 0.62),
        (sw.TwoProportions(), 0.6),
    ],
    ids=lambda x: getattr(x, "name", ""),
)
def test_every_engine_follows_the_bounds_of_each_look(test, effect):
    exact = sw.design(test, RULE, effect)
    expected = np.array([exact.stop_h1, exact.stop_h0, exact.gave_up])
    assert exact.method == "exact"
    assert exact.p_inconclusive > exact.p_gave_up > 0.05
    assert exact.p_h1 + exact.p_h0 + exact.p_inconclusive == pytest.approx(1, abs=1e-5)
    assert by_hand(test, RULE, effect, 4000) == pytest.approx(expected, abs=0.03)
    for data, studies in ((None, 40_000), (sw.RawData(), 4000)):
        found = sw.simulate(test, RULE, effect, data=data, studies=studies, seed=1, workers=1)
        stops = np.array([found.stop_h1, found.stop_h0, found.gave_up])
        assert stops == pytest.approx(expected, abs=4 * found.error)
        assert found.expected_n == pytest.approx(exact.expected_n, rel=0.03)


def test_one_look_with_covariates_gives_up_where_a_simulation_does():
    test = sw.Regression(2, covariates=1, covariate_prior="jzs")
    rule = sw.Rule(looks=[60], h0=6, give_up=[(0.3, 2)])
    exact, found = sw.design(test, rule, 0.3), sw.simulate(test, rule, 0.3, studies=20_000, seed=1)
    for name in ("p_h1", "p_h0", "p_gave_up", "p_inconclusive"):
        assert getattr(exact, name) == pytest.approx(getattr(found, name), abs=4 * found.error)


def test_the_ranges_on_the_statistic_are_those_of_the_bayes_factor():
    test = sw.TwoSampleT()
    lower, upper = sw.design(test, RULE, 0).boundaries.give_up
    assert np.exp(test.log_bf(upper[:, 1], 40)) == pytest.approx([0.3, 0.7])
    assert lower[:, 1] == pytest.approx(-upper[::-1, 1])
    assert np.exp(test.log_bf(upper[:, 2], 60)) == pytest.approx([1, 1])
    assert upper[:, 0].tolist() == lower[:, 2].tolist() == [np.inf, -np.inf]


def test_giving_up_is_said_tabled_and_drawn():
    result = sw.design(sw.TwoSampleT(), RULE, 0.4)
    summary = result.summary()
    assert "20 (n = 40), 10 (n = 60) or 6 (n = 80)" in dict(summary.facts)["Stops"]
    assert "from 0.3 to 0.7 (n = 40) or up to 1 (n = 60)" in summary.methods
    assert "no evidence for H0" in summary.methods
    assert result.to_frame().p_gave_up[0] == summary.data()["results"][0]["p_gave_up"]
    assert "give up" in result.plot(Figure())[2].get_legend_handles_labels()[1]


def test_studies_that_stop_for_h1_observe_the_mean_of_a_truncated_normal():
    result = sw.design(sw.ZTest(alternative="greater"), sw.Rule(50, 50), [0, 0.2])
    cut, error = result.boundaries.h1_upper[0], 50**-0.5
    expected = stats.truncnorm.mean((cut - result.effect) / error, np.inf, result.effect, error)
    assert result.observed_at_h1 == pytest.approx(expected, abs=1e-6)
    assert result.overstatement == pytest.approx([np.nan, expected[1] / 0.2], nan_ok=True)


@pytest.mark.parametrize(
    ("test", "effect"), [(sw.TwoSampleT(), 0.2), (sw.Anova(3), 0.1), (sw.Binomial(), 0.6)]
)
def test_the_overstatement_agrees_with_simulation(test, effect):
    rule = sw.Rule(20, 200, 10)
    exact, found = sw.design(test, rule, effect), sw.simulate(test, rule, effect, seed=1, workers=1)
    assert exact.overstatement == pytest.approx(found.overstatement, rel=0.02)
    assert f"{exact.overstatement:.1f} times" in " ".join(exact.summary().cautions)


def test_one_degree_of_freedom_gives_no_mean():
    assert np.isnan(sw.design(sw.OneSampleT(), sw.Rule(2, 20, h1=3), 0.5).overstatement)


def test_one_simulated_study_makes_sense():
    summary = sw.simulate(sw.TwoSampleT(), RULE, 3, studies=1, seed=1).summary()
    assert "100% of studies stop for H1, 0% for H0" in summary.sentences[0]
    assert "Raise `studies`" in summary.cautions[-1]
