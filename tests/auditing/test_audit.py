import math
import os
from dataclasses import dataclass, replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import stopwise as sw
from stopwise.engines import parallel

HASTY = sw.Rule(n_min=10, n_max=100, step=10, h1=3, h0=3)


@pytest.mark.parametrize(
    "test",
    [
        sw.OneSampleT(),
        sw.ZTest(sw.Normal(0, 50), "less", sigma=40),
        sw.Binomial(null=0.8, alternative="less"),
    ],
    ids=lambda test: test.name,
)
def test_misled_up_to_is_where_half_stop_for_h0(test):
    edge = sw.audit(test, HASTY).misled_up_to
    assert (edge - test.null_effect) * test.direction > 0
    assert sw.design(test, HASTY, edge).p_h0 == pytest.approx(0.5, abs=2e-5)


def test_misled_up_to_at_the_extremes():
    assert sw.audit(sw.ZTest(), replace(HASTY, h0=10)).misled_up_to is None
    assert sw.audit(sw.ZTest(), replace(HASTY, h0=None)).misled_up_to is None
    # Against a point prior, H0 wins exactly while the mean is nearer to 0 than to the point.
    assert sw.audit(sw.ZTest(sw.Point(100)), HASTY).misled_up_to == pytest.approx(50, rel=1e-4)


def test_misled_up_to_is_found_in_a_huge_study():
    rule = sw.Rule(looks=[10**6, 10**7])
    edge = sw.audit(sw.ZTest(), rule).misled_up_to
    assert sw.design(sw.ZTest(), rule, edge).p_h0 == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize(
    "test",
    [sw.ZTest(sw.Normal(-0.5, 0.3)), sw.Binomial(null=0.2), sw.TwoProportions(base_rate=0.1)],
    ids=lambda test: test.name,
)
def test_a_lopsided_test_is_audited_both_ways(test):
    rule = sw.Rule(looks=[100, 200], h1=3, h0=2)
    audit = sw.audit(test, rule)
    edges = np.array([audit.misled_up_to, audit.misled_other_way])
    assert np.sign((edges - test.null_effect) * test.direction).tolist() == [1, -1]
    assert sw.design(test, rule, edges).p_h0 == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize("test", [sw.ZTest(), sw.ZTest(alternative="less"), sw.Anova(3)])
def test_other_curves_start_at_the_null(test):
    audit = sw.audit(test, HASTY)
    assert audit.curve.effect[0] == 0
    assert audit.misled_other_way is None


def test_the_curve_covers_the_small_effect_and_ends_where_nothing_changes():
    assert sw.audit(sw.ZTest(), HASTY, smallest_effect=-0.9).curve.effect.min() < -0.9
    hopeless = sw.audit(sw.OneSampleT(sw.Normal(0, 0.1)), sw.Rule(2, 4, h0=None))
    assert hopeless.curve.effect.max() < 1


def test_levers_stay_within_the_effects_of_their_own_test():
    assert sw.audit(sw.ZTest(), HASTY, smallest_effect=1e6).levers[0].low.p_h1 == pytest.approx(1)


def test_false_positives_keep_their_bound_and_peeking_does_not():
    audit = sw.audit(sw.TwoSampleT(), replace(HASTY, h1=20))
    assert 0 < audit.false_positive_rate < audit.false_positive_bound == 0.05 < audit.peeking.p_h1


@pytest.mark.parametrize(("looks", "rate"), [(2, 0.083), (5, 0.142), (10, 0.193), (100, 0.374)])
def test_peeking_matches_armitage(looks, rate):
    assert sw.peeking(sw.ZTest(), sw.Rule(1, looks)).p_h1 == pytest.approx(rate, abs=5e-4)


