"""Cells of different people, crossed from the levels of one or more columns."""

import numpy as np

from stopwise.arrays import Array
from stopwise.data import categories, participants
from stopwise.data.factors import Factor
from stopwise.data.selection import Selection
from stopwise.errors import InputError


def cells_of(factors: list[Factor], selection: Selection, usable: Array) -> Array:
    """Return each row's cell, or -1 if it has none, and leave out the rows of other levels."""
    table, subjects = selection.table, selection.subjects
    cell = np.zeros(len(table), dtype=np.int32)
    for factor in factors:
        labels = table.labels(factor.column, factor.levels)
        if subjects:
            labels = participants.one_label_each(table, factor.column, labels, subjects, usable)
        labels = categories.among(labels, usable)
        levels = [labels.find(level, "between") for level in factor.levels]
        if len(set(levels)) < len(levels):
            raise InputError(f"`between` names a level of {factor.column!r} twice.", "between")
        categories.check_others(table, factor.column, labels, levels)
        level = selection.leave_out_others(factor.column, labels, levels)
        cell = np.where((cell < 0) | (level < 0), -1, cell * len(levels) + level)
    return cell
