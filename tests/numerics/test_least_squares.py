import numpy as np
import pytest

from stopwise.numerics.least_squares import running_contrast


def direct(values, cell, weights):
    """The t statistic, degrees of freedom and information, from a pseudo-inverse."""
    design = np.c_[np.eye(len(weights))[cell], values[:, :-1] - values[0, :-1]]
    inverse, y = np.linalg.pinv(design, rcond=1e-9), values[:, -1]
    row = np.r_[weights, np.zeros(values.shape[1] - 1)] @ inverse
    df = len(y) - np.linalg.matrix_rank(design, tol=1e-8)
    variance = ((y - design @ inverse @ y) ** 2).sum() / df
    return row @ y / np.sqrt(variance * row @ row), df, 1 / (row @ row)


@pytest.mark.parametrize("seed", range(12))
def test_every_look_matches_a_direct_fit(seed):
    rng = np.random.default_rng(seed)
    cells, covariates = rng.integers(2, 6), rng.integers(0, 5)
    weights = rng.normal(size=cells)
    weights -= weights.mean() * (covariates > 0)
    cell = np.r_[np.arange(cells), rng.integers(cells, size=60)]
    values = rng.normal(size=(3, cell.size, covariates + 1)).cumsum(axis=-1) + 50
    if covariates:  # the indicator of a level that appears late
        values[..., 0] = (np.arange(cell.size) > 35) & (rng.random(cell.size) < 0.5)
    ends = np.array([15, 16, 30, 50, cell.size])
    fit = running_contrast(values, cell, weights, ends)
    for study, look in np.ndindex(3, len(ends)):
        found = [part[study, look] for part in (fit.t, fit.df, fit.information)]
        assert found == pytest.approx(
            direct(values[study, : ends[look]], cell[: ends[look]], weights)
        )


def test_units_and_offsets_change_nothing():
    rng = np.random.default_rng(0)
    values, cell, ends = rng.normal(size=(40, 3)), np.arange(40) % 2, np.array([10, 40])
    weights = np.array([1.0, -1])
    moved = values * [1e-80, 1e60, 1] + [0, 0, 1e8]
    plain = running_contrast(values, cell, weights, ends).t
    assert running_contrast(moved, cell, weights, ends).t == pytest.approx(plain, rel=1e-6)


def test_there_is_no_fit_without_a_cell_with_a_confounded_covariate_or_without_noise():
    rng = np.random.default_rng(0)
    cell, weights, ends = np.arange(20) // 10, np.array([1.0, -1]), np.array([10, 20])
    x, y = rng.normal(size=(2, 20))
    assert np.isnan(running_contrast(np.c_[x, y], cell, weights, ends).t).tolist() == [True, False]
    for values in (np.c_[0.1 * cell, y], np.c_[x, x + cell, y], np.c_[x, 0.3 * x + cell]):
        assert np.isnan(running_contrast(values, cell, weights, ends).t).all()
