"""Special functions in logs, accurate in the far tails."""

import math
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from stopwise.arrays import Array, Numeric
from stopwise.numerics.polynomials import chebyshev_to_powers, horner

LOG_ROOT_2PI = math.log(2 * math.pi) / 2
WINDOW = 7.2
"""A normal variable strays this many standard deviations less than once in 1e12."""
_TAU_NODES, _K_NODES = 40, 20


def chi_range(nu: Numeric) -> tuple[Array, Array]:
    """Return limits that a chi variable passes once in 1e12."""
    return np.sqrt(2 * special.gammaincinv(nu / 2, 1e-12)), np.sqrt(nu) + WINDOW


def t_range(shift: Numeric, nu: Numeric) -> tuple[Array, Array]:
    """Return the same for t / √ν, where t is noncentral with this `shift`."""
    (least, most), low, high = chi_range(nu), shift - WINDOW, shift + WINDOW
    return np.minimum(low / least, low / most), np.maximum(high / least, high / most)


def log_cosh(x: Numeric) -> Array:
    return np.log1p(np.sinh(x) ** 2) / 2


def log_difference(larger: Numeric, smaller: Numeric) -> Array:
    """Return log(exp(`larger`) − exp(`smaller`))."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return larger + np.log(-np.expm1(np.fmin(np.subtract(smaller, larger), 0)))


def log_null_density(x: Array, nu: Numeric) -> Array:
    """Return the log density of asinh(t / √ν) for Student's t, which is ∝ sech(x)^ν."""
    return -nu * log_cosh(x) - special.betaln(nu / 2, 0.5)


def log_t_ratio(shift: Array, z: Array, nu: Numeric) -> Array:
    """Return the log of the noncentral over the central t density, at t = `z` √ν.

    With λ = `shift` and u = z / √(1 + z²), the ratio is exp(-λ²/2) · E[exp(λuR)] for a chi
    variable R with k = ν + 1 degrees of freedom. Laplace's method gives the mean in closed form
    in η = asinh(λu / 2√k). What it misses is a small, smooth function of tanh η and 1/k, read
    from a Chebyshev table. No large terms cancel, and the error is about 1e-10.
    """
    k = np.asarray(nu + 1.0)
    cos = 1 / np.sqrt(1 + z * z)
    eta = np.arcsinh(shift * (z * cos / (2 * np.sqrt(k))))
    half = np.expm1(-2 * eta) / 2
    laplace = nu * eta - k * half - (np.log1p(half) + (shift * cos) ** 2) / 2
    return laplace + horner(_correction(k), -half / (1 + half))


def _correction(k: Array) -> Array:
    """Return the correction to Laplace's method as powers of tanh η, zero at η = 0."""
    basis = np.cos(np.arange(_K_NODES)[:, None] * np.arccos(4 / k.ravel() - 1))
    series = _correction_table() @ basis
    tails = np.cumsum(np.abs(series[::-1]).max(axis=1, initial=0))
    size = max(int(np.count_nonzero(tails > 1e-10)), 2)
    powers = chebyshev_to_powers(size) @ series[:size]
    powers[0] = 0
    return powers.reshape(size, *k.shape)


@cache
def _correction_table() -> Array:
    """Return Chebyshev coefficients in tanh η and 4/k - 1."""
    tau, inverse = chebyshev.chebpts1(_TAU_NODES), chebyshev.chebpts1(_K_NODES)
    k = 4 / (inverse[:, None] + 1)
    mode_squared = k * ((1 + tau) / (1 - tau))[:, None, None]
    step = 0.05
    v = np.arange(-3.2, 1.8, step)
    y = 3 * np.sinh(v) / np.sqrt(k + mode_squared)  # log(R / its mode)
    rise = np.expm1(y)
    area = np.exp(k * (y - rise) - mode_squared * rise**2 / 2) @ (3 * step * np.cosh(v))
    values = np.log(area / math.sqrt(2 * math.pi))
    table = chebyshev.chebfit(tau, values, _TAU_NODES - 1)
    return chebyshev.chebfit(inverse, table.T, _K_NODES - 1).T
