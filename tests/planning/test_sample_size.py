import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import stopwise as sw

SIZES = np.arange(1, 40_000)


def z_chance_above(bf10, effect, scale=1, sd=0):
    """Return P(BF10 ≥ bf10) at each of SIZES, from the closed-form critical mean."""
    variance = 1 + SIZES * scale**2
    square = np.maximum(2 * variance * np.log(bf10 * np.sqrt(variance)), 0)
    critical = np.sqrt(square) / (SIZES * scale)
    mean = stats.norm(effect, np.sqrt(1 / SIZES + sd**2))
    return mean.sf(critical) + mean.cdf(-critical)


def test_the_published_case():
    n = sw.sample_size(sw.TwoSampleT(alternative="greater"), effect=0.5, power=0.95, h1=6)
    assert (n, type(n)) == (144, int)


@given(st.floats(0.05, 2), st.floats(0.1, 3), st.floats(0.5, 0.99), st.sampled_from([3, 10, 100]))
def test_agrees_with_the_closed_form(effect, scale, power, h1):
    expected = SIZES[z_chance_above(h1, effect, scale) >= power][0]
    assert sw.sample_size(sw.ZTest(sw.Normal(0, scale)), effect, power, h1=h1) == expected


def test_under_a_design_prior():
    expected = SIZES[z_chance_above(10, 0.4, sd=0.15) >= 0.9][0]
    assert sw.sample_size(sw.ZTest(), sw.Normal(0.4, 0.15), 0.9) == expected


def test_for_h0():
    expected = SIZES[1 - z_chance_above(1 / 6, 0) >= 0.8][0]
    assert sw.sample_size(sw.ZTest(), 0, 0.8, h0=6) == expected


def test_finds_a_hump_that_doubling_would_skip():
    chance = 1 - z_chance_above(1 / 3, 0.08)
    power = chance.max() - 2e-4
    assert chance[2 ** np.arange(15) - 1].max() < power
    assert sw.sample_size(sw.ZTest(), 0.08, power, h0=3) == SIZES[chance >= power][0]


@pytest.mark.parametrize(
    ("null", "effect", "power", "h1", "h0"),
    [
        (0.5, 0.7, 0.8, 10, None),
        (0.5, 0.62, 0.9, 3, None),
        (0.02, 0.08, 0.8, 6, None),
        (0.9, 0.7, 0.99, 10, None),
        (0.5, 0.5, 0.8, None, 6),
        (0.02, 0.02, 0.9, None, 3),
        (0.5, 0.53, 0.8, 10, None),
    ],
)
def test_power_with_counts_stays_above_the_target(null, effect, power, h1, h0):
    def chance(n):
        k = np.arange(n + 1)
        bf10 = 1 / (n + 1) / np.maximum(stats.binom.pmf(k, n, null), 1e-300)
        return stats.binom.pmf(k, n, effect) @ (bf10 >= h1 if h1 else 1 / bf10 >= h0)

    n = sw.sample_size(sw.Binomial(null=null), effect, power, h1=h1, h0=h0)
    assert chance(n - 1) < power
    assert min(map(chance, range(n, n + min(n + 50, 600)))) >= power


@pytest.mark.parametrize(
    ("test", "effect"),
    [
        (sw.Correlation(alternative="less"), -0.4),
        (sw.TwoSampleT(ratio=1.5), 0.6),
        (sw.TwoProportions(), 1.5),
        (sw.Regression(2), 0.4),
        (sw.Anova(3), 0.4),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_every_test(test, effect):
    fixed = sw.fixed_design(test, effect, 0.8)
    before, at = (sw.design(test, sw.Rule(n, n), effect).p_h1 for n in (fixed.n - 1, fixed.n))
    assert before < 0.8 <= at == pytest.approx(fixed.power, abs=1e-5)


def test_power_that_equals_the_target_is_enough():
    # In exact fractions it is 793/2048 at n = 12, and 1/2 at 13, 15, 17 and 19.
    assert sw.sample_size(sw.Binomial(alternative="greater"), 0.5, 0.5, h0=3) == 13


def test_an_unreachable_power_reports_the_best():
    best = (1 - z_chance_above(1 / 3, 0.2)).max()
    with pytest.raises(
        sw.InputError, match=f"The most is {best // 1e-4 / 1e4}, at n = .* Lower `power`"
    ):
        sw.sample_size(sw.ZTest(), 0.2, 0.9, h0=3)


@pytest.mark.parametrize(
    ("given_", "argument"),
    [
        ({"power": 80}, "power"),
        ({"power": 1}, "power"),
        ({"effect": 0}, "effect"),
        ({"effect": -0.5}, "effect"),
        ({"effect": [0.2, 0.5]}, "effect"),
        ({"effect": None}, "effect"),
        ({"h1": 0.1}, "h1"),
        ({"h1": 6, "h0": 6}, "h0"),
    ],
)
def test_bad_input(given_, argument):
    with pytest.raises(sw.InputError) as error:
        sw.sample_size(sw.OneSampleT(alternative="greater"), **({"effect": 0.5} | given_))
    assert error.value.argument == argument


def test_a_base_rate_belongs_to_the_truth():
    test, rare = sw.TwoProportions(), sw.TwoProportions(base_rate=0.1)
    assert sw.sample_size(test, 1.5, base_rate=0.1) == sw.sample_size(rare, 1.5)
    assert sw.catch_up(test, 0.3, base_rate=0.1).test == rare
    assert sw.audit(test, sw.Rule(looks=[20]), base_rate=0.1).test == rare
    assert sw.plan(test, 4, step=50, base_rate=0.1).test == rare
    with pytest.raises(sw.InputError, match="no `base_rate`"):
        sw.sample_size(sw.ZTest(), 0.5, base_rate=0.1)
