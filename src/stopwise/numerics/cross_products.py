"""Sums of squares and products of many variables, as observations arrive."""

from collections.abc import Iterable, Iterator

import numpy as np

from stopwise.arrays import Array

_VALUES_AT_ONCE = 500_000
_COLLINEAR = 1e-10
"""A predictor with a smaller share of its variance left adds nothing to the earlier ones."""
_EXACT_FIT = 1e-13
_ROUNDING = 1e-15


def running_r2(values: Array, ends: Array, models: list[int]) -> Array:
    """Return R² of the last column on the first few, in the first `ends` (rising) rows.

    `values` is shaped (..., rows, columns), and the result (models, ..., ends), where each of
    `models` is a number of leading columns. It is NaN where a column is constant, predictors are
    collinear or the fit is exact.
    """
    x = np.moveaxis(values, -1, 0)
    size = np.maximum(np.abs(x).max(axis=-1, keepdims=True), 1e-300)
    level, x = np.abs(x[..., :1]) / size, (x - x[..., :1]) / size
    # The products of Helmert's residuals add up to centred ones, with nothing to cancel.
    count = np.arange(1, x.shape[-1] + 1)
    x -= x.cumsum(axis=-1) / count
    x *= np.sqrt(count / np.maximum(count - 1, 1))

    r2 = np.empty((len(models), *x.shape[1:-1], len(ends)))
    total = np.zeros((len(x), *x.shape[:-1], 1))
    block, row, done = _VALUES_AT_ONCE // total.size + 1, 0, 0
    while done < len(ends):
        first, stop = ends[done] - 1, ends.searchsorted(ends[done] + block)
        skipped, part = x[..., row:first], x[..., first : ends[stop - 1]]
        total += np.einsum("i...r,j...r->ij...", skipped, skipped)[..., None]
        sums = total + (part[:, None] * part).cumsum(axis=-1)
        here = ends[done:stop]
        rounding = here * (_ROUNDING * level) ** 2
        r2[..., done:stop] = _explained(sums[..., here - 1 - first], rounding)[models]
        total, row, done = sums[..., -1:], ends[stop - 1], stop
    return r2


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


def normal_rows(rng: np.random.Generator, df: int, columns: int, studies: int) -> Iterator[Array]:
    """Yield at most `columns` rows with the products of `df` standard normal ones.

    Row j starts with j zeros; this is Bartlett's decomposition of a Wishart matrix.
    """
    for first in range(min(df, columns)):
        row = np.zeros((columns, studies))
        rng.standard_normal(out=row[first:])
        if df - first > 1:
            row[first] = np.sqrt(rng.chisquare(df - first, studies))
        yield row


def factored(rows: Iterable[Array], factor: Array | None = None) -> Array:
    """Return the factored products of `normal_rows`, added in place to `factor` if it is given."""
    if factor is not None:
        for first, row in enumerate(rows):
            add_row(factor, row, first)
        return factor
    triangle = np.stack(list(rows))
    diagonal = np.einsum("iis->is", triangle)
    roots = diagonal.copy()
    triangle /= roots[:, None]
    diagonal[:] = roots**2
    return triangle


def add_row(factor: Array, row: Array, first: int = 0) -> None:
    """Add row·rowᵀ to UᵀDU in place, by Givens rotations without square roots (Gentleman, 1973).

    `factor` is shaped (columns, columns, studies), with D on its diagonal and the unit triangle U
    above. Entries of `row` before `first` are 0; `row` is used up.
    """
    weight = 1.0
    for j in range(first, len(row)):
        scaled = weight * row[j]
        grown = factor[j, j] + scaled * row[j]
        weight = weight * factor[j, j] / grown
        row[j + 1 :] -= row[j] * factor[j, j + 1 :]
        factor[j, j + 1 :] += scaled / grown * row[j + 1 :]
        factor[j, j] = grown
