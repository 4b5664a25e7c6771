"""From a table to the observations of a test, in order of collection."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stopwise.arrays import Array
from stopwise.data import categories, checks, counts, covariates, participants, side_by_side
from stopwise.data.columns import check_columns, is_side_by_side
from stopwise.data.covariates import Covariate
from stopwise.data.factors import cell_names, score_name
from stopwise.data.observations import (
    Observations,
    missing_note,
    one_row_each,
    ordering,
    summarised,
)
from stopwise.data.selection import MISSING, Account, Selection
from stopwise.data.spec import DataSpec
from stopwise.data.table import DataTable, Labels
from stopwise.errors import InputError
from stopwise.evidence.test import Test


@dataclass(frozen=True, eq=False)
class Sample:
    """The complete observations in order of collection, and where they came from."""

    values: Array = field(repr=False)
    """What the test sees, shaped (observations, columns), with the outcome last."""
    columns: tuple[str, ...]
    """The name of each column of `values`."""
    parts: Array = field(repr=False)
    """The columns of pairs or the cells of `within`, of which the outcome is a contrast."""
    part_names: tuple[str, ...]
    group: Array = field(repr=False)
    groups: tuple[str, ...]
    rows: Array = field(repr=False)
    """The data row of each observation, or a participant's first, counted from 1."""
    subjects: tuple[str, ...] = field(repr=False)
    """The ID of each observation; empty without `subject`."""
    trials: Array = field(repr=False)
    """How many rows each observation summarises."""
    batch_ends: Array | None = field(repr=False)
    """With `count`, the numbers of observations at which a look can fall."""
    group_column: str | None
    order_column: str | None
    success: str | None
    left_out: int
    """How many rows had a missing value."""
    account: Account
    notes: tuple[str, ...]
    covariates: tuple[Covariate, ...] = ()
    """The columns of `adjust`, from which all of `values` but the outcome were made."""

    @property
    def sizes(self) -> Array:
        """The number of observations in each group."""
        return np.bincount(self.group, minlength=len(self.groups))

    @property
    def names(self) -> tuple[str, ...]:
        """What a hypothesis is about: the groups, or else the columns."""
        return self.groups or self.columns

    def scores(self) -> dict[str, Array]:
        """Return a column for all that is known of the observations: who, where and what."""
        columns = [("data_row", self.rows)]
        if self.subjects:
            columns = [("subject", np.array(self.subjects, dtype=object)), ("rows", self.trials)]
        if self.groups:
            columns.append(("group", np.array(self.groups, dtype=object)[self.group]))
        columns += zip(self.part_names, self.parts.T, strict=True)
        columns += zip([*self.columns[:-1], "score"], self.values.T, strict=True)
        scores: dict[str, Array] = {}
        for name, column in reversed(columns):
            scores[f"{name} (column)" if name in scores else name] = column
        return dict(reversed(scores.items()))


def sample_of(
    test: Test, spec: DataSpec, table: DataTable, first_look: int | None = None
) -> Sample:
    """Return the observations of `test` in `table`: select rows, reduce them and order them."""
    check_columns(test, spec, table)
    opening = min(checks.OPENING, first_look or checks.OPENING)
    names = tuple(map(table.name, spec.measured))
    subjects = participants.subjects_of(spec, table)
    selection = Selection(table, subjects)
    selection.apply(spec.comparisons, spec.measured)
    notes: list[str] = []

    success = None
    successes = (
        counts.successes_of(spec, table, selection.kept) if test.model.layout.binary else None
    )
    if successes is not None:
        columns = [successes]
        notes.append(f"Column {names[0]!r} was read as the number of successes out of `count`.")
    elif test.model.layout.binary:
        columns, success = categories.outcomes(test, spec, table, selection.kept, notes)
    elif subjects:
        columns = [categories.numbers(table, name, selection.kept) for name in names]
    else:
        columns = [table.measurements(name, selection.kept) for name in names]

    adjusted = covariates.read(spec, selection)
    ranks = table.ranks(spec.order) if spec.order else None
    if is_side_by_side(test, spec):
        found, groups, left_out = side_by_side.stacked(test, spec, selection, columns, ranks, notes)
        checks.check_two_samples(test, spec, names, columns, opening)
        names = (" and ".join(groups),)
    else:
        found, groups, left_out = _selected(test, spec, selection, columns, adjusted, notes)
        if spec.count:
            found = counts.repeated(
                test, spec, selection, found, are_successes=successes is not None
            )
        if subjects:
            found = participants.by_participant(test, spec, selection, found, notes)
            if ranks is not None:
                ranks = _starts(spec, ranks, subjects.codes, found.rows)
        if spec.order and ranks is not None:
            found = found[ordering(spec, table, ranks, found.rows, notes)]

    part_names: tuple[str, ...] = ()
    if spec.within:
        part_names = cell_names(spec.within_factors)
        names = (*names[:-1], score_name(names[-1], spec.within_factors))
    elif test.model.layout.kind == "difference" and len(names) == 2:
        checks.check_pairs(names, found.values, opening)
        difference = participants.contrast(found.values, np.array([1, -1]))
        found = replace(found, values=difference[:, None], parts=found.values)
        part_names, names = names, (" − ".join(names),)

    if adjusted := [one.at(found.rows) for one in adjusted]:
        weights = test.cell_weights  # type: ignore[attr-defined]
        values = covariates.with_covariates(adjusted, found.values, found.group, weights)
        found = replace(found, values=values)
        names = (*(name for one in adjusted for name in one.column_names), *names)

    # A first day or batch gives no order yet, and must not vouch for rows that are sorted.
    gives_order = ranks is not None and (spec.count or np.ptp(ranks[found.rows]))
    batch_ends = None
    if spec.count and not subjects:
        batch = np.zeros(len(found.rows)) if ranks is None else ranks[found.rows]
        batch_ends = np.flatnonzero(np.diff(batch, append=np.inf)) + 1
    return Sample(
        values=found.values,
        columns=names,
        parts=found.parts,
        part_names=part_names,
        group=found.group,
        groups=groups,
        rows=found.rows + 1,
        subjects=tuple(subjects.names[c] for c in subjects.codes[found.rows]) if subjects else (),
        trials=found.trials,
        batch_ends=batch_ends,
        group_column=" × ".join(map(table.name, spec.group_columns)) or None,
        order_column=table.name(spec.order) if spec.order and gives_order else None,
        success=success,
        left_out=left_out,
        account=selection.account,
        notes=(*table.notes, *notes),
        covariates=tuple(adjusted),
    )


