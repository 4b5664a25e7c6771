from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from support import log_bf_close, reference

import stopwise as sw
from stopwise.catalog import build_test

ALTERNATIVES = ["two-sided", "greater", "less"]
T = st.floats(-8, 8) | st.floats(-1e25, 1e25)
N = st.integers(2, 50) | st.integers(2, 10**9)
LOCATIONS, SCALES = st.just(0) | st.floats(-2, 2), st.floats(0.1, 100)
SPREADS = st.one_of(
    st.builds(sw.Cauchy, LOCATIONS, SCALES),
    st.builds(sw.Normal, LOCATIONS, SCALES),
    st.builds(sw.StudentT, LOCATIONS, SCALES, st.floats(0.5, 100)),
)


@pytest.mark.parametrize("row", reference("ttest"))
def test_reference_singly_and_among_other_values(row):
    family = row["prior"].replace("_", "-")
    settings = {key: row[key] for key in ("location", "scale", "df") if row[key]}
    test = build_test(row["test"], prior=family, alternative=row["alternative"], **settings)
    statistics = {key: row[key] for key in test.statistics if key in row}
    assert test.log_bf(**statistics) == log_bf_close(row["log_bf10"])
    many = {key: [3, value, 1e6] for key, value in statistics.items()}
    assert test.log_bf(**many)[1] == log_bf_close(row["log_bf10"])


@pytest.mark.parametrize(
    ("test", "t", "n", "expected"),
    [
        (sw.TwoSampleT(), 1000, 100, 836.0536),
        (sw.PairedT(), 60, 10_000, 1532.5292),
    ],
)
def test_bayes_factors_past_the_largest_float(test, t, n, expected):
    assert test.log_bf(t, n) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("test", "t", "n", "expected"),
    [
        (sw.OneSampleT(), 6, 100, "358644.9"),
        (sw.OneSampleT(alternative="greater"), 6, 100, "717289.8"),
        (sw.OneSampleT(alternative="less"), 6, 100, "0.016933"),
        (sw.TwoSampleT(), 0.5, 20, "0.341129"),
        (sw.TwoSampleT(alternative="greater"), 0.5, 20, "0.457361"),
        (sw.TwoSampleT(alternative="less"), 0.5, 20, "0.224897"),
        (sw.PairedT(sw.StudentT(0.35, 0.102, 3), "greater"), 2.5, 30, "13.18283"),
    ],
)
def test_known_values_to_every_digit(test, t, n, expected):
    assert round(np.exp(test.log_bf(t, n)), len(expected.split(".")[1])) == float(expected)


def test_the_null_value_counts():
    x = np.array([-1, 0.5, 0.2, -0.3, 0.8, -0.4, 0.1, 0.3])
    test = sw.OneSampleT(alternative="greater", null=-5)
    assert np.exp(test.trajectory(x[:, None], np.zeros(8), np.array([8]))).round() == 388291


@given(SPREADS, T, N, N)
def test_mirroring_data_prior_and_direction_changes_nothing(prior, t, n, n2):
    mirrored = sw.TwoSampleT(replace(prior, location=-prior.location), "less").log_bf(-t, n2, n)
    assert mirrored == log_bf_close(sw.TwoSampleT(prior, "greater").log_bf(t, n, n2))


@given(SPREADS | st.builds(sw.NormalMoment, SCALES), T, N)
def test_two_sided_is_the_mix_of_the_one_sided(prior, t, n):
    both, *halves = (sw.OneSampleT(prior, alternative) for alternative in ALTERNATIVES)
    mix = np.logaddexp(*(half.log_bf(t, n) + half.h1_prior.log_share for half in halves))
    assert both.log_bf(t, n) == log_bf_close(mix)


@pytest.mark.parametrize("t", [100, 471, 2000])
def test_two_values_with_a_huge_t_under_a_flat_prior(t):
    # With ν = 1, the density of t integrates over shifts above 0 to E|Z| · P(T₂ < t√2).
    area = (2 / np.pi) ** 0.5 * stats.t.cdf(t * 2**0.5, 2) / stats.t.pdf(t, 1)
    expected = np.log(area * 2 * stats.norm.pdf(0, 0, 1e9 * 2**0.5))
    assert sw.OneSampleT(sw.Normal(0, 1e9), "greater").log_bf(t, 2) == pytest.approx(
        expected, abs=1e-8
    )


def test_a_narrow_prior_is_a_point():
    t = np.array([-30, 0, 2, 1e6])
    narrow, point = (sw.OneSampleT(p).log_bf(t, 50) for p in (sw.Normal(0.5, 1e-9), sw.Point(0.5)))
    assert narrow == log_bf_close(point)


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize(
    ("prior", "density"),
    [
        (sw.Cauchy(), stats.cauchy(0, 0.5**0.5).pdf),
        (sw.StudentT(0.35, 0.102, 3), stats.t(3, 0.35, 0.102).pdf),
        (sw.NormalMoment(0.4), lambda x: x * x * stats.norm.pdf(x, 0, 0.4)),
    ],
)
def test_the_posterior_matches_a_fine_grid(prior, density, alternative):
    test = sw.TwoSampleT(prior, alternative)
    delta = np.linspace(-3 * (test.side <= 0), 3 * (test.side >= 0), 3001)
    # Given the sample's standard deviation, t times it is normal.
    s = np.linspace(0.3, 1.9, 41)[:, None]
    terms = stats.chi.pdf(s * 30**0.5, 30) * s * stats.norm.pdf(1.3 * s - delta * 7.5**0.5)
    mass = integrate.cumulative_simpson(terms.sum(axis=0) * density(delta), initial=0)
    found = test.posterior(t=1.3, n=12, n2=20)
    shares = np.interp([found.median, found.lower, found.upper], delta, mass / mass[-1])
    assert shares == pytest.approx([0.5, 0.025, 0.975], abs=2e-5)


