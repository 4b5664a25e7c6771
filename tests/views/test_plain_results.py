"""A job computes all that its result shows, so showing it runs no engine and no integral."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import stopwise as sw
from stopwise.engines.base import Engine
from stopwise.numerics import mixture, quadrature
from stopwise.planning.variations import prior_sensitivity

T, RULE = sw.TwoSampleT(), sw.Rule(20, 60, 20)
JOINT = sw.Joint({"y": sw.ZTest(), "x": sw.ZTest()})
ORIGINAL = {"t": 2.5, "n": 30}
RNG = np.random.default_rng(1)
DATA = pd.DataFrame({"y": RNG.normal(size=50), "x": RNG.normal(1, size=50)})
DATA["arm"], DATA["hit"] = ["a", "b"] * 25, RNG.integers(2, size=50)

REPLICATIONS = {
    "point null": sw.OneSampleT(original=ORIGINAL),
    "interval null": sw.OneSampleT(original=ORIGINAL, null_interval=(-0.1, 0.1)),
    "raw units": sw.OneSampleT(original=ORIGINAL, sd=2, null_difference=(-0.2, 0.2)),
}
OF_ANY_TEST = {
    "design": lambda test: sw.design(test, RULE, 0.4),
    "fixed design": lambda test: sw.fixed_design(test, 0.5),
    "bayes factor": lambda test: sw.bayes_factor(test, t=2, n=30),
    "forecast": lambda test: sw.forecast(test, RULE, 0.4, t=1, n=20),
    "adjusted": lambda test: sw.adjusted_estimate(test, RULE, t=4.5, n=40),
    "monitor": lambda test: sw.monitor(test, DATA, value="y"),
    "monitor, ended": lambda test: sw.monitor(test, DATA, RULE, value="x"),
    "catch-up": lambda test: sw.catch_up(test, 0.3),
}
OTHERS = {
    "design prior": lambda: sw.design(T, RULE, sw.Normal(0.4, 0.1)),
    "raw data": lambda: sw.simulate(T, RULE, 0.4, studies=100, data=sw.RawData(dropout=0.1)),
    "peeking": lambda: sw.peeking(T, RULE),
    "sensitivity": lambda: prior_sensitivity(T, RULE),
    "plan": lambda: sw.plan(sw.ZTest(), 0.8, step=5, give_up=True),
    "audit": lambda: sw.audit(sw.ZTest(), RULE),
    "calibration": lambda: sw.calibrate(T, RULE, studies=200, seed=1),
    "proportions": lambda: sw.monitor(
        sw.TwoProportions(base_rate=0.4), DATA, RULE, value="hit", group="arm"
    ),
    "joint design": lambda: sw.design(JOINT, RULE, 0.4, studies=200),
    "joint plan": lambda: sw.plan(JOINT, 0.8, step=10),
    "joint audit": lambda: sw.audit(JOINT, sw.Rule(20, 40, 20, h0=None)),
    "joint monitor": lambda: sw.monitor(JOINT, DATA, RULE, value={"y": "y", "x": "x"}),
}


def assert_shows_without_computing(result, monkeypatch):
    def computes(*args, **options):
        pytest.fail("A view computed something.")

    monkeypatch.setattr(Engine, "looks", property(computes))
    monkeypatch.setattr(quadrature, "_refine", computes)
    monkeypatch.setattr(mixture, "_trapezoid", computes)
    assert str(result)
    assert result._repr_html_()
    assert not result.to_frame().empty
    assert result.plot(Figure()) is not None


@pytest.mark.parametrize("job", OF_ANY_TEST)
@pytest.mark.parametrize("kind", REPLICATIONS)
def test_a_replication_is_shown_without_integrating_its_prior(kind, job, monkeypatch):
    fresh = REPLICATIONS[kind].updated(**ORIGINAL)  # with nothing cached by another test
    assert_shows_without_computing(OF_ANY_TEST[job](fresh), monkeypatch)


@pytest.mark.parametrize("job", OTHERS)
def test_other_results_are_shown_without_computing(job, monkeypatch):
    assert_shows_without_computing(OTHERS[job](), monkeypatch)
