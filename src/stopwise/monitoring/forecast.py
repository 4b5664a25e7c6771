"""What a study under way can still expect."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from stopwise.arrays import Array
from stopwise.engines.choice import exact_engine
from stopwise.engines.design import design_each
from stopwise.engines.result import DesignResult
from stopwise.engines.state import State, check_start
from stopwise.engines.truth import DesignPrior, Truth, check_effect
from stopwise.errors import whole
from stopwise.evidence.effect import EffectTest
from stopwise.evidence.linear import BlockTest
from stopwise.evidence.own import as_test
from stopwise.evidence.test import Test
from stopwise.evidence.variants import assuming
from stopwise.models.scalar import ScalarModel
from stopwise.numerics.threads import one_blas_thread
from stopwise.presentable import Presentable
from stopwise.priors import Point
from stopwise.rule import MAX_N, Rule
from stopwise.study.study import Study
from stopwise.study.subject import unpacked

_MOST_LOOKS, _FIRST_LOOKS, _SIMULATED_LOOKS = 1_000, 250, 100
"""An exact forecast follows a rule to its end, or if that is too far, through the first looks."""
_STUDIES = 5_000
_REACH = 4.75
"""The normal score at which a posterior's tails are moved in, which is 1e-6 on each side."""


@dataclass(frozen=True, eq=False)
class Forecast(Presentable):
    """How a study will end from where it stands, under several truths.

    Attributes
    ----------
    under_h0 : DesignResult
        The rest of the study if H0 is true.
    under_effect : DesignResult or None
        The same under the planned effect.
    under_h1 : DesignResult or None
        The same averaged over the posterior of the effect under H1, if the test has one.
    overall : DesignResult or None
        Averaged over both hypotheses too, which were equally likely before the data.
    complete : bool
        Whether the forecast reaches the rule's last look. If not, "inconclusive" includes the
        studies that are still running.

    Examples
    --------
    >>> import stopwise as sw
    >>> found = sw.forecast(sw.TwoSampleT(), sw.Rule(20, 160, 20, h0=4), 0.3, t=2.18, n=60)
    >>> print(f"{found.under_effect.p_h1:.2f} {found.to_come(found.under_effect):.0f}")
    0.58 147
    """

    view = "forecast"

    test: Test
    rule: Rule
    start: State
    more: int | None
    complete: bool
    under_h0: DesignResult = field(repr=False)
    under_effect: DesignResult | None = field(repr=False)
    under_h1: DesignResult | None = field(repr=False)
    overall: DesignResult | None = field(repr=False)

    def to_come(self, result: DesignResult) -> Array:
        """Return how many more participants, in all groups together, one of the results expects."""
        sizes = np.transpose(self.test.model.sizes(result.looks))
        return result.n_distribution @ np.maximum(sizes - self.start.sizes, 0).sum(axis=1)


@one_blas_thread
def forecast(
    test: Test | Study,
    rule: Rule | None = None,
    effect: ArrayLike | DesignPrior | None = None,
    *,
    more: int | None = None,
    **statistics: float,
) -> Forecast:
    """Find the chance of each ending, and the participants to come, for a study under way.

    Parameters
    ----------
    test : Test or Study
        A `Study` also supplies the rule and the effects that are not given.
    rule : Rule
    effect : float, array or design prior, optional
        The effect that the study was planned for.
    more : int, optional
        Put the last look this much past the present n, in place of the rule's own.
    **statistics
        Those of the data so far, as ``test.log_bf`` takes them.

    Returns
    -------
    Forecast
        Exact wherever `design` is. Two proportions go on at the observed rate of group 1.

    Examples
    --------
    >>> import stopwise as sw
    >>> found = forecast(sw.TwoSampleT(), Rule(20, 60, step=20), more=60, t=2.4, n=60)
    >>> print(f"{found.under_h0.p_h1:.2f} {found.overall.p_h1:.2f}")
    0.07 0.49
    """
    one, rule, truth, _ = unpacked(test, rule, effect)
    test = as_test(one)
    test.check_rule(rule)
    return forecast_from(test, rule, State.of(test, statistics, "test"), truth, more)


