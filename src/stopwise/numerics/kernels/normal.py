"""The backward kernel of a z statistic.

Two z statistics with information I < I′ are jointly normal with correlation a = √(I/I′), and means
δ√I and δ√I′ (Jennison and Turnbull, 2000, section 3.1). So the earlier one, given the later x′, has
mean δ√I + a·(x′ − δ√I′) = a·x′ and variance 1 − a², whatever δ is.
"""

import math

import numpy as np

from stopwise.arrays import Array
from stopwise.numerics.kernels.base import BackwardKernel, Coefficients
from stopwise.numerics.special import LOG_ROOT_2PI

_NORMAL_REACH = 6.8


class BridgeKernel(BackwardKernel):
    """The Brownian bridge: x = a·x′ - b·noise, where a² is the share of the information."""

    cuts = np.array([-_NORMAL_REACH, 0, _NORMAL_REACH])

    def __init__(self, information: float, later_information: float) -> None:
        self.a = math.sqrt(information / later_information)
        self.b = math.sqrt((later_information - information) / later_information)

    def coefficients(self, x: Array) -> Coefficients:
        return (self.a * x,)

    def earlier(self, coefficients: Coefficients, noise: Array) -> Array:
        return coefficients[0] - self.b * noise

    def density(self, coefficients: Coefficients, noise: Array) -> Array:
        return np.exp(-0.5 * noise * noise - LOG_ROOT_2PI)

    def crossings(self, coefficients: Coefficients, edges: Array) -> list[Array]:
        return [(coefficients[0] - edges) / self.b]

    def image(self, edge: float) -> tuple[float, float, float]:
        reach = _NORMAL_REACH * self.b
        return (edge - reach) / self.a, edge / self.a, (edge + reach) / self.a

    def origin(self, lower: float, upper: float) -> tuple[float, float]:
        reach = _NORMAL_REACH * self.b
        return self.a * lower - reach, self.a * upper + reach
