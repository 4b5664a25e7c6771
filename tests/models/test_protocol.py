"""Every test of the catalog keeps the contract of `Test`, `ScalarMeasure` and `MarkovMeasure`."""

import pickle

import numpy as np
import pytest
from scipy import integrate, stats
from support import log_bf_close

import stopwise as sw
from stopwise.catalog import TESTS, build_test, settings_of
from stopwise.evidence.measure import is_markov, is_scalar
from stopwise.evidence.variants import noisier
from stopwise.views.hypotheses import describe_prior, hypothesis

VARIANTS = [
    ("two-sample-t", {"ratio": 1.5, "alternative": "greater"}),
    ("two-sample-t", {"ratio": 0.3, "prior": "normal-moment"}),
    ("one-sample-t", {"null": 100, "prior": "student-t", "location": -0.4}),
    ("paired-t", {"prior": "point", "location": 0.5}),
    ("z", {"sigma": 15, "prior": "cauchy", "scale": 5, "alternative": "less"}),
    ("correlation", {"kappa": 0.3, "alternative": "less"}),
    ("binomial", {"null": 0.25, "alternative": "greater"}),
    ("proportions", {"ratio": 1.5, "alternative": "less"}),
    ("regression", {"predictors": 1}),
    ("regression", {"predictors": 2, "covariates": 2}),
    ("regression", {"predictors": 2, "covariates": 2, "covariate_prior": "jzs"}),
    ("regression", {"predictors": 1, "covariates": 3, "base_r2": 0.4}),
    ("contrast", {"weights": (-1, 0, 2), "alternative": "greater"}),
    ("contrast", {"weights": (-1, 0, 1), "covariates": 2, "covariate_r2": 0.5}),
    ("two-sample-t", {"ratio": 0.7, "covariates": 1, "null": 3}),
    ("two-sample-t", {"ratio": 2.5, "variances": "unequal", "sd_ratio": 0.5}),
    ("anova", {"groups": 2}),
]
REQUIRED = {"contrast": {"weights": (1, -1, -1, 1)}}
REQUIRED |= {"regression": {"predictors": 3}, "anova": {"groups": 3}}
ALL = [build_test(name, **REQUIRED.get(name, {})) for name in TESTS]
ALL += [build_test(name, **settings) for name, settings in VARIANTS]
STUDIES = 3000

every = pytest.mark.parametrize("test", ALL, ids=lambda test: test.name)
every_scalar, every_markov = (
    pytest.mark.parametrize("test", [t for t in ALL if is_kind(t)], ids=lambda t: t.name)
    for is_kind in (is_scalar, is_markov)
)


def clear_effect(test):
    return test.null_effect + 3 * (test.small_effect - test.null_effect)


def rows(test, looks):
    """Return the group of each row, and the number of rows at each look."""
    sizes = np.array([test.model.sizes(n) for n in looks])
    added = np.diff(sizes, axis=0, prepend=0)
    return np.concatenate([np.repeat(np.arange(len(a)), a) for a in added]), sizes.sum(axis=1)


def from_raw_data(test, effect, looks, studies=STUDIES, **nuisance):
    group, ends = rows(test, looks)
    values = test.model.draw(np.random.default_rng(1), np.full(studies, effect), group, **nuisance)
    assert values.shape == (studies, group.size, test.model.layout.columns)
    return values, group, ends


def from_increments(test, effect, looks, studies=STUDIES):
    rng, state = np.random.default_rng(2), None
    for start, n in zip([0, *looks], looks, strict=False):
        state, statistics = test.model.advance(rng, np.full(studies, effect), state, start, n)
        assert state.shape[-1] == studies
        yield statistics


def distribution(test, effect, n):
    """Return a grid over the window, and the distribution function on it."""
    x = np.linspace(*test.model.window(effect, n), 4001)
    density = np.exp(test.model.log_density(x, np.array(n), np.array(effect)))
    return x, integrate.cumulative_simpson(density, x=x, initial=0)


@every
def test_it_is_a_value_that_describes_itself(test):
    assert {test} == {pickle.loads(pickle.dumps(test)), build_test(test.name, **settings_of(test))}
    assert all([test.title, test.model.effect_name, hypothesis(test), describe_prior(test)])
    assert bool(test.structure.nuisance) >= bool(test.structure.group)
    assert test.model.effect_range[0] <= test.null_effect <= test.model.effect_range[1]
    assert np.sign(test.small_effect - test.null_effect) == test.direction


