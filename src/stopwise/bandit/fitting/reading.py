"""From a table with a row for each trial to `Trials`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.task import MAX_ARMS
from stopwise.bandit.fitting.spec import TrialSpec
from stopwise.bandit.fitting.trials import Trials
from stopwise.data.categories import quoted
from stopwise.data.cells import fold, is_number
from stopwise.data.reader import read_table
from stopwise.data.selection import Selection
from stopwise.data.table import DataTable, Labels
from stopwise.errors import InputError

MAX_PEOPLE = 10_000
MAX_GROUPS = 10
RARE = 0.02
_OPTIONAL = ("trial", "game", "forced", "group")
_FIRST = ("subject", "choice", "outcome")
_USUAL = {"subject": ("subject", "subjID"), "outcome": ("outcome", "gain", "loss")}
"""The columns to look for if none is named. The later ones are those of hBayesDM's files."""
_FORCED = {"1": 1, "true": 1, "yes": 1, "forced": 1, "0": 0, "false": 0, "no": 0, "free": 0}


def read_trials(data: object, spec: TrialSpec, start: float) -> Trials:
    """Return the usable trials of `data`, whose values begin each game at `start`."""
    table, used = _read(data, spec)
    subjects = _subjects(table, used["subject"])
    selection = Selection(table, subjects)
    selection.apply(spec.comparisons, [used["choice"]])
    _require(table, used["subject"], subjects.codes >= 0, selection.kept, "subject")
    names, group, paired = _groups(selection, subjects, used, spec)
    kept = selection.kept

    choices = table.labels(used["choice"], spec.arms)
    answered = kept & (choices.codes >= 0)
    outcome = _outcomes(table, used, answered, spec)
    arms, arm = _arms(table, used["choice"], choices, spec.arms, outcome, kept)
    free = ~_forced(table, used.get("forced"), answered)
    if not (answered & free).any():
        raise InputError("Nobody made a free choice. Check `choice` and `forced`.", "forced")
    if np.ptp(outcome[answered]) == 0:
        first = outcome[answered][0]
        raise InputError(f"Every outcome is {first:g}: there is nothing to learn.", "outcome")

    arrival, sessions = _arrival(table, used.get("order"), subjects, kept), 1 + paired
    player = sessions * arrival.argsort()[subjects.codes] + paired * group
    order, game, trial = _order(table, used, player, kept)
    rows = {"player": player, "game": game, "arm": arm, "outcome": outcome, "free": free}
    rows |= {"row": table.file_rows, "trial": trial}
    own_group = np.zeros(sessions * arrival.size, int)
    own_group[player[kept]] = group[kept]
    covariate = None
    if "covariate" in used:
        covariate = _covariate(table, used["covariate"], subjects, kept)[arrival]
    notes = [
        f"Left out {one.rows:,} rows ({one.reason})"
        + (f", and with them {quoted(one.participants)}." if one.participants else ".")
        for one in selection.account.exclusions
        if one.rows
    ]
    trials = Trials(
        {name: values[order] for name, values in rows.items()},
        tuple(subjects.names[code] for code in arrival.repeat(sessions)),
        own_group,
        covariate,
        arms,
        names,
        paired,
        spec.losses,
        start,
        used,
        [*table.notes, *notes],
    )
    return _usable(trials)


