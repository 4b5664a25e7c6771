"""How a value of each type is typed, and how a design file stores it."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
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


class Parsed(Syntax):
    """A syntax of its own, for a type such as ``Annotated[Range, Parsed(parse_range, "A:B")]``."""

    def __init__(self, parser: Callable[[str, str], object], placeholder: str = "TEXT") -> None:
        self.parser, self.placeholder = parser, placeholder

    def parse(self, name: str, text: str) -> object:
        return self.parser(name, text)


class Ends(Syntax):
    """Two ends, separated by a comma or a colon. Either may be infinite."""

    placeholder = "LOW,HIGH"

    def parse(self, name: str, text: str) -> tuple[float, ...]:
        ends = re.split("[,:]", text.replace("−", "-").strip().strip("()[]").lower())
        if len(ends) != 2:
            raise InputError(f"`{name}` needs two ends, as in 0.2:0.8, got {text!r:.60}.", name)
        infinite = re.compile(r"\s*[+-]?inf\s*").fullmatch
        return tuple(float(x) if infinite(x) else notation.parse_number(name, x) for x in ends)

    def load(self, name: str, stored: object) -> object:
        return self.parse(name, ",".join(map(str, _listed(stored))))


class Flag(Syntax):
    def parse(self, name: str, text: str) -> bool:
        return choice(name, text.strip().lower(), ("true", "false")) == "true"

    def write(self, value: bool) -> list[str]:
        return [str(value).lower()]

    def load(self, name: str, stored: object) -> bool:
        return self.parse(name, str(stored))


class Choice(Syntax):
    def __init__(self, choices: tuple[str, ...]) -> None:
        self.choices, self.placeholder = choices, "NAME"

    def parse(self, name: str, text: str) -> str:
        return spelt(name, text, self.choices)

    def load(self, name: str, stored: object) -> str:
        return self.parse(name, str(stored))


class Text(Syntax):
    placeholder, textual = "NAME", True

    def parse(self, name: str, text: str) -> str:
        return text

    def load(self, name: str, stored: object) -> str:
        if isinstance(stored, list | dict):
            raise InputError(f'`{name}` must be one name in quotes, such as "score".', name)
        return str(stored)


class Names(Syntax):
    """Names separated by commas. Repeated uses are taken whole, commas and all."""

    placeholder, repeats, textual = "A,B", True, True

    def parse(self, name: str, text: str) -> tuple[str, ...]:
        return notation.parse_names(name, text) if text else ()

    def read(self, name: str, texts: Sequence[str]) -> tuple[str, ...]:
        return self.parse(name, texts[0]) if len(texts) == 1 else tuple(texts)

    def load(self, name: str, stored: object) -> object:
        if any(isinstance(item, list | dict) for item in _listed(stored)):
            raise InputError(f'`{name}` must be a list, such as ["first", "second"].', name)
        return tuple(map(str, _listed(stored)))


class Codes(Names):
    """Names, and lists such as age=98,99, which become the entries age=98 and age=99."""

    def read(self, name: str, texts: Sequence[str]) -> tuple[str, ...]:
        lists = [text.rpartition("=") for text in texts if "=" in text]
        keyed = [f"{key}={code.strip()}" for key, _, codes in lists for code in codes.split(",")]
        return (*super().read(name, [text for text in texts if "=" not in text]), *keyed)

    def write(self, value: Sequence[str]) -> list[str]:
        bare, keyed = ([code for code in value if ("=" in code) == has] for has in (False, True))
        return (super().write(bare) if bare or not keyed else []) + keyed

    def load(self, name: str, stored: object) -> object:
        if isinstance(stored, str):
            return self.read(name, [stored])
        return stored if isinstance(stored, dict) else super().load(name, stored)


class OrNone(Syntax):
    """Takes "none" too, or an empty text where "none" could be a name."""

    def __init__(self, item: Syntax) -> None:
        self.item, self.placeholder, self.choices = item, item.placeholder, item.choices
        self.repeats, self.textual = item.repeats, item.textual
        self.none = "" if item.textual else "none"

    def _is_none(self, text: object) -> bool:
        return str(text).strip().lower() == self.none and self.none not in self.choices

    def parse(self, name: str, text: str) -> object:
        return self.read(name, [text])

    def read(self, name: str, texts: Sequence[str]) -> object:
        word = texts[-1].strip().lower()
        if not self.textual and word in ("", "inf", "infinity", "never", "no", "off", "na", "null"):
            kind = " or ".join(self.choices) or "a finite number"
            raise InputError(f"`{name}` must be {kind} or none, got {texts[-1]!r}.", name)
        return None if self._is_none(word) else self.item.read(name, texts)

    def write(self, value: object) -> list[str]:
        return [self.none] if value is None else self.item.write(value)

    def load(self, name: str, stored: object) -> object:
        return None if self._is_none(stored) else self.item.load(name, stored)


class Items(Syntax):
    """Values separated by commas; numbers may be ranges. With `or_one`, a lone value is itself."""

    def __init__(self, item: Syntax, *, or_one: bool = False) -> None:
        self.item, self.or_one, self.placeholder = item, or_one, "LIST"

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


class Repeated(Syntax):
    """One item for each use of the option."""

    placeholder, repeats, textual = "TEXT", True, True

    def __init__(self, item: Syntax) -> None:
        self.item = item

    def read(self, name: str, texts: Sequence[str]) -> tuple[object, ...]:
        return tuple(self.item.parse(name, text) for text in texts if text.strip())

    def write(self, value: Sequence[object]) -> list[str]:
        return [text for item in value for text in self.item.write(item)] or [""]

    def load(self, name: str, stored: object) -> object:
        if isinstance(stored, dict):  # such as within = {dose = ["low", "high"]}
            return stored
        return tuple(self.item.load(name, item) for item in _listed(stored))


class Pairs(Syntax):
    """Single values by name, as in t=2.4,n=30."""

    placeholder = "NAME=X,…"

    def __init__(self, item: Syntax) -> None:
        self.item = item

    def parse(self, name: str, text: str) -> object:
        pairs = self._by_name(name, text.split(","))
        return {key.replace("-", "_"): value for key, value in pairs.items()}

    def _by_name(self, name: str, texts: Iterable[str]) -> dict[str, object]:
        pairs: dict[str, str] = {}
        for text in texts:
            key, equals, value = map(str.strip, text.partition("="))
            if not (key and equals):
                raise InputError(f"`{name}` must look like name=value, got {text!r:.60}.", name)
            if key in pairs:
                raise InputError(f"`{name}` has {key!r:.60} twice. Give it once.", name)
            pairs[key] = value
        return {key: self.item.parse(name, value) for key, value in pairs.items()}

    def write(self, value: Mapping[str, object]) -> list[str]:
        return [",".join(f"{key}={notation.write([item])}" for key, item in value.items())]

    def load(self, name: str, stored: object) -> object:
        if isinstance(stored, dict):
            return {key: self.item.load(name, item) for key, item in stored.items()}
        return self.read(name, list(map(str, _listed(stored) if self.repeats else [stored])))


class Keyed(Pairs):
    """Lists by name, one for each use of the option, as in tau=0.3,0.1."""

    placeholder, repeats, textual = "NAME=LIST", True, True

    def read(self, name: str, texts: Sequence[str]) -> object:
        return self._by_name(name, filter(str.strip, texts))

    def write(self, value: Mapping[str, object]) -> list[str]:
        return [f"{key}={self.item.write(item)[0]}" for key, item in value.items()] or [""]


EFFECT_SYNTAX = Parsed(notation.parse_effect, "EFFECT")
_PLAIN: dict[object, Syntax] = {float: Syntax(), int: Whole(), bool: Flag(), str: Text()}


def syntax_of(kind: object, repeat: bool = False) -> Syntax:
    """Return the syntax of a type. With `repeat`, each item of a list is an option of its own."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return parts[1]
    if origin in (Union, UnionType):
        either = _either([part for part in parts if part is not NoneType], repeat)
        return OrNone(either) if NoneType in parts else either
    if origin is Literal:
        return Choice(parts)
    if origin is tuple and parts == (float, float):
        return Ends()
    if origin in (tuple, list, Sequence):
        item = syntax_of(parts[0])
        return Repeated(item) if repeat else Names() if type(item) is Text else Items(item)
    if origin in (dict, Mapping):
        item = syntax_of(parts[1])
        return Keyed(item) if isinstance(item, Items | Names) else Pairs(item)
    if kind not in _PLAIN and not _is_prior(kind):
        raise TypeError(
            f"{kind!r} has no syntax. Use another type, or annotate it with one; annotations "
            "must not be postponed or quoted."
        )
    return _PLAIN.get(kind, EFFECT_SYNTAX)


def _either(kinds: Sequence[object], repeat: bool) -> Syntax:
    """Return the syntax that covers all of `kinds`: a prior, a list or one of its items."""
    if any(map(_is_prior, kinds)):
        return EFFECT_SYNTAX
    first, *others = found = [syntax_of(kind, repeat) for kind in kinds]
    lists = (Items(one.item, or_one=True) for one in found if isinstance(one, Items))
    return next(lists, first) if others else first


def _is_prior(kind: object) -> bool:
    return isinstance(kind, type) and Prior in kind.__mro__


def _listed(stored: object) -> list[object]:
    return stored if isinstance(stored, list) else [stored]


def spelt(name: str, text: str, known: Collection[str]) -> str:
    """Return the `known` word that `text` spells, perhaps in another case or with other joints."""

    def plain(word: str) -> str:
        return re.sub(r"(?<=\w)[-_. ](?=\w)", "", word.strip().lower())

    return choice(name, {plain(word): word for word in known}.get(plain(text), text), known)
