"""One self-contained page that records an analysis."""

import base64
import datetime
from collections.abc import Sequence

from stopwise.presentable import Presentable
from stopwise.study.design import Registration
from stopwise.views import figures
from stopwise.views.summary import Summary

Section = tuple[Summary, str | None]
"""A summary and the address of its plot."""


def section(result: Presentable, summary: Summary) -> Section:
    return summary, address(figures.image(result))


def page(
    sections: Sequence[Section],
    command: str | None,
    data: Sequence[str],
    registration: Registration | None,
    design: str | None,
) -> str:
    """Return the report. `design` is the design file that was used, if not the registered one."""
    from stopwise.views import html  # loads Jinja, which only a report needs

    return html.TEMPLATES.get_template("report.html").render(
        sections=sections,
        command=command,
        data=["standard input" if name == "-" else name for name in data],
        registered=registration if registration and registration.text else None,
        design=design,
        date=datetime.datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
    )


def address(png: bytes) -> str:
    """Return a picture as an address that holds the picture itself."""
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
