"""What the reader of each format is asked for, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from stopwise.arrays import Array
from stopwise.data.cells import locate, matches
from stopwise.data.reading import Reading
from stopwise.errors import InputError

LIMITS = {"bytes": 1_000_000_000, "rows": 10_000_000, "columns": 20_000, "cells": 30_000_000}
LEADING = 8
"""How many of the first columns are always read: they hold IDs, and the labels of summaries."""
FORMATS = "The formats are CSV or other delimited text, xlsx, xls, ods, SPSS sav and Stata dta."


def check_limit(what: str, count: int, fix: str = "Keep only what one study needs.") -> None:
    """Refuse more bytes, rows, columns or cells than `LIMITS` allows."""
    if count > LIMITS[what]:
        raise InputError(f"The data are over the limit of {LIMITS[what]:,} {what}. {fix}", "data")


@dataclass(frozen=True)
class Request:
    """The columns to read, each with the argument that named it, and how to read them."""

    reading: Reading
    required: Mapping[str, str] = field(default_factory=dict)
    optional: Mapping[str, str] = field(default_factory=dict)
    also: Callable[[str], object] | None = None

    def arguments(self, names: Sequence[str]) -> dict[int, str]:
        """Return the position of each column that is asked for, with its argument."""
        present = {name: by for name, by in self.optional.items() if matches(name, names)}
        return {locate(name, names, by): by for name, by in {**present, **self.required}.items()}

    def positions(self, names: Sequence[str]) -> list[int]:
        """Return the columns to read; all of them, if none is required."""
        check_limit("columns", len(names))
        asked = self.arguments(names)
        return [
            j
            for j, name in enumerate(names)
            if j < LEADING or j in asked or not self.required or (self.also and self.also(name))
        ]


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of a data frame, of a file, or of several files that begin alike."""

    names: tuple[str, ...]
    columns: dict[str, Array]
    """Floats, or objects: text, numbers and dates, with None or NaN in an empty cell."""
    rows: list[Array]
    """For each file, where a spreadsheet program shows its rows, counted from 1."""
    remarks: list[tuple[str, int, int]] = field(default_factory=list)
    """What to say about a row, with the row's file (counted within the part) and its number."""
    value_labels: Mapping[str, Mapping[object, str]] = field(default_factory=dict)
    marks: tuple[str, str | None] = (".", None)
    """The decimal mark that this kind of file has as a rule, and the one that its cells show."""
    sheet: str | None = None
    other_sheets: Sequence[str] = ()
