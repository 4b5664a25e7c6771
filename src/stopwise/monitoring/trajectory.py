"""The Bayes factor at very many looks.

Late in a long study the statistics barely move from look to look, and log BF10 is a smooth
function of them. So a stretch of looks takes a polynomial in the statistics, fitted to exact
values at some of its looks and checked against exact values at others. A stretch that fails the
check is halved, down to stretches that are computed look by look. A second, differently weighted
fit checks every single look: where the two disagree, the look is computed too.

For a million looks this is about 20 times faster with a one-sided or informed t-test, and 4 to 5
times with two proportions or an ANOVA.
"""

import math
from itertools import combinations_with_replacement

import numpy as np

from stopwise.arrays import Array
from stopwise.evidence.test import Test
from stopwise.models.base import SufficientModel
from stopwise.progress import report

EXACT_LOOKS = 2_000
"""The first so many looks are computed one by one."""
TOLERANCE = 2e-8
"""The most that a checked look may be off, relative where |log BF10| > 1."""
_MAX_TERMS, _MAX_DEGREE = 130, 7
_CHUNK = 4096
_RCOND = 1e-13


def trajectory(test: Test, values: Array, group: Array, ends: Array) -> Array:
    """Return log BF10 after each of `ends` rows, NaN where there is none yet."""
    # A user's model need not be smooth.
    if len(ends) <= EXACT_LOOKS or not isinstance(test.model, SufficientModel):
        return test.trajectory(values, group, ends)
    statistics = test.model.summarise(values, group, ends)
    columns = np.broadcast_arrays(*statistics.values())
    defined = np.flatnonzero(np.all([np.isfinite(column) for column in columns], axis=0))
    curve = _Curve(test, list(statistics))
    log_bf = np.full(len(ends), np.nan)
    start, length = 0, EXACT_LOOKS
    while (looks := defined[start : start + length]).size:
        report("Monitoring", start, defined.size)
        points = np.array([column[looks] for column in columns], dtype=float)
        found = curve.fitted(points) if start else curve.exact(points)
        if found is None:
            length = looks.size // 2
            continue
        log_bf[looks] = found
        start += looks.size
        length = int(min(1.3 * length + 1, 0.4 * start))
    return log_bf


class _Curve:
    """Log BF10 along stretches of looks, whose statistics are shaped (statistics, looks)."""

    def __init__(self, test: Test, keys: list[str]) -> None:
        self.test, self.keys = test, keys
        degrees = [d for d in range(_MAX_DEGREE + 1) if math.comb(len(keys) + d, d) <= _MAX_TERMS]
        terms = [t for d in degrees for t in combinations_with_replacement(range(len(keys)), d)]
        self.factors = [(terms.index(term[:-1]), term[-1]) for term in terms[1:]]

    def exact(self, points: Array) -> Array:
        return self.test.log_bf(**dict(zip(self.keys, points, strict=True)))

    def fitted(self, points: Array) -> Array | None:
        """Return None if no polynomial follows this stretch closely enough."""
        count, nodes = points.shape[1], 2 * len(self.factors) + 20
        if count < 3 * nodes:
            return self.exact(points)
        z = _whitened(points)
        rng = np.random.default_rng(count)  # evenly spaced looks could fall in step with the groups
        chosen = np.concatenate([rng.choice(count, nodes), z.argmin(axis=1), z.argmax(axis=1)])
        exact, basis = self.exact(points[:, chosen]), self._monomials(z[:, chosen]).T
        tolerance = TOLERANCE * max(1, np.abs(exact).min())
        centre, some = exact.mean(), slice(nodes // 5, None)
        trial = np.linalg.lstsq(basis[some], exact[some] - centre, rcond=_RCOND)[0]
        if (np.abs(basis @ trial + centre - exact) > tolerance).any():
            return None
        # Rescaling the terms changes only what the chosen looks leave undetermined.
        scales = rng.uniform(0.3, 1, len(trial))
        best = scales * np.linalg.lstsq(basis * scales, exact - centre, rcond=_RCOND)[0]
        weights = np.array([best, best - trial])
        chunks = np.array_split(z, 1 + count // _CHUNK, axis=1)
        log_bf, error = np.hstack([weights @ self._monomials(chunk) for chunk in chunks])
        log_bf += centre
        if (doubtful := np.abs(error) > tolerance / 10).any():
            log_bf[doubtful] = self.exact(points[:, doubtful])
        return log_bf

    def _monomials(self, z: Array) -> Array:
        rows = np.empty((len(self.factors) + 1, z.shape[1]))
        rows[0] = 1
        for row, (earlier, variable) in zip(rows[1:], self.factors, strict=True):
            np.multiply(rows[earlier], z[variable], out=row)
        return rows


def _whitened(points: Array) -> Array:
    """Return uncorrelated coordinates of like size; group sizes, for one, rise almost as one."""
    centred = points - points.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.abs(centred).max(axis=1, keepdims=True), 1e-300)
    z = np.linalg.eigh(centred @ centred.T)[1].T @ centred
    return z / np.maximum(np.abs(z).max(axis=1, keepdims=True), 1e-6)
