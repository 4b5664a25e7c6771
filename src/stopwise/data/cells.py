"""What the text of a cell means: a name, a number or nothing."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from stopwise.errors import InputError, suggest

NO_LABEL = frozenset(
    spelling
    for word in ["", ".", "NA", "N/A", "n.a.", "NaN", "<NA>", "NaT", "#N/A", "#NULL!"]
    for spelling in (word, word.lower(), word.upper(), word.capitalize())
)
NO_NUMBER = NO_LABEL | {"null", "none", "missing", "-", "–", "—"}
"""A group may be called "none" or "-", but in place of a number these say that it is missing."""

OTHER_MARK = {".": ",", ",": "."}
_PLAIN = (
    {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # full-width forms
    | dict.fromkeys(map(ord, "−–‐‑"), ord("-"))
    | dict.fromkeys(map(ord, "\u00a0\u2009\u202f'’"), ord(" "))  # thousands separators
)
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?[0-9])(?:[0-9]*+|[1-9][0-9]{{0,2}}(?:[{other} ][0-9]{{3}})++)"
        rf"(?:[{mark}][0-9]*+)?(?:[eE][-+]?[0-9]++)?"
    )
    for mark, other in OTHER_MARK.items()
}
_INVISIBLE = re.compile("[\x00-\x08\u200b\u200e\u200f\ufeff]")


def as_text(cell: object) -> str:
    """Write a cell as text: 2.0 is "2", and None or NaN is empty."""
    if isinstance(cell, float | np.floating):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell).strip()


def fold(text: str, *, case: bool = True) -> str:
    """Return what remains of a name when spacing, Unicode form and letter case are ignored.

    So are a closing full stop, and the decimals of a whole number: group 1.0 is group 1.
    """
    if not (text.isascii() and text.isalnum()):
        text = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).split())
        if whole := re.fullmatch(r"(-?[0-9]+)[.,](?:00?|0{4,})", text):
            return whole[1]
    return text.casefold().removesuffix(".") if case else text


def squash(text: str) -> str:
    """Fold `text`, and drop what joins its words: mean_score is Mean Score."""
    return re.sub(r"[ _.]", "", fold(text))


def readings(text: str) -> dict[str, float]:
    """Return the number that `text` is under each decimal mark with which it is one."""
    text = text.translate(_PLAIN).strip()
    return {
        mark: float(text.replace(other, "").replace(" ", "").replace(mark, "."))
        for mark, other in OTHER_MARK.items()
        if _NUMBER[mark].fullmatch(text)
    }


def as_number(text: str, mark: str = ".") -> float:
    """Return `text` as a number, with the decimal `mark` if both would do; NaN if it is none."""
    found = readings(text)
    return found.get(mark, found.get(OTHER_MARK[mark], np.nan))


def is_number(text: str) -> bool:
    """Whether `text` is a number with either decimal mark."""
    return bool(readings(text))


def matches(name: str, header: Sequence[str]) -> list[int]:
    """Return the columns called `name`, or failing that, those called nearly so."""
    for simplify in (str.strip, fold, squash):
        key = simplify(name)
        if found := [i for i, cell in enumerate(header) if simplify(cell) == key]:
            return found
    return []


def locate(name: str, header: Sequence[str], argument: str | None) -> int:
    """Return the position of the one column called `name`."""
    found = matches(name, header)
    if not found:
        advice = suggest(name, [cell[:60] for cell in header])
        raise InputError(f"There is no column {name!r:.60}. {advice}", argument)
    if len(found) > 1:
        raise InputError(
            f"Columns {found[0] + 1} and {found[1] + 1} are both called {name!r:.60}. Rename one.",
            argument,
        )
    return found[0]
