"""Polynomials held by their values at quadrature nodes on [-1, 1]."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from stopwise.arrays import Array


@dataclass(frozen=True)
class Nodes:
    """A quadrature rule, and the polynomial through its nodes."""

    fractions: Array
    """Where the nodes lie, from 0 to 1, as a column."""
    weights: Array
    to_powers: Array
    """Turns values into coefficients of 1, x, x², …"""
    to_tail: Array
    """Turns values into the last two Legendre coefficients."""

    def on(self, lower: Array, upper: Array) -> Array:
        """Return the nodes of each panel, shaped (nodes, panels)."""
        return lower + (upper - lower) * self.fractions

    def roughness(self, values: Array) -> Array:
        """Return about how far the polynomial may be from the function that it samples."""
        tail = np.abs(self.to_tail @ values)
        return tail[0] + tail[1]


@cache
def gauss(size: int) -> Nodes:
    """Return the Gauss-Legendre rule."""
    return _through(legendre.leggauss(size)[0])


def crowded_gauss(size: int, edges: Array) -> tuple[Array, Array]:
    """Return nodes and weights between `edges`, crowded at each for a root singularity there."""
    rule, width = gauss(size), np.diff(edges)[:, None]
    angle = np.pi * rule.fractions.T
    x = edges[:-1, None] + width * (1 - np.cos(angle)) / 2
    return x.ravel(), (width * rule.weights * np.sin(angle) * np.pi / 4).ravel()


def gauss_rule(jacobi: Array) -> tuple[Array, Array]:
    """Return the nodes and weights of a distribution's Gauss rule (Golub and Welsch, 1969).

    `jacobi` holds the recurrence of its orthonormal polynomials, on and below the diagonal.
    """
    nodes, vectors = np.linalg.eigh(jacobi)
    return nodes, vectors[0] ** 2


@cache
def lobatto(size: int) -> Nodes:
    """Return the Gauss-Lobatto rule, whose nodes include both ends."""
    inner = legendre.Legendre.basis(size - 1).deriv().roots()
    return _through(np.concatenate([[-1], inner, [1]]))


def _through(x: Array) -> Nodes:
    to_legendre = np.linalg.inv(legendre.legvander(x, x.size - 1))
    to_powers = np.linalg.inv(np.vander(x, increasing=True))
    return Nodes((x[:, None] + 1) / 2, 2 * to_legendre[0], to_powers, to_legendre[-2:])


@cache
def chebyshev_to_powers(size: int) -> Array:
    """Return the matrix that turns Chebyshev coefficients into those of 1, x, x², …"""
    matrix = np.eye(size)
    for j in range(2, size):
        matrix[1:, j] = 2 * matrix[:-1, j - 1]
        matrix[:, j] -= matrix[:, j - 2]
    return matrix


def horner(coefficients: Array | Sequence[Array], x: Array) -> Array:
    """Return the sum of ``coefficients[j] * x**j``; in place, so twice as fast as `polyval`."""
    total = coefficients[-1] * x
    for coefficient in coefficients[-2:0:-1]:
        total += coefficient
        total *= x
    total += coefficients[0]
    return total


def lagrange(nodes: Array, at: Array) -> Array:
    """Return the matrix that takes values at `nodes` to those of their polynomial `at` others."""
    own = np.eye(nodes.size, dtype=bool)[..., None]
    gaps = np.where(own, 1, (nodes[:, None] - nodes)[..., None])
    return np.where(own, 1, (at - nodes[:, None]) / gaps).prod(axis=1)
