"""Read typed columns: data frames, mappings, structured arrays, and SPSS and Stata files."""

import codecs
import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.data.parts import Part, Request, check_limit
from stopwise.errors import InputError

R_INTEGER_NA = -(2**31)
"""What reticulate passes for an integer NA."""


def read_frame(source: Any, request: Request) -> Part:
    """Take columns from a mapping, a structured array, or a pandas or Polars frame."""
    if isinstance(source, np.ndarray):
        keys = list(source.dtype.names or ())
    else:
        keys = list(source if isinstance(source, Mapping) else source.columns)
    names = tuple(map(str, keys))
    asked = request.arguments(names) or range(len(names))
    columns, truths = {}, {}
    for j in request.positions(names):
        values = source[keys[j]]
        values = values.tolist() if np.ma.isMaskedArray(values) else values
        array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
        if array.ndim == 1:
            columns[j] = _column(array)
        elif j in asked:
            raise InputError(f"Column {names[j]!r} must be one sequence of values.", "data")
        if array.dtype.kind == "b":
            truths[names[j]] = {1: "True", 0: "False"}
    count = max((len(columns[j]) for j in asked), default=0)
    named = {names[j]: cells for j, cells in columns.items() if j in asked or len(cells) == count}
    return Part(names, named, [np.arange(1, count + 1)], value_labels=truths)


def _column(array: Array) -> Array:
    """Return floats if they hold every value exactly, and objects otherwise."""
    import pandas as pd

    check_limit("rows", len(array))
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    if array.dtype.kind == "M":
        return array
    if array.dtype.kind not in "biuf":
        array = array.astype(str if array.dtype.kind == "S" else object).astype(object, copy=False)
        kind = pd.api.types.infer_dtype(array)
        if kind not in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
            return array
        array = np.where(pd.isna(array), np.nan, array)
    with suppress(OverflowError):
        numbers = array.astype(float)
        if array.dtype.kind == "f" or not (np.abs(numbers) >= 2**53).any():
            numbers[numbers == R_INTEGER_NA] = np.nan
            return numbers
    return array.astype(object)


def package_of(data: bytes) -> str | None:
    """Return "SPSS" or "Stata" if `data` begin as such a file does."""
    if data.startswith((b"$FL2", b"$FL3")):
        return "SPSS"
    stata = data.startswith(b"<stata_dta>") or data[1:4] in (b"\x01\x01\x00", b"\x02\x01\x00")
    return "Stata" if stata else None


def read_package(data: bytes, request: Request) -> Part:
    """Read an SPSS or Stata file. Dates and durations stay the numbers that it stores."""
    import pyreadstat

    package, encoding = package_of(data), request.reading.encoding
    with suppress(LookupError):  # iconv knows Python's formal names, but not all their aliases
        encoding = codecs.lookup(encoding).name

    def read(**options: Any) -> Any:
        reader: Any = pyreadstat.read_sav if package == "SPSS" else pyreadstat.read_dta
        options["encoding"] = None if encoding == "utf-8" else encoding  # files declare their own
        try:
            return reader(
                io.BytesIO(data), output_format="dict", disable_datetime_conversion=True, **options
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise InputError(
                f"The {package} file cannot be read ({error}). Save it again, or give its "
                "`encoding` if it is from an old version.",
                "data",
            ) from None

    _, about = read(metadataonly=True)
    check_limit("rows", about.number_rows or 0)
    names = tuple(about.column_names)
    columns, _ = read(usecols=[names[j] for j in request.positions(names)])
    part = read_frame(columns, Request(request.reading))
    return replace(part, names=names, value_labels=about.variable_value_labels)
