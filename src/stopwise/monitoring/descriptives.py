"""Means and standard deviations, events or a coefficient, by which a result can be checked."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Descriptive:
    """One group, condition or column."""

    name: str
    n: int
    mean: float
    sd: float | None = None
    events: int | None = None
    """The number of successes, of which `mean` is the share."""
    compared: bool = False
    """Whether it is one of the groups or conditions that the test sets against each other."""


@dataclass(frozen=True)
class Coefficient:
    """A contrast of means, or the change in the outcome over a step in a predictor."""

    estimate: float
    standard_error: float
    residual_sd: float
    df: int
    step: tuple[float, float] | None = None
    """The two values of a predictor that has only two. Any other steps by its own SD."""
