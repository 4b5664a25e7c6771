"""Design analysis by simulation, in flat memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, pairwise, product
from typing import NamedTuple

import numpy as np

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.engines import parallel
from stopwise.engines.base import Engine
from stopwise.engines.boundaries import Boundaries, LevelSets, levels_reached, undecided_bins
from stopwise.engines.outcomes import BINS, LOG_BF_CUTS, STOP_INDEX, STOPS, Outcomes
from stopwise.engines.raw_data import RawData, Source
from stopwise.engines.studies import Rows, Studies
from stopwise.engines.truth import Truth, draw_effects, is_design_prior, plain_effects
from stopwise.errors import InputError, whole
from stopwise.models.base import SufficientModel
from stopwise.rule import CONTINUE, H1

SEED = 1
"""Searches simulate every rule on the same random numbers, and so are repeatable."""
STUDIES = 100_000
RAW_STUDIES = 10_000
"""The default where every observation is drawn."""
MAX_STUDIES = 1_000_000_000
"""Over all effects together."""
CHUNK = 50_000
MAX_STATE = 5_000_000
"""The most numbers in a chunk's sufficient statistics, which may hold a matrix for each study."""

Tally = tuple[Array, Array, float]
"""The cells in which studies ended, how many in each, and the observed effects at H1, summed."""


class Runs(NamedTuple):
    """How to simulate, where that is needed. `simulate` explains each."""

    studies: int | None = None
    seed: int | None = SEED
    workers: int | None = None
    scheduler: str | None = None


