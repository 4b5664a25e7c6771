"""The size of a study with one look."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.choice import exact_engine
from stopwise.engines.design import design_each
from stopwise.engines.joint import is_real
from stopwise.engines.joint_design import joint_design
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import DesignPrior
from stopwise.errors import InputError
from stopwise.evidence.joint import Joint, refuse_for_several
from stopwise.evidence.test import Test
from stopwise.models.counts import CountModel
from stopwise.models.own import Model
from stopwise.numerics.threads import one_blas_thread
from stopwise.planning.bracket import margin, probit, smallest
from stopwise.planning.checks import check_power, check_real, largest_n, planned_truth
from stopwise.planning.design import Effects
from stopwise.planning.joint import JointPlan
from stopwise.planning.joint_fixed import fixed_rule
from stopwise.presentable import Presentable
from stopwise.progress import report
from stopwise.rule import MAX_N, Rule
from stopwise.study.subject import Subject, job

_CURVE_POINTS = 60
_PROBES = 24
_WIDEST_TEETH = 1_500


@dataclass(frozen=True, eq=False)
class FixedDesign(Presentable):
    """The smallest study with one look that finds compelling evidence often enough.

    Examples
    --------
    >>> import stopwise as sw
    >>> sw.fixed_design(sw.PairedT(), effect=0.6, power=0.9).rule.first
    55
    """

    view = "sample_size"

    n: int
    target: float
    """The power that was asked for."""
    result: DesignResult = field(repr=False)
    """How the study behaves under the effect it was planned for."""
    if_wrong: DesignResult = field(repr=False)
    """The same study when its evidence would mislead: under H0 for H1, a small effect for H0."""
    curve: tuple[Array, Array] = field(repr=False)
    """Sizes up to twice `n`, and the probability of compelling evidence at each."""
    power_lasts: bool = field(repr=False)
    """Whether larger studies keep the power: evidence for H0 fades under a real effect."""

    @property
    def test(self) -> Test:
        """The test, as it was given."""
        return self.result.test

    @property
    def rule(self) -> Rule:
        """The rule with this one look."""
        return self.result.rule

    @property
    def power(self) -> float:
        """The probability of compelling evidence at `n`."""
        return _compelling(self.result)


@one_blas_thread
def sample_size(
    test: Test | Model | Joint,
    effect: Effects = None,
    power: float = 0.8,
    *,
    h1: float | None = None,
    h0: float | None = None,
    **assumed: float | None,
) -> int:
    """Find the smallest fixed n at which evidence is compelling with probability `power`.

    With counts, power rises in a sawtooth, and the answer is the n from which it stays above the
    target. See Schönbrodt and Wagenmakers (2018).

    Parameters
    ----------
    test : Test
        A test, or a model of your own.
    effect : float or prior
        The truth to plan for: a number or a design prior.
    power : float
        The least probability of compelling evidence.
    h1, h0 : float, optional
        Compelling means BF10 ≥ `h1`, or BF01 ≥ `h0`. Give one; the default is ``h1=10``.
    **assumed
        How the data arise, such as `base_rate`; or `treatment_rate` in place of `effect`.

    Returns
    -------
    int
        The size of group 1, or the number of pairs.

    Examples
    --------
    >>> import stopwise as sw
    >>> sample_size(sw.TwoSampleT(alternative="greater"), effect=0.5, power=0.95, h1=6)
    144
    """
    if isinstance(test, Joint):
        refuse_for_several(**assumed)
        return fixed_rule(test, effect, power, h1, h0)[1].first
    return _smallest_study(*planned_truth(test, effect, assumed), power, h1, h0).rule.first


@job(FixedDesign, JointPlan)
def fixed_design(
    test: Subject,
    effect: Effects = None,
    power: float = 0.8,
    *,
    h1: float | None = None,
    h0: float | None = None,
    **assumed: float | None,
) -> FixedDesign | JointPlan:
    """Like `sample_size`, but return a result that prints and plots.

    Parameters
    ----------
    test, effect, power, h1, h0, **assumed
        As in `sample_size`.

    Returns
    -------
    FixedDesign
        Its `n`, the `power` reached, the `rule`, and the power at other sizes.

    Examples
    --------
    >>> import stopwise as sw
    >>> found = fixed_design(sw.TwoSampleT(alternative="greater"), 0.5, power=0.95, h1=6)
    >>> found.n, round(found.power, 2)
    (144, 0.95)
    """
    if isinstance(test, Joint):
        refuse_for_several(**assumed)
        truths, rule = fixed_rule(test, effect, power, h1, h0)
        return JointPlan(test, rule, power, rule, joint_design(test, rule, truths))
    test, truth = planned_truth(test, effect, assumed)
    result = _smallest_study(test, truth, power, h1, h0)
    rule, n = result.rule, result.rule.first
    wrong = design_each(test, rule, test.null_edges if rule.h1 else [test.small_effect])
    points = _CURVE_POINTS if result.method == "exact" else _CURVE_POINTS // 6
    sizes = np.linspace(test.model.min_n, min(2 * n + 4, MAX_N), points).round().astype(int)
    sizes = np.union1d(sizes, [n])
    others = (design_each(test, rule.at_looks([m]), [truth])[0] for m in sizes.tolist())
    curve = sizes, np.array([_compelling(other) for other in others])
    lasts = bool(rule.h1) or not is_real(test, truth)
    return FixedDesign(n, float(power), result, max(wrong, key=_compelling), curve, lasts)


def _smallest_study(
    test: Test, effect: float | DesignPrior, power: float, h1: float | None, h0: float | None
) -> DesignResult:
    power = check_power(power)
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
            results[n] = design_each(test, Rule(n, n, h1=h1, h0=h0), [effect])[0]
        chance = _compelling(results[n])
        doubt = margin(results[n], chance) if results[n].studies else -1e-12  # a tie is enough
        return probit(chance - doubt) - probit(power)

    least, most = test.model.min_n, largest_n(test)
    # Evidence for H0 can peak at a tiny n. That for H1 does not, and tiny studies can be slow.
    n = smallest(surplus, least if h0 else 16, least, most)
    if n is None:
        peak = _peak(surplus, max(results, key=surplus), least, most)
        if surplus(peak) < 0:
            raise InputError(_unreachable(results[peak], power, most), "power")
        n = smallest(surplus, peak, least, peak) or peak
    if isinstance(test.model, CountModel) and results[n].method == "exact":
        rarest = min(min(rate, 1 - rate) for rate in test.model.rates(test.null_effect))
        n = _sustained_with_rare_events(surplus, _sustained(surplus, n, test, rarest), rarest)
    report("Searching", 1, 1)
    return results[n]


def _compelling(result: DesignResult) -> float:
    return float(result.p_h1 if result.rule.h1 else result.p_h0)


def _peak(surplus: Callable[[int], float], n: int, low: int, high: int) -> int:
    """Return the n of the maximum near `n`, which the search may have skipped."""
    for factor in 2 ** (0.5 ** np.arange(8)):
        n = max((n, max(round(n / factor), low), min(round(n * factor), high)), key=surplus)
    return n


def _sustained(surplus: Callable[[int], float], crossing: int, test: Test, rarest: float) -> int:
    """Return the n from which a sawtooth that first crosses zero near `crossing` stays above it.

    Probes at irregular sizes give the trend and the height of the teeth. Once the trend clears
    zero by a whole tooth no n can fail, so the answer is found by walking down from there. That
    takes about √(n / `rarest`) more, where `rarest` is the rate of the rarer outcome. Sizes that
    would be simulated only add noise.
    """
    scatter = (np.arange(_PROBES) * (np.sqrt(5) - 1) / 2) % 1
    top = min(crossing + min(crossing, round(20 * (crossing / rarest) ** 0.5)) + 20, MAX_N)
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


def _sustained_with_rare_events(surplus: Callable[[int], float], n: int, rarest: float) -> int:
    """Move `n` past later failures where events are so few that each makes one wide tooth."""
    width = min(round(3 / rarest), _WIDEST_TEETH)
    start, last = n, min(n + 10 * width, MAX_N)
    if n * rarest < 20:
        for later in range(n, last):
            if later >= start + width:
                return start
            if surplus(later) < 0:
                start = later + 1
    return n


def _unreachable(best: DesignResult, power: float, most: int) -> str:
    name, evidence = ("h1", "BF10") if best.rule.h1 else ("h0", "BF01")
    found = _compelling(best)
    assured = min(found - (margin(best, found) if best.studies else 0), power - 1e-9)
    return (
        f"No n up to {most:,} gives {evidence} ≥ {best.rule.h1 or best.rule.h0:g} with "
        f"probability {power:g}. The most is {math.floor(max(assured, 0) * 1e4) / 1e4:g}, at n = "
        f"{best.rule.first:,}. Lower `power` or `{name}`, or check `effect`."
    )
