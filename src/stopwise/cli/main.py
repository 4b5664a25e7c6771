"""The `stopwise` command. Each subcommand is imported when it is run."""

import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from stopwise import commands, messages, progress
from stopwise.cli.progress_bar import ProgressBar
from stopwise.commands import GROUPS
from stopwise.errors import StopwiseError, suggest


class Family(click.Group):
    """The commands that follow one word, or none. Each is imported when it is run."""

    def questions(self) -> dict[str, str]:
        """Return what each command answers."""
        return commands.of_family(self.name or "")

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.questions())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.questions():
            ctx.fail(f"Unknown command {cmd_name!r}. {suggest(cmd_name, self.questions())}")
        if cmd_name in GROUPS:
            return Family(cmd_name, help=GROUPS[cmd_name])
        if cmd_name == "serve":
            return import_module("stopwise.cli.serve").command
        name = f"{self.name} {cmd_name}".removeprefix("stopwise ")
        return import_module("stopwise.cli.command").RequestCommand(name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self.questions().items()))


class Commands(Family):
    """The program: shows the progress of its commands, and turns their errors into messages."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as a whole process, which mostly imports: collecting garbage would be wasted."""
        gc.set_threshold(200_000)
        try:
            return super().__call__(*args, **kwargs)
        except OSError as error:  # every other file reports its own errors
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would flush again at exit
            place = f"use {error.filename!r}" if error.filename else "write the output"
            sys.exit(f"Error: Cannot {place}: {error.strerror or error}.")
        finally:
            gc.freeze()

    def questions(self) -> dict[str, str]:
        return commands.of_family("") | GROUPS | {"serve": "Do all of this in a browser."}

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)  # for a report to quote
        messages.begin(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        ctx.obj = ProgressBar()
        try:
            with ctx.obj, progress.listening(ctx.obj.update):
                return super().invoke(ctx)
        except StopwiseError as error:
            from stopwise.views.words import printable  # --help need not load SciPy

            raise click.ClickException(printable(messages.as_options(str(error)))) from None
        except MemoryError:
            raise click.ClickException("Out of memory. Ask for less at once.") from None
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(130)


@click.group(
    "stopwise",
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="stopwise", message="stopwise %(version)s")
def main() -> None:
    """Plan, monitor and audit studies that stop on a Bayes factor.

    \b
      stopwise design two-sample-t --n-min 20 --n-max 300 --effect 0,0.2,0.5
      stopwise plan two-sample-t --effect 0.5 --power 0.9 --save study.toml
      stopwise monitor study.toml data.csv --value score --group condition
      stopwise audit study.toml

    For the options of one test: stopwise design two-sample-t --help
    """
    # Windows would give a file or a pipe an encoding without signs such as ≥.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
