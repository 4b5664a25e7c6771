"""The one reader of data: every command and the page get their columns from `read_table`."""

import io
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from stopwise.data import formats
from stopwise.data.names import Request
from stopwise.data.reading import Reading, as_names
from stopwise.data.sheets import MAX_BYTES, check_bytes
from stopwise.data.table import DataTable
from stopwise.errors import InputError

Columns = Sequence[str] | Mapping[str, str | Sequence[str] | None]


def read_table(
    source: Any,
    columns: Columns = (),
    *,
    optional: Columns = (),
    reading: Reading | None = None,
    also: Callable[[str], object] | None = None,
    **options: Any,
) -> DataTable:
    """Read a table from delimited text, a workbook, an SPSS or Stata file, or a data frame.

    `source` is a path, "-" for standard input, a binary file, a mapping of columns or a frame.
    The header is the row that holds the names in `columns`; given as a mapping, its keys are the
    arguments to blame in errors. With no `columns`, all are kept; `optional` ones are kept if they
    are there. `decimal` is "." or ",", for a file that does not show which it uses, and `missing`
    lists further codes for a missing value.

    >>> table = read_table(io.BytesIO(b"Pilot\\nid;Score\\n1;5,58\\n2;NA\\nMean;5,58"), ["score"])
    >>> table.numbers("score").tolist()
    [5.58, nan]
    >>> table.notes
    ['Set aside row 1 (above the header); row 5 (summary or footnote).']
    """
    reading = replace(reading or Reading(), **options)
    sheet, encoding, decimal = reading.sheet, reading.encoding, reading.decimal
    wanted = Request(_by_name(columns), _by_name(optional))
    if isinstance(source, str | os.PathLike | io.IOBase):
        with _opened(source) as file:
            table = _from_file(file, wanted, sheet, encoding, decimal)
    elif isinstance(source, Mapping) or _is_frame(source):
        table = formats.from_columns(source, wanted)
    else:
        raise InputError(
            "The data must be a path, a mapping of columns, or a pandas or Polars data frame, "
            f"got {type(source).__name__}.",
            "data",
        )
    if not len(table):
        raise InputError("The table has no rows of data below its column names.", "data")
    arguments = {**wanted.optional, **wanted.required}
    return replace(table, arguments=arguments, decimal=decimal, missing=reading.missing)


def _by_name(columns: Columns) -> dict[str, str]:
    roles = columns if isinstance(columns, Mapping) else {"columns": columns}
    return {name: argument for argument, names in roles.items() for name in as_names(names)}


def is_table(source: Any) -> bool:
    """Whether `source` has named columns, unlike a bare array."""
    kinds = (str, os.PathLike, io.IOBase, Mapping, DataTable)
    return isinstance(source, kinds) or _is_frame(source)


def _is_frame(source: Any) -> bool:
    structured = getattr(getattr(source, "dtype", None), "names", None)
    return bool(structured) or (hasattr(source, "shape") and hasattr(source, "columns"))


@contextmanager
def _opened(source: Any) -> Iterator[BinaryIO]:
    """Open `source` as bytes that can be read twice, within the size limit."""
    if isinstance(source, io.TextIOBase):
        raise InputError("Pass the file's path, or open it in binary mode ('rb').", "data")
    with ExitStack() as stack:
        try:
            if isinstance(source, io.IOBase):
                file: Any = source
            elif source == "-":
                file = sys.stdin.buffer
            else:
                file = stack.enter_context(Path(source).expanduser().open("rb"))
            if not file.seekable():
                file = io.BytesIO(file.read(MAX_BYTES + 1))
            check_bytes(file.seek(0, os.SEEK_END))
            file.seek(0)
            yield file
        except OSError as error:
            raise InputError(f"Cannot read {str(source)!r}: {error.strerror}.", "data") from None


def _from_file(
    file: BinaryIO,
    wanted: Request,
    sheet: str | int | None,
    encoding: str,
    decimal: str | None,
) -> DataTable:
    """Tell the format by its signature, since pipes and uploads have no file extension."""
    start = file.read(11)
    file.seek(0)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from stopwise.data.workbooks import from_workbook

        return from_workbook(file, wanted, sheet, decimal)
    if sheet is not None:
        raise InputError("`sheet` is for Excel workbooks, and this file is not one.", "sheet")
    override = None if encoding == "utf-8" else encoding  # these files declare their own
    if start.startswith((b"$FL2", b"$FL3")):
        return formats.from_package(file, wanted, "SPSS", override)
    if start == b"<stata_dta>" or start[1:4] in (b"\x01\x01\x00", b"\x02\x01\x00"):
        return formats.from_package(file, wanted, "Stata", override)
    return formats.from_text(file, wanted, encoding)
