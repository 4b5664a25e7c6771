"""An earlier study's posterior as the prior, and priors of a user's own."""

import math
import pickle
import runpy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats
from support import ROOT, log_bf_close, reference

import stopwise as sw
from stopwise.catalog import build_test

ORIGINALS = [
    (sw.TwoSampleT(alternative="greater"), {"t": 2.4, "n": 30, "n2": 32}),
    (sw.PairedT(null_interval=(-0.1, 0.1)), {"t": -2.9, "n": 25}),
    (sw.ZTest(sigma=3), {"mean": 1.2, "n": 30}),
    (sw.Correlation(), {"r": 0.4, "n": 35}),
    (sw.Binomial(alternative="less"), {"successes": 9, "n": 30}),
    (sw.TwoProportions(), {"successes1": 8, "n1": 30, "successes2": 16, "n2": 30}),
]
every = pytest.mark.parametrize(("test", "original"), ORIGINALS, ids=[t.name for t, _ in ORIGINALS])


@pytest.mark.parametrize("row", reference("replications"))
def test_reference_values(row):
    def statistics(prefix):
        return {key: row[prefix + key] for key in ("t", "n", "n2") if row[prefix + key] is not None}

    settings = {key: row[key] for key in ("prior", "location", "scale", "alternative")}
    test = build_test(row["test"], **settings).updated(**statistics("original_"))
    assert test.log_bf(**statistics("")) == pytest.approx(row["log_bf10"], abs=1e-6)


@given(
    st.floats(-3, 3), st.floats(-3, 3), st.integers(1, 10**4), st.integers(1, 10**4), st.booleans()
)
def test_for_a_z_test_it_is_the_pooled_evidence_over_the_originals(first, second, n, m, sided):
    test = sw.ZTest(sw.Cauchy(), "greater" if sided else "two-sided")
    pooled = test.log_bf((n * first + m * second) / (n + m), n + m)
    found = test.log_bf(first, n) + test.updated(mean=first, n=n).log_bf(second, m)
    assert found == log_bf_close(pooled)


@every
def test_the_order_of_two_studies_does_not_matter(test, original):
    if test.name == "proportions":  # its statistics must be whole
        later = {"successes1": 20, "n1": 50, "successes2": 24, "n2": 45}
    else:
        later = test.model.observed(test.small_effect if test.name != "binomial" else 0.4, 50)
    one, other = (
        test.log_bf(**a) + test.updated(**a).log_bf(**b)
        for a, b in [(original, later), (later, original)]
    )
    assert one == pytest.approx(other, abs=1e-6)
    twice = test.updated(**original).updated(**later), test.updated(**later).updated(**original)
    assert twice[0].log_bf(**later) == pytest.approx(twice[1].log_bf(**later), abs=1e-6)


def test_the_same_study_twice_counts_twice():
    twice = sw.ZTest().updated(mean=0.3, n=20).updated(mean=0.3, n=20)
    assert twice.log_bf(0.2, 30) == pytest.approx(
        sw.ZTest().updated(mean=0.3, n=40).log_bf(0.2, 30)
    )


def test_a_replication_of_two_proportions_agrees_with_a_grid():
    psi, beta = np.linspace(-7, 7, 561), np.linspace(-8, 8, 641)[:, None]

    def likelihood(k1, n1, k2, n2):
        first, second = special.expit(beta - psi / 2), special.expit(beta + psi / 2)
        return (
            stats.binom.pmf(k1, n1, first) * stats.binom.pmf(k2, n2, second) * stats.norm.pdf(beta)
        ).sum(0)

    prior, later = stats.norm.pdf(psi) * likelihood(0, 30, 6, 30), likelihood(3, 60, 9, 50)
    test = sw.TwoProportions().updated(successes1=0, n1=30, successes2=6, n2=30)
    expected = prior @ later / prior.sum() / later[280]
    assert test.log_bf(3, 60, 9, 50) == pytest.approx(math.log(expected), abs=1e-6)


@every
def test_its_prior_is_the_originals_posterior(test, original):
    replication, posterior = test.updated(**original), test.posterior(**original)
    quantiles = [posterior.lower, posterior.median, posterior.upper]
    assert replication.h1_prior.ppf([0.025, 0.5, 0.975]) == pytest.approx(quantiles, abs=1e-6)
    assert replication.h1_prior.cdf(quantiles) == pytest.approx([0.025, 0.5, 0.975], abs=1e-6)
    x = np.linspace(
        posterior.median,
        posterior.lower if test.direction > 0 and test.null_interval else posterior.upper,
        201,
    )
    mass = integrate.simpson(np.exp(replication.h1_prior.logpdf(x)), x=x)
    assert abs(mass) == pytest.approx(0.475, abs=1e-5)


