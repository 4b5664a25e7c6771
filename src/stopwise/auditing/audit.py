"""How a stopping rule can mislead, what it guarantees, and how to mend it."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from stopwise.arrays import Array
from stopwise.auditing.comparisons import peeking
from stopwise.auditing.guarantees import Guarantees, guarantees
from stopwise.auditing.levers import Lever, cut_short, levers
from stopwise.auditing.remedies import Remedy, remedies
from stopwise.engines.design import design, design_each
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import check_smallest_effect
from stopwise.evidence.p_value import has_p_value
from stopwise.evidence.test import Test
from stopwise.planning.checks import check_rate, check_test, within_range
from stopwise.planning.margins import SEED
from stopwise.presentable import Presentable
from stopwise.rule import Rule

_SETTLED = 0.01
"""The curve ends where its probabilities are this near their limit."""


@dataclass(frozen=True, eq=False)
class Audit(Presentable):
    """The audit of one test and rule. The costly parts are computed when first read."""

    view = "audit"

    test: Test
    rule: Rule
    small_effect: float
    """The smallest effect of interest, or else the test's small effect."""
    max_false_h0: float
    at_null: DesignResult = field(repr=False)
    at_small_effect: DesignResult = field(repr=False)

    @property
    def both_ways(self) -> bool:
        """Whether H1 has a side that it does not lean to, where effects fare differently.

        That is so for a shifted prior, or a null or base rate other than one half. The other side
        is also covered if the small effect lies there.
        """
        test, null = self.test, self.test.null_effect
        if test.side or test.model.effect_range[0] >= null:
            return False
        mirrored = within_range(test, np.array([test.small_effect, 2 * null - test.small_effect]))
        log_bf = test.log_bf(**test.model.observed(mirrored, self.rule.first))
        return bool(np.ptp(log_bf) > 1e-6 or (self.small_effect - null) * test.direction < 0)

    @cached_property
    def curve(self) -> DesignResult:
        """The design at effects from the null outwards, until the verdict no longer changes.

        If the audit goes `both_ways`, the effects begin on the other side of the null.
        """
        points = 41 if self.at_null.method == "exact" else 21
        way = self.test.direction
        effects = np.linspace(self.test.null_effect, self._reach(way), points)
        if self.both_ways:
            behind = np.linspace(self._reach(-way), self.test.null_effect, points // 2, False)
            effects = np.r_[behind, effects]
        return self._design(effects)

    @cached_property
    def misled_up_to(self) -> float | None:
        """The effect, out from the null the way H1 points, at which P(stop for H0) falls to 0.5.

        It is None if that probability is never above 0.5, and infinite if it never falls.
        """
        return self._edge(self.test.direction)

    @cached_property
    def misled_other_way(self) -> float | None:
        """The same on the other side of the null; None unless the audit goes `both_ways`."""
        return self._edge(-self.test.direction) if self.both_ways else None

    @property
    def false_positive_rate(self) -> float:
        """The probability of stopping for H1 under H0."""
        return float(self.at_null.p_h1)

    @property
    def false_positive_bound(self) -> float:
        """1 / `h1`, which bounds that rate for any looks if `guarantees.error_control` holds."""
        return 1 / (self.rule.h1 or math.inf)

    @cached_property
    def peeking(self) -> DesignResult | None:
        """Stopping at p < .05 on the same looks, under H0; None if the test has no p-value."""
        return peeking(self.test, self.rule) if has_p_value(self.test) else None

    @cached_property
    def levers(self) -> tuple[Lever, ...]:
        """How far each of five choices moves the verdict at the small effect."""
        return levers(self.at_small_effect)

    @cached_property
    def remedies(self) -> tuple[Remedy, ...]:
        """Single changes that meet `max_false_h0` at the small effect, cheapest first."""
        return remedies(self.at_small_effect, self.at_null, self.max_false_h0)

    @property
    def guarantees(self) -> Guarantees:
        return guarantees(self.test)

    def _reach(self, way: int) -> float:
        """Return an effect, on side `way` of the null, past which the verdict hardly changes."""
        test, null = self.test, self.test.null_effect
        brief = cut_short(self.rule, int(self.at_small_effect.n_quantile(0.99)))
        distances = abs(test.small_effect - null) * 2.0 ** np.arange(-2, 22)
        wrong = np.empty(0)
        for some in np.split(distances, 3):  # far effects are costly, and seldom needed
            rough = design(test, brief, within_range(test, null + way * some), seed=SEED)
            wrong = np.append(wrong, rough.p_h0 if self.rule.h0 else 1 - rough.p_h1)
            if wrong[-1] <= _SETTLED:
                break
        settled = np.flatnonzero(np.abs(wrong - wrong[-1]) > _SETTLED).max(initial=-1) + 1
        least = max(distances[2], 1.25 * way * (self.small_effect - null))
        return float(within_range(test, null + way * max(distances[settled], least)))

    def _edge(self, way: int) -> float | None:
        """Return the last effect, on side `way` of the null, at which half stop for H0."""
        outwards = slice(None, None, way * self.test.direction)
        effects, chance = self.curve.effect[outwards], self.curve.p_h0[outwards]
        misled = np.flatnonzero((chance > 0.5) & ((effects - self.test.null_effect) * way >= 0))
        if not misled.size:
            return None
        if misled[-1] == len(effects) - 1:
            return way * math.inf
        for _ in range(4 if self.curve.method == "exact" else 0):
            effects = np.linspace(effects[misled[-1]], effects[misled[-1] + 1], 17)
            chance = np.r_[chance[misled[-1]], self._design(effects[1:]).p_h0]
            misled = np.flatnonzero(chance[:-1] > 0.5)
            if np.ptp(chance) < 0.16:  # nearly straight between neighbours
                break
        cell = slice(misled[-1], misled[-1] + 2)
        return float(np.interp(-0.5, -chance[cell], effects[cell]))

    def _design(self, effect: Array) -> DesignResult:
        return design(self.test, self.rule, effect, seed=SEED)


def audit(
    test: Test,
    rule: Rule,
    *,
    smallest_effect: float | None = None,
    max_false_h0: float = 0.05,
    base_rate: float | None = None,
) -> Audit:
    """Audit `rule`: how often it dismisses a real effect or finds a false one, and what moves that.

    Remedies aim to bring the chance of stopping for H0 at `smallest_effect` (by default the test's
    small effect) down to `max_false_h0`. See Szillat (2024) and Hendriksen, de Heide and Grünwald
    (2021).

    >>> import stopwise as sw
    >>> round(audit(sw.OneSampleT(), sw.Rule(n_min=2, n_max=250, h1=3, h0=3)).misled_up_to, 2)
    0.32
    """
    test = check_test(test, base_rate)
    small = check_smallest_effect(test, smallest_effect)
    small = test.small_effect if small is None else small
    max_false_h0 = check_rate("max_false_h0", max_false_h0)
    at_null, at_small = design_each(test, rule, [test.null_effect, small], seed=SEED)
    return Audit(test, rule, small, max_false_h0, at_null, at_small)
