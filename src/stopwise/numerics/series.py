"""Hypergeometric series of positive terms, in logs, where SciPy's would overflow."""

from functools import partial

import numpy as np
from scipy import special

from stopwise.arrays import Array, Numeric, in_blocks

_FAR = 150
_BELL_SHAPED = 30
_SCORES = np.arange(-9.1, 7.5, 0.7)[:, None]
_BLOCK = 2048


def log_series(a: Numeric, b: Numeric | None, c: float, x: Numeric) -> Array:
    """Return log 2F1(a, b; c; x) for x in [0, 1), or log 1F1(a; c; x) if `b` is None; a, b ≥ c.

    Terms that peak early are added up. Those that peak late form a wide bell, whose sum is its
    integral, which the trapezoid rule finds from a few of them.
    """
    peak, sd = _bell(a, b, c, x)
    far = peak > _FAR
    if b is not None:
        far &= a + b - c > _BELL_SHAPED
    tail = 9 * sd + 15 if b is None else 12 * sd + 20 / (1 - x)
    terms = int(np.where(far, 0, peak + tail).max(initial=0))
    near, total = np.where(far, 0, x), np.ones(far.shape)
    for k in range(terms, -1, -1):
        total *= near
        total *= (a + k) * (1 if b is None else b + k) / ((c + k) * (k + 1))
        total += 1
    result = np.log(total, out=total)
    if far.any():
        upper = [a] if b is None else [a, b]
        chosen = [v[far] for v in np.broadcast_arrays(peak, sd, x, *upper)]
        result[far] = in_blocks(partial(_log_integral, c), _BLOCK, *chosen)
    return result


def _bell(a: Numeric, b: Numeric | None, c: float, x: Numeric) -> tuple[Array, Array]:
    """Return about the mean and the standard deviation of the index, weighted by the terms."""
    # The ratio of terms is about (a + k)·(b + k)·x / ((c + k)·k), without b + k if there is no b.
    square, linear = (1.0, x - c) if b is None else (1 - x, (a + b) * x - c)
    constant = a * x if b is None else a * b * x
    root = np.sqrt(linear**2 + 4 * square * constant)
    peak = np.asarray(np.maximum(linear + root, 0) / (2 * square))
    return peak, np.sqrt(peak * (c + peak) / root)


def _log_integral(c: float, peak: Array, sd: Array, x: Array, *upper: Array) -> Array:
    k = peak * np.exp(sd / peak * _SCORES)
    terms = k * np.log(x) - special.gammaln(k) - special.gammaln(c + k)
    for a in upper:
        terms += special.gammaln(a + k) - special.gammaln(a)
    top = terms.max(axis=0)
    step = (_SCORES[1] - _SCORES[0]) * sd / peak
    return top + np.log(np.exp(terms - top).sum(axis=0) * step) + special.gammaln(c)
