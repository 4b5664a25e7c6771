"""The one reader of data: every command and the page get their columns from `read_table`."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.data import delimited, frames, workbooks
from stopwise.data.cells import as_text, fold, locate, matches
from stopwise.data.parts import FORMATS, LIMITS, Part, Request, check_limit
from stopwise.data.reading import Reading, as_names
from stopwise.data.summaries import summary_rows
from stopwise.data.table import DataTable, row_list
from stopwise.errors import InputError, choice

Columns = Sequence[str] | Mapping[str, str | Sequence[str] | None]
SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".ods",
    ".sav",
    ".zsav",
    ".dta",
)
"""The files of a folder that are read."""
_BATCH_BYTES = 20_000_000


def read_table(
    source: Any,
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
        The columns to read, and those to read if they are there; all, if `columns` is empty. The
        keys of a mapping are the arguments to blame in errors.
    reading : Reading, optional
        The options for reading.
    also : callable, optional
        Says by its name whether to read a further column.
    **options
        Fields of `Reading`, such as `sheet`, `encoding`, `decimal` and `missing`.

    Returns
    -------
    DataTable
        The rows of data, without titles, empty rows and summaries.

    Examples
    --------
    >>> table = read_table(io.BytesIO(b"Pilot\\nid;Score\\n1;5,5\\n2;NA\\n3;2\\nSum;7,5"), ["score"])
    >>> table.numbers("score").tolist()
    [5.5, nan, 2.0]
    >>> table.notes
    ['Set aside row 1 (above the header); row 6 (summary or footnote).']
    """
    for name in options:
        choice("option", name, [option.name for option in fields(Reading)])
    reading = replace(reading or Reading(), **options)
    table, remarks, _ = _read(source, Request(reading, _by_name(columns), _by_name(optional), also))
    for entry in reading.missing:
        if column := entry.rpartition("=")[0]:
            locate(column, table.names, "missing")
    if len({len(cells) for cells in table.columns.values()}) == 1:  # arrays may differ in length
        table = _without(table, _skipped(table), "as `skip_rows` says", remarks)
        table = _without(table, _repeated_headers(table), "the header again", remarks)
        if len(table):
            table = _without(table, summary_rows(table), "summary or footnote", remarks)
    elif reading.skip_rows:
        raise InputError("`skip_rows` needs columns of one length.", "skip_rows")
    if not len(table):
        raise InputError("The table has no rows of data below its column names.", "data")
    table.notes.extend(_notes(table, remarks))
    return table


@dataclass(frozen=True)
class Preview:
    """A table's column `names`, its first `rows` as text, `notes` on them, and its `sheet`."""

    names: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...]
    sheet: str | None


def preview(source: Any, reading: Reading | None = None, rows: int = 10) -> Preview:
    """Return how the first file of `source` begins, before any column is chosen or row judged."""
    first = next(iter(data_files(source)), source)
    table, remarks, sheet = _read(first, Request(reading or Reading()))
    shown = [[*map(as_text, table.columns[name][:rows])] for name in table.names]
    notes = (*table.notes, *_notes(table, remarks))
    return Preview(table.names, tuple(zip(*shown, strict=False)), notes, sheet)


def sheet_names(source: Any) -> tuple[str, ...]:
    """Return the sheets of the first file of `source`; none, unless it is a workbook."""
    data = _bytes(next(iter(data_files(source)), source))
    return workbooks.sheet_names(data) if data.startswith(workbooks.SIGNATURES) else ()


def is_table(source: Any) -> bool:
    """Whether `source` has named columns, unlike a bare array."""
    kinds = (str, os.PathLike, io.IOBase, Mapping, DataTable)
    return isinstance(source, kinds) or _is_frame(source) or bool(_paths(source))


def data_files(source: Any) -> list[Path]:
    """Return the files on disk that `source` stands for, in the order in which they are read."""
    files = []
    for path in _paths(source):
        inside = [p for p in _contents(path) if p.suffix.lower() in SUFFIXES and p.is_file()]
        if path.is_dir() and not inside:
            raise InputError(f"The folder {str(path)!r} holds no data files. {FORMATS}", "data")
        files += inside or [path]
    seen: dict[Path, Path] = {}
    for file in files:
        if (other := seen.setdefault(file.absolute().with_suffix(""), file)) is not file and (
            other == file or file.suffix.lower() in SUFFIXES
        ):
            raise InputError(
                f"{str(other)!r} and {str(file)!r} may hold the same data twice. Name only the "
                "files to read, as in data/*.csv.",
                "data",
            )
    return sorted(files, key=_natural)


