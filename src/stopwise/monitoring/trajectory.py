"""The Bayes factor at very many looks.

Late in a long study the statistics barely move from look to look, and log BF10 is a smooth
function of them. So a stretch of looks takes a polynomial in the statistics, fitted to exact
values at some of its looks and checked against exact values at others. A stretch that fails the
check is halved, down to stretches that are computed look by look. A second, differently weighted
fit checks every single look: where the two disagree, the look is computed too.

For a million looks this is about 10 times faster with a one-sided t-test, 50 times with an informed
one, and 3 to 5 times with two proportions or an ANOVA, which saves several seconds.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from itertools import combinations_with_replacement

import numpy as np

from stopwise.arrays import Array, Statistics
from stopwise.evidence.test import Test
from stopwise.models.base import SufficientModel, where_defined
from stopwise.progress import report

EXACT_LOOKS = 2_000
"""The first so many looks are computed one by one."""
SURROGATE_TOLERANCE = 2e-8
"""The most that a checked look may be off, relative where |log BF10| > 1."""
_MAX_TERMS, _MAX_DEGREE = 130, 7
_CHUNK = 4096
_RCOND = 1e-13


def trajectory(test: Test, values: Array, group: Array, ends: Array) -> Array:
    """Return log BF10 after each of `ends` rows, NaN where there is none yet."""
    # A user's model need not be smooth.
    if len(ends) <= EXACT_LOOKS or not isinstance(test.model, SufficientModel):
        return test.trajectory(values, group, ends)
    return where_defined(partial(_in_stretches, test), test.model.summarise(values, group, ends))


def _in_stretches(test: Test, statistics: Statistics) -> Array:
    def exact(points: Array) -> Array:
        return test.log_bf(**dict(zip(statistics, points, strict=True)))

    total = max(map(len, statistics.values()))
    log_bf, start, length = np.empty(total), 0, EXACT_LOOKS
    while start < total:
        report("Monitoring", start, total)
        points = np.array([x[start : start + length] for x in statistics.values()], dtype=float)
        length = points.shape[1]
        if (found := _fitted(exact, points) if start else exact(points)) is None:
            length //= 2
            continue
        log_bf[start : start + length], start = found, start + length
        length = int(min(1.3 * length + 1, 0.4 * start))
    return log_bf


def _fitted(exact: Callable[[Array], Array], points: Array) -> Array | None:
    """Return `exact` at `points`, shaped (statistics, looks), or None if no polynomial fits it."""
    count, nodes = points.shape[1], 2 * len(_factors(len(points))) + 20
    if count < 3 * nodes:
        return exact(points)
    z = _whitened(points)
    rng = np.random.default_rng(count)  # evenly spaced looks could fall in step with the groups
    chosen = np.concatenate([rng.choice(count, nodes), z.argmin(axis=1), z.argmax(axis=1)])
    known, basis = exact(points[:, chosen]), _monomials(z[:, chosen]).T
    tolerance = SURROGATE_TOLERANCE * max(1, np.abs(known).min())
    centre, some = known.mean(), slice(nodes // 5, None)
    trial = np.linalg.lstsq(basis[some], known[some] - centre, rcond=_RCOND)[0]
    if (np.abs(basis @ trial + centre - known) > tolerance).any():
        return None
    # Rescaling the terms changes only what the chosen looks leave undetermined.
    scales = rng.uniform(0.3, 1, len(trial))
    best = scales * np.linalg.lstsq(basis * scales, known - centre, rcond=_RCOND)[0]
    weights, chunks = np.array([best, best - trial]), np.array_split(z, 1 + count // _CHUNK, axis=1)
    log_bf, error = np.hstack([weights @ _monomials(chunk) for chunk in chunks])
    log_bf += centre
    if (doubtful := np.abs(error) > tolerance / 10).any():
        log_bf[doubtful] = exact(points[:, doubtful])
    return log_bf


@cache
def _factors(variables: int) -> list[tuple[int, int]]:
    """Return each monomial after the constant as an earlier one times a variable."""
    degrees = [d for d in range(_MAX_DEGREE + 1) if math.comb(variables + d, d) <= _MAX_TERMS]
    terms = [term for d in degrees for term in combinations_with_replacement(range(variables), d)]
    return [(terms.index(term[:-1]), term[-1]) for term in terms[1:]]


def _monomials(z: Array) -> Array:
    rows = np.empty((len(_factors(len(z))) + 1, z.shape[1]))
    rows[0] = 1
    for row, (earlier, variable) in zip(rows[1:], _factors(len(z)), strict=True):
        np.multiply(rows[earlier], z[variable], out=row)
    return rows


def _whitened(points: Array) -> Array:
    """Return uncorrelated coordinates of like size; group sizes, for one, rise almost as one."""
    centred = points - points.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.abs(centred).max(axis=1, keepdims=True), 1e-300)
    z = np.linalg.eigh(centred @ centred.T)[1].T @ centred
    return z / np.maximum(np.abs(z).max(axis=1, keepdims=True), 1e-6)
