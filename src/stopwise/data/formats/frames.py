"""Read typed columns: data frames, mappings, structured arrays, and SPSS and Stata files."""

import io
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from stopwise.arrays import Array
from stopwise.data.reading import ColumnsToRead, check_limit
from stopwise.data.table import DataTable
from stopwise.errors import InputError

PACKAGE = re.compile(rb"\$FL[23]|<stata_dta>|.[\x01\x02]\x01\x00", re.DOTALL)
_R_INTEGER_NA = -(2**31)  # as reticulate passes it


def keys_of(source: Any) -> Collection[object] | None:
    """Return the columns of a mapping, a structured array, or a pandas or Polars frame."""
    if isinstance(source, np.ndarray):
        return source.dtype.names
    is_frame = hasattr(source, "shape") and hasattr(source, "columns")
    return source if isinstance(source, Mapping) else list(source.columns) if is_frame else None


def read_frame(source: Any, request: ColumnsToRead, file: str = "") -> DataTable:
    """Take the columns of anything that has `keys_of`."""
    keys = list(keys_of(source) or ())
    names, columns = tuple(map(str, keys)), {}
    asked = request.arguments(names) or names
    for j in request.positions(names):
        values = source[keys[j]].tolist() if np.ma.isMA(source[keys[j]]) else source[keys[j]]
        if (array := np.asarray(values, None if hasattr(values, "dtype") else object)).ndim == 1:
            columns[names[j]] = typed_column(array)
        elif names[j] in asked:
            raise InputError(f"Column {names[j]!r} must be one sequence of values.", "data")
    count = max((len(columns[name]) for name in asked), default=0)
    columns = {name: x for name, x in columns.items() if name in asked or len(x) == count}
    if getattr(getattr(source, "index", None), "inferred_type", "").startswith(("string", "mixed")):
        columns = {"row label": np.asarray(source.index, object), **columns}  # it may say Total
    return DataTable(names, columns, request, {file: np.arange(1, count + 1)})


def typed_column(array: Array) -> Array:
    """Return floats if they hold every value exactly, and otherwise dates or objects."""
    check_limit("rows", len(array))
    if array.dtype.kind in "mM":
        return array if array.dtype.kind == "M" else array / np.timedelta64(1, "s")
    if pd.api.types.infer_dtype(array) in ("integer", "floating", "mixed-integer-float", "decimal"):
        present = array[~pd.isna(array)]
        if array.dtype.kind == "f" or not np.any((present >= 2**53) | (present <= -(2**53))):
            numbers = np.where(pd.isna(array), np.nan, array).astype(float)
            return np.where(numbers == _R_INTEGER_NA, np.nan, numbers)
    return (array.astype(str) if array.dtype.kind == "S" else array).astype(object, copy=False)


def read_package(data: bytes, name: str, request: ColumnsToRead) -> DataTable:
    """Read an SPSS or Stata file. Dates and durations stay the numbers that it stores."""
    import pyreadstat

    spss, encoding = data.startswith(b"$"), request.reading.codec
    read: Any = pyreadstat.read_sav if spss else pyreadstat.read_dta
    options = {"encoding": None if encoding == "utf-8" else encoding, "output_format": "dict"}
    try:
        _, about = read(io.BytesIO(data), metadataonly=True, **options)
        check_limit("rows", about.number_rows or 0)
        used = [about.column_names[j] for j in request.positions(about.column_names)]
        cells, _ = read(io.BytesIO(data), usecols=used, disable_datetime_conversion=True, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        problem = f"The {'SPSS' if spss else 'Stata'} file cannot be read ({error})."
        raise InputError(f"{problem} Save it again, or give its `encoding`.", "data") from None
    table = read_frame(cells, request, name)
    table.names, table.value_labels = tuple(about.column_names), about.variable_value_labels
    return table
