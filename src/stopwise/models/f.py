"""What regression and ANOVA share: Cohen's f and the F distribution."""

import math
from abc import abstractmethod

import numpy as np
from scipy import special

from stopwise.arrays import Array, Numeric
from stopwise.models.base import MEAN_AND_SIGMA, SufficientModel
from stopwise.models.scalar import ScalarModel
from stopwise.numerics.special import WINDOW, chi_range, log_cosh


class LinearModel(SufficientModel):
    """A normal linear model, with a block of coefficients whose size is the effect."""

    effect_name = "Cohen's f"
    possible_effects = (0, math.inf)
    effect_range = (0, 10)
    nuisance = MEAN_AND_SIGMA

    @abstractmethod
    def degrees(self, n: Numeric) -> tuple[int, Numeric]:
        """Return the degrees of freedom of the block, p, and of the error, ν."""


class FModel(LinearModel, ScalarModel):
    """A linear model whose evidence depends only on F.

    The transformed statistic is asinh z, where z² is the block's sum of squares over the error's.
    """

    folded = True

    @abstractmethod
    def _shifts(self, effect: Numeric, n: Numeric) -> tuple[Numeric, Numeric]:
        """Return the range of the square root of the noncentrality."""

    @abstractmethod
    def _log_ratio(self, r2: Array, n: Array, effect: Array) -> Array:
        """Return the log of the density of R² under `effect`, over that under H0."""

    def spread(self, n: Numeric) -> Array:
        return 1 / np.sqrt(2 * self.degrees(n)[1] + 8)

    def extent(self, n: Numeric) -> tuple[Array, Array]:
        reach = 10 + np.divide(28, self.degrees(n)[1])
        return -reach, reach

    def window(self, effect: Numeric, n: Numeric) -> tuple[Array, Array]:
        return f_window(*self.degrees(n), *self._shifts(effect, n))

    def log_density(self, x: Array, n: Array, effect: Array) -> Array:
        null = log_f_density(np.abs(x), *self.degrees(n))
        n = n + 0 * x  # the series multiplies by it often, and broadcasting short rows is slow
        return np.where(x < 0, -np.inf, null) + self._log_ratio(np.tanh(x) ** 2, n, effect)


def log_f_density(x: Array, p: int, nu: Numeric) -> Array:
    """Return the log density of x = asinh √(χ²_p / χ²_ν)."""
    constant = math.log(2) - special.betaln(p / 2, nu / 2)
    return special.xlogy(p - 1, np.tanh(x)) - nu * log_cosh(x) + constant


def f_window(p: int, nu: Numeric, least_shift: Numeric, most_shift: Numeric) -> tuple[Array, Array]:
    """Return the range of asinh z, when the noncentrality's root is between two shifts."""
    least, most = chi_range(nu)
    low = np.maximum(np.sqrt(least_shift**2 + p - 1) - WINDOW, 0)
    return np.arcsinh(low / most), np.arcsinh((np.sqrt(most_shift**2 + p) + WINDOW) / least)
