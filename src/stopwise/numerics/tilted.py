"""Draws from exponentially tilted laws, which the scales and directions of normal data have given
their standardised statistics."""

from collections.abc import Callable

import numpy as np
from scipy import special

from stopwise.arrays import Array

Proposal = Callable[[Array], tuple[Array, Array]]
"""Takes the indices of the draws still wanted; returns values, and log chances of keeping them."""


def _by_rejection(rng: np.random.Generator, size: int, propose: Proposal) -> Array:
    draws, wanted = np.empty(size), np.arange(size)
    while wanted.size:
        draws[wanted], log_chance = propose(wanted)
        wanted = wanted[~(-rng.standard_exponential(wanted.size) < log_chance)]
    return draws


def tilted_chi(rng: np.random.Generator, df: float, tilt: Array) -> Array:
    """Draw r with density ∝ r^(df − 1) · exp(−r²/2 + tilt · r), for df > 1.

    About its mode m, the density is a normal one times exp((df − 1)(log(r/m) − r/m + 1)), and a
    gamma one times exp(−(r − m)²/2). Either factor is at most 1; the flatter one is the chance of
    keeping a draw.
    """
    root = np.hypot(tilt, 2 * np.sqrt(df - 1)) + np.abs(tilt)
    modes = np.where(tilt > 0, root / 2, 2 * (df - 1) / root)

    def propose(which: Array) -> tuple[Array, Array]:
        m, normal = modes[which], tilt[which] > 0
        ratio = 1 + rng.standard_normal(m.size) / m
        ratio[~normal] = rng.standard_gamma(df, m.size - normal.sum()) / (df - 1)
        from_normal = (df - 1) * (np.log(np.maximum(ratio, 1e-300)) - ratio + 1)
        return m * ratio, np.where(normal, from_normal, -((m * (ratio - 1)) ** 2) / 2)

    return _by_rejection(rng, tilt.size, propose)


def tilted_cosine(rng: np.random.Generator, dimensions: int, tilt: Array) -> Array:
    """Draw the first coordinate c of a unit vector with density ∝ exp(tilt · c), for tilt ≥ 0.

    That is the von Mises–Fisher law; the method is Wood's (1994).
    """
    if not (d := dimensions - 1):
        return np.where(rng.random(tilt.size) < special.expit(2 * tilt), 1.0, -1.0)

    def propose(which: Array) -> tuple[Array, Array]:
        kappa, z = tilt[which], rng.beta(d / 2, d / 2, which.size)
        b = d / (2 * kappa + np.hypot(2 * kappa, d))
        gap, typical = 2 * b * z / (1 - (1 - b) * z), 2 * b / (1 + b)  # both are 1 − c
        ratio = (gap + typical - gap * typical) / (typical * (2 - typical))
        return 1 - gap, kappa * (typical - gap) + d * np.log(ratio)

    return _by_rejection(rng, tilt.size, propose)


def tilted_chi_pair(rng: np.random.Generator, df: float, tilt: Array) -> tuple[Array, Array]:
    """Draw a and b with density ∝ (ab)^(df − 1) · exp(−(a² + b²)/2 + tilt · ab), for |tilt| < 1.

    With u = sinh(log(a/b) / 2), ab · (1 − tilt + 2u²) is Gamma(df), and u has density
    ∝ (1 − tilt + 2u²)^(−df) / √(1 + u²): Student's, times a factor that is at most 1.
    """

    def propose(which: Array) -> tuple[Array, Array]:
        u = rng.standard_t(2 * df - 1, which.size) * np.sqrt((1 - tilt[which]) / (4 * df - 2))
        return u, -np.log1p(u * u) / 2

    u = _by_rejection(rng, tilt.size, propose)
    root = np.sqrt(rng.standard_gamma(df, tilt.size) / (1 - tilt + 2 * u * u))
    return root * np.exp(np.arcsinh(u)), root * np.exp(-np.arcsinh(u))
