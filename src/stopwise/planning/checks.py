"""Checks of what a user asks of a plan or an audit."""

import math
from typing import Any

import numpy as np

from stopwise.engines.truth import check_effect, is_design_prior
from stopwise.errors import InputError, number
from stopwise.evidence.own import OwnTest, as_test
from stopwise.evidence.test import Test
from stopwise.evidence.variants import at_base_rate

MAX_POWER = 0.9999
MIN_RATE = 1e-4


def check_test(test: Test, base_rate: float | None) -> Test:
    """Return `test`, at `base_rate` if that is given."""
    if isinstance(as_test(test), OwnTest):
        raise InputError(
            "Planning and auditing need a test with an effect size and a prior to vary. "
            "For a model of your own, use simulate and calibrate.",
            "test",
        )
    return at_base_rate(test, base_rate)


def check_power(power: float) -> float:
    number("power", power, 0, 1, strict=True)
    return number("power", power, 0.01, MAX_POWER)


def one_effect(test: Test, effect: Any) -> Any:
    """Return `effect` as one number, or as the design prior that it is."""
    checked = check_effect(test, effect)
    if is_design_prior(checked):
        return checked
    if np.size(checked) != 1:
        raise InputError("Plan for one `effect` at a time, or give a design prior.", "effect")
    return float(np.ravel(checked)[0])


def check_real(test: Test, effect: Any) -> None:
    """Refuse an effect under which evidence for H1 would be an error."""
    if not isinstance(effect, float):
        return
    if effect == test.null_effect:
        raise InputError(f"`effect` is {effect:g}, which is H0. Give a real effect.", "effect")
    if test.side * (effect - test.null_effect) < 0:
        raise InputError(
            f"`effect` ({effect:g}) points away from H1. Change `effect` or `alternative`.",
            "effect",
        )


def within_range(test: Test, effect: Any) -> Any:
    """Return `effect`, moved just inside the test's range unless it is there or is the null."""
    low, high = test.model.effect_range
    inset = 1e-6 if math.isfinite(high - low) else 0
    return np.clip(effect, min(low + inset, test.null_effect), max(high - inset, test.null_effect))


def check_rate(name: str, rate: float) -> float:
    number(name, rate, 0, 1, strict=True)
    return number(name, rate, MIN_RATE)