@every
def test_the_first_look_is_at_min_n(test):
    test.check_rule(sw.Rule(test.model.min_n))
    with pytest.raises(sw.InputError, match=r"first look|at least 1"):
        test.check_rule(sw.Rule(test.model.min_n - 1))
    (statistics,) = from_increments(test, clear_effect(test), [test.model.min_n], 50)
    assert np.isfinite(test.log_bf(**statistics)).all()


@every
def test_evidence_grows_for_the_truth(test):
    n = np.array([test.model.min_n, test.model.min_n + 0.3, 1e4, 1e6, 1e8])
    for effect, sign in (test.null_effect, -1), (clear_effect(test), 1):
        statistics = test.model.observed(effect, n)
        assert statistics.keys() <= test.statistics.keys()
        log_bf = sign * test.log_bf(**statistics)
        assert np.isfinite(log_bf).all()
        assert 0 < log_bf[-2] < log_bf[-1]


@every
def test_the_bayes_factor_broadcasts(test):
    effects, n = [test.null_effect, test.small_effect, clear_effect(test)], [20, 400]
    singly = [[test.log_bf(**test.model.observed(effect, m)) for effect in effects] for m in n]
    assert isinstance(singly[0][0], float)
    statistics = test.model.observed(np.array(effects), np.c_[n])
    assert test.log_bf(**statistics) == log_bf_close(np.array(singly))
    empty = test.model.observed(np.array([]), np.array([]))
    assert test.log_bf(**empty).shape == (0,)


@every
@pytest.mark.parametrize("bad", [np.nan, np.inf, "many"])
def test_a_bad_statistic_is_named(test, bad):
    statistics = test.model.observed(test.small_effect, 40)
    for name in statistics:
        with pytest.raises(sw.InputError) as caught:
            test.log_bf(**statistics | {name: bad})
        assert caught.value.argument == name


@every
def test_the_posterior_and_the_p_value_follow_the_data(test):
    effect = clear_effect(test)
    statistics = test.model.observed(effect, 10_000)
    assert test.p_value(**statistics) < 1e-9
    assert test.p_value(**test.model.observed(test.null_effect, 10_000)) > 0.49
    if found := test.posterior(**statistics):
        effect /= test.design_unit
        assert found.lower < effect < found.upper
        assert found.median == pytest.approx(effect, rel=0.01)


@pytest.mark.parametrize(
    "test", [t for t in ALL if hasattr(t.model, "likelihood")], ids=lambda test: test.name
)
def test_the_likelihood_is_negligible_beyond_its_reach(test):
    (statistics,) = from_increments(test, test.null_effect, [test.model.min_n], 50)
    found = test.model.likelihood(**statistics)
    peak, rows = found.peak.ravel(), np.arange(50)
    reach = np.ravel(12 * found.width if found.reach is None else found.reach)
    for way in -1, 1:
        edge = found.log_ratio(peak + way * np.minimum(reach, 300), rows)
        assert ((edge < found.log_ratio(peak, rows) - 25) | (reach > 300)).all()


@every
def test_a_wider_prior_loses_more_to_a_null_result(test):
    statistics = test.model.observed(test.null_effect, 1000)
    assert test.widened(2).log_bf(**statistics) < test.log_bf(**statistics)
    assert test.widened(1) == test


@every
def test_more_noise_is_less_evidence(test):
    effect = clear_effect(test)
    noisy, shrunk = noisier(test, 2, effect)
    assert noisy.log_bf(**noisy.model.observed(shrunk, 500)) < test.log_bf(
        **test.model.observed(effect, 500)
    )


@every
def test_effects_from_the_prior_can_be_simulated(test):
    rng = np.random.default_rng(1)
    effects = test.draw_effects(rng, 200)
    assert (test.side * (effects - test.null_effect) >= 0).all()
    group, ends = rows(test, [20])
    values = test.model.draw(rng, effects, group, **test.draw_nuisance(rng, 200))
    assert np.isfinite(test.trajectory(values, group, ends)).all()


@every
def test_a_look_sees_only_its_own_study_so_far(test):
    values, group, _ = from_raw_data(test, clear_effect(test), range(1, 13), 3)
    ends = np.arange(1, group.size + 1)
    singly = [test.trajectory(values[1, :end], group[:end], end[None])[0] for end in ends]
    assert test.trajectory(values, group, ends)[1] == pytest.approx(singly, nan_ok=True, abs=1e-8)
    assert np.isfinite(singly[-1])


