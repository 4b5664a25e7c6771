import math
import re
from itertools import product

import numpy as np
import pytest
from scipy import optimize, stats

import stopwise as sw
from stopwise.engines.design import design_each
from stopwise.views.figures import image

TARGETS = {"power": 0.9, "max_false_h1": 0.05, "max_false_h0": 0.05}


def assert_meets(test, rule, effect, **given):
    """Check a rule with a fresh design analysis, on another seed if it is simulated."""
    targets = TARGETS | given

    def at(truth):
        return sw.design(test, rule, truth, seed=99)

    real = at(effect)
    assert real.p_h1 >= targets["power"]
    assert real.p_h0 <= targets["max_false_h0"]
    assert max(at(list(test.null_edges)).p_h1) <= targets["max_false_h1"]
    if "smallest_effect" in given:
        assert at(given["smallest_effect"]).p_h0 <= targets["max_false_h0"]
    if "power_h0" in given:
        assert at(test.typical_null).p_h0 >= given["power_h0"]
    assert min(rule.h1, rule.h0) >= given.get("min_threshold", 3)


@pytest.mark.parametrize(
    ("test", "effect", "given"),
    [
        (sw.OneSampleT(), 0.9, {}),
        (sw.ZTest(alternative="less"), sw.Normal(-0.9, 0.2), {"step": 3}),
        (sw.ZTest(), 0.8, {"smallest_effect": 0.4, "min_threshold": 5.123}),
        (sw.ZTest(), 0.7, {"n_max": 25}),
        (sw.ZTest(), 0.7, {"power_h0": 0.9, "step": 4}),
        (sw.ZTest(), 5, {}),
        (sw.ZTest(sw.Point(2)), 0.8, {"power": 0.05, "max_false_h1": 1e-4, "max_false_h0": 1e-4}),
        (sw.ZTest(), 1, {"power": 0.99, "max_false_h1": 0.001, "max_false_h0": 0.001}),
        (sw.ZTest(null_interval=(-0.3, 0.1)), 0.8, {"step": 5}),
        (sw.TwoSampleT(ratio=2), 0.5, {"step": 40}),
        (sw.Contrast((1, -1, -1, 1)), 1.2, {"step": 10}),
        (sw.Correlation(), 0.5, {"step": 20}),
        (sw.Binomial(null=0.2, alternative="greater"), 0.6, {"step": 2}),
        (sw.TwoProportions(), 1.5, {"step": 25}),
        (sw.Regression(2), 0.8, {"step": 15}),
        (sw.Anova(3), 0.6, {"step": 8}),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_the_rule_and_the_fixed_design_meet_the_targets(test, effect, given):
    plan = sw.plan(test, effect, **given)
    assert_meets(test, plan.rule, effect, **given)
    assert_meets(test, plan.fixed, effect, **given)
    looks = plan.rule.schedule()
    assert not (looks % given.get("step", 1)).any()
    assert min(20, plan.fixed.first / 2) <= looks[0] <= looks[-1] <= given.get("n_max", np.inf)


def brute_force(test, effect, firsts, h1s, h0s, step, looks):
    """Return the least mean n of the rules on a grid that meet TARGETS."""
    found = []
    for first, h1, h0 in product(firsts, h1s, h0s):
        rule = sw.Rule(first, first + looks * step, step, h1, h0)
        (result,) = design_each(test, rule, [[effect, test.null_effect]])
        for_h1, for_h0 = result.stop_h1.cumsum(axis=1), result.stop_h0.cumsum(axis=1)
        stopped = ((result.stop_h1 + result.stop_h0) * result.looks).cumsum(axis=1)
        cost = (stopped + (1 - for_h1 - for_h0) * result.looks).mean(axis=0)
        found += cost[(for_h1[0] >= 0.9) & (for_h1[1] <= 0.05) & (for_h0[0] <= 0.05)].tolist()
    return min(found)


@pytest.mark.parametrize(
    ("test", "effect", "step", "firsts"),
    [(sw.ZTest(), 0.45, 10, [20, 30]), (sw.Binomial(), 0.7, 10, [20, 30, 40])],
    ids=["z", "binomial"],
)
def test_no_rule_on_a_grid_is_better(test, effect, step, firsts):
    thresholds = np.geomspace(3, 5, 4), np.geomspace(3, 7, 10)
    best = brute_force(test, effect, firsts, *thresholds, step, looks=9)
    assert sw.plan(test, effect, step=step).mean_n <= 1.01 * best


def test_what_is_given_is_kept_and_the_rule_ends_once_it_has_its_power():
    plan = sw.plan(sw.PairedT(), 0.6, h1=10, h0=6, n_min=14, step=5, n_max=200)
    rule = plan.rule
    assert (rule.first, rule.step, rule.h1, rule.h0) == (14, 5, 10, 6)
    assert (plan.fixed.h1, plan.fixed.h0) == (10, 6)
    assert plan.at_effect.stop_h1[:-1].sum() < 0.9 <= plan.at_effect.p_h1


def test_a_first_look_that_must_be_far_later_is_found():
    # BF01 cannot reach 10 before n = 99, so first looks up to there all make the same errors.
    plan = sw.plan(sw.ZTest(), 0.22, h1=10, h0=10)
    assert plan.rule.first > 99
    assert plan.at_effect.p_h0 <= 0.05


def test_listed_looks_and_thresholds_by_look_are_kept():
    looks, h1 = [10, 25, 45, 70, 300], [None, 30, 10, 6, 3]
    plan = sw.plan(sw.ZTest(), 0.5, looks=looks, h1=h1, h0=math.inf)
    assert plan.rule == sw.Rule(looks=looks[:4], h1=h1[:4], h0=None)
    assert "by look" in str(plan)


def test_the_first_look_is_a_sensible_multiple_of_the_batch():
    rule = sw.plan(sw.PairedT(alternative="greater"), 0.4, min_threshold=6, step=8).rule
    assert (rule.first, rule.last % 8, rule.h1) == (24, 0, 6)


def test_the_fixed_design_is_the_classical_one_when_the_limit_on_false_h1_binds():
    plan = sw.plan(sw.ZTest(), 0.6, max_false_h1=0.005, step=10)
    critical = stats.norm.isf(0.0025)
    exact = optimize.brentq(lambda n: stats.norm.sf(critical - 0.6 * n**0.5) - 0.9, 1, 500)
    assert plan.fixed.first == np.ceil(exact)


def test_the_fixed_design_is_shown_with_its_thresholds_and_rates():
    plan = sw.plan(sw.ZTest(), 0.6, step=5)
    row = {column.key: column.values[-1] for column in plan.summary().tables[1].columns}
    assert row["design"] == "one look"
    assert (row["h1"], row["mean_n"]) == (plan.fixed.h1, plan.fixed.first)
    assert row["false_h1"] == pytest.approx(sw.design(sw.ZTest(), plan.fixed, 0).p_h1)
    assert "That design is stricter" in " ".join(str(plan).split())


def test_a_large_study_gets_round_batches():
    plan = sw.plan(sw.ZTest(), 0.13)
    assert 1000 < plan.fixed.first <= 2000
    assert plan.rule.step == 20


class Shift:
    """A mean of 0 against one of 1."""

    small_effect = 0.3

    def draw(self, rng, effect, n):
        return rng.normal(effect, 1, n)

    def summarise(self, data):
        return {"total": data.sum(), "n": len(data)}

    def log_bf(self, total, n):
        return total - n / 2


def test_a_users_model_is_planned_like_the_same_built_in_test():
    exact, given = sw.ZTest(sw.Point(1)), {"h1": 10, "h0": 10, "looks": [8, 17, 24]}
    assert sw.plan(Shift(), 1, **given).rule == sw.plan(exact, 1, **given).rule
    assert 0 <= sw.sample_size(Shift(), 1.5) - sw.sample_size(exact, 1.5) <= 1


def test_thresholds_are_no_higher_than_they_need_to_be():
    assert sw.plan(sw.ZTest(), 8).rule == sw.Rule(1, 1, h1=3, h0=3)


def test_a_prior_that_always_dismisses_the_smallest_effect_is_refused():
    with pytest.raises(sw.InputError, match="Move the prior"):
        sw.plan(sw.ZTest(sw.Point(10)), 8, smallest_effect=0.2)


def test_printing_and_plotting_run_no_engine(monkeypatch):
    results = sw.plan(sw.ZTest(), 0.8, h1=10, step=5, give_up=True), sw.fixed_design(sw.ZTest(), 1)
    monkeypatch.setattr("stopwise.engines.design.exact_engine", None)
    for result in results:
        assert result.summary().data()["method"] == "exact"
        assert image(result, dpi=20)


def test_an_unreachable_target_names_what_is_attainable_and_what_to_relax():
    with pytest.raises(sw.InputError) as error:
        sw.plan(sw.ZTest(), 0.7, n_max=15)
    most, enough = re.search(r"power is ([\d.]+),.*`n_max` to (\d+)", str(error.value)).groups()
    assert 0.6 < float(most) < 0.9
    for given in ({"power": float(most), "n_max": 15}, {"n_max": int(enough)}):
        assert_meets(sw.ZTest(), sw.plan(sw.ZTest(), 0.7, **given).rule, 0.7, **given)


def test_a_later_last_look_is_advised_only_if_it_helps():
    given = {"h1": 6, "h0": 3, "n_min": 20, "step": 5}
    with pytest.raises(sw.InputError) as error:
        sw.plan(sw.ZTest(), 0.5, 0.8, max_false_h0=0.2, n_max=25, **given)
    enough = int(re.search(r"`n_max` to (\d+)", str(error.value))[1])
    assert (
        sw.plan(sw.ZTest(), 0.5, 0.8, max_false_h0=0.2, n_max=enough, **given).rule.last == enough
    )
    with pytest.raises(sw.InputError, match="Raise `h0`, put the first look later"):
        sw.plan(sw.ZTest(), 0.5, 0.95, max_false_h0=0.2, n_max=25, **given)


@pytest.mark.parametrize(
    ("given", "argument"),
    [
        ({"power": 90}, "power"),
        ({"power_h0": 1}, "power_h0"),
        ({"power_h0": 0.5, "h0": math.inf}, "h0"),
        ({"effect": None}, "effect"),
        ({"effect": 0}, "effect"),
        ({"effect": -0.5}, "effect"),
        ({"effect": sw.Normal(0.1, 1)}, "power"),
        ({"max_false_h1": 0}, "max_false_h1"),
        ({"max_false_h0": 5}, "max_false_h0"),
        ({"smallest_effect": -0.1}, "smallest_effect"),
        ({"step": 2.5}, "step"),
        ({"effect": 0.01, "step": 1}, "step"),
        ({"n_max": 0}, "n_max"),
        ({"n_min": 50, "n_max": 20}, "n_max"),
        ({"looks": [20, 40], "step": 5}, "looks"),
        ({"looks": [5, 10]}, "looks"),
        ({"min_threshold": 1}, "min_threshold"),
        ({"h0": 0.1}, "h0"),
        ({"give_up": [(0.2, 0.8)]}, "give_up"),
        ({"h1": 3, "h0": 100, "n_min": 1}, "max_false_h1"),
        ({"h1": 3, "h0": 1.5, "n_min": 2, "step": 10, "give_up": True}, "max_false_h0"),
    ],
)
def test_bad_input(given, argument):
    with pytest.raises(sw.InputError) as error:
        sw.plan(sw.ZTest(alternative="greater"), **({"effect": 0.5} | given))
    assert error.value.argument == argument


def test_a_batch_that_was_chosen_is_said_to_be_and_a_given_one_is_kept():
    chosen, given = (sw.plan(sw.ZTest(), 0.25, h1=10, h0=10, step=step) for step in (None, 1))
    assert (chosen.rule.step, given.rule.step) == (5, 1)
    assert "The batch of 5 is the default" in " ".join(str(chosen).split())
    assert "The batch of" not in str(given)


def test_a_rule_that_is_dearer_than_one_look_says_which_setting_makes_it_so():
    plan = sw.plan(sw.ZTest(), 0.9, n_min=30)
    assert plan.fixed.first < 30
    assert "To gain from looking early, change `n_min`." in " ".join(plan.summary().cautions)


def test_the_last_batch_is_short_only_if_whole_ones_cannot_meet_the_targets():
    given = {"h1": 10, "h0": 10, "step": 50}
    assert sw.plan(sw.TwoSampleT(), 0.5, **given, n_max=148).rule.last == 148
    assert sw.plan(sw.TwoSampleT(), 0.5, **given, n_max=170).rule.last == 150
    with pytest.raises(sw.InputError, match="No rule that ends by n = 120 "):
        sw.plan(sw.TwoSampleT(), 0.5, **given, n_max=120)


def test_thresholds_by_look_need_the_looks():
    with pytest.raises(sw.InputError, match="by look need `looks`"):
        sw.plan(sw.TwoSampleT(), 0.5, h1=[None, 10, 10])


def test_the_fixed_design_of_counts_is_the_first_tooth_that_meets_the_targets():
    test = sw.Binomial(alternative="greater")
    plan = sw.plan(test, 0.74, 0.8, h1=6, h0=10, step=25, power_h0=0.5)
    finds_h0 = [
        n for n in range(100, 200) if sw.design(test, sw.Rule(n, n, h0=10), 0.5).p_h0 >= 0.5
    ]
    assert plan.fixed.first == finds_h0[0]
