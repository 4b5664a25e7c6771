"""Simulated studies as raw data, followed from look to look."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.boundaries import Boundaries
from stopwise.errors import InputError
from stopwise.evidence.measure import Measure
from stopwise.evidence.p_value import AnyTest
from stopwise.rule import CONTINUE, Rule

MAX_VALUES = 2_000_000
"""The most raw numbers in one study, and in one chunk of studies."""
RAW_CHUNK = 1000

Judge = Callable[[Array, Array], Array]
"""Takes the indices of some studies and of some looks; returns a verdict for each pair."""


@dataclass(frozen=True)
class Rows:
    """The rows of a study in order of collection: each one's `group`, and where looks fall."""

    group: Array
    ends: Array
    chunk: int
    """How many such studies to hold at once."""

    @cached_property
    def looks(self) -> Array:
        """The n of each look."""
        return np.cumsum(self.group == 0)[self.ends - 1]

    @classmethod
    def planned(cls, test: AnyTest, looks: Array) -> Self:
        """Lay out rows so that the groups fill evenly and have their planned sizes at each look."""
        sizes = np.array(test.model.sizes(looks), dtype=int)
        values = int(sizes[:, -1].sum()) * test.model.layout.columns
        if values > MAX_VALUES:
            raise InputError(
                f"A study of n = {looks[-1]:,} has {values:,} raw values, and the limit is "
                f"{MAX_VALUES:,}. Give a smaller `n_max`.",
                "n_max",
            )
        # The k-th row of a group arrives at the (fractional) look at which the group reaches k.
        times = np.arange(len(looks) + 1)
        arrival = [np.interp(np.arange(size[-1]) + 0.5, [0, *size], times) for size in sizes]
        group = np.repeat(np.arange(len(sizes)), sizes[:, -1])
        order = np.argsort(np.concatenate(arrival), kind="stable")
        return cls(group[order], sizes.sum(axis=0), min(RAW_CHUNK, MAX_VALUES // values))


@dataclass(frozen=True)
class Studies:
    """Raw `values`, shaped (studies, rows, columns). A row with a NaN is missing."""

    test: Measure[Any]
    rows: Rows
    values: Array
    at_start: Array | None = None
    """Each study's log BF10 at a starting sample, on which later ones are then conditional."""

    @cached_property
    def _complete(self) -> bool:
        return not np.isnan(self.values).any()

    @property
    def _in_one_call(self) -> bool:
        return self._complete or self.test.model.skips_missing

    def _cut(self, studies: Array, looks: Array) -> tuple[Array, Array, Array]:
        ends = self.rows.ends[looks]
        return self.values[studies, : ends[-1]], self.rows.group[: ends[-1]], ends

    def log_bf(self, studies: Array, looks: Array) -> Array:
        """Return log BF10, shaped (studies, looks), and NaN where there is none yet."""
        log_bf = self._along(self.test.trajectory, studies, looks)
        return log_bf if self.at_start is None else log_bf - self.at_start[studies, None]

    def _along(
        self, trajectory: Callable[[Array, Array, Array], Array], studies: Array, looks: Array
    ) -> Array:
        """Return a quantity at each look, from the rows that are present."""
        values, group, ends = self._cut(studies, looks)
        if self._in_one_call:
            return trajectory(values, group, ends)
        found = np.full((len(studies), len(looks)), np.nan)
        for row, kept in enumerate(np.isnan(values).sum(axis=-1) == 0):
            counts = kept.cumsum()[ends - 1]
            if (some := counts > 0).any():
                found[row, some] = trajectory(values[row, kept], group[kept], counts[some])
        return found

    def log_bf_at(self, studies: Array, look: Array) -> Array:
        """Return each study's log BF10 at its own `look`, and 0 if it has none yet."""
        log_bf = np.empty(len(studies))
        for each in np.unique(look):
            log_bf[look == each] = self.log_bf(studies[look == each], np.array([each]))[:, 0]
        return np.nan_to_num(log_bf)

    def judge(self, rule: Rule, boundaries: Boundaries | None) -> Judge:
        """Return the verdicts of `rule`, read from its `boundaries` where they apply."""
        model, by_boundaries = self.test.model, boundaries if self._complete else None

        def verdicts(studies: Array, looks: Array) -> Array:
            if by_boundaries:
                statistics = model.summarise(*self._cut(studies, looks))
                return by_boundaries.verdict(model.transformed(statistics), looks)
            seen = self._along(model.observed_effects, studies, looks) if rule.uses_effect else None
            return rule.verdict(self.log_bf(studies, looks), self.rows.looks[looks], seen)

        return verdicts

    def follow(self, judge: Judge) -> tuple[Array, Array]:
        """Return the look at which each study ends, and its verdict there.

        Looks are judged in growing blocks, which wastes little on studies that stop early.
        """
        count = len(self.rows.ends)
        running = np.arange(len(self.values))
        look, verdict = np.full(running.size, count - 1), np.full(running.size, CONTINUE)
        first, least = 0, 4 if self._in_one_call else 40
        while first < count and running.size:
            block = np.arange(first, min(first + least + first // 2, count))
            verdicts = judge(running, block)
            earliest = (verdicts != CONTINUE).argmax(axis=1)
            verdict[running] = verdicts[np.arange(running.size), earliest]
            stops = verdict[running] != CONTINUE
            look[running[stops]] = block[earliest[stops]]
            running, first = running[~stops], block[-1] + 1
        return look, verdict
