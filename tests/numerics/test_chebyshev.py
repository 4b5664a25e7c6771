import numpy as np
import pytest

from stopwise.numerics.chebyshev import Series, Surface, along, interpolated

FUNCTIONS = {
    "smooth": lambda a, b: (a - 0.8 * b) ** 2 / (a + b + 50) - 3,
    "kinked": lambda a, b: np.abs(a - b) / 9 - 3,
    "infinite": lambda a, b: np.where(a > b + 100, np.inf, (a - b) / 10),
}


@pytest.mark.parametrize("f", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_series_knows_its_error(f):
    series = Series.fit(f, ((40, 240), (0, 300)), [15, 15])
    axes = [np.arange(40.0, 241), np.arange(301.0)]
    assert series.covers(axes)
    assert np.abs(series.on_grid(axes) - f(*np.ix_(*axes))).max() <= 4 * series.error
    assert (series.error < 0.01) == (f is FUNCTIONS["smooth"])


@pytest.mark.parametrize("f", FUNCTIONS.values(), ids=FUNCTIONS)
def test_many_functions_along_one_variable(f):
    points, others = np.linspace(0, 300, 200), np.array([20.0, 150])
    found = along(lambda a: f(a[:, None], others), points)
    assert found == pytest.approx(f(points[:, None], others), abs=1e-8)


@pytest.mark.parametrize("f", FUNCTIONS.values(), ids=FUNCTIONS)
def test_interpolation_is_accurate_or_not_used(f):
    a, b = np.random.default_rng(0).uniform(0, 300, (2, 5000))
    assert interpolated(f, a, b, tolerance=1e-10) == pytest.approx(f(a, b), abs=1e-8)
    line = interpolated(lambda x: f(x, 100), a, tolerance=1e-10)
    assert line == pytest.approx(f(a, 100), abs=1e-8)


def test_a_surface_fits_no_tile_for_stray_points():
    sizes = []

    def f(x, y):
        sizes.append(x.size)
        return np.sin(x) * y

    x = np.r_[np.linspace(-1, 1, 50), 7, -31]
    assert Surface(f)(x, 0.5) == pytest.approx(np.sin(x) / 2, abs=1e-7)
    assert sorted(sizes) == [2, 26 * 13]