def _read(data: object, spec: TrialSpec) -> tuple[DataTable, dict[str, str]]:
    """Return the table, and the column (or sum of columns) that plays each role."""
    roles = ("subject", *_OPTIONAL, "covariate", "order")
    given = {role: getattr(spec, role) for role in roles} | {"within": spec.sessions[0]}
    named = {role: str(x) for role, x in given.items() if x is not None and x != "none"}
    named["choice"] = spec.choice or "choice"
    by_file = named.get("subject") == "file"
    required = {role: name for role, name in named.items() if not (by_file and role == "subject")}
    optional = {k: _USUAL.get(k, k) for k in (*_USUAL, *_OPTIONAL) if getattr(spec, k) is None}
    table = read_table(
        data,
        required | {"where": [one.column for one in spec.comparisons if one.column]},
        optional=optional,
        reading=spec,
        also=lambda name: bool(name) and fold(name) in fold(spec.outcome or ""),
    )
    used = {"subject": "file"} if by_file else {}
    used |= {role: table.name(name) for role, name in required.items()}
    if "subject" not in used:
        used["subject"] = _column(
            table, next(filter(table.has, _USUAL["subject"]), "subject"), "subject"
        )
    used["outcome"] = spec.outcome or "outcome"
    if not (spec.outcome or table.has("outcome")) and table.has("gain") and table.has("loss"):
        used["outcome"] = "gain+loss"
    if table.has(used["outcome"]):
        used["outcome"] = table.name(used["outcome"])
    for role in _OPTIONAL:
        if role in optional and table.has(role) and table.name(role) not in used.values():
            used[role] = table.name(role)
    for role, name in used.items():
        if (first := next(r for r in used if used[r] == name)) != role:
            raise InputError(f"`{first}` and `{role}` both name the column {name!r}.", role)
    return table, dict(sorted(used.items(), key=lambda x: (*_FIRST, x[0]).index(x[0])))


def _column(table: DataTable, name: str, role: str) -> str:
    try:
        return table.name(name)
    except InputError as error:
        raise InputError(f"{error} Name the right one as `{role}`.", role) from None


def _require(table: DataTable, name: str, present: Array, kept: Array, role: str) -> None:
    if (absent := kept & ~present).any():
        raise table.fault(name, int(absent.argmax()), f"but every trial needs its {role}.", role)


def _subjects(table: DataTable, name: str) -> Labels:
    if name == "file" and not table.has(name):
        if not table.files:
            raise InputError("`subject` can be file only when the data are files.", "subject")
        subjects = Labels(table.file, tuple(PurePath(path).name for path in table.files))
    else:
        subjects = table.ids(name)
    if len(subjects.names) > MAX_PEOPLE:
        raise InputError(f"There are over {MAX_PEOPLE:,} people. Check `subject`.", "subject")
    return subjects


def _groups(
    selection: Selection, subjects: Labels, used: Mapping[str, str], spec: TrialSpec
) -> tuple[tuple[str, ...], Array, bool]:
    """Return the names of the groups or sessions, each row's, and whether they are sessions."""
    table, paired = selection.table, "within" in used
    if paired and used.keys() & {"group", "covariate"}:
        other = "group" if "group" in used else "covariate"
        raise InputError(
            f"Sessions are compared without a {other}. Pass `{other}=none`, and keep one group at "
            "a time with `where`.",
            other,
        )
    role, wanted = ("within", spec.sessions[1]) if paired else ("group", spec.groups)
    if role not in used:
        if wanted:
            raise InputError("`groups` orders the values of a column: name it in `group`.", "group")
        return (), np.zeros(len(table), int), False
    name = used[role]
    labels = table.labels(name, wanted, analysed=False)
    _require(table, name, labels.codes >= 0, selection.kept, "session" if paired else role)
    present = np.unique(labels.codes[selection.kept]).tolist()
    chosen = [labels.find(text, role if paired else "groups") for text in wanted] or present
    known = quoted([labels.names[code] for code in present])
    if paired and len(chosen) != 2:
        raise InputError(f"`within` needs two sessions, as {name}=A,B. There are {known}.", role)
    if not paired and sorted(chosen) != present:
        raise InputError(f"`groups` must name each group once: {known}.", "groups")
    if len(chosen) > MAX_GROUPS:
        raise InputError(f"Column {name!r} has over {MAX_GROUPS} groups. Check `group`.", "group")
    group, kept = selection.leave_out_others(name, labels, chosen), selection.kept
    member = np.zeros((len(subjects.names), len(chosen)), bool)
    member[subjects.codes[kept], group[kept]] = True
    counts = member.sum(axis=1)
    if not paired and counts.max() > 1:
        if len(chosen) != 2 or 1 in counts or "covariate" in used:
            raise InputError(
                f"{subjects.names[counts.argmax()]!r} is in several groups of column {name!r}. For "
                f"two sessions of the same people, use `within={name}=A,B` in place of `group`. "
                "Otherwise give different people different names.",
                "group",
            )
        paired = True
    return tuple(labels.names[code] for code in chosen), group, paired


