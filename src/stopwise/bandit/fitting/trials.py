"""The trials of real people, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.behaviour.games import Events, Games
from stopwise.bandit.behaviour.task import MAX_TRIALS
from stopwise.errors import InputError

MAX_PADDED_TRIALS = 50_000_000
"""The most games times the length of the longest."""


def places(keys: Array) -> Array:
    """Return each entry's place, from 0, among the entries that share its key. Keys rise."""
    return np.arange(keys.size) - keys.searchsorted(keys)


@dataclass(frozen=True, eq=False)
class Trials:
    """Players in order of arrival. A player is a person, or one of a person's two sessions."""

    rows: Mapping[str, Array] = field(repr=False)
    """Each trial's "player", "game" (rising over all players), "arm" (−1 if missed), "outcome",
    "free", and its "row" and "trial" as the data have them. Sorted by player, game and trial."""
    subjects: tuple[str, ...] = field(repr=False)
    group: Array = field(repr=False)
    """Each player's index into `groups`; 0 if there are none."""
    covariate: Array | None = field(repr=False)
    arms: tuple[str, ...]
    groups: tuple[str, ...]
    """The groups, or the sessions; empty if there are neither."""
    paired: bool
    """Whether players 2i and 2i + 1 are the sessions of one person."""
    losses: bool
    """Whether a higher outcome is worse."""
    start: float
    columns: Mapping[str, str]
    notes: Sequence[str]

    def of(self, players: Array) -> "Trials":
        """Return the trials of the `players` that this mask marks."""
        kept = players[self.rows["player"]]
        rows = {name: values[kept] for name, values in self.rows.items()}
        return replace(
            self,
            rows=rows | {"player": (players.cumsum() - 1)[rows["player"]]},
            subjects=tuple(compress(self.subjects, players)),
            group=self.group[players],
            covariate=None if self.covariate is None else self.covariate[players],
        )

    def first(self, n: int) -> "Trials":
        """Return the trials of the first `n` players of each group."""
        players = np.concatenate([members[:n] for members in self.members])
        return self.of(np.isin(np.arange(self.group.size), players))

    def _count(self, marked: Array | slice) -> Array:
        return np.bincount(self.rows["player"][marked], minlength=len(self.subjects))

    @property
    def sizes(self) -> Array:
        """Each player's number of trials."""
        return self._count(slice(None))

    @property
    def answered(self) -> Array:
        return self.rows["arm"] >= 0

    @property
    def choices(self) -> Array:
        """Each player's number of free choices."""
        return self._count(self.answered & self.rows["free"])

    @property
    def missed(self) -> Array:
        """Each player's number of trials without a response."""
        return self._count(~self.answered)

    @property
    def members(self) -> list[Array]:
        """The players of each group."""
        return [np.flatnonzero(self.group == k) for k in range(len(self.groups) or 1)]

    @property
    def unit(self) -> float:
        """Outcomes are divided by this: the largest in size, and negative if they are `losses`."""
        scale = float(abs(self.rows["outcome"][self.answered]).max()) or 1.0
        return -scale if self.losses else scale

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        """Where each answered trial lies in the record of `games`."""
        position = places(self.rows["game"][self.answered])
        return position, np.cumsum(position == 0) - 1

    @cached_property
    def games(self) -> Games:
        """The answered trials, with a column for each game."""
        rows = {name: values[self.answered] for name, values in self.rows.items()}
        position, column = self.cells
        shape = position.max() + 1, column.max() + 1
        if (
            np.bincount(rows["player"]).max() > MAX_TRIALS
            or shape[0] * shape[1] > MAX_PADDED_TRIALS
        ):
            raise InputError(
                f"The limits are {MAX_TRIALS:,} trials a person, and {MAX_PADDED_TRIALS:,} for "
                "the number of games times the length of the longest. Check `subject` and `game`.",
                "subject",
            )
        payoffs, payoff = np.unique(rows["outcome"], return_inverse=True)
        events = Events.listing(len(self.arms), payoffs / self.unit, self.start / abs(self.unit))
        record = np.full(shape, events.nothing, np.min_scalar_type(events.nothing))
        record[self.cells] = (rows["free"] * events.arms + rows["arm"]) * payoffs.size + payoff
        first = rows["player"][position == 0].searchsorted(np.arange(len(self.subjects) + 1))
        return Games(events, record, first)
