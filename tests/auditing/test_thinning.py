"""Thinned rules against the exact engine on every look."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stopwise as sw
from stopwise.auditing.thinning import Thinning, thinned
from stopwise.engines.design import design_each
from stopwise.planning.bracket import smallest


@pytest.mark.parametrize(
    ("test", "rule"),
    [
        (sw.TwoSampleT(), sw.Rule(20, 300)),
        (sw.PairedT(alternative="less"), sw.Rule(5, 420, 3, h1=6, h0=6)),
        (sw.ZTest(sw.Normal(0.3, 0.2)), sw.Rule(1, 400, h1=30, h0=3)),
        (sw.ZTest(null_interval=(-0.1, 0.1)), sw.Rule(10, 400, 2, h0=4)),
        (sw.TwoProportions(), sw.Rule(10, 160)),
    ],
    ids=["t", "one-sided", "shifted", "interval", "proportions"],
)
def test_the_reported_error_covers_every_lever_and_remedy(test, rule):
    audit = sw.audit(test, rule)
    found = [end for lever in audit.levers for end in (lever.low, lever.high)]
    found += [remedy.at_small_effect for remedy in audit.remedies]
    assert 0.003 <= max(result.error for result in found) <= 0.011
    for result in found:
        (exact,) = design_each(result.test, result.rule, [result.effect])
        assert result.p_h1 == pytest.approx(exact.p_h1, abs=result.error + 1e-5)
        assert result.p_h0 == pytest.approx(exact.p_h0, abs=result.error + 1e-5)
        assert result.expected_n == pytest.approx(exact.expected_n, rel=0.02)
        assert result.looks.tolist() == exact.looks.tolist()


def test_a_long_rule_keeps_few_looks_and_both_ends():
    rule = thinned(sw.TwoSampleT(), sw.Rule(20, 2500), 0.2)
    assert (rule.first, rule.last) == (20, 2500)
    assert len(rule.looks) < 70


def test_one_count_and_rare_events_are_never_thinned():
    assert thinned(sw.TwoProportions(base_rate=0.05), sw.Rule(10, 2000), 0.2) is None
    assert thinned(sw.Binomial(), sw.Rule(10, 400), 0.2) is None


@pytest.mark.parametrize(
    "rule", [sw.Rule(20, 200, 10), sw.Rule(1, 100, h1=[10] * 100)], ids=["short", "by look"]
)
def test_other_rules_are_run_as_they_are(rule):
    assert Thinning(0.2, 0.003).run(sw.ZTest(), rule, [0.2])[0].error < 1e-5


def test_a_spacing_that_does_not_reproduce_the_rule_is_not_used(monkeypatch):
    monkeypatch.setattr("stopwise.auditing.thinning._OVERSHOOT", 0)
    (exact,) = design_each(sw.ZTest(), sw.Rule(10, 400), [np.array([0, 0.1, 0.2])])
    assert Thinning.checked_on(exact) == Thinning()


@given(st.integers(1, 3000), st.integers(1, 2000), st.floats(0.2, 3), st.floats(0.1, 9))
def test_the_search_finds_the_lowest_setting(answer, start, power, cap):
    def surplus(i):
        return float(np.clip((i / (answer - 0.5)) ** power - 1, -cap, cap))

    assert smallest(surplus, start, 5, 2000) == (max(answer, 5) if answer <= 2000 else None)
