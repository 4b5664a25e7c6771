"""Covariates: columns of numbers, or of categories that become indicators."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from stopwise.arrays import Array
from stopwise.data.cells import is_number, quoted
from stopwise.data.selection import Selection, summarised
from stopwise.data.spec import DataSpec
from stopwise.data.table import DataTable
from stopwise.errors import InputError
from stopwise.evidence.groups import MAX_COVARIATES
from stopwise.numerics.least_squares import running_contrast

MAX_COVARIATE_VALUES = 50_000_000
"""The most observations times columns of covariates."""
_ONE = "A covariate has one value for each participant. Correct it, or choose rows with `where`."


@dataclass(frozen=True, eq=False)
class Covariate:
    """One column of `adjust`."""

    name: str
    values: Array = field(repr=False)
    """Numbers, or indices into `levels`; NaN is missing."""
    levels: tuple[str, ...] = ()

    def at(self, rows: Array) -> "Covariate":
        """Return it at these `rows`, with the levels in the order in which they appear there."""
        if not self.levels:
            return Covariate(self.name, self.values[rows])
        codes, seen = pd.factorize(self.values[rows])
        return Covariate(self.name, codes, tuple(self.levels[int(code)] for code in seen))

    @property
    def column_names(self) -> list[str]:
        return [f"{self.name} = {x}" for x in self.levels[1:]] if self.levels else [self.name]

    @property
    def columns(self) -> Array:
        """The numbers, or an indicator of each level but the first."""
        x = self.values[:, None]
        return x == np.arange(1, len(self.levels)) if self.levels else x


def read(spec: DataSpec, selection: Selection) -> list[Covariate]:
    """Return the covariates by row; all rows of a participant have that participant's value."""
    table, subjects, found = selection.table, selection.subjects, []
    for column, is_factor in spec.covariates:
        rows = selection.kept
        if subjects and table.is_empty(table.name(column))[rows].all():
            rows = np.ones_like(rows)  # as age is in the row of the first visit alone
        values = None if is_factor else _numbers(table, column, rows)
        if values is None:
            labels = selection.label_each(column, (), rows, _ONE)
            codes = np.where(labels.codes < 0, np.nan, labels.codes)
            found.append(Covariate(table.name(column), codes, labels.names))
            continue
        if subjects:
            each = summarised(values, subjects.codes, len(subjects.names), spec.summary)
            values = np.append(each, np.nan)[subjects.codes]
        found.append(Covariate(table.name(column), values))
    return found


def _numbers(table: DataTable, column: str, rows: Array) -> Array | None:
    """Return None if no cell of the column is a number. A mixture is refused."""
    try:
        return table.measurements(column, rows)
    except InputError as error:
        if not any(map(is_number, table.labels(column).among(rows).names)):
            return None
        hint = f" If the column holds categories, write factor({column}) in `adjust`."
        raise InputError(f"{error}{hint * (error.argument == 'adjust')}", error.argument) from None


def with_covariates(
    covariates: Sequence[Covariate], outcome: Array, cell: Array, weights: Sequence[float]
) -> Array:
    """Return the covariates' columns and then the outcome, refusing any that add nothing."""
    count = sum(len(one.column_names) for one in covariates)
    for one in covariates:
        if len(one.levels) == len(cell) > 20:
            problem = f"has {len(cell):,} levels, one for each observation. Drop it from `adjust`."
            raise InputError(f"The covariate {one.name!r} {problem}", "adjust")
    if count > MAX_COVARIATES or count * len(cell) > MAX_COVARIATE_VALUES:
        widest = max(covariates, key=lambda one: len(one.levels))
        raise InputError(
            f"`adjust` makes {count:,} columns, and the limits are {MAX_COVARIATES} columns and "
            f"{MAX_COVARIATE_VALUES:,} values. {widest.name!r} has {len(widest.levels):,} levels.",
            "adjust",
        )
    values = np.hstack([*(one.columns for one in covariates), outcome])
    if len(cell) > len(weights) + count and len(np.unique(cell)) == len(weights):
        _check_each_counts(covariates, values, cell, np.array(weights))
    return values


def _check_each_counts(
    covariates: Sequence[Covariate], values: Array, cell: Array, weights: Array
) -> None:
    """A category with one level so far is let through, since more may yet appear."""
    used, ends = 0, np.array([len(cell)])
    df = len(cell) - len(weights)
    if running_contrast(values, cell, weights, ends).df[0] == df - values.shape[1] + 1:
        return
    for index, one in enumerate(covariates):
        used += len(one.column_names)
        fit = running_contrast(values[:, [*range(used), -1]], cell, weights, ends)
        if np.isnan(fit.information[0]):
            problem = "is confounded with the groups, whose difference cannot be told from its own"
        elif fit.df[0] == df and one.column_names:
            others = quoted([earlier.name for earlier in covariates[:index]])
            problem = f"is collinear with the groups{' and ' * bool(others)}{others}"
            problem = problem if np.ptp(one.values) else "is constant"
        else:
            df = fit.df[0]
            continue
        fix = "Drop it from `adjust`, or wait for more data."
        raise InputError(f"The covariate {one.name!r} {problem}. {fix}", "adjust")
