"""A planning problem: a test, its truths and its targets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stopwise.engines.design import design_each
from stopwise.engines.truth import DesignPrior, TruncatedPrior
from stopwise.evidence.test import Test
from stopwise.models.base import SufficientModel
from stopwise.models.counts import CountModel
from stopwise.models.scalar import MarkovModel, ScalarModel
from stopwise.planning.checks import within_range
from stopwise.planning.result import Performance
from stopwise.planning.targets import Targets
from stopwise.rule import Rule


@dataclass(frozen=True)
class Problem:
    """A rule for `test` must meet `targets` under `effect`, a number or a design prior."""

    test: Test
    effect: float | DesignPrior
    targets: Targets
    either_direction: bool
    """Whether giving up must treat effects in both directions alike."""

    @cached_property
    def central_effect(self) -> float:
        """The effect, or the median of the design prior."""
        if isinstance(self.effect, float | int):
            return self.effect
        return float(TruncatedPrior(self.test, self.effect).ppf(np.array([0.5]))[0])

    @property
    def other_effects(self) -> list[float]:
        """The truths of `targets.figures` after the first. H0 stands in for no smallest effect."""
        null, small = self.test.typical_null, self.targets.smallest_effect
        return [null, null if small is None else small, *self.test.null_edges]

    @property
    def sign(self) -> int:
        """The sign of the effect, if the data show one and BF10 does not; or else 0."""
        if self.test.side or (isinstance(model := self.test.model, ScalarModel) and model.folded):
            return 0
        return int(np.sign(self.central_effect - self.test.typical_null))

    @property
    def direction(self) -> int:
        """The `sign`, if giving up may use it."""
        return 0 if self.either_direction else self.sign

    @property
    def has_grids(self) -> bool:
        """Whether the test's statistics can be put on grids, which giving up needs."""
        return isinstance(self.test.model, MarkovModel | CountModel)

    @property
    def studies(self) -> int:
        """How many studies check a rule that has no exact engine: 200 or more of each error."""
        usual = 100_000 if isinstance(self.test.model, SufficientModel) else 10_000
        return max(round(200 / self.targets.limits.min()), usual)

    def performance(self, rule: Rule) -> Performance:
        """Run `rule` on the engine."""
        test, null, small = self.test, self.test.typical_null, self.targets.smallest_effect
        small = test.small_effect if small is None else small
        opposite = float(within_range(test, 2 * null - self.central_effect))
        others = dict.fromkeys([null, small, *test.null_edges, *[opposite] * rule.uses_effect])
        at_effect, *rest = design_each(test, rule, [self.effect, *others], studies=self.studies)
        at = dict(zip(others, rest, strict=True))
        worst = max((at[edge] for edge in test.null_edges), key=lambda result: result.p_h1)
        if_reversed = at[opposite] if rule.uses_effect else None
        return Performance(at_effect, at[null], at[small], worst, if_reversed, lower_bound=None)
