"""The one result type of every engine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import numbers
from stopwise.evidence.test import Test
from stopwise.presentable import Presentable
from stopwise.rule import SETTLED, Rule

if TYPE_CHECKING:
    from stopwise.engines.boundaries import Boundaries

_STEPS = [1.5, 2, 3, 4.5, 6, 10, 20, 30, 100, 1000]
BF_EDGES = np.array([0, *(1 / np.array(_STEPS[::-1])), 1, *_STEPS, np.inf])
"""The edges, in BF10, of the bins of `DesignResult.undecided`."""
LOG_BF_CUTS = np.log(BF_EDGES[1:-1])


@dataclass(frozen=True)
class Outcomes:
    """What an engine finds, with one row per effect."""

    stop_h1: Array
    """Shaped (effects, looks), like `stop_h0`. The looks end early if nothing is left."""
    stop_h0: Array
    undecided: Array
    """Shaped (effects, bins of `BF_EDGES`)."""
    error: Array

    def __iter__(self) -> Iterator[Array]:
        return iter((self.stop_h1, self.stop_h0, self.undecided, self.error))

    def rows(self, start: int, stop: int | None = None) -> "Outcomes":
        return Outcomes(*(part[start:stop] for part in self))

    def mixed(self, weights: Array, error: float) -> "Outcomes":
        """Return the weighted sum of the first rows as one row, with a further `error`."""
        *parts, errors = (weights[None] @ part for part in self.rows(0, weights.size))
        return Outcomes(parts[0], parts[1], parts[2], errors + error)

    def padded(self, looks: int) -> "Outcomes":
        """Return the same outcomes with empty looks added, up to this many."""
        more = (0, 0), (0, looks - self.stop_h1.shape[1])
        return replace(self, stop_h1=np.pad(self.stop_h1, more), stop_h0=np.pad(self.stop_h0, more))

    @staticmethod
    def joined(many: "Sequence[Outcomes]") -> "Outcomes":
        """Return the rows of all of these."""
        looks = max(one.stop_h1.shape[1] for one in many)
        return Outcomes(
            *map(np.concatenate, zip(*(one.padded(looks) for one in many), strict=True))
        )


Engine = Callable[[Array], Outcomes]


def in_halves(engine: Engine, effects: Array) -> Outcomes:
    """Give the lower and the upper half of `effects`, which lie far apart, a run each."""
    distinct, place = np.unique(effects, return_inverse=True)
    found = Outcomes.joined([engine(half) for half in np.array_split(distinct, 2)])
    return Outcomes(*(part[place] for part in found))


@dataclass(frozen=True, eq=False)
class DesignResult(Presentable):
    """How a test and a rule behave under a truth. Fields take the shape of `effect`."""

    view = "design"

    test: Test
    rule: Rule
    effect: Any
    """The truth as it was given: a number, an array of numbers or a design prior."""
    looks: Array = field(repr=False)
    """The n of each look, up to the last one or the horizon."""
    stop_h1: Array = field(repr=False)
    """The probability of stopping for H1 at each look, on the last axis."""
    stop_h0: Array = field(repr=False)
    undecided: Array = field(repr=False)
    """The probability of ending undecided with BF10 in each bin of `bf_edges`."""
    error: Any
    """The numerical error of each probability if exact; the largest standard error if not."""
    method: Literal["exact", "simulation"]
    studies: int | None = None
    seed: int | None = None
    workers: int | None = field(default=None, repr=False)
    scheduler: str | None = field(default=None, repr=False)
    data: Any = None
    """How a simulation drew raw data, if not as the test assumes."""
    smallest_effect: float | None = None

    bf_edges = BF_EDGES

    @property
    def p_h1(self) -> Any:
        """The probability of stopping for H1."""
        return _total(self.stop_h1)

    @property
    def p_h0(self) -> Any:
        """The probability of stopping for H0."""
        return _total(self.stop_h0)

    @property
    def p_inconclusive(self) -> Any:
        """The probability of passing the last look, or the horizon, without a decision."""
        return _total(self.undecided)

    @cached_property
    def n_distribution(self) -> Array:
        """The probability of ending at each look, for whatever reason."""
        ending = self.stop_h1 + self.stop_h0
        ending[..., -1] += self.p_inconclusive
        return ending / ending.sum(axis=-1, keepdims=True)

    @property
    def expected_n(self) -> Any:
        """The mean n at the end of the study."""
        return self.n_distribution @ self.looks

    @property
    def expected_n_is_lower_bound(self) -> Any:
        """Whether an open-ended rule still had studies running at the horizon."""
        return (self.p_inconclusive > SETTLED) & (self.rule.last is None)

    def n_quantile(self, q: Any) -> Any:
        """Return the first look by which a share `q` of studies has ended; `q`'s axes are first."""
        shares, ended = np.asarray(numbers("q", q, 0, 1)), self.n_distribution.cumsum(axis=-1)
        first = [(ended >= share - 1e-12).argmax(axis=-1) for share in shares.flat]
        return self.looks[np.array(first, dtype=int).reshape(shares.shape + ended.shape[:-1])]

    @cached_property
    def at_small_effect(self) -> "DesignResult | None":
        """This design at `smallest_effect`, or the test's small effect, if it can stop for H0."""
        from stopwise.engines.design import design
        from stopwise.engines.simulation import simulate

        effect = self.test.small_effect if self.smallest_effect is None else self.smallest_effect
        if self.rule.h0 is None or effect is None:
            return None
        if (same := np.flatnonzero(np.ravel(self.effect) == effect)).size:
            index = np.unravel_index(same[0], np.shape(self.effect))
            parts = ("stop_h1", "stop_h0", "undecided", "error")
            return replace(self, effect=effect, **{k: getattr(self, k)[index] for k in parts})
        if self.method == "exact":
            return design(self.test, self.rule, effect)
        as_before = ("data", "studies", "seed", "workers", "scheduler")
        return simulate(self.test, self.rule, effect, **{k: getattr(self, k) for k in as_before})

    @cached_property
    def boundaries(self) -> "Boundaries | None":
        """The boundaries at each look, if the test has a single statistic."""
        from stopwise.engines.boundaries import boundaries_of

        return boundaries_of(self.test, self.rule, self.looks)


def _total(probabilities: Array) -> Any:
    return np.clip(probabilities.sum(axis=-1), 0, 1)
