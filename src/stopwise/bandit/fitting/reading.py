"""From a table with a row for each trial to `Trials`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.task import MAX_ARMS
from stopwise.bandit.fitting.spec import TrialSpec
from stopwise.bandit.fitting.trials import Trials
from stopwise.data.cells import fold, is_number, quoted
from stopwise.data.reader import read_table
from stopwise.data.selection import Selection, subjects_of, summarised
from stopwise.data.table import DataTable, Labels
from stopwise.errors import InputError

MAX_FITTED_PEOPLE = 10_000
MAX_FITTED_GROUPS = 10
RARE = 0.02
_OPTIONAL = ("trial", "game", "forced", "group")
_USUAL = {"subject": ("subject", "subjID"), "outcome": ("outcome", "gain", "loss")}
"""The columns to look for if none is named. The later ones are those of hBayesDM's files."""
_FORCED = {"1": 1, "true": 1, "yes": 1, "forced": 1, "0": 0, "false": 0, "no": 0, "free": 0}
_NOT_TWICE = {
    "game": " If trials restart with each game, name its `game` column.",
    "within": " For two sessions of the same people, use `within`.",
}


def read_trials(data: object, spec: TrialSpec, start: float) -> Trials:
    """Return the usable trials of `data`, whose values begin each game at `start`."""
    reader = _Reader(*_read(data, spec), spec)
    groups, group, paired = reader.groups()
    choices = reader.table.labels(reader.columns["choice"], spec.arms).among(reader.kept)
    outcome = reader.outcomes(answered := choices.codes >= 0)
    (arms, arm), free = reader.arms(choices, outcome), reader.free(answered)
    if not (answered & free).any():
        raise InputError("Nobody made a free choice. Check `choice` and `forced`.", "forced")
    if np.ptp(seen := outcome[answered]) == 0:
        raise InputError(f"Every outcome is {seen[0]:g}: there is nothing to learn.", "outcome")

    arrival, sessions = reader.arrival(), 1 + paired
    player = sessions * arrival.argsort()[reader.subjects.codes] + paired * group
    order, game, trial = reader.order(player)
    rows = {"player": player, "game": game, "trial": trial, "row": reader.table.file_rows}
    rows |= {"arm": arm, "outcome": outcome, "free": free}
    own_group = np.zeros(sessions * arrival.size, int)
    own_group[player[order]] = group[order]
    trials = Trials(
        {name: values[order] for name, values in rows.items()},
        tuple(reader.subjects.names[code] for code in arrival.repeat(sessions)),
        own_group,
        reader.covariate()[arrival] if "covariate" in reader.columns else None,
        arms,
        groups,
        paired,
        spec.losses,
        start,
        reader.columns,
        [*reader.table.notes, *reader.left_out()],
    )
    return _usable(trials)


def _read(data: object, spec: TrialSpec) -> tuple[DataTable, dict[str, str]]:
    """Return the table, and the column (or sum of columns) that plays each role."""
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


