"""Results at full precision, as CSV and JSON."""

import csv
import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from stopwise.arrays import Array
from stopwise.views.summary import ColumnValues, Json, Table

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_CHUNK = 10_000


def as_csv(table: Table | Mapping[str, ColumnValues]) -> str:
    """Return every row of a table or of named columns. A formula's text gets an apostrophe."""
    columns = table.exported if isinstance(table, Table) else table
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(map(_cell, columns))
    for start in range(0, max(map(len, columns.values())), _CHUNK):
        chunks = (values[start : start + _CHUNK] for values in columns.values())
        plain = (chunk.tolist() if isinstance(chunk, np.ndarray) else chunk for chunk in chunks)
        writer.writerows(zip(*(map(_cell, chunk) for chunk in plain), strict=True))
    return file.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return None if isinstance(value, float) and math.isnan(value) else value


def json_parts(data: Json) -> Iterator[str]:
    """Yield strict JSON in parts: NumPy values become plain ones, and NaN and infinities null.

    A structured array becomes objects, one on each line.
    """
    yield "{"
    for index, (key, value) in enumerate(data.items()):
        yield f"{',' * bool(index)}\n  {json.dumps(key)}: "
        if isinstance(value, np.ndarray) and value.dtype.names:
            yield from _records(value, value.dtype.names)
        else:
            yield json.dumps(_jsonable(value), indent=2).replace("\n", "\n  ")
    yield "\n}\n"


def as_json(data: Json) -> str:
    return "".join(json_parts(data))


def _records(array: Array, names: Sequence[str]) -> Iterator[str]:
    """Yield the rows as text directly: a million dicts would take a gigabyte."""
    line = "\n    {" + ", ".join(f'"{name}": %s' for name in names) + "}"
    yield "["
    for start in range(0, len(array), _CHUNK):
        chunk = array[start : start + _CHUNK]
        cells = np.empty((len(chunk), len(names)), dtype=object)
        for j, name in enumerate(names):
            cells[:, j] = chunk[name]
            cells[~np.isfinite(chunk[name]), j] = "null"
        yield "," * bool(start) + ",".join([line] * len(chunk)) % tuple(cells.ravel().tolist())
    yield "\n  ]"


def _jsonable(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    return value
