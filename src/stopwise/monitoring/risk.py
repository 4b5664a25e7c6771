"""How often a rule stops for H0 although there is a small real effect."""

from functools import lru_cache

import numpy as np

from stopwise import catalog
from stopwise.auditing.thinning import thinned_after
from stopwise.engines.design import design_each, results
from stopwise.engines.result import DesignResult
from stopwise.engines.simulation import Runs, Simulation
from stopwise.errors import StopwiseError
from stopwise.evidence.test import Test
from stopwise.models.base import SufficientModel
from stopwise.models.scalar import ScalarModel
from stopwise.rule import MAX_N, Rule

EVERY_LOOK = 1_000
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
    looks, studies = thinned_after(rule.looks_up_to(horizon), EVERY_LOOK), 400  # one at a time
    if isinstance(model := test.model, SufficientModel):  # it can say what a typical sample shows
        plain = np.append(test.log_bf(**model.observed(effect, looks)) > _OVERWHELMING, True)
        looks, studies = looks[: plain.argmax() + 1], 10_000
    if looks[-1] != rule.last or looks.size > EVERY_LOOK:
        rule = rule.at_looks(looks)
    if looks.size > EVERY_LOOK and isinstance(model, ScalarModel):
        return results(Simulation(test, rule, None, Runs(studies, workers=1)), [effect])[0]
    return design_each(test, rule, [effect], studies=studies, workers=1)[0]
