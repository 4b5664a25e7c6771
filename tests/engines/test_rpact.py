"""z-test designs against R's rpact (Wassmer and Pahlke), given the same boundaries."""

import sys

import numpy as np
import pytest
from support import ROOT

import stopwise as sw

sys.path.append(str(ROOT / "benchmarks"))
from rpact import probabilities

EFFECTS = [0, 0.2, 0.45]


@pytest.mark.parametrize(
    ("alternative", "rule"),
    [
        ("greater", sw.Rule(10, 200, 10, h1=10, h0=6)),
        ("greater", sw.Rule(looks=[30, 45, 100], h1=[30, 10, 3], h0=[None, 3, 10])),
        ("two-sided", sw.Rule(20, 100, 20, h0=None)),
    ],
)
def test_stopping_probabilities(alternative, rule):
    result = sw.design(sw.ZTest(alternative=alternative), rule, EFFECTS)
    if (found := probabilities(result)) is None:
        pytest.skip("R's rpact is absent")
    below, above, _ = found
    assert result.stop_h1 + result.stop_h0 == pytest.approx(below + above, abs=2e-6)
    if alternative == "greater":
        assert np.array([result.stop_h0, result.stop_h1]) == pytest.approx(
            np.array([below, above]), abs=2e-6
        )
