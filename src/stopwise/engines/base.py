"""What the engines share: a test, a rule and a start, from which they find outcomes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.boundaries import Boundaries
from stopwise.engines.outcomes import Outcomes
from stopwise.engines.state import State, looks_after
from stopwise.engines.truth import Truth, averaged, is_design_prior, plain_effects
from stopwise.errors import AccuracyError
from stopwise.evidence.measure import Measure, is_scalar
from stopwise.evidence.p_value import AnyTest
from stopwise.rule import SETTLED, Rule

TOLERANCE = 5e-6
"""Half of the promised error; the other half is left for integrating over a design prior."""
DRAWN_LOOKS = 300
LOOKS_AT_ONCE = 512
"""Boundaries are found for this many looks at a time, as studies reach them."""


@dataclass(frozen=True, eq=False)
class Engine(ABC):
    """Follows the studies of one design, from no data or from a `start`."""

    method: ClassVar[Literal["exact", "simulation"]]

    test: AnyTest
    rule: Rule
    start: State | None = None
    _boundaries: dict[int, Boundaries] = field(default_factory=dict, init=False, repr=False)

    @abstractmethod
    def each(self, truths: Sequence[Truth]) -> list[Outcomes]:
        """Return the outcomes under each truth: a row for a design prior, or for each effect."""

    @cached_property
    def looks(self) -> Array:
        return looks_after(self.test, self.rule, self.start)

    @cached_property
    def measure(self) -> Measure[Any]:
        """The test, with the group sizes that follow from the start."""
        return self.start.continuing(self.test)[0] if self.start else self.test

    @cached_property
    def origin(self) -> int:
        """The n that stands for the start in the model of `measure`."""
        return self.start.continuing(self.test)[1] if self.start else 0

    def boundaries(self, count: int) -> Boundaries | None:
        """Return the boundaries of the first `count` looks, if the test has a single statistic."""
        if not is_scalar(self.test):
            return None
        parts = [self.boundaries_from(first) for first in range(0, count, LOOKS_AT_ONCE)]
        return Boundaries.joined(parts, count)

    def boundaries_from(self, first: int) -> Boundaries:
        """Return the boundaries of the next `LOOKS_AT_ONCE` looks, which all runs share."""
        if first not in self._boundaries:
            looks = self.looks[first : first + LOOKS_AT_ONCE]
            self._boundaries[first] = Boundaries.of(self.measure, self.rule, looks)
        return self._boundaries[first]


@dataclass(frozen=True, eq=False)
class ExactEngine(Engine):
    """An engine for which many effects cost little more than one."""

    method = "exact"

    only_drawn: tuple[float, ...] = field(default=(), kw_only=True)
    """Effects that only a plot needs. They keep an open-ended rule going for `DRAWN_LOOKS`."""

    def is_settled(self, effects: Array, undecided: Array, looks_done: int) -> bool:
        """Tell whether an open-ended rule has been followed far enough for these `effects`."""
        if self.rule.last is not None:
            return False
        waiting = effects[undecided >= SETTLED].tolist()
        return {*waiting}.issubset(self.only_drawn if looks_done >= DRAWN_LOOKS else ())

    def in_halves(self, effects: Array) -> Outcomes:
        """Give the lower and the upper half of `effects`, which lie far apart, a run each."""
        # Halves that ended early at different looks could not be joined.
        run = replace(self, only_drawn=()) if self.only_drawn else self
        distinct, place = np.unique(effects, return_inverse=True)
        return Outcomes.joined([run(half) for half in np.array_split(distinct, 2)])[place]

    @abstractmethod
    def __call__(self, effects: Array) -> Outcomes:
        """Return the outcomes at each of `effects`."""

    def each(self, truths: Sequence[Truth]) -> list[Outcomes]:
        # All plain effects join the first run for the first design prior, if there is one.
        effects = np.concatenate([*map(plain_effects, truths)])
        by_prior = [
            averaged(self, self.test, prior, self.looks[-1], effects if i == 0 else effects[:0])
            for i, prior in enumerate(filter(is_design_prior, truths))
        ]
        plain, found = by_prior[0][1:] if by_prior else self(effects), []
        for truth in truths:
            if is_design_prior(truth):
                found.append(by_prior.pop(0)[:1])
            else:
                count = plain_effects(truth).size
                found.append(plain[:count])
                plain = plain[count:]
        return found


def out_of_reach(advice: str) -> AccuracyError:
    return AccuracyError(
        f"The exact engine could not get its error under {2 * TOLERANCE:g} for this design. "
        f"{advice}, or simulate it."
    )
