"""From a table to the observations of a test, in order of collection."""

from dataclasses import dataclass, field, replace

import numpy as np

from stopwise.arrays import Array
from stopwise.data import categories, checks, counts, participants
from stopwise.data.columns import check_columns, is_side_by_side
from stopwise.data.factors import score_name
from stopwise.data.selection import MISSING, Account, Selection
from stopwise.data.spec import DataSpec, control_is_first
from stopwise.data.table import DataTable, Labels
from stopwise.errors import InputError
from stopwise.evidence.test import Test

MAX_CELLS = 20_000_000
"""The most participants times cells of `within`."""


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

    ranks = table.ranks(spec.order) if spec.order else None
    if is_side_by_side(test, spec):
        found, groups, left_out = _stacked(test, spec, selection, columns, ranks, notes)
        _check_two_samples(test, spec, names, columns, opening)
        names = (" and ".join(groups),)
    else:
        found, groups, left_out = _selected(test, spec, selection, columns, notes)
        if spec.count:
            found = _repeated(test, spec, selection, found, are_successes=successes is not None)
        if subjects:
            found = _by_participant(test, spec, selection, found, notes)
            if ranks is not None:
                earliest = participants.summarised(
                    ranks, subjects.codes, len(subjects.names), "min"
                )
                ranks = earliest[subjects.codes]
        if spec.order and ranks is not None:
            found = found[_order(spec, table, ranks, found.rows, notes)]

    part_names: tuple[str, ...] = ()
    if spec.within:
        part_names = participants.cell_names(spec.within_factors)
        names = (*names[:-1], score_name(names[-1], spec.within_factors))
    elif test.model.layout.kind == "difference" and len(names) == 2:
        _check_pairs(names, found.values, opening)
        difference = participants.contrast(found.values, np.array([1, -1]))
        found = replace(found, values=difference[:, None], parts=found.values)
        part_names, names = names, (" − ".join(names),)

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
        group_column=spec.group and table.name(spec.group),
        order_column=spec.order and table.name(spec.order),
        success=success,
        left_out=left_out,
        account=selection.account,
        notes=(*table.notes, *notes),
    )


def _selected(
    test: Test, spec: DataSpec, selection: Selection, columns: list[Array], notes: list[str]
) -> tuple[Observations, tuple[str, ...], int]:
    """Return the complete rows of the chosen groups, those groups, and how many had a gap."""
    table, subjects = selection.table, selection.subjects
    labels = spec.group and table.labels(spec.group, spec.group_names(test))
    # Each of a participant's columns is summarised alone, and may fill rows of its own.
    gaps = (np.all if subjects else np.any)(np.isnan(columns), axis=0)
    usable = selection.kept & ~gaps
    if spec.subject and subjects and (unknown := usable & (subjects.codes < 0)).any():
        problem = (
            "so that row belongs to no participant. Fill it in, or leave such rows out with "
            f"'{table.name(spec.subject)} != NA' in `where`."
        )
        raise table.fault(spec.subject, int(unknown.argmax()), problem, "subject")
    group, groups = np.zeros(len(table), dtype=np.int32), tuple[str, ...]()
    if spec.group and labels and usable.any():
        if subjects:
            labels = participants.one_label_each(table, spec.group, labels, subjects, usable)
        labels = categories.among(labels, usable)
        chosen = categories.chosen_groups(test, spec, table, labels, notes)
        group = selection.leave_out_others(spec.group, labels, chosen)
        groups = tuple(labels.names[code] for code in chosen)
    gaps = selection.kept & (gaps | (group < 0))
    if (left_out := selection.leave_out(MISSING, gaps)) and not subjects:
        notes.append(_left_out("row", left_out, table.places(np.flatnonzero(gaps))))
    selection.require_any()
    checks.check_rows_are_observations(spec, table, selection.kept)
    rows = np.flatnonzero(selection.kept)
    values = np.column_stack([column[rows] for column in columns])
    return _one_row_each(values, group[rows], rows), groups, left_out


def _one_row_each(values: Array, group: Array, rows: Array) -> Observations:
    return Observations(values, values[:, :0], group, rows, np.ones(len(rows), dtype=np.int8))


