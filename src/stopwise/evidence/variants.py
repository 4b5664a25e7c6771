"""The same test under other assumptions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from stopwise.errors import InputError, check_keywords
from stopwise.evidence.effect import EffectTest
from stopwise.evidence.groups import TwoSampleT
from stopwise.evidence.means import TTest, ZTest
from stopwise.evidence.test import Test
from stopwise.evidence.units import KeptInterval, UnitsTest

RAW_EFFECTS = ("treatment_rate", "difference")
"""Settings that state the effect in the researcher's units."""
ASSUMPTIONS = ("base_rate", "base_r2", "covariate_r2", "sd", "sd_ratio", *RAW_EFFECTS)
"""Settings that say how data arise. The jobs that take a truth take them as keywords too."""


def widened_tests(test: Test, widths: Iterable[float]) -> Iterator[tuple[float, Test]]:
    """Yield `test` at each of `widths` that its prior can be given."""
    seen = [test]
    for width in widths:
        try:
            variant = test if width == 1 else test.widened(width)
        except InputError:
            continue
        if width == 1 or variant not in seen:
            seen.append(variant)
            yield width, variant


def assuming(test: Test, **assumed: float | None) -> Test:
    """Return `test` with other assumptions about the data, such as `base_rate` or `sd`.

    Its hypotheses stay as they are, even if a margin was converted under the old assumptions.
    """
    given: dict[str, object] = {key: x for key, x in assumed.items() if x is not None}
    if not given:
        return test
    check_keywords("this job", given, ASSUMPTIONS, ())
    for key in given:
        if not hasattr(test, key):
            raise InputError(f"The {test.title} has no `{key}`. Leave it out.", key)
    if isinstance(test, UnitsTest) and test.null_difference and test.null_interval:
        given |= {"null_difference": None, "null_interval": KeptInterval(test.null_interval)}
    return replace(test, **given)  # type: ignore[type-var]


def truth_of(test: Test, effect: object, **assumed: float | None) -> tuple[Test, Any]:
    """Return the test under `assumed`, and `effect` or else the one that it states in raw units.

    The effect "prior" is the test's own under H1, such as the posterior of an original study.
    """
    for key in RAW_EFFECTS:
        if effect is not None and assumed.get(key) is not None:
            raise InputError(f"Give `effect` or `{key}`, not both.", "effect")
    test = assuming(test, **assumed)
    if isinstance(effect, str) and effect == "prior":
        if not isinstance(test, EffectTest) or test.design_unit != 1:
            raise InputError(
                "This test's prior is not on the scale of `effect`. Give one.", "effect"
            )
        return test, test.h1_prior
    if isinstance(test, TTest) and not np.array_equal(effect, test.stated_effect):  # type: ignore[arg-type]
        test.check_standardised("effect", effect, "difference")
    return test, test.stated_effect if effect is None else effect


def with_other_variances(test: Test) -> TwoSampleT | None:
    """Return a two-sample t-test with unequal variances for equal ones, or the reverse."""
    if not isinstance(test, TwoSampleT) or test.covariates or test.original:
        return None
    return replace(test, variances="unequal" if test.variances == "equal" else "equal", sd_ratio=1)


def noisier(test: Test, factor: float, effect: float) -> tuple[Test, float]:
    """Return the test and the effect of the same study with `factor` times the noise."""
    if isinstance(test, ZTest):
        return replace(test, sigma=test.sigma * factor), effect
    return test, test.null_effect + (effect - test.null_effect) / factor
