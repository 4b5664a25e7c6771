"""What every kind of design file holds: settings in sections, and the departures from them."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from typing import ClassVar, Self

from stopwise.errors import InputError
from stopwise.rule import Rule
from stopwise.settings.fields import Setting, Values, build, is_unset, settings_in, values_of

OF_RULE = frozenset(one.name for one in fields(Rule) if "help" in one.metadata)
_SELECTING = ("where", "missing", "skip_rows")
"""The settings of [data] that leave observations out."""
_READING = ("sheet", "encoding", "header", "decimal", "date_format")
"""Those that only say how a file is written."""
_COLUMNS = ("value", "x", "y", "choice")
"""A design that has one of these has registered its data."""


@dataclass(frozen=True)
class Departure:
    """A setting that was used with another value than the planned one, both as they are typed."""

    setting: str
    planned: str | None
    used: str | None


@dataclass(frozen=True)
class Registration:
    """A design as it was before any change, with the name and text of its file if it has one."""

    design: "Design"
    name: str | None = None
    text: str | None = None


@dataclass(frozen=True)
class Design:
    """The contents of a design file.

    In a subclass, each field names its section in ``metadata["section"]``, and is a setting or a
    dataclass of settings. `stopwise.study.design_file.FAMILIES` lists the subclasses.
    """

    family: ClassVar[str] = ""
    """The word before the commands that take this design, as in ``stopwise bandit fit``."""
    registration: Registration | None = field(default=None, compare=False, repr=False, kw_only=True)

    @property
    def kind(self) -> str:
        """The name that decides which settings there are, such as that of the test."""
        return self.family

    @property
    def not_a_test(self) -> str:
        """What to say if this is passed where a test belongs."""
        fix = (
            f"Use stopwise.{self.family}.monitor" if self.family else "Pass its test, as study.test"
        )
        return f"`test` is a whole study. {fix}."

    @classmethod
    def sections(cls, kind: str) -> dict[str, list[Setting]]:
        """Return the settings of each section of the file."""
        found: dict[str, list[Setting]] = {}
        for one in fields(cls):
            if section := one.metadata.get("section"):
                found.setdefault(section, []).extend(settings_in(one))
        return found

    @classmethod
    def settings(cls, kind: str) -> dict[str, Setting]:
        """Return all settings by name."""
        return {one.name: one for section in cls.sections(kind).values() for one in section}

    @classmethod
    def from_values(cls, kind: str, values: Values) -> Self:
        """Build a design from the values of its settings; the others keep their defaults."""
        return build(cls, values, registration=None)

    def values(self) -> Values:
        """Return the values from which `from_values` builds this design again."""
        return values_of(self, without=["registration"])

    def superseded(self, changes: Values) -> Collection[str]:
        """Return the settings that lose their values when `changes` are made."""
        if "rule" in changes:
            return OF_RULE
        if "looks" in changes:
            return ("n_min", "n_max", "step")
        return ("looks",) if changes.keys() & {"n_min", "n_max", "step"} else ()

    def amended(self, **changes: object) -> Self:
        """Return this design with other settings. Its `departures` say which."""
        if (rule := changes.get("rule")) is not None:
            if not isinstance(rule, Rule):
                raise InputError("`rule` must be a rule, such as Rule(n_min=20).", "rule")
            changes |= rule.settings()
        stale = self.superseded(changes)
        kept = {name: value for name, value in self.values().items() if name not in stale}
        registration = self.registration or Registration(self)
        return replace(self._rebuilt(kept | changes), registration=registration)

    def _rebuilt(self, values: Values) -> Self:
        return self.from_values(self.kind, values)

    @property
    def departures(self) -> tuple[Departure, ...]:
        """How this design differs from the one that was loaded or first amended."""
        return self.registration.design.departures_of(self.values()) if self.registration else ()

    def departures_of(self, used: Values) -> tuple[Departure, ...]:
        """Return the departures of an analysis with the values `used` from this design."""
        planned = self.values()
        left_open = self._left_open(planned)
        found = (
            Departure(name, _typed(one, planned), _typed(one, used))
            for name, one in self.settings(self.kind).items()
            if name not in left_open
        )
        return tuple(one for one in found if one.planned != one.used)

    def _left_open(self, planned: Values) -> set[str]:
        """Return the settings that can be filled in without departing from the design.

        Those say how the file is written and, if the design names no column, where the data are.
        Leaving out observations is always a departure.
        """
        data = self.sections(self.kind).get("data", [])
        unstated = {one.name for one in data if planned.get(one.name, one.default) == one.default}
        if any(one.name in _COLUMNS and one.name not in unstated for one in data):
            return unstated.intersection(_READING)
        return unstated.difference(_SELECTING)


def _typed(setting: Setting, values: Values) -> str | None:
    value = values.get(setting.name)
    if setting.name not in values or (is_unset(value) and is_unset(setting.default)):
        return None
    return "; ".join(setting.syntax.write(value))
