"""Checks of what a user asks of a plan or an audit."""

import math
from collections.abc import Mapping

import numpy as np

from stopwise.arrays import Array, Numeric
from stopwise.engines.truth import DesignPrior, check_effect, is_design_prior, plain_effects
from stopwise.errors import InputError, number
from stopwise.evidence.own import as_test
from stopwise.evidence.test import Test
from stopwise.evidence.variants import truth_of
from stopwise.models.base import SufficientModel
from stopwise.rule import MAX_N

MAX_POWER = 0.9999
MIN_RATE = 1e-4
_MAX_RAW_N = 20_000


def largest_n(test: Test) -> int:
    """Return the largest n that a search tries: less where every observation must be drawn."""
    return MAX_N if isinstance(test.model, SufficientModel) else _MAX_RAW_N


def check_power(power: float, name: str = "power") -> float:
    return number(name, number(name, power, 0, 1, strict=True), 0.01, MAX_POWER)


def check_rate(name: str, rate: float) -> float:
    return number(name, number(name, rate, 0, 1, strict=True), MIN_RATE)


def planned_truth(
    given: object, effect: object, assumed: Mapping[str, float | None]
) -> tuple[Test, float | DesignPrior]:
    """Return the test under `assumed`, and the effect as one number or a design prior."""
    test, effect = truth_of(as_test(given), effect, **assumed)
    if test.small_effect is None:
        raise InputError(
            f"Give {test.title} an attribute small_effect: the size of a small real effect, at "
            "which to say how often a rule wrongly stops for H0.",
            "test",
        )
    if effect is None:
        raise InputError("`effect` is missing. Give the one to plan for, such as 0.5.", "effect")
    return test, one_truth(test, effect, "Plan for one `effect` at a time, or give a design prior.")


def one_truth(test: Test, effect: object, refusal: str) -> float | DesignPrior:
    """Return `effect` as one number or one design prior, or else raise the `refusal`."""
    if is_design_prior(checked := check_effect(test, effect)):
        return checked
    if plain_effects(checked).size != 1:
        raise InputError(refusal, "effect")
    return plain_effects(checked).item()


def check_real(test: Test, effect: float | DesignPrior) -> None:
    """Refuse an effect under which evidence for H1 would be an error."""
    if not isinstance(effect, float) or test.in_h1(effect):
        return
    if test.side * (effect - test.null_effect) < 0 and not test.structure.interval_null:
        raise InputError(
            f"`effect` ({effect:g}) points away from H1. Change `effect` or `alternative`.",
            "effect",
        )
    raise InputError(
        f"`effect` is {effect:g}, which is H0. Give an effect that H1 allows.", "effect"
    )


def within_range(test: Test, effect: Numeric) -> Array:
    """Return `effect`, moved just inside the test's range unless it is there or is the null."""
    low, high = test.model.effect_range
    inset = 1e-6 if math.isfinite(high - low) else 0
    return np.clip(effect, min(low + inset, test.null_effect), max(high - inset, test.null_effect))
