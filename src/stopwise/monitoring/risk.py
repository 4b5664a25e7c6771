"""How often a rule stops for H0 although there is a small real effect."""

from dataclasses import replace

import numpy as np

from stopwise.arrays import Array
from stopwise.engines.result import DesignResult
from stopwise.evidence.measure import is_scalar
from stopwise.evidence.test import Test
from stopwise.rule import MAX_N, Rule

EVERY_LOOK = 1_000
_GROWTH = 1.01
_OVERWHELMING = 10
"""From a typical log BF10 this large, under 1e-4 of studies come back to stop for H0."""


def small_effect_risk(test: Test, rule: Rule, effect: float) -> DesignResult:
    """Return the design analysis at `effect` of the looks that matter for stopping for H0.

    Those end once the effect shows plainly. If more than a thousand remain, the later ones are
    thinned to one per 1% of growth in n, which lowers the probability by a point or two at most,
    and a test with boundaries is simulated, which is then several times faster.
    """
    from stopwise.engines.design import design
    from stopwise.engines.simulation import simulate

    horizon = min(rule.last or MAX_N, 100 * (rule.first + EVERY_LOOK * rule.step))
    looks = _before_overwhelming(test, _thinned(rule.looks_up_to(horizon)), effect)
    if looks[-1] != rule.last or len(looks) > EVERY_LOOK:
        rule = replace(rule, n_min=None, n_max=None, step=1, looks=looks.tolist())
    engine = simulate if len(looks) > EVERY_LOOK and is_scalar(test) else design
    studies = 10_000 if test.statistics else 400  # a user's model takes one study at a time
    return engine(test, rule, effect, studies=studies, seed=1, workers=1)


def _thinned(looks: Array) -> Array:
    stage = np.floor(np.log(looks) / np.log(_GROWTH))
    return looks[(np.arange(len(looks)) < EVERY_LOOK) | (np.diff(stage, append=np.inf) > 0)]


def _before_overwhelming(test: Test, looks: Array, effect: float) -> Array:
    if not test.statistics:  # a user's model cannot say what a typical sample shows
        return looks
    plain = np.append(test.log_bf(**test.model.observed(effect, looks)) > _OVERWHELMING, True)
    return looks[: plain.argmax() + 1]