def _paths(source: Any) -> list[Path]:
    """Return the paths in `source`. A list of words, such as yes and no, holds none."""
    if isinstance(source, str | os.PathLike):
        return [] if source == "-" else [Path(source).expanduser()]
    if not isinstance(source, list | tuple) or not all(
        isinstance(s, str | os.PathLike) for s in source
    ):
        return []
    looks = (
        isinstance(s, os.PathLike)
        or ("/" in s[1:] and Path(s).exists())
        or s.lower().endswith(SUFFIXES)
        for s in source[:100]
    )
    named = any(looks) or all(s and s != "." and os.path.exists(s) for s in source)  # noqa: PTH110
    return [Path(item).expanduser() for item in source] if named else []


def _contents(folder: Path) -> list[Path]:
    """Return what a folder holds, without hidden files and Excel's lock files."""
    inside = folder.iterdir() if folder.is_dir() else ()
    return sorted((path for path in inside if not path.name.startswith((".", "~$"))), key=_natural)


def _natural(path: Path) -> tuple[list[str | int], str]:
    pieces = re.split(r"([0-9]+)", str(path.with_suffix("")).casefold())
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], str(path)


def _by_name(columns: Columns) -> dict[str, str]:
    roles = columns if isinstance(columns, Mapping) else {"columns": columns}
    return {name: argument for argument, names in roles.items() for name in as_names(names)}


def _is_frame(source: Any) -> bool:
    structured = getattr(getattr(source, "dtype", None), "names", None)
    return bool(structured) or (hasattr(source, "shape") and hasattr(source, "columns"))


def _bytes(source: Any) -> bytes:
    if isinstance(source, io.TextIOBase):
        raise InputError("Pass the file's path, or open it in binary mode ('rb').", "data")
    try:
        if isinstance(source, Path):
            check_limit("bytes", source.stat().st_size)
            return source.read_bytes()
        file = sys.stdin.buffer if source == "-" else source
        if file.seekable() and file is source:
            file.seek(0)
        check_limit("bytes", len(data := file.read(LIMITS["bytes"] + 1)))
    except OSError as error:
        raise InputError(f"Cannot read {str(source)!r}: {error.strerror}.", "data") from None
    return data


def _read(
    source: Any, request: Request
) -> tuple[DataTable, list[tuple[str, int, int]], str | None]:
    """Return all rows below the headers, remarks on the rows of the files, and the sheet."""
    if isinstance(source, Mapping) or _is_frame(source):
        return _stack([frames.read_frame(source, request)], (), request)
    if isinstance(source, list | tuple) and len(source) == 1 and is_table(source[0]):
        source = source[0]
    if paths := data_files(source):
        root = os.path.commonpath([path.absolute().parent for path in paths])
        files = {path.absolute().relative_to(root).as_posix(): path for path in paths}
    elif isinstance(source, io.IOBase | str):
        files = {"-": source}  # type: ignore[dict-item]
    else:
        raise InputError(
            "The data must be paths, a mapping of columns, or a pandas or Polars data frame, "
            f"got {type(source).__name__}.",
            "data",
        )
    found = _stack(list(_parts(files, request)), tuple(files), request)
    read = set(paths)
    if others := [p.name for folder in _paths(source) for p in _contents(folder) if p not in read]:
        shown = ", ".join(others[:3]) + (f" and {len(others) - 3:,} more" if others[3:] else "")
        found[0].notes.append(f"Did not read what else is in the folder: {shown}.")
    return found


def _parts(files: Mapping[str, Any], request: Request) -> Iterator[Part]:
    """Tell each file's format by its signature, since pipes and uploads have no extension."""
    batch, size = None, 0
    for name, file in files.items():
        try:
            data = _bytes(file)
            workbook = data.startswith(workbooks.SIGNATURES)
            if request.reading.sheet is not None and not workbook:
                raise InputError("`sheet` is for workbooks, and this file is not one.", "sheet")
            binary = workbook or frames.package_of(data)
            data = data if binary else delimited.as_utf8(data, request.reading.encoding)
            if batch and (binary or size > _BATCH_BYTES or not data.startswith(batch.opening)):
                yield batch.parse()
                batch, size = None, 0
            if binary:
                yield (workbooks.read_workbook if workbook else frames.read_package)(data, request)
            else:
                batch, size = batch or delimited.Batch.like(data, request), size + len(data)
                batch.add(data, name)
        except InputError as error:
            if len(files) == 1:
                raise
            advice = "To leave the file out, move it or name the others."
            raise InputError(f"In {name}: {error} {advice}", error.argument) from None
    if batch:
        del data
        yield batch.parse()