def forecast_from(
    test: Test, rule: Rule, state: State, effect: object, more: int | None
) -> Forecast:
    """Return `forecast` from a checked state."""
    if more is not None:
        more = whole("more", more, 1, MAX_N - state.sizes[0])
        rule = rule.ending_at(state.sizes[0] + more)
    test = at_observed_rate(test, state)
    horizon = min(state.n + 2 * _MOST_LOOKS * rule.step + rule.first, MAX_N)
    looks = rule.looks_up_to(rule.last or horizon)
    looks = looks[looks > state.n]
    followed = rule if looks.size <= _MOST_LOOKS else rule.at_looks(looks[:_FIRST_LOOKS])
    check_start(test, followed, state)
    if looks.size > _SIMULATED_LOOKS and not exact_engine(test, followed, state):
        followed = rule.at_looks(looks[:_SIMULATED_LOOKS])

    truths: dict[str, Truth] = {"h0": test.typical_null}
    if effect is not None:
        truths["effect"] = check_effect(test, effect)
    truths |= _posteriors(test, state)
    each = design_each(test, followed, [*truths.values()], start=state, studies=_STUDIES, workers=1)
    at, overall = dict(zip(truths, each, strict=True)), None
    if under_h1 := at.get("h1"):
        overall = _mixed(under_h1, at.get("h0 posterior", at["h0"]), special.expit(state.log_bf))
    complete, planned = followed.last == rule.last, at.get("effect")
    return Forecast(test, rule, state, more, complete, at["h0"], planned, under_h1, overall)


def at_observed_rate(test: Test, state: State) -> Test:
    """Return a test of two proportions at the rate seen in group 1, and any other as it is."""
    if (successes := state.statistics.get("successes1")) is None:
        return test
    return assuming(test, base_rate=round((successes + 0.5) / (state.sizes[0] + 1), 6))


@dataclass(frozen=True)
class _Posterior:
    """A posterior as a design prior, from a table of its quantiles against normal scores."""

    scores: Array
    quantiles: Array

    def __str__(self) -> str:
        return "the posterior"

    def cdf(self, x: Array) -> Array:
        return special.ndtr(np.interp(x, self.quantiles, self.scores, -np.inf, np.inf))

    def ppf(self, p: Array) -> Array:
        return np.interp(special.ndtri(p), self.scores, self.quantiles)


def _posteriors(test: Test, state: State) -> dict[str, Truth]:
    """Return the posterior of the effect under H1, and under H0 if that is an interval."""
    model, statistics = test.model, dict(state.statistics)
    if isinstance(test, EffectTest):
        if isinstance(test.prior, Point):
            return {"h1": test.prior.location * test.design_unit}
        updated, scores = test.updated(**statistics), np.linspace(-_REACH, _REACH, 2001)
        priors = {"h1": updated.h1_prior}
        if test.null_interval:
            priors["h0 posterior"] = updated.h0_prior
        return {
            name: _Posterior(scores, prior.ppf(special.ndtr(scores)) * test.design_unit)
            for name, prior in priors.items()
        }
    if not (isinstance(test, BlockTest) and isinstance(model, ScalarModel)):
        return {}
    n, seen = state.sizes[0], state.observed
    reach = 10 * np.hypot(1, seen) / np.sqrt(sum(state.sizes))
    effects = np.linspace(max(seen - 2 * reach, 0), min(seen + reach, model.effect_range[1]), 4001)
    middles = (effects[1:] + effects[:-1]) / 2
    x = np.maximum(model.transformed(statistics), 1e-9)
    log_density = test.log_prior(middles) + model.log_density(x, np.array(n), middles)
    scores = special.ndtri(np.append(0, special.softmax(log_density).cumsum()).clip(0, 1))
    return {"h1": _Posterior(scores[abs(scores) < _REACH], effects[abs(scores) < _REACH])}


def _mixed(first: DesignResult, second: DesignResult, share: float) -> DesignResult:
    """Return the outcomes when the truth is that of `first` with probability `share`."""
    parts = ("stop_h1", "stop_h0", "gave_up", "undecided", "error")
    mixed = {k: share * getattr(first, k) + (1 - share) * getattr(second, k) for k in parts}
    return replace(first, observed_at_h1=np.nan, **mixed)
