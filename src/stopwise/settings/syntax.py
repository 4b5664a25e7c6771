"""How a value of each type is typed, and how a design file stores it."""

import re
from collections import abc
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from stopwise import notation
from stopwise.errors import InputError, choice
from stopwise.priors import Prior


class Syntax:
    """The syntax of a number, from which the others differ. `name` is the setting's."""

    placeholder = "X"
    repeats = False
    """Whether the option may be given several times."""
    textual = False
    """Whether values are the user's own words, among which may be "none"."""
    choices: tuple[str, ...] = ()

    def parse(self, name: str, text: str) -> object:
        """Read one use of the option."""
        return notation.parse_number(name, text)

    def read(self, name: str, texts: Sequence[str]) -> object:
        """Read all uses of the option."""
        return self.parse(name, texts[-1])

    def write(self, value: Any) -> list[str]:
        """Return the uses of the option that `read` turns into `value`."""
        return [notation.write(value)]

    def load(self, name: str, stored: object) -> object:
        """Read a TOML value. Text is read as if typed; its owner checks anything else."""
        return self.parse(name, stored) if isinstance(stored, str) else stored


class Whole(Syntax):
    placeholder = "N"


class Flag(Syntax):
    def parse(self, name: str, text: str) -> bool:
        return choice(name, text.strip().lower(), ("true", "false")) == "true"

    def write(self, value: bool) -> list[str]:
        return [str(value).lower()]

    def load(self, name: str, stored: object) -> bool:
        return self.parse(name, str(stored))


class Text(Syntax):
    placeholder, textual = "NAME", True

    def parse(self, name: str, text: str) -> str:
        return text

    def load(self, name: str, stored: object) -> str:
        if isinstance(stored, list | dict):
            raise InputError(f'`{name}` must be one name in quotes, such as "score".', name)
        return str(stored)


@dataclass(frozen=True)
class Choice(Syntax):
    placeholder = "NAME"
    choices: tuple[str, ...]

    def parse(self, name: str, text: str) -> str:
        return spelt(name, text, self.choices)

    def load(self, name: str, stored: object) -> str:
        return self.parse(name, str(stored))


class Interval(Syntax):
    placeholder = "LOW,HIGH"

    def parse(self, name: str, text: str) -> tuple[float, float]:
        return notation.parse_interval(name, text)

    def load(self, name: str, stored: object) -> object:
        if isinstance(stored, list):
            stored = ",".join(map(str, stored))
        return self.parse(name, str(stored))


@dataclass(frozen=True)
class Parsed(Syntax):
    """A syntax of its own, for a type such as ``Annotated[Range, Parsed(parse_range, "A:B")]``."""

    parser: Callable[[str, str], object]
    placeholder: str = "TEXT"

    def parse(self, name: str, text: str) -> object:
        return self.parser(name, text)


@dataclass(frozen=True)
class OrNone(Syntax):
    """Takes "none" too, or an empty text where "none" could be a name."""

    inner: Syntax

    def __post_init__(self) -> None:
        for key in ("placeholder", "repeats", "textual", "choices"):
            object.__setattr__(self, key, getattr(self.inner, key))

    def _is_none(self, text: object) -> bool:
        word = "" if self.textual else "none"
        return isinstance(text, str) and text.strip().lower() == word and word not in self.choices

    def parse(self, name: str, text: str) -> object:
        return self.read(name, [text])

    def read(self, name: str, texts: Sequence[str]) -> object:
        word = texts[-1].strip().lower()
        if not self.textual and word in ("", "inf", "infinity", "never", "no", "off", "na", "null"):
            kind = " or ".join(self.choices) or "a finite number"
            raise InputError(f"`{name}` must be {kind} or none, got {texts[-1]!r}.", name)
        return None if self._is_none(word) else self.inner.read(name, texts)

    def write(self, value: object) -> list[str]:
        return ["" if self.textual else "none"] if value is None else self.inner.write(value)

    def load(self, name: str, stored: object) -> object:
        return None if self._is_none(stored) else self.inner.load(name, stored)