@every
def test_it_is_a_value_that_a_design_file_holds(test, original, tmp_path):
    replication = test.updated(**original)
    saved = sw.load(sw.save(sw.Study(replication), tmp_path / "study.toml")).test
    assert {replication} == {saved, pickle.loads(pickle.dumps(replication)), replication.widened(1)}
    assert replace(replication, alternative="two-sided") == replace(
        test, alternative="two-sided"
    ).updated(**original)


@every
def test_exact_designs_under_its_own_prior_agree_with_raw_data(test, original):
    replication, rule = test.updated(**original), sw.Rule(10, 50, 20, h1=6, h0=3)
    exact = sw.design(replication, rule, replication.prior)
    raw = sw.simulate(
        replication, rule, replication.prior, data=sw.RawData(), studies=5000, seed=1, workers=1
    )
    assert (exact.method, exact.error < 1e-5) == ("exact", True)
    assert [exact.p_h1, exact.p_h0] == pytest.approx([raw.p_h1, raw.p_h0], abs=4.5 * raw.error)


def test_the_estimate_is_not_truncated():
    sided, both = (
        sw.TwoSampleT(alternative=way).updated(t=1, n=10) for way in ("greater", "two-sided")
    )
    assert sided.estimate(t=-4, n=24) == both.posterior(t=-4, n=24)
    assert sided.estimate(t=-4, n=24).upper < 0 < sided.posterior(t=-4, n=24).lower


class Laplace(sw.Prior):
    def __init__(self, location, scale):
        self.law = stats.laplace(location, scale)

    def logpdf(self, x):
        return self.law.logpdf(x)

    def cdf(self, x):
        return self.law.cdf(x)

    def ppf(self, p):
        return self.law.ppf(p)


def test_a_prior_of_your_own_serves_every_test_of_one_effect():
    prior = Laplace(0.3, 0.2)
    for test, statistics, likelihood, null, (a, b) in [
        (sw.ZTest(prior, "greater"), (0.4, 25), lambda x: stats.norm.pdf(0.4, x, 0.2), 0, (0, 9)),
        (sw.Binomial(prior), (7, 20), lambda p: stats.binom.pmf(7, 20, p), 0.5, (0, 1)),
    ]:
        mean = prior.law.expect(likelihood, lb=a, ub=b, conditional=True)
        assert test.log_bf(*statistics) == pytest.approx(
            math.log(mean / likelihood(null)), abs=1e-6
        )
    result = sw.design(sw.TwoSampleT(prior), sw.Rule(20, 60, 20), prior)
    assert "Laplace on Cohen's d" in str(result)
    assert result.error < 1e-5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sw.TwoSampleT().updated(t=2), "n is missing"),
        (lambda: sw.TwoSampleT().updated(r=0.2, n=30), "r does not apply"),
        (lambda: sw.OneSampleT().updated(t=2, n=1), "at least 2"),
        (lambda: sw.Binomial().updated(successes=12, n=10), "more than"),
        (lambda: sw.ZTest(sw.Point(1)).updated(mean=1, n=10), "point"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sw.InputError, match=message) as caught:
        call()
    assert caught.value.argument == "original"


def test_the_example_goes_from_plan_to_report(tmp_path):
    result = runpy.run_path(str(ROOT / "examples" / "replication.py"))["main"](tmp_path)
    assert result.decision == "h0"
    report = (tmp_path / "replication.html").read_text()
    assert "updated by the original study (t = 2.6, n = 28, n2 = 30)" in report


def test_the_effect_can_be_the_tests_own_prior(tmp_path):
    test, rule = sw.Correlation(alternative="greater").updated(r=0.4, n=35), sw.Rule(50, 150, 50)
    study = sw.load(sw.save(sw.Study(test, rule, effect="prior"), tmp_path / "study.toml"))
    assert (study.effect, study.planned_effect) == ("prior", test.h1_prior)
    assert sw.design(test, rule, "prior").p_h1 == pytest.approx(
        sw.design(test, rule, test.prior).p_h1
    )
    with pytest.raises(sw.InputError, match="not on the scale"):
        sw.design(sw.Anova(3), rule, "prior")


def test_calibrating_under_the_prior_is_the_default():
    test, rule = sw.OneSampleT().updated(t=2.4, n=30), sw.Rule(looks=[10, 20])
    default, named = (
        sw.calibrate(test, rule, effect=effect, studies=200, seed=1) for effect in (None, "prior")
    )
    assert str(named) == str(default)
