"""The backward kernels of a t statistic, held as x = asinh z with z = t / √ν.

In orthonormal coordinates a sample is the scaled estimate m = δ̂·√I and ν residuals of length r, and
z = m / r. Given z, the direction of the residuals is uniform whatever δ is. So the earlier z can be
drawn by giving coordinates back, in two moves.

1. Drop the q residuals that only the later look has. The rest keep a Beta((ν − q)/2, q/2) share of
   r², which is written sech² w: z becomes z·cosh w.
2. One residual, e = r·tanh w, is the scaled difference between the earlier estimate and that of the
   new data. If the earlier look has the share a² = 1 − b² of the information, its estimate is
   a·m − b·e, and its residuals have length r·sech w: z becomes a·z·cosh w − b·sinh w.

For the Markov property, see Jennison and Turnbull (1997).
"""

import math
from functools import lru_cache

import numpy as np

from stopwise.arrays import Array
from stopwise.numerics.kernels.base import BackwardKernel, BetaAngle, Coefficients
from stopwise.numerics.polynomials import gauss_rule


class InformationKernel(BackwardKernel):
    """Take back one degree of freedom and some information: z = a·z′·cosh w - b·sinh w.

    The noise w has density ∝ sech(w)^ν for the earlier ν, a² is the earlier share of the
    information, and b² = 1 - a². A random share is a mixture over `angles`, with a = sech(angle).
    """

    def __init__(self, nu: float, angles: Array, shares: Array = BackwardKernel.shares) -> None:
        self.a, self.b, self.shares = 1 / np.cosh(angles), np.tanh(angles), shares
        self._parts = list(zip(self.a.tolist(), self.b.tolist(), strict=True))
        self._halves = self.a[:, None] / 2, self.b[:, None] / 2
        self._typical_a = self._parts[shares.argmax()][0]
        self.noise = BetaAngle(nu, 1)
        self.cuts = np.concatenate([-self.noise.cuts[:0:-1], self.noise.cuts])

    def coefficients(self, x: Array) -> Coefficients:
        # z = rising·exp(w) + falling·exp(-w)
        z, b = self._halves[0] * np.sinh(x), self._halves[1]
        return (z - b).ravel(), (z + b).ravel()

    def earlier(self, coefficients: Coefficients, noise: Array) -> Array:
        growth = np.exp(noise)
        return np.arcsinh(coefficients[0] * growth + coefficients[1] / growth)

    def density(self, coefficients: Coefficients, noise: Array) -> Array:
        return self.noise.density(noise) / 2

    def crossings(self, coefficients: Coefficients, edges: Array) -> list[Array]:
        rising, falling = coefficients
        half = np.sinh(edges) / 2
        q = half + np.copysign(np.sqrt(half * half - rising * falling), half)
        return [np.log(q / rising), np.log(falling / q)]

    def image(self, edge: float) -> tuple[float, float, float]:
        z, reach = math.sinh(edge), self.noise.reach
        later = []
        for a, b in self._parts:
            # Where the two roots meet, the map folds back and leaves a square-root kink.
            fold = min(max(math.asinh(b / z), -reach), reach) if z else reach
            later += [(z + b * math.sinh(w)) / (a * math.cosh(w)) for w in (-reach, fold, reach)]
        typical = z / self._typical_a
        return math.asinh(min(later)), math.asinh(typical), math.asinh(max(later))

    def origin(self, lower: float, upper: float) -> tuple[float, float]:
        return self._least_earlier(lower), -self._least_earlier(-upper)

    def _least_earlier(self, x: float) -> float:
        least, reach = math.inf, self.noise.reach
        for a, b in self._parts:
            z = a * math.sinh(x)
            w = min(math.atanh(b / z), reach) if z > b else reach
            least = min(least, z * math.cosh(w) - b * math.sinh(w))
        return math.asinh(least)


class VarianceKernel(BackwardKernel):
    """Take back degrees of freedom that carry only error: z = z′·cosh w = z′ / √Beta."""

    def __init__(self, nu: float, later_nu: float) -> None:
        self.noise = BetaAngle(nu, later_nu - nu)
        self.cuts = self.noise.cuts

    def coefficients(self, x: Array) -> Coefficients:
        return (np.sinh(x),)

    def earlier(self, coefficients: Coefficients, noise: Array) -> Array:
        return np.arcsinh(coefficients[0] * np.cosh(noise))

    def density(self, coefficients: Coefficients, noise: Array) -> Array:
        return self.noise.density(noise)

    def crossings(self, coefficients: Coefficients, edges: Array) -> list[Array]:
        return [np.arccosh(np.sinh(edges) / coefficients[0])]

    def image(self, edge: float) -> tuple[float, float, float]:
        noise = (self.cuts[0], self.noise.typical, self.noise.reach)
        least, typical, most = sorted(math.asinh(math.sinh(edge) / math.cosh(w)) for w in noise)
        return least, typical, most

    def origin(self, lower: float, upper: float) -> tuple[float, float]:
        ends = (self.cuts[0], self.noise.reach)
        z = [math.sinh(x) * math.cosh(w) for x in (lower, upper) for w in ends]
        return math.asinh(min(z)), math.asinh(max(z))

    def width(self, x: float) -> float:
        """Return about the standard deviation of the earlier position, near `x`."""
        p, q = self.noise.p, self.noise.q
        return abs(math.tanh(x)) * math.sqrt(q / (2 * p * (p + q)))

    def typical_earlier(self, later: list[float]) -> list[float]:
        """Return where the typical noise takes each position."""
        factor = math.cosh(self.noise.typical)
        return [math.asinh(math.sinh(x) * factor) for x in later]

    def typical_later(self, earlier: Array) -> Array:
        return np.arcsinh(np.sinh(earlier) / math.cosh(self.noise.typical))

    def stretches(self) -> tuple[Array, Array]:
        """Return a Gauss rule for z / z′ = exp(u/2).

        u has density ∝ u^(q/2 − 1) · exp(−(p/2 + q/4 − 1/2)·u) · (sinh(u/2) / u)^(q/2 − 1), a
        gamma density times a factor that hardly varies while q² is under 10·p.
        """
        p, q = self.noise.p, self.noise.q
        nodes, weights = _gamma_rule(q / 2)
        half = nodes / (p + q / 2 - 1)
        weights = weights * (np.sinh(half) / half) ** (q / 2 - 1)
        return np.exp(half), weights / weights.sum()


@lru_cache(maxsize=64)
def _gamma_rule(shape: float) -> tuple[Array, Array]:
    """Return a Gauss rule of the gamma distribution."""
    j = np.arange(6)
    return gauss_rule(np.diag(2 * j + shape) + np.diag(np.sqrt(j * (j + shape - 1))[1:], -1))


def t_kernels(
    nu: float, later_nu: float, angles: Array, shares: Array = BackwardKernel.shares
) -> list[BackwardKernel]:
    """Return the kernels between two t statistics; `InformationKernel` explains the last two."""
    turn = InformationKernel(nu, angles, shares)
    return [turn] if later_nu == nu + 1 else [turn, VarianceKernel(nu + 1, later_nu)]
