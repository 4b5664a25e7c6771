"""From a table with a row for each trial to `Trials`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.task import MAX_ARMS
from stopwise.bandit.fitting.spec import TrialSpec
from stopwise.bandit.fitting.trials import Trials
from stopwise.data.categories import quoted
from stopwise.data.cells import fold, is_number
from stopwise.data.observations import summarised
from stopwise.data.reader import read_table
from stopwise.data.selection import Selection
from stopwise.data.table import DataTable, Labels
from stopwise.errors import InputError

MAX_PEOPLE = 10_000
MAX_GROUPS = 10
RARE = 0.02
_OPTIONAL = ("trial", "game", "forced", "group")
_USUAL = {"subject": ("subject", "subjID"), "outcome": ("outcome", "gain", "loss")}
"""The columns to look for if none is named. The later ones are those of hBayesDM's files."""
_FORCED = {"1": 1, "true": 1, "yes": 1, "forced": 1, "0": 0, "false": 0, "no": 0, "free": 0}

Columns = Mapping[str, str]
"""The column, or sum of columns, that plays each role."""


def read_trials(data: object, spec: TrialSpec, start: float) -> Trials:
    """Return the usable trials of `data`, whose values begin each game at `start`."""
    table, columns = _read(data, spec)
    subjects = _subjects(table, columns["subject"])
    selection = Selection(table, subjects)
    selection.apply(spec.comparisons, [columns["choice"]])
    _require(selection, columns, "subject", subjects.codes >= 0)
    groups, group, paired = _groups(selection, subjects, columns, spec)

    kept, choices = selection.kept, table.labels(columns["choice"], spec.arms)
    answered = kept & (choices.codes >= 0)
    outcome = _outcomes(table, columns, answered, spec)
    arms, arm = _arms(selection, columns["choice"], choices, spec.arms, outcome)
    free = ~_forced(table, columns.get("forced"), answered)
    if not (answered & free).any():
        raise InputError("Nobody made a free choice. Check `choice` and `forced`.", "forced")
    if np.ptp(seen := outcome[answered]) == 0:
        raise InputError(f"Every outcome is {seen[0]:g}: there is nothing to learn.", "outcome")

    arrival, sessions = _arrival(selection, subjects, columns), 1 + paired
    player = sessions * arrival.argsort()[subjects.codes] + paired * group
    order, game, trial = _order(selection, columns, player)
    rows = {"player": player, "game": game, "trial": trial, "row": table.file_rows}
    rows |= {"arm": arm, "outcome": outcome, "free": free}
    own_group = np.zeros(sessions * arrival.size, int)
    own_group[player[kept]] = group[kept]
    score = columns.get("covariate")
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
        _covariate(selection, subjects, score)[arrival] if score else None,
        arms,
        groups,
        paired,
        spec.losses,
        start,
        columns,
        [*table.notes, *notes],
    )
    return _usable(trials)


def _read(data: object, spec: TrialSpec) -> tuple[DataTable, Columns]:
    given = {role: getattr(spec, role) for role in ("subject", *_OPTIONAL, "covariate", "order")}
    given["within"] = spec.sessions[0]
    named = {role: str(x) for role, x in given.items() if x not in (None, "none")}
    named["choice"] = spec.choice or "choice"
    required = {role: name for role, name in named.items() if (role, name) != ("subject", "file")}
    optional = {k: _USUAL.get(k, k) for k in (*_USUAL, *_OPTIONAL) if getattr(spec, k) is None}
    table = read_table(
        data,
        required | {"where": [one.column for one in spec.comparisons if one.column]},
        optional=optional,
        reading=spec,
        also=lambda name: bool(name) and fold(name) in fold(spec.outcome or ""),
    )
    summed = not table.has("outcome") and table.has("gain") and table.has("loss")
    usual = {
        "subject": next(filter(table.has, _USUAL["subject"]), "subject"),
        "choice": "choice",
        "outcome": spec.outcome or ("gain+loss" if summed else "outcome"),
    }
    columns = {k: table.name(x) if table.has(x) else x for k, x in (usual | named).items()}
    for role in _OPTIONAL:
        if role in optional and table.has(role) and table.name(role) not in columns.values():
            columns[role] = table.name(role)
    roles: dict[str, str] = {}
    for role, name in columns.items():
        if roles.setdefault(name, role) != role:
            raise InputError(f"`{roles[name]}` and `{role}` both name the column {name!r}.", role)
    return table, columns


def _column(table: DataTable, name: str, role: str) -> str:
    try:
        return table.name(name)
    except InputError as error:
        raise InputError(f"{error} Name the right one as `{role}`.", role) from None


def _require(selection: Selection, columns: Columns, role: str, present: Array) -> None:
    if (absent := selection.kept & ~present).any():
        what = {"trial": "number", "within": "session"}.get(role, role)
        problem = f"but every trial needs its {what}."
        raise selection.table.fault(columns[role], int(absent.argmax()), problem, role)


