import numpy as np
import pytest
from scipy import optimize, stats

import stopwise as sw
from stopwise.engines.design import design_each
from stopwise.planning.allowed import Thresholds
from stopwise.planning.chain import Chain, Scale
from stopwise.planning.induction import _best_range
from stopwise.planning.problem import Problem
from stopwise.planning.targets import Targets

LOOKS = {"n_min": 20, "step": 10, "n_max": 200}


def z_plan(alternative, threshold, **given):
    test = sw.ZTest(sw.Cauchy(0, 0.5), alternative)
    return sw.plan(test, 0.35, h1=threshold, h0=threshold, **LOOKS, **given)


# The least mean n comes from a separate backward induction on the sum of the observations, on a
# grid of 0.1 with a normal kernel. With `either_direction` its likelihood ratio is that of ±0.35.
@pytest.mark.parametrize(
    ("alternative", "threshold", "given", "plain", "least"),
    [
        ("two-sided", 10, {}, 106.5, 54.4),
        ("two-sided", 6, {}, 88.9, 49.9),
        ("greater", 10, {}, 81.2, 48.3),
        ("greater", 6, {}, 59.8, 43.8),
        ("greater", 6, {"power_h0": 0.7}, 59.8, 55.0),
        ("two-sided", 10, {"either_direction": True}, 106.5, 63.0),
    ],
)
def test_the_least_mean_n(alternative, threshold, given, plain, least):
    without = z_plan(alternative, threshold, **given)
    assert without.mean_n == pytest.approx(plain, abs=0.06)
    assert without.saving_by_giving_up == pytest.approx(1 - least / plain, abs=0.01)
    plan = z_plan(alternative, threshold, **given, give_up=True)
    assert plan.lower_bound == pytest.approx(least, abs=0.15)
    assert plan.lower_bound <= plan.mean_n <= 1.005 * least
    assert plan.at_effect.p_h1 >= 0.9
    assert plan.at_null.p_h0 >= given.get("power_h0", 0)


def test_a_two_sided_rule_holds_on_raw_data_and_says_what_a_reversed_effect_loses():
    plan = z_plan("two-sided", 10, give_up=True)
    rule, studies, n = plan.rule, 40_000, plan.rule.schedule()
    steps = np.random.default_rng(1).standard_normal((studies, n.size)) * np.diff([0, *n]) ** 0.5
    grid = np.linspace(-2, 2, 401)
    for result in (plan.at_effect, plan.at_null, plan.if_reversed):
        mean = result.effect + steps.cumsum(axis=1) / n
        running, for_h1, size = np.ones(studies, dtype=bool), 0, np.zeros(studies)
        for look, m in enumerate(mean.T):
            bf = np.exp(np.interp(m, grid, plan.test.log_bf(mean=grid, n=n[look])))
            low, high = rule.give_up[look] or (0, 0)
            below = -np.inf if rule.give_up_below[look] is None else rule.give_up_below[look]
            size[running], for_h1 = n[look], for_h1 + np.sum(running & (bf >= 10))
            running &= (bf < 10) & (bf > 0.1) & ~((low <= bf) & (bf <= high)) & (m >= below)
        assert for_h1 / studies == pytest.approx(result.p_h1, abs=0.005)
        assert size.mean() == pytest.approx(result.expected_n, abs=0.7)
    assert plan.if_reversed.effect == -0.35
    assert "if the mean is -0.35, it stops for H1 in only" in plan.preregistration


def test_either_direction_keeps_the_power_for_a_reversed_effect():
    plan = z_plan("two-sided", 10, give_up=True, either_direction=True)
    assert not plan.rule.uses_effect
    assert sw.design(plan.test, plan.rule, -0.35).p_h1 >= 0.9


def test_the_bound_for_counts_is_that_of_a_linear_programme_over_all_rules():
    test, looks, effect = sw.Binomial(alternative="greater"), [15, 25, 35, 45, 55, 65, 75], 0.72
    plan = sw.plan(test, effect, looks=looks, h1=10, h0=10, give_up=True)
    # One variable for each state: the chance under H0 of going on from it.
    states = [(i, k) for i, n in enumerate(looks) for k in range(n + 1)]
    look, k = np.array(states).T
    n = np.array(looks)[look]
    ratio, bf = (2 * effect) ** k * (2 - 2 * effect) ** (n - k), np.exp(test.log_bf(k, n))
    start = stats.binom.pmf(k, n, 0.5) * (look == 0)
    flow = stats.binom.pmf(k[:, None] - k, 10, 0.5) * (look[:, None] == look + 1)
    for_h1, open_ = ratio * (bf >= 10), (bf < 10) & (bf > 0.1) & (n < 75)
    best = optimize.linprog(
        5 * (1 + ratio) * open_,
        np.vstack([np.eye(k.size) - flow, -for_h1 @ flow * open_]),
        [*start, for_h1 @ start - 0.9],
        bounds=[(0, int(x)) for x in open_],
    )
    assert plan.lower_bound == pytest.approx(15 + best.fun, rel=0.002)
    assert plan.lower_bound <= 15 + best.fun + 1e-6 <= plan.mean_n <= 1.01 * plan.lower_bound


