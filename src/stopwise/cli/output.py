"""Where a command's outcome goes: the terminal or JSON, and files."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import click

from stopwise import output as files
from stopwise.commands.exports import Export
from stopwise.commands.outcome import Outcome
from stopwise.errors import InputError
from stopwise.messages import as_options, option
from stopwise.views import exports, words


def output_options(offered: Mapping[str, Export]) -> Iterator[click.Option]:
    yield click.Option(["--json"], is_flag=True, help="Print JSON instead of tables.")
    for key, export in offered.items():
        yield click.Option([option(key)], metavar="FILE", help=export.help)
    yield click.Option(["--force"], is_flag=True, help="Replace files that already exist.")


class Output:
    """What was `given` for the `output_options`."""

    def __init__(self, offered: Mapping[str, Export], given: Mapping[str, object]) -> None:
        self.offered, self.json, self.force = offered, bool(given["json"]), bool(given["force"])
        self.paths = {key: _expanded(str(given[key])) for key in offered if given[key]}

    def check(self, inputs: Sequence[str], design_file: str | None) -> None:
        """Refuse, before any work, files that could not be written or would harm an input."""
        if len({os.path.realpath(path) for path in self.paths.values()}) < len(self.paths):
            raise InputError("Two outputs have the same file. Give each its own name.")
        for key, path in self.paths.items():
            revisable = key == "save" or design_file is None
            for name in inputs if revisable else [*inputs, design_file]:
                _protect(str(name), path, key)
            if _ending(path) not in (allowed := self.offered[key].endings):
                endings = words.listing([f".{ending}" for ending in allowed], "or")
                raise InputError(f"`{key}` must end in {endings}, got {str(path)!r}.", key)
            files.check(path, self.force, key)

    def without_files(self, arguments: Sequence[str]) -> list[str]:
        """Return the `arguments` of a command without those that write files."""
        kept, remaining = [], iter(arguments)
        for argument in remaining:
            name, equals, _ = argument.partition("=")
            if name not in map(option, [*self.offered, "force"]):
                kept.append(argument)
            elif name != "--force" and not equals:
                next(remaining, None)
        return kept

    def deliver(self, outcome: Outcome) -> None:
        """Write the files, once all have been made, and print the outcome."""
        contents = {k: self.offered[k].content(outcome, _ending(x)) for k, x in self.paths.items()}
        for key in contents if "-" in outcome.data else ():
            _protect_piped(self.paths[key], contents[key], key)
        data = outcome.summary.data() if self.json else None
        click.get_current_context().obj.clear()
        for key, content in contents.items():
            files.write(self.paths[key], content, force=self.force)
        if data is not None:
            sys.stdout.writelines(exports.json_parts(data))
        else:
            self._print(outcome)
        sys.stdout.flush()
        for note in outcome.notes:
            click.echo(f"Note: {as_options(note)}", err=True)
        for path in self.paths.values():
            click.echo(f"Wrote {words.printable(path)}", err=True)

    def _print(self, outcome: Outcome) -> None:
        from stopwise.views import terminal  # loads Rich, which JSON does not need

        terminal.show(outcome.summary.reworded(as_options))
        if "save" in self.paths and hasattr(outcome.result, "preregistration"):
            paragraph = click.wrap_text(words.printable(outcome.summary.methods), 100)
            click.echo(f"\nFor a preregistration:\n\n{paragraph}")


def _expanded(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (never raises)


def _ending(path: Path) -> str:
    return path.suffix[1:].lower()


def _protect(name: str, path: Path, key: str) -> None:
    """Refuse an output that is the input `name`, or would later be read as part of it."""
    source = _expanded(name)
    replaced = added = False
    with suppress(OSError, ValueError):  # what cannot be examined cannot be read or replaced
        if name == "-":
            replaced = os.path.samestat(os.fstat(sys.stdin.fileno()), path.stat())
        elif not source.is_dir():
            replaced = source.samefile(path)
        elif _ending(path) == "csv":
            added = source.samefile(path.parent)
            replaced = any(file.exists() and file.samefile(path) for file in source.iterdir())
    if replaced or added:
        harm = "replace the input" if replaced else "join the data in its folder, as"
        raise InputError(f"`{key}` would {harm} {str(path)!r}. Write it elsewhere.", key)


def _protect_piped(path: Path, content: str | bytes, key: str) -> None:
    """Piped data may come from any table, so only an earlier output of this kind is replaced."""
    if _ending(path) == "csv" and path.exists() and isinstance(content, str):
        with path.open("rb") as file:
            same_columns = file.readline().strip() == content.partition("\n")[0].strip().encode()
        if not same_columns:
            raise InputError(
                f"`{key}` would replace {str(path)!r}, which may be the input that is piped in. "
                "Choose another name, or delete that file first.",
                key,
            )
