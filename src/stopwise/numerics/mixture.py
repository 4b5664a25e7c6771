"""The Bayes factor of a linear model under a mixture of g-priors."""

import math

import numpy as np

from stopwise.arrays import Array, Numeric, in_blocks

_ROWS_AT_ONCE = 512


def log_g_mixture(odds: Numeric, p: int, nu: Numeric, spread: Numeric) -> Array:
    """Return log E[(1 + g)^(ν/2) · (1 + g / (1 + odds))^(-(ν + p)/2)], broadcasting.

    Here `odds` is R² / (1 - R²) for `p` predictors with `nu` residual degrees of freedom, and
    g ~ InverseGamma(1/2, `spread`/2). This is the Cauchy (JZS) Bayes factor of Rouder et al.
    (2009) and Liang et al. (2008). The integrand is analytic in log g and falls off quickly at
    both ends, so the trapezoid rule is good to about 1e-10.
    """
    if isinstance(odds, float) and isinstance(nu, float) and isinstance(spread, float):
        return _trapezoid(odds, p, nu, spread, odds * nu / spread, spread)

    def block(*rows: Array) -> Array:
        odds, nu, spread = (x[:, None] for x in rows)
        return _trapezoid(odds, p, nu, spread, (odds * nu / spread).max(), spread.min())

    arrays = np.broadcast_arrays(odds, nu, spread)
    return in_blocks(block, _ROWS_AT_ONCE, *map(np.ravel, arrays)).reshape(arrays[0].shape)[()]


def g_grid(p: int, peak: float, least: float) -> tuple[Array, Array]:
    """Return the trapezoid's nodes in g / spread, and the logs of its weights under the prior.

    They run from where the prior starts to well past the likelihood's last `peak`; `least` is
    the smallest spread.
    """
    step = 0.7 / math.sqrt(p + 3)
    first = -math.log(p + 50 + 10 * math.sqrt(p))
    log_g = np.arange(first, math.log(1 + peak + 1 / least) + 2 + 42 / (p + 1), step)
    g = np.exp(log_g)
    return g, math.log(step / math.sqrt(2 * math.pi)) - 0.5 * (log_g + 1 / g)


def _trapezoid(
    odds: Numeric, p: int, nu: Numeric, spread: Numeric, peak: float, least: float
) -> Array:
    g, log_prior = g_grid(p, peak, least)
    g = g * spread
    shrunk = g / (1 + odds)
    terms = nu / 2 * np.log1p(odds * shrunk / (1 + shrunk)) - p / 2 * np.log1p(shrunk) + log_prior
    top = terms.max(axis=-1)
    return top + np.log(np.exp(terms.T - top).sum(axis=0))
