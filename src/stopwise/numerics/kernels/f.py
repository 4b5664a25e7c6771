"""The kernel that an F statistic needs besides those of a t statistic.

Now the estimate m has p coordinates, z = |m| / r, and the earlier estimate is a·m − b·e for p
residuals e. The t kernels take back the one along m, and leave the other p − 1 among residuals of
length r′. Those hold a share tanh² w of r′², where sech² w is Beta(ν/2, (p − 1)/2), and add
b²·r′²·tanh² w to |m|² while r′ shrinks to r′·sech w. So z² becomes z²·cosh² w + b²·sinh² w.
"""

import math

import numpy as np

from stopwise.arrays import Array
from stopwise.numerics.kernels.base import BackwardKernel, BetaAngle, Coefficients


class OrthogonalKernel(BackwardKernel):
    """Take back the noise across the direction of an effect: z² + b² = (z′² + b²) / Beta.

    The effect has `p` dimensions, and an `InformationKernel` with this b takes the one along it.
    """

    def __init__(self, nu: float, p: int, b: float) -> None:
        self.noise, self.b = BetaAngle(nu, p - 1), b
        self.cuts = self.noise.cuts

    def coefficients(self, x: Array) -> Coefficients:
        return (np.sinh(x) ** 2,)

    def earlier(self, coefficients: Coefficients, noise: Array) -> Array:
        return np.arcsinh(
            np.sqrt(coefficients[0] + (coefficients[0] + self.b**2) * np.sinh(noise) ** 2)
        )

    def density(self, coefficients: Coefficients, noise: Array) -> Array:
        return self.noise.density(noise)

    def crossings(self, coefficients: Coefficients, edges: Array) -> list[Array]:
        gap = np.sinh(np.maximum(edges, 0)) ** 2 - coefficients[0]
        return [np.arcsinh(np.sqrt(gap / (coefficients[0] + self.b**2)))]

    def image(self, edge: float) -> tuple[float, float, float]:
        noise = (self.cuts[0], self.noise.typical, self.noise.reach)
        squares = [math.sinh(edge) ** 2 - (self.b * math.sinh(w)) ** 2 for w in noise]
        later = [math.sqrt(max(s, 0)) / math.cosh(w) for s, w in zip(squares, noise, strict=True)]
        least, typical, most = sorted(math.copysign(math.asinh(z), edge) for z in later)
        return least, typical, most

    def origin(self, lower: float, upper: float) -> tuple[float, float]:
        later = np.array([max(lower, -upper, 0), max(upper, -lower)])
        least, most = self.earlier(self.coefficients(later), self.cuts[[0, -1]]).tolist()
        return least, most