@pytest.mark.parametrize(
    ("test", "effect", "given"),
    [
        (sw.TwoSampleT(), -0.8, {"step": 5}),
        (sw.PairedT(sw.Normal(0.3, 0.4)), sw.Normal(0.7, 0.1), {"step": 5, "h1": 10}),
        (sw.TwoSampleT(null_interval=(-0.1, 0.1)), 0.9, {"step": 10, "h1": 6, "h0": 6}),
        (sw.ZTest(), 0.5, {"step": 5, "h1": 3, "h0": 10, "n_min": 10}),
        (sw.Correlation(alternative="less"), -0.45, {"step": 15, "h1": 10, "h0": 10}),
        (sw.Anova(4), 0.4, {"step": 5, "h1": 10, "h0": 30}),
        (sw.Binomial(null=0.01), 0.04, {"step": 10, "h1": 10}),
        (sw.TwoProportions(base_rate=0.02), 1.5, {"step": 100, "h1": 10, "h0": 10}),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_every_exact_test_gives_up_within_its_targets(test, effect, given):
    plan = sw.plan(test, effect, **given, give_up=True)
    real, edge = design_each(test, plan.rule, [effect, test.null_effect], seed=5)
    assert real.p_h1 >= 0.9
    assert edge.p_h1 <= 0.05
    assert plan.if_ignored.rule == plan.rule.never_giving_up() != plan.rule
    assert plan.if_ignored.at_effect.p_h1 >= real.p_h1
    if isinstance(test, sw.TwoProportions):
        assert plan.lower_bound is None
    else:
        assert plan.lower_bound <= plan.mean_n <= 1.01 * plan.lower_bound


@pytest.mark.parametrize(
    ("test", "effect"),
    [
        (sw.TwoSampleT(ratio=1.5), 0.6),
        (sw.PairedT(alternative="greater"), sw.Normal(0.4, 0.3)),
        (sw.Correlation(), 0.3),
        (sw.Anova(3), 0.3),
        (sw.Binomial(null=0.3), 0.45),
        (sw.TwoProportions(base_rate=0.2), 0.8),
    ],
    ids=lambda value: getattr(value, "name", None),
)
@pytest.mark.parametrize("either_direction", [False, True])
def test_the_grids_agree_with_the_exact_engine(test, effect, either_direction):
    problem = Problem(
        test, effect, Targets(0.9, 0.05, 0.05, test.small_effect, None), either_direction
    )
    rule = sw.Rule(looks=[12, 20, 30, 55, 70], h1=6, h0=3.5)
    looks = rule.schedule()
    found = Chain(problem, Thresholds((3, 20), (3, 20)), looks, problem.direction).run(0, 4, 6, 3.5)
    exact = problem.performance(rule).figures()
    assert found[0] == pytest.approx(exact[0], rel=1e-3)
    assert found[1:] == pytest.approx(exact[1:], abs=1e-3)


LIMITED = sw.Rule(
    looks=[10, 20, 30],
    h1=6,
    h0=4,
    give_up=[None, (0.4, 0.6), None],
    give_up_below=[-0.2, 0, None],
    give_up_above=[None, 0.7, None],
)


@pytest.mark.parametrize(
    "test", [sw.TwoSampleT(), sw.Correlation(), sw.TwoProportions()], ids=lambda test: test.name
)
@pytest.mark.parametrize("data", [None, sw.RawData()], ids=["statistics", "raw"])
def test_engines_agree_on_limits_to_the_observed_effect(test, data):
    exact = sw.design(test, LIMITED, 0.3)
    simulated = sw.simulate(test, LIMITED, 0.3, data=data, studies=10_000, seed=2)
    assert exact.gave_up[0] > 0.02
    assert simulated.gave_up == pytest.approx(exact.gave_up, abs=0.015)
    assert simulated.p_h1 == pytest.approx(exact.p_h1, abs=0.015)


def test_monitor_gives_up_on_an_effect_that_points_the_wrong_way(tmp_path):
    sw.save(sw.Study(sw.OneSampleT(), LIMITED), tmp_path / "study.toml")
    study, values = sw.load(tmp_path / "study.toml"), np.tile([-0.5, 1.4], 5)
    assert study.rule == LIMITED
    assert sw.monitor(study, values).decision == "continue"
    result = sw.monitor(study, -values)
    assert (result.decision, result.stopped_at) == ("inconclusive", 10)
    assert "as the observed effect was below -0.2." in result.summary().sentences[0]
    by_range = sw.Rule(looks=[10, 20], give_up=[(0.2, 1), None])
    said = sw.monitor(sw.OneSampleT(), values, by_range).summary().sentences[0]
    assert "as BF10 was in the range from 0.2 to 1." in said


def test_an_audit_covers_giving_up_and_the_effects_that_point_the_other_way():
    plan = z_plan("two-sided", 10, give_up=True)
    audit = sw.audit(plan.test, plan.rule)
    assert audit.curve.effect.min() < -0.35 < 0.35 < audit.curve.effect.max()
    assert "The rule gives up in" in " ".join(audit.summary().sentences)


def test_giving_up_by_direction_needs_the_groups_named():
    data = {"y": np.tile([0.0, 0.6, 2, 2.6], 5), "g": np.tile(["b", "a"], 10)}
    given = {"value": "y", "group": "g"}
    with pytest.raises(sw.InputError, match="which group is which"):
        sw.monitor(sw.TwoSampleT(), data, LIMITED, **given)
    for treatment, control, decision in (("a", "b", "continue"), ("b", "a", "inconclusive")):
        named = given | {"treatment": treatment, "control": control}
        assert sw.monitor(sw.TwoSampleT(), data, LIMITED, **named).decision == decision


def test_a_bound_that_only_a_randomised_rule_could_reach_is_reported_as_it_is():
    plan = sw.plan(sw.Binomial(null=0.01), 0.04, step=50, h1=10, give_up=True)
    assert plan.lower_bound < plan.mean_n < 1.02 * plan.lower_bound
    assert f"under {plan.lower_bound // 0.1 / 10}" in " ".join(str(plan).split())


def test_what_cannot_give_up_is_refused():
    with pytest.raises(sw.InputError, match="needs an exact design"):
        sw.plan(sw.Regression(3), 0.5, give_up=True)
    with pytest.raises(sw.InputError, match="no observed effect with a direction"):
        sw.design(sw.Anova(3), LIMITED, 0.3)


def test_a_range_of_bf10_is_judged_on_both_sides_of_the_null():
    # A range that pays only for reversed effects would also end promising studies.
    plan = sw.plan(sw.TwoSampleT(), 0.25, h1=10, h0=10, step=1, n_max=900, give_up=True)
    assert not any(low for low, _ in filter(None, plan.rule.give_up))
    assert plan.lower_bound <= plan.mean_n <= 1.01 * plan.lower_bound


def test_everything_that_states_the_rule_says_what_giving_up_by_direction_costs():
    def text(result):
        return " ".join(str(result).split())

    plan, cost = z_plan("two-sided", 10, give_up=True), "that direction is therefore often missed"
    assert cost in plan.preregistration
    assert cost in text(sw.design(plan.test, plan.rule, 0.35))
    assert cost in text(sw.monitor(plan.test, np.tile([-1, 0.4], 10), plan.rule))
    assert "an effect that points the other way" in text(z_plan("two-sided", 10))
    assert "the other way" not in text(z_plan("greater", 10))
    blind = text(z_plan("two-sided", 10, give_up=True, either_direction=True))
    assert "that goes by BF10 alone can meet" in blind
    assert cost not in blind


def test_two_proportions_never_go_on_below_a_bf10_at_which_they_give_up():
    plan = sw.plan(sw.TwoProportions(base_rate=0.3), 1.05, h1=10, h0=10, step=25, give_up=True)
    assert {low for low, _ in filter(None, plan.rule.give_up)} == {0}


def test_a_rule_that_must_also_find_h0_is_within_one_percent_of_its_bound():
    plan = sw.plan(sw.TwoSampleT(), 0.5, h1=6, h0=6, power_h0=0.7, give_up=True)
    assert plan.lower_bound <= plan.mean_n <= 1.008 * plan.lower_bound


@pytest.mark.parametrize("tied", [(2, -5), (-5, 2)])
def test_counts_with_the_same_value_are_given_up_together_or_not_at_all(tied):
    scale = Scale([np.array([[0.0, 1, 1, 2], [0, 0, 0, 0]])], continuous=False)
    found = _best_range(scale, slice(0, 4), np.array([1, *tied, -1]), np.ones(4, bool), True)
    assert found == (-np.inf, 0.5)