def _outcomes(table: DataTable, used: Mapping[str, str], answered: Array, spec: TrialSpec) -> Array:
    """Return one column, or the sum or difference of two."""
    text = used["outcome"]
    terms = [(text, 1)]
    for sign in () if table.has(text) else re.finditer("[-+−]", text):
        first, second = text[: sign.start()].strip(), text[sign.end() :].strip()
        if table.has(first) and table.has(second):
            terms = [(first, 1), (second, 1 if sign[0] == "+" else -1)]
    outcome = np.zeros(len(table))
    for name, weight in terms:
        values = table.measurements(_column(table, name, "outcome"), answered)
        if (blind := np.isnan(values) & answered).any():
            problem = (
                "although an arm was chosen. Fill it in, or empty the choice if there was none."
            )
            if bare := [code for code in spec.missing if "=" not in code]:
                problem += (
                    f" For a code of the choices only, use `missing={used['choice']}={bare[0]}`."
                )
            raise table.fault(name, int(blind.argmax()), problem, "outcome")
        outcome += weight * values
    if len(terms) > 1 and not spec.outcome and (values > 0).any():
        raise InputError(
            "Say how losses count: `outcome=gain-loss` or `outcome=gain+loss`.", "outcome"
        )
    return outcome


def _arms(
    table: DataTable, name: str, labels: Labels, wanted: Sequence[str], outcome: Array, kept: Array
) -> tuple[tuple[str, ...], Array]:
    """Return the arms' names, and each row's arm; -1 is a missed response."""
    codes = np.where(kept, labels.codes, -1)
    present = np.unique(codes[codes >= 0]).tolist()
    found = sorted(labels.names[code] for code in present)
    names = tuple(wanted or found)
    if len(set(names)) < len(names) or not 2 <= len(names) <= MAX_ARMS:
        problem = (
            f"`arms` must list 2 to {MAX_ARMS} arms by name, each once. The data have "
            f"{', '.join(map(repr, found[:MAX_ARMS]))}."
            if wanted
            else f"A task needs 2 to {MAX_ARMS} different arms, and column {name!r} has "
            f"{len(names):,}. Check `choice`, or list every arm in `arms`."
        )
        raise InputError(problem, "arms" if wanted else "choice")
    arm_of = {labels.get(text): arm for arm, text in enumerate(names)}
    doubtful = []
    if len(names) > 2 and not wanted:
        doubtful = _doubtful({labels.names[code]: outcome[codes == code] for code in present})
    for code in present:
        if code not in arm_of or labels.names[code] in doubtful:
            problem = "which may not be an arm." if code in arm_of else "which is an unknown arm."
            fix = (
                f"Correct it, use `missing={name}={labels.names[code]}` if it marks no response, "
                "or list every arm in `arms`."
            )
            raise table.fault(name, int(np.argmax(codes == code)), f"{problem} {fix}", "arms")
    arm = np.array([*(arm_of.get(code, -1) for code in range(len(labels.names))), -1])[codes]
    return tuple(text.removesuffix(".0") if is_number(text) else text for text in names), arm


def _doubtful(outcomes: Mapping[str, Array]) -> list[str]:
    """Return the choices that look like a slip, or like a code for no response.

    One such value would add an arm to every choice, and so change every estimate. It is rare, or
    negative, or the only one whose outcome never varies.
    """
    steady = [text for text, x in outcomes.items() if np.ptp(x) == 0]
    return [
        text
        for text, own in outcomes.items()
        if own.size < RARE * sum(x.size for x in outcomes.values())
        or (text[0] in "-−" and is_number(text))
        or steady == [text]
    ]


