"""The kernels between two correlations."""

import math
from functools import lru_cache

import numpy as np
from numpy.polynomial import chebyshev

from stopwise.arrays import Array
from stopwise.numerics.kernels.base import TAIL, BackwardKernel, BetaAngle, Coefficients
from stopwise.numerics.kernels.t import t_kernels
from stopwise.numerics.polynomials import chebyshev_to_powers, gauss, horner

_WIDEST = (-math.log(TAIL)) ** 0.2
_CELLS, _NODES = 96, 5


class PairKernel(BackwardKernel):
    """Take back one pair from a correlation with ν + 1 degrees of freedom; x is atanh r.

    Scatter matrices, up to scale, are points of the hyperbolic plane, and x is the distance from
    a line in it. One pair moves the point an Exponential(ν) distance w in a uniform direction.
    Integrating over w gives the density of Δ = x - x′, which has a logarithmic peak at 0:

        ν/π · cosh x · ∫ exp(-νw) / √((cosh w - cosh Δ)(cosh w + cosh(x + x′))) dw,  w > |Δ|.

    The noise is the signed fifth root of νΔ, which flattens that peak. Its density is
    √(cosh x / cosh x′) times a function of the noise and of m = cosh²(Δ/2) / (cosh x · cosh x′),
    which is read from a table.
    """

    grading = (0.25, 0.05, 0.008, 0.001)

    def __init__(self, nu: float) -> None:
        self.nu, self.reach = nu, -math.log(TAIL) / nu
        positive = _WIDEST * np.array([0.02, 1] if nu > 8 else [0.01, 0.2, 1]) ** 0.2
        self.cuts = np.concatenate([-positive[::-1], [0], positive])

    def coefficients(self, x: Array) -> Coefficients:
        return (x,)

    def _shift(self, noise: Array) -> Array:
        return noise * np.square(noise * noise) / self.nu

    def earlier(self, coefficients: Coefficients, noise: Array) -> Array:
        return coefficients[0] + self._shift(noise)

    def density(self, coefficients: Coefficients, noise: Array) -> Array:
        growth, later = np.exp(self._shift(noise)), np.exp(coefficients[0])
        earlier = later * growth
        earlier, later = earlier + 1 / earlier, later + 1 / later  # twice their cosh
        m = (2 + growth + 1 / growth) / (later * earlier)
        place = np.abs(noise) * ((_CELLS - 1e-9) / _WIDEST)
        cell = place.astype(np.intp)
        place -= cell
        power, table = _table(self.nu)
        series = [horner([terms[cell] for terms in row], place) for row in table]
        return np.sqrt(earlier / later) * horner(series, 2 * m**power - 1)

    def crossings(self, coefficients: Coefficients, edges: Array) -> list[Array]:
        shift = self.nu * (edges - coefficients[0])
        return [np.copysign(np.abs(shift) ** 0.2, shift)]

    def image(self, edge: float) -> tuple[float, float, float]:
        return edge - self.reach, edge, edge + self.reach

    def origin(self, lower: float, upper: float) -> tuple[float, float]:
        return lower - self.reach, upper + self.reach


@lru_cache(maxsize=2048)
def _table(nu: float) -> tuple[float, list[Array]]:
    """Return a power p, and a polynomial in each cell of the noise for each power of 2·m^p − 1.

    The density has a term in m^(ν + 1/2), which p smooths for small ν. The integral is the
    midpoint rule in τ, where sinh(w/2) = sinh(|Δ|/2) · cosh τ.
    """
    power, size, count = (1 if nu > 8 else 0.5), min(3 + int(200 / nu), 28), 20 + int(60 / nu)
    share = gauss(_NODES).fractions
    noise = (share + np.arange(_CELLS)).ravel() * (_WIDEST / _CELLS)
    least = np.sinh(noise**5 / (2 * nu))
    step = np.arccosh(np.sinh((noise**5 + _WIDEST**5) / (2 * nu)) / least) / count
    q = least * np.cosh((np.arange(count)[:, None] + 0.5) * step)
    weights = np.exp(-2 * nu * np.arcsinh(q)) / np.sqrt(1 + q * q) * (5 / math.pi * noise**4 * step)
    nodes, growth = chebyshev.chebpts1(size), (q * q - least**2) / (1 + least**2)
    values = [(weights / np.sqrt(1 + m * growth)).sum(0) for m in ((1 + nodes) / 2) ** (1 / power)]
    series = _significant(chebyshev.chebfit(nodes, values, size - 1))
    powers = (chebyshev_to_powers(len(series)) @ series).reshape(-1, _NODES, _CELLS)
    table = np.linalg.solve(np.vander(share.ravel(), increasing=True), powers)
    return power, [_significant(row) for row in table]


def _significant(terms: Array) -> Array:
    """Return the leading rows of `terms`, at least two, that are not negligible."""
    return terms[: np.flatnonzero(np.abs(terms).max(axis=1) > 2e-11).max(initial=1) + 1]


def correlation_kernels(start: int, n: int) -> list[BackwardKernel]:
    """Return the kernels between correlations of `start` and of `n` pairs.

    Given x a correlation is a t-test of the slope, whose information is x's sum of squares. So a
    batch is a mixture of t kernels over the share of that sum. A few points serve for the mixture,
    unless the batch is small (the share can be next to 1) or the sample is (boundaries near
    r = 1 are sharp); those go pair by pair.
    """
    middle = n if n < max(start, 30) + 8 else max(start, 30)
    kernels: list[BackwardKernel] = [PairKernel(size - 2) for size in range(start, middle)]
    if middle < n:
        mixture = BetaAngle(middle - 1, n - middle).quadrature(8 + 300 // middle)
        kernels += t_kernels(middle - 2, n - 2, *mixture)
    return kernels
