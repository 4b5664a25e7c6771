"""A contrast of cell means, adjusted for covariates, as observations arrive.

Let W hold the sums of squares and products of the covariates and the outcome about their cell
means, d the contrast of those means, and v = Σ weight² / size. Eliminating the covariates from

    | W   d |                   | RSS        estimate       |
    | dᵀ −v |      leaves       | estimate   −1/information |

which is the least-squares fit of the analysis of covariance (the sweep operator; Goodnight, 1979).
"""

from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array

_VALUES_AT_ONCE = 500_000
_COLLINEAR = 1e-10
"""A covariate with a smaller share of its sum of squares left adds nothing to the earlier ones."""
_EXACT_FIT = 1e-13
_ROUNDING = 1e-15


class Fit(NamedTuple):
    """A fitted contrast. Its variance is `variance` / `information`."""

    estimate: Array
    variance: Array
    """The residual variance; NaN if the contrast cannot be estimated or the fit is exact."""
    information: Array
    df: Array

    @property
    def t(self) -> Array:
        return self.estimate * np.sqrt(self.information / self.variance)


def running_contrast(values: Array, cell: Array, weights: Array, ends: Array) -> Fit:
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
            return Fit(*np.full((4, *contrast.shape[1:]), np.nan))
        count, size = np.arange(1, rows.size + 1), rows.searchsorted(ends)
        origin = x[..., rows[:1]]
        own = x[..., rows] - origin
        means = own.cumsum(axis=-1) / count
        # The products of Helmert's residuals add up to centred ones, with nothing to cancel.
        residuals[..., rows] = (own - means) * np.sqrt(count / np.maximum(count - 1, 1))
        means = (origin + means)[..., size - 1]
        contrast += weight * means
        magnitude = np.maximum(magnitude, np.abs(means))
        v += weight**2 / np.where(size, size, np.nan)
    contrast[-1] += total_weight(weights) * first[-1] / unit[-1]
    rounding = ends * (_ROUNDING * (level + magnitude)) ** 2

    parts = []
    total = np.zeros((len(x), *x.shape[:-1], 1))
    block, row, done = _VALUES_AT_ONCE // total.size + 1, 0, 0
    while done < len(ends):
        looks = slice(done, ends.searchsorted(ends[done] + block))
        here = ends[looks]
        skipped, part = residuals[..., row : here[0] - 1], residuals[..., here[0] - 1 : here[-1]]
        total += np.einsum("i...r,j...r->ij...", skipped, skipped, optimize=True)[..., None]
        sums = total + (part[:, None] * part).cumsum(axis=-1)
        products = sums[..., here - here[0]]
        parts.append(_sweep(products, contrast[..., looks], v[looks], rounding[..., looks]))
        total, row, done = sums[..., -1:], here[-1], looks.stop
    estimate, squares, spread, rank = np.concatenate(parts, axis=-1)
    df = ends - len(weights) - rank
    variance = squares / np.where(df > 0, df, np.nan)
    return Fit(estimate * unit[-1], variance * unit[-1] ** 2, 1 / spread, df)


def total_weight(weights: Array) -> float:
    """Return the sum of `weights`, which is 0 for (0.1, 0.2, -0.3) whatever its last bit."""
    total = float(np.sum(weights))
    return total if abs(total) > 1e-12 * np.abs(weights).sum() else 0.0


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
