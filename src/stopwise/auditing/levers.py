"""The five choices that steer a sequential test (Szillat, 2024), each moved both ways."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from stopwise.auditing.thinning import Thinning
from stopwise.engines import parallel
from stopwise.engines.result import DesignResult
from stopwise.evidence.test import Test
from stopwise.evidence.variants import noisier, widened_tests
from stopwise.planning.checks import within_range
from stopwise.rule import MAX_LOOKS, MAX_N, MAX_THRESHOLD, Rule, Threshold

LOWEST_THRESHOLD = 3

Variant = tuple[Test, Rule, float]


@dataclass(frozen=True)
class Lever:
    """The design at one real effect, with one choice turned down and turned up."""

    name: str
    low: DesignResult
    high: DesignResult


def levers(base: DesignResult, thinning: Thinning) -> tuple[Lever, ...]:
    """Move each lever of `base`, a design at one effect, as far as a reader would accept.

    Noise, the prior's width and the looks are halved and doubled; the first look moves by at least
    20. Thresholds are tripled, and divided by three but not below 3.
    """
    test, rule, effect = base.test, base.rule, float(base.effect)
    first, last, least = rule.first, rule.last, test.model.min_n
    earlier, later = max(first // 2, least), min(max(2 * first, first + 20), last or MAX_N)
    shorter = max(last // 2 if last else int(base.n_quantile(0.5)), least)
    longer = _ending_at(rule, min(2 * last, MAX_N)) if last else rule

    def with_noise(factor: float) -> Variant:
        noisy, diluted = noisier(test, factor, effect)
        return noisy, rule, float(within_range(noisy, diluted))

    def run(variant: Variant) -> DesignResult:
        return thinning.run(*variant[:2], variant[2:])[0]

    moves = {
        "noise": [with_noise(factor) for factor in (0.5, 2)],
        "prior width": [(widened(test, factor), rule, effect) for factor in (0.5, 2)],
        "thresholds": [(test, _scaled(rule, factor), effect) for factor in (1 / 3, 3)],
        "first look": [(test, starting_at(rule, n), effect) for n in (earlier, later)],
        "last look": [(test, other, effect) for other in (_ending_at(rule, shorter), longer)],
    }
    found = {(test, rule, effect): base}
    new = list(dict.fromkeys(end for ends in moves.values() for end in ends if end not in found))
    found.update(zip(new, parallel.run(run, new, label="Moving the levers"), strict=True))
    return tuple(Lever(name, found[low], found[high]) for name, (low, high) in moves.items())


def widened(test: Test, factor: float) -> Test:
    """Return `test` with a wider prior, or as it is if the prior cannot move that far."""
    return dict(widened_tests(test, [factor])).get(factor, test)


def starting_at(rule: Rule, n: int) -> Rule:
    """Return `rule` with its first look at `n`, and its last no earlier than that."""
    if n == rule.first:
        return rule
    if rule.looks or rule.by_look or rule.first == rule.last:
        return rule.at_looks([n, *(look for look in rule.schedule().tolist() if look > n)])
    if rule.last:
        n = max(n, rule.last - (MAX_LOOKS - 1) * rule.step)
    return replace(rule, n_min=n, n_max=rule.last and max(rule.last, n))


def stricter(rule: Rule, h0: float) -> Rule:
    """Return `rule` with no H0 threshold below `h0`."""
    return replace(rule, h0=_changed(rule.h0, partial(max, h0)))


def _changed(threshold: Threshold, change: Callable[[float], float]) -> Threshold:
    """Apply `change` to a threshold, or to that of every look that has one."""
    if isinstance(threshold, tuple):
        return [h and change(h) for h in threshold]
    return change(threshold) if isinstance(threshold, float) else None


def _ending_at(rule: Rule, n: int) -> Rule:
    """Return `rule` with its last look at `n`, or as it is if that leaves it no threshold."""
    if rule.first == rule.last or n <= rule.first:
        looks = [n]
    elif rule.looks or rule.by_look:
        looks = [*rule.looks_up_to(n - 1)[: MAX_LOOKS - 1].tolist(), n]
    else:
        return replace(rule, n_max=min(n, rule.first + (MAX_LOOKS - 1) * rule.step))
    return rule.at_looks(looks) if np.isfinite(rule.bounds(looks)[:2]).any() else rule


def _scaled(rule: Rule, factor: float) -> Rule:
    def scaled(h: float) -> float:
        return min(max(h * factor, min(h, LOWEST_THRESHOLD)), MAX_THRESHOLD)

    return replace(rule, h1=_changed(rule.h1, scaled), h0=_changed(rule.h0, scaled))
