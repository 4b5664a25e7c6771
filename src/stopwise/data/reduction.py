"""From a table to the sample of a test: select rows, reduce them to observations, order those."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from stopwise.arrays import Array
from stopwise.data import categories, checks, counts, covariates, participants
from stopwise.data.columns import check_columns, is_side_by_side
from stopwise.data.factors import Factor, cell_codes
from stopwise.data.sample import Sample
from stopwise.data.selection import MISSING, Selection, averageable, subjects_of
from stopwise.data.spec import DataSpec, control_is_first
from stopwise.data.table import DataTable, Labels
from stopwise.errors import InputError
from stopwise.evidence.groups import CellTest
from stopwise.evidence.test import Test

_OPENING = 6
"""How many first rows tell the codes of groups from a sample, unless a look comes sooner."""


def sample_of(
    test: Test, spec: DataSpec, table: DataTable, first_look: int | None = None
) -> Sample:
    """Return the observations of `test` in `table`."""
    check_columns(test, spec, table)
    participants.check(test, spec)
    return _Reduction(test, spec, table, min(_OPENING, first_look or _OPENING)).sample()


class _Reduction:
    """The steps from rows to a sample. Those that leave rows out say so to `selection`."""

    def __init__(self, test: Test, spec: DataSpec, table: DataTable, opening: int) -> None:
        self.test, self.spec, self.table, self.opening = test, spec, table, opening
        self.layout, self.names = test.model.layout, tuple(map(table.name, spec.measured))
        self.selection = selection = Selection(table, subjects_of(table, spec.subject))
        selection.apply(spec.comparisons, spec.measured)
        self.success: str | None = None
        self.successes = counts.successes_of(spec, selection) if self.layout.binary else None
        if self.successes is not None:
            self.columns = [self.successes]
        elif self.layout.binary:
            self.columns, self.success = categories.outcomes(test, spec, selection)
        elif selection.subjects:
            self.columns = [averageable(table, name, selection.kept) for name in self.names]
        else:
            self.columns = [table.measurements(name, selection.kept) for name in self.names]
        self.covariates = covariates.read(spec, selection)
        self.ranks = table.ranks(spec.order) if spec.order else np.zeros(len(table))

    def sample(self) -> Sample:
        spec, table, subjects = self.spec, self.table, self.selection.subjects
        sample = self._side_by_side() if is_side_by_side(self.test, spec) else self._by_row()
        if self.layout.kind == "difference" and len(self.names) == 2:
            sample = self._differences(sample)
        if self.covariates and isinstance(self.test, CellTest):
            sample = self._adjusted(sample, self.test.cell_weights)
        if subjects:
            ids = tuple(subjects.names[code] for code in subjects.codes[sample.index])
            sample = replace(sample, subjects=ids)
        elif spec.count:
            changes = np.diff(self.ranks[sample.index], append=np.inf)
            sample = replace(sample, batch_ends=np.flatnonzero(changes) + 1)
        # A first day or batch gives no order yet, and must not vouch for rows that are sorted.
        if spec.order and (spec.count or np.ptp(self.ranks[sample.index])):
            sample = replace(sample, order_column=table.name(spec.order))
        notes = (*table.notes, *self.selection.notes)
        return replace(sample, success=self.success, account=self.selection.account, notes=notes)

    def _by_row(self) -> Sample:
        """Return the observations of a table in which a row belongs to one group."""
        spec, selection, sample = self.spec, self.selection, self._complete_rows()
        if spec.count:
            rows, sample = sample, counts.repeated(selection, spec.count, sample, self.successes)
            if self.layout.binary and self.successes is None:
                counts.check_is_outcome(spec, self.table, rows)
        if selection.subjects:
            sample = participants.by_participant(self.test, spec, selection, sample)
            if spec.order:
                self.ranks = participants.starts(spec.order, self.ranks, selection.subjects, sample)
        return sample.take(self._order(sample.index)) if spec.order else sample

    def _complete_rows(self) -> Sample:
        """Return the rows of the chosen groups that lack no value."""
        spec, table, selection = self.spec, self.table, self.selection
        # Each of a participant's columns is summarised alone, and may fill rows of its own.
        gaps = (np.all if selection.subjects else np.any)(np.isnan(self.columns), axis=0)
        usable = selection.kept & ~gaps
        participants.check_identified(spec, selection, usable)
        group, groups = self._groups(usable)
        for one in self.covariates:
            gaps |= np.isnan(one.values)
        gaps = selection.kept & (gaps | (group < 0))
        if (left_out := selection.leave_out(MISSING, gaps)) and not selection.subjects:
            self._note_missing("row", left_out, np.flatnonzero(gaps))
        selection.require_any()
        rows = np.flatnonzero(selection.kept)
        values = np.column_stack([column[rows] for column in self.columns])
        is_crosstab = self.layout.binary and 1 < len(rows) <= 2 * self.layout.groups
        is_crosstab = is_crosstab and len(set(2 * group[rows] + values[:, -1])) == len(rows)
        checks.check_rows_are_observations(spec, table, selection.kept, is_crosstab=is_crosstab)
        sample = _one_row_each(values, self.names, group[rows], groups, rows)
        group_column = " × ".join(map(table.name, spec.group_columns)) or None
        return replace(sample, group_column=group_column, left_out=left_out)

    def _groups(self, usable: Array) -> tuple[Array, tuple[str, ...]]:
        """Return each row's group or -1, and their names. Leave out the rows of other groups."""
        spec, table, selection = self.spec, self.table, self.selection

        def labels_of(column: str, named: tuple[str, ...]) -> Labels:
            return selection.label_each(column, named, usable, participants.DIFFER).among(usable)

        def level_of(factor: Factor) -> Array:
            labels = labels_of(factor.column, factor.levels)
            levels = dict.fromkeys(factor.levels, "between")
            chosen = categories.named_groups(table, factor.column, labels, levels)
            return selection.leave_out_others(factor.column, labels, chosen)

        named = spec.group_names(self.test)
        if not (spec.group and usable.any()):
            factors = spec.between_factors if usable.any() else []
            return cell_codes(factors, level_of, len(table)), named
        if not (labels := labels_of(spec.group, named)).names:
            raise InputError(f"Column {table.name(spec.group)!r} is empty. Check `group`.", "group")
        if named:
            roles = {spec.treatment: "treatment", spec.control: "control"}
            arguments = {name: roles.get(name, "groups") for name in named}
            chosen = categories.named_groups(table, spec.group, labels, arguments)
        else:
            chosen = categories.found_groups(self.test, selection, spec.group, labels)
        group = selection.leave_out_others(spec.group, labels, chosen)
        return group, tuple(labels.names[code] for code in chosen)

    def _side_by_side(self) -> Sample:
        """Return groups that each have a column, which is a series of its own and may end early.

        A value comes at the first n whose planned sizes include it, so a look uses the planned
        sizes exactly, however the columns grow.
        """
        selection, length = self.selection, len(self.table)
        order, is_named = self._column_order()
        padded = [np.pad(x, (0, length - len(x)), constant_values=np.nan) for x in self.columns]
        columns = np.array(padded)[order]
        filled = ~np.isnan(columns)
        goes_on = np.logical_or.accumulate(filled[:, ::-1], axis=1)[:, ::-1]
        if left_out := int(np.sum(gaps := selection.kept & goes_on & ~filled)):
            self._note_missing("value", left_out, np.flatnonzero(gaps.any(axis=0)))
        selection.leave_out(MISSING, ~filled.any(axis=0))
        selection.require_any()
        checks.check_rows_are_observations(self.spec, self.table, selection.kept)
        rows = np.flatnonzero(selection.kept)
        if self.spec.order:
            rows = rows[self._order(rows)]
        if len(order) == 2 and not is_named and not self.layout.binary:
            fix = "If both columns are samples, name them in `groups`."
            checks.check_not_group_codes(self.names, self.columns, self.opening, fix)

        group, place = np.nonzero(filled[:, rows])
        planned = zip(self.test.model.sizes(np.arange(1, length + 1)), filled, strict=True)
        due = [sizes.searchsorted(np.arange(own.sum()) + 1) for sizes, own in planned]
        groups, rows = tuple(self.names[j] for j in order), rows[place]
        values, name = columns[group, rows][:, None], " and ".join(groups)
        sample = replace(_one_row_each(values, (name,), group, groups, rows), left_out=left_out)
        return sample.take(np.argsort(np.concatenate(due), kind="stable"))

    def _column_order(self) -> tuple[list[int], bool]:
        """Return each group's column, and whether any bears a group's name and takes its place."""
        test, named = self.test, self.spec.group_names(self.test)
        header = Labels(np.arange(0), self.names)
        found = [header.get(name) for name in named or self.names]
        is_named = bool(named) and any(j is not None for j in found)
        if not is_named and (
            self.spec.treatment or (control_is_first(test) and not test.symmetric)
        ):
            raise categories.unnamed_groups(test, self.names)
        others = (j for j in range(len(self.names)) if j not in found)
        order = [next(others) if j is None or j in found[:i] else j for i, j in enumerate(found)]
        return order, is_named

    def _order(self, rows: Array) -> Array:
        """Return the permutation that puts `rows` in the order of their ranks."""
        spec, name, ranks = self.spec, self.table.name(self.spec.order or ""), self.ranks[rows]
        if (unknown := np.isnan(ranks)).any():
            problem = "so that row has no place in the order. Fill it in."
            raise self.table.fault(name, rows[unknown.argmax()], problem, "order")
        order = np.argsort(ranks, kind="stable")
        if (not spec.count or spec.has_participants) and (np.diff(ranks[order]) == 0).any():
            note = f"Rows with the same {name!r} were taken in the order that they were read."
            self.selection.notes.append(note)
        return order

    def _differences(self, sample: Sample) -> Sample:
        pairs, names = sample.values, self.names
        if not np.isin(pairs[: self.opening], np.arange(-10, 11)).all():  # unlike first ratings
            fix = "If they are pairs, give their differences as `value`."
            checks.check_not_group_codes(names, list(pairs.T), self.opening, fix)
        values, columns = participants.contrast(pairs, np.array([1, -1])), (" − ".join(names),)
        return replace(
            sample, values=values[:, None], columns=columns, parts=pairs, part_names=names
        )

    def _adjusted(self, sample: Sample, weights: tuple[float, ...]) -> Sample:
        own = tuple(one.at(sample.index) for one in self.covariates)
        values = covariates.with_covariates(own, sample.values, sample.group, weights)
        columns = (*(name for one in own for name in one.column_names), *sample.columns)
        return replace(sample, values=values, columns=columns, covariates=own)

    def _note_missing(self, what: str, count: int, rows: Array) -> None:
        lost, places = f"{count:,} {what}{'s' * (count > 1)}", self.table.places(rows)
        self.selection.notes.append(f"Left out {lost} with missing data: {places}.")


