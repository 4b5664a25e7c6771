import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import stopwise as sw
from stopwise.engines.studies import Rows

RULE = sw.Rule(10, 40, step=10, h0=3)


def sample(data, test, effect=0.0, rows=400_000):
    group = np.arange(rows) % test.model.layout.groups
    return data.draw(test, np.random.default_rng(1), np.array([effect]), group)[0], group


@pytest.mark.parametrize("skew", [-1.5, 0.5, 2])
def test_skewed_noise_has_that_skewness_and_keeps_the_effect(skew):
    x, _ = sample(sw.RawData(skew=skew), sw.OneSampleT(null=3), 0.5)
    assert (x.mean(), x.std()) == pytest.approx((3.5, 1), abs=0.01)
    assert stats.skew(x[:, 0]) == pytest.approx(skew, abs=0.06)


def test_heavy_tails_are_students_t_with_variance_one():
    x, _ = sample(sw.RawData(tail_df=3), sw.ZTest(sigma=2), rows=50_000)
    assert stats.kstest(x[:, 0], stats.t(3, scale=2 / np.sqrt(3)).cdf).pvalue > 0.001


def test_unequal_variances_keep_the_mean_variance_and_the_difference():
    x, group = sample(sw.RawData(sd_ratio=3), sw.TwoSampleT(), 0.5)
    first, second = x[group == 0], x[group == 1]
    assert (first.var(), second.var()) == pytest.approx((0.2, 1.8), rel=0.015)
    assert first.mean() - second.mean() == pytest.approx(0.5, abs=0.015)


def test_departures_keep_a_correlation():
    x, _ = sample(sw.RawData(skew=2, tail_df=12), sw.Correlation(), 0.4)
    assert np.corrcoef(x.T)[0, 1] == pytest.approx(0.4, abs=0.01)
    assert stats.skew(x).min() > 1


@pytest.mark.parametrize("test", [sw.Anova(3), sw.Regression(2, covariates=1), sw.PairedT()])
def test_every_continuous_test_takes_skewed_noise(test):
    x, _ = sample(sw.RawData(skew=2), test, rows=60_000)
    assert stats.skew(x[:, -1]) > 1


def test_unequal_variances_match_an_independent_simulation():
    test, rule = sw.TwoSampleT(ratio=3), sw.Rule(looks=[10], h1=3, h0=2)
    rng = np.random.default_rng(2)
    t = stats.ttest_ind(rng.normal(0, 3, (10, 20_000)), rng.normal(0, 1, (30, 20_000))).statistic
    expected = np.mean(test.log_bf(t, 10) >= np.log(3))
    result = sw.simulate(test, rule, 0, data=sw.RawData(sd_ratio=1 / 3), studies=20_000, seed=1)
    assert result.p_h1 == pytest.approx(expected, abs=0.012)
    assert result.p_h1 > 5 * sw.design(test, rule, 0).p_h1


@pytest.mark.parametrize(("test", "effect"), [(sw.OneSampleT(), 0.6), (sw.Binomial(), 0.8)])
def test_dropout_mixes_the_exact_designs_of_the_sizes_that_remain(test, effect):
    sizes = np.arange(test.model.min_n, 21)
    exact = [sw.design(test, sw.Rule(looks=[n], h1=3), effect).p_h1 for n in sizes]
    rule, data = sw.Rule(looks=[20], h1=3), sw.RawData(dropout=0.4)
    result = sw.simulate(test, rule, effect, data=data, studies=4000, seed=1)
    assert result.p_h1 == pytest.approx(stats.binom.pmf(sizes, 20, 0.6) @ exact, abs=0.03)
    assert result.p_h1 < exact[-1] - 0.1


@pytest.mark.parametrize(
    "test",
    [sw.TwoSampleT(), sw.Correlation(), sw.TwoProportions(), sw.Anova(3), sw.Regression(2)],
    ids=lambda test: test.name,
)
def test_studies_that_lose_nearly_everyone_are_inconclusive(test):
    rule = sw.Rule(5, 12, h1=100, h0=100)
    result = sw.simulate(test, rule, 0, data=sw.RawData(dropout=0.9), studies=100, seed=1)
    assert result.p_inconclusive > 0.95


def test_a_function_draws_whole_studies():
    def normal(rng, effect, group):
        return 100 + 15 * (rng.standard_normal(len(group)) + effect * (group == 0))

    design = sw.TwoSampleT(alternative="greater", ratio=1.5), RULE, [0, 0.5]
    result, exact = sw.simulate(*design, data=normal, studies=5000, seed=1), sw.design(*design)
    assert (abs(result.p_h1 - exact.p_h1) < 4 * result.error).all()
    assert (abs(result.p_h0 - exact.p_h0) < 4 * result.error).all()
    assert "normal()" in str(result)


