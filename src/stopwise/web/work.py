"""One request of the page: a command to run, away from the event loop, and its answer."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from stopwise import notation, progress, settings
from stopwise.cli import embedded
from stopwise.cli.output import reproducing
from stopwise.data.reader import read_table
from stopwise.errors import InputError
from stopwise.files import output
from stopwise.views import figures, words
from stopwise.views.summary import Summary
from stopwise.web import data_form, examples
from stopwise.web.fields import Field, Texts, identifier, texts_of
from stopwise.web.tasks import State, task_of

T = TypeVar("T")
LISTING = ("sheet", "encoding")
"""The options on which the names of a file's columns depend."""
DRAWING = threading.Lock()
"""Matplotlib's style is global, so one figure is drawn at a time."""


@dataclass(frozen=True)
class Upload:
    name: str
    path: Path

    def columns(self, options: Texts) -> list[str]:
        """Return the names of the columns, when the file is read as `options` say."""
        reading: dict[str, Any] = {k: options[k] for k in LISTING if options.get(k)}
        return list(read_table(self.path, **reading).names)


@dataclass(frozen=True)
class Request:
    task: str
    test: str | None
    options: Texts
    data: Upload | None = None
    wants_example: bool = False
    unchosen: tuple[str, ...] = ()
    """The columns that the user has yet to choose."""

    @classmethod
    def of(cls, state: State, shown: list[Field]) -> "Request":
        task, options = task_of(state), texts_of(shown, state)
        columns = [one for one in shown if one.kind in ("column", "columns")]
        unchosen = tuple(one.name for one in columns if not (one.optional or state(one.id)))
        for one in columns:
            if one.name == "groups" and state(one.id):  # this option takes all of its names at once
                options["groups"] = notation.write(state(one.id))
        request = cls(task, None if state("view") == "Bandit" else state("test"), options)
        if task in data_form.TASKS:
            if state(identifier(task, "source")) == "example":
                return replace(request, wants_example=True)
            return replace(request, data=upload(state(identifier(task, "data"))), unchosen=unchosen)
        return request

    def arguments(self, file: str | None) -> list[str]:
        positional = [word for word in (self.test, file) if word]
        return [*self.task.split(), *positional, *settings.as_arguments(self.options)]


def upload(files: Any) -> Upload | None:
    """Return the file that a file input holds."""
    return Upload(files[0]["name"], Path(files[0]["datapath"])) if files else None


@dataclass(frozen=True)
class Answer:
    request: Request
    shown: embedded.Shown
    summary: Summary

    @property
    def command(self) -> str:
        """The command that gives this answer in the folder of the data file."""
        name = self.request.data.name if self.request.data else None
        file = f"./{name}" if name and name.startswith("-") else name
        return reproducing(self.request.arguments(file), self.shown.result)


def answer(request: Request, folder: Path) -> Answer:
    """Run the request. An example's data are written into `folder`."""
    if request.wants_example:
        request = _with_example(request, folder)
    if request.task in data_form.TASKS and not request.data:
        raise InputError("Choose a data file.", "data")
    if request.data and request.unchosen:
        request.data.columns(request.options)  # a file that cannot be read has none to choose
        names = words.listing([f"`{name}`" for name in request.unchosen])
        raise InputError(f"Choose {names} from the columns of your file.", request.unchosen[0])
    shown = embedded.run(request.arguments(str(request.data.path) if request.data else None))
    return Answer(request, shown, shown.result.summary())


def _with_example(request: Request, folder: Path) -> Request:
    if request.test is None:
        text, options = examples.trials()
    else:
        texts = {key: str(text) for key, text in request.options.items()}
        text, options = examples.observations(settings.build_study(request.test, texts))
    path = folder / f"{hash(text):x}.csv"
    output.write(path, text, force=True)
    return replace(
        request, options=request.options | options, data=Upload(examples.FILE_NAME, path)
    )


class Abandoned(BaseException):
    """Ends work whose inputs have changed. Like KeyboardInterrupt, nothing should swallow it."""


@dataclass
class Job:
    """Follows the progress of work in another thread, and can tell it to give up."""

    abandoned: bool = False
    stages: dict[str, float] = field(default_factory=dict)
    """The share done of each unfinished piece of work, outermost first."""

    def run(self, work: Callable[..., T], *arguments: Any) -> T | None:
        """Return the result of `work`, or None if it was abandoned."""
        try:
            with progress.listening(self._listen):
                return work(*arguments)
        except Abandoned:
            return None

    def _listen(self, label: str, done: float, total: float) -> None:
        if self.abandoned:
            raise Abandoned
        if done < total:
            self.stages[label] = done / total
        else:
            self.stages.pop(label, None)


def picture(answer: Answer, kind: str = "png", width: float = figures.WIDTH) -> bytes:
    with DRAWING:
        progress.report("Drawing", 1, 1)  # the work may have been abandoned while it waited
        return figures.image(answer.shown.result, kind, width, 150 if width > 7 else 200)
