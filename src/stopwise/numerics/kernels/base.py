"""A backward kernel: an earlier statistic as a function of a later one and one noise variable."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy import special

from stopwise.arrays import Array
from stopwise.numerics.beta import log_beta
from stopwise.numerics.polynomials import gauss, gauss_rule

TAIL = 1e-11
"""The probability of the noise that a kernel leaves out."""

Coefficients = Sequence[Array]


class BackwardKernel(ABC):
    """Says that the earlier position is ``earlier(coefficients(later position), noise)``."""

    cuts: Array
    """The range of the noise, cut into pieces on which its density is easy to integrate."""
    shares: Array = np.ones(1)
    """A kernel may be a mixture; these are the weights of its parts."""
    grading: tuple[float, ...] = (0.5,)
    """Where panel edges help, as shares of the way from an image's typical point to its ends."""

    @abstractmethod
    def coefficients(self, x: Array) -> Coefficients:
        """Return what the kernel needs of each later position, part by part, as flat arrays."""

    @abstractmethod
    def earlier(self, coefficients: Coefficients, noise: Array) -> Array: ...

    @abstractmethod
    def density(self, coefficients: Coefficients, noise: Array) -> Array: ...

    @abstractmethod
    def crossings(self, coefficients: Coefficients, edges: Array) -> list[Array]:
        """Return the noise at which the earlier position equals each edge; NaN if none does."""

    @abstractmethod
    def image(self, edge: float) -> tuple[float, float, float]:
        """Return the least, a typical and the greatest later position that can come from `edge`."""

    @abstractmethod
    def origin(self, lower: float, upper: float) -> tuple[float, float]:
        """Return the range of earlier positions that can lead into an interval."""


class BetaAngle:
    """A positive w for which sech² w is Beta(`p`/2, `q`/2); its density is smooth for whole q."""

    def __init__(self, p: float, q: float) -> None:
        self.p, self.q = p, q
        self._log_constant = math.log(2) - log_beta(p / 2, q / 2)
        self.typical = math.asinh(math.sqrt(q / p))
        self.reach = math.acosh(special.betaincinv(p / 2, q / 2, TAIL) ** -0.5)
        cuts = [0.0, self.reach]
        if q > 1:
            least = math.atanh(math.sqrt(special.betaincinv(q / 2, p / 2, TAIL)))
            cuts = [least, self.typical, self.reach]
        # Few degrees of freedom give a long tail, and sech has poles π/2 off the real line.
        last = len(cuts) - 1
        while cuts[last] - cuts[last - 1] > 1.2:
            cuts.insert(last, (cuts[last] + cuts[last - 1]) / 2)
        self.cuts = np.array(cuts)

    def density(self, w: Array) -> Array:
        square = np.sinh(w) ** 2
        log_density = self._log_constant - self.p / 2 * np.log1p(square)
        if self.q > 1:
            log_density -= (self.q - 1) / 2 * np.log1p(1 / square)
        return np.exp(log_density)

    def quadrature(self, size: int) -> tuple[Array, Array]:
        """Return the Gauss rule of this distribution, by the Lanczos process on a fine grid."""
        nodes = gauss(40)
        w = nodes.on(self.cuts[:-1], self.cuts[1:])
        mass = (self.density(w) * nodes.weights[:, None] * np.diff(self.cuts)).ravel()
        # In tanh w the range is bounded, however long the tail; centring keeps the digits.
        centre = math.tanh(self.typical)
        x = np.tanh(w).ravel() - centre
        basis = np.zeros((size, x.size))
        vector = np.sqrt(mass)
        for row in basis:
            vector = vector - basis @ vector @ basis
            row[:] = vector / math.sqrt(vector @ vector)
            vector = x * row
        points, weights = gauss_rule(basis * x @ basis.T)
        return np.arctanh(points + centre), weights
