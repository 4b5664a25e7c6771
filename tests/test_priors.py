import numpy as np
import pytest
from scipy import stats

import stopwise as sw
from stopwise.priors import PRIORS

SPREADS = [
    (sw.Normal(0.3, 2), stats.norm(0.3, 2)),
    (sw.Cauchy(-0.5, 0.7), stats.cauchy(-0.5, 0.7)),
    (sw.StudentT(0.35, 0.102, 3), stats.t(3, 0.35, 0.102)),
    (sw.StudentT(0, 1, 0.5), stats.t(0.5)),
]
BOUNDED = [(sw.Beta(2, 5), stats.beta(2, 5)), (sw.StretchedBeta(0.25), stats.beta(4, 4, -1, 2))]
X = np.linspace(-3, 3, 24)


@pytest.mark.parametrize(("prior", "law"), SPREADS + BOUNDED)
def test_distribution_functions_match_scipy(prior, law):
    p = [0, 1e-9, 0.01, 0.5, 0.8, 1]
    assert prior.cdf(X.tolist()) == pytest.approx(law.cdf(X), rel=1e-9)
    assert prior.ppf(p) == pytest.approx(law.ppf(p), rel=1e-7)


@pytest.mark.parametrize(("prior", "law"), SPREADS + BOUNDED)
def test_densities_and_masses_match_scipy(prior, law):
    x = law.ppf([0.01, 0.3, 0.5, 0.99])
    assert prior.logpdf(x) == pytest.approx(law.logpdf(x))
    masses = [prior.log_mass(*ends) for ends in [(-np.inf, x[1]), x[[0, 2]], (x[3], np.inf)]]
    assert np.exp(masses) == pytest.approx([0.3, 0.49, 0.01])
    assert prior.log_mass(x[1], x[1] + 1e-7) == pytest.approx(law.logpdf(x[1]) + np.log(1e-7))


def test_the_normal_moment_is_a_maxwell_variable_with_a_random_sign():
    prior, size = sw.NormalMoment(0.8), stats.maxwell(scale=0.8)
    assert np.exp(prior.logpdf(X)) == pytest.approx(size.pdf(abs(X)) / 2)
    assert prior.cdf(X) == pytest.approx((1 + np.sign(X) * size.cdf(abs(X))) / 2)
    assert prior.ppf(prior.cdf(X)) == pytest.approx(X)
    assert prior.logpdf(0.0) == -np.inf


def test_point():
    prior = sw.Point(0.4)
    assert prior.cdf([0.3, 0.4]).tolist() == [0, 1]
    assert prior.ppf([0.1, 0.9]).tolist() == [0.4, 0.4]


@pytest.mark.parametrize("side", [-1, 0, 1])
@pytest.mark.parametrize(("prior", "law"), [*SPREADS, (sw.Normal(-15, 1), stats.norm(-15))])
def test_draws_follow_the_part_on_one_side(prior, law, side):
    alternative = ["two-sided", "greater", "less"][side]
    x = sw.ZTest(prior, alternative).h1_prior.ppf(np.random.default_rng(1).random(2000))
    uniform = {-1: law.cdf(x) / law.cdf(0), 0: law.cdf(x), 1: law.sf(x) / law.sf(0)}[side]
    assert (side * x >= 0).all()
    assert stats.kstest(uniform, "uniform").pvalue > 0.001


@pytest.mark.parametrize("prior", [sw.NormalMoment(), sw.Beta(50, 50), *dict(SPREADS)])
def test_widening_stretches_the_quartiles(prior):
    before, after = (np.diff(p.ppf([0.25, 0.75])) for p in (prior, prior.widened(2)))
    assert after == pytest.approx(2 * before, rel=0.02)


def test_a_stretched_beta_widens_up_to_its_limit():
    assert [sw.StretchedBeta(k).widened(2).kappa for k in (0.5, 8)] == [1, 10]


def test_a_lone_number_is_not_taken_for_the_location_of_a_cauchy():
    with pytest.raises(sw.InputError, match=r"Cauchy\(scale=0.707\)"):
        sw.Cauchy(0.707)
    assert sw.Cauchy(location=0.3) == sw.Cauchy(0.3, scale=0.5**0.5) == sw.Cauchy(0.3, 0.5**0.5)


def test_priors_are_named_values():
    assert str(sw.Cauchy()) == "Cauchy(0, 0.7071)"
    assert PRIORS["student-t"](np.int64(0), 1, 3) == sw.StudentT(0.0, 1.0, 3.0)
    assert len({sw.Normal(0, 1), sw.Normal(), sw.Cauchy(0, 1)}) == 2


@pytest.mark.parametrize(
    ("family", "name", "value", "message"),
    [
        (sw.Cauchy, "scale", 0, "above 0"),
        (sw.Normal, "scale", 1e-10, "at least"),
        (sw.Normal, "location", np.nan, "finite"),
        (sw.NormalMoment, "scale", -1, "above 0"),
        (sw.StudentT, "df", 0.1, "at least 0.5"),
        (sw.Point, "location", [1, 2], "one number"),
        (sw.Beta, "b", "many", "a number"),
        (sw.StretchedBeta, "kappa", 11, "at most 10"),
    ],
)
def test_bad_parameters(family, name, value, message):
    with pytest.raises(sw.InputError, match=message) as caught:
        family(**{name: value})
    assert caught.value.argument == name
