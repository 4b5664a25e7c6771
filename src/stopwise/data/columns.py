"""Which columns of a table play which part in a test."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from stopwise.data import checks
from stopwise.data.reader import read_table
from stopwise.data.spec import BY_FILE, INDEPENDENT, DataSpec
from stopwise.data.table import DataTable
from stopwise.errors import InputError
from stopwise.evidence.test import Test
from stopwise.models.base import Layout
from stopwise.models.contrast import AdjustedModel
from stopwise.settings.fields import Values

_ARRAY_ARGUMENTS = ("value", "group", "x", "y", "subject", "count", "order")
"""The arguments that hold the values themselves when there is no table."""


def _named(spec: DataSpec) -> dict[str, list[str]]:
    """Return the columns that `spec` names, by argument. The last to name a column owns it."""
    named: dict[str, list[str | None]] = {
        "where": [comparison.column for comparison in spec.comparisons],
        "within": [factor.column for factor in spec.within_factors],
        "between": [factor.column for factor in spec.between_factors],
        "adjust": [column for column, _ in spec.covariates],
        "groups": [] if spec.value or spec.x or spec.y else [*spec.measured],
        "order": [spec.order],
        "count": [spec.count],
        "group": [spec.group],
        "value": [spec.value],
        "x": [*spec.x],
        "y": [spec.y],
        "subject": [] if spec.subject in (BY_FILE, INDEPENDENT) else [spec.subject],
    }
    return {argument: list(filter(None, names)) for argument, names in named.items()}


def read_columns(data: object, *specs: DataSpec) -> DataTable:
    """Read what `specs` name and, without a `subject`, the columns that may show what a row is."""
    if isinstance(data, DataTable):
        return data
    each = [_named(spec) for spec in specs]
    wanted = {argument: [name for own in each for name in own[argument]] for argument in each[0]}
    also = checks.describes_rows if specs[0].subject is None else None
    return read_table(data, wanted, reading=specs[0], also=also)


def completed(spec: DataSpec, table: DataTable) -> DataSpec:
    """Return `spec` with its measured columns named; a table's only column needs no name."""
    if not spec.measured and (len(table.names) != 1 or spec.group_columns):
        fix = "Name the columns to analyse: `value` (and `group`), or `x` and `y`."
        raise InputError(f"{fix} The data have: {', '.join(table.names[:30])}.", "value")
    return spec if spec.measured else replace(spec, value=table.names[0])


def is_side_by_side(test: Test, spec: DataSpec) -> bool:
    """Whether each group has a column of its own."""
    return test.model.layout.groups > 1 and not spec.group_columns


def check_columns(test: Test, spec: DataSpec, table: DataTable) -> None:
    """Refuse columns that do not make up the data of `test`."""
    layout, named, apart = test.model.layout, _named(spec), is_side_by_side(test, spec)
    parts = named["value"], spec.group_columns[:1], named["x"] + named["groups"], named["y"]
    others = spec.group_columns[1:], named["within"], named["adjust"]
    names = [table.name(name) for part in (*parts, *others) for name in part]
    if len(set(names)) < len(names):
        twice = max(names, key=names.count)
        raise InputError(f"Column {twice!r} is named twice. Each part needs its own column.")
    forms, advice = _forms(layout)
    if tuple(map(len, parts)) not in forms:
        argument = "x" if layout.kind != "value" else "group" if spec.value else "value"
        if test.name == "contrast" and apart:
            advice = "`value` and `between`; for a contrast within people alone, the one weight 1"
        raise InputError(f"The {test.title} needs {advice}.", argument)
    if isinstance(test.model, AdjustedModel) and not spec.adjust:
        raise InputError("The test has `covariates`. Name their columns in `adjust`.", "adjust")
    ragged = names if apart and not spec.where else []
    used = [table.name(name) for part in named.values() for name in part]
    if any(len(table.columns[name]) != len(table) for name in used if name not in ragged):
        raise InputError("The columns differ in length. Give each one value per row.", "data")
    if apart and (spec.has_participants or spec.count or spec.adjust):
        argument = "count" if spec.count else "adjust" if spec.adjust else "subject"
        raise InputError(f"With `{argument}`, give the groups as `value` and `group`.", argument)


def _forms(layout: Layout) -> tuple[list[tuple[int, ...]], str]:
    """Return how many of `value`, `group`, `x` and `y` a layout can take, and that in words."""
    grouped, count = int(layout.groups > 1), layout.columns - 1
    if layout.kind == "predictors":
        x = "one column" if count == 1 else f"{count} columns (any covariates first)"
        return [(0, grouped, count, 1)], f"{x} as `x` and one as `y`{', with `group`' * grouped}"
    if layout.kind == "difference":
        advice = "the two columns of the pairs as `x` and `y`, their differences as `value`, or "
        return [(0, 0, 1, 1), (1, 0, 0, 0)], advice + "`value` with `subject` and `within`"
    if not grouped:
        return [(1, 0, 0, 0)], "one column, as `value`"
    apart = "`x` and `y`" if layout.groups == 2 else "`groups`"
    advice = f"`value` and `group`, or {apart} if each group has a column of its own"
    return [(1, 1, 0, 0), (0, 0, layout.groups - 1, 1), (0, 0, layout.groups, 0)], advice


def from_arrays(data: object, given: Values) -> tuple[Mapping[str, object], dict[str, object]]:
    """Return a table of the arrays in `given`, and `given` with their names in their place.

    Each array is named after its argument; the columns of a matrix `x` are x1, x2 and so on.
    """
    arrays = {k: given[k] for k in _ARRAY_ARGUMENTS if not isinstance(given.get(k), str | None)}
    if data is not None:
        if any(given.get(argument) is not None for argument in ("value", "x", "y")):
            raise InputError(
                f"The data ({type(data).__name__}) have no named columns. Pass a path, a mapping "
                "of columns or a data frame; for an array of values, omit `value`, `x` and `y`.",
                "data",
            )
        arrays["value"] = data
    if not arrays:
        raise InputError("There are no data. Give a file, a table or arrays.", "data")
    indexes = {k: x.index for k, x in arrays.items() if hasattr(x, "reindex")}  # pandas
    for (one, first), (other, second) in pairwise(indexes.items()):
        if not first.equals(second) and first.symmetric_difference(second).empty:
            problem = f"`{one}` and `{other}` hold the same rows in different orders."
            fix = "Put them in one data frame, or pass arrays to pair them by position."
            raise InputError(f"{problem} {fix}", other)
    columns = {argument: {argument: values} for argument, values in arrays.items()}
    if (matrix := np.asarray(arrays.get("x"), dtype=object)).ndim == 2:
        columns["x"] = {f"x{j}": column for j, column in enumerate(matrix.T, 1)}
    table = {name: values for own in columns.values() for name, values in own.items()}
    return table, {**given, **{argument: list(own) for argument, own in columns.items()}}