@pytest.mark.parametrize(
    ("test", "p_value"),
    [
        (
            sw.TwoSampleT(sw.StudentT(0.35, 0.1, 3)),
            lambda x: stats.ttest_ind(x[0], x[1], axis=1).pvalue,
        ),
        (
            sw.Correlation(alternative="less"),
            lambda x: stats.pearsonr(x[0], x[1], axis=1, alternative="less").pvalue,
        ),
        (
            sw.Binomial(alternative="greater"),
            lambda x: stats.binom.sf((x[0] > 0).sum(axis=1) - 1, x.shape[2], 0.5),
        ),
        (sw.Anova(3), lambda x: stats.f_oneway(*x, axis=1).pvalue),
    ],
    ids=["t", "correlation", "binomial", "anova"],
)
def test_peeking_matches_raw_data(test, p_value):
    data, looks = np.random.default_rng(1).standard_normal((3, 40_000, 20)), [5, 10, 15, 20]
    rate = np.mean(np.min([p_value(data[..., :n]) for n in looks], axis=0) < 0.05)
    assert sw.peeking(test, sw.Rule(looks=looks)).p_h1 == pytest.approx(rate, abs=0.007)


def test_independent_looks_is_exact_for_one_look():
    rule = sw.Rule(looks=[30], h1=3, h0=3)
    exact = sw.design(sw.ZTest(), rule, 0.2)
    assert sw.independent_looks(sw.ZTest(), rule, 0.2) == pytest.approx((exact.p_h1, exact.p_h0))


def test_the_levers_move_the_verdict_as_the_thesis_says():
    audit = sw.audit(sw.OneSampleT(), replace(HASTY, h1=6, h0=6))
    now, levers = audit.at_small_effect.p_h0, {lever.name: lever for lever in audit.levers}
    for name in ("noise", "prior width", "last look"):
        assert levers[name].low.p_h0 < now < levers[name].high.p_h0
    assert levers["thresholds"].high.p_h0 < now < levers["thresholds"].low.p_h0
    assert levers["noise"].high.effect == 0.1
    assert (levers["first look"].low.rule.first, levers["first look"].high.rule.first) == (5, 30)


def test_noise_leaves_an_effect_in_raw_units_alone():
    noisier = sw.audit(sw.ZTest(), HASTY).levers[0].high
    assert (noisier.test.sigma, noisier.effect) == (2, 0.2)


def test_each_remedy_is_the_smallest_change_that_works():
    test, target = sw.ZTest(), 0.1
    audit = sw.audit(test, HASTY, smallest_effect=0.3, max_false_h0=target)
    found = {remedy.lever: remedy for remedy in audit.remedies}
    h0, first = found["H0 threshold"].rule.h0, found["first look"].rule.first
    scale = found["prior width"].test.prior.scale
    for lesser in (
        (test, replace(HASTY, h0=h0 - 0.1)),
        (test, replace(HASTY, n_min=first - 1)),
        (test.widened(scale + 0.01), HASTY),
    ):
        assert sw.design(*lesser, 0.3).p_h0 > target
    before = sw.design(test, HASTY, [0, 0.3]).expected_n.mean()
    for remedy in audit.remedies:
        after = sw.design(remedy.test, remedy.rule, [0, 0.3])
        assert after.p_h0[1] <= target
        assert remedy.extra_n == pytest.approx(after.expected_n.mean() - before, abs=1e-3)
    costs = [remedy.extra_n for remedy in audit.remedies if remedy.finds_h0]
    assert costs == sorted(costs)


def test_a_careful_rule_needs_no_remedy():
    assert sw.audit(sw.ZTest(), replace(HASTY, h0=10)).remedies == ()


@pytest.mark.parametrize(
    "rule",
    [
        sw.Rule(looks=[40], h1=3, h0=3),
        sw.Rule(looks=[1, 7, 50], h1=None, h0=3),
        sw.Rule(n_min=1, n_max=2, h0=None),
        sw.Rule(n_min=20, step=200, h1=2, h0=2),
    ],
    ids=["one look", "H0 only", "H1 only", "open-ended"],
)
def test_every_kind_of_rule(rule):
    audit = sw.audit(sw.ZTest(), rule)
    assert len(audit.levers) == 5
    assert bool(audit.remedies) == bool(rule.h0)
    assert all(remedy.at_small_effect.p_h0 <= 0.05 for remedy in audit.remedies)
    assert not any(math.isnan(row["p_h0"]) for row in audit.summary().data()["results"])


