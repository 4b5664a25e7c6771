"""Checks of what a user asks of a plan or an audit."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from stopwise.engines.truth import check_effect, is_design_prior
from stopwise.errors import InputError, number
from stopwise.evidence.own import as_test
from stopwise.evidence.test import Test
from stopwise.evidence.variants import assuming, truth_of
from stopwise.models.base import SufficientModel
from stopwise.rule import MAX_N

MAX_POWER = 0.9999
MIN_RATE = 1e-4
_MAX_RAW_N = 20_000


def check_test(test: object, base_rate: float | None = None) -> Test:
    """Return a test or a user's model as a test, at `base_rate` if that is given."""
    test = assuming(as_test(test), base_rate=base_rate)
    if test.small_effect is None:
        raise InputError(
            f"Give {test.title} an attribute small_effect: the size of a small real effect, at "
            "which to say how often a rule wrongly stops for H0.",
            "test",
        )
    return test


def largest_n(test: Test) -> int:
    """Return the largest n that a search tries: less where every observation must be drawn."""
    return MAX_N if isinstance(test.model, SufficientModel) else _MAX_RAW_N


def check_power(power: float, name: str = "power") -> float:
    number(name, power, 0, 1, strict=True)
    return number(name, power, 0.01, MAX_POWER)


def planned_truth(
    test: object, effect: object, assumed: Mapping[str, float | None]
) -> tuple[Test, Any]:
    """Return the test under `assumed`, and the effect as one number or a design prior."""
    test, effect = truth_of(check_test(test), effect, **assumed)
    if effect is None:
        raise InputError("`effect` is missing. Give the one to plan for, such as 0.5.", "effect")
    checked = check_effect(test, effect)
    if is_design_prior(checked):
        return test, checked
    checked = np.asarray(checked)
    if np.size(checked) != 1:
        raise InputError("Plan for one `effect` at a time, or give a design prior.", "effect")
    return test, float(np.ravel(checked)[0])


def check_real(test: Test, effect: Any) -> None:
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


def within_range(test: Test, effect: Any) -> Any:
    """Return `effect`, moved just inside the test's range unless it is there or is the null."""
    low, high = test.model.effect_range
    inset = 1e-6 if math.isfinite(high - low) else 0
    return np.clip(effect, min(low + inset, test.null_effect), max(high - inset, test.null_effect))


def check_rate(name: str, rate: float) -> float:
    number(name, rate, 0, 1, strict=True)
    return number(name, rate, MIN_RATE)
