"""What to read and how, and the limits on it."""

import codecs
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from stopwise.data.cells import as_text, locate, matches
from stopwise.errors import InputError, whole
from stopwise.settings.fields import setting
from stopwise.settings.syntax import Codes

FORMATS_SENTENCE = (
    "The formats are CSV or other delimited text, xlsx, xls, ods, SPSS sav and Stata dta."
)
LIMITS = {"bytes": 1_000_000_000, "rows": 10_000_000, "columns": 20_000, "cells": 30_000_000}
_LEADING = 8  # the first columns are always read: they hold IDs, and the labels of summaries


def as_names(names: object) -> tuple[str, ...]:
    """Return one name, several or None as a tuple of text."""
    if isinstance(names, Iterable) and not isinstance(names, str):
        return tuple(map(as_text, names))
    return () if names is None else (as_text(names),)


def check_limit(what: str, count: int, fix: str = "Keep only what one study needs.") -> None:
    """Refuse more bytes, rows, columns or cells than `LIMITS` allows."""
    if count > LIMITS[what]:
        raise InputError(f"The data are over the limit of {LIMITS[what]:,} {what}. {fix}", "data")


@dataclass(frozen=True)
class Reading:
    """How to read data that do not show it themselves: the options of `read_table`.

    >>> Reading(missing={"age": [98, 99]}).missing
    ('age=98', 'age=99')
    """

    sheet: str | None = setting("The sheet of a workbook, by name or by number from 1.", None)
    encoding: str = setting("The encoding of a text file, such as cp1252 or utf-16.", "utf-8")
    header: int | None = setting("The row of column names, or 0 if there is none.", None)
    decimal: str | None = setting("The decimal mark: a point or a comma.", None)
    date_format: str | None = setting("How dates are written, such as %d.%m.%Y %H:%M.", None)
    missing: Annotated[tuple[str, ...], Codes()] = setting(
        "Codes for a missing value: -99,999, or age=99 for one column.", ()
    )
    keep_values: tuple[str, ...] = setting("Real values that look like missing codes.", ())
    keep_rows: tuple[str, ...] = setting("Doubtful rows that are data: 12,20-25 or a.csv:12.", ())
    skip_rows: tuple[str, ...] = setting("Rows that are not data: 12,20-25 or a.csv:12.", ())

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"`decimal` must be '.' or ',', got {self.decimal!r:.20}.", "decimal")
        if self.header is not None:
            object.__setattr__(self, "header", whole("header", self.header))
        if self.sheet is not None:
            object.__setattr__(self, "sheet", as_text(self.sheet))
        for name in ("missing", "keep_values", "keep_rows", "skip_rows"):
            if isinstance(given := getattr(self, name), Mapping) and name == "missing":
                given = [f"{column}={code}" for column in given for code in as_names(given[column])]
            object.__setattr__(self, name, as_names(given))
        for option in ("keep_rows", "skip_rows"):
            self.spans(option)

    @property
    def codec(self) -> str:
        """The formal name of `encoding`, which iconv knows too."""
        try:
            "text".encode(self.encoding)
        except LookupError:
            problem = f"Unknown `encoding` {self.encoding!r:.40}."
            raise InputError(f"{problem} Try cp1252.", "encoding") from None
        return codecs.lookup(self.encoding).name

    def spans(self, option: str) -> list[tuple[str, int, int]]:
        """Return the file (empty for any), first row and last row of each entry of `option`."""
        spans = []
        for entry in getattr(self, option):
            if not (span := re.fullmatch(r"(?:(.+):)?([0-9]{1,9})(?:[-–]([0-9]{1,9}))?", entry)):
                forms = "rows such as 12, 12-20 or site2.csv:12"
                raise InputError(f"`{option}` takes {forms}, got {entry!r:.60}.", option)
            spans.append((span[1] or "", int(span[2]), int(span[3] or span[2])))
        return spans

    def lists(self, option: str, file: str, row: int) -> bool:
        """Whether `option`, which is "keep_rows" or "skip_rows", names a `row` of a `file`."""
        return any(name in ("", file) and a <= row <= b for name, a, b in self.spans(option))


@dataclass(frozen=True)
class ColumnsToRead:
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
