"""The files that can be made from an outcome, on the command line and the page."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from stopwise import output
from stopwise.commands.outcome import Outcome
from stopwise.errors import InputError, StopwiseError
from stopwise.messages import as_options
from stopwise.presentable import Presentable
from stopwise.study.design import Design
from stopwise.study.design_file import dumps
from stopwise.study.study import Study
from stopwise.views import exports, figures
from stopwise.views.summary import Summary


class Export(NamedTuple):
    label: str
    help: str
    endings: Sequence[str]
    content: Callable[[Outcome, str], str | bytes]
    """Makes the file that has this ending."""


def report(
    result: Presentable, path: str | Path, *, study: Design | None = None, force: bool = False
) -> Path:
    """Write a result as an HTML page that needs no other file and no network.

    Parameters
    ----------
    result
        What `design`, `plan`, `monitor`, `audit` or another job returned.
    path : str or Path
        Where to write the page.
    study : Study, optional
        The design to state. By default it is the result's own.
    force : bool
        Whether to replace a file that exists.

    Returns
    -------
    Path
        The file.

    Examples
    --------
    >>> import tempfile, stopwise as sw
    >>> evidence = sw.bayes_factor(sw.PairedT(), t=2.5, n=30)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sw.report(evidence, f"{folder}/report.html").name
    'report.html'
    """
    output.check(path, force)
    study = study or getattr(result, "study", None)
    test = None if getattr(result, "stops_on_p", False) else getattr(result, "test", None)
    if study is None and test:
        study = Study(test, getattr(result, "rule", None))
    outcome = Outcome(result, study, study.departures if study else ())
    return output.write(path, _report(outcome), force=force)


def _report(outcome: Outcome, ending: str = "html") -> str:
    from stopwise.views.html import TEMPLATES  # loads Jinja, which only a report needs

    sections = [(outcome.summary, _picture(outcome.result)), *_sensitivity(outcome.study)]
    if outcome.command:
        sections = [(summary.reworded(as_options), picture) for summary, picture in sections]
    study, design = outcome.study, None
    registration = study.registration if study else None
    registered = registration if registration and registration.text else None
    if study and not (registered and registered.design == study):
        with suppress(InputError):  # a user's own model or design prior has no design file
            design = dumps(study)
    return TEMPLATES.get_template("report.html").render(
        sections=sections,
        command=outcome.command,
        data=["standard input" if name == "-" else name for name in outcome.data],
        registered=registered,
        design=design,
        date=datetime.datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
    )


def _picture(result: Presentable) -> str:
    return figures.address(figures.image(result))


def _sensitivity(study: Design | None) -> Iterator[tuple[Summary, str]]:
    if not (isinstance(study, Study) and study.rule) or study.parts:
        return
    from stopwise.planning.variations import prior_sensitivity  # `bf` starts without the engines

    try:
        found = prior_sensitivity(study.test, study.rule, study.planned_effect)
    except StopwiseError as error:  # such as a monitored rule with too many looks to analyse
        reason = f"This could not be computed. {error}"
        yield Summary("Sensitivity of the design", cautions=[reason]), ""
    else:
        yield found.summary(), _picture(found)


def _design_file(outcome: Outcome, ending: str) -> str:
    assert outcome.study is not None
    return dumps(outcome.study)


EXPORTS = {
    "plot": Export(
        "Plot",
        "Draw the result in this file (.png, .svg or .pdf).",
        figures.FORMATS,
        lambda outcome, ending: figures.image(outcome.result, ending),
    ),
    "csv": Export(
        "Main table",
        "Write the main table, with every row and digit, to this .csv file.",
        ["csv"],
        lambda outcome, _: exports.as_csv(outcome.summary.tables[0]),
    ),
    "report": Export(
        "Report", "Write a self-contained report to this .html file.", ["html", "htm"], _report
    ),
}
WITH_DESIGN = EXPORTS | {
    "save": Export(
        "Design file",
        "Write the design, with any options for the data, to this .toml file.",
        ["toml"],
        _design_file,
    )
}
"""The exports of a command that can save its design."""
