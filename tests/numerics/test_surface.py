import numpy as np
import pytest

from stopwise.numerics.chebyshev import Surface


def smooth(x, y):
    return np.log1p(30 * x * x) * np.cos(3 * y) + np.exp(x)


@pytest.mark.parametrize("f", [smooth, lambda x, y: np.abs(x - 0.3) + y])
def test_a_surface_follows_its_function_even_over_a_corner(f):
    x, y = np.random.default_rng(0).normal(size=(2, 5000))
    assert Surface(f)(x, y) == pytest.approx(f(x, y), rel=2e-7, abs=2e-7)


def test_a_value_does_not_depend_on_earlier_calls():
    x, y = np.random.default_rng(1).normal(size=(2, 50))
    used = Surface(smooth)
    used(3 * y, x)
    assert (used(x, y) == Surface(smooth)(x, y)).all()