def _forced(table: DataTable, name: str | None, answered: Array) -> Array:
    if name is None:
        return np.zeros(len(table), bool)
    labels = table.labels(name, analysed=False)
    meanings = [_FORCED.get(re.sub(r"[.,]0+$", "", text.lower()), -1) for text in labels.names]
    forced = np.array([*meanings, -1])[labels.codes]
    if (unclear := (forced < 0) & answered).any():
        problem = (
            "but it must say whether the choice was forced: 1 or 0, yes or no, forced or free."
        )
        raise table.fault(name, int(unclear.argmax()), problem, "forced")
    return forced == 1


def _arrival(table: DataTable, name: str | None, subjects: Labels, kept: Array) -> Array:
    """Return the people in the order of their first rows, or of the column `name`."""
    first = np.full(len(subjects.names), np.inf)
    ranks = np.arange(len(table)) if name is None else table.ranks(name)
    _require(table, name or "", ~np.isnan(ranks), kept, "order")
    np.minimum.at(first, subjects.codes[kept], ranks[kept])
    return first.argsort(kind="stable")


def _order(
    table: DataTable, used: Mapping[str, str], player: Array, kept: Array
) -> tuple[Array, Array, Array]:
    """Return the kept rows by player, game and trial, and each row's game and trial."""
    game, trial = player.astype(np.int64) * len(table), np.arange(len(table), dtype=float)
    if "game" in used:
        codes = table.ids(used["game"]).codes
        _require(table, used["game"], codes >= 0, kept, "game")
        game += codes
    if "trial" in used:
        trial = table.ranks(used["trial"])
        _require(table, used["trial"], ~np.isnan(trial), kept, "number")
    order = np.flatnonzero(kept)[np.lexsort((trial[kept], game[kept]))]
    if (twice := (np.diff(game[order]) == 0) & (np.diff(trial[order]) == 0)).any():
        first, second = order[twice.argmax() :][:2]
        hint = (
            "" if "game" in used else " If trials restart with each game, name its `game` column."
        )
        hint += " For two sessions of the same people, use `within`." * ("within" not in used)
        problem = f"a duplicate: this person has that trial in {table.place(first)} too."
        raise table.fault(used["trial"], second, f"{problem} Remove one.{hint}", "trial")
    return order, game, trial if "trial" in used else np.full(len(table), np.nan)


def _covariate(table: DataTable, name: str, subjects: Labels, kept: Array) -> Array:
    """Return each person's value, which any of their rows may hold; NaN if none does."""
    values, found = table.measurements(name, kept), np.full(len(subjects.names), np.nan)
    given = np.flatnonzero(~np.isnan(values))
    found[subjects.codes[given[::-1]]] = values[given[::-1]]
    if (other := given[values[given] != found[subjects.codes[given]]]).size:
        person = subjects.codes[other[0]]
        problem = (
            f"but {subjects.names[person]!r} had {found[person]:g}. Give each person one value."
        )
        raise table.fault(name, int(other[0]), problem, "covariate")
    return found


def _usable(trials: Trials) -> Trials:
    """Leave out those who made no free choice, or lack a session or the covariate."""
    played = trials.choices > 0
    present = played | (np.bincount(trials.rows["player"], minlength=played.size) > 0)
    usable, problem = played, "made no free choice"
    if trials.paired:
        usable, problem = played.reshape(-1, 2).all(axis=1).repeat(2), "lack a session"
    if trials.covariate is not None and np.isnan(trials.covariate[played]).any():
        usable = played & ~np.isnan(trials.covariate)
        problem = "lack the covariate" + " or a free choice" * (present != played).any()
    left = list(dict.fromkeys(trials.subjects[k] for k in np.flatnonzero(present & ~usable)))
    if not usable.any():
        raise InputError(f"All {len(left):,} people {problem}.", "data")
    if empty := [x for k, x in enumerate(trials.groups) if k not in trials.group[usable]]:
        raise InputError(f"All people in group {empty[0]!r} {problem}.", "group")
    note = [f"Left out {len(left):,} who {problem}: {quoted(left)}."] if left else []
    return replace(trials.of(usable), notes=[*trials.notes, *note])
