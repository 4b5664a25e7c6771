"""What the reader of each format is asked for, and the limits on what it reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from stopwise.data.cells import locate, matches
from stopwise.data.reading import Reading
from stopwise.errors import InputError

FORMATS = "The formats are CSV or other delimited text, xlsx, xls, ods, SPSS sav and Stata dta."
LIMITS = {"bytes": 1_000_000_000, "rows": 10_000_000, "columns": 20_000, "cells": 30_000_000}
_LEADING = 8  # the first columns are always read: they hold IDs, and the labels of summaries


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
