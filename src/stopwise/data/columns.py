"""Which columns of a table play which part in a test."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from stopwise.data import checks
from stopwise.data.categories import among
from stopwise.data.participants import subjects_of
from stopwise.data.reader import read_table
from stopwise.data.selection import Selection
from stopwise.data.spec import BY_FILE, DataSpec
from stopwise.data.table import DataTable
from stopwise.errors import InputError
from stopwise.evidence.test import Test
from stopwise.models.base import Layout
from stopwise.models.contrast import AdjustedModel

ARRAY_ARGUMENTS = ("value", "group", "x", "y", "subject", "count", "order")
"""The arguments that hold the values themselves when there is no table."""


def requested_columns(spec: DataSpec) -> dict[str, tuple[str, ...]]:
    """Return the columns that `spec` names, by the argument that names them."""
    named: dict[str, tuple[str | None, ...]] = {
        "where": tuple(comparison.column for comparison in spec.comparisons),
        "within": tuple(factor.column for factor in spec.within_factors),
        "between": tuple(factor.column for factor in spec.between_factors),
        "adjust": tuple(column for column, _ in spec.covariates),
        "groups": () if spec.value or spec.x or spec.y else spec.measured,
        "order": (spec.order,),
        "count": (spec.count,),
        "group": (spec.group,),
        "value": (spec.value,),
        "x": spec.x,
        "y": (spec.y,),
        "subject": (spec.subject if spec.has_participants and spec.subject != BY_FILE else None,),
    }
    return {argument: tuple(filter(None, names)) for argument, names in named.items()}


def read_columns(data: object, spec: DataSpec) -> DataTable:
    """Read what `spec` names, and the columns that may show what a row is if it does not say."""
    if isinstance(data, DataTable):
        return data
    also = checks.describes_rows if spec.subject is None else None
    return read_table(data, requested_columns(spec), reading=spec, also=also)


def completed(spec: DataSpec, table: DataTable) -> DataSpec:
    """Return `spec` with its measured columns named; a table's only column needs no name."""
    if spec.measured:
        return spec
    if len(table.names) == 1 and not spec.group_columns:
        return replace(spec, value=table.names[0])
    raise InputError(
        "Name the columns to analyse: `value` (and `group`), or `x` and `y`. "
        f"The data have: {', '.join(table.names[:30])}.",
        "value",
    )


def check_columns(test: Test, spec: DataSpec, table: DataTable) -> None:
    """Refuse columns that do not make up the data of `test`."""
    named = requested_columns(spec)
    parts = named["value"], spec.group_columns[:1], named["x"] + named["groups"], named["y"]
    others = spec.group_columns[1:], named["within"], named["adjust"]
    names = [table.name(name) for part in (*parts, *others) for name in part]
    if len(set(names)) < len(names):
        twice = max(names, key=names.count)
        raise InputError(f"Column {twice!r} is named twice. Each part needs its own column.")
    forms, advice = _forms(test.model.layout)
    if tuple(map(len, parts)) not in forms:
        argument = "x" if test.model.layout.kind != "value" else "group" if spec.value else "value"
        if test.name == "contrast" and not spec.group_columns and test.model.layout.groups > 1:
            advice = "`value` and `between`; for a contrast within people alone, the one weight 1"
        raise InputError(f"The {test.title} needs {advice}.", argument)
    if isinstance(test.model, AdjustedModel) and not spec.adjust:
        raise InputError("The test has `covariates`. Name their columns in `adjust`.", "adjust")
    ragged = names if is_side_by_side(test, spec) and not spec.where else []
    used = [table.name(name) for part in named.values() for name in part]
    if any(len(table.columns[name]) != len(table) for name in used if name not in ragged):
        raise InputError("The columns differ in length. Give each one value per row.", "data")
    if is_side_by_side(test, spec) and (spec.has_participants or spec.count or spec.adjust):
        argument = "count" if spec.count else "adjust" if spec.adjust else "subject"
        raise InputError(f"With `{argument}`, give the groups as `value` and `group`.", argument)
    if spec.within and (
        test.model.layout.binary or (spec.y and test.model.layout.kind != "predictors")
    ):
        raise InputError("`within` needs one column of measurements, as `value`.", "within")
    by_participant = {
        "within": spec.within,
        "summary": spec.summary != "mean",
        "where": any(comparison.summary for comparison in spec.comparisons),
    }
    for argument, given in by_participant.items():
        if given and not spec.has_participants:
            raise InputError(
                f"`{argument}` works on each participant's rows here. Name the column of their "
                "IDs as `subject`, or give `subject=file` if each file is one participant.",
                "subject",
            )


def is_side_by_side(test: Test, spec: DataSpec) -> bool:
    """Whether each group has a column of its own."""
    return test.model.layout.groups > 1 and not spec.group_columns


def _forms(layout: Layout) -> tuple[list[tuple[int, ...]], str]:
    """Return how many of `value`, `group`, `x` and `y` a layout can take, and that in words."""
    grouped, count = int(layout.groups > 1), layout.columns - 1
    if layout.kind == "predictors":
        x = "one column" if count == 1 else f"{count} columns (any covariates first)"
        advice = f"{x} as `x` and one as `y`{', with `group`' * grouped}"
        return [(0, grouped, count, 1)], advice
    if layout.kind == "difference":
        advice = (
            "the two columns of the pairs as `x` and `y`, their differences as `value`, or "
            "`value` with `subject` and `within`"
        )
        return [(0, 0, 1, 1), (1, 0, 0, 0)], advice
    if not grouped:
        return [(1, 0, 0, 0)], "one column, as `value`"
    apart = "`x` and `y`" if layout.groups == 2 else "`groups`"
    advice = f"`value` and `group`, or {apart} if each group has a column of its own"
    return [(1, 1, 0, 0), (0, 0, layout.groups - 1, 1), (0, 0, layout.groups, 0)], advice


def from_arrays(data: object, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a table of the arrays in `given`, and `given` with their names in their place.

    Each array is named after its argument; the columns of a matrix `x` are x1, x2 and so on.
    """
    arrays = {
        argument: values
        for argument in ARRAY_ARGUMENTS
        if not isinstance(values := given.get(argument), str | None)
    }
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
    _check_aligned(arrays)
    table: dict[str, Any] = {}
    names = dict(given)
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


def fitted(test: Test, spec: DataSpec, table: DataTable, settings: Collection[str]) -> Test:
    """Return `test` with those `settings`, of "groups" and "predictors", that the data show."""
    found: dict[str, Any] = {}
    if "groups" in settings and hasattr(test, "groups"):
        count = len(spec.groups or spec.measured)
        if spec.group and not spec.groups:
            selection = Selection(table, subjects_of(spec, table))
            selection.apply([one for one in spec.comparisons if not one.summary], spec.measured)
            count = len(among(table.labels(spec.group), selection.kept).names)
            if count > max(20, len(table) / 2):
                raise InputError(
                    f"Column {table.name(spec.group)!r} has {count:,} different values in "
                    f"{len(table):,} rows. Name the column of groups as `group`.",
                    "group",
                )
        found["groups"] = max(2, count)
    if "predictors" in settings and hasattr(test, "predictors"):
        found["predictors"] = max(
            1, test.predictors + len(spec.measured) - test.model.layout.columns
        )
    return replace(test, **found) if found else test  # type: ignore[type-var]