def _subjects(table: DataTable, name: str) -> Labels:
    if name != "file" or table.has(name):
        subjects = table.ids(_column(table, name, "subject"))
    elif table.files:
        subjects = Labels(table.file, table.files)
    else:
        raise InputError("`subject` can be file only when the data are files.", "subject")
    if len(subjects.names) > MAX_PEOPLE:
        raise InputError(f"There are over {MAX_PEOPLE:,} people. Check `subject`.", "subject")
    return subjects


def _groups(
    selection: Selection, subjects: Labels, columns: Columns, spec: TrialSpec
) -> tuple[tuple[str, ...], Array, bool]:
    """Return the names of the groups or sessions, each row's, and whether they are sessions."""
    table, paired = selection.table, "within" in columns
    for other in ("group", "covariate"):
        if paired and other in columns:
            fix = f"Pass `{other}=none`, and keep one group at a time with `where`."
            raise InputError(f"Sessions are compared without a {other}. {fix}", other)
    role, wanted = ("within", spec.sessions[1]) if paired else ("group", spec.groups)
    if not (name := columns.get(role)):
        if wanted:
            raise InputError("`groups` orders the values of a column: name it in `group`.", "group")
        return (), np.zeros(len(table), int), False
    labels = table.labels(name, wanted, analysed=False)
    _require(selection, columns, role, labels.codes >= 0)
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
    several = not paired and bool(counts.max() > 1)
    if several and (len(chosen) != 2 or 1 in counts or "covariate" in columns):
        raise InputError(
            f"{subjects.names[counts.argmax()]!r} is in several groups of column {name!r}. For two "
            f"sessions of the same people, use `within={name}=A,B` in place of `group`. Otherwise "
            "give different people different names.",
            "group",
        )
    return tuple(labels.names[code] for code in chosen), group, paired or several


def _outcomes(table: DataTable, columns: Columns, answered: Array, spec: TrialSpec) -> Array:
    """Return one column, or the sum or difference of two."""
    terms = [(text := columns["outcome"], 1)]
    for sign in () if table.has(text) else re.finditer("[-+−]", text):
        first, second = text[: sign.start()].strip(), text[sign.end() :].strip()
        if table.has(first) and table.has(second):
            terms = [(first, 1), (second, 1 if sign[0] == "+" else -1)]
    outcome = np.zeros(len(table))
    for name, weight in terms:
        values = table.measurements(_column(table, name, "outcome"), answered)
        if (blind := np.isnan(values) & answered).any():
            problem = "although an arm was chosen."
            problem += " Fill it in, or empty the choice if there was none."
            if bare := [f"{columns['choice']}={code}" for code in spec.missing if "=" not in code]:
                problem += f" For a code of the choices only, use `missing={bare[0]}`."
            raise table.fault(name, int(blind.argmax()), problem, "outcome")
        outcome += weight * values
    if len(terms) > 1 and not spec.outcome and (values > 0).any():
        ways = "`outcome=gain-loss` or `outcome=gain+loss`"
        raise InputError(f"Say how losses count: {ways}.", "outcome")
    return outcome


def _arms(
    selection: Selection, name: str, labels: Labels, wanted: Sequence[str], outcome: Array
) -> tuple[tuple[str, ...], Array]:
    """Return the arms' names, and each row's arm; -1 is a missed response."""
    codes = np.where(selection.kept, labels.codes, -1)
    present = {labels.names[code]: code for code in np.unique(codes[codes >= 0]).tolist()}
    names = tuple(wanted or sorted(present))
    if wanted and not 2 <= len(set(names)) == len(names) <= MAX_ARMS:
        found = ", ".join(map(repr, sorted(present)[:MAX_ARMS]))
        problem = f"`arms` must list 2 to {MAX_ARMS} arms by name, each once."
        raise InputError(f"{problem} The data have {found}.", "arms")
    if not 2 <= len(names) <= MAX_ARMS:
        found = f"column {name!r} has {len(names):,}. Check `choice`, or list every arm in `arms`."
        raise InputError(f"A task needs 2 to {MAX_ARMS} different arms, and {found}", "choice")
    arm_of = {labels.get(text): arm for arm, text in enumerate(names)}
    doubtful = [] if wanted else _doubtful({k: outcome[codes == x] for k, x in present.items()})
    for text, code in present.items():
        if code not in arm_of or text in doubtful:
            problem = "which may not be an arm." if code in arm_of else "which is an unknown arm."
            problem += f" Correct it, use `missing={name}={text}` if it marks no response, or list "
            problem += "every arm in `arms`."
            raise selection.table.fault(name, int(np.argmax(codes == code)), problem, "arms")
    arm = np.array([*(arm_of.get(code, -1) for code in range(len(labels.names))), -1])[codes]
    return tuple(text.removesuffix(".0") if is_number(text) else text for text in names), arm


