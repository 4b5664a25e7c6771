"""Which label is which group, and which outcome is a success. Row order never sets a direction."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from stopwise.arrays import Array
from stopwise.data.cells import fold
from stopwise.data.spec import DataSpec
from stopwise.data.table import DataTable, Labels
from stopwise.errors import InputError
from stopwise.evidence.test import Test

_TAGS = re.compile(r"\d+|(?<![^\W_])\w\b|[-+]$")
_YES_NO = dict.fromkeys(["yes", "y", "true", "t", "1", "success", "correct"], 1.0)
_YES_NO |= dict.fromkeys(["no", "n", "false", "f", "0", "failure", "incorrect"], 0.0)


def is_yes_no(names: Iterable[str]) -> bool:
    """Whether all `names` plainly say yes or no. F beside N is fearful and neutral, or the like."""
    keys = set(map(fold, names))
    return keys <= _YES_NO.keys() and not (keys & {"t", "f"} and keys & {"y", "n"})


def matching(labels: Labels, name: str) -> list[int]:
    """Return the codes of the labels that mean `name`, as TRUE means 1."""
    if is_yes_no([*labels.names, name]):
        meaning = _YES_NO[fold(name)]
        return [code for code, text in enumerate(labels.names) if _YES_NO[fold(text)] == meaning]
    return [] if (code := labels.get(name)) is None else [code]


def slip_for(name: str, known: Sequence[str]) -> str | None:
    """Return the `known` name that `name` nearly is, unless their numbers or letters differ."""
    near = get_close_matches(name, known[:1000], cutoff=0.8)
    return next((meant for meant in near if _TAGS.findall(name) == _TAGS.findall(meant)), None)


def numbers(
    table: DataTable, column: str, rows: Array | None, *, analysed: bool | None = None
) -> Array:
    """Return a column to be averaged, in which yes is 1 and no is 0.

    It is read as measurements unless `analysed` says whether bare missing codes apply to it.
    """
    try:
        if analysed is None:
            return table.measurements(column, rows)
        return table.numbers(column, rows, analysed=analysed)
    except InputError:
        labels = table.labels(column, analysed=analysed is not False)
        labels = labels if rows is None else among(labels, rows)
        if not is_yes_no(labels.names):
            raise
    return np.array([*(_YES_NO[fold(name)] for name in labels.names), np.nan])[labels.codes]


def among(labels: Labels, rows: Array) -> Labels:
    """Return only the labels in the mask `rows`, numbered in the order of their first rows."""
    rows = rows[: len(labels.codes)]
    present = pd.unique(labels.codes[rows & (labels.codes >= 0)])
    recode = np.full(len(labels.names) + 1, -1, dtype=np.int32)
    recode[present] = np.arange(len(present))
    names, stored = (
        tuple(texts[code] for code in present) if texts else ()
        for texts in (labels.names, labels.stored)
    )
    return Labels(np.where(rows, recode[labels.codes], -1), names, stored)


def chosen_groups(
    test: Test, spec: DataSpec, table: DataTable, labels: Labels, notes: list[str]
) -> list[int]:
    """Return the code of each group of `test`: as `spec` names them, or by first appearance."""
    assert spec.group is not None
    column, named = spec.group, spec.group_names(test)
    if not labels.names:
        raise InputError(f"Column {table.name(column)!r} is empty. Check `group`.", "group")
    counts = np.bincount(labels.codes + 1)[1:]
    if not named:
        _check_count(test, table, column, labels, counts)
        if not test.symmetric or len({int(size) for size in test.model.sizes(10**6)}) > 1:
            raise unnamed_groups(test, labels.names)
        if len(labels.names) > 2:
            _check_slips(table, column, labels, counts, range(len(counts)))
            if counts.min() == 1 and counts.max() > 3:
                lone = int(counts.argmin())
                place = table.place(labels.first_row(lone))
                notes.append(f"Group {labels.names[lone]!r:.60} is only in {place}. Check it.")
        return list(range(len(labels.names)))
    arguments = {spec.treatment: "treatment", spec.control: "control"}
    chosen = codes_of(labels, {name: arguments.get(name, "groups") for name in named})
    check_others(table, column, labels, chosen)
    return chosen


def codes_of(labels: Labels, arguments: Mapping[str, str]) -> list[int]:
    """Return the codes of different names, which are given with the arguments that hold them."""
    codes = [labels.find(name, argument) for name, argument in arguments.items()]
    if len(set(codes)) < len(codes):
        argument = next(iter(arguments.values()))
        raise InputError(f"{quoted([*arguments])} name one level or group twice.", argument)
    return codes


def check_others(table: DataTable, column: str, labels: Labels, chosen: Sequence[int]) -> None:
    """Refuse a label that is not `chosen` and looks like a slip for another."""
    counts = np.bincount(labels.codes + 1)[1:]
    _check_slips(table, column, labels, counts, np.setdiff1d(range(len(counts)), chosen)[:1000])


def unnamed_groups(test: Test, names: Sequence[str]) -> InputError:
    """Return the refusal for a test in which it matters which of the groups `names` is which."""
    if test.model.layout.groups != 2:
        remedy, argument = "List them in `groups`, group 1 first", "groups"
    else:
        remedy, argument = "Name them as `treatment` and `control`", "treatment"
    return InputError(
        f"For this test it matters which group is which. {remedy}; the data have {quoted(names)}.",
        argument,
    )


def _check_count(test: Test, table: DataTable, column: str, labels: Labels, counts: Array) -> None:
    found, needed = len(labels.names), test.model.layout.groups
    if found == needed:
        return
    message = (
        f"Column {table.name(column)!r} has {found:,} group{'s' * (found != 1)}"
        f" ({quoted(labels.names)}), and the {test.title} is set up for {needed}."
    )
    if found < needed:
        raise InputError(
            f"{message} Check `group`, or wait for data from every group. Names such as NA, or "
            "that differ only in letter case, count as groups once you list them in `groups`.",
            "group",
        )
    rarest = found - 1 - int(counts[::-1].argmin())
    raise InputError(
        f"{message} {labels.names[rarest]!r:.60} first appears in "
        f"{table.place(labels.first_row(rarest))}. Correct it, or choose "
        f"{needed} with `groups`.",
        "group",
    )


def _check_slips(
    table: DataTable, column: str, labels: Labels, counts: Array, suspects: Iterable[int]
) -> None:
    """Refuse a rare label that is nearly a common one, or a contraction of it such as ctrl."""
    for code in suspects:
        rare = labels.names[code]
        common = [labels.names[c] for c in np.flatnonzero(counts >= 4 * counts[code])]
        letters = ".*".join(map(re.escape, fold(rare))) if rare.isalpha() and len(rare) < 6 else ""
        longer = (name for name in common if letters and re.match(letters, fold(name)[:40]))
        if meant := slip_for(rare, common) or next(filter(str.isalpha, longer), None):
            problem = (
                f"which looks like a slip for {meant!r}. Correct it, list it in `missing` to "
                "leave it out, or in `groups` if it is a group."
            )
            raise table.fault(column, labels.first_row(code), problem)


def outcomes(
    test: Test, spec: DataSpec, table: DataTable, rows: Array, notes: list[str]
) -> tuple[list[Array], str]:
    """Return the measured columns as 1 for a success, 0 for a failure and NaN, and its name."""
    success, columns = spec.success, spec.measured
    found = [among(table.labels(column, [success] if success else ()), rows) for column in columns]
    seen: dict[str, tuple[str, str, int]] = {}  # each outcome's name, and where it first is
    for column, labels in zip(columns, found, strict=True):
        for code, name in enumerate(labels.names[:50]):
            seen.setdefault(fold(name), (name, column, labels.first_row(code)))
    plain = is_yes_no(seen)
    totals = [key for key in seen if key.isdecimal() and int(key) > 2]
    if totals and success is None and all(key.isdecimal() for key in seen):
        raise table.fault(
            *seen[totals[0]][1:],
            "which looks like a count and not a yes/no outcome. For successes out of a total, "
            "name the column of totals as `count`, or give both to stopwise bf. If it is an "
            "outcome's code, name the `success`; if it stands for none, list it in `missing`.",
        )
    if len(seen) > 2 and not plain:
        odd = [key for key in seen if key not in _YES_NO]
        third = odd[0] if odd and len(seen) - len(odd) >= 2 else list(seen)[2]
        others = [name for key, (name, *_) in seen.items() if key != third][:2]
        raise table.fault(
            *seen[third][1:],
            f"a third value beside {quoted(others)}. A yes/no outcome has two: correct it, "
            "or list it in `missing`.",
        )
    names = [name for name, *_ in seen.values()]
    if success is not None:
        codes = [labels.get(success) for labels in found]
        held = [ls.names[code] for ls, code in zip(found, codes, strict=True) if code is not None]
        success = held[0] if held else success
    elif not plain and not test.symmetric:
        raise InputError(
            f"Say which outcome counts as a success, with `success`: {quoted(names, 'or')}.",
            "success",
        )
    elif plain:
        success = next((name for name in names if _YES_NO[fold(name)]), "yes")
    else:
        success = names[0]

    key = fold(success)
    if plain and key in _YES_NO:
        score = {other: float(_YES_NO[other] == _YES_NO[key]) for other in seen}
    elif key in seen or (len(seen) < 2 and not get_close_matches(key, seen, cutoff=0.85)):
        score = {other: float(other == key) for other in seen}
        if seen and key not in seen:
            notes.append(f"No outcome is {success!r}: every one is {names[0]!r}, a failure.")
    else:
        raise InputError(
            f"`success` is {success!r:.60}, but the outcomes are {quoted(names)}.", "success"
        )
    scores = [np.array([*(score[fold(name)] for name in ls.names), np.nan]) for ls in found]
    return [by_code[ls.codes] for by_code, ls in zip(scores, found, strict=True)], success


def quoted(names: Sequence[str], last: str = "and") -> str:
    """Return "'a', 'b' and 'c'", cut short if there are many."""
    shown = [repr(name[:40]) for name in names[:6]] + ["others"] * (len(names) > 6)
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)