@pytest.mark.parametrize("offset", [0, 2.0**40])
@pytest.mark.parametrize("alternative", ALTERNATIVES)
def test_statistics_and_p_values_match_scipy_at_any_offset(alternative, offset):
    rng = np.random.default_rng(1)
    x = np.round(1024 * rng.normal(0.3, size=60)) / 1024  # adding the offset loses nothing
    group, ends = np.arange(60) % 3 // 2, np.array([5, 17, 60])
    one, two = (
        sw.OneSampleT(alternative=alternative, null=offset),
        sw.TwoSampleT(sw.Cauchy(), alternative),
    )
    for test, classical in (
        (one, lambda x, _: stats.ttest_1samp(x, 0, alternative=alternative)),
        (two, lambda x, g: stats.ttest_ind(x[g == 0], x[g == 1], alternative=alternative)),
    ):
        found = test.model.summarise(offset + x[:, None], group, ends)
        t, p = np.transpose([classical(x[:end], group[:end]) for end in ends])
        assert found["t"] == pytest.approx(t, rel=1e-11)
        assert test.p_value(**found) == pytest.approx(p, rel=1e-9)


def test_a_distant_null_does_not_hide_the_variance():
    x = np.array([[1.0], [2.0], [3.0]])
    found = sw.OneSampleT(null=1e17).model.summarise(x, np.zeros(3), np.array([3]))
    assert found["t"] == pytest.approx(-1e17 * 3**0.5)


@pytest.mark.parametrize(
    ("test", "x", "group"),
    [
        (sw.OneSampleT(), [1e9 + 0.1] * 4 + [1e9], [0] * 5),
        (sw.PairedT(), [0.3 - 0.2, 0.2 - 0.1, 0.4 - 0.3, 0.5], [0] * 4),
        (sw.TwoSampleT(), [1, 2, 3, 4], [0, 0, 0, 1]),
        (sw.TwoSampleT(), [1, 2, 3, 4], [1, 1, 1, 0]),
        (sw.TwoSampleT(), [0.1, 0.7, 0.1, 0.7, 0.1, 0.8], [0, 1] * 3),
        (sw.TwoSampleT(), [0, 0.3, 0, 0.1 + 0.2, 0.5], [0, 1, 0, 1, 0]),
    ],
)
def test_no_bayes_factor_until_there_is_variance_and_both_groups(test, x, group):
    log_bf = test.trajectory(np.c_[x] * 1.0, np.array(group), np.arange(1, len(x) + 1))
    assert np.isnan(log_bf[:-1]).all()
    assert np.isfinite(log_bf[-1])


@pytest.mark.parametrize(
    ("test", "information", "nu"), [(sw.OneSampleT(), 4, 3), (sw.TwoSampleT(ratio=1.5), 2.4, 8)]
)
def test_the_density_is_that_of_noncentral_t(test, information, nu):
    x = np.linspace(-0.5, 2, 11)
    t = test.model.statistics_at(x, 4)["t"]
    expected = stats.nct.pdf(t, nu, 0.8 * information**0.5) * np.sqrt(nu + t * t)
    assert np.exp(test.model.log_density(x, 4, 0.8)) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(("ratio", "n", "n2"), [(1.1, 50, 55), (1.5, 3, 5), (0.001, 2, 1)])
def test_group_2_is_rounded_up(ratio, n, n2):
    test = sw.TwoSampleT(ratio=ratio)
    assert test.model.sizes(n) == (n, n2)
    assert test.log_bf(2, n) == test.log_bf(2, n, n2)


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda: sw.OneSampleT(0.707), "prior"),
        (lambda: sw.OneSampleT(sw.Point(0)), "location"),
        (lambda: sw.OneSampleT(sw.Point(-1), "greater"), "alternative"),
        (lambda: sw.OneSampleT(sw.Normal(3, 0.1), "less"), "alternative"),
        (lambda: sw.OneSampleT(alternative="two.sided"), "alternative"),
        (lambda: sw.OneSampleT(null=np.inf), "null"),
        (lambda: sw.OneSampleT().log_bf(2, 1), "n"),
        (lambda: sw.OneSampleT().log_bf(1e26, 10), "t"),
        (lambda: sw.OneSampleT().log_bf([1, 2, 3], [10, 20]), None),
        (lambda: sw.OneSampleT().p_value("two", 10), "t"),
        (lambda: sw.OneSampleT().posterior(t=2, n=10, level=95), "level"),
        (lambda: sw.OneSampleT().posterior(t=[1, 2], n=10), None),
        (lambda: sw.TwoSampleT(ratio=0), "ratio"),
        (lambda: sw.TwoSampleT().log_bf(2, 1, 1), "n"),
        (lambda: sw.TwoSampleT().log_bf(2, 10, 0), "n2"),
    ],
)
def test_bad_input(call, argument):
    with pytest.raises(sw.InputError) as caught:
        call()
    assert caught.value.argument == argument
