"""The observations that a test sees, and where they came from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from stopwise.arrays import Array
from stopwise.data.covariates import Covariate
from stopwise.data.selection import Account, Exclusion


@dataclass(frozen=True, eq=False)
class Sample:
    """The complete observations in order of collection."""

    values: Array = field(repr=False)
    """What the test sees, shaped (observations, columns), with the outcome last."""
    columns: tuple[str, ...]
    """The name of each column of `values`."""
    group: Array = field(repr=False)
    groups: tuple[str, ...]
    index: Array = field(repr=False)
    """Each observation's index into the table, or that of a participant's first row."""
    trials: Array = field(repr=False)
    """How many rows each observation summarises."""
    parts: Array = field(repr=False)
    """The columns of pairs or the cells of `within`, of which the outcome is a contrast."""
    part_names: tuple[str, ...] = ()
    subjects: tuple[str, ...] = field(default=(), repr=False)
    """The ID of each observation; empty without `subject`."""
    batch_ends: Array | None = field(default=None, repr=False)
    """With `count`, the numbers of observations at which a look can fall."""
    group_column: str | None = None
    order_column: str | None = None
    success: str | None = None
    left_out: int = 0
    """How many rows had a missing value."""
    account: Account = field(default_factory=Account)
    notes: tuple[str, ...] = ()
    covariates: tuple[Covariate, ...] = ()
    """The columns of `adjust`, from which all of `values` but the outcome were made."""

    @cached_property
    def rows(self) -> Array:
        """The data row of each observation, counted from 1."""
        return self.index + 1

    @property
    def sizes(self) -> Array:
        """The number of observations in each group."""
        return np.bincount(self.group, minlength=len(self.groups))

    @property
    def names(self) -> tuple[str, ...]:
        """What a hypothesis is about: the groups, or else the columns."""
        return self.groups or self.columns

    def take(self, which: Array) -> "Sample":
        """Return the observations that a mask or indices pick, before they have `subjects`."""
        arrays = ("values", "group", "index", "trials", "parts")
        return replace(self, **{name: getattr(self, name)[which] for name in arrays})

    def without(self, lost: Array, reason: str) -> "Sample":
        """Leave out the observations that the mask `lost` marks, and account for them."""
        if not lost.any():
            return self
        leave, stay = (tuple(compress(self.subjects, which)) for which in (lost, ~lost))
        exclusion = Exclusion(reason, int(self.trials[lost].sum()), leave)
        account = replace(self.account, exclusions=(*self.account.exclusions, exclusion))
        return replace(self.take(~lost), subjects=stay, account=account)

    def scores(self) -> dict[str, Array]:
        """Return a column for all that is known of the observations: who, where and what."""
        columns = [("data_row", self.rows)]
        if self.subjects:
            columns = [("subject", np.array(self.subjects, dtype=object)), ("rows", self.trials)]
        if self.groups:
            columns.append(("group", np.array(self.groups, dtype=object)[self.group]))
        columns += zip(self.part_names, self.parts.T, strict=True)
        columns += zip([*self.columns[:-1], "score"], self.values.T, strict=True)
        scores: dict[str, Array] = {}
        for name, column in reversed(columns):
            scores[f"{name} (column)" if name in scores else name] = column
        return dict(reversed(scores.items()))
