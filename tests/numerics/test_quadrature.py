import numpy as np
import pytest
from scipy import special, stats

from stopwise import AccuracyError
from stopwise.numerics.quadrature import RUNGS, log_integral, quantiles


def ladder(centre, width):
    return np.asarray(centre)[..., None] + np.asarray(width)[..., None] * RUNGS


def test_many_rows_with_their_own_peaks_and_heights():
    rng = np.random.default_rng(1)
    centre, width, height = rng.normal(size=600), 10 ** rng.uniform(-4, 4, 600), np.arange(600) * 9

    def log_f(x, row):
        return height[row] + stats.norm.logpdf(x, centre[row], width[row])

    edges = rng.permuted(ladder(centre, width), axis=1)
    assert log_integral(log_f, edges) == pytest.approx(height, abs=1e-9, rel=0)


@pytest.mark.parametrize(
    ("log_f", "edges", "area"),
    [
        (lambda x: stats.norm.logpdf(x, 0.3141, 1e-7), [0, 1], 1),
        (lambda x: -1e30 * x, [0, 1], 1e-30),
        (
            lambda x: np.logaddexp(-(x**2), -1e4 * (x - 9) ** 2),
            [-20, 9, 9, 8.9, 9.1, 20],
            1.01 * np.pi**0.5,
        ),
        (lambda x: np.where(x > 0, -x, -np.inf), [-1, 0, 50], 1),
    ],
    ids=["unmarked spike", "cliff at a limit", "two peaks", "zero on a panel"],
)
def test_hard_shapes(log_f, edges, area):
    (found,) = log_integral(lambda x, _: log_f(x), np.array([edges], dtype=float))
    assert found == pytest.approx(np.log(area), abs=1e-8)


def test_logs_so_large_that_they_are_mostly_rounding():
    (found,) = log_integral(lambda x, _: 1e20 * x * (2 - x), np.array([[0.0, 3.0]]))
    assert found == pytest.approx(1e20, rel=1e-10)


@pytest.mark.parametrize("log_f", [lambda x, _: -np.log(x), lambda x, _: np.sin(1e12 * x)])
def test_what_does_not_converge_is_an_error(log_f):
    with pytest.raises(AccuracyError):
        log_integral(log_f, np.array([[0.0, 1.0]]))


def test_quantiles_of_an_unnormalised_density():
    p = [1e-4, 0.025, 0.5, 0.9, 0.9999]
    found = quantiles(lambda x, _: 1000 + 2 * np.log(x) - x, np.array([0.0, 80.0]), p)
    assert found == pytest.approx(special.gammaincinv(3, p), rel=1e-8)
