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
from typing import NamedTuple

import numpy as np
from scipy import special

from stopwise.arrays import Array, Numeric, in_blocks
from stopwise.numerics.quadrature import log_integral

GivenRatio = Callable[[Array, Array, Array], Array]
"""Takes t and I, shaped (nodes, panels), and the entry that each panel belongs to."""

_BOTH_WAYS = np.array([-1.0, 1.0])
_ENTRIES_AT_ONCE = 400
_STEPS = np.linspace(-1.6, 1.6, 41)[:, None]
_NODES, _WEIGHTS = 5.5 * np.sinh(_STEPS), 5.5 * 0.08 * np.cosh(_STEPS)
"""A trapezoid rule for a peak of width 1 with long tails. Adaptive quadrature backs it up."""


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

    def information(self) -> Array:
        """Return I at the observed ratio."""
        ratio = np.exp(self.log_ratio)
        return (1 + ratio) / (2 * (ratio / self.n + 1 / self.n2))

    def log_integral(self, log_f: GivenRatio | None = None, shift: Numeric = 0) -> Array:
        """Return the log likelihood under H0, with exp(`log_f`) as a factor of its integrand.

        `log_f` is a likelihood ratio against H0 for effects about as large as `shift`.
        """

        def log_integrand(e: Array, entry: Array) -> Array:
            log_weight, t, information = self.take(entry)._given(e)
            return log_weight + log_f(t, information, entry) if log_f else log_weight

        width, reach = self._width_and_reach(shift)
        result = np.full(self.t.size, np.nan)
        near = np.flatnonzero(reach.max(axis=1) < _NODES[-1] * width)
        result[near] = in_blocks(
            lambda i: _trapezoid(log_integrand(_NODES * width[i], i)), _ENTRIES_AT_ONCE, near
        )
        result += np.log(width)
        if (rest := np.flatnonzero(np.isnan(result))).size:
            tails = 45 / (np.stack([self.n2, self.n], axis=1) - 1)
            ends = _BOTH_WAYS * (reach + 7 * width[:, None] + tails)
            edges = np.hstack([ends, np.outer(width, [-5, -1.7, 1.7, 5])])[rest]
            result[rest] = log_integral(lambda e, row: log_integrand(e, rest[row]), edges)
        return result

    def _given(self, e: Array) -> tuple[Array, Array, Array]:
        """Return the log integrand under H0, the weighted t statistic and its information."""
        t, n, n2, log_ratio = self
        nu = n + n2 - 2
        ratio, observed = np.exp(e), np.exp(log_ratio)
        d = ((n - 1) / ratio + (n2 - 1)) / nu
        k2 = (observed * n2 + n) / (d * (observed * n2 * ratio + n))
        true = observed * ratio
        misfit = (nu + t * t * k2) / (nu + t * t)
        twice = np.log(k2) + np.log(true / (1 + true) / (1 + true)) - (n - 1) * e - nu * np.log(d)
        log_weight = (twice - (nu + 1) * np.log(misfit)) / 2
        return log_weight, t * np.sqrt(k2), (1 + true) / (2 * (true / n + 1 / n2))

    def _width_and_reach(self, shift: Numeric) -> tuple[Array, Array]:
        """Return the standard deviation of e, and how far below and above 0 it may peak.

        The peak is at 0 for an effect that fits the data. Otherwise either variance may grow to
        absorb the misfit, which gives up to two peaks.
        """
        nu = np.stack([self.n2, self.n], axis=1) - 1
        misfit = np.abs(self.t) + np.abs(shift) * np.sqrt(np.maximum(self.n, self.n2))
        share = special.expit(_BOTH_WAYS * (self.log_ratio + np.log(self.n2 / self.n))[:, None])
        reach = np.log1p(misfit[:, None] ** 2 / (nu * share))
        return np.sqrt((2 / nu).sum(axis=1)), reach


def _trapezoid(log_values: Array) -> Array:
    """Return the log integral from values at `_NODES`, or NaN if they do not resolve it.

    The rule's error squares when its step halves, so every other node gives a strict check.
    """
    top = log_values.max(axis=0)
    terms = np.exp(log_values - top) * _WEIGHTS
    total = terms.sum(axis=0)
    resolved = np.abs(2 * terms[::2].sum(axis=0) - total) < 1e-4 * total
    return np.where(resolved & (terms[0] + terms[-1] < 1e-9 * total), top + np.log(total), np.nan)
