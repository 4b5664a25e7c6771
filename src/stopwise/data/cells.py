"""What the text of a cell means: a name, a number, yes or no, or nothing."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Set

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import InputError, suggest

NO_LABEL = frozenset(
    spelling
    for word in ["", ".", "NA", "N/A", "n.a.", "NaN", "<NA>", "NaT", "#N/A", "#NULL!"]
    for spelling in (word, word.lower(), word.upper(), word.capitalize())
)
NO_NUMBER = NO_LABEL | {"null", "none", "missing", "-", "–", "—"}
"""A group may be called "none" or "-", but in place of a number these say that it is missing."""
YES_NO = dict.fromkeys(["yes", "y", "true", "t", "1", "success", "correct"], 1.0)
YES_NO |= dict.fromkeys(["no", "n", "false", "f", "0", "failure", "incorrect"], 0.0)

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


def is_yes_no(names: Iterable[str]) -> bool:
    """Whether all `names` plainly say yes or no. F beside N is fearful and neutral, or the like."""
    keys = set(map(fold, names))
    return keys <= YES_NO.keys() and not (keys & {"t", "f"} and keys & {"y", "n"})


def decimal_mark(
    found: Mapping[int, Mapping[str, float]], stated: str | None, usual: str, shown: Set[str]
) -> tuple[str, int | None]:
    """Return a column's decimal mark from its cells' `readings`, and any cell that is in doubt.

    A number like 1,234 needs all evidence to agree: the column's other cells, the `usual` mark of
    the kind of file, and the marks `shown` elsewhere. More rows only add evidence, so they can
    bring a refusal but never another reading.
    """
    proofs = {k: mark for k, numbers in found.items() if len(numbers) == 1 for mark in numbers}
    proven = stated or next(iter(proofs.values()), None)
    misfit = next((k for k, mark in proofs.items() if mark != proven), None)
    doubtful = {
        k: ".,"[abs(n[","]) < abs(n["."])] for k, n in found.items() if len({*n.values()}) > 1
    }
    if stated or misfit is not None or not doubtful:
        return proven or usual, misfit
    custom = usual if usual in doubtful.values() else None
    settled = {proven, *doubtful.values()} == {usual}
    marks = {proven, custom, *(() if settled else shown)} - {None}
    return (marks.pop() or usual, None) if len(marks) == 1 else (usual, next(iter(doubtful)))


def matches(name: str, header: Sequence[str]) -> list[int]:
    """Return the columns called `name`, or failing that, those called nearly so."""
    for simplify in (str.strip, fold, squash):
        key = simplify(name)
        if found := [i for i, cell in enumerate(header) if simplify(cell) == key]:
            return found
    return []


def locate(name: str, header: Sequence[str], argument: str | None) -> int:
    """Return the position of the one column called `name`."""
    if not (found := matches(name, header)):
        advice = suggest(name, [cell[:60] for cell in header])
        raise InputError(f"There is no column {name!r:.60}. {advice}", argument)
    if len(found) > 1:
        problem = f"Columns {found[0] + 1} and {found[1] + 1} are both called {name!r:.60}."
        raise InputError(f"{problem} Rename one.", argument)
    return found[0]


def quoted(names: Sequence[str], last: str = "and") -> str:
    """Return "'a', 'b' and 'c'", cut short if there are many."""
    shown = [repr(name[:40]) for name in names[:6]] + ["others"] * (len(names) > 6)
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def row_list(rows: Sequence[int] | Array) -> str:
    """Write rising row numbers as "rows 1–3, 7", cut short if there are many."""
    runs = np.split(np.asarray(rows), np.flatnonzero(np.diff(rows) != 1)[:10] + 1)
    spans = [f"{run[0]}–{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:10]]
    rest = f" and {len(runs[10]):,} more" if len(runs) > 10 else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(spans)}{rest}"
