"""Arithmetic on raw data that survives a huge common offset."""

import numpy as np

from stopwise.arrays import Array, Numeric
from stopwise.errors import numbers


def rescaled(standard: Array, mean: Numeric, sigma: Numeric) -> Array:
    """Return data shaped (studies, rows) in units with this `mean` and `sigma`, one a study."""
    sigma = numbers("sigma", sigma, 1e-100, 1e100)
    mean = numbers("mean", mean)
    return np.reshape(mean, (-1, 1)) + np.reshape(sigma, (-1, 1)) * standard


def running_moments(x: Array, ends: Array, origin: float = 0) -> tuple[Array, Array]:
    """Return the mean and the sum of squared deviations of the first `ends` values of `x`.

    The values lie along the last axis, and the mean is measured from `origin`. Both results are
    NaN where `ends` is 0.
    """
    if not x.shape[-1]:
        nothing = np.full((*x.shape[:-1], len(ends)), np.nan)
        return nothing, nothing
    centred = x - x[..., :1]
    count = positive(ends)
    total = np.cumsum(centred, axis=-1)[..., ends - 1]
    squares = np.cumsum(centred * centred, axis=-1)[..., ends - 1]
    return x[..., :1] - origin + total / count, squares - total * total / count


def positive(x: Numeric) -> Array:
    """Return `x` with NaN wherever it is not above 0, so that it is safe to divide by."""
    return np.where(x > 0, x, np.nan)


def beyond_rounding(squares: Array, count: Array, magnitude: Array) -> Array:
    """Return sums of squares, or NaN where rounding of values this large could explain them.

    Differences such as 0.3 - 0.2 and 0.2 - 0.1 disagree in their last bits, which is no variance.
    """
    return np.where(squares > count * (1e-15 * magnitude) ** 2, squares, np.nan)
