import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

import stopwise as sw
from stopwise.engines.outcomes import LOG_BF_CUTS


def forward(test, rule, effect):
    """Follow the probability of every count forwards, with no windows and no screening."""
    mass, before, stops = np.ones([1] * test.model.layout.groups), test.model.sizes(0), []
    for n in rule.schedule():
        sizes = test.model.sizes(n)
        new = np.ix_(*(np.arange(now - then + 1) for then, now in zip(before, sizes, strict=True)))
        for k, rate in zip(new, test.model.rates(effect), strict=True):
            mass = signal.convolve(mass, stats.binom.pmf(k, k.max(), rate))
        log_bf = test.log_bf(**test.model.statistics_of(np.indices(mass.shape), sizes))
        verdict = rule.verdict(log_bf)
        stops.append([mass[verdict == 1].sum(), mass[verdict == -1].sum()])
        mass, before = mass * (verdict == 0), sizes
    bins = np.digitize(log_bf + 1e-10, LOG_BF_CUTS)
    return *np.transpose(stops), np.bincount(bins.ravel(), mass.ravel(), LOG_BF_CUTS.size + 1)


def assert_agrees(test, rule, effects):
    result = sw.design(test, rule, effects)
    assert result.method == "exact"
    assert result.error.max() < 1e-7
    for i, effect in enumerate(effects):
        found = result.stop_h1[i], result.stop_h0[i], result.undecided[i]
        for part, expected in zip(found, forward(test, rule, effect), strict=True):
            assert part == pytest.approx(expected, abs=result.error[i])


@pytest.mark.parametrize(
    ("test", "rule", "effects"),
    [
        (sw.Binomial(), sw.Rule(1, 150), [0.5, 0.62, 0, 1]),
        (sw.Binomial(sw.Point(0.3), "greater", 0.2), sw.Rule(5, 200, 7, h0=None), [0.2, 0.3]),
        (sw.Binomial(null=0.01), sw.Rule(5000, 20_000, 5000, h1=None), [0.01, 0.012, 0.9]),
        (sw.Binomial(alternative="less"), sw.Rule(looks=[300_000]), [0.9, 0.497, 0.1, 0.5]),
        (sw.TwoProportions(), sw.Rule(1, 14, h1=3, h0=1.5), [0, 1, -30]),
        (sw.TwoProportions(base_rate=0.1), sw.Rule(looks=[40, 41, 150], h0=2), [0, 0.8]),
        (sw.TwoProportions(sw.Normal(0.4, 0.5), "greater", 0.4), sw.Rule(9, 99, 30, 6, 3), [0, 1]),
        (sw.TwoProportions(ratio=0.3), sw.Rule(10, 20, h1=2, h0=1.4), [0.5]),
    ],
)
def test_agrees_with_following_every_count(test, rule, effects):
    assert_agrees(test, rule, effects)


@given(
    st.sampled_from(["two-sided", "greater", "less"]),
    st.floats(0.02, 0.98),
    st.floats(0, 1),
    st.sets(st.integers(1, 3000), min_size=1, max_size=6),
    st.floats(1.5, 100),
)
def test_random_binomial_designs(alternative, null, effect, looks, threshold):
    rule = sw.Rule(looks=sorted(looks), h1=threshold, h0=threshold)
    assert_agrees(sw.Binomial(sw.Beta(2, 1), alternative, null), rule, [null, round(effect, 6)])


def test_equality_stops():
    """Three successes in three give BF10 = 2 exactly, and one in two gives 2/3."""
    assert sw.design(sw.Binomial(), sw.Rule(3, 3, h1=2), 0.5).p_h1 == pytest.approx(0.25)
    assert sw.design(sw.Binomial(), sw.Rule(2, 2, h0=1.5), 0.5).p_h0 == pytest.approx(0.5)


def test_an_open_ended_rule_is_the_gamblers_ruin():
    """Each trial doubles or halves BF10, and the walk ends 3 steps up or 2 down."""
    test = sw.Binomial(sw.Point(2 / 3), null=1 / 3)
    result = sw.design(test, sw.Rule(1, h1=8, h0=4), 0.5)
    assert result.p_h1 == pytest.approx(2 / 5, abs=1e-6)
    assert result.expected_n == pytest.approx(6, abs=1e-4)
    assert result.p_inconclusive < 1e-6


def test_a_uniform_design_prior_makes_every_count_equally_likely():
    test = sw.Binomial()
    expected = np.mean(test.log_bf(np.arange(61), 60) >= np.log(10))
    assert sw.design(test, sw.Rule(60, 60), sw.Beta(1, 1)).p_h1 == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("data", [None, sw.RawData()], ids=["sufficient statistics", "raw data"])
@pytest.mark.parametrize(
    ("test", "effect"),
    [(sw.Binomial(null=0.3), 0.4), (sw.TwoProportions(ratio=2, base_rate=0.3), 0.5)],
)
def test_agrees_with_simulation(test, effect, data):
    rule = sw.Rule(20, 120, 20, h1=5, h0=3)
    exact = sw.design(test, rule, effect)
    simulated = sw.simulate(test, rule, effect, data=data, studies=20_000, seed=1, workers=1)
    for field in ("p_h1", "p_h0", "stop_h1", "stop_h0"):
        expected = getattr(exact, field)
        assert getattr(simulated, field) == pytest.approx(expected, abs=4 * simulated.error)


def test_huge_tables_are_simulated():
    rule = sw.Rule(10**6, 5 * 10**6, 10**6)
    result = sw.design(sw.TwoProportions(), rule, [0, 0.1], studies=1000, seed=1, workers=1)
    assert result.method == "simulation"
    assert result.p_h1 == pytest.approx([0, 1], abs=0.01)
