"""A command whose options are the settings of its request."""

import inspect
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import click

from stopwise import commands
from stopwise.cli.output import Output, output_options
from stopwise.errors import InputError, suggest
from stopwise.messages import as_options, option
from stopwise.settings.fields import Setting, Texts
from stopwise.settings.syntax import Flag
from stopwise.study.design import Design
from stopwise.study.design_file import load

_HEADINGS = {"": "Options", "test": "The test", "prior": "The prior", "rule": "The rule"}
_OUTPUT = "Output"


class Option(click.Option):
    """An option that is listed under a heading, and keeps every use as text."""

    def __init__(self, setting: Setting, heading: str, names: Sequence[str], brief: bool) -> None:
        self.setting, self.heading = setting, heading
        text = as_options(setting.help) + ("" if brief else _details(setting))
        if isinstance(setting.syntax, Flag):
            negated = f"/--no-{names[0][2:]}" * (heading != _HEADINGS[""] or setting.default)
            super().__init__([names[0] + negated], is_flag=True, default=None, help=text)
        else:
            super().__init__(names, multiple=True, metavar=setting.placeholder, help=text)


class RequestCommand(click.Command):
    """A command whose first argument, a test or a design file, decides which options it has."""

    def __init__(self, name: str, design: Design | None = None) -> None:
        self.request, self.words, self.design = commands.find(name), name, design
        super().__init__(name.split()[-1], help=as_options(inspect.getdoc(self.request) or ""))

    def make_context(
        self,
        info_name: str | None,
        args: list[str],
        parent: click.Context | None = None,
        **extra: object,
    ) -> click.Context:
        """Choose the options, or the command of the design file's family, and parse `args`."""
        source = self._source(args[0]) if args and not args[0].startswith("-") else None
        if isinstance(source, Design) and not isinstance(source, self.request.design):
            other = f"{source.family} {self.name}"
            if other not in commands.COMMANDS:
                raise self._wrong_family(source)
            return RequestCommand(other, source).make_context(info_name, args, parent, **extra)
        kind = source.kind if isinstance(source, Design) else source
        self._offer([kind] if kind else self.request.kinds())
        try:
            return super().make_context(info_name, list(args), parent, **extra)
        except click.NoSuchOption as error:
            self._offer(self.request.kinds())  # another test's option gets a better message later
            if not any(error.option_name in param.opts for param in self.params):
                raise
        return super().make_context(info_name, args, parent, **extra)

    def _source(self, argument: str) -> str | Design | None:
        """Return the test or the design that `argument` names; None if it can only be data."""
        kinds = self.request.kinds()
        if self.request.design.family:
            if self.request.reads_data and not (self.design or argument.lower().endswith(".toml")):
                return None
        elif argument in kinds:
            return argument
        elif not os.path.exists(argument) and "." not in argument:  # noqa: PTH110 (never raises)
            raise InputError(
                f"{argument!r} is neither a test nor a file. {suggest(argument, kinds)}"
            )
        self.design = self.design or load(argument)
        return self.design

    def _wrong_family(self, design: Design) -> InputError:
        known = ", ".join(f"{design.family} {x}".strip() for x in commands.of_family(design.family))
        return InputError(
            f"stopwise {self.words} cannot use this design file, which is for: {known}."
        )

    def _offer(self, kinds: Collection[str]) -> None:
        """Set the parameters to those of any of the tests `kinds`."""
        found: dict[str, tuple[Setting, str]] = {}
        for kind in kinds:
            sections = self.request.sections(kind)
            for section in sorted(sections, key=bool):
                heading = _HEADINGS.get(section, section.capitalize())
                for one in sections[section]:
                    found.setdefault(one.name, (one, heading))
        self.params = [click.Argument(["arguments"], nargs=-1, metavar=self._usage())]
        for name, (one, heading) in found.items():
            names = [option(name), *["--n"] * (name == "looks" and "n" not in found)]
            brief = len(kinds) > 1 and heading in (_HEADINGS["test"], _HEADINGS["prior"])
            self.params.append(Option(one, heading, names, brief))
        self.params += output_options(self.request.exports)

    def _usage(self) -> str:
        source = "[DESIGN_FILE]" if self.request.design.family else "TEST|DESIGN_FILE"
        return source + " DATA..." * self.request.reads_data

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.request.examples:
            with formatter.section("Examples"):
                formatter.write("".join(f"  stopwise {line}\n" for line in self.request.examples))
        listed: dict[str, list[tuple[str, str]]] = {}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                listed.setdefault(getattr(param, "heading", _OUTPUT), []).append(record)
        for heading, records in listed.items():
            with formatter.section(heading):
                formatter.write_dl(records)
        if not self.request.design.family:
            formatter.write_paragraph()
            formatter.write_text(
                f"TEST is one of {', '.join(self.request.kinds())}. Name it before --help to see "
                "only its options. Options override a design file, and the output says so."
            )

    def invoke(self, ctx: click.Context) -> None:
        source, data = self._positional(ctx)
        options = [param for param in self.params if isinstance(param, Option)]
        texts = {one.setting.name: _texts(ctx.params[one.setting.name]) for one in options}
        request = self.request.from_texts(source, {k: x for k, x in texts.items() if x}, data)
        output = Output(self.request.exports, ctx.params)
        output.check(request.inputs(), ctx.params["arguments"][0] if self.design else None)
        outcome = request.run()
        notes = (*_repeated(options, texts), *outcome.notes)
        arguments = output.without_files(ctx.meta["arguments"])
        output.deliver(replace(outcome, arguments=arguments, notes=notes))

    def _positional(self, ctx: click.Context) -> tuple[str | Design, Sequence[str]]:
        """Return the test or the design, and the data."""
        arguments, family = ctx.params["arguments"], self.request.design.family
        source = self._source(arguments[0]) if arguments else None
        data = arguments[source is not None :]
        if not (source or family) or (self.request.reads_data and not data):
            ctx.fail(f"Missing argument {'DATA' if source or family else 'TEST|DESIGN_FILE'}.")
        if data and not self.request.reads_data:
            ctx.fail(
                f"Unexpected argument {data[0]!r}. Write a list with commas and no spaces "
                "(0,0.5), and put a name that holds spaces in quotes."
            )
        if isinstance(source, Design) and not isinstance(source, self.request.design):
            raise self._wrong_family(source)
        return source or family, data


def _details(setting: Setting) -> str:
    text = f" One of {', '.join(setting.choices)}." if setting.choices else ""
    text += " Repeatable." * bool(setting.metadata.get("repeat"))
    if setting.required:
        return f"{text}  [required]"
    return f"{text}  [default: {setting.shown_default}]" if setting.shown_default else text


def _texts(given: bool | Sequence[str] | None) -> Sequence[str]:
    return [str(given)] if isinstance(given, bool) else given or ()


def _repeated(options: Sequence[Option], texts: Texts) -> Iterator[str]:
    for one in options:
        if len(texts[one.setting.name]) > 1 and not one.setting.syntax.repeats:
            yield f"Only the last {one.opts[0]} counts. Where a list is allowed, use commas."
