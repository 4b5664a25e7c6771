"""A summary set as HTML, for a notebook, a report or the page."""

from dataclasses import replace
from functools import cache
from typing import Any

import jinja2

from stopwise.views import words
from stopwise.views.summary import Summary, Table

MAX_ROWS = 2_000
"""The most rows of a table in HTML; CSV has them all."""


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("stopwise.views"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"words": words, "unabridged": _unabridged}
    templates.filters["printable"] = words.printable
    templates.filters["alignment"] = lambda column: "text" if words.is_text(column) else "number"
    return templates


def _unabridged(table: Table) -> Table | None:
    """Return the table with every row, if it hides some and they are not too many."""
    count = len(table.columns[0].values)
    hides = table.shown is not None and len(table.shown) < count <= MAX_ROWS
    return replace(table, shown=None) if hides else None


def render(template: str, **values: Any) -> str:
    """Fill in one of the templates in this package, escaping every value."""
    return _templates().get_template(template).render(**values)


def fragment(summary: Summary) -> str:
    """Return the summary with its own styles."""
    return render("fragment.html", summary=summary)


def part(name: str, summary: Summary) -> str:
    """Return the part of the summary that a macro of parts.html sets, such as "tables"."""
    return str(getattr(_templates().get_template("parts.html").module, name)(summary))
