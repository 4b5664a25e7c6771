"""Which label is which group, and which outcome is a success. Row order never sets a direction."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from stopwise.arrays import Array
from stopwise.data.cells import fold
from stopwise.data.table import DataTable, Labels
from stopwise.errors import InputError
from stopwise.study.study import Study
from stopwise.views.hypotheses import hypothesis

OTHER = -2
"""The code of a row whose group is not part of the test."""
_TAGS = re.compile(r"\d+|(?<![^\W_])\w\b|[-+]$")
_PLAINLY = dict.fromkeys(["yes", "y", "true", "t", "1", "success", "correct"], 1.0)
_PLAINLY |= dict.fromkeys(["no", "n", "false", "f", "0", "failure", "incorrect"], 0.0)


def groups(study: Study, table: DataTable, column: str, notes: list[str]) -> Labels:
    """Return each row's group, in the order of `study.groups` or else of first appearance."""
    test, name = study.test, table.name(column)
    labels = table.labels(column, study.groups or ())
    counts = np.bincount(labels.codes + 1)[1:]
    if not labels.names:
        raise InputError(f"Column {name!r} is empty. Check `group`.", "group")
    if study.groups:
        chosen = [labels.find(group, "groups") for group in study.groups]
    else:
        chosen = list(range(len(labels.names)))
        _check_count(study, table, column, labels, counts)
        if not test.symmetric or len({int(size) for size in test.model.sizes(10**6)}) > 1:
            raise InputError(
                f"For this test it matters which group is group 1 (H1: {hypothesis(test)}). "
                f"List them in `groups`, group 1 first; the data have {_quoted(labels.names)}.",
                "groups",
            )
    if len(set(chosen)) < len(chosen):
        raise InputError("`groups` names one group twice.", "groups")
    named = [labels.names[code] for code in chosen]
    strays = np.setdiff1d(np.flatnonzero(counts <= max(2, counts.max() / 10)), chosen)
    if strays.size:  # more likely a slip than another arm of the study
        problem = "which is not in `groups`. Correct it, or list it in `missing` to leave it out."
        raise table.fault(column, labels.first_row(strays[0]), problem)
    if not study.groups and len(named) > 2:
        _check_slips(table, column, labels, counts)
        if counts.min() == 1 and counts.max() > 3:
            lone = int(counts.argmin())
            place = table.place(labels.first_row(lone))
            notes.append(f"Group {named[lone]!r:.60} is only in {place}. Check that it is a group.")
    recode = np.full(len(labels.names) + 1, OTHER)
    recode[chosen], recode[-1] = np.arange(len(chosen)), -1
    codes = recode[labels.codes]
    if others := [label for label in labels.names if label not in named]:
        notes.append(
            f"Left out {np.sum(codes == OTHER):,} of {len(codes):,} rows, whose {name!r} is "
            f"not in `groups`: {_quoted(others)}."
        )
    return Labels(codes, tuple(named))


def _check_count(
    study: Study, table: DataTable, column: str, labels: Labels, counts: Array
) -> None:
    found, needed = len(labels.names), study.test.model.layout.groups
    if found == needed:
        return
    message = (
        f"Column {table.name(column)!r} has {found:,} group{'s' * (found != 1)}"
        f" ({_quoted(labels.names)}), and the {study.test.title} is set up for {needed}."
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


def _check_slips(table: DataTable, column: str, labels: Labels, counts: Array) -> None:
    """Refuse a rare label that is nearly a common one, unless their numbers or letters differ."""
    for code, rare in enumerate(labels.names):
        common = [labels.names[c] for c in np.flatnonzero(counts >= 4 * counts[code])]
        for meant in get_close_matches(rare, common, cutoff=0.8):
            if _TAGS.findall(rare) == _TAGS.findall(meant):
                problem = (
                    f"which looks like a slip for {meant!r}. Correct it, or name all `groups`."
                )
                raise table.fault(column, labels.first_row(code), problem)


def outcomes(
    study: Study, table: DataTable, columns: Sequence[str], notes: list[str]
) -> tuple[list[Array], str]:
    """Return the columns as 1 for a success, 0 for a failure and NaN, and the success's name."""
    success = None if study.success is None else str(study.success)
    found = [table.labels(column, [success] if success else ()) for column in columns]
    seen: dict[str, tuple[str, str, int]] = {}  # each outcome's name, and where it first is
    for column, labels in zip(columns, found, strict=True):
        for code, name in enumerate(labels.names[:50]):
            seen.setdefault(fold(name), (name, column, labels.first_row(code)))
    # F beside N is fearful and neutral, or the like: not false and no.
    plain = seen.keys() <= _PLAINLY.keys() and not ({"t", "f"} & {*seen} and {"y", "n"} & {*seen})
    if len(seen) > 2 and not plain:
        odd = [key for key in seen if key not in _PLAINLY]
        third = odd[0] if odd and len(seen) - len(odd) >= 2 else list(seen)[2]
        others = [name for key, (name, *_) in seen.items() if key != third][:2]
        raise table.fault(
            *seen[third][1:],
            f"a third value beside {_quoted(others)}. A yes/no outcome has two: correct it, "
            "or list it in `missing`.",
        )
    names = [name for name, *_ in seen.values()]
    if success is not None:
        codes = [labels.get(success) for labels in found]
        held = [ls.names[code] for ls, code in zip(found, codes, strict=True) if code is not None]
        success = held[0] if held else success
    elif not plain and not study.test.symmetric:
        raise InputError(
            f"Say which outcome counts as a success, with `success`: {_quoted(names, 'or')}.",
            "success",
        )
    elif plain:
        success = next((name for name in names if _PLAINLY[fold(name)]), "yes")
    else:
        success = names[0]

    key = fold(success)
    if plain and key in _PLAINLY:
        score = {other: float(_PLAINLY[other] == _PLAINLY[key]) for other in seen}
    elif key in seen or (len(seen) == 1 and not get_close_matches(key, seen, cutoff=0.85)):
        score = {other: float(other == key) for other in seen}
        if key not in seen:
            notes.append(f"No outcome is {success!r}: every one is {names[0]!r}, a failure.")
    else:
        raise InputError(
            f"`success` is {success!r:.60}, but the outcomes are {_quoted(names)}.", "success"
        )
    scores = [np.array([*(score[fold(name)] for name in ls.names), np.nan]) for ls in found]
    return [by_code[ls.codes] for by_code, ls in zip(scores, found, strict=True)], success


def _quoted(names: Sequence[str], last: str = "and") -> str:
    shown = [repr(name[:40]) for name in names[:6]] + ["others"] * (len(names) > 6)
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)
