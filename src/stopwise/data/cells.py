"""What the text of a cell means: a name, a number, a moment or nothing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import compress, product

import numpy as np

from stopwise.arrays import Array

Row = Sequence[str]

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
    mark: rf"[-+]?(?=[{mark}]?[0-9])(?:[0-9]*+|[1-9][0-9]{{0,2}}(?:[{other} ][0-9]{{3}})++)"
    rf"(?:[{mark}][0-9]*+)?(?:[eE][-+]?[0-9]++)?"
    for mark, other in OTHER_MARK.items()
}
_ANY_NUMBER = f"(?:{_NUMBER['.']}|{_NUMBER[',']})"
_INVISIBLE = re.compile("[\x00-\x08\u200b\u200e\u200f\ufeff]")


def as_text(cell: object, mark: str = ".") -> str:
    """Write a typed cell as text that reads back the same, with the decimal `mark`."""
    if isinstance(cell, float | np.floating):
        text = str(cell).removesuffix(".0")
        # A fourth decimal tells 1.234 from a thousand and more.
        return (text + "0" if text[-4:-3] == "." and "e" not in text else text).replace(".", mark)
    return "" if cell is None else str(cell)


def fold(text: str, *, case: bool = True) -> str:
    """Return what remains of a name when spacing, Unicode form and letter case are ignored.

    So are a closing full stop, and the decimals of a whole number: group 1.0 is group 1.
    """
    text = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).split())
    if whole := re.fullmatch(r"(-?[0-9]+)[.,](?:00?|0{4,})", text):
        return whole[1]
    return text.casefold().removesuffix(".") if case else text


def squash(text: str) -> str:
    """Fold `text`, and drop what joins its words: mean_score is Mean Score."""
    return re.sub(r"[ _.]", "", fold(text))


def filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def is_number(text: str) -> bool:
    return re.fullmatch(_ANY_NUMBER, text.strip().translate(_PLAIN)) is not None


@dataclass(frozen=True)
class Texts:
    """A column of text as the lines of one string, a tenth the size of a list of its cells."""

    lines: str
    count: int

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Texts":
        lines = "\n".join(cells)
        if lines.count("\n") >= len(cells):
            lines = "\n".join(cell.replace("\n", "\v") for cell in cells)
        return cls(lines, len(cells))

    def __len__(self) -> int:
        return self.count

    def tolist(self) -> list[str]:
        return self.lines.split("\n") if self.count else []

    def where(self, mask: Array) -> "Texts":
        if len(mask) == self.count and mask.all():
            return self
        return Texts.of(list(compress(self.tolist(), mask.tolist())))

    def not_in(self, words: Iterable[str]) -> Array:
        """Return which cells are none of `words`, in any letter case."""
        known, cells = set(map(str.casefold, words)), self.lines.casefold().split("\n")
        return ~np.fromiter(map(known.__contains__, cells), bool, self.count)


class Numerals:
    """Cells that should be numbers; one search or conversion covers them all."""

    def __init__(self, cells: Texts) -> None:
        self.text = cells.lines.translate(_PLAIN) + "\n"
        self._misfits: dict[str | None, int | None] = {}

    def first_misfit(self, mark: str | None) -> int | None:
        """Return the first cell that is no number with this decimal `mark`, or with either."""
        if mark not in self._misfits:
            run = re.match(f"(?:{_NUMBER[mark] if mark else _ANY_NUMBER}\n)*+", self.text)
            self._misfits[mark] = self._cell_at(run.end() if run else 0)
        return self._misfits[mark]

    def first_with(self, marks: str) -> int | None:
        found = [at for mark in marks if (at := self.text.find(mark)) >= 0]
        return self._cell_at(min(found, default=len(self.text)))

    def _cell_at(self, position: int) -> int | None:
        return self.text.count("\n", 0, position) if position < len(self.text) else None

    def values(self, mark: str) -> Array:
        plain = self.text.replace(OTHER_MARK[mark], "").replace(" ", "").replace(mark, ".")
        return np.fromstring(plain, sep="\n")

    def prove_thousands(self, separator: str) -> bool:
        """Whether `separator` comes before another mark in some number, as in 1,234.5."""
        return re.search(f"[{separator}][0-9]{{3}}[.,]", self.text) is not None

    def continue_into_thousands(self, separator: str) -> bool:
        """Whether numbers without `separator` lead up to those with it, as 850 does to 1,020."""
        sizes = np.abs(self.values(OTHER_MARK[separator]))
        marked = np.array([separator in cell for cell in self.text.split("\n")[:-1]])
        largest = sizes[~marked].max(initial=0)
        return bool(largest < 1000 and sizes[marked].min() < 10 * largest)


def proven_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark if some of `cells` can have only that one, and none the other."""
    marks = set()
    for cell in cells:
        fitting = [mark for mark in OTHER_MARK if re.fullmatch(_NUMBER[mark], cell.strip())]
        if len(fitting) == 1:
            marks.add(fitting[0])
    return marks.pop() if len(marks) == 1 else None


def sort_keys(cells: Sequence[str]) -> list[Array]:
    """Return numbers that sort dates, times or numbered IDs: one array per possible reading."""
    numbered = [re.fullmatch(r"(\D*)([0-9]{1,15})(\D*)", cell) for cell in cells[:1]]
    if numbered[0]:
        pattern = f"{re.escape(numbered[0][1])}([0-9]{{1,15}}){re.escape(numbered[0][3])}"
        found = [re.fullmatch(pattern, cell, re.IGNORECASE) for cell in cells]
        return [np.array([int(match[1]) for match in found if match])] if all(found) else []
    readings = []
    for dates in _DATES:
        try:
            readings.append(np.array(_seconds(cells, dates)))
        except ValueError:
            continue
    return readings


_CLOCKS = ["%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S.%f"]
_NAMED_MONTHS = ["%d {} %Y", "%d-{}-%Y", "%d-{}-%y", "{} %d, %Y"]
_DATES: list[list[str]] = [
    [],  # ISO 8601
    _CLOCKS,
    *(
        [date, *(f"{date} {clock}" for clock in _CLOCKS)]
        for date in [
            "%Y/%m/%d",
            *(form.format(month) for form, month in product(_NAMED_MONTHS, ["%b", "%B"])),
            *(f"%d{mark}%m{mark}{year}" for mark, year in product("/.-", ["%Y", "%y"])),
            *(f"%m{mark}%d{mark}{year}" for mark, year in product("/-", ["%Y", "%y"])),
        ]
    ),
]


def _seconds(cells: Sequence[str], formats: list[str]) -> list[float]:
    moments = (
        _moment(cell, formats) if formats else datetime.fromisoformat(cell) for cell in cells
    )
    return [moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() for moment in moments]


def _moment(cell: str, formats: list[str]) -> datetime:
    for form in formats:
        try:
            return datetime.strptime(cell, form)
        except ValueError:
            continue
    raise ValueError(cell)
