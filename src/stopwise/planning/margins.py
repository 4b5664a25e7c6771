"""What a computed probability is sure to be, given the error of its engine."""

from typing import Any

import numpy as np
from scipy import special

from stopwise.engines.result import DesignResult

STANDARD_ERRORS = 3.5
"""The margin of a simulated probability. It allows for picking the luckiest of many trials."""


def margin(result: DesignResult, probability: Any) -> Any:
    """Return how far the truth may lie from `probability`, which `result` gave."""
    if result.studies is None:
        return 2 * np.max(result.error)
    variance = np.abs(probability * (1 - probability)) + 1 / result.studies
    return STANDARD_ERRORS * np.sqrt(variance / result.studies)


def probit(probability: Any) -> Any:
    """Return the normal quantile, on which scale power is nearly linear in √n."""
    return special.ndtri(np.clip(probability, 1e-9, 1 - 1e-9))
