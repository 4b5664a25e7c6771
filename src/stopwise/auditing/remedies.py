"""The smallest changes that keep a rule from dismissing a real effect too often."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from stopwise.auditing.levers import cut_short, starting_at, widened
from stopwise.engines import parallel
from stopwise.engines.design import design_each
from stopwise.engines.result import DesignResult
from stopwise.evidence.test import Test
from stopwise.planning.bracket import smallest
from stopwise.planning.margins import SEED, margin, probit
from stopwise.rule import MAX_N, MAX_THRESHOLD, Rule


class _Dial(NamedTuple):
    """A lever as whole-number settings, from `low` to `high`, with a guess to `start` from."""

    lever: str
    variant: Callable[[int], tuple[Test, Rule]]
    start: int
    low: int
    high: int


@dataclass(frozen=True)
class Remedy:
    """One lever moved just far enough. Its results hold the changed `test` and `rule`."""

    lever: str
    at_small_effect: DesignResult
    at_null: DesignResult
    extra_n: float
    """The cost in participants: the rise in expected n, averaged over those two truths."""

    @property
    def test(self) -> Test:
        return self.at_null.test

    @property
    def rule(self) -> Rule:
        return self.at_null.rule


def remedies(small: DesignResult, null: DesignResult, target: float) -> tuple[Remedy, ...]:
    """Return each single change that brings `small.p_h0` down to `target`, cheapest first.

    The H0 threshold moves in tenths, the first look by one and the prior's width by 1%. An earlier
    last look is no remedy: it avoids wrong decisions only by making fewer of any kind.
    """
    test, rule = small.test, small.rule
    if rule.h0 is None or small.p_h0 <= target:
        return ()
    tenths, latest = math.floor(10 * rule.h0), min(max(20_000, 10 * rule.first), MAX_N)
    later = max(int(small.expected_n), 2 * rule.first)
    dials = [
        _Dial(
            "H0 threshold",
            lambda i: (test, replace(rule, h0=i / 10)),
            start=tenths * 3 // 2,
            low=tenths + 1,
            high=int(10 * MAX_THRESHOLD),
        ),
        _Dial("first look", lambda n: (test, starting_at(rule, n)), later, rule.first, latest),
        _Dial("prior width", lambda cut: (widened(test, 1 - cut / 100), rule), 40, 1, 99),
    ]
    search = partial(_just_enough, small, null, target)
    found = filter(None, parallel.run(search, dials, label="Looking for remedies"))
    return tuple(sorted(found, key=lambda remedy: remedy.extra_n))


def _just_enough(
    small: DesignResult, null: DesignResult, target: float, dial: _Dial
) -> Remedy | None:
    """Return the lowest setting of `dial` that meets `target`, if there is one.

    Late stops for H0 are rare under a real effect, so it searches on rules that are cut short. That
    can only understate the rate, and the whole rules then need a step or two more at most.
    """
    cut = int(small.n_quantile(0.99))

    @cache
    def run(test: Test, rule: Rule, *truths: float) -> list[DesignResult]:
        return design_each(test, rule, truths, seed=SEED, workers=1)

    def brief(i: int) -> DesignResult:
        test, rule = dial.variant(i)
        return run(test, cut_short(rule, cut), small.effect)[0]

    def whole(i: int) -> list[DesignResult]:
        return run(*dial.variant(i), small.effect, null.effect)

    def surplus(result: DesignResult) -> float:
        return probit(target) - probit(result.p_h0 + margin(result, result.p_h0))

    if (least := smallest(lambda i: surplus(brief(i)), dial.start, dial.low, dial.high)) is None:
        return None
    steps = smallest(lambda i: surplus(whole(least + i - 1)[0]), 1, 1, dial.high - least + 1)
    if steps is None:
        return None
    at_small, at_null = whole(least + steps - 1)
    extra = at_small.expected_n + at_null.expected_n - small.expected_n - null.expected_n
    return Remedy(dial.lever, at_small, at_null, float(extra) / 2)
