"""Simulated studies grow one participant at a time, in every layout, and no decision changes."""

import numpy as np
import pandas as pd
import pytest

import stopwise as sw

pytestmark = pytest.mark.usefixtures("decisions_only")
PEOPLE = 26
ARMS = {"treatment": "a", "control": "b"}
GROUPED = {"value": "y", "group": "arm"}


def rows(people):
    return people


def side_by_side(people):
    return {arm: people.y[people.arm == arm].to_numpy() for arm in sorted(set(people.arm))}


def trials(people):
    both = people.loc[people.index.repeat(4)].reset_index(drop=True)
    return both.assign(y=both.y * (both.index % 2) + both.index % 4, cue=both.index % 2)


def newest_first(people):
    return people[::-1]


def daily_counts(people):
    return people.groupby(["id", "arm", "yes"]).size().rename("n").reset_index()


LAYOUTS = {
    "one sample": (sw.OneSampleT(), rows, {"value": "y"}),
    "binomial": (sw.Binomial(), rows, {"value": "yes"}),
    "pairs": (sw.PairedT(), rows, {"x": "y", "y": "x"}),
    "correlation": (sw.Correlation(), rows, {"x": "x", "y": "y"}),
    "regression": (sw.Regression(2), rows, {"x": ["x", "id"], "y": "y"}),
    "groups": (sw.TwoSampleT(), rows, GROUPED),
    "unequal groups": (sw.TwoSampleT(alternative="greater", ratio=2), rows, GROUPED | ARMS),
    "two arms of three": (sw.TwoSampleT(), rows, {"value": "y", "group": "site", **ARMS}),
    "anova": (sw.Anova(3), rows, {"value": "y", "group": "site"}),
    "proportions": (sw.TwoProportions(), rows, {"value": "yes", "group": "arm", **ARMS}),
    "side by side": (sw.TwoSampleT(), side_by_side, {"x": "a", "y": "b"}),
    "unequal, side by side": (sw.TwoSampleT(ratio=2), side_by_side, ARMS),
    "fewer, side by side": (sw.TwoSampleT(ratio=0.6), side_by_side, ARMS),
    "within": (sw.PairedT(), trials, {"value": "y", "subject": "id", "within": "cue=1,0"}),
    "filtered": (sw.TwoSampleT(), trials, {**GROUPED, "subject": "id", "where": "max(x) > -1"}),
    "ordered": (sw.TwoSampleT(), newest_first, {**GROUPED, "order": "id"}),
    "cells": (sw.Contrast((1, 1, -1, -1)), rows, {"value": "y", "between": ["arm=a,b", "odd=0,1"]}),
    "adjusted": (sw.TwoSampleT(), rows, {**GROUPED, "adjust": ["x", "wave"]}),
    "joint": (
        sw.Joint({"y": sw.OneSampleT(), "x": sw.OneSampleT()}, stop_when="any"),
        rows,
        {"value": {"y": "y", "x": "x"}},
    ),
    "counts": (sw.Binomial(), daily_counts, {"value": "yes", "count": "n", "order": "id"}),
}


def simulated(rng):
    """Return participants who come at random or in batches, with ties and missing values."""
    batch = rng.choice([0, 0, 3, 5, 8])
    second = np.arange(PEOPLE) // batch % 2 if batch else rng.integers(2, size=PEOPLE)
    effect, x = rng.choice([0, 1.5]), rng.normal(size=PEOPLE)
    y = (effect * (1 - second + x / 2) + rng.normal(size=PEOPLE)).round(rng.choice([0, 3]))
    site = np.where(rng.random(PEOPLE) < 0.2, 2, second)
    people = pd.DataFrame({"id": np.arange(PEOPLE), "x": x, "y": y, "yes": y > 0})
    people = people.assign(arm=np.array(list("ab"))[second], site=np.array(list("abc"))[site])
    people = people.assign(odd=people.id % 2, wave=np.where(people.id < 14, "early", "late"))
    return people.assign(y=people.y.mask(rng.random(PEOPLE) < 0.08))


def decided(test, data, rule, options):
    try:
        result = sw.monitor(test, data, rule, **options)
    except sw.InputError as error:
        return None, error
    if result.decision in (None, "continue"):
        return None, result
    parts = result.each.values() if isinstance(test, sw.Joint) else [result]
    ends = [(one.decision, round(one.evidence_at_end.log_bf, 8)) for one in parts]
    return (result.stopped_at, ends), None


@pytest.mark.parametrize("layout", LAYOUTS)
def test_adding_participants_never_changes_a_decision(layout):
    test, arrange, options = LAYOUTS[layout]
    rng, standing = np.random.default_rng(list(layout.encode())), 0
    for _ in range(6):
        people, first = simulated(rng), None
        rule = sw.Rule(
            4 if layout in ("regression", "adjusted") else 3, 12, rng.integers(1, 4), h1=2, h0=1.8
        )
        for count in range(4, PEOPLE + 1):
            now, why_not = decided(test, arrange(people[:count]), rule, options)
            assert first in (None, now), (count, why_not)
            standing += first is not None
            first = now
    assert standing > 10


@pytest.mark.parametrize("size", [10, 25])
def test_a_stop_on_one_batch_for_each_group_stands(size):
    scores = np.random.default_rng(0).normal(size=2 * size + 3) + 2 * (
        np.arange(2 * size + 3) < size
    )
    arms, rule = ["a"] * size + ["b"] * (size + 3), sw.Rule(size, step=size, h0=None)
    for count in range(2 * size, 2 * size + 4):
        result = sw.monitor(sw.TwoSampleT(), scores[:count], rule, group=arms[:count])
        assert (result.decision, result.stopped_at) == ("h1", size)


def test_a_rule_needs_the_number_of_groups():
    people = simulated(np.random.default_rng(0))
    options = {"value": "y", "group": "site", "infer": ["groups"]}
    assert sw.monitor(sw.Anova(2), people, **options).test.groups == 3
    with pytest.raises(sw.InputError, match="needs the number of groups"):
        sw.monitor(sw.Anova(2), people, sw.Rule(3), **options)
