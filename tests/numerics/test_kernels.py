import mpmath
import numpy as np
import pytest

from stopwise.numerics.beta import log_beta
from stopwise.numerics.kernels.base import BetaAngle
from stopwise.numerics.kernels.correlation import PairKernel
from stopwise.numerics.polynomials import gauss


def total(density, cuts):
    edges = np.unique(np.linspace(cuts[:-1], cuts[1:], 20))
    nodes = gauss(20)
    return nodes.weights @ density(nodes.on(edges[:-1], edges[1:])) @ np.diff(edges) / 2


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (3, 900), (2e3, 0.5), (5e5, 5e9), (1e9, 1e9)])
def test_log_beta_keeps_its_digits(a, b):
    with mpmath.workdps(40):
        expected = float(mpmath.log(mpmath.beta(a, b)))
    assert log_beta(a, b) == pytest.approx(expected, rel=1e-14, abs=1e-11)


@pytest.mark.parametrize(("p", "q"), [(1, 1), (5, 2), (1e10, 1), (1e6, 1e10)])
def test_the_density_of_an_angle_integrates_to_one(p, q):
    angle = BetaAngle(p, q)
    assert total(angle.density, angle.cuts) == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize("nu", [1, 2, 8, 9, 50, 300, 10**7])
@pytest.mark.parametrize("x", [0, 0.4, -3, 12])
def test_the_density_of_a_hop_integrates_to_one(nu, x):
    hop = PairKernel(nu)
    mass = total(lambda noise: hop.density((np.array(x),), noise), hop.cuts)
    assert mass == pytest.approx(1, abs=3e-8 if nu < 9 else 3e-9)
