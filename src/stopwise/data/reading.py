"""What to read and how, and the limits on it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stopwise.data.cells import as_text, locate, matches
from stopwise.errors import InputError, whole

FORMATS = "The formats are CSV or other delimited text, xlsx, xls, ods, SPSS sav and Stata dta."
LIMITS = {"bytes": 1_000_000_000, "rows": 10_000_000, "columns": 20_000, "cells": 30_000_000}
_LEADING = 8  # the first columns are always read: they hold IDs, and the labels of summaries
ROWS = re.compile(r"(?:(?P<file>.+):)?(?P<first>[0-9]{1,9})(?:[-–](?P<last>[0-9]{1,9}))?")
"""An entry of `keep_rows` or `skip_rows`: 12, 12-20 or site2.csv:12."""


def as_names(names: object) -> tuple[str, ...]:
    """Return one name, several or None as a tuple of text."""
    if names is None:
        return ()
    many = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return tuple(as_text(name).strip() for name in many)


def split_codes(text: str) -> tuple[str, ...]:
    """Split a typed list of missing codes: "age=98,99" is "age=98" and "age=99"."""
    column, equals, codes = text.rpartition("=")
    return tuple(f"{column}{equals}{code.strip()}" for code in codes.split(","))


def _option(default: object, text: str, **metadata: object) -> Any:
    return field(default=default, metadata={"help": text, **metadata})


@dataclass(frozen=True)
class Reading:
    """How to read data that do not show it themselves.

    Parameters
    ----------
    sheet : str or int, optional
        The sheet of a workbook, by name or by number from 1.
    encoding : str
        The encoding of a text file.
    header : int, optional
        The row of column names, counted from 1, or 0 if there is none.
    decimal : {".", ","}, optional
        The decimal mark.
    date_format : str, optional
        How the dates of an order are written, in the codes of `datetime.strptime`.
    missing : sequence or mapping
        Codes for a missing value. A code such as -99 applies to the analysed columns;
        "age=99", or the mapping ``{"age": [99]}``, applies to one column.
    keep_values : sequence
        Numbers that look like missing codes, but are real.
    keep_rows, skip_rows : sequence
        Rows that are data, and rows that are not: 12, "12-20" or "site2.csv:12".

    Examples
    --------
    >>> Reading(missing={"age": [98, 99]}).missing
    ('age=98', 'age=99')
    """

    sheet: str | None = _option(None, "The sheet of a workbook, by name or by number from 1.")
    encoding: str = _option("utf-8", "The encoding of a text file, such as cp1252 or utf-16.")
    header: int | None = _option(None, "The row of column names, or 0 if there is none.")
    decimal: str | None = _option(None, "The decimal mark: a point or a comma.")
    date_format: str | None = _option(None, "How dates are written, such as %d.%m.%Y %H:%M.")
    missing: tuple[str, ...] = _option(
        (), "Codes for a missing value: -99,999, or age=99 for one column.", split=split_codes
    )
    keep_values: tuple[str, ...] = _option((), "Real values that look like missing codes.")
    keep_rows: tuple[str, ...] = _option((), "Doubtful rows that are data: 12,20-25 or a.csv:12.")
    skip_rows: tuple[str, ...] = _option((), "Rows that are not data: 12,20-25 or a.csv:12.")

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"`decimal` must be '.' or ',', got {self.decimal!r:.20}.", "decimal")
        if self.header is not None:
            object.__setattr__(self, "header", whole("header", self.header))
        if self.sheet is not None:
            object.__setattr__(self, "sheet", as_text(self.sheet))
        by_column: object = self.missing
        if isinstance(by_column, Mapping):
            codes = [f"{name}={code}" for name in by_column for code in as_names(by_column[name])]
            object.__setattr__(self, "missing", codes)
        for name in ("missing", "keep_values", "keep_rows", "skip_rows"):
            object.__setattr__(self, name, as_names(getattr(self, name)))
        for name in ("keep_rows", "skip_rows"):
            for entry in getattr(self, name):
                if not ROWS.fullmatch(entry):
                    raise InputError(
                        f"`{name}` takes rows such as 12, 12-20 or site2.csv:12, "
                        f"got {entry!r:.60}.",
                        name,
                    )

    def spans(self, option: str) -> list[tuple[str, int, int]]:
        """Return the file (empty for any), first row and last row of each entry of `option`."""
        found = filter(None, map(ROWS.fullmatch, getattr(self, option)))
        return [(m["file"] or "", int(m["first"]), int(m["last"] or m["first"])) for m in found]

    def lists(self, option: str, file: str, row: int) -> bool:
        """Whether `option`, which is "keep_rows" or "skip_rows", names a `row` of a `file`."""
        return any(name in ("", file) and a <= row <= b for name, a, b in self.spans(option))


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

    def arguments(self, names: Sequence[str]) -> dict[str, str]:
        """Return the argument of each column that is asked for, as `names` spell it."""
        asked = {n: by for n, by in self.optional.items() if matches(n, names)} | {**self.required}
        return {names[locate(name, names, by)]: by for name, by in asked.items()}

    def positions(self, names: Sequence[str]) -> list[int]:
        """Return the columns to read; all of them, if none is required."""
        check_limit("columns", len(names))
        asked, leading = self.arguments(names), _LEADING if self.required else len(names)
        also = self.also or (lambda _: False)
        return [j for j, name in enumerate(names) if j < leading or name in asked or also(name)]