@every
def test_an_invariant_test_ignores_its_nuisance_parameters(test):
    changed = {name: 7 + usual for name, usual in test.nuisance.items() if test.structure.group}
    usual, other = (from_raw_data(test, test.small_effect, [20], 5, **n) for n in ({}, changed))
    assert test.trajectory(*other) == log_bf_close(test.trajectory(*usual))


@every
def test_increments_have_the_law_of_raw_data(test):
    effect, looks = clear_effect(test), [test.model.min_n + more for more in (1, 2, 12)]
    raw = test.trajectory(*from_raw_data(test, effect, looks, 1500)).T
    quick = np.array([test.log_bf(**s) for s in from_increments(test, effect, looks, 1500)])
    for ours, theirs in zip(
        [*quick, *np.diff(quick, axis=0)], [*raw, *np.diff(raw, axis=0)], strict=True
    ):
        assert stats.ks_2samp(ours.round(6), theirs.round(6), method="asymp").pvalue > 1e-4


@every_scalar
def test_positions_and_statistics_are_inverses(test):
    x = np.linspace(0.01 if test.model.folded else -2, 2, 9)
    statistics = test.model.statistics_at(x, 12)
    assert test.model.transformed(statistics) == pytest.approx(x)
    assert (np.diff(statistics[test.model.statistic]) > 0).all()
    assert test.log_evidence_at(x, 12) == log_bf_close(test.log_bf(**statistics))
    if test.mirrored:
        assert test.log_evidence_at(-x, 12) == log_bf_close(test.log_evidence_at(x, 12))


@every_scalar
@pytest.mark.parametrize("more", [0, 30, 10**6])
def test_the_bayes_factor_falls_and_then_rises(test, more):
    n = test.model.min_n + more
    x = np.sinh(
        np.linspace(*np.arcsinh(np.divide(test.model.extent(n), test.model.spread(n))), 101)
    )
    log_bf = test.log_evidence_at(x * test.model.spread(n), n)
    outward = np.diff(log_bf) * np.where(np.arange(100) < log_bf.argmin(), -1, 1)
    assert (outward > -1e-7 * np.maximum(abs(log_bf[1:]), 1)).all()


@every_scalar
@pytest.mark.parametrize("more", [0, 30, 10**6])
def test_the_window_holds_the_density_and_the_spread_is_about_its_least(test, more):
    n = test.model.min_n + more
    for effect in test.null_effect, clear_effect(test):
        x, cdf = distribution(test, effect, n)
        assert cdf[-1] == pytest.approx(1, abs=1e-7)
        low, high = np.interp([0.16, 0.84], cdf, x)
        assert 0.4 < (high - low) / 2 / test.model.spread(n) < 10


@every_scalar
def test_simulated_positions_follow_the_density(test):
    effect, looks = (
        clear_effect(test),
        [test.model.min_n, test.model.min_n + 1, test.model.min_n + 9],
    )
    values, group, ends = from_raw_data(test, effect, looks)
    for n, end, quick in zip(looks, ends, from_increments(test, effect, looks), strict=True):
        for statistics in quick, test.model.summarise(values, group, end[None]):
            uniform = np.interp(
                test.model.transformed(statistics).ravel(), *distribution(test, effect, n)
            )
            assert stats.kstest(uniform, "uniform").pvalue > 1e-4


@every_markov
@pytest.mark.parametrize(("more", "gap"), [(0, 2), (30, 6)])
def test_steps_lead_back_to_the_earlier_look_whatever_the_effect(test, more, gap):
    rng, start = np.random.default_rng(3), test.model.min_n + more
    earlier, later = map(
        test.model.transformed,
        from_increments(test, clear_effect(test), [start, start + gap], 1000),
    )
    x = later
    for step in reversed(test.model.kernels(start, start + gap)):
        part = rng.choice(step.shares.size, x.size, p=step.shares / step.shares.sum())
        state = tuple(
            np.reshape(s, (step.shares.size, -1))[part, np.arange(x.size)]
            for s in step.coefficients(x)
        )
        edges = np.linspace(step.cuts[0], step.cuts[-1], 61)[:, None] + 0 * x
        mass = np.cumsum(step.density(state, (edges[1:] + edges[:-1]) / 2), axis=0)
        cell = (mass < rng.random(x.size) * mass[-1]).sum(axis=0)
        x = step.earlier(state, rng.uniform(edges[cell, 0], edges[cell + 1, 0]))
    x = abs(x) if test.model.folded else x
    assert stats.ks_2samp(x - later, earlier - later, method="asymp").pvalue > 1e-4
