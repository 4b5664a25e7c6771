"""H0 as a range of effects, against reference values, direct quadrature and raw-data simulation."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import integrate, special, stats
from support import log_bf_close, reference

import stopwise as sw
from stopwise.catalog import build_test

INF = math.inf


@pytest.mark.parametrize("row", reference("interval_nulls"))
def test_reference_values(row):
    settings = {key: row[key] for key in ("prior", "location", "scale", "alternative")}
    test = build_test(row["test"], null_interval=(row["null_lower"], row["null_upper"]), **settings)
    statistics = {key: row[key] for key in ("t", "n", "n2") if row[key] is not None}
    assert test.log_bf(**statistics) == pytest.approx(row["log_bf10"], abs=1e-6)


def mean_likelihood(likelihood, law, *parts):
    def mass(f):
        return sum(integrate.quad(f, a, b, epsabs=0, epsrel=1e-10)[0] for a, b in parts)

    return mass(lambda x: likelihood(x) * law.pdf(x)) / mass(law.pdf)


def z_likelihood(mu):
    return stats.norm.pdf(1.1, mu, 2 / 5)


def r_likelihood(rho, r=0.31, n=40):
    series = special.hyp2f1(0.5, 0.5, n - 0.5, (1 + r * rho) / 2)
    return (1 - rho**2) ** ((n - 1) / 2) * (1 - r * rho) ** (1.5 - n) * series


def table_likelihood(psi, counts=(21, 30, 17, 28), mean=0.0, sd=1.0):
    beta = np.linspace(-25, 25, 2501)
    first = stats.binom.pmf(*counts[:2], special.expit(beta - psi / 2))
    second = stats.binom.pmf(*counts[2:], special.expit(beta + psi / 2))
    return first * second @ stats.norm.pdf(beta, mean, sd)


CASES = {
    "z": (
        lambda **k: sw.ZTest(sw.Normal(0.2, 1), sigma=2, **k),
        (1.1, 25),
        z_likelihood,
        stats.norm(0.2, 1),
        (-9, 9),
        (-0.3, 0.5),
    ),
    "r": (
        lambda **k: sw.Correlation(sw.StretchedBeta(0.5), **k),
        (0.31, 40),
        r_likelihood,
        stats.beta(2, 2, -1, 2),
        (-1, 1),
        (-0.1, 0.15),
    ),
    "informed r": (
        lambda **k: sw.Correlation(sw.Normal(0.3, 0.4), **k),
        (0.31, 40),
        r_likelihood,
        stats.norm(0.3, 0.4),
        (-1, 1),
        (-0.1, 0.15),
    ),
    "binomial": (
        lambda **k: sw.Binomial(sw.Beta(2, 3), **k),
        (19, 30),
        lambda p: stats.binom.pmf(19, 30, p),
        stats.beta(2, 3),
        (0, 1),
        (0.45, 0.6),
    ),
    "proportions": (
        lambda **k: sw.TwoProportions(sw.Normal(0.1, 0.8), **k),
        (21, 30, 17, 28),
        table_likelihood,
        stats.norm(0.1, 0.8),
        (-8, 8),
        (-0.4, 0.2),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_margin_agrees_with_direct_quadrature(case):
    make, statistics, likelihood, law, (least, most), (a, b) = CASES[case]
    for alternative, interval, h0, h1 in [
        ("two-sided", (a, b), [(a, b)], [(least, a), (b, most)]),
        ("greater", (a, b), [(a, b)], [(b, most)]),
        ("greater", (-INF, a), [(least, a)], [(a, most)]),
        ("two-sided", (b, INF), [(b, most)], [(least, b)]),
    ]:
        expected = mean_likelihood(likelihood, law, *h1) / mean_likelihood(likelihood, law, *h0)
        test = make(alternative=alternative, null_interval=interval)
        assert test.log_bf(*statistics) == pytest.approx(math.log(expected), abs=1e-6)


@pytest.mark.parametrize("prior", [sw.Normal(0.3, 0.1), sw.StudentT(0.2, 0.5, 3), sw.Cauchy(0, 2)])
def test_an_informed_prior_on_a_correlation_is_truncated_to_its_range(prior):
    law = stats.t(getattr(prior, "df", INF), prior.location, prior.scale)
    for alternative, part in ("two-sided", (-1, 1)), ("less", (-1, 0)):
        expected = mean_likelihood(r_likelihood, law, part) / r_likelihood(0)
        found = sw.Correlation(prior, alternative).log_bf(0.31, 40)
        assert found == pytest.approx(math.log(expected), abs=1e-6)


@pytest.mark.parametrize(
    "counts", [(0, 200, 0, 1000), (0, 5, 3, 4), (21, 30, 17, 28), (2, 900, 9, 800)]
)
@pytest.mark.parametrize(("mean", "sd"), [(-4, 0.3), (-3, 1.5), (0, 3)])
def test_the_prior_on_the_base_rate_can_be_set(counts, mean, sd):
    def likelihood(psi):
        return table_likelihood(psi, counts, mean, sd)

    expected = mean_likelihood(likelihood, stats.norm(), (-9, 9)) / likelihood(0)
    test = sw.TwoProportions(base_rate_prior=sw.Normal(mean, sd))
    assert test.log_bf(*counts) == pytest.approx(math.log(expected), abs=1e-6)


@given(st.floats(-30, 30), st.integers(2, 10**5), st.floats(0.01, 1), st.floats(0.05, 3))
def test_the_two_hypotheses_together_make_the_whole_prior(t, n, margin, scale):
    """BF(H1 : H0) and BF(whole prior : point) follow from the same three integrals."""
    prior = sw.Cauchy(0, scale)
    inside = 2 * prior.cdf(margin) - 1
    log_bf = sw.OneSampleT(prior, null_interval=(-margin, margin)).log_bf(t, n)
    h0 = sw.OneSampleT(sw.OneSampleT(prior, null_interval=(-margin, margin)).h0_prior).log_bf(t, n)
    whole = h0 + np.logaddexp(math.log(inside), math.log1p(-inside) + log_bf)
    assert whole == log_bf_close(sw.OneSampleT(prior).log_bf(t, n))


def test_a_narrow_interval_is_the_point_null():
    for kind, statistics in (sw.TwoSampleT, (2.3, 40)), (sw.TwoProportions, (21, 30, 12, 28)):
        assert kind(null_interval=(-1e-6, 1e-6)).log_bf(*statistics) == pytest.approx(
            kind().log_bf(*statistics), abs=1e-5
        )


@pytest.mark.parametrize(
    "test",
    [
        sw.TwoSampleT(null_interval=(-0.2, 0.35), ratio=2),
        sw.OneSampleT(alternative="greater", null_interval=(-INF, -0.3)),
        sw.ZTest(alternative="less", null_interval=(-0.2, 0.2)),
        sw.Correlation(null_interval=(-0.2, 0.2)),
        sw.Binomial(alternative="greater", null_interval=(0, 0.6)),
        sw.TwoProportions(alternative="greater", base_rate=0.7, null_difference=(-INF, -0.15)),
        sw.TwoSampleT(alternative="greater", null=-2),
    ],
    ids=lambda test: test.name,
)
def test_exact_designs_agree_with_raw_data(test):
    rule, effects = sw.Rule(10, 70, 15, h1=5, h0=3), [*test.null_edges, test.small_effect]
    exact = sw.design(test, rule, effects)
    raw = sw.simulate(test, rule, effects, data=sw.RawData(), studies=8000, seed=1, workers=1)
    assert exact.method == "exact"
    assert exact.error.max() < 1e-5
    for name in "p_h1", "p_h0":
        assert (abs(getattr(exact, name) - getattr(raw, name)) < 4.5 * raw.error).all()


def test_false_positives_are_likeliest_at_an_edge():
    test = sw.OneSampleT(null_interval=(-0.1, 0.3))
    rates = sw.design(test, sw.Rule(10, 100, 10), np.linspace(-0.1, 0.3, 9)).p_h1
    assert sorted(test.null_edges) == [-0.1, 0.3]
    assert rates.max() == max(rates[0], rates[-1])
    assert (test.typical_null, test.in_h1(0.2), test.in_h1(-0.2)) == (0, False, True)


def test_a_raw_null_shifts_group_1():
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(2, 20))
    shifted = sw.monitor(sw.TwoSampleT(null=-2), x=x - 2, y=y).log_bf
    assert shifted == pytest.approx(sw.TwoSampleT().log_bf(stats.ttest_ind(x, y).statistic, 20))


def test_rates_become_log_odds_ratios():
    test = sw.TwoProportions(base_rate=0.3, treatment_rate=0.45, null_difference=(-0.1, 0.1))
    assert test.stated_effect == pytest.approx(math.log(0.45 / 0.55 / (0.3 / 0.7)))
    assert special.expit(special.logit(0.3) + np.array(test.null_interval)) == pytest.approx(
        [0.2, 0.4]
    )
    assert test.widened(2).null_interval == test.null_interval


@pytest.mark.parametrize(
    ("call", "argument", "message"),
    [
        (lambda: sw.TwoSampleT(null_interval=(0.1, -0.1)), "null_interval", "must rise"),
        (lambda: sw.TwoSampleT(null_interval=0.1), "null_interval", "two numbers"),
        (lambda: sw.TwoSampleT(null_interval=(0, math.nan)), "null_interval", "must rise"),
        (lambda: sw.TwoSampleT(null_interval=(-INF, INF)), "null_interval", "H1 next to no mass"),
        (lambda: sw.PairedT(alternative="greater", null_interval=(0, INF)), "null_interval", "H1"),
        (lambda: sw.ZTest(sw.Normal(3, 0.1), null_interval=(-0.1, 0.1)), "null_interval", "H0"),
        (lambda: sw.ZTest(sw.Point(1), null_interval=(-0.1, 0.1)), "null_interval", "width"),
        (lambda: sw.Binomial(null_interval=(45, 55)), "null_interval", "at most 1"),
        (lambda: sw.Correlation(null_interval=(-1, 1)), "null_interval", "H1"),
        (lambda: sw.TwoProportions(treatment_rate=0.4), "base_rate", "needs `base_rate`"),
        (lambda: sw.TwoProportions(null_difference=(-0.1, 0.1)), "base_rate", "needs"),
        (
            lambda: sw.TwoProportions(base_rate=0.7, null_difference=(-INF, -10)),
            "null_difference",
            "0.1",
        ),
        (lambda: sw.TwoProportions(base_rate_prior=sw.Beta()), "base_rate_prior", "normal"),
    ],
)
def test_bad_input(call, argument, message):
    with pytest.raises(sw.InputError, match=message) as caught:
        call()
    assert caught.value.argument == argument


def test_both_hypotheses_state_a_margin_in_raw_units():
    test = sw.TwoSampleT(alternative="greater", null_difference=(-math.inf, -2), sd=8)
    facts = dict(sw.bayes_factor(test, t=1, n=50).summary().facts)
    assert facts["H0"].endswith("is at most -0.25 (-2 in raw units)")
    assert facts["H1"].endswith("is above -0.25 (-2 in raw units)")


@pytest.mark.parametrize(
    "original", [None, {"successes1": 9, "n1": 30, "successes2": 14, "n2": 30}]
)
def test_exact_design_for_equivalent_proportions_equals_a_sum_over_all_tables(original):
    test = sw.TwoProportions(base_rate=0.3, null_interval=(-0.5, 0.5), original=original)
    n, k = 60, np.arange(61)
    log_bf = test.log_bf(k[:, None], n, k, n)
    mass = np.outer(*(stats.binom.pmf(k, n, rate) for rate in test.model.rates(0.3)))
    result = sw.design(test, sw.Rule(looks=[n], h1=3, h0=3), 0.3)
    assert result.p_h1 == pytest.approx(mass[log_bf >= math.log(3)].sum(), abs=1e-9)
    assert result.p_h0 == pytest.approx(mass[log_bf <= -math.log(3)].sum(), abs=1e-9)


def test_the_posterior_plot_shows_both_margins_and_raw_units():
    result = sw.bayes_factor(sw.PairedT(null_interval=(-0.1, 0.2), sd=15), t=1, n=50)
    axes = result.plot(figure := Figure())[1]
    figure.draw_without_rendering()
    assert {line.get_ydata()[0] for line in axes.lines} >= {-0.1, 0.2}
    assert axes.child_axes[0].get_ylim() == pytest.approx(15 * np.array(axes.get_ylim()))