class _Reader(Selection):
    """The rows that `where` keeps. Each method reads and checks what plays one role."""

    subjects: Labels

    def __init__(self, table: DataTable, columns: Mapping[str, str], spec: TrialSpec) -> None:
        self.table, self.columns, self.spec = table, columns, spec
        name = columns["subject"]
        by_file = subjects_of(table, name) if name == "file" and not table.has(name) else None
        super().__init__(table, by_file or table.ids(self._column(name, "subject")))
        if len(self.subjects.names) > MAX_FITTED_PEOPLE:
            raise InputError(
                f"There are over {MAX_FITTED_PEOPLE:,} people. Check `subject`.", "subject"
            )
        self.apply(spec.comparisons, [columns["choice"]])
        self._require("subject", self.subjects.codes >= 0)

    def _column(self, name: str, role: str) -> str:
        try:
            return self.table.name(name)
        except InputError as error:
            raise InputError(f"{error} Name the right one as `{role}`.", role) from None

    def _refuse(self, role: str, rows: Array, problem: str) -> None:
        if rows.any():
            raise self.table.fault(self.columns[role], int(rows.argmax()), problem, role)

    def _require(self, role: str, present: Array) -> None:
        what = {"trial": "number", "within": "session"}.get(role, role)
        self._refuse(role, self.kept & ~present, f"but every trial needs its {what}.")

    def _of_each(self, values: Array, summary: str) -> Array:
        return summarised(values, self.subjects.codes, len(self.subjects.names), summary)

    def left_out(self) -> Iterator[str]:
        for one in self.account.exclusions:
            if one.rows:
                people = f", and with them {quoted(one.participants)}" if one.participants else ""
                yield f"Left out {one.rows:,} rows ({one.reason}){people}."

    def groups(self) -> tuple[tuple[str, ...], Array, bool]:
        """Return the names of the groups or sessions, each row's, and whether they are sessions."""
        paired = "within" in self.columns
        for other in ("group", "covariate"):
            if paired and other in self.columns:
                fix = f"Pass `{other}=none`, and keep one group at a time with `where`."
                raise InputError(f"Sessions are compared without a {other}. {fix}", other)
        role, wanted = ("within", self.spec.sessions[1]) if paired else ("group", self.spec.groups)
        if not (name := self.columns.get(role)):
            if wanted:
                raise InputError("`groups` orders a column's values: name it in `group`.", role)
            return (), np.zeros(len(self.table), int), False
        labels = self.table.labels(name, wanted, analysed=False)
        self._require(role, labels.codes >= 0)
        present = np.unique(labels.codes[self.kept]).tolist()
        chosen = [labels.find(text, role if paired else "groups") for text in wanted] or present
        known = quoted(labels.only(present).names)
        if paired and len(chosen) != 2:
            problem = f"`within` needs two sessions, as {name}=A,B."
            raise InputError(f"{problem} There are {known}.", role)
        if not paired and sorted(chosen) != present:
            raise InputError(f"`groups` must name each group once: {known}.", "groups")
        if len(chosen) > MAX_FITTED_GROUPS:
            raise InputError(
                f"Column {name!r} has over {MAX_FITTED_GROUPS} groups. Check `group`.", role
            )
        group = self.leave_out_others(name, labels, chosen)
        counts = self._of_each(np.where(self.kept, group, np.nan), "nunique")
        several = not paired and bool(counts.max() > 1)
        if several and (len(chosen) != 2 or 1 in counts or "covariate" in self.columns):
            raise InputError(
                f"{self.subjects.names[counts.argmax()]!r} is in several groups of column "
                f"{name!r}. For two sessions of the same people, use `within={name}=A,B` in place "
                "of `group`. Otherwise give different people different names.",
                role,
            )
        return labels.only(chosen).names, group, paired or several

    def outcomes(self, answered: Array) -> Array:
        """Return one column, or the sum or difference of two."""
        table, terms = self.table, [(text := self.columns["outcome"], 1)]
        for sign in () if table.has(text) else re.finditer("[-+−]", text):
            first, second = text[: sign.start()].strip(), text[sign.end() :].strip()
            if table.has(first) and table.has(second):
                terms = [(first, 1), (second, 1 if sign[0] == "+" else -1)]
        problem = "although an arm was chosen. Fill it in, or empty the choice if there was none."
        if bare := [f"{self.columns['choice']}={x}" for x in self.spec.missing if "=" not in x]:
            problem += f" For a code of the choices only, use `missing={bare[0]}`."
        outcome = np.zeros(len(table))
        for name, weight in terms:
            values = table.measurements(self._column(name, "outcome"), answered)
            if (blind := np.isnan(values) & answered).any():
                raise table.fault(name, int(blind.argmax()), problem, "outcome")
            outcome += weight * values
        if len(terms) > 1 and not self.spec.outcome and (values > 0).any():
            ways = "`outcome=gain-loss` or `outcome=gain+loss`"
            raise InputError(f"Say how losses count: {ways}.", "outcome")
        return outcome

    def arms(self, choices: Labels, outcome: Array) -> tuple[tuple[str, ...], Array]:
        """Return the arms' names, and each row's arm; -1 is a missed response."""
        name, wanted, found = self.columns["choice"], self.spec.arms, sorted(choices.names)
        if wanted and not 2 <= len(set(wanted)) == len(wanted) <= MAX_ARMS:
            problem = f"`arms` must list 2 to {MAX_ARMS} arms by name, each once. The data have"
            raise InputError(f"{problem} {', '.join(map(repr, found[:MAX_ARMS]))}.", "arms")
        if not 2 <= len(names := wanted or found) <= MAX_ARMS:
            problem = f"A task needs 2 to {MAX_ARMS} different arms, and column {name!r} has"
            fix = "Check `choice`, or list every arm in `arms`."
            raise InputError(f"{problem} {len(names):,}. {fix}", "choice")
        arm_of = {choices.get(text): arm for arm, text in enumerate(names)}
        doubtful = [] if wanted else _doubtful(choices, outcome)
        for code, text in enumerate(choices.names):
            if code not in arm_of or text in doubtful:
                doubt = "may not be an arm" if code in arm_of else "is an unknown arm"
                fix = f"use `missing={name}={text}` if it marks no response"
                problem = f"which {doubt}. Correct it, {fix}, or list every arm in `arms`."
                raise self.table.fault(name, choices.first_row(code), problem, "arms")
        arm = np.array([*(arm_of[code] for code in range(len(found))), -1])[choices.codes]
        return tuple(text.removesuffix(".0") if is_number(text) else text for text in names), arm

    def free(self, answered: Array) -> Array:
        if "forced" not in self.columns:
            return np.ones(len(self.table), bool)
        labels = self.table.ids(self.columns["forced"])
        forced = labels.scored(lambda x: _FORCED.get(re.sub(r"[.,]0+$", "", x.lower()), np.nan))
        problem = "whether the choice was forced: 1 or 0, yes or no, forced or free"
        self._refuse("forced", np.isnan(forced) & answered, f"but it must say {problem}.")
        return forced != 1

    def arrival(self) -> Array:
        """Return the people in the order of their first rows, or of the column of the order."""
        name = self.columns.get("order")
        ranks = self.table.ranks(name) if name else np.arange(len(self.table))
        self._require("order", ~np.isnan(ranks))
        return self._of_each(np.where(self.kept, ranks, np.nan), "min").argsort(kind="stable")

    def order(self, player: Array) -> tuple[Array, Array, Array]:
        """Return the kept rows by player, game and trial, and each row's game and trial."""
        table, columns, kept = self.table, self.columns, self.kept
        game, trial = player.astype(np.int64) * len(table), np.full(len(table), np.nan)
        if "game" in columns:
            game += (codes := table.ids(columns["game"]).codes)
            self._require("game", codes >= 0)
        if "trial" in columns:
            self._require("trial", ~np.isnan(trial := table.ranks(columns["trial"])))
        order = np.flatnonzero(kept)[np.lexsort((trial[kept], game[kept]))]
        if (twice := (np.diff(game[order]) == 0) & (np.diff(trial[order]) == 0)).any():
            first, second = order[twice.argmax() :][:2]
            hints = "".join(hint for role, hint in _NOT_TWICE.items() if role not in columns)
            problem = f"a duplicate: this person has that trial in {table.place(first)} too."
            raise table.fault(columns["trial"], second, f"{problem} Remove one.{hints}", "trial")
        return order, game, trial

    def covariate(self) -> Array:
        """Return each person's value, which any of their rows may hold; NaN if none does."""
        values = self.table.measurements(self.columns["covariate"], self.kept)
        own, codes = self._of_each(values, "first"), self.subjects.codes
        person = codes[(differs := abs(values - own[codes]) > 0).argmax()]
        had = f"{self.subjects.names[person]!r} had {own[person]:g}"
        self._refuse("covariate", differs, f"but {had}. Give each person one value.")
        return own


def _doubtful(choices: Labels, outcome: Array) -> list[str]:
    """Return the choices, beside two arms, that look like a slip or a code for no response.

    One such value would add an arm to every choice, and so change every estimate. It is rare, or
    negative, or the only one whose outcome never varies.
    """
    names = choices.names
    rare = compress(names, choices.counts < RARE * choices.counts.sum())
    negative = [text for text in names if text[0] in "-−" and is_number(text)]
    steady = [text for k, text in enumerate(names) if np.ptp(outcome[choices.codes == k]) == 0]
    return [*rare, *negative, *(steady if len(steady) == 1 else ())] if len(names) > 2 else []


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