def _starts(spec: DataSpec, ranks: Array, subjects: Array, rows: Array) -> Array:
    """Return each row's participant's earliest rank. `rows` has one row of each who is used."""
    first, last = (summarised(ranks, subjects, subjects.max() + 1, x) for x in ("min", "max"))
    used = subjects[rows]
    if len(used) > 1 and not np.ptp(first[used]) and (last > first)[used].all():
        problem = "starts the same for every participant: it gives no order."
        raise InputError(f"Column {spec.order!r} {problem}", "order")
    return first[subjects]


def _selected(
    test: Test,
    spec: DataSpec,
    selection: Selection,
    columns: list[Array],
    adjusted: list[Covariate],
    notes: list[str],
) -> tuple[Observations, tuple[str, ...], int]:
    """Return the complete rows of the chosen groups, those groups, and how many had a gap."""
    table, subjects = selection.table, selection.subjects
    # Each of a participant's columns is summarised alone, and may fill rows of its own.
    gaps = (np.all if subjects else np.any)(np.isnan(columns), axis=0)
    usable = selection.kept & ~gaps
    if spec.subject and subjects and (unknown := usable & (subjects.codes < 0)).any():
        problem = (
            "so that row belongs to no participant. Fill it in, or leave such rows out with "
            f"'{table.name(spec.subject)} != NA' in `where`."
        )
        raise table.fault(spec.subject, int(unknown.argmax()), problem, "subject")

    def labels_of(column: str, named: Sequence[str]) -> Labels:
        labels = table.labels(column, named)
        if subjects:
            labels = participants.one_label_each(table, column, labels, subjects, usable)
        return categories.among(labels, usable)

    group, groups = np.zeros(len(table), dtype=np.int32), spec.group_names(test)
    if spec.group and usable.any():
        labels = labels_of(spec.group, groups)
        chosen = categories.chosen_groups(test, spec, table, labels, notes)
        group = selection.leave_out_others(spec.group, labels, chosen)
        groups = tuple(labels.names[code] for code in chosen)
    elif spec.between and usable.any():
        group = selection.cells(
            "between", spec.between_factors, lambda one: labels_of(one.column, one.levels)
        )
    for one in adjusted:
        gaps |= np.isnan(one.values)
    gaps = selection.kept & (gaps | (group < 0))
    if (left_out := selection.leave_out(MISSING, gaps)) and not subjects:
        notes.append(missing_note("row", left_out, table.places(np.flatnonzero(gaps))))
    selection.require_any()
    rows = np.flatnonzero(selection.kept)
    values = np.column_stack([column[rows] for column in columns])
    is_crosstab = test.model.layout.binary and 1 < len(rows) <= 2 * test.model.layout.groups
    is_crosstab = is_crosstab and len(set(2 * group[rows] + values[:, -1])) == len(rows)
    checks.check_rows_are_observations(spec, table, selection.kept, is_crosstab=is_crosstab)
    return one_row_each(values, group[rows], rows), groups, left_out
