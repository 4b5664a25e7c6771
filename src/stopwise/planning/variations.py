"""A design analysed again: over a range of effects, and under other priors."""

from dataclasses import dataclass

import numpy as np

from stopwise import progress
from stopwise.engines.design import design_in_full
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import check_effect, is_design_prior, plain_effects, usual_effects
from stopwise.evidence.test import Test
from stopwise.evidence.variants import widened_tests
from stopwise.presentable import Presentable
from stopwise.rule import Rule

DESIGN_WIDTHS = (0.5, 1, 2)


@dataclass(frozen=True, eq=False)
class PriorSensitivity(Presentable):
    """How one rule behaves when the analysis prior is narrower or wider."""

    view = "sensitivity"

    designs: dict[float, DesignResult]
    """By the relative width of the prior."""


def prior_sensitivity(test: Test, rule: Rule, effect: object = None) -> PriorSensitivity:
    """Analyse `rule` under `test`'s prior at half and twice its width.

    The truth is a design prior, or the null and up to three other values of `effect`.
    """
    if effect is None:
        effect = usual_effects(test)
    elif not is_design_prior(effect := check_effect(test, effect)):
        others = np.setdiff1d(plain_effects(effect), test.null_effect)
        picked = np.array_split(others, min(3, others.size)) if others.size else []
        effect = [test.null_effect, *(part[part.size // 2] for part in picked)]
    designs: dict[float, DesignResult] = {}
    variants = dict(widened_tests(test, DESIGN_WIDTHS))
    for width, variant in variants.items():
        designs[width] = design_in_full(variant, rule, effect)
        progress.report("Trying other priors", len(designs), len(variants))
    return PriorSensitivity(designs)
