"""Sorted rows are caught, and rows in the order of collection are not accused. All simulated."""

import numpy as np
import pandas as pd
import pytest

import stopwise as sw

pytestmark = pytest.mark.usefixtures("decisions_only")
RULE = sw.Rule(n_min=3, h0=None)
NAMES = {"value": "score", "group": "arm"}


def trial(rows=60):
    rng = np.random.default_rng(0)
    columns = {"arm": rng.choice(["a", "b"], rows), "score": rng.normal(size=rows).round(1)}
    return pd.DataFrame({"time": range(rows), "site": rng.integers(2, size=rows), **columns})


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("added", [0, 12])
@pytest.mark.parametrize("keys", [["arm"], ["score"], ["arm", "score"], ["site", "score"]])
def test_sorted_rows_get_no_decision_until_they_have_an_order(keys, added, ascending):
    data = trial(60 + added)
    shuffled = pd.concat([data[:60].sort_values(keys, ascending=ascending), data[60:]])
    honest = sw.monitor(sw.TwoSampleT(), data, RULE, **NAMES)
    result = sw.monitor(sw.TwoSampleT(), shuffled, RULE, **NAMES)
    assert (result.decision, result.stopped_at, result.p_value) == (None, None, None)
    assert result.log_bf == pytest.approx(honest.log_bf)
    assert "`order`" in result.summary().cautions[0]
    restored = sw.monitor(sw.TwoSampleT(), shuffled, RULE, order="time", **NAMES)
    assert restored.decision == honest.decision is not None
    np.testing.assert_allclose(restored.looks.log_bf, honest.looks.log_bf)


def test_columns_that_were_sorted_side_by_side():
    x, y = np.sort(np.random.default_rng(0).normal(size=(2, 6)))
    assert "within groups" in sw.monitor(sw.TwoSampleT(), x=x, y=y[::-1]).sorted_by


def test_pairs_sorted_by_their_difference():
    x, y = np.random.default_rng(0).normal(50, 0.3, size=(2, 30)).round(1)
    order = np.argsort((x - y).round(1), kind="stable")
    assert sw.monitor(sw.PairedT(), x=x[order], y=y[order]).sorted_by == "the difference"


def test_one_look_at_all_rows_needs_no_order():
    data = {"arm": ["a"] * 12 + ["b"] * 12, "score": [1, 3, 2] * 4 + [7, 9, 8] * 4}
    assert sw.monitor(sw.TwoSampleT(), data, sw.Rule(looks=[12]), **NAMES).decision == "h1"
    assert (
        sw.monitor(sw.TwoSampleT(), data, sw.Rule(looks=[2, 12], h1=1e6), **NAMES).decision is None
    )


@pytest.mark.parametrize(
    "arms",
    ["ab" * 20, "aaabbb", "aaaaabbbbb", "a" * 20 + "b" * 20 + "a" * 5, ("a" * 20 + "b" * 20) * 2],
)
def test_alternation_and_batches_are_not_sorting(arms):
    scores = np.random.default_rng(0).normal(size=len(arms))
    assert sw.monitor(sw.TwoSampleT(), scores, group=list(arms)).sorted_by is None


def test_drift_a_counter_and_rare_events_are_not_sorting():
    time = np.arange(200)
    drifting = time / 50 + np.random.default_rng(0).normal(size=200)
    assert sw.monitor(sw.Correlation(), x=time, y=drifting).sorted_by is None
    for outcomes in ([1] * 50, [0] * 5000 + [1], [0] * 300 + [1, 1] + [0] * 40):
        assert sw.monitor(sw.Binomial(), outcomes).sorted_by is None


@pytest.mark.parametrize("levels", [2, 5, 1000])
def test_random_orders_are_almost_never_accused(levels):
    rng = np.random.default_rng(levels)
    accused = []
    for rows in rng.integers(5, 25, size=400):
        group = rng.permutation(np.arange(rows) % 2)
        values = rng.integers(levels, size=rows)
        if any(np.ptp(values[group == j]) for j in (0, 1)):
            accused.append(sw.monitor(sw.TwoSampleT(), values, group=group).sorted_by is not None)
    assert sum(accused) <= 1
