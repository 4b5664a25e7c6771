"""How several hypotheses and their effects are typed, and stored in a design file."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import fields

from stopwise import catalog
from stopwise.data.reading import Reading
from stopwise.errors import InputError, suggest
from stopwise.evidence.joint import about
from stopwise.settings.fields import Setting, Values
from stopwise.settings.syntax import EFFECT_SYNTAX, Pairs, Syntax, spelt
from stopwise.study.study import Study

SHARED = ("subject", "order", "count", *(one.name for one in fields(Reading)))
"""The settings of the data that say who the participants are, and so cannot differ."""
EXAMPLE = '"speed=paired-t alternative=greater x=after y=before"'


def _own_settings(kind: str) -> dict[str, Setting]:
    """Return what one hypothesis can set: its test, its prior and its columns."""
    sections = Study.sections(kind)
    return {
        one.name: one
        for section in ("test", "prior", "data")
        for one in sections[section]
        if one.name not in SHARED
    }


class Hypotheses(Syntax):
    """A hypothesis for each use of the option: NAME=TEST, then SETTING=VALUE as often as needed."""

    placeholder, repeats, textual = "NAME=TEST…", True, True

    def read(self, name: str, texts: Sequence[str]) -> dict[str, Values]:
        found: dict[str, Values] = {}
        for text in filter(str.strip, texts):
            try:
                (label, kind), *pairs = (word.split("=", 1) for word in shlex.split(text))
                typed = [(key.replace("-", "_"), value) for key, value in pairs]
            except ValueError:
                message = f"`{name}` must look like {EXAMPLE}, got {text!r:.60}."
                raise InputError(message, name) from None
            if label in found:
                raise InputError(f"`{name}` has {label!r:.60} twice. Give it once.", name)
            uses = {key: [text for same, text in typed if same == key] for key, _ in typed}
            found[label] = self._values(label, kind, uses, "read")
        return found

    def load(self, name: str, stored: object) -> dict[str, Values]:
        tables = stored.values() if isinstance(stored, dict) else [None]
        if not all(isinstance(table, dict) and "test" in table for table in tables):
            raise InputError(
                "Each hypothesis needs a section such as [test.hypotheses.speed], with a line such "
                'as: test = "paired-t"'
            )
        assert isinstance(stored, dict)
        return {
            label: self._values(label, str(table.pop("test")), table, "load")
            for label, table in stored.items()
        }

    def _values(self, label: str, kind: str, given: Values, method: str) -> Values:
        with about(label):
            kind = spelt("test", kind, catalog.TESTS)
            known = _own_settings(kind)
            for key in given.keys() - known.keys():
                shared = key in Study.settings(kind)
                advice = "Set it for the whole study." if shared else suggest(key, known)
                raise InputError(f"It has no setting {key!r:.60}. {advice}", "hypothesis")
            read = {key: getattr(known[key].syntax, method)(key, x) for key, x in given.items()}
        return {"test": kind, **read}

    def write(self, value: Mapping[str, Values]) -> list[str]:
        texts = []
        for label, values in value.items():
            known = _own_settings(values["test"]) if values["test"] in catalog.TESTS else {}
            words = [
                f"{key}={text}"
                for key in known
                if key in values
                for text in known[key].syntax.write(values[key])
            ]
            texts.append(shlex.join([f"{label}={values['test']}", *words]))
        return texts


class EffectsByName(Pairs):
    """An effect or a design prior for each hypothesis, as in a=0.4,b=normal(0.3,0.1); or one."""

    placeholder = "NAME=EFFECT,…"

    def parse(self, name: str, text: str) -> object:
        if not re.match(r"[^(]*=", text):
            return self.item.parse(name, text)
        return self._by_name(name, re.split(r",(?![^(]*\))", text))

    def write(self, value: object) -> list[str]:
        return self.item.write(value)

    def load(self, name: str, stored: object) -> object:
        return super().load(name, stored) if isinstance(stored, dict | str) else stored


_EFFECTS = EffectsByName(EFFECT_SYNTAX)
HYPOTHESIS = Setting(
    "hypothesis",
    f"A name, a test, and its settings and columns, such as {EXAMPLE}.",
    Hypotheses(),
    required=True,
    metadata={"key": "hypotheses", "repeat": True, "label": "Hypotheses"},
)
PLANNING = (
    Setting("effect", "The true effects to plan for, by name: a=0.4,b=normal(0.3,0.1).", _EFFECTS),
    Setting("smallest_effect", "The smallest effects that you would not want to miss.", _EFFECTS),
)
