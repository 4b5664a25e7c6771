import numpy as np
import pytest

from stopwise.numerics.chebyshev import interpolated, screened

FUNCTIONS = {
    "smooth": lambda a, b: (a - 0.8 * b) ** 2 / (a + b + 50) - 3,
    "kinked": lambda a, b: np.abs(a - b) / 9 - 3,
    "infinite": lambda a, b: np.where(a > b + 100, np.inf, (a - b) / 10),
}


@pytest.mark.parametrize("f", FUNCTIONS.values(), ids=FUNCTIONS)
@pytest.mark.parametrize("rows", [3, 200])
def test_screening_puts_every_point_on_the_right_side(f, rows):
    axes, levels = [np.arange(40, 40 + rows), np.arange(300)], np.array([-np.inf, -2, 2])
    found, exact = screened(f, axes, levels), f(*np.ix_(*axes))
    for level in levels[1:]:
        assert (np.sign(found - level) == np.sign(exact - level)).all()


def test_screening_a_smooth_function_takes_few_calls():
    sizes = []

    def f(a, b):
        sizes.append(np.broadcast(a, b).size)
        return FUNCTIONS["smooth"](a, b)

    screened(f, [np.arange(500, 800)] * 2, np.array([2.0]))
    assert sum(sizes) < 500


@pytest.mark.parametrize("f", FUNCTIONS.values(), ids=FUNCTIONS)
def test_interpolation_is_accurate_or_not_used(f):
    a, b = np.random.default_rng(0).uniform(0, 300, (2, 5000))
    assert interpolated(f, a, b, tolerance=1e-10) == pytest.approx(f(a, b), abs=1e-8)
    line = interpolated(lambda x: f(x, 100), a, tolerance=1e-10)
    assert line == pytest.approx(f(a, 100), abs=1e-8)
