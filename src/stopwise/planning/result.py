"""A planned rule, and how it performs."""

from dataclasses import dataclass, field

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import DesignPrior
from stopwise.evidence.test import Test
from stopwise.planning.bracket import margin
from stopwise.planning.targets import MISSED_H1, Targets, figures
from stopwise.presentable import Presentable
from stopwise.rule import Rule
from stopwise.study.study import Study


@dataclass(frozen=True, eq=False)
class Performance:
    """A rule's design analysis under each truth that a plan considers."""

    at_effect: DesignResult = field(repr=False)
    at_null: DesignResult = field(repr=False)
    at_small_effect: DesignResult = field(repr=False)
    """At the smallest effect of interest, or else at the test's small effect."""
    at_worst_null: DesignResult = field(repr=False)
    """At the point of H0 with the most stops for H1, which differs under an interval null."""
    if_reversed: DesignResult | None = field(repr=False)
    """For a rule that gives up by the direction of the effect, at the opposite effect."""
    lower_bound: float | None
    """A mean n that no rule with these looks and thresholds can beat while meeting the targets."""

    @property
    def rule(self) -> Rule:
        """The rule that was analysed."""
        return self.at_effect.rule

    @property
    def mean_n(self) -> float:
        """The mean of the expected n under the effect and under H0."""
        return float(self.at_effect.expected_n + self.at_null.expected_n) / 2

    def figures(self) -> Array:
        """Return the `targets.figures` of the rule, with the engine's error added to each rate."""
        results = self.at_effect, self.at_null, self.at_small_effect, self.at_worst_null
        h1, h0, ended = np.stack([[r.stop_h1, r.stop_h0, r.gave_up] for r in results], axis=1)
        found = figures(self.at_effect.looks, h1, h0, ended, 1 - (h1 + h0 + ended).cumsum(axis=1))
        rates = found[MISSED_H1:]
        rates += np.maximum.reduce([margin(result, rates) for result in results])
        return found

    def meets(self, targets: Targets) -> bool:
        """Tell whether every rate is surely within its limit."""
        return bool((self.figures()[:, -1] <= targets.limits).all())


@dataclass(frozen=True, eq=False)
class Plan(Performance, Presentable):
    """The rule that `plan` found, how it performs, and the designs that it is compared with.

    Examples
    --------
    >>> import stopwise as sw
    >>> found = sw.plan(sw.PairedT(), effect=0.6, h1=10, h0=10, step=10)
    >>> found.rule.schedule().tolist(), found.fixed.first
    ([20, 30, 40, 50, 60], 55)
    """

    view = "plan"

    test: Test
    effect: float | DesignPrior
    targets: Targets
    given: tuple[str, ...]
    """The settings of the rule that were given, and so not searched."""
    either_direction: bool
    """Whether a two-sided test was to give up on BF10 alone."""
    gives_up_by_direction: bool
    """Whether giving up uses the sign of the observed effect, or would."""
    one_look: Performance = field(repr=False)
    """The smallest design with one look that meets the same targets."""
    if_ignored: Performance | None = field(repr=False)
    """For a rule that gives up, the same rule when nobody does."""
    saving_by_giving_up: float | None
    """About the share of the mean n that giving up saves, or would save."""
    study: Study | None = field(default=None, repr=False)
    """The study that was planned, if one was given, with the rule that was found."""

    @property
    def fixed(self) -> Rule:
        """The rule of the design with one look."""
        return self.one_look.rule

    @property
    def saving(self) -> float:
        """The share of the fixed n that the rule saves, by `mean_n`."""
        return 1 - self.mean_n / self.fixed.first

    @property
    def preregistration(self) -> str:
        """A paragraph that states the test, the rule and its error rates."""
        return self.summary().methods
