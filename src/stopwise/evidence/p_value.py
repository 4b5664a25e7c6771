"""A classical test, so that the engines can run a rule that stops on a p-value."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array
from stopwise.evidence.measure import Measure
from stopwise.evidence.test import Test
from stopwise.models.base import SamplingModel, SufficientModel


@dataclass(frozen=True)
class PValue(Measure[SamplingModel]):
    """The p-value that goes with `test`, as the evidence 1/p: a threshold of 20 is p < .05."""

    test: Test

    def __post_init__(self) -> None:
        vars(self).update(name=self.test.name, title=self.test.title)

    @property
    def model(self) -> SamplingModel:
        return self.test.model

    def log_evidence(self, **statistics: ArrayLike) -> Array:
        p = self.test.p_value(**statistics)
        assert p is not None
        return -np.log(np.maximum(p, 1e-300))

    @property
    def side(self) -> int:
        return self.test.side

    @property
    def mirrored(self) -> bool:
        return not self.side

    @property
    def null_effect(self) -> float:
        return self.test.null_effect

    @property
    def small_effect(self) -> float:
        return self.test.small_effect


AnyTest = Test | PValue


def bayesian(test: AnyTest) -> Test:
    """Return the Bayesian test with the same model and settings."""
    return test.test if isinstance(test, PValue) else test


def has_p_value(test: Test) -> bool:
    """Tell whether a classical test goes with `test`."""
    if not isinstance(model := test.model, SufficientModel):
        return False
    return test.p_value(**model.observed(test.small_effect, model.min_n + 10)) is not None
