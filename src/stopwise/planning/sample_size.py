"""The size of a study with one look."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.choice import exact_engine
from stopwise.engines.design import design
from stopwise.engines.result import DesignResult
from stopwise.errors import InputError
from stopwise.evidence.test import Test
from stopwise.planning.bracket import smallest
from stopwise.planning.checks import check_power, check_real, check_test, one_effect
from stopwise.planning.margins import SEED, margin, probit
from stopwise.presentable import Presentable
from stopwise.progress import report
from stopwise.rule import MAX_N, Rule

_PROBES = 24
_WIDEST_TEETH = 1_500


@dataclass(frozen=True, eq=False)
class FixedDesign(Presentable):
    """The smallest study with one look that finds compelling evidence often enough."""

    view = "sample_size"

    result: DesignResult = field(repr=False)
    """How the study behaves under the effect it was planned for."""
    n: int
    target: float

    @property
    def rule(self) -> Rule:
        return self.result.rule

    @property
    def power(self) -> float:
        """The probability of compelling evidence at `n`."""
        return _compelling(self.result)

    @property
    def lasting(self) -> bool:
        """Whether larger studies keep the power: evidence for H0 fades under a real effect."""
        return bool(self.rule.h1) or self.result.effect == self.result.test.null_effect

    @cached_property
    def if_wrong(self) -> DesignResult:
        """The same study when its evidence would mislead: no effect for H1, a small one for H0."""
        test = self.result.test
        return design(
            test, self.rule, test.null_effect if self.rule.h1 else test.small_effect, seed=SEED
        )

    @cached_property
    def curve(self) -> tuple[Array, Array]:
        """Sizes up to twice `n`, and the probability of compelling evidence at each."""
        test, effect = self.result.test, self.result.effect
        spread = np.linspace(test.model.min_n, min(2 * self.n + 4, MAX_N), 60).round().astype(int)
        sizes = np.union1d(spread, [self.n])
        rules = (one_look(n, self.rule.h1, self.rule.h0) for n in sizes)
        return sizes, np.array([_compelling(design(test, r, effect, seed=SEED)) for r in rules])


def sample_size(
    test: Test,
    effect: Any,
    power: float = 0.8,
    *,
    h1: float | None = None,
    h0: float | None = None,
    base_rate: float | None = None,
) -> int:
    """Return the smallest fixed n at which evidence is compelling with probability `power`.

    Compelling means BF10 ≥ `h1`, or BF01 ≥ `h0`: give one of the two (the default is ``h1=10``).
    `effect` is a number or a design prior. With counts, power rises in a sawtooth, and the answer
    is the n from which it stays above the target. See Schönbrodt and Wagenmakers (2018).

    >>> import stopwise as sw
    >>> sample_size(sw.TwoSampleT(alternative="greater"), effect=0.5, power=0.95, h1=6)
    144
    """
    return fixed_design(test, effect, power, h1=h1, h0=h0, base_rate=base_rate).n


def fixed_design(
    test: Test,
    effect: Any,
    power: float = 0.8,
    *,
    h1: float | None = None,
    h0: float | None = None,
    base_rate: float | None = None,
) -> FixedDesign:
    """Like `sample_size`, but return a result that prints and plots."""
    test = check_test(test, base_rate)
    power = check_power(power)
    effect = one_effect(test, effect)
    if h1 is not None and h0 is not None:
        raise InputError(
            "Give `h1` to plan for evidence for H1, or `h0` for evidence for H0, but not both.",
            "h0",
        )
    if h0 is None:
        h1 = 10 if h1 is None else h1
        check_real(test, effect)
    results: dict[int, DesignResult] = {}

    def surplus(n: int) -> float:
        if n not in results:
            report("Searching", len(results), len(results) + 10)
            results[n] = design(test, one_look(n, h1, h0), effect, seed=SEED)
        chance = _compelling(results[n])
        doubt = margin(results[n], chance) if results[n].studies else -1e-12  # a tie is enough
        return probit(chance - doubt) - probit(power)

    n = smallest(surplus, test.model.min_n, test.model.min_n, MAX_N)
    if n is None:
        peak = _peak(surplus, max(results, key=surplus), test.model.min_n)
        if surplus(peak) < 0:
            raise InputError(_unreachable(results[peak], power), "power")
        n = smallest(surplus, peak, test.model.min_n, peak) or peak
    if test.model.layout.binary and results[n].method == "exact":
        n = _past_the_rare_events(surplus, _past_the_teeth(surplus, n, test), test)
    report("Searching", 1, 1)
    return FixedDesign(results[n], n, power)


def one_look(n: int, h1: float | None, h0: float | None) -> Rule:
    return Rule(n_min=n, n_max=n, h1=h1, h0=h0)


def _compelling(result: DesignResult) -> float:
    return float(result.p_h1 if result.rule.h1 else result.p_h0)


def _peak(surplus: Callable[[int], float], n: int, low: int) -> int:
    """Climb from the best of a doubling sequence to the top of a hump that it may have skipped."""
    for factor in 2 ** (0.5 ** np.arange(1, 8)):
        n = max((n, max(round(n / factor), low), min(round(n * factor), MAX_N)), key=surplus)
    return n


def _past_the_teeth(surplus: Callable[[int], float], crossing: int, test: Test) -> int:
    """Return the n from which a sawtooth that first crosses zero near `crossing` stays above it.

    Probes at irregular sizes give the trend and the height of the teeth. Once the trend clears
    zero by a whole tooth no n can fail, so the answer is found by walking down from there. Teeth
    and trend take about √(n / rate) to part, and simulated sizes would only add noise.
    """
    scatter = (np.arange(_PROBES) * (np.sqrt(5) - 1) / 2) % 1
    top = min(crossing + min(crossing, round(20 * (crossing / _rarest(test)) ** 0.5)) + 20, MAX_N)
    sizes = np.arange(crossing, top + 1)
    probes = np.unique(sizes[(scatter**2 * len(sizes)).astype(int)])
    probes = probes[[exact_engine(test, Rule(n, n)) is not None for n in probes.tolist()]]
    values = np.array([surplus(n) for n in probes.tolist()])
    trend = np.polynomial.Polynomial.fit(np.sqrt(probes), values, min(2, len(probes) - 1))
    clear = trend(np.sqrt(sizes)) >= np.ptp(values - trend(np.sqrt(probes)))
    n = int(sizes[clear.argmax()] if clear.any() else probes[values.argmax()])
    while n < top and surplus(n) < 0:
        n += 1
    while n > crossing and surplus(n - 1) >= 0:
        n -= 1
    return n


def _past_the_rare_events(surplus: Callable[[int], float], n: int, test: Test) -> int:
    """Move `n` past later failures where events are so few that each makes one wide tooth."""
    rarest = _rarest(test)
    width = min(round(3 / rarest), _WIDEST_TEETH)
    start, last = n, min(n + 10 * width, MAX_N)
    if n * rarest < 20:
        for later in range(n, last):
            if later >= start + width:
                return start
            if surplus(later) < 0:
                start = later + 1
    return n


def _rarest(test: Test) -> float:
    """Return the rate, under H0, of the rarer outcome."""
    per_head = (
        np.array(list(test.model.observed(test.null_effect, 100).values()), dtype=float) / 100
    )
    return min(x for x in (*per_head, *(1 - per_head)) if x > 1e-10)


def _unreachable(best: DesignResult, power: float) -> str:
    name, evidence = ("h1", "BF10") if best.rule.h1 else ("h0", "BF01")
    return (
        f"No n up to {MAX_N:,} gives {evidence} ≥ {best.rule.h1 or best.rule.h0:g} with "
        f"probability {power:g}. The most is {_compelling(best):.3g}, at n = {best.rule.first:,}. "
        f"Lower `power` or `{name}`, or check `effect`."
    )
