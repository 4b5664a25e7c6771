import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import stopwise as sw

SIDES = st.sampled_from(["two-sided", "greater", "less"])
SCALES = st.floats(0.2, 1.5)
SHIFTS = st.floats(-0.5, 0.5)
RATIOS = st.sampled_from([1, 0.5, 1.5])
LOCATION_PRIORS = st.one_of(
    st.builds(sw.Cauchy, st.just(0), SCALES),
    st.builds(sw.Normal, SHIFTS, SCALES),
    st.builds(sw.StudentT, SHIFTS, SCALES, st.floats(1, 10)),
    st.builds(sw.NormalMoment, SCALES),
)
SHAPES = st.floats(0.5, 5)
TESTS = {
    "z": st.builds(sw.ZTest, LOCATION_PRIORS, SIDES, st.floats(0.5, 2)),
    "one-sample-t": st.builds(sw.OneSampleT, LOCATION_PRIORS, SIDES, st.floats(-5, 5)),
    "paired-t": st.builds(sw.PairedT, st.builds(sw.Point, st.floats(0.2, 1))),
    "two-sample-t": st.builds(sw.TwoSampleT, LOCATION_PRIORS, SIDES, RATIOS),
    "correlation": st.builds(sw.Correlation, st.builds(sw.StretchedBeta, SCALES), SIDES),
    "binomial": st.builds(
        sw.Binomial, st.builds(sw.Beta, SHAPES, SHAPES), SIDES, st.floats(0.2, 0.8)
    ),
    "proportions": st.builds(
        sw.TwoProportions, st.builds(sw.Normal, SHIFTS, SCALES), SIDES, RATIOS, st.floats(0.1, 0.9)
    ),
    "regression": st.builds(sw.Regression, st.integers(1, 4), SCALES),
    "covariates": st.builds(sw.Regression, st.integers(1, 3), SCALES, st.integers(1, 3)),
    "anova": st.builds(sw.Anova, st.integers(2, 5), SCALES),
}


@st.composite
def rules(draw, first):
    gaps = draw(st.lists(st.integers(1, 9), max_size=6))
    looks = np.cumsum([first + draw(st.integers(0, 15)), *gaps])
    h1, h0 = draw(st.floats(1.5, 12)), draw(st.floats(1.3, 5))
    h1, h0 = draw(st.sampled_from([(h1, h0), (h1, h0), (h1, None), (None, h0)]))
    return sw.Rule(looks=looks, h1=h1, h0=h0)


def cumulative(result):
    """The distribution over every way in which a study can end."""
    return np.concatenate([result.stop_h1, result.stop_h0, result.undecided], axis=-1).cumsum(-1)


def assert_agree(first, second):
    """Allow five standard errors at each point of the distribution."""
    p, q = cumulative(first), cumulative(second)
    weight = sum(1 / result.studies for result in (first, second) if result.studies)
    middle = np.clip((p + q) / 2, 0, 1)
    assert (abs(p - q) <= 5 * np.sqrt(middle * (1 - middle) * weight) + 5 * weight).all()


@pytest.mark.parametrize("name", TESTS)
@settings(max_examples=6)
@given(st.data())
def test_the_engines_and_raw_data_agree_on_random_designs(name, data):
    test = data.draw(TESTS[name])
    rule = data.draw(rules(test.model.min_n))
    effect = test.null_effect + data.draw(st.floats(-2, 4)) * (test.small_effect - test.null_effect)
    effect = np.clip(effect, *test.model.effect_range)
    results = [
        sw.design(test, rule, effect, studies=5000, seed=1),
        sw.simulate(test, rule, effect, studies=20_000, seed=2),
        sw.simulate(test, rule, effect, data=sw.RawData(), studies=4000, seed=3),
    ]
    for index, result in enumerate(results):
        assert_agree(result, results[index - 1])
        assert cumulative(result)[-1] == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("prior", [sw.Normal(0.5, 0.1), stats.gamma(2, scale=0.2), sw.Point(0.3)])
def test_design_priors_agree_with_the_exact_engine(prior):
    design = sw.TwoSampleT(alternative="greater"), sw.Rule(40, 100, step=10, h1=30, h0=6), prior
    result = sw.simulate(*design, studies=40_000, seed=1)
    assert_agree(result, sw.design(*design))
    assert np.shape(result.p_h1) == ()
    assert result.effect is prior