def test_losing_the_worst_outcomes_of_one_group_fakes_an_effect():
    def selective(rng, effect, group):
        x = rng.standard_normal(len(group))
        return np.where((group == 0) & (x < -0.5), np.nan, x)

    result = sw.simulate(sw.TwoSampleT(), RULE, 0, data=selective, studies=500, seed=1)
    assert result.p_h1 > 0.1


def test_the_warning_about_small_effects_uses_the_same_truth():
    options = {"data": sw.RawData(skew=3), "studies": 1000, "seed": 1}
    result = sw.simulate(sw.OneSampleT(), RULE, [0, 0.2], **options)
    assert result.at_small_effect.p_h0 == result.p_h0[1]


@given(st.sampled_from([1, 0.3, 2.5]), st.lists(st.integers(1, 20), min_size=1, max_size=8))
def test_groups_have_their_planned_sizes_at_every_look(ratio, gaps):
    test, looks = sw.TwoSampleT(ratio=ratio), np.cumsum(gaps)
    rows = Rows.planned(test, looks)
    found = [np.bincount(rows.group[:end], minlength=2) for end in rows.ends]
    np.testing.assert_array_equal(np.transpose(found), test.model.sizes(looks))


@pytest.mark.parametrize(
    "departure", [{"skew": 50}, {"tail_df": 2}, {"sd_ratio": 0}, {"dropout": 20}, {"skew": None}]
)
def test_impossible_departures_are_refused(departure):
    with pytest.raises(sw.InputError, match=f"`{next(iter(departure))}`"):
        sw.RawData(**departure)


@pytest.mark.parametrize(
    ("test", "data", "message"),
    [
        (sw.OneSampleT(), sw.RawData(sd_ratio=2), "`sd_ratio` needs groups"),
        (sw.TwoProportions(), sw.RawData(sd_ratio=2), "`sd_ratio` changes normal noise"),
        (sw.Binomial(), sw.RawData(skew=1), "`skew` changes normal noise"),
        (sw.OneSampleT(), lambda rng, n: 0, r"function\(rng, effect, group\)"),
        (sw.OneSampleT(), lambda *_: np.ones(3), r"the shape \(40,\)"),
        (sw.Correlation(), lambda *_: np.ones(40), r"the shape \(40, 2\)"),
        (sw.OneSampleT(), lambda *_: "text", "must return numbers"),
        (sw.OneSampleT(), lambda *_: np.full(40, np.inf), "infinite"),
        (sw.Binomial(), lambda *_: np.full(40, 2), "0 or 1"),
    ],
)
def test_a_truth_that_does_not_fit_the_test_is_refused(test, data, message):
    with pytest.raises(sw.InputError, match=message):
        sw.simulate(test, RULE, 0.5, data=data, studies=10)


@pytest.mark.parametrize(
    "test", [sw.OneSampleT(), sw.TwoSampleT(ratio=2), sw.ZTest(), sw.Anova(3)], ids=lambda t: t.name
)
def test_skipping_missing_rows_equals_leaving_them_out(test):
    rng, group = np.random.default_rng(2), np.arange(30) % test.model.layout.groups
    values, ends = sw.RawData(dropout=0.4).draw(test, rng, np.zeros(20), group), np.arange(1, 31)
    for study, found in zip(values, test.trajectory(values, group, ends), strict=True):
        kept = ~np.isnan(study[:, 0])
        alone = test.trajectory(study[kept], group[kept], np.arange(1, kept.sum() + 1))
        assert found == pytest.approx(np.append(np.nan, alone)[kept.cumsum()], nan_ok=True)


@pytest.mark.parametrize("settings", [{}, {"variances": "unequal"}, {"covariates": 1}])
def test_a_study_that_lost_a_whole_group_does_not_give_up(settings):
    test, rule = sw.TwoSampleT(**settings), sw.Rule(looks=[4, 20], give_up_below=[0, None])

    def data(rng, effect, group):
        values = test.model.draw(rng, np.array([effect]), group)[0]
        values[:8][group[:8] == 1] = np.nan
        return values

    result = sw.simulate(test, rule, -3, data=data, studies=20, seed=1)
    assert (result.p_gave_up, result.p_h1, result.expected_n) == (0, 1, 20)
