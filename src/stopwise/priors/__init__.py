"""Distributions of an effect. Each serves as an analysis prior and as a design prior."""

from stopwise.priors.base import Prior
from stopwise.priors.derived import Restricted, Updated
from stopwise.priors.families import (
    PRIORS,
    Beta,
    Cauchy,
    Gamma,
    LocationScalePrior,
    Normal,
    NormalMoment,
    ParametricPrior,
    Point,
    StretchedBeta,
    StudentT,
)

__all__ = [
    "PRIORS",
    "Beta",
    "Cauchy",
    "Gamma",
    "LocationScalePrior",
    "Normal",
    "NormalMoment",
    "ParametricPrior",
    "Point",
    "Prior",
    "Restricted",
    "StretchedBeta",
    "StudentT",
    "Updated",
]
