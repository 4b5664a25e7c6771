"""The design file: a design's settings as commented TOML.

A file states every setting that has a value, so that it means the same whatever later defaults
are, and it names its format. It holds no code, and reading one runs none.
"""

import pkgutil
import re
import textwrap
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from stopwise import catalog, messages, notation, output
from stopwise.engines.truth import is_design_prior
from stopwise.errors import InputError, suggest
from stopwise.priors import Prior
from stopwise.settings.fields import Setting, is_unset
from stopwise.settings.syntax import spelt
from stopwise.study.design import Design, Registration
from stopwise.study.migrations import FORMAT, Document, migrate
from stopwise.study.study import JOINT, Study

MAX_BYTES = 1_000_000
FAMILIES = {"bandit": "stopwise.bandit.study:BanditStudy"}
"""The designs other than a `Study`, by the section that marks their files."""

Sections = Mapping[str, Collection[Setting]]


def save(study: Design, path: str | Path, *, force: bool = False) -> Path:
    """Write a design file.

    Parameters
    ----------
    study : Study
        What the file holds.
    path : str or Path
        Where to write it.
    force : bool
        Whether to replace a file that exists.

    Returns
    -------
    Path
        The file.

    Examples
    --------
    >>> import tempfile, stopwise as sw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sw.save(sw.Study(sw.PairedT(), sw.Rule(20, 100)), f"{folder}/study.toml").name
    'study.toml'
    """
    return output.write(path, dumps(study), force=force)


def dumps(study: Design) -> str:
    """Return the text of the design file."""
    import tomlkit

    if not isinstance(study, Design):
        raise InputError("`study` must be a Study. A plan has one as plan.study.", "study")
    values = study.values()
    for part in (study.parts.values() or [study]) if isinstance(study, Study) else ():
        if not catalog.holds(part.test):
            raise InputError("A design file holds only the tests that come with stopwise.", "test")
        if is_design_prior(part.effect) and not isinstance(part.effect, Prior):
            raise InputError("A design file holds only stopwise's own design priors.", "effect")
    document = tomlkit.document()
    document.add(tomlkit.comment("A stopwise design. To check it: stopwise design THIS_FILE"))
    document.add("format", tomlkit.item(FORMAT))
    for section, settings in study.sections(study.kind).items():
        table = tomlkit.table()
        if section == "test":
            table.add("name", study.kind)
        for one in settings:
            if one.name in values and not (is_unset(values[one.name]) and is_unset(one.default)):
                for line in textwrap.wrap(one.help.replace("`", ""), 98):
                    table.add(tomlkit.comment(line))
                table.add(one.key, _stored(values[one.name]))
        if table or section == study.family:
            document.add(section, table)
    return tomlkit.dumps(document)


def _stored(value: object) -> Any:
    import tomlkit

    if value is None or isinstance(value, Prior):
        return notation.write(value)
    if isinstance(value, Mapping) and all(isinstance(x, Mapping) for x in value.values()):
        return {key: {k: _stored(x) for k, x in inner.items()} for key, inner in value.items()}
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _stored(item) for key, item in value.items()})
        return table
    if isinstance(value, tuple | list):
        return [_stored(item) for item in value]
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return int(value) if whole else value  # type: ignore[call-overload]


def load(path: str | Path, name: str | None = None) -> Any:
    """Read a design file of any format.

    Parameters
    ----------
    path : str or Path
        The file.
    name : str, optional
        What messages and reports call it, if not by its own name.

    Returns
    -------
    Study
        Or a bandit study. It remembers the file, so that later changes are its `departures`.

    Examples
    --------
    >>> import tempfile, stopwise as sw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = sw.save(sw.Study(sw.PairedT(), sw.Rule(20, 100)), f"{folder}/study.toml")
    ...     sw.load(path).rule.n_max
    100
    """
    path = Path(path)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.", "design") from None
    return loads(content, name or path.name)


def loads(content: bytes, name: str = "design") -> Design:
    """Read the bytes of the design file called `name`."""
    import tomllib

    try:
        if len(content) > MAX_BYTES:
            raise InputError(f"It is over the limit of {MAX_BYTES:,} bytes. Is it a data file?")
        text = content.decode("utf-8-sig")
        document = tomllib.loads(text)
        messages.keep([repr(document)])
        design = _design(document)
        return replace(design, registration=Registration(design, name, text))
    except UnicodeDecodeError:
        problem = "It is not UTF-8 text. Save it again as UTF-8."
    except InputError as error:
        problem = messages.rename_arguments(str(error), repr)  # keys, not options
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        lines = text.split("\n")
        line = f" in {lines[int(place[1]) - 1].strip()[:60]!r}" if place else ""
        problem = (
            f"It is not valid TOML: {error}{line}. Text goes in straight quotes, numbers are like "
            "0.5 or 1000, and each key comes once, below its [section]."
        )
    raise InputError(f"Cannot use the design file {name!r}. {problem}", "design")


def _design(document: Document) -> Design:
    version = document.pop("format", None)
    if type(version) is not int or version < 1:
        raise InputError(f"It must begin with the line: format = {FORMAT}")
    if version > FORMAT:
        raise InputError(f"It has format {version}, which needs a newer stopwise. Please upgrade.")
    for key, section in document.items():
        if not isinstance(section, dict):
            raise InputError(f"`{key}` must be a section such as [{key}], or stand below one.")
    family, kind = _family(document)
    migrate(document, version, kind)
    return family.from_values(kind, values_in(document, family.sections(kind)))


def _family(document: Document) -> tuple[type[Design], str]:
    """Return the class of a file's design, and its kind."""
    for section, target in FAMILIES.items():
        if section in document:
            return pkgutil.resolve_name(target), section
    if "name" not in document.get("test", ()):
        raise InputError('It needs a [test] section with a line such as: name = "two-sample-t"')
    return Study, spelt("test", str(document["test"].pop("name")), [*catalog.TESTS, JOINT])


def values_in(document: Document, sections: Sections) -> dict[str, Any]:
    """Return the values that the tables of `document` give to the settings of their `sections`."""
    values = {}
    for section, entries in document.items():
        if section not in sections:
            advice = suggest(section.lower(), [name for name in sections if sections[name]])
            raise InputError(f"Unknown section {section!r:.60}. {advice}")
        known = {one.key: one for one in sections[section]}
        for key, stored in entries.items():
            if key not in known:
                raise InputError(
                    f"Unknown key {key!r:.60} in [{section}]. {_advice(key, known, sections)}"
                )
            values[known[key].name] = known[key].syntax.load(key, stored)
    return values


def _advice(key: str, known: Collection[str], sections: Sections) -> str:
    for section, settings in sections.items():
        if any(one.key == key for one in settings):
            return f"It belongs below the line [{section}]."
    return suggest(key.lower(), known) if known else "This test has no such section."
