"""Forecasts, and estimates that allow for the stop."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from scipy import integrate, optimize, stats

import stopwise as sw
from stopwise.cli.main import main
from stopwise.engines.choice import exact_engine

TWO, RULE = sw.TwoSampleT(), sw.Rule(20, 160, 20, h0=4)


def sample(d, n=60):
    """Simulated data in two alternating groups, with exactly this Cohen's d."""
    a, b = stats.zscore(np.random.default_rng(5).normal(size=(2, n)), axis=1, ddof=1)
    return {"g": ["a", "b"] * n, "y": np.ravel([a + d, b], order="F")}


def monitor(data, rule=RULE, **options):
    return sw.monitor(sw.Study(TWO, rule, effect=0.5, value="y", group="g"), data, **options)


def test_a_forecast_is_the_design_from_the_data_so_far():
    data = {key: column[:-3] for key, column in sample(0.42, 66).items()}
    result = monitor(data)
    found, start = result.forecast, result.evidence.statistics
    assert (result.decision, result.adjusted, start["n"], start["n2"]) == ("continue", None, 65, 64)
    for each, effect in ((found.under_h0, 0), (found.under_effect, 0.5)):
        expected = sw.design(TWO, RULE, effect, start=start)
        assert each.stop_h1 == pytest.approx(expected.stop_h1, abs=1e-6)
        assert found.to_come(each) == pytest.approx(2 * expected.expected_n - 129, abs=1e-3)
    assert "Forecast by n = 160 per group" in " ".join(result.summary().sentences)


def test_a_look_that_waits_for_group_2_is_still_to_come():
    data = sample(0.42, 62)
    kept = [row for row in range(124) if row < 116 or row % 2 == 0]
    result = monitor({key: np.take(column, kept) for key, column in data.items()})
    assert result.forecast.under_h0.looks[0] == result.next_look == 60


@pytest.mark.parametrize(
    ("test", "start"),
    [
        (TWO, {"t": 2.2, "n": 60}),
        (sw.Anova(3), {"f": 4, "n": 60}),
        (sw.Binomial(), {"successes": 37, "n": 60}),
    ],
)
def test_the_posterior_forecast_is_that_of_h0_weighted_by_the_bayes_factor(test, start):
    """P(data to come | H1) = P(data to come | H0) · BF10 then / BF10 now."""
    rule, model, rng = sw.Rule(looks=[60, 80]), test.model, np.random.default_rng(3)
    null = np.full(200_000, test.null_effect)
    later = model.advance(rng, null, model.resume(rng, null, start), 60, 80)[1]
    log_bf = test.log_bf(**later)
    expected = np.mean(np.exp(log_bf - test.log_bf(**start)) * (log_bf < np.log(10)))
    found = sw.forecast(test, rule, **start)
    assert 1 - found.under_h1.p_h1 == pytest.approx(expected, abs=0.01)
    odds = np.exp(test.log_bf(**start))
    mixed = (odds * found.under_h1.p_h1 + found.under_h0.p_h1) / (1 + odds)
    assert found.overall.p_h1 == pytest.approx(mixed)


def test_what_if_we_can_afford_60_more():
    ended = replace(RULE, n_max=60)
    assert monitor(sample(0.42), ended).forecast is None
    result = monitor(sample(0.42), ended, more=60)
    assert (result.decision, result.forecast.under_h0.looks.tolist()) == (
        "inconclusive",
        [80, 100, 120],
    )
    assert any("departs from the plan" in text for text in result.summary().cautions)
    by_look = sw.Rule(looks=[30, 60], h1=[30, 6], give_up=[(0.2, 0.3), None]).ending_at(100)
    assert (by_look.looks, by_look.h1) == ((30, 60, 90, 100), (30, 6, 6, 6))
    for options, message in (
        ({"more": 0}, "at least 1"),
        ({"more": 9, "rule": None}, "needs a rule"),
    ):
        with pytest.raises(sw.InputError, match=message):
            monitor(sample(0.42), **options)


def test_an_open_ended_rule_is_forecast_for_a_stated_number_of_looks():
    found = sw.forecast(sw.Binomial(), sw.Rule(20), successes=30, n=50)
    assert not found.complete
    assert "for the next 250 looks (up to n = 300)" in found.summary().sentences[0]


def test_unequal_groups_of_an_anova_are_forecast_from_equal_ones():
    data = {"g": np.tile(["a", "b", "c"], 21)[:-1], "y": np.random.default_rng(1).normal(size=62)}
    result = sw.monitor(sw.Anova(3), data, sw.Rule(30, 50, 10), value="y", group="g")
    assert result.forecast.start.sizes == (20, 20, 20)
    assert "The forecast uses the first 20 of each group." in result.notes


def test_one_look_needs_no_adjustment():
    found = sw.adjusted_estimate(sw.OneSampleT(), sw.Rule(12, 12), t=2.5, n=12, level=0.9)
    shifts = [
        optimize.brentq(lambda x, p=p: stats.nct.sf(2.5, 11, x) - p, -5, 9)
        for p in (0.05, 0.5, 0.95)
    ]
    assert [found.lower, found.median, found.upper] == pytest.approx(
        np.divide(shifts, 12**0.5), abs=1e-5
    )
    counts = sw.adjusted_estimate(sw.Binomial(), sw.Rule(20, 20), successes=15, n=20)
    interval = stats.binomtest(15, 20).proportion_ci()
    assert (counts.lower, counts.upper) == pytest.approx(tuple(interval), abs=1e-5)