@dataclass(frozen=True)
class Items(Syntax):
    """Values separated by commas; numbers may be ranges. With `or_one`, a lone value is itself."""

    placeholder = "LIST"
    item: Syntax
    or_one: bool = False

    def parse(self, name: str, text: str) -> object:
        if type(self.item) in (Syntax, Whole):
            values: Sequence[object] = notation.parse_numbers(name, text)
        else:
            values = [self.item.parse(name, part) for part in text.split(",")]
        return values[0] if self.or_one and len(values) == 1 else tuple(values)

    def load(self, name: str, stored: object) -> object:
        if isinstance(stored, list):
            return tuple(self.item.load(name, item) for item in stored)
        return super().load(name, stored)


class Names(Syntax):
    """Names separated by commas. Repeated uses are taken whole, commas and all."""

    placeholder, repeats, textual = "A,B", True, True

    def parse(self, name: str, text: str) -> tuple[str, ...]:
        return notation.parse_names(name, text) if text else ()

    def read(self, name: str, texts: Sequence[str]) -> tuple[str, ...]:
        return self.parse(name, texts[0]) if len(texts) == 1 else tuple(texts)

    def load(self, name: str, stored: object) -> tuple[str, ...]:
        items = stored if isinstance(stored, list) else [stored]
        if any(isinstance(item, list | dict) for item in items):
            raise InputError(f'`{name}` must be a list, such as ["first", "second"].', name)
        return tuple(map(str, items))


class Codes(Names):
    """Names, and lists such as age=98,99, which become the entries age=98 and age=99."""

    def read(self, name: str, texts: Sequence[str]) -> tuple[str, ...]:
        lists = [text.rpartition("=") for text in texts if "=" in text]
        keyed = [f"{key}={code.strip()}" for key, _, codes in lists for code in codes.split(",")]
        return (*super().read(name, [text for text in texts if "=" not in text]), *keyed)

    def write(self, value: Sequence[str]) -> list[str]:
        bare, keyed = ([code for code in value if ("=" in code) == has] for has in (False, True))
        return (super().write(bare) if bare or not keyed else []) + keyed

    def load(self, name: str, stored: object) -> Any:
        if isinstance(stored, str):
            return self.read(name, [stored])
        return stored if isinstance(stored, dict) else super().load(name, stored)


@dataclass(frozen=True)
class Repeated(Syntax):
    """One item for each use of the option."""

    placeholder, repeats, textual = "TEXT", True, True
    item: Syntax

    def parse(self, name: str, text: str) -> tuple[object, ...]:
        return self.read(name, [text])

    def read(self, name: str, texts: Sequence[str]) -> tuple[object, ...]:
        return tuple(self.item.parse(name, text) for text in texts if text.strip())

    def write(self, value: Sequence[object]) -> list[str]:
        return [text for item in value for text in self.item.write(item)] or [""]

    def load(self, name: str, stored: object) -> object:
        if isinstance(stored, dict):  # such as within = {dose = ["low", "high"]}
            return stored
        items = stored if isinstance(stored, list) else [stored]
        return tuple(self.item.load(name, item) for item in items)


@dataclass(frozen=True)
class Pairs(Syntax):
    """Single values by name, as in t=2.4,n=30."""

    placeholder = "NAME=X,…"
    item: Syntax

    def parse(self, name: str, text: str) -> dict[str, object]:
        pairs = [_split(name, part, "=") for part in text.split(",")]
        _check_once(name, [key for key, _ in pairs])
        return {key.replace("-", "_"): self.item.parse(name, item) for key, item in pairs}

    def write(self, value: Mapping[str, object]) -> list[str]:
        return [",".join(f"{key}={notation.write([item])}" for key, item in value.items())]

    def load(self, name: str, stored: object) -> object:
        if isinstance(stored, dict):
            return {key: self.item.load(name, item) for key, item in stored.items()}
        return self.parse(name, str(stored))


