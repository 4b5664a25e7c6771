"""How often a rule stops for H0 although there is a small real effect."""

from functools import lru_cache

import numpy as np

from stopwise import catalog
from stopwise.arrays import Array
from stopwise.engines.design import design_each, results
from stopwise.engines.result import DesignResult
from stopwise.engines.simulation import Runs, Simulation
from stopwise.errors import StopwiseError
from stopwise.evidence.measure import is_scalar
from stopwise.evidence.test import Test
from stopwise.models.base import SufficientModel
from stopwise.rule import MAX_N, Rule

EVERY_LOOK = 1_000
_GROWTH = 1.01
_OVERWHELMING = 10
"""From a typical log BF10 this large, under 1e-4 of studies come back to stop for H0."""


def small_effect_risk(
    test: Test, rule: Rule | None, smallest_effect: float | None
) -> DesignResult | str | None:
    """Return the design at a small effect if `rule` can stop for H0, or why there is none.

    A failure here never stops the monitoring.
    """
    effect = test.small_effect if smallest_effect is None else smallest_effect
    if rule is None or rule.lowest_h0 is None or effect is None:
        return None
    try:  # a study is monitored again and again, but a user's model may have changed meanwhile
        return (_at_effect if catalog.holds(test) else _at_effect.__wrapped__)(test, rule, effect)
    except StopwiseError as error:
        return str(error)


@lru_cache(maxsize=8)
def _at_effect(test: Test, rule: Rule, effect: float) -> DesignResult:
    """Return the design analysis at `effect` of the looks that matter for stopping for H0.

    Those end once the effect shows plainly. If more than a thousand remain, the later ones are
    thinned to one per 1% of growth in n, which lowers the probability by a point or two at most,
    and a test with boundaries is simulated, which is then several times faster.
    """
    horizon = min(rule.last or MAX_N, 100 * (rule.first + EVERY_LOOK * rule.step))
    looks = _before_overwhelming(test, _thinned(rule.looks_up_to(horizon)), effect)
    if looks[-1] != rule.last or len(looks) > EVERY_LOOK:
        rule = rule.at_looks(looks.tolist())
    studies = 10_000 if isinstance(test.model, SufficientModel) else 400  # or one at a time
    simulated = len(looks) > EVERY_LOOK and is_scalar(test)
    if simulated:
        return results(Simulation(test, rule, runs=Runs(studies, workers=1)), [effect])[0]
    return design_each(test, rule, [effect], studies=studies, seed=1, workers=1)[0]


def _thinned(looks: Array) -> Array:
    stage = np.floor(np.log(looks) / np.log(_GROWTH))
    return looks[(np.arange(len(looks)) < EVERY_LOOK) | (np.diff(stage, append=np.inf) > 0)]


def _before_overwhelming(test: Test, looks: Array, effect: float) -> Array:
    if not isinstance(test.model, SufficientModel):  # it cannot say what a typical sample shows
        return looks
    plain = np.append(test.log_bf(**test.model.observed(effect, looks)) > _OVERWHELMING, True)
    return looks[: plain.argmax() + 1]
