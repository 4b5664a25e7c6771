"""The beta distribution in logs, accurate for huge parameters and far into the tails."""

import math

import numpy as np
from scipy import special

from stopwise.arrays import Array, Numeric
from stopwise.numerics.special import LOG_ROOT_2PI, log_difference

_UNDERFLOW = 1e-200
_TERMS = 30


def log_density(x: Numeric, a: Numeric, b: Numeric) -> Array:
    """Return the log density of Beta(a, b) at x, within (0, 1).

    Stirling's formula takes out the large terms of the beta function, which would cancel.
    """
    total = a + b
    u, v = x * total / a, (1 - x) * total / b
    deviance = a * (np.log(u) - (u - 1)) + b * (np.log(v) - (v - 1))  # the linear terms sum to 0
    constant = _stirling_error(total) - _stirling_error(a) - _stirling_error(b) - LOG_ROOT_2PI
    return deviance + constant + np.log(a * b / total) / 2 - np.log(x * (1 - x))


def log_beta(a: float, b: float) -> float:
    """Return log B(a, b); SciPy's is a difference of log Γ, and loses 1e-5 at a + b = 1e10."""
    if a + b < 1e4:
        return special.betaln(a, b)
    first, second, both = _stirling_error(np.array([a, b, a + b])).tolist()
    powers = (a - 0.5) * math.log1p(b / a) + (b - 0.5) * math.log1p(a / b)
    return first + second - both + LOG_ROOT_2PI - math.log(a + b) / 2 - powers


def _stirling_error(a: Numeric) -> Array:
    """Return log Γ(a) less Stirling's formula; past 1000 it falls as 1 / a, to within 1e-12."""
    held = np.minimum(a, 1000)
    return (special.gammaln(held) - (held - 0.5) * np.log(held) + held - LOG_ROOT_2PI) * held / a


def log_mass(x: Numeric, a: Numeric, b: Numeric, side: int) -> Array:
    """Return the log mass of Beta(a, b) above x (`side` 1), below it (-1) or anywhere (0)."""
    if not side:
        return np.zeros(())[()]
    near, p, q = (x, a, b) if side < 0 else (1 - x, b, a)
    mass = special.betainc(p, q, near)
    result = np.asarray(np.log(np.maximum(mass, _UNDERFLOW)))
    if (far := mass < _UNDERFLOW).any():
        x, a, b, near, p, q = (v[far] for v in np.broadcast_arrays(x, a, b, near, p, q))
        result[far] = log_density(x, a, b) + np.log(x * (1 - x) / (p * _fraction(near, p, q)))
    return result[()]


def log_between(lower: float, upper: float, a: Numeric, b: Numeric) -> Array:
    """Return the log mass of Beta(a, b) between two points, from the tail in which they lie."""
    if upper <= max(lower, 0) or lower >= 1:
        return np.full(np.shape(a), -np.inf)[()]
    if lower <= 0:
        return log_mass(upper, a, b, -1 * (upper < 1))
    if upper >= 1:
        return log_mass(lower, a, b, 1)
    below = log_difference(log_mass(upper, a, b, -1), log_mass(lower, a, b, -1))
    above = log_difference(log_mass(lower, a, b, 1), log_mass(upper, a, b, 1))
    return np.where(2 * a / (a + b) > lower + upper, below, above)[()]


def _fraction(x: Numeric, a: Numeric, b: Numeric) -> Numeric:
    """Return the continued fraction of the incomplete beta function, quick far into the tail."""
    value: Numeric = 1.0
    for m in range(_TERMS, 0, -1):
        value = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / value
        value = 1 - (a + m - 1) * (a + b + m - 1) * x / ((a + 2 * m - 2) * (a + 2 * m - 1)) / value
    return value
