"""Maps from the range of an effect to the whole line, on which priors are integrated."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from stopwise.arrays import Array


class Link(NamedTuple):
    """θ = `forward`(effect), with its `inverse` and the log of d effect / dθ."""

    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    log_slope: Callable[[Array], Array]


def _log_logistic(theta: Array) -> Array:
    return special.log_expit(theta) + special.log_expit(-theta)


IDENTITY = Link(np.asarray, np.asarray, np.zeros_like)
LOG = Link(lambda x: special.xlogy(1, np.maximum(x, 0)), np.exp, np.asarray)
LOGIT = Link(special.logit, special.expit, _log_logistic)
FISHER_Z = Link(
    lambda rho: np.sign(rho) * -special.logit((1 - np.abs(rho)) / 2) / 2,
    np.tanh,
    lambda zeta: _log_logistic(2 * zeta) + math.log(4),
)
