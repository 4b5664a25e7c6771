"""The likelihood of two normal samples, with the ratio of their variances integrated out.

The effect is δ = (μ₁ − μ₂) / σ, where σ² is the mean of the two variances. The grand mean and σ
have their right Haar prior, and σ₁/σ₂ a standard half-Cauchy prior under both hypotheses.

Given the ratio, weighted least squares gives a t statistic with ν = ν₁ + ν₂ degrees of freedom and
information I = σ² / (σ₁²/n₁ + σ₂²/n₂). It is independent of s₁²/s₂², which has a scaled F
distribution. With e = log(σ₁²/σ₂²) − log(s₁²/s₂²), it is k(e) times Welch's t, where

    1/k² = D · (1 + c·(exp(e) − 1)),    D = 1 + (ν₁/ν)·(exp(−e) − 1),

and c is group 1's share of Welch's squared standard error. Up to a constant, the likelihood is

    ∫ prior(e) · exp(−ν₁e/2) · D^(−ν/2) · k · p(k·t | δ√I, ν) de:

a mixture of the likelihoods of ordinary t-tests, weighted by the ratio's posterior under H0.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from stopwise.arrays import Array
from stopwise.numerics.quadrature import log_integral

GivenRatio = Callable[[Array, Array, Array], Array]
"""Takes t and I, shaped (nodes, panels), and the entry that each panel belongs to."""

_BOTH_WAYS = np.array([-1.0, 1.0])


class TwoSamples(NamedTuple):
    """Flat arrays, with one entry for each study."""

    t: Array
    """Welch's t."""
    n: Array
    n2: Array
    log_ratio: Array
    """log(s₁²/s₂²)."""

    def take(self, entries: Array) -> "TwoSamples":
        return TwoSamples(*(column[entries] for column in self))

    def information(self, e: Any = 0) -> Array:
        """Return I, by default at the observed ratio."""
        share = special.expit(self.log_ratio + e)
        return 0.5 / (share / self.n + (1 - share) / self.n2)

    def log_integral(self, log_f: GivenRatio | None = None, shift: Any = 0) -> Array:
        """Return the log likelihood under H0, with exp(`log_f`) as a factor of its integrand.

        `log_f` is a likelihood ratio against H0 for effects about as large as `shift`.
        """

        def log_integrand(e: Array, entry: Array) -> Array:
            log_weight, t, information = self.take(entry)._given(e)
            return log_weight + log_f(t, information, entry) if log_f else log_weight

        return log_integral(log_integrand, self._edges(shift))

    def _given(self, e: Array) -> tuple[Array, Array, Array]:
        """Return the log integrand under H0, the weighted t statistic and its information."""
        t, n, n2, log_ratio = self
        nu = n + n2 - 2
        log_d = _log_blend(np.log((n - 1) / (n2 - 1)), -e)
        log_k2 = -log_d - _log_blend(log_ratio + np.log(n2 / n), e)
        log_density = -(nu + 1) * _log_blend(np.log(t * t / nu + 1e-300), log_k2)
        log_prior = -np.log(np.cosh((log_ratio + e) / 2))
        log_weight = log_prior + (log_k2 + log_density - (n - 1) * e - nu * log_d) / 2
        return log_weight, t * np.exp(log_k2 / 2), self.information(e)

    def _edges(self, shift: Any) -> Array:
        """Return break points for e.

        The peak is at 0 for an effect that fits the data. Otherwise either variance may grow to
        absorb the misfit, which gives up to two peaks, no further out than `reach`.
        """
        nu = np.stack([self.n2, self.n], axis=1) - 1
        width = np.sqrt((2 / nu).sum(axis=1, keepdims=True))
        misfit = np.abs(self.t) + np.abs(shift) * np.sqrt(np.maximum(self.n, self.n2))
        share = special.expit(_BOTH_WAYS * (self.log_ratio + np.log(self.n2 / self.n))[:, None])
        reach = np.log1p(misfit[:, None] ** 2 / (nu * share))
        ends = _BOTH_WAYS * (reach + 7 * width + 45 / nu)
        return np.concatenate([ends, width * np.array([-5, -1.7, 1.7, 5])], axis=1)


def _log_blend(log_odds: Array, x: Array) -> Array:
    """Return log(1 − p + p·exp(x)) for the p with these log odds, keeping its digits at any x."""
    p, q = special.expit(log_odds), special.expit(-log_odds)
    falls = x < 0
    change = np.where(falls, p, q) * np.expm1(-np.abs(x))
    far = np.where(falls, q + p * np.exp(-np.abs(x)), p + q * np.exp(-np.abs(x)))
    near = np.log1p(np.maximum(change, -0.5))
    return np.maximum(x, 0) + np.where(change > -0.5, near, np.log(far))
