"""Which label is which group, and which outcome is a success. Row order never sets a direction."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

import numpy as np

from stopwise.arrays import Array
from stopwise.data.cells import YES_NO, fold, is_yes_no, quoted
from stopwise.data.selection import Selection, slip_for
from stopwise.data.spec import DataSpec
from stopwise.data.table import DataTable, Labels
from stopwise.errors import InputError
from stopwise.evidence.test import Test


def named_groups(
    table: DataTable, column: str, labels: Labels, arguments: Mapping[str, str]
) -> list[int]:
    """Return the codes of the names in `arguments`, unless another label is a slip for one."""
    chosen = labels.find_all(arguments)
    _check_slips(table, column, labels, np.setdiff1d(range(len(labels.names)), chosen)[:1000])
    return chosen


def found_groups(test: Test, selection: Selection, column: str, labels: Labels) -> list[int]:
    """Return the codes of all `labels`, if `test` takes that many groups in any order."""
    table, counts = selection.table, labels.counts
    found, needed = len(counts), test.model.layout.groups
    if found != needed:
        problem = f"Column {table.name(column)!r} has {found:,} group{'s' * (found != 1)} "
        problem += f"({quoted(labels.names)}), and the {test.title} is set up for {needed}."
        rarest = found - 1 - int(counts[::-1].argmin())
        fix = (
            f"{labels.names[rarest]!r:.60} first appears in {table.place(labels.first_row(rarest))}"
            f". Correct it, or choose {needed} with `groups`."
            if found > needed
            else "Check `group`, or wait for data from every group. Names such as NA, or that "
            "differ only in letter case, count as groups once you list them in `groups`."
        )
        raise InputError(f"{problem} {fix}", "group")
    if not test.symmetric or len({int(size) for size in test.model.sizes(10**6)}) > 1:
        raise unnamed_groups(test, labels.names)
    if found > 2:
        _check_slips(table, column, labels, range(found))
        if counts[lone := int(counts.argmin())] == 1 and counts.max() > 3:
            place = table.place(labels.first_row(lone))
            selection.notes.append(
                f"Group {labels.names[lone]!r:.60} is only in {place}. Check it."
            )
    return list(range(found))


def unnamed_groups(test: Test, names: Sequence[str]) -> InputError:
    """Return the refusal for a test in which it matters which of the groups `names` is which."""
    fix, argument = "List them in `groups`, group 1 first", "groups"
    if test.model.layout.groups == 2:
        fix, argument = "Name them as `treatment` and `control`", "treatment"
    problem = "For this test it matters which group is which."
    return InputError(f"{problem} {fix}; the data have {quoted(names)}.", argument)


def _check_slips(table: DataTable, column: str, labels: Labels, suspects: Iterable[int]) -> None:
    """Refuse a rare label that is nearly a common one, or a contraction of it such as ctrl."""
    for code in suspects:
        rare, counts = labels.names[code], labels.counts
        common = [labels.names[c] for c in np.flatnonzero(counts >= 4 * counts[code])]
        letters = ".*".join(map(re.escape, fold(rare))) if rare.isalpha() and len(rare) < 6 else ""
        longer = (name for name in common if letters and re.match(letters, fold(name)[:40]))
        if meant := slip_for(rare, common) or next(filter(str.isalpha, longer), None):
            problem = f"which looks like a slip for {meant!r}."
            fix = (
                "Correct it, list it in `missing` to leave it out, or in `groups` if it is a group."
            )
            raise table.fault(column, labels.first_row(code), f"{problem} {fix}")


def outcomes(test: Test, spec: DataSpec, selection: Selection) -> tuple[list[Array], str]:
    """Return the measured columns as 1 for a success, 0 for a failure and NaN, and its name."""
    table, success, expected = selection.table, spec.success, [spec.success] if spec.success else []
    columns = {name: table.labels(name, expected).among(selection.kept) for name in spec.measured}
    seen = _two_outcomes(table, columns, is_named=success is not None)
    names, plain = list(seen.values()), is_yes_no(seen)
    if success is not None:  # as the data spell it
        held = (x.names[code] for x in columns.values() if (code := x.get(success)) is not None)
        success = next(held, success)
    elif plain:
        success = next((name for key, name in seen.items() if YES_NO[key]), "yes")
    elif test.symmetric:
        success = names[0]
    else:
        fix = f"Say which outcome counts as a success, with `success`: {quoted(names, 'or')}."
        raise InputError(fix, "success")

    hits = {key := fold(success)}
    if plain and key in YES_NO:
        hits = {other for other in seen if YES_NO[other] == YES_NO[key]}
    elif seen and key not in seen:
        if len(seen) > 1 or get_close_matches(key, seen, cutoff=0.85):
            problem = f"`success` is {success!r:.60}, but the outcomes are {quoted(names)}."
            raise InputError(problem, "success")
        selection.notes.append(f"No outcome is {success!r}: every one is {names[0]!r}, a failure.")
    return [x.scored(lambda name: fold(name) in hits) for x in columns.values()], success


def _two_outcomes(
    table: DataTable, columns: Mapping[str, Labels], is_named: bool
) -> dict[str, str]:
    """Return the outcomes by their folded names. Refuse a third one, and what seem to be counts."""
    names, places = dict[str, str](), dict[str, tuple[str, int]]()
    for column, labels in columns.items():
        for code, name in enumerate(labels.names[:50]):
            names.setdefault(fold(name), name)
            places.setdefault(fold(name), (column, labels.first_row(code)))
    large = [key for key in names if key.isdecimal() and int(key) > 2]
    if large and not is_named and all(map(str.isdecimal, names)):
        raise table.fault(
            *places[large[0]],
            "which looks like a count and not a yes/no outcome. For successes out of a total, "
            "name the column of totals as `count`, or give both to stopwise bf. If it is an "
            "outcome's code, name the `success`; if it stands for none, list it in `missing`.",
        )
    if len(names) > 2 and not is_yes_no(names):
        odd = [key for key in names if key not in YES_NO]
        third = odd[0] if odd and len(names) - len(odd) >= 2 else list(names)[2]
        others = quoted([name for key, name in names.items() if key != third][:2])
        fix = "A yes/no outcome has two: correct it, or list it in `missing`."
        raise table.fault(*places[third], f"a third value beside {others}. {fix}")
    return names
