"""Design analysis by simulation, in flat memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, Self

import numpy as np

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.engines import parallel
from stopwise.engines.base import Engine
from stopwise.engines.boundaries import Boundaries, level_sets, levels_reached
from stopwise.engines.outcomes import BINS, LOG_BF_CUTS, STOP_INDEX, STOPS, Outcomes
from stopwise.engines.raw_data import RawData, Source, as_source
from stopwise.engines.state import State
from stopwise.engines.studies import Rows, Studies
from stopwise.engines.truth import Truth, draw_effects, is_design_prior, plain_effects
from stopwise.errors import InputError, whole
from stopwise.evidence.measure import Measure
from stopwise.evidence.p_value import AnyTest
from stopwise.models.base import SufficientModel
from stopwise.rule import CONTINUE, H1, Rule

STUDIES = 100_000
RAW_STUDIES = 10_000
"""The default where every observation is drawn."""
MAX_STUDIES = 1_000_000_000
"""Over all effects together."""
CHUNK = 50_000
MAX_STATE = 5_000_000
"""The most numbers in a chunk's sufficient statistics, which may hold a matrix for each study."""

Task = tuple[Truth, parallel.Chunk]
Tally = tuple[Array, Array, float]
"""The cells in which studies ended, how many in each, and the observed effects at H1, summed."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Simulation(Engine):
    """The engine that serves every design. The fields are the arguments of `simulate`."""

    method = "simulation"

    data: Source | None
    studies: int
    seed: int
    workers: int | None
    scheduler: str | None

    @classmethod
    def of(
        cls,
        test: AnyTest,
        rule: Rule,
        start: State | None = None,
        data: object = None,
        studies: int | None = None,
        seed: int | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> Self:
        """Check the arguments, and fill in the defaults."""
        if start and data is not None:
            raise InputError(
                "A `start` gives the statistics only, and departures from the test's assumptions "
                "need all the data. Leave out one of the two.",
                "start",
            )
        usual = STUDIES if data is None and isinstance(test.model, SufficientModel) else RAW_STUDIES
        return cls(
            test,
            rule,
            start,
            data=None if data is None else as_source(data),
            studies=whole("studies", usual if studies is None else studies, 1, MAX_STUDIES),
            seed=parallel.settle_seed(seed),
            workers=workers,
            scheduler=scheduler,
        )

    def each(self, truths: Sequence[Truth]) -> list[Outcomes]:
        groups = [[t] if is_design_prior(t) else plain_effects(t).tolist() for t in truths]
        found, ends = self._outcomes([t for group in groups for t in group]), [0]
        ends += np.cumsum([len(group) for group in groups]).tolist()
        return [found[first:stop] for first, stop in pairwise(ends)]

    def _outcomes(self, truths: list[Truth]) -> Outcomes:
        test, looks, studies = self.test, self.looks, self.studies
        if studies * len(truths) > MAX_STUDIES:
            raise InputError(
                f"{studies:,} studies at each of {len(truths):,} effects pass the limit of "
                f"{MAX_STUDIES:,} in all. Lower `studies`.",
                "studies",
            )
        rows = (
            Rows.planned(test, looks)
            if self.data or not isinstance(test.model, SufficientModel)
            else None
        )
        boundaries = self.boundaries(looks.size)
        bins = level_sets(self.measure, looks[-1], LOG_BF_CUTS) if boundaries and not rows else None
        work = _Work(
            self.measure,
            self.rule,
            self.start,
            self.origin,
            looks,
            boundaries,
            bins,
            rows,
            self.data,
        )
        size = rows.chunk if rows else min(CHUNK, MAX_STATE // test.model.layout.columns**2)
        chunks = parallel.split(studies, size, self.seed, uses=len(truths))
        tasks = list(product(truths, chunks))
        results = parallel.run(work, tasks, workers=self.workers, scheduler=self.scheduler)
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


def standard_error(count: Numeric, total: Numeric) -> Array:
    """Return the standard error of a share, taken at (count + 1) / (total + 2).

    So it is about 1 / total, not 0, for an outcome that was never seen, and three of them cover
    what 95% confidence allows (the rule of three).
    """
    share = (count + 1) / (total + 2)
    return np.sqrt(share * (1 - share) / total)


@dataclass(frozen=True)
class _Work:
    """Follows a chunk of studies. Each ends in a cell: a stop at a look, or a bin of undecided."""

    test: Measure[Any]
    rule: Rule
    start: State | None
    origin: int
    looks: Array
    boundaries: Boundaries | None
    bins: tuple[Array, Array] | None
    """The transformed statistics at which the last Bayes factor passes the edges of the bins."""
    rows: Rows | None
    data: Source | None

    def __call__(self, task: Task) -> Tally:
        truth, chunk = task
        rng = chunk.rng()
        if is_design_prior(truth):
            effect = draw_effects(self.test, truth, rng, chunk.size)
        else:
            effect = np.full(chunk.size, truth)
        follow = self._from_raw_data if self.rows else self._from_statistics
        cells, observed = follow(rng, effect)
        return *np.unique(cells, return_counts=True), observed

    def _from_statistics(self, rng: np.random.Generator, effect: Array) -> tuple[Array, float]:
        model, start, cells, observed = self.test.model, self.start, [], 0.0
        state = model.resume(rng, effect, dict(start.statistics)) if start else None
        then = self.origin
        for look, n in enumerate(self.looks.tolist()):
            state, statistics = model.advance(rng, effect, state, then, n)
            if self.boundaries:
                verdict = self.boundaries.verdict(model.transformed(statistics), look)
            else:
                shown = model.observed_effect(statistics) if self.rule.uses_effect else None
                verdict = self.rule.verdict(self.test.log_evidence(**statistics), n, shown)
            running, then = verdict == CONTINUE, n
            if (stopped := np.flatnonzero(~running)).size:
                cells.append(len(STOPS) * look + STOP_INDEX[verdict[stopped]])
                for_h1 = _some(statistics, stopped[verdict[stopped] == H1])
                observed += np.sum(model.observed_effect(for_h1))
                effect, state = effect[running], state.compress(running, axis=-1)
            if not effect.size:
                return np.concatenate(cells), observed
        last = _some(statistics, running)
        if self.bins:
            bins = levels_reached(model.transformed(last), *self.bins)
        else:
            bins = np.digitize(self.test.log_evidence(**last), LOG_BF_CUTS)
        return np.concatenate([*cells, len(STOPS) * self.looks.size + bins]), observed

    def _from_raw_data(self, rng: np.random.Generator, effect: Array) -> tuple[Array, float]:
        assert self.rows
        values = (self.data or RawData()).draw(self.test, rng, effect, self.rows.group)
        studies = Studies(self.test, self.rows, values)
        look, verdict = studies.follow(studies.judge(self.rule, self.boundaries))
        cells, undecided = len(STOPS) * look + STOP_INDEX[verdict], verdict == CONTINUE
        log_bf = studies.log_bf_at(np.flatnonzero(undecided), look[undecided])
        cells[undecided] = len(STOPS) * self.looks.size + np.digitize(log_bf, LOG_BF_CUTS)
        return cells, np.nan


def _some(statistics: Statistics, studies: Array) -> Statistics:
    return {key: x[studies] if np.ndim(x) else x for key, x in statistics.items()}
