import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stopwise import InputError, Rule
from stopwise.rule import CONTINUE, GAVE_UP, H0, H1, HORIZON_LOOKS, MAX_LOOKS, MAX_N


@pytest.mark.parametrize(
    ("rule", "looks"),
    [
        (Rule(24, 50, 5), [24, 29, 34, 39, 44, 49, 50]),
        (Rule(10, 30, 10), [10, 20, 30]),
        (Rule(7, 7), [7]),
        (Rule(5, 8, 100), [5, 8]),
        (Rule(looks=np.array([3.0, 9.0])), [3, 9]),
        (Rule(looks=range(10, 31, 10)), [10, 20, 30]),
    ],
)
def test_schedule(rule, looks):
    assert rule.schedule().tolist() == looks
    assert (rule.first, rule.last) == (looks[0], looks[-1])


@given(st.integers(1, 30), st.integers(0, 30), st.integers(1, 12), st.integers(0, 70))
def test_a_range_and_its_list_have_the_same_looks_so_far(first, more, step, n):
    looks = sorted({*range(first, first + more, step), first + more})
    for rule in Rule(first, first + more, step), Rule(looks=looks):
        assert rule.looks_up_to(n).tolist() == [look for look in looks if look <= n]


def test_an_open_rule_is_followed_to_a_horizon_and_monitored_past_it():
    rule = Rule(n_min=10, step=2)
    assert (rule.last, rule.schedule().size) == (None, HORIZON_LOOKS)
    assert rule.looks_up_to(100_001)[-1] == 100_000
    assert Rule(n_min=MAX_N - 1).schedule().tolist() == [MAX_N - 1, MAX_N]


def test_too_many_looks_to_analyse():
    assert Rule(1, MAX_LOOKS).schedule().size == MAX_LOOKS
    with pytest.raises(InputError, match="Raise `step`"):
        Rule(1, MAX_LOOKS + 1).schedule()


def test_equality_stops_and_an_undefined_bayes_factor_continues():
    log_bf = np.log([6, 6 - 1e-13, 5.999, 1, np.nan, 0.3334, 1 / 3 + 1e-14, 1e-300])
    assert Rule(5, h1=6, h0=3).verdict(log_bf).tolist() == [H1] * 2 + [CONTINUE] * 4 + [H0] * 2


def test_a_missing_boundary_is_never_reached():
    assert Rule(5, h0=None).bounds(5)[:2] == (-math.inf, math.log(10))
    assert Rule(5, h0=None).verdict(-1e300) == Rule(5, h1=None).verdict(1e300) == CONTINUE


def test_rules_are_values():
    rule = Rule(looks=[10, 20])
    assert {replace(rule, h1=6.0)} == {Rule(looks=np.array([10, 20]), h1=6)}


@pytest.mark.parametrize(
    ("settings", "argument", "message"),
    [
        ({}, "n_min", "or a list of `looks`"),
        ({"n_min": 24, "n_max": 20, "step": 5}, "n_max", r"`n_min` \(24\) is above"),
        ({"n_min": 0}, "n_min", "at least 1"),
        ({"n_min": 2.5}, "n_min", "whole"),
        ({"n_min": 5, "n_max": MAX_N + 1}, "n_max", "at most"),
        ({"n_min": 5, "step": 0}, "step", "at least 1"),
        ({"n_min": 5, "h1": 1}, "h1", "must exceed 1"),
        ({"n_min": 5, "h1": np.nan}, "h1", "finite"),
        ({"n_min": 5, "h0": 0}, "h0", "falls to 1/10, use 10"),
        ({"n_min": 5, "h0": 1 / 3}, "h0", "falls to 1/3, use 3"),
        ({"n_min": 5, "h1": None, "h0": None}, "h1", "needs a boundary"),
        ({"n_min": np.array([5, 6]), "looks": [5]}, "looks", "either"),
        ({"step": 2, "looks": [5]}, "looks", "either"),
        ({"looks": []}, "looks", "rising whole"),
        ({"looks": [10, 10]}, "looks", "rising whole"),
        ({"looks": [10, 20.5]}, "looks", "rising whole"),
        ({"looks": range(1, 10**12)}, "looks", "go past"),
        ({"looks": [10, 20], "h1": [10]}, "h1", "each of the 2 looks, got 1"),
        ({"looks": [10, 20], "h0": [3, 0.1]}, "h0", "must exceed 1"),
        ({"n_min": 10, "h1": [10, 6]}, "h1", "needs a last look"),
        ({"looks": [10, 20], "h1": [None, None], "h0": None}, "h1", "needs a boundary"),
        ({"looks": [10, 20], "give_up": True}, "give_up", "each of the 2 looks"),
        ({"looks": [10, 20], "give_up": (0.2, 0.8)}, "give_up", "rising pair"),
        ({"looks": [10, 20], "give_up": [(0.8, 0.2), None]}, "give_up", "rising pair"),
        ({"looks": [10, 20], "give_up": [(-1, 0.2), None]}, "give_up", "at least 0"),
    ],
)
def test_bad_rules(settings, argument, message):
    with pytest.raises(InputError, match=message) as caught:
        Rule(**settings)
    assert caught.value.argument == argument


BY_LOOK = Rule(
    looks=[30, 60, 90], h1=[None, 10, 6], h0=[3, 5, None], give_up=[None, (0.1, 0.8), None]
)


@pytest.mark.parametrize(
    ("n", "verdicts"),
    [
        (30, [H0, H0, CONTINUE, CONTINUE, CONTINUE, CONTINUE]),
        (60, [H0, GAVE_UP, GAVE_UP, CONTINUE, CONTINUE, H1]),
        (90, [CONTINUE, CONTINUE, CONTINUE, CONTINUE, H1, H1]),
    ],
)
def test_each_look_has_its_own_bounds_and_a_threshold_beats_giving_up(n, verdicts):
    assert BY_LOOK.verdict(np.log([0.15, 0.25, 0.8, 1, 6, 10]), n).tolist() == verdicts


def test_bounds_by_look():
    bounds = np.exp(BY_LOOK.bounds([30, 60, 90]))
    expected = [[1 / 3, 0.2, 0], [np.inf, 10, 6], [np.inf, 0.1, np.inf], [0, 0.8, 0]]
    assert bounds == pytest.approx(np.array(expected))
    assert (BY_LOOK.lowest_h1, BY_LOOK.lowest_h0) == (6, 3)
    assert Rule(**BY_LOOK.settings()) in {BY_LOOK}
    assert Rule(10, 25, 10, h1=np.array([30, 20, 10])).bounds(25).h1 == math.log(10)
    assert Rule(10, 20, 10, h0=[None, None], give_up=[None, None]) == Rule(10, 20, 10, h0=None)
    with pytest.raises(InputError, match="for all looks"):
        BY_LOOK.verdict(0.0)


def test_new_looks_take_the_next_thresholds_and_never_give_up():
    moved = BY_LOOK.at_looks([45, 60, 120])
    assert (moved.h1, moved.h0) == ((10, 10, 6), (5, 5, None))
    assert moved.give_up == (None, (0.1, 0.8), None)
