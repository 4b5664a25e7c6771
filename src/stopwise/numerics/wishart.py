"""Draws of the sums of squares and products of normal variables, held in factored form."""

from collections.abc import Iterable, Iterator

import numpy as np

from stopwise.arrays import Array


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
    return from_cholesky(np.stack(list(rows)))


def from_cholesky(triangle: Array) -> Array:
    """Turn an upper Cholesky factor into the form that `add_row` takes, in place."""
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
    for j in range(first, len(row) - 1):
        scaled = weight * row[j]
        grown = factor[j, j] + scaled * row[j]
        weight = weight * factor[j, j] / grown
        row[j + 1 :] -= row[j] * factor[j, j + 1 :]
        factor[j, j + 1 :] += scaled / grown * row[j + 1 :]
        factor[j, j] = grown
    factor[-1, -1] += weight * row[-1] ** 2
