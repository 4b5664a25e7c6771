"""A summary set for a terminal."""

import io
from collections.abc import Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from stopwise.views import words
from stopwise.views.summary import Summary, Table

WIDTH = 100
LONG_TEXT = 28
"""Cells longer than this hold prose, which may wrap."""


def as_text(summary: Summary) -> str:
    """Return the summary as plain text."""
    file = io.StringIO()
    console = Console(file=file, width=WIDTH, color_system=None, force_jupyter=False)
    _print(summary, console, WIDTH)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def show(summary: Summary) -> None:
    """Print the summary: in colour and fitted to a terminal, plain anywhere else."""
    console = Console()
    if console.is_terminal:
        _print(summary, console, min(console.width, WIDTH))
    else:
        print(as_text(summary))


def _print(summary: Summary, console: Console, width: int) -> None:
    for index, block in enumerate(_blocks(summary, width)):
        if index:
            console.line()
        is_table = isinstance(block, Grid) and block.show_header
        console.width = 10_000 if is_table else width  # a number is never cut short
        console.print(block)


def _blocks(summary: Summary, width: int) -> Iterator[Text | Grid]:
    yield _text(summary.title, "bold")
    if summary.departures:
        yield _text(summary.departures, "bold yellow")
    if summary.facts:
        facts = Grid.grid(padding=(0, 2))
        facts.add_column(no_wrap=True)
        facts.add_column(overflow="fold")
        for label, value in summary.facts:
            facts.add_row(_text(label, "dim"), _text(value))
        yield facts
    if summary.sentences:
        yield Text("\n").join(map(_text, summary.sentences))
    for table in summary.filled_tables:
        yield _text(table.title, "bold")
        yield _grid(table, width)
    for caution in summary.cautions:
        yield Text.assemble(("Note: ", "bold yellow"), _text(caution))


def _grid(table: Table, room: int) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    rows = table.rows()
    headings = [words.printable(column.heading) for column in table.columns]
    widths = _widths(headings, rows, room)
    for column, heading, width in zip(table.columns, headings, widths, strict=True):
        grid.add_column(Text(heading), justify="left" if column.is_text else "right", width=width)
    for row in rows:
        grid.add_row(*map(Text, row))
    return grid


def _widths(headings: list[str], rows: list[list[str]], room: int) -> list[int]:
    """Wrap the longest headings, and then long text, until the table fits; never a number."""
    columns = list(zip(headings, *rows, strict=True))
    least = [
        max(
            *(cell_len(word) for text in column for word in [*text.split(), ""]),
            *(min(cell_len(cell), LONG_TEXT) for cell in [*column[1:], ""]),
        )
        for column in columns
    ]
    widths = [max(map(cell_len, column)) for column in columns]
    for _ in range(sum(widths) + 2 * (len(widths) - 1) - room):
        slack = [width - floor for width, floor in zip(widths, least, strict=True)]
        if max(slack) > 0:
            widths[slack.index(max(slack))] -= 1
    return widths


def _text(text: str, style: str = "") -> Text:
    return Text(words.printable(text), style)
