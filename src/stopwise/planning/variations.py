"""A design analysed again: over a range of effects, and under other priors."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stopwise import progress
from stopwise.arrays import Array
from stopwise.engines.design import design
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import draw_effects, is_design_prior
from stopwise.evidence.test import Test
from stopwise.evidence.variants import widened_tests
from stopwise.presentable import Presentable
from stopwise.rule import Rule

WIDTHS = (0.5, 1, 2)
CURVE_POINTS = 41


def usual_effects(test: Test, multiples: Any = (0, 1, 2.5)) -> list[float]:
    """Return `multiples` of the small effect, from the null, that are possible effects."""
    null, (low, high) = test.null_effect, test.model.effect_range
    step = (test.small_effect or null) - null
    effects = (float(f"{null + k * step:.12g}") if k else null for k in multiples)
    return [x for x in dict.fromkeys(effects) if x == null or low < x < high]


def effect_curve(result: DesignResult) -> DesignResult:
    """Return the design at enough effects to draw curves through the truth of `result`.

    A simulation is not run again.
    """
    test, is_prior = result.test, is_design_prior(result.effect)
    given = _central(test, result.effect) if is_prior else np.ravel(result.effect)
    if result.method != "exact" or given.size >= CURVE_POINTS / 2:
        return result
    low, high = test.model.effect_range
    ends = np.append(given[(low < given) & (given < high)], usual_effects(test, range(5)))
    grid = np.linspace(ends.min(), ends.max(), CURVE_POINTS)
    curve = design(test, result.rule, grid if is_prior else np.union1d(grid, given))
    return curve if curve.method == "exact" else result


def _central(test: Test, prior: Any) -> Array:
    """Return roughly the ends of the middle 90% of a design prior."""
    return np.quantile(draw_effects(test, prior, np.random.default_rng(0), 1000), [0.05, 0.95])


@dataclass(frozen=True, eq=False)
class PriorSensitivity(Presentable):
    """How one rule behaves when the analysis prior is narrower or wider."""

    view = "sensitivity"

    designs: dict[float, DesignResult]
    """By the relative width of the prior."""


def prior_sensitivity(test: Test, rule: Rule, effect: Any = None) -> PriorSensitivity:
    """Analyse `rule` under `test`'s prior at half and twice its width.

    The truth is a design prior, or the null and up to three other values of `effect`.
    """
    if effect is None:
        effect = usual_effects(test)
    elif not is_design_prior(effect):
        others = np.setdiff1d(effect, test.null_effect)
        picked = np.array_split(others, min(3, others.size)) if others.size else []
        effect = [test.null_effect, *(part[part.size // 2] for part in picked)]
    designs: dict[float, DesignResult] = {}
    variants = dict(widened_tests(test, WIDTHS))
    for width, variant in variants.items():
        designs[width] = design(variant, rule, effect, seed=1)
        progress.report("Trying other priors", len(designs), len(variants))
    return PriorSensitivity(designs)
