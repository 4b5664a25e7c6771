"""How numbers, lists, ranges, priors and names are typed.

Each parser takes the argument's name, for its messages, and the text; `write` is their inverse.
The library uses them on text that it is given, and `stopwise.settings.syntax` chooses among them
by the type of a setting.
"""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, fields
from decimal import Decimal

from stopwise import messages
from stopwise.errors import InputError, choice
from stopwise.priors import PRIORS, ParametricPrior

MAX_LISTED = 100_000
"""The most values in a list or a range."""


def parse_number(name: str, text: str) -> float:
    """Read a finite number, or a fraction such as 1/3. Whole numbers come back as int."""
    top, slash, bottom = text.replace("−", "-").partition("/")
    try:
        x = float(top) / (float(bottom) if slash else 1)
    except (ValueError, ZeroDivisionError):
        hint = " Use a point for decimals, and no separators." if "," in text else ""
        hint += " Write a share as a decimal: 0.3 for 30%." * ("%" in text)
        raise InputError(f"`{name}` must be a number, got {text!r:.60}.{hint}", name) from None
    if not math.isfinite(x):
        raise InputError(f"`{name}` must be a finite number, got {text!r:.60}.", name)
    return int(x) if x.is_integer() and abs(x) < 1e15 else x


def parse_numbers(name: str, text: str) -> list[float]:
    """Read numbers and inclusive ranges (start:stop:step), separated by commas.

    >>> parse_numbers("effect", "0, 0.2:0.4:0.1")
    [0, 0.2, 0.3, 0.4]
    """
    values: list[float] = []
    for part in text.split(","):
        room = MAX_LISTED - len(values)
        values += _range(name, part, room) if ":" in part else [parse_number(name, part)]
    return values


def _range(name: str, text: str, room: int) -> list[float]:
    ends = [Decimal(repr(parse_number(name, part))) for part in text.split(":")]
    if len(ends) == 2 and all(end == end.to_integral_value() for end in ends):
        ends.append(Decimal(1))
    if len(ends) != 3 or ends[2] <= 0 or ends[1] < ends[0]:
        raise InputError(
            f"`{name}` has the range {text.strip()!r:.60}. Write start:stop:step, rising, "
            "such as 0:1:0.1.",
            name,
        )
    start, stop, step = ends
    count = int((stop - start) / step + Decimal("1e-9")) + 1
    if count > room:
        raise InputError(f"`{name}` has over {MAX_LISTED:,} values. Use a larger step.", name)
    return [parse_number(name, str(start + index * step)) for index in range(count)]


def parse_prior(name: str, text: str) -> tuple[type[ParametricPrior], dict[str, float]]:
    """Read "normal" or "normal(0.5, 0.1)" as a family and the parameters that were given."""
    match = re.fullmatch(r"([^()]*)(?:\(([^()]*)\))?", text.strip())
    if not match:
        raise InputError(f"`{name}` must look like normal(0.5,0.1), got {text!r:.60}.", name)
    spelling = re.sub("[-_ ]", "", match[1].lower())
    known = {key.replace("-", ""): key for key in PRIORS}
    try:
        family = PRIORS[choice("prior", known.get(spelling, match[1]), PRIORS)]
    except InputError as error:
        raise InputError(str(error), name) from None
    if match[2] is None:
        return family, {}
    keys = [field.name for field in fields(family)]
    values = [parse_number(name, part) for part in match[2].split(",")]
    if len(values) != len(keys):
        raise InputError(f"In `{name}`, write {family.name}({','.join(keys)}).", name)
    return family, dict(zip(keys, values, strict=True))


def parse_effect(name: str, text: str) -> float | list[float] | ParametricPrior | str:
    """Read one effect, several, a design prior such as "normal(0.5, 0.1)", or "prior"."""
    if text.strip().lower() == "prior":
        return "prior"
    if "(" not in text:
        values = parse_numbers(name, text)
        return values[0] if len(values) == 1 else values
    family, parameters = parse_prior(name, text)
    try:
        return family(**parameters)
    except InputError as error:
        raise InputError(f"In `{name}`, the {messages.unmarked(str(error))}", name) from None


def parse_names(name: str, text: str) -> tuple[str, ...]:
    """Read names separated by commas; a name that holds a comma goes in double quotes."""
    try:
        names = tuple(part.strip() for part in next(csv.reader([text], skipinitialspace=True)))
    except csv.Error:
        names = ()
    if not names or not all(names):
        raise InputError(f"`{name}` must be names separated by commas, got {text!r:.60}.", name)
    return names


def write(value: object) -> str:
    """Return the text that reads back as `value`, with nothing lost in rounding."""
    if value is None:
        return "none"
    if isinstance(value, ParametricPrior):
        return f"{value.name}({write(astuple(value))})"
    if isinstance(value, Mapping):
        return ",".join(f"{key}={write(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        items = (":".join(map(write, x)) if isinstance(x, tuple) else write(x) for x in value)
        file = io.StringIO()
        csv.writer(file, lineterminator="").writerow(items)
        return _as_range(value) or file.getvalue()
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)


def _as_range(values: Sequence[float]) -> str | None:
    numeric = all(isinstance(value, int | float) for value in values)
    if len(values) < 5 or not numeric or not values[0] < values[1] < values[-1]:
        return None
    step = round(values[1] - values[0], 12)
    if abs(values[0] + step * (len(values) - 1) - values[-1]) >= step / 2:
        return None
    text = ":".join(map(write, (values[0], values[-1], step)))
    return text if parse_numbers("range", text) == list(values) else None