def test_an_open_ended_rule_runs_until_every_study_has_stopped():
    design = sw.OneSampleT(), sw.Rule(2, h1=3, h0=3), 0.2
    result, exact = sw.simulate(*design, studies=40_000, seed=1), sw.design(*design)
    assert result.p_inconclusive == 0
    assert result.n_distribution[-1] > 0
    assert not result.expected_n_is_lower_bound
    assert result.p_h0 == pytest.approx(exact.p_h0, abs=4 * result.error)
    assert result.expected_n == pytest.approx(exact.expected_n, rel=0.02)


def test_studies_still_running_at_the_horizon_are_inconclusive():
    result = sw.simulate(sw.ZTest(), sw.Rule(1, h0=None), 0, studies=200, seed=1)
    assert result.p_inconclusive > 0.8
    assert result.expected_n_is_lower_bound


RULE = sw.Rule(10, 40, step=10, h0=3)


def test_fields_take_the_shape_of_the_effects():
    result = sw.simulate(sw.OneSampleT(), RULE, [[0, 0.2, 0.4], [1, 2, 3]], studies=50, seed=1)
    assert result.p_h1.shape == result.error.shape == result.expected_n.shape == (2, 3)
    assert result.stop_h0.shape == (2, 3, 4)
    assert (result.method, result.studies, result.seed) == ("simulation", 50, 1)


@pytest.mark.parametrize(("studies", "workers"), [(4, 2), (1, 4), (50_001, 2)])
def test_exactly_the_studies_asked_for_are_simulated(studies, workers):
    result = sw.simulate(sw.OneSampleT(), RULE, [0, 0.4], studies=studies, seed=1, workers=workers)
    counts = cumulative(result) * studies
    assert counts == pytest.approx(counts.round())
    assert counts[:, -1].round().tolist() == [studies] * 2


@pytest.mark.parametrize("data", [None, sw.RawData(skew=1, dropout=0.1)])
def test_a_seed_fixes_the_result_whatever_the_workers_and_the_other_effects(data):
    design = sw.OneSampleT(), RULE
    options = {"data": data, "studies": 1001 if data else 60_000}
    first = sw.simulate(*design, [0, 0.3], workers=2, **options)
    again = sw.simulate(*design, 0.3, seed=first.seed, workers=1, **options)
    other = sw.simulate(*design, 0.3, seed=first.seed + 1, **options)
    np.testing.assert_array_equal(cumulative(first)[1], cumulative(again))
    assert (cumulative(again) != cumulative(other)).any()


def test_the_error_is_the_spread_between_seeds():
    runs = [sw.simulate(sw.ZTest(), RULE, 0.3, studies=500, seed=seed) for seed in range(150)]
    spread = max(np.std([[run.p_h1, run.p_h0, run.p_inconclusive] for run in runs], axis=0))
    assert runs[0].error == pytest.approx(spread, rel=0.2)


def test_the_error_is_not_zero_when_every_study_ends_alike():
    result = sw.simulate(sw.OneSampleT(), RULE, 5, studies=1000, seed=1)
    assert result.p_h1 == 1
    assert stats.binom.pmf(0, 1000, 3.1 * result.error) < 0.05


def test_memory_does_not_grow_with_the_studies():
    def peak(studies):
        tracemalloc.start()
        sw.simulate(sw.ZTest(), RULE, 0.3, studies=studies, seed=1, workers=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(2_000_000) < 1.2 * peak(100_000)


@pytest.mark.parametrize(
    ("options", "argument"),
    [
        ({"studies": 0}, "studies"),
        ({"studies": 10.5}, "studies"),
        ({"studies": 1e9, "effect": [0, 1]}, "studies"),
        ({"effect": np.nan}, "effect"),
        ({"effect": []}, "effect"),
        ({"seed": -1}, "seed"),
        ({"workers": 0}, "workers"),
        ({"smallest_effect": 0}, "smallest_effect"),
        ({"rule": sw.Rule(1, 5)}, "n_min"),
        ({"test": "one-sample-t"}, "test"),
        ({"data": sw.RawData(), "studies": 1e9}, "studies"),
        ({"data": "skewed"}, "data"),
        ({"data": sw.RawData(), "rule": sw.Rule(looks=[5_000_000])}, "n_max"),
    ],
)
def test_bad_input_is_refused(options, argument):
    with pytest.raises(sw.InputError) as caught:
        sw.simulate(**{"test": sw.OneSampleT(), "rule": RULE, "effect": 0} | options)
    assert caught.value.argument == argument
