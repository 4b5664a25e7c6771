"""Which columns of a table play which part in a test."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from stopwise.data.reader import as_names, is_table, read_table
from stopwise.data.table import DataTable
from stopwise.errors import InputError
from stopwise.evidence.test import Test
from stopwise.models.base import Layout


@dataclass(frozen=True)
class Columns:
    """The names that the user gave, by argument."""

    value: tuple[str, ...] = ()
    group: tuple[str, ...] = ()
    x: tuple[str, ...] = ()
    y: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    """The groups' own columns, if they lie side by side and `x` and `y` do not name them."""

    @property
    def measured(self) -> tuple[str, ...]:
        """The columns of observations, with the outcome last."""
        return self.value + self.x + self.y + self.groups

    def check(self, test: Test) -> None:
        """Refuse columns that do not make up the data of `test`."""
        layout = test.model.layout
        given = (len(self.value), len(self.group), len(self.x + self.groups), len(self.y))
        forms, advice = _forms(layout)
        if given not in forms or len(self.order) > 1:
            argument = "x" if layout.kind != "value" else "group" if self.value else "value"
            raise InputError(f"The {test.title} needs {advice}.", argument)


def _forms(layout: Layout) -> tuple[list[tuple[int, ...]], str]:
    """Return how many of `value`, `group`, `x` and `y` a layout can take, and that in words."""
    grouped, count = int(layout.groups > 1), layout.columns - 1
    if layout.kind == "predictors":
        x = "one column" if count == 1 else f"{count} columns (any covariates first)"
        advice = f"{x} as `x` and one as `y`{', with `group`' * grouped}"
        return [(0, grouped, count, 1)], advice
    if layout.kind == "difference":
        advice = "the two columns of the pairs as `x` and `y`, or their differences as `value`"
        return [(0, 0, 1, 1), (1, 0, 0, 0)], advice
    if not grouped:
        return [(1, 0, 0, 0)], "one column, as `value`"
    apart = "`x` and `y`" if layout.groups == 2 else "`groups`"
    advice = f"`value` and `group`, or {apart} if each group has a column of its own"
    return [(1, 1, 0, 0), (0, 0, layout.groups - 1, 1), (0, 0, layout.groups, 0)], advice


def read_columns(
    data: Any, given: Mapping[str, Any], groups: Sequence[str] | None, **options: Any
) -> tuple[DataTable, Columns]:
    """Return the table and its columns' parts. `given` holds names, or the values themselves."""
    if not is_table(data):
        data, given = _from_arrays(data, given)
    columns = Columns(**{argument: _names(argument, name) for argument, name in given.items()})
    if groups and not columns.measured and not columns.group:
        columns = replace(columns, groups=tuple(groups))
    table = data if isinstance(data, DataTable) else read_table(data, asdict(columns), **options)
    if columns == Columns() and len(table.names) == 1:
        columns = Columns(value=table.names)
    if not columns.measured:
        raise InputError(
            "Name the columns to analyse: `value` (and `group`), or `x` and `y`. "
            f"The data have: {', '.join(table.names[:30])}.",
            "value",
        )
    names = [table.name(name) for name in columns.measured + columns.group]
    if len(set(names)) < len(names):
        twice = max(names, key=names.count)
        raise InputError(f"Column {twice!r} is named twice. Each part needs its own column.")
    return table, columns


def _names(argument: str, given: Any) -> tuple[str, ...]:
    names = as_names(given)
    if len(names) > 1 and argument != "x":
        raise InputError(f"`{argument}` must be the name of one column.", argument)
    return names


def _from_arrays(data: Any, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Name each array after its argument; the columns of a matrix `x` are x1, x2 and so on."""
    arrays = {argument: values for argument, values in given.items() if values is not None}
    if data is not None:
        if arrays.keys() & {"value", "x", "y"}:
            raise InputError(
                f"The data ({type(data).__name__}) have no named columns. Pass a path, a mapping "
                "of columns or a data frame; for an array of values, omit `value`, `x` and `y`.",
                "data",
            )
        arrays["value"] = data
    if not arrays:
        raise InputError("There are no data. Give a file, a table or arrays.", "data")
    _check_aligned(arrays)
    table: dict[str, Any] = {}
    names = {}
    for argument, values in arrays.items():
        if argument == "x" and (matrix := np.asarray(values, dtype=object)).ndim == 2:
            parts = {f"x{j}": column for j, column in enumerate(matrix.T, 1)}
        else:
            parts = {argument: values}
        table |= parts
        names[argument] = list(parts)
    return table, names


def _check_aligned(arrays: Mapping[str, Any]) -> None:
    """Refuse pandas columns of the same rows in different orders, since positions pair them."""
    indexes = {key: x.index for key, x in arrays.items() if hasattr(x, "reindex")}
    for (one, first), (other, second) in pairwise(indexes.items()):
        if not first.equals(second) and first.symmetric_difference(second).empty:
            raise InputError(
                f"`{one}` and `{other}` hold the same rows in different orders. Put them in one "
                "data frame, or pass arrays to pair them by position.",
                other,
            )


def fitted_settings(test: Test, table: DataTable, columns: Columns) -> dict[str, int]:
    """Return the numbers of groups and predictors in the data, where `test` has such settings."""
    found = {}
    if hasattr(test, "groups"):
        labels = [table.labels(name).names for name in columns.group]
        found["groups"] = max(2, len(labels[0] if labels else columns.measured))
        if labels and len(labels[0]) > max(20, len(table) / 2):
            raise InputError(
                f"Column {table.name(columns.group[0])!r} has {len(labels[0]):,} different values "
                f"in {len(table):,} rows. Name the column of groups as `group`.",
                "group",
            )
    if hasattr(test, "predictors"):
        found["predictors"] = max(
            1, test.predictors + len(columns.measured) - test.model.layout.columns
        )
    return found
