"""Results at full precision, as CSV and JSON."""

import csv
import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.views.summary import Column, Table

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_CHUNK = 10_000


def as_csv(table: Table) -> str:
    """Return every row at full precision. Text that would be a formula gets an apostrophe."""
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(_cell(column.key) for column in table.exported)
    for start in range(0, len(table.columns[0].values), _CHUNK):
        chunks = (_plain(column.values[start : start + _CHUNK]) for column in table.exported)
        writer.writerows(zip(*(map(_cell, chunk) for chunk in chunks), strict=True))
    return file.getvalue()


def columns_as_csv(columns: Mapping[str, Array]) -> str:
    """Return named columns as `as_csv` does."""
    return as_csv(Table("", [Column(name, name, values) for name, values in columns.items()]))


def as_json(data: Mapping[str, Any]) -> str:
    """Return strict JSON: NumPy values become plain ones, and NaN and infinities null."""
    return "".join(json_parts(data))


def json_parts(data: Mapping[str, Any]) -> Iterator[str]:
    """Yield `as_json` in parts. A structured array becomes objects, one on each line."""
    yield "{"
    for index, (key, value) in enumerate(data.items()):
        yield f"{',' * bool(index)}\n  {json.dumps(key)}: "
        if isinstance(value, np.ndarray) and value.dtype.names:
            yield from chain("[", _records(value, value.dtype.names), ["\n  ]"])
        else:
            yield json.dumps(_jsonable(value), indent=2).replace("\n", "\n  ")
    yield "\n}\n"


def _records(array: Array, names: Sequence[str]) -> Iterator[str]:
    """Yield the rows as text directly: a million dicts would take a gigabyte."""
    line = "\n    {" + ", ".join(f'"{name}": %s' for name in names) + "}"
    for start in range(0, len(array), _CHUNK):
        chunk = array[start : start + _CHUNK]
        cells = np.empty((len(chunk), len(names)), dtype=object)
        for j, name in enumerate(names):
            cells[:, j] = chunk[name]
            cells[~np.isfinite(chunk[name]), j] = "null"
        yield "," * bool(start) + ",".join([line] * len(chunk)) % tuple(cells.ravel().tolist())


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return None if isinstance(value, float) and math.isnan(value) else value


def _jsonable(value: Any) -> Any:
    value = _plain(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    return value
