"""Least-squares fits as observations arrive: R², and a contrast adjusted for covariates.

Let W hold the sums of squares and products of the covariates and the outcome about their cell
means, d the contrast of those means, and v = Σ weight² / size. Eliminating the covariates from

    | W   d |                   | RSS        estimate       |
    | dᵀ −v |      leaves       | estimate   −1/information |

which is the least-squares fit of the analysis of covariance (the sweep operator; Goodnight, 1979).
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array

_VALUES_AT_ONCE = 500_000
_COLLINEAR = 1e-10
"""A covariate with a smaller share of its sum of squares left adds nothing to the earlier ones."""
_EXACT_FIT = 1e-13
_ROUNDING = 1e-15


class ContrastFit(NamedTuple):
    """A fitted contrast. Its variance is `variance` / `information`."""

    estimate: Array
    variance: Array
    """The residual variance; NaN if the contrast cannot be estimated or the fit is exact."""
    information: Array
    df: Array

    @property
    def t(self) -> Array:
        return self.estimate * np.sqrt(self.information / self.variance)


def running_contrast(values: Array, cell: Array, weights: Array, ends: Array) -> ContrastFit:
    """Fit the contrast to the first `ends` (rising) rows; the results are shaped (..., ends).

    `values` is shaped (..., rows, columns), with the covariates before the outcome. A covariate
    that adds nothing so far, like the indicator of a level yet to appear, takes no degree of
    freedom. So later rows never change the fit to earlier ones.
    """
    x = np.moveaxis(values, -1, 0)
    first = x[..., :1]
    x = x - first
    unit = np.abs(x).max(axis=-1, keepdims=True)
    unit = 2.0 ** np.frexp(unit)[1]  # a power of two changes no digit
    x, level = x / unit, np.abs(first) / unit

    residuals, contrast = np.empty_like(x), np.zeros((*x.shape[:-1], len(ends)))
    magnitude, v = np.zeros_like(contrast), np.zeros(len(ends))
    for j, weight in enumerate(weights):
        rows = np.flatnonzero(cell == j)
        if not rows.size:
            return ContrastFit(*np.full((4, *contrast.shape[1:]), np.nan))
        origin, size = x[..., rows[:1]], rows.searchsorted(ends)
        residuals[..., rows], means = _helmert(x[..., rows] - origin)
        means = (origin + means)[..., size - 1]
        contrast += weight * means
        magnitude = np.maximum(magnitude, np.abs(means))
        v += weight**2 / np.where(size, size, np.nan)
    contrast[-1] += total_weight(weights) * first[-1] / unit[-1]
    rounding = ends * (_ROUNDING * (level + magnitude)) ** 2

    parts = [
        _sweep(sums, contrast[..., looks], v[looks], rounding[..., looks])
        for looks, sums in _running_products(residuals, ends)
    ]
    estimate, squares, spread, rank = np.concatenate(parts, axis=-1)
    df = ends - len(weights) - rank
    variance = squares / np.where(df > 0, df, np.nan)
    return ContrastFit(estimate * unit[-1], variance * unit[-1] ** 2, 1 / spread, df)


def running_r2(values: Array, ends: Array, models: list[int]) -> Array:
    """Return R² of the last column on the first few, in the first `ends` (rising) rows.

    `values` is shaped (..., rows, columns), and the result (models, ..., ends), where each of
    `models` is a number of leading columns. It is NaN where a column is constant, predictors are
    collinear or the fit is exact.
    """
    x = np.moveaxis(values, -1, 0)
    size = np.maximum(np.abs(x).max(axis=-1, keepdims=True), 1e-300)
    level, x = np.abs(x[..., :1]) / size, (x - x[..., :1]) / size
    r2 = np.empty((len(models), *x.shape[1:-1], len(ends)))
    for looks, sums in _running_products(_helmert(x)[0], ends):
        r2[..., looks] = _explained(sums, ends[looks] * (_ROUNDING * level) ** 2)[models]
    return r2


def total_weight(weights: Sequence[float] | Array) -> float:
    """Return the sum of `weights`, which is 0 for (0.1, 0.2, -0.3) whatever its last bit."""
    total = float(sum(weights))
    return total if abs(total) > 1e-12 * sum(map(abs, weights)) else 0.0


def _helmert(x: Array) -> tuple[Array, Array]:
    """Turn `x` into Helmert's residuals in place, and return them with its running means.

    Their products add up to centred ones, with nothing to cancel.
    """
    count = np.arange(1, x.shape[-1] + 1)
    means = x.cumsum(axis=-1)
    means /= count
    x -= means
    x *= np.sqrt(count / np.maximum(count - 1, 1))
    return x, means


def _running_products(x: Array, ends: Array) -> Iterator[tuple[slice, Array]]:
    """Yield blocks of looks, and the sums of products there of `x` (columns, ..., rows)."""
    total = np.zeros((len(x), *x.shape[:-1], 1))
    block, row, done = _VALUES_AT_ONCE // total.size + 1, 0, 0
    while done < len(ends):
        looks = slice(done, ends.searchsorted(ends[done] + block))
        here = ends[looks]
        skipped, part = x[..., row : here[0] - 1], x[..., here[0] - 1 : here[-1]]
        large = skipped.size > 50_000  # only then does it pay to plan for a matrix product
        total += np.einsum("i...r,j...r->ij...", skipped, skipped, optimize=large)[..., None]
        sums = total + (part[:, None] * part).cumsum(axis=-1)
        yield looks, sums[..., here - here[0]]
        total, row, done = sums[..., -1:], here[-1], looks.stop


def _explained(sums: Array, rounding: Array) -> Array:
    """Return R² on the first 0, 1, 2, … columns, by eliminating them from `sums` in place."""
    squares = np.einsum("ii...->i...", sums)
    whole = np.where(squares > rounding, squares, np.nan)
    noise = (rounding / whole).max(axis=0)
    left = np.ones_like(whole)
    for j in range(len(sums) - 1):
        pivot = np.where(sums[j, j] > (_COLLINEAR + noise) * whole[j], sums[j, j], np.nan)
        sums[j + 1 :, j + 1 :] -= sums[j + 1 :, j, None] * (sums[j, j + 1 :] / pivot)
        left[j + 1] = sums[-1, -1] / whole[-1]
    return np.where(left[-1] > _EXACT_FIT + noise, 1 - left, np.nan)


def _sweep(sums: Array, contrast: Array, v: Array, rounding: Array) -> Array:
    """Return the estimate, RSS, 1 / information and the covariates' rank; uses up its arguments."""
    whole = np.einsum("ii...->i...", sums).copy()
    spread, rank = v + 0 * whole[0], np.zeros(whole.shape[1:])
    for j in range(len(sums) - 1):
        least = _COLLINEAR * whole[j] + rounding[j]
        counts = sums[j, j] > least
        # A covariate that varies between cells alone may be confounded with the contrast.
        spread[~counts & (contrast[j] ** 2 > 100 * least * spread)] = np.nan
        inverse = counts / np.where(counts, sums[j, j], 1)
        slopes = sums[j, j + 1 :] * inverse
        sums[j + 1 :, j + 1 :] -= sums[j + 1 :, j, None] * slopes
        contrast[j + 1 :] -= contrast[j] * slopes
        rounding[j + 1 :] += rounding[j] * slopes**2
        spread += contrast[j] ** 2 * inverse
        rank += counts
    varies = (sums[-1, -1] > _EXACT_FIT * whole[-1] + rounding[-1]) & (spread > 0)
    return np.stack([contrast[-1], np.where(varies, sums[-1, -1], np.nan), spread, rank])
