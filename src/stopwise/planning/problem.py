"""A planning problem: a test, its truths and its targets, and the ways to run rules on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.design import design_each
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import TruncatedPrior, is_design_prior
from stopwise.evidence.measure import has_model, is_markov
from stopwise.evidence.test import Test
from stopwise.models.base import SufficientModel
from stopwise.models.counts import CountModel
from stopwise.models.scalar import MarkovModel
from stopwise.planning.chain import Chain
from stopwise.planning.checks import within_range
from stopwise.planning.continuous_grids import continuous_grids
from stopwise.planning.count_grids import count_grids
from stopwise.planning.grids import as_mixtures
from stopwise.planning.paths import Paths
from stopwise.planning.targets import Targets
from stopwise.rule import Rule

_MOST_PATHS = 200_000


class MostLooks(NamedTuple):
    """The most looks of the first search, and of the second without and with giving up."""

    rough: int
    plain: int
    giving_up: int
    single_steps: int
    """The largest fixed n at which the batch is 1 by default."""


@dataclass(frozen=True)
class Problem:
    """A rule for `test` must meet `targets` under `effect`, a number or a design prior."""

    test: Test
    effect: Any
    targets: Targets
    either_direction: bool
    """Whether giving up must treat effects in both directions alike."""

    @cached_property
    def central_effect(self) -> float:
        """The effect, or the median of the design prior."""
        if not is_design_prior(self.effect):
            return float(self.effect)
        return float(TruncatedPrior(self.test, self.effect).ppf(np.array([0.5]))[0])

    @property
    def sign(self) -> int:
        """The sign of the effect, if the data show one and BF10 does not; or else 0."""
        if self.test.side or getattr(self.test.model, "folded", False):
            return 0
        return int(np.sign(self.central_effect - self.test.typical_null))

    @property
    def direction(self) -> int:
        """The `sign`, if giving up may use it."""
        return 0 if self.either_direction else self.sign

    @property
    def has_chain(self) -> bool:
        """Whether the test's statistics can be put on grids, which giving up needs."""
        return isinstance(self.test.model, MarkovModel | CountModel)

    @property
    def most_looks(self) -> MostLooks:
        """How many looks the searches run: fewer where each is costly."""
        model = self.test.model
        if not self.has_chain:
            most = 60 if isinstance(model, SufficientModel) else 20
            return MostLooks(most, most, 0, 20)
        if isinstance(model, CountModel) and model.layout.groups > 1:
            return MostLooks(17, 120, 120, 40)
        return MostLooks(32, 300, 1_000, 200)

    @cached_property
    def studies(self) -> int:
        """How many studies check a rule that has no exact engine: 200 or more of each error."""
        usual = 100_000 if isinstance(self.test.model, SufficientModel) else 10_000
        return max(round(200 / self.targets.limits.min()), usual)

    def runner(self, looks: Array, highest_h1: float, give_up: bool = True) -> Chain | Paths:
        """Return what runs many rules on `looks` quickly, and nearly exactly."""
        truths, roles = self._truths(self.targets.smallest_effect)
        if not self.has_chain:
            return Paths(self.test, truths, roles, looks, min(self.studies // 4, _MOST_PATHS))
        test, signed = self.test, bool(self.direction)
        mixtures, null = as_mixtures(test, truths), test.typical_null
        mirrored = test.symmetric and not signed
        if has_model(test, CountModel):  # type: ignore[type-abstract]
            grids = count_grids(test, mixtures, looks, mirrored)
        else:
            assert is_markov(test)
            grids = continuous_grids(test, mixtures, null, looks, highest_h1, signed and give_up)
        return Chain(looks, grids, roles, self.direction * give_up, null)

    def results(self, rule: Rule) -> list[DesignResult]:
        """Return the engine's design analysis of `rule`, in the order of `targets.figures`."""
        small = self.targets.smallest_effect
        truths, roles = self._truths(
            self.test.small_effect if small is None else small, rule.uses_effect
        )
        found = design_each(self.test, rule, truths, studies=self.studies)
        return [found[role] for role in roles]

    def _truths(self, small: float | None, reverse: bool = False) -> tuple[list[Any], list[int]]:
        """Return the distinct truths, and which of them has each role."""
        test = self.test
        edges = sorted(test.null_edges, key=lambda edge: edge != test.null_effect)
        null = test.typical_null  # it also fills the roles that are not wanted
        opposite = float(within_range(test, 2 * null - self.central_effect)) if reverse else null
        others = [null, null if small is None else small, opposite, *edges]
        distinct = list(dict.fromkeys(others))
        return [self.effect, *distinct], [0, *(1 + distinct.index(x) for x in others)]
