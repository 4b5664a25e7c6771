"""The work behind one answer, as a worker process does it."""

import io
import os
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from stopwise import commands, messages
from stopwise.commands.exports import WITH_DESIGN, Export
from stopwise.commands.outcome import Outcome
from stopwise.data import reader
from stopwise.data.reading import Reading
from stopwise.settings.fields import Texts
from stopwise.settings.syntax import Flag
from stopwise.study.design import Design
from stopwise.study.study import Study
from stopwise.views import figures, html, words
from stopwise.views.exports import as_csv, as_json
from stopwise.views.summary import Json, pick
from stopwise.web import examples, layout

DESIGN_FILE = "study.toml"
SEARCHES = ("plan", "sample-size")
"""The commands that find a rule."""


@dataclass(frozen=True)
class CommandLine:
    """A command line: its command, test or design, options and data."""

    command: str
    source: str | Design
    texts: Texts
    labels: Mapping[str, str]
    """What the form calls each setting."""
    data: tuple[str, ...] = ()
    methods: str = ""
    """The paragraph of the plan that found the rule, while nothing has changed."""

    def arguments(self) -> list[str]:
        request = commands.find(self.command)
        if isinstance(self.source, str):
            kind, first = self.source, [] if request.design.family else [self.source]
        else:
            assert self.source.registration is not None
            kind, first = self.source.kind, [str(self.source.registration.name)]
        settings = {one.name: one for part in request.sections(kind).values() for one in part}
        arguments = [*self.command.split(), *map(_as_path, [*first, *self.data])]
        for name, texts in self.texts.items():
            option, syntax = messages.option(name), settings[name].syntax
            if not isinstance(syntax, Flag):
                typed = texts if syntax.textual else [text.replace(", ", ",") for text in texts]
                arguments += [word for text in typed for word in (option, text)]
            elif (wanted := syntax.read(name, texts)) or name in request.design.settings(kind):
                arguments.append(option if wanted else f"--no-{option[2:]}")
        return arguments


class Desk:
    """Runs jobs, and keeps the latest outcome for its plots and downloads."""

    outcome: Outcome
    downloads: Mapping[str, Export]

    def preview(self, folder: Path, names: list[str], reading: Reading) -> Json:
        """Return how the data begin, as they are read."""
        os.chdir(folder)
        found = reader.preview(list(map(Path, names)), reading)
        rows = [[cell[:80] for cell in row] for row in found.rows]
        notes = [relabelled(note, layout.LABELS) for note in found.notes]
        return found._asdict() | {"rows": rows, "notes": notes}

    def answer(self, folder: Path, job: CommandLine) -> Json:
        """Run `job` in `folder`, where its data are or its example is written."""
        os.chdir(folder)
        kind = commands.find(job.command)
        simulated = kind.reads_data and not job.data
        if simulated:
            text, options = examples.data(kind.from_texts(job.source, job.texts).study)
            Path(examples.FILE_NAME).write_text(text, encoding="utf-8", newline="")
            job = replace(job, texts={**job.texts, **options}, data=(examples.FILE_NAME,))
        outcome = kind.from_texts(job.source, job.texts, list(map(_as_path, job.data))).run()
        self.outcome = outcome = replace(
            outcome, arguments=job.arguments(), simulated=simulated, methods=job.methods
        )
        self.downloads = _downloads(kind.exports, outcome)
        summary = outcome.summary
        summary = replace(summary, cautions=[*summary.cautions, *outcome.notes])
        summary = summary.reworded(lambda text: relabelled(text, job.labels))
        parts = {name: html.part(name, summary) for name in ("sentences", "cautions", "tables")}
        return pick(summary, "facts", "title", "methods") | {
            "html": parts,
            "command": outcome.command,
            "downloads": [(name, export.label) for name, export in self.downloads.items()],
            "adoptable": job.command in SEARCHES,
        }

    def plot(self, width: float, dpi: int) -> str:
        return figures.address(figures.image(self.outcome.result, "png", width, dpi))

    def download(self, name: str) -> bytes:
        export = WITH_DESIGN["save"] if name == DESIGN_FILE else self.downloads[name]
        content = export.content(self.outcome, name.rpartition(".")[2])
        return content.encode() if isinstance(content, str) else content

    def found(self) -> tuple[Study, str]:
        """Return the study that a search found, and its methods paragraph."""
        assert isinstance(self.outcome.study, Study)
        return self.outcome.study, self.outcome.result.summary().methods


def relabelled(message: str, labels: Mapping[str, str]) -> str:
    """Call the settings in `message` by their `labels`."""

    def label(name: str) -> str:
        return f"“{labels[name]}”" if name in labels else name.replace("_", " ")

    return words.printable(messages.rename_arguments(message, label))


def _as_path(name: str) -> str:
    """Return a file's name so that it is taken for no option, standard input or home folder."""
    return f"./{name}" if name.startswith(("-", "~")) else name


def _downloads(offered: Mapping[str, Export], outcome: Outcome) -> dict[str, Export]:
    """Return what can be taken away from `outcome`, by the name of its file."""
    found = {"report.html": offered["report"]}
    for ending in ("png", "pdf"):
        found[f"plot.{ending}"] = offered["plot"]._replace(label=f"Plot ({ending.upper()})")
    for key, export in offered.items():
        if key not in ("plot", "save", "report"):
            found[f"{'table' if key == 'csv' else key}.{export.endings[0]}"] = export
    if len(outcome.summary.tables) > 1:
        found["tables.zip"] = Export("All tables", "", ["zip"], _tables)
    found["result.json"] = Export("JSON", "", ["json"], lambda *_: as_json(outcome.summary.data()))
    if outcome.simulated:
        example = Path(examples.FILE_NAME)
        found[example.name] = Export("Simulated data", "", ["csv"], lambda *_: example.read_bytes())
    return found


def _tables(outcome: Outcome, ending: str) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for index, table in enumerate(outcome.summary.tables, 1):
            name = "-".join(re.findall("[a-z0-9]+", table.caption.lower())[:5])
            archive.writestr(f"{index}-{name}.csv", as_csv(table))
    return file.getvalue()
