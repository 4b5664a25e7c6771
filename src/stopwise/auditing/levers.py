"""The five choices that steer a sequential test (Szillat, 2024), each moved both ways."""

from dataclasses import dataclass, replace

from stopwise.engines import parallel
from stopwise.engines.design import design
from stopwise.engines.result import DesignResult
from stopwise.evidence.test import Test
from stopwise.evidence.variants import noisier, widened_tests
from stopwise.planning.checks import within_range
from stopwise.planning.margins import SEED
from stopwise.rule import MAX_LOOKS, MAX_N, MAX_THRESHOLD, Rule

LOWEST_THRESHOLD = 3

Variant = tuple[Test, Rule, float]


@dataclass(frozen=True)
class Lever:
    """The design at one real effect, with one choice turned down and turned up."""

    name: str
    low: DesignResult
    high: DesignResult


def levers(base: DesignResult) -> tuple[Lever, ...]:
    """Move each lever of `base`, a design at one effect, as far as a reader would accept.

    Noise, the prior's width and the looks are halved and doubled; the first look moves by at least
    20. Thresholds are tripled, and divided by three but not below 3.
    """
    test, rule, effect = base.test, base.rule, float(base.effect)
    first, last = rule.first, rule.last
    earlier, later = (
        max(first // 2, test.model.min_n),
        min(max(2 * first, first + 20), last or MAX_N),
    )
    shorter = max(last // 2 if last else int(base.n_quantile(0.5)), test.model.min_n)

    def with_noise(factor: float) -> Variant:
        noisy, diluted = noisier(test, factor, effect)
        return noisy, rule, float(within_range(noisy, diluted))

    moves = {
        "noise": [with_noise(factor) for factor in (0.5, 2)],
        "prior width": [(widened(test, factor), rule, effect) for factor in (0.5, 2)],
        "thresholds": [(test, _scaled(rule, factor), effect) for factor in (1 / 3, 3)],
        "first look": [(test, starting_at(rule, n), effect) for n in (earlier, later)],
        "last look": [(test, _ending_at(rule, n), effect) for n in (shorter, last and 2 * last)],
    }
    found = {(test, rule, effect): base}
    new = list(dict.fromkeys(end for ends in moves.values() for end in ends if end not in found))
    found.update(zip(new, parallel.run(_design, new, label="Moving the levers"), strict=True))
    return tuple(Lever(name, found[low], found[high]) for name, (low, high) in moves.items())


def _design(variant: Variant) -> DesignResult:
    return design(*variant, seed=SEED, workers=1)


def widened(test: Test, factor: float) -> Test:
    """Return `test` with a wider prior, or as it is if the prior cannot move that far."""
    return dict(widened_tests(test, [factor])).get(factor, test)


def starting_at(rule: Rule, n: int) -> Rule:
    """Return `rule` with its first look at `n`, and its last no earlier than that."""
    if rule.looks or rule.first == rule.last:
        later = [look for look in rule.schedule().tolist() if look > n]
        return Rule(looks=[n, *later], h1=rule.h1, h0=rule.h0)
    if rule.last:
        n = max(n, rule.last - (MAX_LOOKS - 1) * rule.step)
    return replace(rule, n_min=n, n_max=rule.last and max(rule.last, n))


def cut_short(rule: Rule, n: int) -> Rule:
    """Return `rule` without its looks after `n`, but with its first."""
    if rule.last and rule.last <= n:
        return rule
    return _ending_at(rule, int(rule.looks_up_to(max(n, rule.first))[-1]))


def _ending_at(rule: Rule, n: int | None) -> Rule:
    if n is None:
        return rule
    n = min(n, MAX_N)
    if rule.first == rule.last or n <= rule.first:
        return Rule(n, n, h1=rule.h1, h0=rule.h0)
    if rule.looks:
        earlier = [look for look in rule.looks[: MAX_LOOKS - 1] if look < n]
        return replace(rule, looks=[*earlier, n])
    return replace(rule, n_max=min(n, rule.first + (MAX_LOOKS - 1) * rule.step))


def _scaled(rule: Rule, factor: float) -> Rule:
    h1, h0 = (
        h and min(max(h * factor, min(h, LOWEST_THRESHOLD)), MAX_THRESHOLD)
        for h in (rule.h1, rule.h0)
    )
    return replace(rule, h1=h1, h0=h0)
