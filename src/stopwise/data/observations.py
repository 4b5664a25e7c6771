"""Observations on their way from a table to a sample."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stopwise.arrays import Array
from stopwise.data.spec import DataSpec
from stopwise.data.table import DataTable


@dataclass(frozen=True, eq=False)
class Observations:
    """Arrays with one entry per observation."""

    values: Array
    """What the test sees, shaped (observations, columns), with the outcome last."""
    parts: Array
    """What the outcome is a contrast of: the columns of pairs, or the cells of `within`."""
    group: Array
    rows: Array
    """The index of the data row, or of a participant's first row."""
    trials: Array
    """How many rows were used."""

    def __getitem__(self, which: Array) -> "Observations":
        return Observations(**{name: array[which] for name, array in vars(self).items()})


def one_row_each(values: Array, group: Array, rows: Array) -> Observations:
    """Return observations that are one row each."""
    return Observations(values, values[:, :0], group, rows, np.ones(len(rows), dtype=np.int8))


def missing_note(what: str, count: int, places: str) -> str:
    """Say where rows or values were left out for missing data."""
    return f"Left out {count:,} {what}{'s' * (count > 1)} with missing data: {places}."


def ordering(
    spec: DataSpec, table: DataTable, ranks: Array, rows: Array, notes: list[str]
) -> Array:
    """Return the permutation that puts `rows` in the order of their `ranks`."""
    assert spec.order is not None
    ranks, name = ranks[rows], table.name(spec.order)
    if (unknown := np.isnan(ranks)).any():
        problem = "so that row has no place in the order. Fill it in."
        raise table.fault(spec.order, rows[unknown.argmax()], problem, "order")
    order = np.argsort(ranks, kind="stable")
    if (not spec.count or spec.has_participants) and (np.diff(ranks[order]) == 0).any():
        notes.append(f"Rows with the same {name!r} were taken in the order that they were read.")
    return order


def summarised(values: Array, codes: Array, count: int, summary: str) -> Array:
    """Return a `summary` of the `values` for each of `count` codes, without NaN and the code -1."""
    keys = pd.Categorical.from_codes(codes, pd.RangeIndex(count), validate=False)
    grouped = pd.Series(values, copy=False).groupby(keys, observed=False)
    return grouped.agg("std" if summary == "sd" else summary).to_numpy(dtype=float, copy=True)
