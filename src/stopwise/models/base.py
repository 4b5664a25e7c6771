"""What every model provides. `n` counts group 1 throughout."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, ClassVar, Literal, Self

import numpy as np

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.errors import InputError

MAX_SAMPLE = 1e9
"""The largest n of a single Bayes factor."""
MEAN_AND_SIGMA = MappingProxyType({"mean": 0.0, "sigma": 1.0})

Sizes = tuple[Any, ...]
"""The size of each group: whole numbers, floats or arrays, like the n that they follow from."""


@dataclass(frozen=True)
class Layout:
    """The raw data of a test: one row per observation."""

    kind: Literal["value", "difference", "predictors"] = "value"
    """One measured column; one column that is x - y; or predictors followed by the outcome."""
    columns: int = 1
    groups: int = 1
    binary: bool = False
    events: bool = False
    """Whether the values count events, and so can be added up but not averaged."""


class SamplingModel(ABC):
    """Draws raw data for an effect, and summarises them. Subclasses are frozen dataclasses."""

    possible_effects: tuple[float, float] = (-math.inf, math.inf)
    counts: ClassVar[tuple[str, ...]] = ("n", "n2")
    """The statistics that are whole numbers in real data."""
    skips_missing: ClassVar[bool] = False
    """Whether `summarise` leaves out rows with a NaN, so that many such studies take one call."""

    @property
    @abstractmethod
    def effect_name(self) -> str:
        """What the effect is called, such as "the rate"."""

    @property
    def nuisance(self) -> Mapping[str, float]:
        """The nuisance parameters that `draw` takes, with their usual values."""
        return {}

    @property
    def effect_range(self) -> tuple[float, float]:
        """The possible effects that the engines can take."""
        return self.possible_effects

    @property
    def layout(self) -> Layout:
        return Layout()

    @property
    @abstractmethod
    def min_n(self) -> int:
        """The smallest n that can give evidence."""

    def sizes(self, n: Numeric) -> Sizes:
        """Return the planned size of each group when group 1 has `n`."""
        return (n,) * self.layout.groups

    @abstractmethod
    def draw(
        self, rng: np.random.Generator, effect: Array, group: Array, **nuisance: Numeric
    ) -> Array:
        """Draw raw data, shaped (studies, rows, columns), for one `effect` per study.

        `group` holds each row's group, counted from 0. Rows are independent, so a study grows by
        drawing again with the same effect. Continuous noise comes from ``rng.standard_normal``,
        shaped (studies, rows, ...), so that a truth can swap in another law.
        """

    @abstractmethod
    def summarise(self, values: Array, group: Array, ends: Array) -> Statistics:
        """Return the statistics of the first `ends` rows of `values` (..., rows, columns).

        Each broadcasts to (..., len(ends)), and one is NaN where there is no evidence yet:
        too few rows, or no variance.
        """

    def cautions(self, values: Array, group: Array) -> Iterator[str]:
        """Yield a sentence for each assumption that one whole sample plainly breaks."""
        yield from ()

    def statistics_of_sample(self, values: Array, group: Array) -> Statistics | None:
        """Return the statistics of one whole sample, or None if it gives no evidence yet."""
        found = self.summarise(values, group, np.array([len(group)]))
        statistics = {key: np.ravel(x).tolist()[0] for key, x in found.items()}
        return statistics if np.isfinite(list(statistics.values())).all() else None


class SufficientModel(SamplingModel):
    """A model with a few sufficient statistics, which can be drawn without the raw data."""

    @abstractmethod
    def observed(self, effect: Numeric, n: Numeric) -> Statistics:
        """Return the statistics of a sample that shows exactly `effect`; `n` may be fractional."""

    @abstractmethod
    def advance(
        self, rng: np.random.Generator, effect: Array, state: Array | None, start: int, n: int
    ) -> tuple[Array, Statistics]:
        """Grow simulated studies from size `start` to `n` by drawing sufficient statistics.

        `state` has the studies on its last axis, and is None when `start` is 0. Returns the new
        state and the statistics at `n`.
        """

    def observed_effect(self, statistics: Statistics) -> Numeric:
        """Return the effect that a sample shows, the inverse of `observed`; NaN if unknown."""
        return math.nan

    def observed_effects(self, values: Array, group: Array, ends: Array) -> Array:
        """Return the observed effect after each of `ends` rows, as `summarise` takes them."""
        return where_defined(self.observed_effect, self.summarise(values, group, ends))

    def sizes_of(self, statistics: Statistics) -> tuple[int, ...]:
        """Return the size of each group in a sample."""
        first, *planned = self.sizes(statistics["n"])
        return first, *(statistics.get(f"n{j}", size) for j, size in enumerate(planned, 2))

    def continued(self, statistics: Statistics) -> Self:
        """Return the model in which a study goes on from one sample: this one, if that is on plan.

        Otherwise each group grows to its planned size, or keeps the larger one that it has, and
        n = 0 stands for the sample itself.
        """
        sizes = self.sizes_of(statistics)
        if sizes != self.sizes(sizes[0]):
            raise InputError(
                "This test can only be continued from groups of the planned sizes. Give `start` "
                "for the first n of each.",
                "start",
            )
        return self

    def resume(self, rng: np.random.Generator, effect: Array, statistics: Statistics) -> Array:
        """Draw the state for `advance` of studies that have reached one sample's `statistics`."""
        raise InputError("This test cannot be continued from its statistics.", "start")


class OneLookModel(SufficientModel):
    """A model of several statistics that can integrate for the law of the evidence at a fixed n."""

    @abstractmethod
    def chance_below(
        self, log_evidence: Callable[..., Array], levels: Array, n: int, effects: Array, order: int
    ) -> Array:
        """Return P(`log_evidence` ≤ level), shaped (effects, levels), by quadrature of `order`."""


@dataclass(frozen=True)
class TwoGroupModel(SufficientModel):
    """A model whose second group has `ratio` times the size of the first, rounded up."""

    ratio: float = 1
    at_least: tuple[int, ...] = field(default=(), kw_only=True)
    """The sizes from which a study goes on, if they are not the planned ones."""

    def sizes(self, n: Numeric) -> Sizes:
        second: Numeric = n
        if self.ratio != 1:
            # 1.1 · 50 is 55 whatever its last bit, and a fractional n keeps its fraction.
            whole = np.floor(n)
            second = np.ceil(self.ratio * whole * (1 - 1e-14)) + self.ratio * (n - whole)
            if np.asarray(n).dtype.kind in "iu":
                second = np.asarray(second, dtype=int)[()]
        if self.at_least:
            return np.maximum(n, self.at_least[0]), np.maximum(second, self.at_least[1])
        return n, second

    def continued(self, statistics: Statistics) -> Self:
        sizes = self.sizes_of(statistics)
        return self if sizes == self.sizes(sizes[0]) else replace(self, at_least=sizes)


def where_defined(f: Callable[[Statistics], Numeric], statistics: Statistics) -> Array:
    """Return f of those `statistics` from `summarise` that give evidence, and NaN elsewhere."""
    arrays = np.broadcast_arrays(*statistics.values())
    defined = np.logical_and.reduce([np.isfinite(array) for array in arrays])
    found = np.full(defined.shape, np.nan)
    if defined.any():
        found[defined] = f({key: x[defined] for key, x in zip(statistics, arrays, strict=True)})
    return found