def _left_out(what: str, count: int, places: str) -> str:
    return f"Left out {count:,} {what}{'s' * (count > 1)} with missing data: {places}."


def _repeated(
    test: Test, spec: DataSpec, selection: Selection, found: Observations, *, are_successes: bool
) -> Observations:
    """Repeat each row by its count."""
    assert spec.count is not None
    count = counts.counts_of(spec.count, selection.table, selection.kept)
    selection.leave_out("a count of 0", count == 0)
    selection.require_any()
    repeated = found[np.repeat(np.arange(len(found.rows)), count[found.rows])]
    if are_successes:
        outcomes = counts.as_outcomes(found.values[:, 0], count[found.rows])
        return replace(repeated, values=outcomes[:, None])
    if test.model.layout.binary:
        counts.check_both_outcomes(spec, selection.table, found.group)
    return repeated


def _by_participant(
    test: Test, spec: DataSpec, selection: Selection, found: Observations, notes: list[str]
) -> Observations:
    """Summarise each participant's rows. `within` splits the outcome, and no other column."""
    table, subjects = selection.table, selection.subjects
    assert subjects is not None
    people, factors = len(subjects.names), spec.within_factors
    cell, cells = np.zeros(len(table), dtype=int), 1
    for factor in factors:
        if (cells := cells * len(factor.levels)) * people > MAX_CELLS:
            raise InputError(f"`within` makes over {MAX_CELLS:,} cells in all.", "within")
        labels = table.labels(factor.column, factor.levels)
        levels = [labels.find(level, "within") for level in factor.levels]
        if len(set(levels)) < len(levels):
            raise InputError(f"`within` names a level of {factor.column!r} twice.", "within")
        level = selection.leave_out_others(factor.column, labels, levels)
        selection.leave_out(f"no {table.name(factor.column)}", level < 0)
        cell = cell * len(factor.levels) + level
    selection.require_any()
    found = found[selection.kept[found.rows]]
    who = subjects.codes[found.rows].astype(int)
    if test.model.layout.binary:
        _check_one_outcome(subjects, who, found.values[:, -1])
    *others, outcome = found.values.T
    values = [participants.summarised(x, who, people, spec.summary) for x in others]
    parts = participants.summarised(
        outcome, who * cells + cell[found.rows], people * cells, spec.summary
    ).reshape(people, cells)
    weights = participants.cell_weights(factors) if factors else np.ones(1)
    complete = ~np.isnan(np.column_stack([*values, parts[:, weights != 0]])).any(axis=1)
    lacking = "the participant lacks a " + ("cell" if factors else "column")
    selection.leave_out(lacking, ~complete[subjects.codes])
    selection.require_any()

    kept = np.flatnonzero(complete)
    score = participants.contrast(parts[kept][:, weights != 0], weights[weights != 0])
    group, first = np.zeros(people, dtype=np.int32), np.zeros(people + 1, dtype=int)
    group[who] = found.group
    first[subjects.codes[::-1]] = np.arange(len(table))[::-1]
    if len(table.files) > 1:
        spread = np.unique(who[table.file[found.rows] != table.file[first[who]]])
        if spread.size:
            names = categories.quoted([subjects.names[code] for code in spread[:7]])
            notes.append(f"Rows in different files were taken as one participant's: {names}.")
    return Observations(
        values=np.column_stack([*(x[kept] for x in values), score]),
        parts=parts[kept, : cells if factors else 0],
        group=group[kept],
        rows=first[kept],
        trials=np.bincount(who, minlength=people)[kept],
    )


def _check_one_outcome(subjects: Labels, who: Array, outcome: Array) -> None:
    share = participants.summarised(outcome, who, len(subjects.names), "mean")
    if (mixed := (share > 0) & (share < 1)).any():
        raise InputError(
            f"Participant {subjects.names[mixed.argmax()]!r:.60} has both successes and failures, "
            "and this test takes one outcome from each. Use a t-test, which with `subject` "
            "compares each participant's share of successes, or choose one row with `where`.",
            "subject",
        )


def _check_pairs(names: tuple[str, ...], pairs: Array, opening: int) -> None:
    if not np.isin(
        pairs[:opening], np.arange(-10, 11)
    ).all():  # ratings may well be 1 or 2 at first
        remedy = "If they are pairs, give their differences as `value`."
        checks.check_not_group_codes(names, list(pairs.T), opening, remedy)


