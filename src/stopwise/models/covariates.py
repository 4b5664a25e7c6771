"""The exact distribution of a regression's Bayes factor against covariates, at one look.

With m = n − 1 − q, q covariates and ρ² = f² / (1 + f²), let L be negative binomial (m/2, ρ²).
Given L, the partial R² is Beta(p/2 + L, ν/2), and independently of it the covariates'
R² / (1 − R²) is (1 + f²)·H / χ²_(m + 2L), where H is their own sum of squares. So the answer is a
Gauss sum over L and an integral over the covariates' R² of an incomplete beta function.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from stopwise.arrays import Array
from stopwise.models.base import OneLookModel
from stopwise.models.f import f_window, log_f_density
from stopwise.models.regression import RegressionModel
from stopwise.numerics.polynomials import crowded_gauss, gauss_rule
from stopwise.numerics.roots import solve
from stopwise.numerics.series import log_series
from stopwise.numerics.special import chi_range

Excess = Callable[[Array, Array, Array], Array]
"""How far the log evidence is above a level, by the two values of asinh √(R² / (1 − R²))."""


@dataclass(frozen=True)
class CovariateModel(RegressionModel, OneLookModel):
    """A regression whose evidence rises with the partial R², given the covariates' R²."""

    def chance_below(
        self, log_evidence: Callable[..., Array], levels: Array, n: int, effects: Array, order: int
    ) -> Array:
        def excess(gain: Array, x: Array, level: Array) -> Array:
            statistics = self.statistics_of(np.sinh(gain) ** 2, n, np.tanh(x) ** 2)
            return np.arcsinh(log_evidence(**statistics)) - np.arcsinh(level)

        (p, nu), q = self.degrees(n), self.covariates
        x, weights = self._nodes(excess, levels, n, order)
        partial = self._boundaries(excess, levels, n, x, effects.max())
        chances = np.empty((len(effects), len(levels)))
        for row, effect in zip(chances, effects.tolist(), strict=True):
            mixing, shares = _negative_binomial(order * int(1 + effect), (p + nu) / 2, effect**2)
            rest = p + nu + 2 * mixing[:, None]
            own = np.arcsinh(np.sinh(x) / np.sqrt(1 + effect**2))
            log_density = log_f_density(own, q, rest) + (n - 1) / 2 * np.log1p(-self.base_r2)
            log_density += log_series(
                (n - 1) / 2, (q + rest) / 2, q / 2, self.base_r2 * np.tanh(own) ** 2
            )
            mass = np.exp(log_density) * shares[:, None] * (weights * np.tanh(own) / np.tanh(x))
            part, node = np.nonzero(mass > 1e-12)
            below = special.betainc(p / 2 + mixing[part], nu / 2, partial[:, node])
            row[:] = below @ mass[part, node]
        return chances

    def _nodes(self, excess: Excess, levels: Array, n: int, order: int) -> tuple[Array, Array]:
        """Return a quadrature rule for the covariates' asinh √(R² / (1 − R²)).

        Where a level comes within reach the integrand has a root singularity, so panels end
        there, and their nodes crowd towards the ends.
        """
        rest = n - 1 - self.covariates
        shifts = np.sqrt(self.base_r2 / (1 - self.base_r2)) * np.array(chi_range(n - 1))
        lower, upper = f_window(self.covariates, rest, *shifts)
        ends = np.full(len(levels), lower), np.full(len(levels), upper)
        kinks = solve(lambda x, which: excess(0 * x, x, levels[which]), *ends)
        edges = np.union1d(
            np.linspace(lower, upper, int((upper - lower) * rest**0.5 / 2) + 2), kinks
        )
        return crowded_gauss(order, edges)

    def _boundaries(self, excess: Excess, levels: Array, n: int, x: Array, effect: float) -> Array:
        """Return the partial R² at which log BF10 reaches each level, shaped (levels, x)."""
        p, nu = self.degrees(n)
        most = f_window(p, nu, 0, effect * chi_range(p + nu)[1])[1]
        level, x = (v.ravel() for v in np.meshgrid(levels, x, indexing="ij"))
        gain = solve(
            lambda gain, which: excess(gain, x[which], level[which]),
            0 * x,
            0 * x + most,
            tolerance=1e-8 / float(nu) ** 0.5,
        )
        return np.tanh(gain).reshape(len(levels), -1) ** 2


def _negative_binomial(order: int, shape: float, odds: float) -> tuple[Array, Array]:
    """Return the Gauss rule of a negative binomial with mean `shape` · `odds` (Meixner's)."""
    j = np.arange(order)
    beside = np.sqrt(j * (j + shape - 1) * odds * (1 + odds))[1:]
    nodes, weights = gauss_rule(np.diag(j + (2 * j + shape) * odds) + np.diag(beside, -1))
    return nodes[weights > 1e-12], weights[weights > 1e-12]
