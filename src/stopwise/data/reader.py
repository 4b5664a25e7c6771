"""The one reader of data: every command and the page get their columns from `read_table`."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stopwise import messages
from stopwise.data.cells import as_text, locate, matches
from stopwise.data.formats import delimited, frames, workbooks
from stopwise.data.reading import (
    FORMATS_SENTENCE,
    LIMITS,
    ColumnsToRead,
    Reading,
    as_names,
    check_limit,
)
from stopwise.data.summaries import set_aside_rows
from stopwise.data.table import DataTable
from stopwise.errors import InputError, choice

Columns = Sequence[str] | Mapping[str, str | Sequence[str] | None]
_DATA_FILE = re.compile(r".+\.([ct]sv|txt|dat|xls[xm]?|ods|z?sav|dta)", re.IGNORECASE)


def read_table(
    source: object,
    columns: Columns = (),
    *,
    optional: Columns = (),
    reading: Reading | None = None,
    also: Callable[[str], object] | None = None,
    **options: Any,
) -> DataTable:
    """Read a table from text files, workbooks, SPSS or Stata files, or a data frame.

    Parameters
    ----------
    source
        A path, a folder, a list of paths, "-" for standard input, a binary file, a mapping of
        columns, or a pandas or Polars frame. Files are stacked in the natural order of their names.
    columns, optional : sequence or mapping
        The columns to read (all, if there are none), and those to read if they are there. The
        keys of a mapping are the arguments to blame in errors.
    reading : Reading, optional
        The `options` as one value.
    also : callable, optional
        Says by its name whether to read a further column.
    **options
        `sheet`, `encoding`, `header`, `decimal`, `date_format`, `missing` (codes, or a mapping of
        columns to codes), `keep_values`, `keep_rows` and `skip_rows`, as on the command line.

    Returns
    -------
    DataTable
        The rows of data, without titles, empty rows and summaries.

    Examples
    --------
    >>> table = read_table(io.BytesIO(b"Pilot\\nid;X\\n1;5,5\\n2;NA\\n3;2\\nSum;7,5"), ["x"])
    >>> table.numbers("x").tolist(), table.notes
    ([5.5, nan, 2.0], ['Set aside row 1 (above the header); row 6 (summary or footnote).'])
    """
    for name in options:
        choice("option", name, [option.name for option in fields(Reading)])
    reading = replace(reading or Reading(), **options)
    table = _read(source, ColumnsToRead(reading, _by_name(columns), _by_name(optional), also))
    for column in filter(None, (entry.rpartition("=")[0] for entry in reading.missing)):
        locate(column, table.names, "missing")
    set_aside_rows(table)
    return table


class Preview(NamedTuple):
    """A table's column `names`, its first `rows` as text, `notes` on them, and its `sheet`."""

    names: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...]
    sheet: str | None


def preview(source: object, reading: Reading | None = None, rows: int = 10) -> Preview:
    """Return how the first file of `source` begins, before any column is chosen or row judged."""
    files = data_files(source)
    table = _read(files[0] if files else source, ColumnsToRead(reading or Reading()))
    columns = (
        [table.value_labels.get(name, {}).get(x) or as_text(x) for x in table.columns[name][:rows]]
        for name in table.names
    )
    notes = [f"{files[0].name} is the first of {len(files):,} files."] if files[1:] else []
    notes += [*table.notes, *(f"Set aside {rows}." for rows in table.set_aside)]
    return Preview(table.names, tuple(zip(*columns, strict=False)), tuple(notes), table.sheet)


def sheet_names(source: object) -> tuple[str, ...]:
    """Return the sheets of the first file of `source`; none, unless it is a workbook."""
    data = _bytes(next(iter(data_files(source)), source))
    if not data.startswith(workbooks.SIGNATURES):
        return ()
    with workbooks.opened(data) as (_, sheets):
        return tuple(sheets)


