"""A rule that stops on a p-value is never described as a Bayesian one."""

import json

import pytest
from matplotlib.figure import Figure

import stopwise as sw
from stopwise.catalog import TESTS, build_test
from stopwise.views.exports import as_json

REQUIRED = {
    "regression": {"predictors": 1},
    "anova": {"groups": 3},
    "contrast": {"weights": (1, -2, 1)},
}
every = pytest.mark.parametrize(
    "test", [build_test(k, **REQUIRED.get(k, {})) for k in TESTS], ids=TESTS
)


@every
@pytest.mark.parametrize("real", [False, True])
def test_peeking_speaks_of_p_values_alone(test, real):
    result = sw.peeking(test, sw.Rule(20, 60, 20), test.small_effect if real else None)
    summary = result.summary()
    text = f"{result} {summary.methods}"
    assert "p < .05" in text
    assert [word for word in ("BF10", "BF01", "Bayes") if word in text] == []
    assert json.loads(as_json(summary.data()))["results"][0]["p_h1"] == result.p_h1
    assert result.test is test
    assert not isinstance(result.measure, sw.Test)


def test_peeking_plots_and_reports(tmp_path):
    result = sw.peeking(sw.TwoSampleT(sd=15), sw.Rule(20, 60, 20))
    assert len(result.plot(Figure())) >= 2
    report = sw.report(result, tmp_path / "report.html").read_text()
    assert "p &lt; .05" in report
    assert "Bayesian" not in report
