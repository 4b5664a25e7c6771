"""A summary set as HTML, for a notebook, a report or the page."""

from dataclasses import replace

import jinja2

from stopwise.views import words
from stopwise.views.summary import Summary, Table

MAX_ROWS = 2_000
"""The most rows of a table in HTML; CSV has them all."""


def _unabridged(table: Table) -> Table | None:
    """Return the table with every row, if it hides some and they are not too many."""
    hides = table.shown is not None and len(table.shown) < table.size <= MAX_ROWS
    return replace(table, shown=None) if hides else None


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("stopwise.views"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {"words": words, "unabridged": _unabridged}


def fragment(summary: Summary) -> str:
    """Return the summary with its own styles."""
    return TEMPLATES.get_template("fragment.html").render(summary=summary)


def part(name: str, summary: Summary) -> str:
    """Return the part of the summary that a macro of parts.html sets, such as "tables"."""
    return str(getattr(TEMPLATES.get_template("parts.html").module, name)(summary))
