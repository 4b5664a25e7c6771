"""Roots and minima of many functions at once.

SciPy has both. But importing `scipy.optimize` takes longer than most design analyses, and its
`elementwise.find_root`, which takes no first guess, takes 2 to 3 times as long for boundaries.
"""

import math
from collections.abc import Callable

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import AccuracyError

Functions = Callable[[Array, Array], Array]
"""Takes points, and the index of the function to evaluate at each."""


def solve(
    f: Functions,
    lower: Array,
    upper: Array,
    *,
    ends: tuple[Array, Array] | None = None,
    guess: Array | None = None,
    tolerance: float = 1e-10,
) -> Array:
    """Return a root of each function between `lower` and `upper` (one-dimensional arrays).

    `ends` are the values there, if known. Where they have the same sign, the result is the end
    that is nearer to being a root. The method is Chandrupatla's: inverse quadratic interpolation
    where the last three points allow it, and bisection elsewhere. It ends at a step below
    `tolerance`, which bounds the error unless the function is flat at its root.
    """
    a, b = np.asarray(lower, dtype=float), np.asarray(upper, dtype=float)
    which = np.arange(a.size)
    fa, fb = ends or (f(a, which), f(b, which))
    root = np.where(np.abs(fa) < np.abs(fb), a, b)
    running = np.sign(fa) * np.sign(fb) < 0
    x = (a + b) / 2
    if guess is not None:
        x = np.where((guess - a) * (guess - b) < 0, guess, x)
    for _ in range(200):
        if not running.any():
            return root
        which, x, a, b, fa, fb = (v[running] for v in (which, x, a, b, fa, fb))
        fx = f(x, which)
        kept = (fx > 0) == (fa > 0)
        c, fc = np.where(kept, a, b), np.where(kept, fa, fb)
        a, fa, b, fb = x, fx, np.where(kept, b, a), np.where(kept, fb, fa)
        with np.errstate(all="ignore"):
            xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
            curved = fa / (fb - fa) * fc / (fb - fc)
            curved += (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
            step = np.where((phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi), curved, 0.5) * (b - a)
        root[which] = x = a + np.where(fa == 0, 0, step)
        running = np.abs(x - a) > tolerance
    raise AccuracyError("A search for a root did not converge. Try less extreme inputs.")


def descend(
    f: Functions, lower: Array, upper: Array, levels: Array | None = None
) -> tuple[Array, Array]:
    """Return the place and value of each function's minimum.

    The functions fall and then rise. The method is golden section, starting at the middle. With
    `levels`, a column for each function, any point will do that is under the same ones as the
    minimum; that takes functions which are about convex within a unit of it.
    """
    share = (3 - math.sqrt(5)) / 2
    ends, rims = np.array([lower, upper], dtype=float), np.full((2, len(lower)), np.inf)
    best = ends.mean(axis=0)
    value = f(best, np.arange(best.size))
    while True:
        width = ends[1] - ends[0]
        running = width > 1e-6
        if levels is not None:
            # A convex function falls below the best point by at most a few times its rise.
            floor = np.where(width > 1, -np.inf, value - 8 * (rims.max(axis=0) - value) - 1e-9)
            running &= ((floor < levels) & (levels < value + 1e-9)).any(axis=0)
        if not (which := np.flatnonzero(running)).size:
            return best, value
        (a, b), x, known = ends[:, which], best[which], value[which]
        trial = x + share * np.where(b - x > x - a, b - x, a - x)
        found = f(trial, which)
        best[which], value[which] = np.where(found < known, trial, x), np.minimum(found, known)
        worse = np.where(found < known, x, trial)
        side = (worse > best[which]).astype(int)
        ends[side, which], rims[side, which] = worse, np.maximum(found, known)
