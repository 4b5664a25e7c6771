"""The same test under other assumptions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from stopwise.errors import InputError
from stopwise.evidence.test import Test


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


def at_base_rate(test: Test, base_rate: float | None) -> Test:
    """Return `test` with its `base_rate` replaced, unless that is None."""
    if base_rate is None:
        return test
    if not hasattr(test, "base_rate"):
        raise InputError(f"The {test.title} has no `base_rate`. Leave it out.", "base_rate")
    return replace(test, base_rate=base_rate)  # type: ignore[type-var]


def noisier(test: Test, factor: float, effect: float) -> tuple[Test, float]:
    """Return the test and the effect of the same study with `factor` times the noise."""
    if sigma := getattr(test, "sigma", None):
        return replace(test, sigma=sigma * factor), effect  # type: ignore[type-var]
    return test, test.null_effect + (effect - test.null_effect) / factor