def _one_row_each(
    values: Array, columns: tuple[str, ...], group: Array, groups: tuple[str, ...], rows: Array
) -> Sample:
    return Sample(values, columns, group, groups, rows, np.ones(len(rows), np.int8), values[:, :0])


def fitted(test: Test, spec: DataSpec, table: DataTable, settings: Collection[str]) -> Test:
    """Return `test` with those `settings`, of "groups" and "predictors", that the data show."""
    found: dict[str, int] = {}
    if "groups" in settings and hasattr(test, "groups"):
        count = len(spec.groups or spec.measured)
        if spec.group and not spec.groups:
            selection = Selection(table, subjects_of(table, spec.subject))
            selection.apply([one for one in spec.comparisons if not one.summary], spec.measured)
            count = len(table.labels(spec.group).among(selection.kept).names)
            if count > max(20, len(table) / 2):
                problem = f"has {count:,} different values in {len(table):,} rows."
                fix = "Name the column of groups as `group`."
                raise InputError(f"Column {table.name(spec.group)!r} {problem} {fix}", "group")
        found["groups"] = max(2, count)
    if "predictors" in settings and hasattr(test, "predictors"):
        more = len(spec.measured) - test.model.layout.columns
        found["predictors"] = max(1, test.predictors + more)
    return replace(test, **found) if found else test  # type: ignore[type-var]