def _check_two_samples(
    test: Test, spec: DataSpec, names: tuple[str, ...], columns: list[Array], opening: int
) -> None:
    labels = Labels(np.arange(0), names)
    is_named = any(labels.get(name) is not None for name in spec.group_names(test))
    if not is_named and len(names) == 2 and not test.model.layout.binary:
        remedy = "If both columns are samples, name them in `groups`."
        checks.check_not_group_codes(names, columns, opening, remedy)


def _stacked(
    test: Test,
    spec: DataSpec,
    selection: Selection,
    columns: list[Array],
    ranks: Array | None,
    notes: list[str],
) -> tuple[Observations, tuple[str, ...], int]:
    """Return groups that lie side by side, those groups, and how many values are missing.

    Each column is its own series, and a shorter one just ends. A value comes at the first n whose
    planned sizes include it, so a look uses the planned sizes exactly, however the columns grow.
    """
    table, names = selection.table, tuple(map(selection.table.name, spec.measured))
    columns = [np.pad(x, (0, len(table) - len(x)), constant_values=np.nan) for x in columns]
    order = _column_order(test, spec, names)
    rows = [np.flatnonzero(~np.isnan(columns[j])) for j in order]
    candidates = np.flatnonzero(selection.kept)
    gaps = [np.setdiff1d(candidates[candidates < own.max(initial=0)], own) for own in rows]
    if left_out := sum(map(len, gaps)):
        notes.append(_left_out("value", left_out, table.places(np.unique(np.concatenate(gaps)))))
    selection.leave_out(MISSING, np.isnan(columns).all(axis=0))
    selection.require_any()
    checks.check_rows_are_observations(spec, table, selection.kept)
    if ranks is not None:
        ordered = np.flatnonzero(selection.kept)
        ordered = ordered[_order(spec, table, ranks, ordered, notes)]
        rows = [ordered[~np.isnan(columns[j][ordered])] for j in order]
    planned = test.model.sizes(np.arange(1, len(table) + 1))
    due = [
        size.searchsorted(np.arange(len(own)) + 1) for size, own in zip(planned, rows, strict=True)
    ]
    found = _one_row_each(
        np.concatenate([columns[j][own] for j, own in zip(order, rows, strict=True)])[:, None],
        np.repeat(np.arange(len(order)), [len(own) for own in rows]),
        np.concatenate(rows),
    )
    in_order = np.argsort(np.concatenate(due), kind="stable")
    return found[in_order], tuple(names[j] for j in order), left_out


def _column_order(test: Test, spec: DataSpec, names: tuple[str, ...]) -> list[int]:
    """Return which column is each group: one that bears a group's name takes its place."""
    labels = Labels(np.arange(0), names)
    planned = [labels.get(name) for name in spec.group_names(test) or names]
    is_named = bool(spec.group_names(test)) and any(j is not None for j in planned)
    if not is_named and (spec.treatment or (control_is_first(test) and not test.symmetric)):
        raise categories.unnamed_groups(test, names)
    others = (j for j in range(len(names)) if j not in planned)
    return [next(others) if j is None or j in planned[:i] else j for i, j in enumerate(planned)]


def _order(spec: DataSpec, table: DataTable, ranks: Array, rows: Array, notes: list[str]) -> Array:
    """Return the permutation that puts `rows` in the order of their `ranks`."""
    assert spec.order is not None
    ranks, name = ranks[rows], table.name(spec.order)
    if (unknown := np.isnan(ranks)).any():
        problem = "so that row has no place in the order. Fill it in."
        raise table.fault(spec.order, rows[unknown.argmax()], problem, "order")
    order = np.argsort(ranks, kind="stable")
    if (not spec.count or spec.has_participants) and (np.diff(ranks[order]) == 0).any():
        if not np.ptp(ranks):
            same = (
                "starts the same for every participant" if spec.has_participants else "is constant"
            )
            raise InputError(f"Column {name!r} {same}: it gives no order.", "order")
        notes.append(f"Rows with the same {name!r} were taken in the file's order.")
    return order
