"""Read delimited text, SPSS and Stata files, and frames."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, BinaryIO

import numpy as np

from stopwise.arrays import Array
from stopwise.data import headers
from stopwise.data.cells import Texts, as_text
from stopwise.data.names import Request
from stopwise.data.sheets import check_rows, from_rows
from stopwise.data.table import DataTable
from stopwise.errors import InputError

MAX_LINE = 10_000_000
_BOOLS = ("bool", "boolean", "Boolean")
"""What NumPy, pandas and Polars call a column that can serve as numbers or as labels."""
_NO_SEPARATOR = "\x1f"
_SEPARATORS = (_NO_SEPARATOR, "\t", ";", ",", "|")
"""Where several give the same header the first wins, so one column of 5,58 stays whole."""


def from_text(file: BinaryIO, wanted: Request, encoding: str) -> DataTable:
    """Read delimited text, whose separator is the one that reveals the widest header."""
    try:
        text = io.TextIOWrapper(file, encoding, newline="")
    except LookupError:
        raise InputError(
            f"Unknown `encoding` {encoding!r:.40}. Try utf-8, cp1252 or utf-16.", "encoding"
        ) from None
    try:
        top = list(islice(iter(lambda: text.readline(MAX_LINE), ""), 2 * headers.HEADER_DEPTH))
        if any(len(line) == MAX_LINE for line in top):
            raise InputError(f"A row is over the limit of {MAX_LINE:,} characters.", "data")
        top[:1] = [line.removeprefix("\ufeff") for line in top[:1]]
        if declared := top and re.match(r'"?sep=(.)', top[0], re.IGNORECASE):
            separator = declared[1] if declared[1] not in '"\r' else _NO_SEPARATOR
            top[0] = "sep\n"
        else:
            separator = _separator(top, wanted.required)
        lines: Iterable[str] = chain(top, text)
        padding = re.compile(f'" +(?={re.escape(separator)}|[\r\n]|$)')
        if separator != " " and padding.search("".join(top)):  # strict reading would refuse it
            lines = (padding.sub('"', line) for line in lines)
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        return from_rows(rows, wanted, points=separator != ";")
    except csv.Error as error:
        raise InputError(
            f"The file cannot be split into cells ({error}). Look for a stray or unclosed "
            f"quotation mark in line {rows.line_num:,} or above.",
            "data",
        ) from None
    except UnicodeError:
        raise InputError(
            f"The file is not {encoding} text. Give its `encoding` (Excel on Windows writes "
            "cp1252, and utf-16 for Unicode text), or save it as CSV UTF-8.",
            "encoding",
        ) from None
    finally:
        text.detach()


def _separator(lines: Sequence[str], wanted: Collection[str]) -> str:
    def merit(separator: str) -> tuple[int, int]:
        try:
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return -1, 0
        found = headers.find_header(rows, wanted)
        if (at := headers.guess_header(rows) if found is None else found) is None:
            return 0, 0
        width = len(rows[at])
        if wanted and found is not None:
            return 2, width
        fits = [0 <= len(row) - width <= 1 for row in rows[at:] if row]
        return int(sum(fits) > len(fits) / 2), width

    best = max(_SEPARATORS, key=merit)
    # Names hold spaces, so these separate cells only if nothing else finds the columns.
    return " " if merit(best) < (2, 0) and merit(" ") > (2, 1) else best


def from_package(file: BinaryIO, wanted: Request, package: str, encoding: str | None) -> DataTable:
    """Read an SPSS or Stata file, with its declared missing values as missing."""
    import pyreadstat

    def read(**options: Any) -> Any:
        file.seek(0)
        reader: Any = pyreadstat.read_sav if package == "SPSS" else pyreadstat.read_dta
        try:
            return reader(file, output_format="dict", encoding=encoding, **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise InputError(
                f"The {package} file cannot be read ({error}). Save it again, or give its "
                "`encoding` if it is from an old version.",
                "data",
            ) from None

    _, about = read(metadataonly=True)
    check_rows(about.number_rows or 0)
    names = tuple(about.column_names)
    columns, _ = read(usecols=[names[j] for j in wanted.positions(names)])
    table = from_columns(columns, Request())
    return replace(table, names=names, value_labels=about.variable_value_labels)


def from_columns(source: Any, wanted: Request) -> DataTable:
    """Take columns from a mapping, a structured array, or a pandas or Polars frame."""
    if isinstance(source, np.ndarray):
        keys = list(source.dtype.names or ())
    else:
        keys = list(source if isinstance(source, Mapping) else source.columns)
    names = tuple(map(str, keys))
    given = {names[j]: source[keys[j]] for j in wanted.positions(names)}
    flags = [name for name, values in given.items() if str(getattr(values, "dtype", "")) in _BOOLS]
    return DataTable(
        names,
        {name: _column(name, values) for name, values in given.items()},
        value_labels={name: {1: "True", 0: "False"} for name in flags},
    )


def _column(name: str, values: Any) -> Array | Texts:
    """Return floats if all values are numbers, and text otherwise."""
    if np.ma.isMaskedArray(values):
        values = values.tolist()
    array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    if array.ndim != 1:
        raise InputError(f"Column {name!r} must be one sequence of values.", "data")
    check_rows(len(array))
    kind = array.dtype.kind
    if kind == "f" or (kind in "biu" and np.all(np.abs(array, dtype=float) < 2**53)):
        return array.astype(float)
    cells = list(array) if kind in "Mm" else array.tolist()
    types = set(map(type, cells))
    if types <= {float, np.float64, type(None)}:
        return array.astype(float)
    return Texts.of(list(map(str.strip, cells if types == {str} else map(as_text, cells))))
