"""Adaptive quadrature of many integrands at once, in logs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import AccuracyError
from stopwise.numerics.polynomials import gauss
from stopwise.numerics.roots import solve

LogIntegrand = Callable[[Array, Array], Array]
"""Takes points shaped (nodes, panels) and the row that each panel belongs to."""

_NODES = 16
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
    for start in range(0, len(edges), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        result[rows] = _refine(log_f, edges[rows], start)[0]
    return result


def quantiles(log_f: LogIntegrand, edges: Array, probabilities: Any) -> Array:
    """Return quantiles of the density proportional to exp(log_f), for one row of `edges`."""
    (log_total,), lower, upper, log_mass = _refine(log_f, np.reshape(edges, (1, -1)), 0)
    order = np.argsort(lower)
    lower, upper, mass = lower[order], upper[order], np.exp(log_mass[order] - log_total)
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


def _refine(log_f: LogIntegrand, edges: Array, first_row: int) -> tuple[Array, Array, Array, Array]:
    """Halve rough panels. Return each row's log integral, and each panel's ends and log mass."""
    edges = np.sort(edges, axis=1)
    row, column = np.nonzero(edges[:, 1:] > edges[:, :-1])
    lower, upper = edges[row, column], edges[row, column + 1]
    settled = np.full(len(edges), -np.inf)
    panels = []
    for _ in range(_MAX_HALVINGS):
        log_mass, log_error = _measure(log_f, lower, upper, row + first_row)
        total = settled.copy()
        np.logaddexp.at(total, row, log_mass)
        if not np.isfinite(total).all() or row.size > _MAX_PANELS_A_ROW * len(edges):
            break
        # Halving cannot beat the rounding of a large log, nor that of the nodes themselves.
        rounding = 1e-14 * np.abs(total)
        allowed = total + np.log(_ROUGHNESS + rounding) + rounding
        rough = (log_error > allowed[row]) & (upper - lower > 1e-12 * np.abs(upper))
        smooth = ~rough
        panels.append((lower[smooth], upper[smooth], log_mass[smooth]))
        if not rough.any():
            lower, upper, log_mass = map(np.concatenate, zip(*panels, strict=True))
            return total, lower, upper, log_mass
        np.logaddexp.at(settled, row[smooth], log_mass[smooth])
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
    best, panel = log_values.argmax(axis=0), np.arange(row.size)
    top = log_values[best, panel]
    # A peak between the nodes, or past the outermost, rises above the best node by at most a
    # share of the drop to that node's neighbours.
    neighbour = np.minimum(
        log_values[np.maximum(best - 1, 0), panel],
        log_values[np.minimum(best + 1, _NODES - 1), panel],
    )
    values = np.exp(log_values - top)
    log_scale = top + np.log((upper - lower) / 2 + 1e-300)
    log_error = log_scale + np.log(nodes.roughness(values) + 1e-300) + 0.3 * (top - neighbour)
    return log_scale + np.log(nodes.weights @ values), log_error