@dataclass(frozen=True, eq=False)
class Simulation(Engine):
    """The engine that serves every design.

    Each study ends in a cell: a stop at a look, or a bin of the undecided.
    """

    method = "simulation"

    runs: Runs = Runs()  # noqa: RUF009
    data: Source | None = None

    def __post_init__(self) -> None:
        if self.start and self.data:
            raise InputError(
                "A `start` gives the statistics only, and departures from the test's assumptions "
                "need all the data. Leave out one of the two.",
                "start",
            )

    @cached_property
    def studies(self) -> int:
        usual, given = RAW_STUDIES if self._rows else STUDIES, self.runs.studies
        return whole("studies", usual if given is None else given, 1, MAX_STUDIES)

    @cached_property
    def seed(self) -> int:
        return parallel.settle_seed(self.runs.seed)

    def each(self, truths: Sequence[Truth]) -> list[Outcomes]:
        groups = [[t] if is_design_prior(t) else plain_effects(t).tolist() for t in truths]
        found = self._outcomes([truth for group in groups for truth in group])
        return [found[a:b] for a, b in pairwise(accumulate(map(len, groups), initial=0))]

    def verdict(self, statistics: Statistics, look: int) -> Array:
        """Return the rule's verdicts on studies of the planned sizes, at the look of this index."""
        model = self.measure.model
        if self.all_boundaries:
            return self.all_boundaries.verdict(model.transformed(statistics), look)
        seen = model.observed_effect(statistics) if self.rule.uses_effect else None
        return self.rule.verdict(self.measure.log_evidence(**statistics), self.looks[look], seen)

    @cached_property
    def all_boundaries(self) -> Boundaries | None:
        return self.boundaries(self.looks.size)

    @cached_property
    def _rows(self) -> Rows | None:
        """The layout of a study, if its raw data must be drawn."""
        raw = self.data or not isinstance(self.test.model, SufficientModel)
        return Rows.planned(self.test, self.looks) if raw else None

    def _outcomes(self, truths: list[Truth]) -> Outcomes:
        looks, studies, rows = self.looks, self.studies, self._rows
        if studies * len(truths) > MAX_STUDIES:
            raise InputError(
                f"{studies:,} studies at each of {len(truths):,} effects pass the limit of "
                f"{MAX_STUDIES:,} in all. Lower `studies`.",
                "studies",
            )
        size = rows.chunk if rows else min(CHUNK, MAX_STATE // self.test.model.layout.columns**2)
        chunks = parallel.split(studies, size, self.seed, uses=len(truths))
        by_statistic = self.all_boundaries and not rows  # found once here, not by each worker
        bins = undecided_bins(self.measure, self.rule, looks[-1]) if by_statistic else None
        results = parallel.run(
            partial(self._tally, bins),
            list(product(truths, chunks)),
            workers=self.runs.workers,
            scheduler=self.runs.scheduler,
        )
        counts = np.zeros((len(truths), len(STOPS) * looks.size + BINS))
        observed = np.zeros(len(truths))
        for task, (cells, found, effects) in enumerate(results):
            counts[task // len(chunks), cells] += found
            observed[task // len(chunks)] += effects
        stops, undecided = counts[:, :-BINS].reshape(len(truths), -1, len(STOPS)), counts[:, -BINS:]
        for_h1, for_h0, gave_up = stops.sum(axis=1).T
        totals = np.array([for_h1, for_h0, gave_up, studies - for_h1 - for_h0])
        error = standard_error(totals, studies).max(axis=0)
        return Outcomes(stops / studies, undecided / studies, observed / studies, error)

    def _tally(self, bins: LevelSets | None, task: tuple[Truth, parallel.Chunk]) -> Tally:
        """Follow a chunk of studies; `bins` are those of the undecided, by the statistic."""
        truth, chunk = task
        rng = chunk.rng()
        effect = draw_effects(self.test, truth, rng, chunk.size)
        if self._rows:
            cells, observed = self._from_raw_data(rng, effect, self._rows), np.nan
        else:
            cells, observed = self._from_statistics(rng, effect, bins)
        return *np.unique(cells, return_counts=True), observed

    def _from_statistics(
        self, rng: np.random.Generator, effect: Array, bins: LevelSets | None
    ) -> tuple[Array, float]:
        model, start, cells, observed = self.measure.model, self.start, [], 0.0
        state = model.resume(rng, effect, dict(start.statistics)) if start else None
        for look, (then, n) in enumerate(pairwise([self.origin, *self.looks.tolist()])):
            state, statistics = model.advance(rng, effect, state, then, n)
            verdict = self.verdict(statistics, look)
            (running,) = (verdict == CONTINUE).nonzero()
            if (stopped := (verdict != CONTINUE).nonzero()[0]).size:
                cells.append(len(STOPS) * look + STOP_INDEX[verdict[stopped]])
                if (for_h1 := stopped[verdict[stopped] == H1]).size:
                    observed += np.sum(model.observed_effect(_some(statistics, for_h1)))
                effect, state = effect.take(running), state.take(running, axis=-1)
            if not effect.size:
                return np.concatenate(cells), observed
        last = _some(statistics, running)
        if bins:
            place = levels_reached(model.transformed(last), *bins)
        else:
            place = np.digitize(self.measure.log_evidence(**last), LOG_BF_CUTS)
        return np.concatenate([*cells, len(STOPS) * self.looks.size + place]), observed

    def _from_raw_data(self, rng: np.random.Generator, effect: Array, rows: Rows) -> Array:
        values = (self.data or RawData()).draw(self.test, rng, effect, rows.group)
        studies = Studies(self.test, rows, values)
        look, verdict = studies.follow(studies.judge(self.rule, self.all_boundaries))
        cells, undecided = len(STOPS) * look + STOP_INDEX[verdict], verdict == CONTINUE
        log_bf = studies.log_bf_at(np.flatnonzero(undecided), look[undecided])
        cells[undecided] = len(STOPS) * self.looks.size + np.digitize(log_bf, LOG_BF_CUTS)
        return cells


def standard_error(count: Numeric, total: Numeric) -> Array:
    """Return the standard error of a share, taken at (count + 1) / (total + 2).

    So it is about 1 / total, not 0, for an outcome that was never seen, and three of them cover
    what 95% confidence allows (the rule of three).
    """
    share = (count + 1) / (total + 2)
    return np.sqrt(share * (1 - share) / total)


def _some(statistics: Statistics, studies: Array) -> Statistics:
    return {key: x[studies] if np.ndim(x) else x for key, x in statistics.items()}
