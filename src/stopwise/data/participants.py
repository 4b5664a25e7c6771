"""From a participant's rows to one observation."""

from collections.abc import Sequence
from functools import reduce
from itertools import product

import numpy as np
import pandas as pd

from stopwise.arrays import Array
from stopwise.data.factors import Factor
from stopwise.data.spec import BY_FILE, DataSpec
from stopwise.data.table import DataTable, Labels
from stopwise.errors import InputError

_ROUNDING = 4 * np.finfo(float).eps


def subjects_of(spec: DataSpec, table: DataTable) -> Labels | None:
    """Return the participant of each row, numbered in the order of their first rows."""
    if spec.subject is None or not spec.has_participants:
        return None
    if spec.subject != BY_FILE:
        return table.ids(spec.subject)
    if not table.files:
        raise InputError(
            "`subject=file` needs files. Name the column of participants' IDs.", "subject"
        )
    return Labels(table.file, table.files)


def summarised(values: Array, codes: Array, count: int, summary: str) -> Array:
    """Return a `summary` of the `values` for each of `count` codes, without NaN and the code -1."""
    keys = pd.Categorical.from_codes(codes, pd.RangeIndex(count), validate=False)
    grouped = pd.Series(values, copy=False).groupby(keys, observed=False)
    return grouped.agg("std" if summary == "sd" else summary).to_numpy(dtype=float, copy=True)


def one_label_each(
    table: DataTable, column: str, labels: Labels, subjects: Labels, rows: Array
) -> Labels:
    """Give all rows of a participant the one label that is in their `rows`, or else in any row."""
    own = np.full(len(subjects.names) + 1, -1, dtype=np.int32)
    for candidates in (rows, ~rows):
        at = np.flatnonzero(
            candidates & (labels.codes >= 0) & (subjects.codes >= 0) & (own[subjects.codes] < 0)
        )
        who, label = subjects.codes[at], labels.codes[at]
        own[who[::-1]] = label[::-1]
        if candidates is rows and (differs := own[who] != label).any():
            person = who[differs.argmax()]
            raise table.fault(
                column,
                at[differs.argmax()],
                f"but participant {subjects.names[person]!r:.60} has "
                f"{labels.names[own[person]]!r:.60} above. Groups must hold different people. To "
                "compare conditions in the same people, use a paired t-test with `within`. If "
                "each group numbers its own people, give everyone an ID of their own.",
            )
    return Labels(own[subjects.codes], labels.names, labels.stored)


def cell_names(factors: Sequence[Factor]) -> tuple[str, ...]:
    """Name the cells that `factors` cross; the last factor varies fastest."""
    levels = ([f"{factor.column} = {level}" for level in factor.levels] for factor in factors)
    return tuple(", ".join(cell) for cell in product(*levels))


def cell_weights(factors: Sequence[Factor]) -> Array:
    """Return the weight of each cell: the product of those of its levels."""
    return reduce(np.kron, (np.array(factor.weights) for factor in factors))


def contrast(cells: Array, weights: Array) -> Array:
    """Return the weighted sum of each row, where 10.3 - 10.2 equals 0.3 - 0.2.

    Scores that differ from the first one only by rounding equal it: that is no variance.
    """
    scores = (cells * weights).sum(axis=1)
    rounding = _ROUNDING * np.abs(cells * weights).max(axis=1, initial=0)
    return np.where(np.abs(scores - scores[:1]) <= rounding + rounding[:1], scores[:1], scores)
