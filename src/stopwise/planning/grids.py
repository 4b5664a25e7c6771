"""A test's statistic on a grid at each look, with the transitions between the grids.

The law of an earlier statistic given a later one depends on neither the effect nor the rule. So
one matrix for each pair of looks carries the survival function s = P(no stop yet | statistic) of
any rule, and s times a cell's mass is the chance of reaching that cell. Probabilities come out
within about 1e-4; the exact engine has the last word on any rule.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from stopwise.arrays import Array
from stopwise.engines.truth import TruncatedPrior, is_design_prior
from stopwise.evidence.test import Test

MAX_CELLS = 500
"""Along one axis."""
_PRIOR_SCORES = np.linspace(-4, 4, 41)
"""A design prior becomes the effects at these normal scores."""


class Mixtures(NamedTuple):
    """Some `effects`, and their `weights` in each truth, shaped (truths, effects)."""

    effects: Array
    weights: Array


class Scale(NamedTuple):
    """A quantity in the middle of each cell, and its range there: 0 for a single count."""

    middle: Array
    span: Array


@dataclass(frozen=True)
class Grid:
    """The cells of one look, as flat arrays.

    Bayes factors are held as heights √(log BF10 − `floor`), which unlike the logarithm are nearly
    linear in the statistic where a two-sided test has its least Bayes factor.
    """

    floor: float
    height: Scale
    effect: Scale
    """The observed effect."""
    mass: Array
    """The probability of each cell if nothing had stopped, shaped (truths, cells)."""
    transitions: list[Array]
    """For each axis, P(cell at the look before | cell at this one), shaped (this, before)."""
    continuous: bool
    """Whether the cells are adjoining intervals of one statistic."""


def as_mixtures(test: Test, truths: Sequence[Any]) -> Mixtures:
    """Return numbers and design priors as weights on a few effects."""
    parts = []
    for truth in truths:
        if not is_design_prior(truth):
            parts.append((np.array([truth], dtype=float), np.ones(1)))
        elif (prior := TruncatedPrior(test, truth)).discrete:
            parts.append(prior.atoms())
        else:
            parts.append((prior.ppf(special.ndtr(_PRIOR_SCORES)), np.exp(-(_PRIOR_SCORES**2) / 2)))
    owner = np.repeat(np.arange(len(parts)), [len(effects) for effects, _ in parts])
    weights = np.concatenate([weight / weight.sum() for _, weight in parts])
    effects = np.concatenate([effects for effects, _ in parts])
    return Mixtures(effects, weights * (owner == np.arange(len(parts))[:, None]))