def _stack(
    parts: Sequence[Part], files: tuple[str, ...], request: Request
) -> tuple[DataTable, list[tuple[str, int, int]], str | None]:
    """Join `parts` by the names of their columns. One that a part lacks is empty there."""
    names = list(parts[0].names)
    rows: list[Array] = []
    pieces: dict[str, dict[int, Array]] = {}
    titles: dict[str, dict[object, str]] = {}
    remarks = []
    for p, part in enumerate(parts):
        remarks += [(remark, len(rows) + file, row) for remark, file, row in part.remarks]
        rows += part.rows
        spare = [name for name in names if name not in part.names]
        for own in dict.fromkeys(part.names):
            name = own if own in names else next((spare[j] for j in matches(own, spare)), own)
            names += [name] * (name not in names)
            if own in part.columns:
                pieces.setdefault(name, {})[p] = part.columns.pop(own)
            for code, title in part.value_labels.get(own, {}).items() if name in pieces else ():
                if fold(titles.setdefault(name, {}).setdefault(code, title)) != fold(title):
                    raise InputError(
                        f"In column {name!r}, {as_text(code)} is {title!r} in {files[len(rows) - 1]}"
                        f" and {titles[name][code]!r} in an earlier file. Code them alike.",
                        "data",
                    )
    sizes = [sum(map(len, part.rows)) for part in parts]
    check_limit("rows", sum(sizes))
    columns = {}
    for name in list(pieces):
        held = pieces.pop(name)
        each = [held[p] if p in held else np.full(size, np.nan) for p, size in enumerate(sizes)]
        columns[name] = np.concatenate(each) if each[1:] else each[0]
    marks = {part.marks for part in parts}
    table = DataTable(
        tuple(names),
        columns,
        files,
        np.repeat(np.arange(len(rows), dtype=np.int32), list(map(len, rows))),
        np.concatenate(rows, dtype=np.int32),
        request.reading,
        {names[j]: argument for j, argument in request.arguments(names).items()},
        titles,
        marks.pop() if len(marks) == 1 else (parts[0].marks[0], None),
    )
    chosen = {part.sheet: part.other_sheets for part in parts if part.sheet and part.other_sheets}
    table.notes.extend(workbooks.sheet_note(*choice) for choice in list(chosen.items())[:3])
    if files[1:] and (empty := [name for name, r in zip(files, rows, strict=True) if not len(r)]):
        table.notes.append(f"There are no rows of data in {', '.join(empty[:10])}.")
    return table, remarks, parts[0].sheet


def _skipped(table: DataTable) -> Array:
    """Return the rows that `skip_rows` names."""
    skipped = np.zeros(len(table), dtype=bool)
    for option in ("keep_rows", "skip_rows"):
        for name, first, last in table.reading.spans(option):
            rows = (table.file_rows >= first) & (table.file_rows <= last)
            if name:
                rows &= table.file == table.files.index(
                    choice(f"file in `{option}`:", name, table.files)
                )
            skipped |= rows & (option == "skip_rows")
    return np.flatnonzero(skipped)


def _repeated_headers(table: DataTable) -> Array:
    """Return the rows that repeat the header, where files were joined."""
    named = [name for name in table.columns if not re.fullmatch(r"column \d+", name)]
    again = np.full(len(table), bool(table.files and named))
    for name in sorted(named, key=lambda name: table.columns[name].dtype == object):
        if not again.any() or table.columns[name].dtype != object:
            return np.arange(0)
        which, cells = table.distinct(name)
        same = [isinstance(c, str) and c.strip('\ufeff" ') == name for c in cells]
        again &= np.array([*same, False])[which]
    # A lone column of labels may rightly hold its own name.
    return np.flatnonzero(again) if named[1:] or again.mean() < 0.1 else np.arange(0)


def _without(
    table: DataTable, rows: Array | list[int], reason: str, remarks: list[tuple[str, int, int]]
) -> DataTable:
    if not len(rows):
        return table
    gone = list(zip(table.file[rows].tolist(), table.file_rows[rows].tolist(), strict=True))
    short = {(delimited.SHORT, *place) for place in gone}
    remarks[:] = [remark for remark in remarks if remark not in short]
    remarks += [(reason, *place) for place in gone]
    columns = {name: np.delete(cells, rows) for name, cells in table.columns.items()}
    file, file_rows = np.delete(table.file, rows), np.delete(table.file_rows, rows)
    return replace(table, columns=columns, file=file, file_rows=file_rows)


def _notes(table: DataTable, remarks: Sequence[tuple[str, int, int]]) -> Iterator[str]:
    places = {}
    for reason in dict.fromkeys(remark[0] for remark in remarks):
        file, rows = np.array([remark[1:] for remark in remarks if remark[0] == reason]).T
        places[reason] = table.rows_of_files(file, rows) if table.files[1:] else row_list(rows)
    short = places.pop(delimited.SHORT, None)
    if places:
        yield f"Set aside {'; '.join(f'{rows} ({why})' for why, rows in places.items())}."
    if short:
        yield f"The header has more cells than {short}; the last cells there were taken as empty."
