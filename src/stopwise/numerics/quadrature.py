"""Adaptive quadrature of many integrands at once, in logs."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array, blocks
from stopwise.errors import AccuracyError
from stopwise.numerics.polynomials import gauss
from stopwise.numerics.roots import solve

LogIntegrand = Callable[[Array, Array], Array]
"""Takes points shaped (nodes, panels) and the row that each panel belongs to."""

_NODES = 16
_AROUND = np.clip(np.arange(_NODES) + np.array([[-1], [0], [1]]), 0, _NODES - 1)
"""In each column, a node between its neighbours."""
RUNGS = np.array([-12, -3.5, 0, 3.5, 12])
"""Break points for a peak, in its standard deviations."""
# Gauss's rule has twice the order of the polynomial whose roughness is held to this share of
# the integral, so the integral itself is good to about 1e-10.
_ROUGHNESS = 1e-6
_ROWS_AT_ONCE = 256
_MAX_HALVINGS = 200
_MAX_PANELS_A_ROW = 2_000


def log_integral(log_f: LogIntegrand, edges: Array) -> Array:
    """Return log ∫ exp(log_f) for each row of `edges`.

    A row holds break points in any order; the outermost are the limits.
    """
    result = np.empty(len(edges))
    for rows in blocks(len(edges), _ROWS_AT_ONCE):
        result[rows] = _refine(log_f, edges[rows], rows.start)[0]
    return result


def quantiles(log_f: LogIntegrand, edges: Array, probabilities: ArrayLike) -> Array:
    """Return quantiles of the density proportional to exp(log_f), for one row of `edges`."""
    (log_total,), rounds = _refine(log_f, np.reshape(edges, (1, -1)), 0)
    lower, upper, log_mass, rough = map(np.concatenate, zip(*rounds, strict=True))
    kept = np.flatnonzero(~rough)[np.argsort(lower[~rough])]
    lower, upper, mass = lower[kept], upper[kept], np.exp(log_mass[kept] - log_total)
    before = np.cumsum(mass) - mass
    wanted = np.asarray(probabilities, dtype=float)
    panel = np.searchsorted(before, wanted) - 1
    start, width, missing = lower[panel], (upper - lower)[panel], wanted - before[panel]
    nodes = gauss(_NODES)

    def excess(share: Array, which: Array) -> Array:
        span = share * width[which]
        x = nodes.on(start[which], start[which] + span)
        # The cap matters only where the logs are so large that they are mostly rounding.
        density = np.exp(np.minimum(log_f(x, np.zeros_like(which)) - log_total, 300))
        return nodes.weights @ density * span / 2 - missing[which]

    return start + width * solve(excess, np.full(wanted.shape, 1e-12), np.ones(wanted.shape))


def _refine(
    log_f: LogIntegrand, edges: Array, first_row: int
) -> tuple[Array, list[tuple[Array, ...]]]:
    """Halve rough panels, and return each row's log integral.

    Also return, for each round, the panels' ends, their log masses and which were halved.
    """
    edges = np.sort(edges, axis=1)
    lower, upper = edges[:, :-1], edges[:, 1:]
    wide = upper > lower
    row, lower, upper = wide.nonzero()[0], lower[wide], upper[wide]
    settled = np.full(len(edges), -np.inf)
    rounds: list[tuple[Array, ...]] = []
    for _ in range(_MAX_HALVINGS):
        log_mass, log_error = _measure(log_f, lower, upper, row + first_row)
        total = settled.copy()
        np.logaddexp.at(total, row, log_mass)
        finite = np.count_nonzero(np.isfinite(total))
        if finite < len(edges) or row.size > _MAX_PANELS_A_ROW * len(edges):
            break
        rough = log_error > total[row] + math.log(_ROUGHNESS)
        if np.count_nonzero(rough):
            # Halving cannot beat the rounding of a large log, nor that of the nodes themselves.
            rounding = 1e-14 * np.abs(total)
            allowed = total + np.log(_ROUGHNESS + rounding) + rounding
            rough = (log_error > allowed[row]) & (upper - lower > 1e-12 * np.abs(upper))
        rounds.append((lower, upper, log_mass, rough))
        if not np.count_nonzero(rough):
            return total, rounds
        np.logaddexp.at(settled, row[~rough], log_mass[~rough])
        lower, upper, row = lower[rough], upper[rough], np.tile(row[rough], 2)
        middle = (lower + upper) / 2
        lower, upper = np.concatenate([lower, middle]), np.concatenate([middle, upper])
    raise AccuracyError(
        "The integral over the prior did not converge. Check the statistics, or use a less "
        "extreme prior."
    )


def _measure(log_f: LogIntegrand, lower: Array, upper: Array, row: Array) -> tuple[Array, Array]:
    """Return the log of each panel's integral, and of a bound on its error."""
    nodes = gauss(_NODES)
    log_values = np.maximum(log_f(nodes.on(lower, upper), row), -1e300)
    around = log_values[_AROUND.take(log_values.argmax(axis=0), 1), np.arange(row.size)]
    values = np.exp(log_values - (top := around[1]))
    log_scale = top + np.log((upper - lower) / 2 + 1e-300)
    # A peak between the nodes, or past the outermost, rises above the best node by at most a
    # share of the drop to that node's neighbours.
    rise = 0.3 * (top - np.minimum(around[0], around[2]))
    log_error = log_scale + np.log(nodes.roughness(values) + 1e-300) + rise
    return log_scale + np.log(nodes.weights @ values), log_error