class Levels(Names):
    """Names, or names with weights, as in low:-1,mid:0,high:1."""

    def parse(self, name: str, text: str) -> Any:
        names = notation.parse_names(name, text)
        if not all(re.fullmatch(r".+:\s*[-−+]?[\d./]+(e[-+]?\d+)?", level) for level in names):
            return names
        pairs = [level.rpartition(":")[::2] for level in names]
        _check_once(name, [level.strip() for level, _ in pairs])
        return {level.strip(): notation.parse_number(name, weight) for level, weight in pairs}

    def write(self, value: Collection[str]) -> list[str]:
        if isinstance(value, Mapping):
            value = [f"{level}:{notation.write(weight)}" for level, weight in value.items()]
        return super().write(value)

    def load(self, name: str, stored: object) -> Any:
        return stored if isinstance(stored, dict) else super().load(name, stored)


@dataclass(frozen=True)
class Keyed(Syntax):
    """Lists by name, one for each use of the option, as in dose=low,high."""

    placeholder, repeats, textual = "NAME=LIST", True, True
    item: Syntax

    def read(self, name: str, texts: Sequence[str]) -> dict[str, object]:
        pairs = [_split(name, text, "=") for text in texts if text.strip()]
        _check_once(name, [key for key, _ in pairs])
        return {key: self.item.parse(name, item) for key, item in pairs}

    def write(self, value: Mapping[str, object]) -> list[str]:
        return [f"{key}={self.item.write(item)[0]}" for key, item in value.items()] or [""]

    def load(self, name: str, stored: object) -> dict[str, object]:
        if isinstance(stored, dict):
            return {key: self.item.load(name, item) for key, item in stored.items()}
        return self.read(name, list(map(str, stored if isinstance(stored, list) else [stored])))


EFFECT = Parsed(notation.parse_effect, "EFFECT")
_PLAIN: dict[object, Syntax] = {float: Syntax(), int: Whole(), bool: Flag(), str: Text()}


def syntax_of(kind: object, repeat: bool = False) -> Syntax:
    """Return the syntax of a type. With `repeat`, each item of a list is an option of its own."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return parts[1]
    if origin in (Union, UnionType):
        rest = [part for part in parts if part is not NoneType]
        inner = _either(rest, repeat)
        return OrNone(inner) if len(rest) < len(parts) else inner
    if origin is Literal:
        return Choice(parts)
    if origin is tuple and parts == (float, float):
        return Interval()
    if origin in (tuple, list, abc.Sequence):
        item = syntax_of(parts[0])
        return Repeated(item) if repeat else Names() if type(item) is Text else Items(item)
    if origin in (dict, abc.Mapping):
        item = syntax_of(parts[1])
        return Keyed(item) if isinstance(item, Items | Names) else Pairs(item)
    if _is_prior(kind):
        return EFFECT
    if kind not in _PLAIN:
        raise TypeError(f"{kind} has no syntax. Use another type, or annotate it with one.")
    return _PLAIN[kind]


def _either(kinds: Sequence[object], repeat: bool) -> Syntax:
    """Return the syntax that covers all of `kinds`."""
    if any(map(_is_prior, kinds)):
        return EFFECT
    found = [syntax_of(kind, repeat) for kind in kinds]
    by_class = {type(syntax): syntax for syntax in found}
    if len(found) == 1:
        return found[0]
    if Names in by_class:
        return Levels() if Pairs in by_class else Names()
    if isinstance(items := by_class.get(Items), Items):
        return Items(items.item, or_one=True)
    return by_class.get(Text, found[0])


def _is_prior(kind: object) -> bool:
    return isinstance(kind, type) and Prior in kind.__mro__


def spelt(name: str, text: str, known: Collection[str]) -> str:
    """Return the `known` word that `text` spells, perhaps in another case or with other joints."""

    def plain(word: str) -> str:
        return re.sub(r"(?<=\w)[-_. ](?=\w)", "", word.strip().lower())

    return choice(name, {plain(word): word for word in known}.get(plain(text), text), known)


def _split(name: str, text: str, sign: str) -> tuple[str, str]:
    key, found, value = text.partition(sign)
    if not (found and key.strip()):
        raise InputError(f"`{name}` must look like name{sign}value, got {text!r:.60}.", name)
    return key.strip(), value.strip()


def _check_once(name: str, keys: Sequence[str]) -> None:
    if len(set(keys)) < len(keys):
        twice = max(keys, key=keys.count)
        raise InputError(f"`{name}` has {twice!r:.60} twice. Give it once.", name)