def test_two_looks_by_direct_integration():
    test, rule = sw.ZTest(alternative="greater"), sw.Rule(looks=[20, 50], h0=3)
    found, edges = (
        sw.adjusted_estimate(test, rule, mean=0.42, n=50),
        sw.design(test, rule, 0).boundaries,
    )
    low, high = edges.h0_upper[0], edges.h1_upper[0]

    def exceeding(effect):
        first = stats.norm(effect, 20**-0.5)
        later = integrate.quad(
            lambda x: first.pdf(x) * stats.norm.sf(21 - 20 * x, 30 * effect, 30**0.5), low, high
        )
        return first.sf(high) + later[0]

    chances = [exceeding(effect) for effect in (found.lower, found.median, found.upper)]
    assert chances == pytest.approx([0.025, 0.5, 0.975], abs=1e-5)


def ends_of_studies(test, rule, effect, studies):
    """Yield the statistics at which studies of raw data end."""
    model, looks = test.model, rule.schedule()
    group = np.tile(range(model.layout.groups), looks[-1])
    values = model.draw(np.random.default_rng(7), np.full(studies, effect), group)
    rows = looks * model.layout.groups
    log_bf = test.trajectory(values, group, rows)
    ended = rule.verdict(log_bf, looks) != 0
    ended[:, -1] = True
    for study, end in zip(values, rows[ended.argmax(axis=1)], strict=True):
        yield model.statistics_of_sample(study[:end], group[:end])


def test_the_interval_covers_and_the_estimate_is_median_unbiased():
    rule = sw.Rule(10, 40, 10, h1=3, h0=3, give_up=[None, (0.4, 0.7), None, None])
    ends = ends_of_studies(sw.OneSampleT(), rule, 0.3, 200)
    found = [sw.adjusted_estimate(sw.OneSampleT(), rule, level=0.8, **end) for end in ends]
    above = np.mean([[x.lower > 0.3, x.median > 0.3, x.upper > 0.3] for x in found], axis=0)
    assert above == pytest.approx([0.1, 0.5, 0.9], abs=0.06)


@pytest.mark.parametrize(
    ("test", "effect"),
    [(TWO, 0.2), (sw.Correlation(), 0.2), (sw.Anova(3), 0.2), (sw.Binomial(), 0.6)],
)
def test_the_chance_of_a_larger_estimate_is_that_of_raw_data(test, effect):
    rule = sw.Rule(20, 80, 20, h1=5, h0=5)
    observed = [
        test.model.observed_effect(end) for end in ends_of_studies(test, rule, effect, 3000)
    ]
    for value in np.quantile(observed, [0.025, 0.5, 0.975], method="lower"):
        at_least, _ = exact_engine(test, rule).exceeding(np.array([effect]), value)
        share = np.mean(observed >= value)
        assert at_least[0] == pytest.approx(share, abs=4 * np.sqrt(share * (1 - share) / 3000))


def test_monitor_adds_the_adjusted_estimate_of_the_look_that_stopped():
    result = monitor(sample(0.7))
    expected = sw.adjusted_estimate(TWO, RULE, **result.evidence_at_end.statistics)
    assert (result.stopped_at, result.forecast) == (40, None)
    assert result.summary().data()["adjusted"]["median"] == expected.median < expected.observed
    assert "median-unbiased" in result.summary().methods


@pytest.mark.parametrize(
    ("test", "statistics", "message"),
    [
        (TWO, {"t": 2.1, "n": 40}, "would not have stopped at n = 40: BF10 is 1.538"),
        (TWO, {"t": 3.5, "n": 41}, "no look at n = 41"),
        (TWO, {"t": 3.5, "n": 10}, "no look at n = 10"),
        (TWO, {"t": 3.5, "n": 200}, "no look at n = 200"),
        (TWO, {"t": 3.5, "n": 40, "n2": 90}, "far from the planned sizes"),
        (TWO, {"t": 3.5, "n": 40, "level": 95}, "`level` must be"),
        (TWO, {"n": 40}, "`t`"),
        (sw.Regression(3), {"r2": 0.6, "n": 40}, "needs an exact design"),
        (sw.TwoProportions(), {"successes1": 1, "n1": 40, "successes2": 19, "n2": 40}, "needs 5"),
    ],
)
def test_bad_requests_for_an_estimate(test, statistics, message):
    with pytest.raises(sw.InputError, match=message):
        sw.adjusted_estimate(test, RULE, **statistics)


def test_results_print_and_plot():
    for result in (
        sw.forecast(TWO, RULE, [0.3, 0.5], t=2, n=60),
        sw.adjusted_estimate(TWO, RULE, t=3.1, n=40),
    ):
        assert "n = " in str(result)
        assert result.plot(Figure())[0].get_xlabel()


def test_on_the_command_line():
    def run(command):
        rule = "two-sample-t --n-min 20 --n-max 160 --step 20 --h0 4 --json"
        name, *options = command.split()
        return json.loads(CliRunner().invoke(main, [name, *rule.split(), *options]).stdout)

    found = run("adjusted-estimate --t 3.1 --n 40")
    assert found["median"] == sw.adjusted_estimate(TWO, RULE, t=3.1, n=40).median
    found = run("design --start t=2.18,n=60 --effect 0.3")
    assert found["results"][0]["p_h1"] == pytest.approx(0.5811, abs=1e-4)
    assert found["start"] == {"t": 2.18, "n": 60}
