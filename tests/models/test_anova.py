import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import log_bf_close, real_data, reference

import stopwise as sw


def sample(rows=60, groups=4):
    rng = np.random.default_rng(0)
    group = rng.integers(groups, size=rows)
    return np.round(64 * rng.normal(0.4 * group))[:, None], group


@pytest.mark.parametrize("row", reference("anova"))
def test_reference_values(row):
    test = sw.Anova(row["groups"], row["scale"])
    assert test.log_bf(f=row["f"], n=row["n"]) == log_bf_close(row["log_bf10"])


@pytest.mark.parametrize(
    ("name", "options", "test", "expected"),
    [
        ("infant_walking.csv", {"value": "Age", "group": "Group"}, sw.Anova(4), 0.939444),
        ("infant_walking.csv", {"value": "Age", "group": "Group"}, sw.Anova(4, 0.5**0.5), 0.764642),
        ("iris.sav", {"value": "Sepal.Width", "group": "Species"}, sw.Anova(3), 1.167041e14),
        (
            "datasets.xlsx",
            {"value": "weight", "group": "feed", "sheet": "chickwts"},
            sw.Anova(6),
            1.40679e7,
        ),
    ],
)
def test_real_studies(name, options, test, expected):
    assert sw.monitor(test, real_data(name), **options).log_bf == log_bf_close(np.log(expected))


@given(st.floats(0, 100), st.integers(1, 10**6), st.integers(2, 10**6), st.floats(0.01, 10))
def test_two_groups_give_the_t_test(t, n, n2, scale):
    expected = sw.TwoSampleT(sw.Cauchy(0, scale * 2**0.5)).log_bf(t, n, n2)
    found = sw.Anova(2, scale).log_bf(t * t, n, n2=n2, mean1=3, mean2=5)
    assert found == log_bf_close(expected)


@pytest.mark.parametrize(("f", "means"), [(4.2, (1, 7, 2)), (0, (3, 3, 3))])
def test_equal_groups_need_no_means(f, means):
    given = {f"mean{j}": mean for j, mean in enumerate(means, 1)}
    assert sw.Anova(3).log_bf(f, 9, n2=9, n3=9, **given) == log_bf_close(sw.Anova(3).log_bf(f, 9))


def test_summaries_and_p_values_agree_with_scipy():
    (values, group), test = sample(), sw.Anova(4)
    ends = np.array([25, 60])
    found = test.model.summarise(values, group, ends)
    expected = [stats.f_oneway(*(values[:n, 0][group[:n] == j] for j in range(4))) for n in ends]
    assert found["f"] == pytest.approx([each.statistic for each in expected])
    assert test.p_value(**found) == pytest.approx([each.pvalue for each in expected])


def test_offsets_and_the_order_of_groups_change_nothing():
    (values, group), test, ends = sample(600), sw.Anova(4), np.arange(1, 601)
    expected = test.trajectory(values, group, ends)
    assert np.isfinite(expected[20:]).all()
    found = test.trajectory(values + 2.0**45, (group + 1) % 4, ends)
    assert found == pytest.approx(expected, abs=1e-8, nan_ok=True)


def test_there_is_no_bayes_factor_without_every_group_and_some_variance():
    values, group = np.c_[[0.1, 0.2, 0.1, 0.7, 0.7, 0.9]], np.array([0, 1, 0, 2, 2, 1])
    found = sw.Anova(3).trajectory(values, group, np.arange(1, 7))
    assert np.isnan(found).tolist() == [True] * 5 + [False]


def test_an_observed_effect_is_cohens_f():
    means = np.array([-1, 0, 1]) * 0.3 / np.std([-1, 0, 1])
    assert sw.Anova(3).model.observed(0.3, 20)["f"] == pytest.approx(20 * means.var(ddof=1))


def test_effects_drawn_from_the_prior_are_calibrated():
    """P(BF10 < 1 | H1) = E[BF10 · 1{BF10 < 1} | H0]."""
    test, rng = sw.Anova(4), np.random.default_rng(0)
    real, null = (
        test.log_bf(**test.model.advance(rng, effect, None, 0, 10)[1])
        for effect in (test.draw_effects(rng, 40_000), np.zeros(40_000))
    )
    assert np.mean(real < 0) == pytest.approx(np.mean(np.exp(null) * (null < 0)), abs=0.01)


@pytest.mark.parametrize(
    ("call", "argument", "words"),
    [
        (lambda: sw.Anova(3).log_bf(-1, 10), "f", "at least 0"),
        (lambda: sw.Anova(3).log_bf(2, 1), "n", "at least 2"),
        (lambda: sw.Anova(2).log_bf(2, 5, n2=6), "mean1", "missing"),
        (lambda: sw.Anova(2).log_bf(2, 5, n2=6, n3=1, mean1=0, mean2=1), "n3", "unknown"),
        (lambda: sw.Anova(2).log_bf(2, 1, n2=1, mean1=0, mean2=1), "n", "2 values"),
        (lambda: sw.Anova(2).log_bf(2, 5, n2=6, mean1=1, mean2=1), "f", "means are equal"),
        (lambda: sw.Anova(1), "groups", "at least 2"),
        (lambda: sw.Anova(101), "groups", "at most 100"),
        (lambda: sw.Anova(3, -1), "scale", "above 0"),
    ],
)
def test_bad_input(call, argument, words):
    with pytest.raises(sw.InputError, match=words) as caught:
        call()
    assert caught.value.argument == argument


def test_the_p_value_and_the_draws_check_their_input():
    assert sw.Anova(3).p_value([2], [10]) == pytest.approx([0.15489163])
    with pytest.raises(sw.InputError, match="`f` must be at least 0"):
        sw.Anova(3).p_value(-1, 10)
    with pytest.raises(sw.InputError, match="sigma"):
        sw.Anova(3).model.draw(np.random.default_rng(1), np.zeros(1), np.arange(3), sigma=0)
