"""From the columns of a table to the observations of a test, in order of collection."""

from dataclasses import dataclass, field

import numpy as np

from stopwise.arrays import Array
from stopwise.data.table import DataTable, Labels
from stopwise.errors import InputError
from stopwise.monitoring import categories
from stopwise.monitoring.arithmetic import summary_rows
from stopwise.monitoring.columns import Columns
from stopwise.study.study import Study


@dataclass(frozen=True, eq=False)
class Sample:
    """The complete observations, one per row."""

    values: Array = field(repr=False)
    """What the test sees, shaped (observations, columns)."""
    measured: Array = field(repr=False)
    """The same before pairs are subtracted."""
    group: Array = field(repr=False)
    rows: Array = field(repr=False)
    """The data row of each observation, counted from 1 below the header."""
    columns: tuple[str, ...]
    """The names of the columns of `measured`."""
    groups: tuple[str, ...]
    group_column: str | None
    order_column: str | None
    success: str | None
    left_out: int
    """How many rows had a missing value."""
    notes: tuple[str, ...]

    @property
    def sizes(self) -> Array:
        """The number of observations in each group."""
        return np.bincount(self.group, minlength=len(self.groups))


def sample_of(study: Study, table: DataTable, columns: Columns) -> Sample:
    """Return the observations in `table`, without the rows that lack a value or a group."""
    layout = study.test.model.layout
    columns.check(study.test)
    names = tuple(map(table.name, columns.measured))
    side_by_side = layout.groups > 1 and not columns.group
    notes: list[str] = []
    success = None
    if layout.binary:
        cells, success = categories.outcomes(study, table, columns.measured, notes)
    else:
        cells = [table.numbers(name) for name in columns.measured]
    labels = Labels(np.zeros(len(table), dtype=int), ())
    if columns.group:
        labels = categories.groups(study, table, columns.group[0], notes)

    if side_by_side:
        measured, rows, labels = _stack(study, names, cells)
        names = (" and ".join(labels.names),)
    elif any(len(column) != len(table) for column in [*cells, labels.codes]):
        raise InputError("The columns differ in length. Give each one value per row.", "data")
    else:
        measured, rows = np.column_stack(cells), np.arange(len(table))

    chosen = labels.codes != categories.OTHER
    gaps = chosen & (np.isnan(measured).any(axis=1) | (labels.codes < 0))
    if gaps.any():
        what = "value" if side_by_side else "row"
        notes.append(
            f"Left out {gaps.sum():,} {what}{'s' * int(gaps.sum() > 1)} with missing data: "
            f"{table.places(np.unique(rows[gaps]))}."
        )
    kept = np.flatnonzero(chosen & ~gaps)
    if not layout.binary:
        kept = kept[_not_summaries(table, measured[kept], labels.codes[kept], rows[kept], notes)]
    if columns.order:
        kept = kept[_order(table, columns.order[0], rows[kept], notes)]
    measured = measured[kept]
    paired = layout.kind == "difference" and measured.shape[1] == 2
    return Sample(
        values=_differences(measured) if paired else measured,
        measured=measured,
        group=labels.codes[kept],
        rows=rows[kept] + 1,
        columns=names,
        groups=labels.names,
        group_column=table.name(columns.group[0]) if columns.group else None,
        order_column=table.name(columns.order[0]) if columns.order else None,
        success=success,
        left_out=int(gaps.sum()),
        notes=(*table.notes, *notes),
    )


def _stack(study: Study, names: tuple[str, ...], cells: list[Array]) -> tuple[Array, Array, Labels]:
    """Read groups that lie side by side row by row. A shorter column just ends."""
    planned = [Labels(np.arange(0), names).get(name) for name in study.groups or names]
    # A column that bears a planned group's name takes its place; the others keep their order.
    others = (j for j in range(len(names)) if j not in planned)
    order = [next(others) if j is None or j in planned[:i] else j for i, j in enumerate(planned)]
    lengths = [np.flatnonzero(~np.isnan(cells[j])).max(initial=-1) + 1 for j in order]
    rows = np.concatenate([np.arange(length) for length in lengths])
    values = np.concatenate([cells[j][:length] for j, length in zip(order, lengths, strict=True)])
    by_row = np.argsort(rows, kind="stable")
    codes = np.repeat(np.arange(len(names)), lengths)[by_row]
    return values[by_row, None], rows[by_row], Labels(codes, tuple(names[j] for j in order))


def _not_summaries(
    table: DataTable, measured: Array, group: Array, rows: Array, notes: list[str]
) -> Array:
    """Return which observations remain without totals and means that lack a known label."""
    found, sure = summary_rows(measured, group, np.isin(rows, table.apart))
    if found:
        where = table.places(np.unique(rows[found]))
        if sure:
            notes.append(f"Set aside {where} (the sum, mean or spread of the rows above).")
        else:
            notes.append(
                f"What is in {where} equals the sum or mean of the rows above, and was used as "
                "data. If it is a summary, label it or remove it."
            )
    remains = np.ones(len(rows), dtype=bool)
    remains[found] = not sure
    return remains


def _order(table: DataTable, name: str, rows: Array, notes: list[str]) -> Array:
    """Return the permutation that puts `rows` in the order of column `name`."""
    if len(ranks := table.ranks(name)) != len(table):
        raise InputError("`order` must have one value per row.", "order")
    ranks = ranks[rows]
    if (unknown := np.isnan(ranks)).any():
        problem = "so that row has no place in the order. Fill it in."
        raise table.fault(name, rows[unknown.argmax()], problem, "order")
    order = np.argsort(ranks, kind="stable")
    tied = (np.diff(ranks[order]) == 0) & (np.diff(rows[order]) != 0)
    if tied.any() and not np.ptp(ranks):
        raise InputError(f"Column {table.name(name)!r} is constant: it gives no order.", "order")
    if tied.any():
        notes.append(f"Rows with the same {table.name(name)!r} were taken in the file's order.")
    return order


def _differences(pairs: Array) -> Array:
    """Return x - y, where 10.3 - 10.2 equals 0.3 - 0.2: rounding must not pass for variance."""
    difference = pairs[:, :1] - pairs[:, 1:]
    rounding = np.spacing(np.abs(pairs).max(axis=1, keepdims=True))
    same = np.abs(difference - difference[:1]) <= rounding + rounding[:1]
    return np.where(same, difference[:1], difference)
