"""The `stopwise` command. Each subcommand is imported when it is run."""

import gc
import sys
from importlib import import_module
from typing import Any

import click

from stopwise import progress
from stopwise.cli.progress_bar import ProgressBar
from stopwise.errors import StopwiseError, suggest

COMMANDS = {
    "design": "How often does a rule stop for H1 or H0, and how soon?",
    "plan": "Find the cheapest rule that meets your targets.",
    "sample-size": "The smallest fixed n for compelling evidence.",
    "bf": "A Bayes factor from summary statistics.",
    "monitor": "What do the data say so far, and may you stop?",
    "audit": "How can a rule mislead, and what does it guarantee?",
    "catch-up": "How long does a real effect look like evidence for H0?",
    "calibrate": "Demonstrate the guarantees by simulation.",
    "bandit": "Plan and fit experiments on learning from rewards.",
    "serve": "Do all of this in a browser.",
}


class Commands(click.Group):
    """Loads commands lazily, shows their progress, and turns their errors into messages."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as a whole process, in which collecting what imports create would be wasted."""
        gc.set_threshold(50_000)
        try:
            return super().__call__(*args, **kwargs)
        finally:
            gc.freeze()

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            ctx.fail(f"Unknown command {cmd_name!r}. {suggest(cmd_name, COMMANDS)}")
        module = "bandit.commands.cli" if cmd_name == "bandit" else f"cli.{cmd_name}"
        return import_module(f"stopwise.{module.replace('-', '_')}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)  # for a report to quote
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        ctx.obj = ProgressBar()
        try:
            with ctx.obj, progress.listening(ctx.obj.update):
                return super().invoke(ctx)
        except StopwiseError as error:
            from stopwise.notation import as_options  # --help need not load SciPy
            from stopwise.views.words import printable

            raise click.ClickException(printable(as_options(str(error)))) from None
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
