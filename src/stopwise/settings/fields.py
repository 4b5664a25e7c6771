"""The settings of a dataclass, and the way from their values to an instance and back."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, get_args

from stopwise.errors import InputError
from stopwise.priors import Prior
from stopwise.settings.syntax import Syntax, syntax_of

T = TypeVar("T")
Values = Mapping[str, Any]
"""Values by the names of their settings."""
Texts = Mapping[str, Sequence[str]]
"""What was typed for each setting, with an item for each use of its option."""


@dataclass(frozen=True)
class Setting:
    """One thing that a user can set."""

    name: str
    help: str
    syntax: Syntax = field(default_factory=Syntax)
    default: Any = None
    required: bool = False
    metadata: Values = field(default_factory=dict, compare=False)

    @property
    def label(self) -> str:
        """What the page calls it."""
        return self.metadata.get("label") or self.name.replace("_", " ").capitalize()

    @property
    def placeholder(self) -> str:
        return self.metadata.get("metavar") or self.syntax.placeholder

    @property
    def choices(self) -> tuple[str, ...]:
        return self.metadata.get("choices") or self.syntax.choices

    @property
    def key(self) -> str:
        """What its section of the design file calls it."""
        return self.metadata.get("key", self.name)

    @property
    def shown_default(self) -> str:
        """The default in a few characters or words; empty if there is none to show."""
        if isinstance(self.default, Prior):
            return str(self.default)
        if isinstance(self.default, float):
            return f"{self.default:.4g}"
        typed = "" if is_unset(self.default) else " ".join(self.syntax.write(self.default))
        return self.metadata.get("automatic", typed)


def setting(help: str, default: object = MISSING, **metadata: object) -> Any:
    """Return a dataclass field that is a setting.

    The optional `metadata` are ``label`` (on the page), ``metavar`` (in ``--help``),
    ``automatic`` (what None means, in words), ``repeat`` (an option for each item of a list),
    ``input`` (it names a file to read) and ``page`` (False keeps it off the page).
    """
    return field(default=default, metadata={"help": help, **metadata})


def is_unset(value: object) -> bool:
    """Whether `value` is None, False or empty."""
    return value is None or value is False or (isinstance(value, Sequence | Mapping) and not value)


@cache
def of_field(one: "Field[object]") -> Setting:
    """Return a field as a setting."""
    default = one.default if one.default_factory is MISSING else one.default_factory()
    syntax, required = syntax_of(one.type, one.metadata.get("repeat", False)), default is MISSING
    text = one.metadata.get("help", "")
    return Setting(one.name, text, syntax, None if required else default, required, one.metadata)


@cache
def nested(one: "Field[object]") -> type | None:
    """Return the dataclass whose settings a field stands for, if it does."""
    kinds = get_args(one.type) or [one.type]
    held = [kind for kind in kinds if isinstance(kind, type) and is_dataclass(kind)]
    return held[0] if held and "help" not in one.metadata else None


def _walk(kind: Any, without: Collection[str] = ()) -> Iterator["Field[object]"]:
    """Yield the fields that are settings or stand for some."""
    for one in fields(kind):
        if one.init and one.name not in without and ("help" in one.metadata or nested(one)):
            yield one


def settings_in(one: "Field[object]") -> list[Setting]:
    """Return the settings that one field is, or stands for."""
    return settings_of(inner) if (inner := nested(one)) else [of_field(one)]


def settings_of(kind: object, without: Collection[str] = ()) -> list[Setting]:
    """Return the settings of a dataclass, leaving out the fields named in `without`."""
    return [found for one in _walk(kind, without) for found in settings_in(one)]


def values_of(instance: object, without: Collection[str] = ()) -> dict[str, Any]:
    """Return the values from which `build` makes `instance` again."""
    values = {}
    for one in _walk(instance, without):
        value = getattr(instance, one.name)
        if not nested(one):
            values[one.name] = value
        elif value is not None:
            values |= values_of(value)
    return values


def build(kind: type[T], values: Values, /, **fixed: object) -> T:
    """Make a dataclass from those of `values` that are its settings, and the `fixed` fields.

    A nested dataclass that defaults to None is made only if one of its settings is given.
    """
    arguments = dict(fixed)
    for one in _walk(kind, fixed):
        if inner := nested(one):
            if one.default is not None or any(s.name in values for s in settings_of(inner)):
                arguments[one.name] = build(inner, values)
        elif one.name in values:
            arguments[one.name] = values[one.name]
        elif one.default is MISSING and one.default_factory is MISSING:
            raise InputError(f"`{one.name}` is missing.", one.name)
    return kind(**arguments)
