"""Simulated designs of several hypotheses, against exact marginals and plain raw data."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import stopwise as sw

GREATER = sw.PairedT(alternative="greater")
RULE = sw.Rule(24, 120, 8, h1=6, h0=6)
SHORT = sw.Rule(looks=[10, 20, 30], h1=3, h0=3)


def three(**settings):
    return sw.Joint(dict.fromkeys("abc", GREATER), **settings)


def test_one_test_needs_48_participants_and_three_need_74():
    result = sw.design(three(), RULE, dict.fromkeys("abc", 0.4), seed=1)
    assert round(float(sw.design(GREATER, RULE, 0.4).expected_n)) == 48
    assert round(result.expected_n_alone["a"]) == 48
    assert result.expected_n == pytest.approx(74, abs=1)
    assert result.error <= 0.005
    assert max(result.false_positive_rates.values()) < result.familywise_rate < 3 / 6
    assert len(result.plot(Figure())) == 2


def test_perfectly_correlated_copies_are_one_test():
    one, result = sw.design(GREATER, RULE, 0.3), sw.design(three(correlation=1), RULE, 0.3, seed=1)
    assert result.each["a"] == result.each["c"]
    assert result.each["a"].p_h0 == pytest.approx(one.p_h0, abs=4 * result.error)
    assert result.p_stopped == pytest.approx(1 - one.p_inconclusive, abs=4 * result.error)
    assert result.expected_n == pytest.approx(one.expected_n, rel=0.02)


def test_stopping_at_any_of_independent_tests_follows_from_the_exact_engine():
    tests, effect = {"t": sw.OneSampleT(), "k": sw.Binomial()}, {"t": 0.4, "k": 0.5}
    result = sw.design(sw.Joint(tests, "any"), SHORT, effect, seed=2)
    t, k = (sw.design(tests[name], SHORT, effect[name]) for name in tests)
    running = 1 - np.r_[0, (t.stop_h1 + t.stop_h0).cumsum()]
    assert result.each["k"].p_h1 == pytest.approx(k.stop_h1 @ running[:-1], abs=0.006)
    assert result.p_stopped == pytest.approx(1 - t.p_inconclusive * k.p_inconclusive, abs=0.006)
    assert result.p_any_false_positive == result.each["k"].p_h1


@pytest.mark.parametrize("stop_when", ["all", "any"])
def test_correlated_outcomes_of_unlike_tests_match_raw_data(stop_when):
    tests = {"groups": sw.TwoSampleT(), "mean": sw.OneSampleT(), "share": sw.Binomial()}
    matrix = np.array([[1, 0.3, 0.2], [0.3, 1, 0.8], [0.2, 0.8, 1]])
    effect = {"groups": 0.6, "mean": 0.25, "share": 0.6}
    result = sw.design(sw.Joint(tests, stop_when, matrix), SHORT, effect, seed=1)

    studies, log_bf = 10_000, []
    noise = np.random.default_rng(3).multivariate_normal(np.zeros(3), matrix, (studies, 60))
    for n in SHORT.looks:
        first, second, third = np.moveaxis(noise[:, : 2 * n], -1, 0)
        t = stats.ttest_ind(first[:, ::2] + 0.6, first[:, 1::2], axis=1).statistic
        log_bf.append(
            [
                tests["groups"].log_bf(t, n),
                tests["mean"].log_bf(stats.ttest_1samp(second + 0.25, 0, axis=1).statistic, 2 * n),
                tests["share"].log_bf((third > stats.norm.ppf(0.4)).sum(axis=1), 2 * n),
            ]
        )
    log_bf = np.array(log_bf)
    met = getattr(np, stop_when)(np.abs(log_bf) >= np.log(3), axis=1)
    end = np.where(met.any(axis=0), met.argmax(axis=0), 2)
    final = log_bf[end, :, np.arange(studies)]
    assert result.p_stopped == pytest.approx(met.any(axis=0).mean(), abs=0.02)
    assert result.expected_n == pytest.approx(np.take(SHORT.looks, end).mean(), abs=0.35)
    assert result.p_any_false_h0 == pytest.approx((final <= -np.log(3)).any(1).mean(), abs=0.02)
    for one, found in zip(result.each.values(), final.T, strict=True):
        assert one.p_h1 == pytest.approx(np.mean(found >= np.log(3)), abs=0.02)
        assert one.p_h0 == pytest.approx(np.mean(found <= -np.log(3)), abs=0.02)


@pytest.mark.parametrize(
    "test",
    [
        sw.ZTest(sigma=2),
        sw.TwoSampleT(ratio=2),
        sw.TwoSampleT(covariates=1, covariate_r2=0.3),
        sw.Contrast((1, -1, -1, 1)),
        sw.OneSampleT(null_interval=(-0.1, 0.1)),
        sw.Anova(3),
        sw.TwoProportions(),
    ],
    ids=lambda test: test.name,
)
def test_the_correlation_reaches_every_kind_of_test(test):
    rule, effect = sw.Rule(looks=[30], h1=3, h0=2), 2.5 * test.small_effect
    joint = sw.Joint({"a": test, "b": test}, correlation=1)
    result = sw.design(joint, rule, effect, studies=2000, seed=1)
    alone = sw.design(test, rule, effect, studies=10_000, seed=1).p_h1
    assert result.each["a"].p_h1 == pytest.approx(alone, abs=4 * result.error)
    assert result.power == pytest.approx(alone, abs=0.07) != alone**2


def test_a_hypothesis_in_its_give_up_range_does_not_hold_the_others_up():
    rule = sw.Rule(looks=[10, 20], give_up=[(0, np.inf), None])
    for stop_when in ("all", "any"):
        assert sw.design(three(stop_when=stop_when), rule, 0.2, studies=200).expected_n == 10


def test_a_seed_gives_one_result_on_any_workers():
    joint, effect = three(correlation=0.5), {"a": sw.Normal(0.4, 0.1), "b": 0, "c": 0.2}
    here, there = (sw.simulate(joint, SHORT, effect, seed=5, workers=k) for k in (1, 2))
    assert here.each == there.each


def test_the_fixed_n_of_independent_tests_is_exact():
    assert sw.sample_size(three(), 0.4, 0.8, h1=6) == sw.sample_size(
        GREATER, 0.4, 0.8 ** (1 / 3), h1=6
    )


def test_correlated_tests_need_fewer():
    n = [sw.sample_size(three(correlation=r), 0.5, 0.8, h1=6) for r in (0, 0.7)]
    assert sw.sample_size(GREATER, 0.5, 0.8, h1=6) < n[1] < n[0]


def test_a_plan_keeps_what_is_given_and_ends_as_soon_as_it_has_its_power():
    plan = sw.plan(three(), 0.4, 0.8, h1=6, h0=6, n_min=24, step=8)
    assert plan.rule == sw.Rule(24, plan.n, 8, h1=6, h0=6)
    shorter = sw.Rule(24, plan.n - 8, 8, h1=6, h0=6)
    again, less = (sw.design(three(), rule, 0.4, seed=9) for rule in (plan.rule, shorter))
    assert again.power > 0.8 > less.power - 0.01
    assert "3 hypotheses are tested on the same participants" in plan.preregistration


def test_a_plan_finds_thresholds_that_keep_its_limits():
    joint, effect = sw.Joint({"a": sw.ZTest(), "b": sw.ZTest()}), {"a": 0.6, "b": 0}
    plan = sw.plan(joint, effect, 0.8, max_false_h1=0.01)
    again = sw.design(joint, plan.rule, effect, seed=9)
    assert again.power > 0.8
    assert max(again.false_positive_rates.values()) < 0.011


def test_an_audit_takes_a_hypothesis_whose_effect_cannot_be_large():
    # Four small effects past this interval would be a probability above 1.
    near_one = sw.Binomial(null=0.8, null_interval=(0.7, 0.9))
    joint = sw.Joint({"a": near_one, "b": sw.Binomial(null_interval=(0.3, 0.7))})
    found = sw.audit(joint, sw.Rule(looks=[20, 40], h0=None))
    assert 0 < found.false_positive_rate < 1


def test_an_audit_mends_the_rule_for_every_hypothesis():
    audit = sw.audit(three(), SHORT)
    assert audit.false_positive_rate < audit.false_positive_bound
    assert [remedy.lever for remedy in audit.remedies] == ["first look", "H0 threshold"]
    for remedy in audit.remedies:
        again = sw.design(three(), remedy.rule, 0.2, studies=5000, seed=9)
        assert max(one.p_h0 for one in again.each.values()) < 0.06
    held = sw.audit(three(correlation=0.5), sw.Rule(looks=[10, 20])).guarantees["a"]
    assert (held.calibration.strength, held.error_control.strength) == ("unproven", "strong")


def correlated(first, second):
    return sw.design(sw.Joint({"a": first, "b": second}, correlation=0.3), SHORT, 0.2)


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        (lambda: sw.Joint({"a": GREATER}), "from 2 to 20"),
        (lambda: sw.Joint({"a": GREATER, "b=c": GREATER}), "without ="),
        (lambda: three(stop_when="most"), "Unknown stop_when"),
        (lambda: three(correlation=-0.6), "at least -0.5"),
        (lambda: three(correlation=[0.1, 0.2]), "each of the 3 pairs"),
        (lambda: sw.design(three(), RULE, {"a": 0.4, "b": 0.4}), "'c': `effect` is missing"),
        (lambda: sw.design(three(), RULE, {"aa": 0.4}), "Did you mean 'a'"),
        (lambda: sw.design(three(), RULE, [0.1, 0.2, 0.3]), "one `effect` for each"),
        (lambda: sw.design(three(), RULE, 0.4, start={"t": 1, "n": 30}), "`start` does not"),
        (lambda: sw.plan(three(), 0.4, give_up=True), "`give_up` does not apply"),
        (lambda: sw.plan(three(), 0.4, h1=6, h0=6, n_max=40), "Raise `n_max`"),
        (lambda: correlated(GREATER, sw.Correlation()), "Give 0 for the pairs"),
        (lambda: correlated(GREATER, sw.PoissonRate(null=0.1)), "Give 0 for the pairs"),
        (lambda: correlated(sw.TwoSampleT(), sw.Anova(3)), "the same groups"),
        (lambda: sw.bayes_factor(three(), t=2, n=20), "one hypothesis at a time"),
        (lambda: sw.calibrate(three(), RULE), "one hypothesis at a time"),
    ],
)
def test_bad_input(call, phrase):
    with pytest.raises(sw.InputError, match=phrase):
        call()


@pytest.mark.parametrize(("order", "ratio"), [(1, 1), (-1, 1), (1, 2), (-1, 2)])
def test_a_mean_and_a_rate_share_their_treatment_arm(order, ratio):
    """Group 1 is the treatment in a t-test and the control in two proportions."""
    mean = sw.TwoSampleT(alternative="greater", ratio=ratio)
    rate = sw.TwoProportions(alternative="greater", ratio=1 / ratio, base_rate=0.3)
    joint = sw.Joint(dict([("mean", mean), ("rate", rate)][::order]), correlation=0.8)
    n, n2, studies = 60, 60 * ratio, 10_000
    rule = sw.Rule(looks=[n if order == 1 else n2], h1=3)
    result = sw.design(joint, rule, {"mean": 0.35, "rate": np.log(0.45 / 0.55 * 7 / 3)}, seed=1)

    noise = np.random.default_rng(3).multivariate_normal(
        [0, 0], joint.correlations, (studies, n + n2)
    )
    treated, controls = noise[:, :n], noise[:, n:]
    t = stats.ttest_ind(treated[..., 0] + 0.35, controls[..., 0], axis=1).statistic
    hits1, hits2 = (
        (arm[..., 1] > stats.norm.isf(p)).sum(axis=1)
        for arm, p in ((controls, 0.3), (treated, 0.45))
    )
    least = np.minimum(mean.log_bf(t, n), rate.log_bf(hits1, n2, hits2, n))
    assert result.power == pytest.approx(np.mean(least >= np.log(3)), abs=0.02)


def test_correlated_hypotheses_need_the_same_share_of_controls():
    tests = {"mean": sw.TwoSampleT(ratio=2), "rate": sw.TwoProportions(ratio=2)}
    with pytest.raises(sw.InputError, match="'rate' must have the same groups as 'mean'"):
        sw.design(sw.Joint(tests, correlation=0.5), SHORT, 0.4)


def test_an_effect_can_be_a_hypothesis_own_prior():
    tests = {"a": GREATER.updated(t=2.4, n=30), "b": GREATER}
    named, given = (
        sw.design(sw.Joint(tests), SHORT, {"a": effect, "b": 0.4}, studies=500, seed=1)
        for effect in ("prior", tests["a"].h1_prior)
    )
    assert named.each == given.each


def test_a_study_supplies_its_effects_and_its_rule():
    study, targets = sw.Study(three(), effect=0.8), {"power": 0.8, "h1": 6, "h0": 6, "step": 10}
    found = sw.plan(study, **targets)
    assert found.study.rule == sw.plan(three(), 0.8, **targets).rule
    assert sw.design(found.study, seed=1).each == found.at_effect.each
    by_keyword = sw.design(test=study, rule=SHORT, effect=0.4, seed=1)
    assert by_keyword.each == sw.design(three(), SHORT, 0.4, seed=1).each
