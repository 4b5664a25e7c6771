"""From a table with a row for each trial to the games that people played."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.games import Events, Games
from stopwise.bandit.behaviour.task import MAX_ARMS, MAX_TRIALS
from stopwise.data.cells import is_number, matches
from stopwise.data.reader import as_names, read_table
from stopwise.data.table import DataTable, Labels
from stopwise.errors import InputError

OPTIONAL = ("trial", "game", "forced", "group")
MAX_PEOPLE = 10_000
MAX_GROUPS = 10
MAX_CELLS = 50_000_000
"""The most games times the length of the longest."""
RARE = 0.02
_FORCED = {"1": True, "true": True, "yes": True, "forced": True}
_FORCED |= {"0": False, "false": False, "no": False, "free": False}


@dataclass(frozen=True, eq=False)
class Trials:
    """The usable trials of a data set. People are in their order of appearance."""

    games: Games = field(repr=False)
    subjects: tuple[str, ...] = field(repr=False)
    arms: tuple[str, ...]
    groups: tuple[str, ...]
    """Empty without a group column."""
    group: Array = field(repr=False)
    """Each person's index into `groups`; 0 if there are none."""
    choices: Array = field(repr=False)
    """Each person's number of free choices."""
    missed: Array = field(repr=False)
    """Each person's number of trials without a response."""
    scale: float
    """Outcomes and the starting value were divided by this, their largest size."""
    losses: bool
    """Whether the outcomes were negated, as a higher one is worse."""
    columns: Mapping[str, str]
    notes: Sequence[str]


def read_trials(
    data: Any,
    columns: Mapping[str, str | None],
    *,
    arms: Any,
    groups: Any,
    losses: bool,
    start: float,
    **reading: Any,
) -> Trials:
    """Read `columns`, a mapping of roles to names. A role without a name has its own, if any."""
    named = {role: name for role, name in columns.items() if name not in (None, "none")}
    unnamed = {role: role for role in OPTIONAL if columns[role] is None}
    table = read_table(data, named, optional=unnamed, **reading)
    used = {role: table.name(str(name)) for role, name in named.items()}
    for role in unnamed:
        if matches(role, table.names) and table.name(role) not in used.values():
            used[role] = table.name(role)
    for role, name in used.items():
        if (first := next(r for r in used if used[r] == name)) != role:
            raise InputError(f"`{first}` and `{role}` both name the column {name!r}.", role)

    subjects = _labels(table, used["subject"], "subject")
    if len(subjects.names) > MAX_PEOPLE:
        raise InputError(f"There are over {MAX_PEOPLE:,} people. Check `subject`.", "subject")
    group_names, group = _groups(table, used.get("group"), subjects, as_names(groups))
    outcome = table.numbers(used["outcome"])
    arm_names, arm = _arms(table, used["choice"], as_names(arms), outcome)
    order, game = _order(table, used, subjects)
    free = ~_forced(table, used.get("forced"), arm >= 0)
    if (blind := np.isnan(outcome) & (arm >= 0)).any():
        problem = "although an arm was chosen. Fill it in, or empty the choice if there was none."
        raise table.fault(used["outcome"], int(blind.argmax()), problem, "outcome")

    choices = np.bincount(subjects.codes, (arm >= 0) & free).astype(int)
    missed = np.bincount(subjects.codes, arm < 0).astype(int)
    kept, notes = choices > 0, list(table.notes)
    if not kept.any():
        raise InputError("Nobody made a free choice. Check `choice` and `forced`.", "forced")
    if not kept.all():
        idle = [repr(subjects.names[i]) for i in np.flatnonzero(~kept)]
        notes.append(f"Left out {len(idle):,} who made no free choice: {', '.join(idle[:10])}.")
    if empty := [name for k, name in enumerate(group_names) if k not in group[kept]]:
        raise InputError(f"Nobody in group {empty[0]!r} made a free choice.", "group")

    rows = order[(arm[order] >= 0) & kept[subjects.codes[order]]]
    payoffs, payoff = np.unique(outcome[rows], return_inverse=True)
    if payoffs.size < 2:
        raise InputError(f"Every outcome is {payoffs[0]:g}: there is nothing to learn.", "outcome")
    scale = float(abs(payoffs).max())
    events = Events.listing(len(arm_names), payoffs / (-scale if losses else scale), start / scale)
    event = (free[rows] * len(arm_names) + arm[rows]) * payoffs.size + payoff
    return Trials(
        _games(events, event, game[rows], subjects.codes[rows]),
        tuple(name for name, keep in zip(subjects.names, kept, strict=True) if keep),
        arm_names,
        group_names,
        group[kept],
        choices[kept],
        missed[kept],
        scale,
        losses,
        used,
        notes,
    )


def _labels(table: DataTable, name: str, role: str, expected: Sequence[str] = ()) -> Labels:
    labels = table.labels(name, expected)
    if (absent := labels.codes < 0).any():
        raise table.fault(name, int(absent.argmax()), f"but every trial needs a {role}.", role)
    return labels


