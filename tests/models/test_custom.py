import math
import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from support import ROOT, log_bf_close

import stopwise as sw
from stopwise.evidence.own import as_test

EXAMPLE = runpy.run_path(str(ROOT / "examples" / "weibull_lognormal.py"))
WEIBULL = EXAMPLE["WeibullOrLogNormal"]()
RULE = sw.Rule(5, 30, step=5, h0=3)


class Mean:
    """The default z-test, written as a user would."""

    def draw(self, rng, effect, n):
        return rng.normal(effect, 1, n)

    def summarise(self, data):
        return {"total": data.sum(), "n": len(data)}

    def log_bf(self, total, n):
        return (total**2 / (n + 1) - math.log(n + 1)) / 2


class Difference(Mean):
    groups = 2

    def draw(self, rng, effect, n1, n2):
        return rng.normal(effect, 0.5**0.5, n1), rng.normal(0, 0.5**0.5, n2)

    def summarise(self, first, second):
        return {"total": first.sum() - second.sum(), "n": len(first)}


class TwoColumns(Mean):
    columns = 2

    def draw(self, rng, effect, n):
        return rng.normal(effect / 2, 0.5**0.5, (n, 2))


def test_a_test_is_left_as_it_is():
    test = sw.ZTest()
    assert as_test(test) is test
    assert isinstance(Mean(), sw.Model)


@pytest.mark.parametrize("model", [Mean(), Difference(), TwoColumns()], ids=type)
def test_a_rewritten_z_test_has_the_exact_design(model):
    result = sw.simulate(model, RULE, [0, 0.5], studies=3000, seed=1)
    exact = sw.design(sw.ZTest(), RULE, [0, 0.5])
    for name in ("p_h1", "p_h0", "p_inconclusive"):
        assert (abs(getattr(result, name) - getattr(exact, name)) < 4 * result.error).all()
    assert type(model).__name__ in str(result)


def test_design_simulates_a_model_and_takes_a_design_prior():
    result = sw.design(Mean(), RULE, sw.Normal(0.5, 0.2), studies=2000, seed=1)
    exact = sw.design(sw.ZTest(), RULE, sw.Normal(0.5, 0.2))
    assert result.p_h1 == pytest.approx(exact.p_h1, abs=4 * result.error)
    assert result.at_small_effect is None
    assert result.plot() is not None


def test_a_model_is_monitored():
    data = {"x": np.random.default_rng(1).normal(0.6, 1, 30)}
    own, built_in = (sw.monitor(test, data, RULE, value="x") for test in (Mean(), sw.ZTest()))
    assert own.log_bf == pytest.approx(built_in.log_bf)
    assert (own.decision, own.stopped_at) == (built_in.decision, built_in.stopped_at)
    assert "Mean" in str(own)


def test_a_model_that_declares_nothing_is_promised_nothing():
    assert not sw.guarantees(as_test(Mean())).always_valid_p


def test_looks_without_a_bayes_factor_are_undefined():
    values = np.array([2.0, 2, 2, 3])[:, None]
    log_bf = as_test(WEIBULL).trajectory(values, np.zeros(4, dtype=int), np.arange(1, 5))
    assert np.isnan(log_bf).tolist() == [True, True, True, False]


def test_a_model_cannot_spoil_the_data_of_later_looks():
    class Centring(Mean):
        def summarise(self, data):
            data -= data.mean()

    with pytest.raises(ValueError, match="read-only"):
        sw.simulate(Centring(), RULE, 0, studies=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"log_bf": None}, "lacks log_bf"),
        ({"draw": lambda *_: [1, 2]}, r"shape \(30,\)"),
        ({"groups": 2, "draw": lambda *_: np.ones(30)}, "2 samples"),
        ({"summarise": lambda *_: 1.5}, "must return a dict"),
        ({"log_bf": lambda *_, **__: math.nan}, "one finite number"),
        ({"min_n": 10}, "first look at 10"),
    ],
)
def test_a_faulty_model_gets_a_message(change, message):
    with pytest.raises(sw.InputError, match=message):
        sw.simulate(type("Faulty", (Mean,), change)(), RULE, 0, studies=5)


def test_a_class_is_not_a_model():
    with pytest.raises(sw.InputError, match=r"instance: Mean\(\)"):
        as_test(Mean)


def test_calibration_asks_for_the_prior():
    with pytest.raises(sw.InputError, match="draw_effect"):
        sw.calibrate(Mean(), RULE, studies=100)


def weibull_log_bf(x):
    return WEIBULL.log_bf(**WEIBULL.summarise(np.asarray(x, dtype=float)))


@given(st.floats(1e-3, 1), st.floats(1.1, 1e3))
def test_weibull_starts_at_one(x1, x2):
    assert weibull_log_bf([x1, x2]) == log_bf_close(0)


@given(st.integers(3, 200), st.floats(1e-3, 1e3), st.floats(0.1, 10))
def test_weibull_is_invariant(n, b, c):
    x = np.random.default_rng(n).lognormal(size=n)
    assert weibull_log_bf(b * x**c) == log_bf_close(weibull_log_bf(x))


@pytest.mark.parametrize("x", [[0.2, 0.9, 1.1, 1.3, 1.4, 2], [1, 1.1, 1.2, 1.3, 1.5, 1.9, 2, 9]])
def test_weibull_matches_a_double_integral_of_the_densities(x):
    log_sigma, z = np.linspace(-5, 5, 301)[:, None, None], np.linspace(-12, 12, 601)[:, None]
    sigma = np.exp(log_sigma)
    scale = np.exp(np.clip(np.mean(np.log(x)) + sigma * z, -300, 300))

    def marginal(distribution):
        with np.errstate(all="ignore"):
            density = np.nan_to_num(np.exp(distribution.logpdf(x).sum(axis=-1)))
        return integrate.trapezoid(integrate.trapezoid(density * sigma[..., 0]))

    weibull = marginal(stats.weibull_min(1 / sigma, scale=scale))
    log_normal = marginal(stats.lognorm(sigma, scale=scale))
    assert weibull_log_bf(x) == log_bf_close(math.log(weibull / log_normal))


def test_weibull_is_strongly_calibrated():
    result = EXAMPLE["calibration"](studies=800)
    assert len(result.cases) == 4
    assert result.calibrated and result.mean_holds and result.crossing_holds
    for case in result.cases:
        assert case.mean_bf == pytest.approx(1, abs=4 * case.mean_bf_error)
    assert result.guarantees.calibration.strength == "strong"