@pytest.mark.parametrize(
    ("test", "strength"),
    [
        (sw.ZTest(), "strong"),
        (sw.TwoSampleT(), "strong"),
        (sw.Correlation(), "strong"),
        (sw.Binomial(), "strong"),
        (sw.Anova(3), "strong"),
        (sw.TwoProportions(), "on average"),
        (sw.Regression(2), "unproven"),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_guarantees(test, strength):
    found = sw.guarantees(test)
    assert found.independence.strength == "strong"
    assert found.calibration.strength == found.error_control.strength == strength
    assert found.always_valid_p == (strength == "strong")


@pytest.mark.parametrize(
    ("declared", "independence"),
    [(sw.Structure(plan_dependent_prior=True), "fails"), (sw.Structure("the rate"), "strong")],
)
def test_guarantees_follow_from_the_declared_structure(declared, independence):
    @dataclass(frozen=True)
    class Declared(sw.ZTest):
        structure = declared

    found = sw.guarantees(Declared())
    assert found.independence.strength == independence
    assert found.error_control.strength == "unproven"
    assert not found.always_valid_p


@pytest.mark.parametrize(
    ("given", "argument"),
    [({"smallest_effect": 0}, "smallest_effect"), ({"max_false_h0": 5}, "max_false_h0")],
)
def test_bad_input(given, argument):
    with pytest.raises(sw.InputError) as error:
        sw.audit(sw.ZTest(), HASTY, **given)
    assert error.value.argument == argument


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda: sw.peeking(sw.ZTest(), None), "rule"),
        (lambda: sw.peeking("z", HASTY), "test"),
        (lambda: sw.independent_looks(sw.ZTest(), None, 0.2), "rule"),
        (lambda: sw.guarantees("z"), "test"),
    ],
)
def test_things_that_are_no_test_or_rule(call, argument):
    with pytest.raises(sw.InputError) as error:
        call()
    assert error.value.argument == argument


