"""Design analysis by simulation, in flat memory."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from stopwise.arrays import Array, Statistics
from stopwise.engines import parallel
from stopwise.engines.boundaries import Boundaries, boundaries_of, level_sets, levels_reached
from stopwise.engines.raw_data import RawData, Source, as_source
from stopwise.engines.result import LOG_BF_CUTS, DesignResult
from stopwise.engines.studies import Rows, Studies
from stopwise.engines.truth import (
    check_smallest_effect,
    check_truth,
    draw_effects,
    is_design_prior,
)
from stopwise.errors import InputError, whole
from stopwise.evidence.own import OwnTest, as_test
from stopwise.evidence.test import Test
from stopwise.evidence.variants import at_base_rate
from stopwise.models.own import Model
from stopwise.rule import CONTINUE, H0, Rule

STUDIES = 100_000
RAW_STUDIES = 10_000
"""The default where every observation is drawn."""
MAX_STUDIES = 1_000_000_000
"""Over all effects together."""
CHUNK = 50_000
MAX_STATE = 5_000_000
"""The most numbers in a chunk's sufficient statistics, which may hold a scatter matrix a study."""


def simulate(
    test: Test | Model,
    rule: Rule,
    effect: Any,
    *,
    base_rate: float | None = None,
    data: Any = None,
    studies: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    smallest_effect: float | None = None,
) -> DesignResult:
    """Estimate how `test` and `rule` behave under `effect` from `studies` simulated studies each.

    `effect` is a number, many numbers or a design prior. Studies grow by increments of their
    sufficient statistics (100,000 by default), unless `data` or a user's model draws every
    observation (10,000). `data` is a `RawData`, or a ``function(rng, effect, group)`` that
    returns one study's rows. `base_rate` and `smallest_effect` are as in `design`.

    The `seed`, which is drawn and recorded if not given, fixes the result at an effect whatever
    the other effects, the `workers` or the Dask `scheduler`.

    >>> from stopwise import TwoSampleT
    >>> result = simulate(TwoSampleT(), Rule(20, 100, step=20), 0.5, studies=10_000, seed=1)
    >>> round(float(result.error), 3)
    0.004
    """
    test = at_base_rate(as_test(test), base_rate)
    test.check_rule(rule)
    source = None if data is None else as_source(data)
    looks = rule.schedule()
    effect = check_truth(test, effect, looks)
    smallest_effect = check_smallest_effect(test, smallest_effect)
    given = np.asarray(effect, dtype=object)
    truths = given.ravel().tolist()
    raw = source is not None or isinstance(test, OwnTest)
    default = RAW_STUDIES if raw else STUDIES
    studies = _check_studies(default if studies is None else studies, len(truths))
    seed = parallel.settle_seed(seed)

    rows = Rows.planned(test, looks) if raw else None
    design = _Design.of(test, rule, looks)
    work = _FromRawData(design, rows, source or RawData()) if rows else _FromStatistics(design)
    size = rows.chunk if rows else min(CHUNK, MAX_STATE // test.model.layout.columns**2)
    chunks = parallel.split(studies, size, seed, uses=len(truths))
    tasks = list(product(truths, chunks))
    results = parallel.run(work, tasks, workers=workers, scheduler=scheduler)
    counts = np.zeros((len(truths), design.cells))
    for task, (cells, found) in enumerate(results):
        counts[task // len(chunks), cells] += found

    parts = np.split(counts.reshape(*given.shape, -1), [len(looks), 2 * len(looks)], axis=-1)
    error = np.max([standard_error(part.sum(axis=-1), studies) for part in parts], axis=0)
    stop_h1, stop_h0, undecided = (np.divide(part, studies, out=part) for part in parts)
    if rule.last is None and not undecided.any():
        looks = looks[: np.nonzero(stop_h1 + stop_h0)[-1].max() + 1]
    return DesignResult(
        test,
        rule,
        effect if is_design_prior(effect) else effect[()],
        looks,
        stop_h1[..., : len(looks)],
        stop_h0[..., : len(looks)],
        undecided,
        error,
        "simulation",
        studies=studies,
        seed=seed,
        data=source,
        workers=workers,
        scheduler=scheduler,
        smallest_effect=smallest_effect,
    )


def standard_error(count: Any, total: Any) -> Any:
    """Return the standard error of a share, taken at (count + 1) / (total + 2).

    So it is about 1 / total, not 0, for an outcome that was never seen, and three of them cover
    what 95% confidence allows (the rule of three).
    """
    share = (count + 1) / (total + 2)
    return np.sqrt(share * (1 - share) / total)


def _check_studies(studies: int, effects: int) -> int:
    studies = whole("studies", studies, 1, MAX_STUDIES)
    if studies * effects > MAX_STUDIES:
        raise InputError(
            f"{studies:,} studies at each of {effects:,} effects pass the limit of "
            f"{MAX_STUDIES:,} in all. Lower `studies`.",
            "studies",
        )
    return studies


@dataclass(frozen=True)
class _Design:
    """A study ends in one cell: H1 at some look, H0 at some look, or a bin of undecided ones."""

    test: Test
    rule: Rule
    looks: Array
    boundaries: Boundaries | None
    bins: tuple[Array, Array] | None
    """The positions at which the last look's Bayes factor passes the edges of the bins."""

    @classmethod
    def of(cls, test: Test, rule: Rule, looks: Array) -> "_Design":
        boundaries = boundaries_of(test, rule, looks)
        bins = level_sets(boundaries.test, looks[-1], LOG_BF_CUTS) if boundaries else None
        return cls(test, rule, looks, boundaries, bins)

    @property
    def cells(self) -> int:
        return 2 * len(self.looks) + len(LOG_BF_CUTS) + 1

    def effects(self, truth: Any, rng: np.random.Generator, size: int) -> Array:
        if isinstance(truth, float):
            return np.full(size, truth)
        return draw_effects(self.test, truth, rng, size)

    def verdict(self, statistics: Statistics, look: int) -> Array:
        if self.boundaries:
            return self.boundaries.verdict(self.boundaries.test.model.transformed(statistics), look)
        return self.rule.verdict(self.test.log_evidence(**statistics))

    def bin(self, statistics: Statistics) -> Array:
        if self.boundaries and self.bins:
            x = self.boundaries.test.model.transformed(statistics)
            return levels_reached(x, *self.bins)
        return np.digitize(self.test.log_evidence(**statistics), LOG_BF_CUTS)

    def tally(self, look: Array, verdict: Array, bins: Array) -> tuple[Array, Array]:
        """Return the cells that were reached, and how often; `bins` are of undecided studies."""
        stopped = (look + len(self.looks) * (verdict == H0))[verdict != CONTINUE]
        return np.unique(np.append(stopped, 2 * len(self.looks) + bins), return_counts=True)


@dataclass(frozen=True)
class _FromStatistics:
    design: _Design

    def __call__(self, task: tuple[Any, parallel.Chunk]) -> tuple[Array, Array]:
        design, (truth, chunk) = self.design, task
        rng = chunk.rng()
        effect = design.effects(truth, rng, chunk.size)
        state, start, looks, verdicts = None, 0, [], []
        for look, n in enumerate(design.looks.tolist()):
            state, statistics = design.test.model.advance(rng, effect, state, start, n)
            verdict = design.verdict(statistics, look)
            running, start = verdict == CONTINUE, n
            if not running.all():
                verdicts.append(verdict[~running])
                looks.append(np.full(len(verdicts[-1]), look))
                effect, state = effect[running], state.compress(running, axis=-1)
            if not effect.size:
                break
        none = np.empty(0, dtype=int)
        bins = design.bin(statistics)[running] if effect.size else none
        return design.tally(np.concatenate([none, *looks]), np.concatenate([none, *verdicts]), bins)


@dataclass(frozen=True)
class _FromRawData:
    design: _Design
    rows: Rows
    source: Source

    def __call__(self, task: tuple[Any, parallel.Chunk]) -> tuple[Array, Array]:
        design, (truth, chunk) = self.design, task
        rng = chunk.rng()
        effect = design.effects(truth, rng, chunk.size)
        values = self.source.draw(design.test, rng, effect, self.rows.group)
        studies = Studies(design.test, self.rows, values)
        look, verdict = studies.follow(studies.judge(design.rule, design.boundaries))
        undecided = np.flatnonzero(verdict == CONTINUE)
        log_bf = studies.log_bf_at(undecided, look[undecided])
        return design.tally(look, verdict, np.digitize(log_bf, LOG_BF_CUTS))
