"""The smallest changes that keep a rule from dismissing a real effect too often."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from stopwise.auditing.levers import starting_at, stricter, widened
from stopwise.auditing.thinning import Thinning
from stopwise.engines import parallel
from stopwise.engines.result import DesignResult
from stopwise.errors import InputError
from stopwise.evidence.effect import EffectTest
from stopwise.evidence.test import Test
from stopwise.planning.bracket import margin, probit, smallest
from stopwise.rule import MAX_N, MAX_THRESHOLD, Rule


class _Search(NamedTuple):
    """A lever as whole-number settings, from `low` to `high`, with a guess to `start` from."""

    lever: str
    variant: Callable[[int], tuple[Test, Rule]]
    start: int
    low: int
    high: int
    slack: float = 0
    """The share of the target by which a setting may do better than needed, to save runs."""


@dataclass(frozen=True)
class Remedy:
    """One lever moved just far enough. Its results hold the changed `test` and `rule`."""

    lever: str
    at_small_effect: DesignResult
    at_null: DesignResult
    extra_n: float
    """The cost in participants: the rise in expected n, averaged over those two truths."""
    finds_h0: bool
    """Whether a true H0 is still found at least half as often as before."""

    @property
    def test(self) -> Test:
        return self.at_null.test

    @property
    def rule(self) -> Rule:
        return self.at_null.rule


def remedies(
    small: DesignResult, null: DesignResult, target: float, thinning: Thinning
) -> tuple[Remedy, ...]:
    """Return each change that brings `small.p_h0` down to `target`.

    Those that still find H0 come first, cheapest first; then the rest, by how often they find it.
    The H0 threshold moves in tenths, the first look by one and the prior's width by 1%. An interval
    null reaches to the small effect, and comes with the H0 threshold that it needs. An earlier
    last look is no remedy: it avoids wrong decisions only by making fewer of any kind.
    """
    test, rule = small.test, small.rule
    if rule.lowest_h0 is None or small.p_h0 <= target:
        return ()

    def raised(test: Test, tenths: int) -> tuple[Test, Rule]:
        return test, stricter(rule, tenths / 10)

    tenths, highest = math.floor(10 * rule.lowest_h0), int(10 * MAX_THRESHOLD)
    later = max(4 * int(small.expected_n), 2 * rule.first)
    latest = min(max(20_000, 10 * rule.first), MAX_N)
    searches = [
        _Search("H0 threshold", partial(raised, test), 2 * tenths, tenths + 1, highest),
        _Search("first look", lambda n: (test, starting_at(rule, n)), later, rule.first, latest),
        _Search("prior width", lambda cut: (widened(test, 1 - cut / 100), rule), 40, 1, 99),
    ]
    if equivalence := _with_interval_null(test, float(small.effect)):
        variant = partial(raised, equivalence)
        searches.append(_Search("interval null", variant, 10 * tenths, tenths, highest, slack=0.3))
    solve = partial(_just_enough, small, null, target, thinning)
    found = filter(None, parallel.run(solve, searches, label="Looking for remedies"))
    return tuple(sorted(found, key=_rank))


def _with_interval_null(test: Test, small: float) -> Test | None:
    """Return `test` with every effect nearer than `small` in H0, if it can have such an H0."""
    if not isinstance(test, EffectTest) or test.null_interval:
        return None
    small /= test.design_unit
    lower, upper = sorted([small, round(2 * test.no_effect - small, 12)])
    least, most = test.model.possible_effects
    try:
        return replace(test, null_interval=(max(lower, least), min(upper, most)))
    except InputError:
        return None


def _rank(remedy: Remedy) -> tuple[bool, float]:
    return not remedy.finds_h0, remedy.extra_n if remedy.finds_h0 else -float(remedy.at_null.p_h0)


def _just_enough(
    small: DesignResult, null: DesignResult, target: float, thinning: Thinning, search: _Search
) -> Remedy | None:
    """Return the lowest setting that meets `target` by more than its error, if there is one."""

    @cache
    def run(test: Test, rule: Rule, *truths: float) -> list[DesignResult]:
        return thinning.run(test, rule, truths)

    # An exact run serves a second effect for next to nothing; a simulation does not.
    both = float(small.effect), float(null.effect)
    truths = both if small.method == "exact" else both[:1]

    def surplus(setting: int) -> float:
        result = run(*search.variant(setting), *truths)[0]
        p = float(result.p_h0)
        # Thinning misplaces a boundary slightly, which matters less the further out in the tail.
        doubt = (
            margin(result, p) if result.studies else float(result.error) * min(4 * math.sqrt(p), 1)
        )
        near_enough = target - max(doubt / 2, search.slack * target) < p + doubt <= target
        return 0 if near_enough else probit(target) - probit(p + doubt)

    if (setting := smallest(surplus, search.start, search.low, search.high)) is None:
        return None
    at_small, at_null = run(*search.variant(setting), *both)
    extra = at_small.expected_n + at_null.expected_n - small.expected_n - null.expected_n
    finds_h0 = bool(at_null.p_h0 >= null.p_h0 / 2)
    return Remedy(search.lever, at_small, at_null, float(extra) / 2, finds_h0)