def _groups(
    table: DataTable, name: str | None, subjects: Labels, wanted: Sequence[str]
) -> tuple[tuple[str, ...], Array]:
    """Return the groups' names, and each person's group."""
    if name is None:
        if wanted:
            raise InputError("`groups` orders the values of a column: name it in `group`.", "group")
        return (), np.zeros(len(subjects.names), int)
    labels = _labels(table, name, "group", wanted)
    first_rows = np.unique(subjects.codes, return_index=True)[1]
    group = labels.codes[first_rows]
    if (moved := labels.codes != group[subjects.codes]).any():
        row = int(moved.argmax())
        person = subjects.codes[row]
        raise table.fault(
            name,
            row,
            f"but {subjects.names[person]!r} was in {labels.names[group[person]]!r} before. "
            "Groups must hold different people, with different names.",
            "group",
        )
    order = [labels.find(text, "groups") for text in wanted] or list(range(len(labels.names)))
    if sorted(order) != list(range(len(labels.names))):
        known = ", ".join(map(repr, labels.names[:10]))
        raise InputError(f"`groups` must name each group once: {known}.", "groups")
    if len(order) > MAX_GROUPS:
        raise InputError(f"Column {name!r} has over {MAX_GROUPS} groups. Check `group`.", "group")
    return tuple(labels.names[code] for code in order), np.argsort(order)[group]


def _arms(
    table: DataTable, name: str, wanted: Sequence[str], outcome: Array
) -> tuple[tuple[str, ...], Array]:
    """Return the arms' names, and each row's arm; -1 is a missed response."""
    labels = table.labels(name, wanted)
    names = tuple(wanted) or tuple(sorted(labels.names))
    if len(set(names)) < len(names) or not 2 <= len(names) <= MAX_ARMS:
        known = ", ".join(map(repr, sorted(labels.names)[:MAX_ARMS]))
        problem = (
            f"`arms` must list 2 to {MAX_ARMS} arms by name, each once. The data have {known}."
            if wanted
            else f"A task needs 2 to {MAX_ARMS} different arms, and column {name!r} has "
            f"{len(names):,}. Check `choice`, or list every arm in `arms`."
        )
        raise InputError(problem, "arms" if wanted else "choice")
    arm_of = {labels.get(text): arm for arm, text in enumerate(names)}
    fix = "Correct it, add it to `missing` if it marks no response, or list every arm in `arms`."
    doubtful = _doubtful(labels, outcome) if len(names) > 2 and not wanted else []
    for code in range(len(labels.names)):
        if code not in arm_of or code in doubtful:
            problem = "which may not be an arm." if code in arm_of else "which is an unknown arm."
            raise table.fault(name, labels.first_row(code), f"{problem} {fix}", "arms")
    arm = np.array([*map(arm_of.get, range(len(labels.names))), -1])[labels.codes]
    return tuple(text.removesuffix(".0") if is_number(text) else text for text in names), arm


def _doubtful(choices: Labels, outcome: Array) -> list[int]:
    """Return the choices that look like a slip, or like a code for no response.

    One such value would add an arm to every choice, and so change every estimate. It is rare, or
    negative, or the only one whose outcome never varies.
    """
    outcomes = [outcome[choices.codes == code] for code in range(len(choices.names))]
    steady = [np.unique(x).size == 1 for x in outcomes]
    return [
        code
        for code, text in enumerate(choices.names)
        if outcomes[code].size < RARE * sum(x.size for x in outcomes)
        or (text[0] in "-−" and is_number(text))
        or (steady[code] and sum(steady) == 1)
    ]


def _order(table: DataTable, used: Mapping[str, str], subjects: Labels) -> tuple[Array, Array]:
    """Return the rows in order of person, game and trial, and a number for each row's game."""
    game = subjects.codes.astype(np.int64) * len(table)
    if "game" in used:
        game += _labels(table, used["game"], "game").codes
    if "trial" not in used:
        return np.argsort(game, kind="stable"), game
    trial = table.ranks(used["trial"])
    if (absent := np.isnan(trial)).any():
        raise table.fault(used["trial"], int(absent.argmax()), "but every trial needs a number.")
    order = np.lexsort((trial, game))
    if (twice := (np.diff(game[order]) == 0) & (np.diff(trial[order]) == 0)).any():
        first, second = order[twice.argmax() :][:2]
        hint = (
            "" if "game" in used else " If trials restart with each game, name its `game` column."
        )
        raise table.fault(
            used["trial"],
            second,
            f"a duplicate: {subjects.names[subjects.codes[first]]!r} has that trial in "
            f"{table.place(first)} too. Remove one.{hint}",
            "trial",
        )
    return order, game


def _forced(table: DataTable, name: str | None, answered: Array) -> Array:
    if name is None:
        return np.zeros(len(table), bool)
    labels = table.labels(name)
    meanings = [_FORCED.get(text.lower(), -1) for text in labels.names]
    forced = np.array([*meanings, -1])[labels.codes]
    if (unclear := (forced < 0) & answered).any():
        problem = (
            "but it must say whether the choice was forced: 1 or 0, yes or no, forced or free."
        )
        raise table.fault(name, int(unclear.argmax()), problem, "forced")
    return forced == 1


def _games(events: Events, event: Array, game: Array, person: Array) -> Games:
    """Lay the sorted trials out with a column for each game."""
    _, begins, column = np.unique(game, return_index=True, return_inverse=True)
    position = np.arange(game.size) - begins[column]
    longest = position.max() + 1
    if np.bincount(person).max() > MAX_TRIALS or longest * begins.size > MAX_CELLS:
        raise InputError(
            f"The limits are {MAX_TRIALS:,} trials a person, and {MAX_CELLS:,} for the number of "
            "games times the length of the longest. Check `subject` and `game`.",
            "subject",
        )
    record = np.full((longest, begins.size), events.nothing, np.min_scalar_type(events.nothing))
    record[position, column] = event
    first = np.unique(person[begins], return_index=True)[1]
    return Games(events, record, np.append(first, begins.size))