def _doubtful(outcomes: Mapping[str, Array]) -> list[str]:
    """Return the choices, beside two arms, that look like a slip or a code for no response.

    One such value would add an arm to every choice, and so change every estimate. It is rare, or
    negative, or the only one whose outcome never varies.
    """
    steady = [text for text, x in outcomes.items() if np.ptp(x) == 0]
    total = sum(x.size for x in outcomes.values())
    rare = [text for text, x in outcomes.items() if x.size < RARE * total]
    negative = [text for text in outcomes if text[0] in "-−" and is_number(text)]
    return [*rare, *negative, *(steady if len(steady) == 1 else ())] if len(outcomes) > 2 else []


def _forced(table: DataTable, name: str | None, answered: Array) -> Array:
    if name is None:
        return np.zeros(len(table), bool)
    labels = table.labels(name, analysed=False)
    meanings = [_FORCED.get(re.sub(r"[.,]0+$", "", text.lower()), -1) for text in labels.names]
    forced = np.array([*meanings, -1])[labels.codes]
    if (unclear := (forced < 0) & answered).any():
        problem = "but it must say whether the choice was forced: 1 or 0, yes or no, forced or free"
        raise table.fault(name, int(unclear.argmax()), f"{problem}.", "forced")
    return forced == 1


def _arrival(selection: Selection, subjects: Labels, columns: Columns) -> Array:
    """Return the people in the order of their first rows, or of the column of the order."""
    table = selection.table
    ranks = table.ranks(columns["order"]) if "order" in columns else np.arange(len(table))
    _require(selection, columns, "order", ~np.isnan(ranks))
    ranks = np.where(selection.kept, ranks, np.nan)
    return summarised(ranks, subjects.codes, len(subjects.names), "min").argsort(kind="stable")


def _order(selection: Selection, columns: Columns, player: Array) -> tuple[Array, Array, Array]:
    """Return the kept rows by player, game and trial, and each row's game and trial."""
    table, kept = selection.table, selection.kept
    game, trial = player.astype(np.int64) * len(table), np.full(len(table), np.nan)
    if "game" in columns:
        game += (codes := table.ids(columns["game"]).codes)
        _require(selection, columns, "game", codes >= 0)
    if "trial" in columns:
        _require(selection, columns, "trial", ~np.isnan(trial := table.ranks(columns["trial"])))
    order = np.flatnonzero(kept)[np.lexsort((trial[kept], game[kept]))]
    if (twice := (np.diff(game[order]) == 0) & (np.diff(trial[order]) == 0)).any():
        first, second = order[twice.argmax() :][:2]
        hints = {
            "game": " If trials restart with each game, name its `game` column.",
            "within": " For two sessions of the same people, use `within`.",
        }
        problem = f"a duplicate: this person has that trial in {table.place(first)} too."
        problem += " Remove one." + "".join(x for role, x in hints.items() if role not in columns)
        raise table.fault(columns["trial"], second, problem, "trial")
    return order, game, trial


def _covariate(selection: Selection, subjects: Labels, name: str) -> Array:
    """Return each person's value, which any of their rows may hold; NaN if none does."""
    values = selection.table.measurements(name, selection.kept)
    own = summarised(values, subjects.codes, len(subjects.names), "first")
    if (differs := abs(values - own[subjects.codes]) > 0).any():
        person = subjects.codes[row := int(differs.argmax())]
        problem = f"but {subjects.names[person]!r} had {own[person]:g}. Give each person one value."
        raise selection.table.fault(name, row, problem, "covariate")
    return own


def _usable(trials: Trials) -> Trials:
    """Leave out those who made no free choice, or lack a session or the covariate."""
    played, present = trials.choices > 0, trials.sizes > 0
    usable, problem = played, "made no free choice"
    if trials.paired:
        usable, problem = played.reshape(-1, 2).all(axis=1).repeat(2), "lack a session"
    if trials.covariate is not None and np.isnan(trials.covariate[played]).any():
        usable = played & ~np.isnan(trials.covariate)
        problem = "lack the covariate" + (" or a free choice" if (present != played).any() else "")
    left = list(dict.fromkeys(compress(trials.subjects, present & ~usable)))
    if not usable.any():
        raise InputError(f"All {len(left):,} people {problem}.", "data")
    if empty := [x for k, x in enumerate(trials.groups) if k not in trials.group[usable]]:
        raise InputError(f"All people in group {empty[0]!r} {problem}.", "group")
    note = [f"Left out {len(left):,} who {problem}: {quoted(left)}."] if left else []
    return replace(trials.of(usable), notes=[*trials.notes, *note])