def is_table(source: object) -> bool:
    """Whether `source` has named columns, unlike a bare array."""
    is_frame = frames.keys_of(source) is not None
    return is_frame or isinstance(source, str | io.IOBase | DataTable) or bool(_paths(source))


def _paths(source: object) -> list[Path]:
    """Return the paths in `source`. A list of words, such as yes and no, holds none."""
    if isinstance(source, str | os.PathLike):
        return [Path(source).expanduser()] * (source != "-")
    items = source if isinstance(source, list | tuple) else ()
    return [Path(item).expanduser() for item in items] if all(map(_is_path, items)) else []


def _is_path(item: object) -> bool:
    if isinstance(item, str) and item.strip("."):
        return bool(_DATA_FILE.fullmatch(item)) or os.access(item, os.F_OK)
    return isinstance(item, os.PathLike)


def _contents(folder: Path) -> list[Path]:
    """Return what a folder holds, without hidden files and Excel's lock files."""
    return sorted(path for path in folder.glob("[!.]*") if not path.name.startswith("~$"))


def data_files(source: object) -> list[Path]:
    """Return the files on disk that `source` stands for, in the natural order of their names."""
    files: dict[str, Path] = {}
    for path in _paths(source):
        contents = _contents(path)
        messages.keep(map(str, contents))
        found = [file for file in contents if _DATA_FILE.fullmatch(file.name)]
        if path.is_dir() and not found:
            raise InputError(
                f"The folder {str(path)!r} holds no data files. {FORMATS_SENTENCE}", "data"
            )
        for file in found or [path]:
            stem = file.absolute().with_suffix("") if _DATA_FILE.fullmatch(file.name) else file
            if (other := files.setdefault(str(stem), file)) is not file:
                problem = f"{str(other)!r} and {str(file)!r} may hold the same data."
                raise InputError(f"{problem} Name the files to read, as in data/*.csv.", "data")
    natural = {s: re.sub(r"[0-9]+", lambda n: n[0].zfill(30), s.casefold()) for s in files}
    return [files[stem] for stem in sorted(files, key=lambda stem: (natural[stem], stem))]


def _by_name(columns: Columns) -> dict[str, str]:
    roles = columns if isinstance(columns, Mapping) else {"columns": columns}
    return {name: argument for argument, names in roles.items() for name in as_names(names)}


def _bytes(source: Any) -> bytes:
    try:
        if isinstance(source, Path):
            check_limit("bytes", source.stat().st_size)
            return source.read_bytes()
        if source != "-" and source.seekable():
            source.seek(0)
        data = (sys.stdin.buffer if source == "-" else source).read(LIMITS["bytes"] + 1)
    except OSError as error:
        raise InputError(f"Cannot read {str(source)!r}: {error.strerror}.", "data") from None
    check_limit("bytes", len(data))
    return data


def _read(source: object, request: ColumnsToRead) -> DataTable:
    """Return all rows below the headers."""
    if frames.keys_of(source) is not None:
        return frames.read_frame(source, request)
    if not is_table(source) or isinstance(source, io.TextIOBase):
        kinds = "paths, a file opened in binary mode ('rb'), a mapping of columns or a data frame"
        raise InputError(f"The data must be {kinds}, got {type(source).__name__}.", "data")
    paths = data_files(source)
    root = os.path.commonpath([path.absolute().parent for path in paths]) if paths else ""
    named = {path.absolute().relative_to(root).as_posix(): path for path in paths}
    files: Mapping[str, object] = named if named else {"-": source}
    alike: dict[int, list[str]] = {}
    tables = sorted(_tables(files, request, alike), key=lambda t: [*files].index(t.files[0]))
    table = _stack(tables, [*files], request) if tables[1:] else tables[0]
    for first, copy, *_ in (names for names in alike.values() if names[1:]):
        rows = table.file == table.files.index(copy)
        cells = (table.columns[name][rows] for name in table.arguments or table.columns)
        if any(len(set(map(as_text, own))) > 4 for own in cells):  # a few ratings may be alike
            raise InputError(f"{copy} is a copy of {first}. Move it, or name the others.", "data")
    unread = sorted({file for path in _paths(source) for file in _contents(path)} - set(paths))
    empty = list(compress(files, np.bincount(table.file, minlength=len(files)) == 0))
    for opening, names in ("Did not read", [p.name for p in unread]), ("No data are in", empty):
        if names:
            more = f" and {len(names) - 3:,} more" if names[3:] else ""
            table.notes.append(f"{opening} {', '.join(names[:3])}{more}.")
    return table


