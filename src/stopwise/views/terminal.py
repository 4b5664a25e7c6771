"""A summary set for a terminal.

Rich only adds the colours: loading it and laying out its tables takes longer than most commands.
"""

import sys
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from stopwise.views.summary import Summary, Table
from stopwise.views.words import printable

TEXT_WIDTH = 100
LONG_TEXT = 28
"""Cells longer than this hold prose, which may wrap."""


def as_text(summary: Summary) -> str:
    """Return the summary as plain text."""
    return "".join(text for text, _ in _pieces(summary, TEXT_WIDTH))


def show(summary: Summary) -> None:
    """Print the summary: in colour and fitted to a terminal, plain anywhere else."""
    if not sys.stdout.isatty():
        return print(as_text(summary))
    from rich.console import Console
    from rich.text import Text

    console = Console()
    console.print(Text.assemble(*_pieces(summary, min(console.width, TEXT_WIDTH))), soft_wrap=True)


def _pieces(summary: Summary, width: int) -> Iterator[tuple[str, str]]:
    """Yield the text in pieces, each with its style."""

    def paragraph(*texts: str) -> str:
        return "\n".join(line for text in texts for line in _wrap(printable(text), width))

    yield paragraph(summary.title), "bold"
    if summary.departures:
        yield f"\n\n{paragraph(summary.departures)}", "bold yellow"
    indent = 2 + max((cell_len(printable(label)) for label, _ in summary.facts), default=0)
    for row, (label, value) in enumerate(summary.facts):
        yield ("\n" if row else "\n\n") + _pad(printable(label), indent, True), "dim"
        yield ("\n" + " " * indent).join(_wrap(printable(value), max(width - indent, 20))), ""
    if summary.sentences:
        yield f"\n\n{paragraph(*summary.sentences)}", ""
    for table in summary.filled_tables:
        yield f"\n\n{paragraph(table.title)}\n\n", "bold"
        yield from _grid(table, width)
    for caution in summary.cautions:
        yield "\n\nNote:", "bold yellow"
        yield paragraph(f"Note: {caution}").removeprefix("Note:"), ""


def _grid(table: Table, room: int) -> Iterator[tuple[str, str]]:
    headings, rows = [printable(column.heading) for column in table.columns], table.rows()
    widths, left = _widths(headings, rows, room), [column.is_text for column in table.columns]

    def lines(row: Sequence[str], way: int = 1) -> str:
        """Set a row whose cells start on its first line, or with `way` -1 end on its last."""
        cells = (wrapped[::way] for wrapped in map(_wrap, row, widths))
        parts = [*zip_longest(*cells, fillvalue="")][::way]
        return "\n".join("  ".join(map(_pad, part, widths, left)).rstrip() for part in parts)

    yield lines(headings, -1), "bold"
    yield "\n".join(["", "─" * (sum(widths) + 2 * (len(widths) - 1)), *map(lines, rows)]), ""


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


def _wrap(text: str, width: int) -> list[str]:
    return [text] if cell_len(text) <= width else textwrap.wrap(text, width, break_on_hyphens=False)


def _pad(text: str, width: int, left: bool) -> str:
    space = " " * (width - cell_len(text))
    return text + space if left else space + text