def test_an_audit_is_the_same_on_many_cores(monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_SHARING", math.inf)
    alone, elsewhere, on_cores = str(sw.audit(sw.ZTest(), HASTY)), [], parallel._on_cores

    def watched(work, tasks, workers):
        for process, result in on_cores(lambda task: (os.getpid(), work(task)), tasks, workers):
            elsewhere.append(process != os.getpid())
            yield result

    monkeypatch.setattr(parallel, "WORTH_SHARING", 0)
    monkeypatch.setattr(parallel, "_on_cores", watched)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    assert str(sw.audit(sw.ZTest(), HASTY)) == alone
    assert len(elsewhere) > 8
    assert all(elsewhere)


def test_remedies_that_still_find_h0_come_first():
    audit = sw.audit(sw.TwoSampleT(), sw.Rule(20, 100, h1=3, h0=3))
    assert [remedy.finds_h0 for remedy in audit.remedies] == [True, False, False, False]
    assert audit.remedies[0].at_null.p_h0 > 0.9
    assert audit.remedies[-1].lever == "prior width"
    for remedy in audit.remedies:  # found on thinned looks, and true of the whole rule
        assert sw.design(remedy.test, remedy.rule, 0.2).p_h0 <= 0.05
    assert "overstate a small effect 3.1-fold" in str(audit)


def test_an_interval_null_is_offered_and_reaches_to_the_small_effect():
    audit = sw.audit(sw.Binomial(null=0.3), HASTY, smallest_effect=0.4)
    (remedy,) = (one for one in audit.remedies if one.lever == "interval null")
    assert remedy.test.null_interval == (0.2, 0.4)
    assert "interval null 0.2 to 0.4" in str(audit)


def test_an_interval_null_is_audited_at_its_worst_point():
    test, rule = sw.ZTest(null_interval=(-0.05, 0.3)), sw.Rule(looks=[50, 400, 3000], h1=10)
    audit, within = sw.audit(test, rule), sw.design(test, rule, np.linspace(-0.05, 0.3, 15))
    assert audit.false_positive_rate == pytest.approx(within.p_h1.max(), abs=1e-5)
    assert (audit.at_null.effect, audit.peeking) == (0, None)
    assert audit.guarantees.error_control.strength == "on average"
    assert not audit.guarantees.always_valid_p
    assert "At the worst point of H0" in str(audit)
    assert "interval null" not in [remedy.lever for remedy in audit.remedies]


def test_a_non_inferiority_rule_is_audited_at_its_margin():
    test = sw.TwoSampleT(alternative="greater", null_interval=(-math.inf, -0.2))
    audit = sw.audit(test, sw.Rule(looks=[50, 100], h1=10, h0=3))
    assert audit.at_worst_null.effect == -0.2 < audit.small_effect


def test_a_rule_with_bounds_by_look():
    rule = sw.Rule(
        looks=[30, 60, 90], h1=[None, 20, 10], h0=[3, 3, None], give_up=[None, (0.4, 0.8), None]
    )
    audit = sw.audit(sw.OneSampleT(), rule)
    assert audit.false_positive_bound == 0.1
    assert audit.at_small_effect.p_gave_up > 0.05
    levers = {lever.name: lever for lever in audit.levers}
    assert levers["thresholds"].high.rule == replace(rule, h1=[None, 60, 30], h0=[9, 9, None])
    assert levers["last look"].high.rule.give_up == (None, (0.4, 0.8), None, None)
    assert all(sw.design(one.test, one.rule, 0.2).p_h0 <= 0.05 for one in audit.remedies)
    assert "from 30 and 9" in str(audit)
    assert sw.calibrate(sw.OneSampleT(), rule, studies=2000, seed=1).calibrated


class KnownVariance:
    """The z-test with a Normal(0, `scale`) prior, as a user would write it."""

    small_effect = 0.2

    def __init__(self, scale=1):
        self.scale = scale

    def draw(self, rng, effect, n):
        return rng.normal(effect, 1, n)

    def summarise(self, x):
        return {"total": x.sum(), "n": len(x)}

    def log_bf(self, total, n):
        spread = 1 + n * self.scale**2
        return (total * self.scale) ** 2 / (2 * spread) - math.log(spread) / 2

    def widened(self, factor):
        return KnownVariance(self.scale * factor)


def test_a_model_of_ones_own_is_audited_like_the_test_that_it_copies():
    rule = sw.Rule(looks=[30], h1=3, h0=3)
    own, ours = sw.audit(KnownVariance(), rule), sw.audit(sw.ZTest(sw.Normal(0, 1)), rule)
    assert own.misled_up_to == pytest.approx(ours.misled_up_to, abs=0.02)
    for theirs, exact in zip(own.levers, ours.levers, strict=True):
        if theirs.name != "noise":  # which for the z-test is sigma
            assert theirs.high.p_h0 == pytest.approx(exact.high.p_h0, abs=4 * theirs.high.error)
    assert own.remedies
    assert "unproven" in str(own)


def test_showing_a_result_computes_nothing(monkeypatch):
    test = sw.OneSampleT()
    results = sw.audit(test, HASTY), sw.catch_up(test, 0.1), sw.calibrate(test, HASTY, studies=200)
    monkeypatch.delattr(sw.OneSampleT, "log_bf")
    monkeypatch.setattr("stopwise.engines.design.results", None)
    for result in results:
        assert result.summary().data()
        assert len(result.plot(Figure())) > 1