def _tables(
    files: Mapping[str, object], request: ColumnsToRead, alike: dict[int, list[str]]
) -> Iterator[DataTable]:
    """Read the files, and list those that are `alike` by the hash of their contents.

    A file's signature tells its format, since pipes and uploads have no extension.
    """
    batches: list[delimited.Batch] = []
    for name, file in files.items():
        try:
            alike.setdefault(hash(data := _bytes(file)), []).append(name)
            if data.startswith(workbooks.SIGNATURES):
                yield workbooks.read_workbook(data, name, request)
            elif request.reading.sheet is not None:
                raise InputError("`sheet` is for workbooks, and this file is not one.", "sheet")
            elif frames.PACKAGE.match(data):
                yield frames.read_package(data, name, request)
            else:
                data = delimited.as_utf8(data, request.reading)
                if not (batch := next((b for b in batches if data.startswith(b.opening)), None)):
                    batches.append(batch := delimited.Batch(data, request))
                batch.add(data, name)
                if len(batch.bodies) == 200:  # which bounds the text that is held at once
                    yield batches.pop(batches.index(batch)).table()
        except InputError as error:
            where = f"In {name}: {error} To leave the file out, move it or name the others."
            raise InputError(where if len(files) > 1 else str(error), error.argument) from None
    while batches:
        yield batches.pop().table()


def _stack(tables: Sequence[DataTable], files: Sequence[str], request: ColumnsToRead) -> DataTable:
    """Join `tables` in the order of `files`. A column that a table lacks is empty there."""
    check_limit("rows", sum(map(len, tables)))
    names, titles = list(tables[0].names), dict[str, dict[object, str]]()
    parts: dict[str, tuple[DataTable, slice]] = {}
    for table in tables:
        spare = [name for name in names if name not in table.names]
        known = {n: spare[j] for n in table.names if n not in names for j in matches(n, spare)}
        names += [name for name in table.names if name not in names and name not in known]
        table.columns = {known.get(name, name): cells for name, cells in table.columns.items()}
        for name in table.arguments.keys() & table.value_labels.keys():
            earlier, own = titles.setdefault(known.get(name, name), {}), table.value_labels[name]
            if any(earlier.setdefault(code, title) != title for code, title in own.items()):
                problem = f"The value labels of {name!r} in {table.files[0]} differ from those"
                raise InputError(f"{problem} in an earlier file. Code them alike.", "data")
        edges = np.searchsorted(table.file, range(len(table.files) + 1))
        parts |= {file: (table, slice(*edges[k : k + 2])) for k, file in enumerate(table.files)}
    parts, columns = {file: parts[file] for file in files}, {}
    for name in dict.fromkeys(name for table in tables for name in table.columns):
        cells = {table: table.columns.pop(name, np.full(len(table), np.nan)) for table in tables}
        columns[name] = np.concatenate([cells[table][own] for table, own in parts.values()])
    numbers = {file: table.file_rows[own] for file, (table, own) in parts.items()}
    whole = DataTable(names, columns, request, numbers)
    whole.notes = list(dict.fromkeys(note for table in tables for note in table.notes))[:5]
    whole.set_aside = list(dict.fromkeys(rows for table in tables for rows in table.set_aside))[:5]
    whole.value_labels = titles
    whole.marks = tables[0].marks[0], set().union(*(table.marks[1] for table in tables))
    return whole
