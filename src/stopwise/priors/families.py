"""The named families of priors, which can be typed and stored in a design file."""

import math
from abc import abstractmethod
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from stopwise.arrays import Array, Numeric
from stopwise.errors import InputError, number, positive_number
from stopwise.numerics import beta
from stopwise.numerics.special import LOG_ROOT_2PI, log_null_density
from stopwise.priors.base import Prior, Region, Standardised
from stopwise.priors.links import FISHER_Z, IDENTITY, LOG, LOGIT, Link

PRIORS: dict[str, type["ParametricPrior"]] = {}
"""The families by name. Each adds itself."""


def _parameter(help: str, low: float, high: float, default: object = MISSING) -> Any:
    return field(default=default, metadata={"help": help, "limits": (low, high)})


_location = partial(_parameter, "The centre of the prior: the effect that H1 expects.", -1e9, 1e9)
_scale = partial(
    _parameter, "The width of the prior. A wider prior expects larger effects.", 1e-9, 1e9
)
_MAX_KAPPA = 10


@dataclass(frozen=True)
class ParametricPrior(Prior):
    """A prior whose fields are its parameters."""

    name: ClassVar[str]
    """What the command line and the design file call it."""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            PRIORS.setdefault(cls.name, cls)

    def __post_init__(self) -> None:
        for each in fields(self):
            low, high = each.metadata["limits"]
            check = positive_number if low > 0 else number
            vars(self)[each.name] = check(each.name, getattr(self, each.name), low, high)

    def __str__(self) -> str:
        values = ", ".join(f"{getattr(self, each.name):.4g}" for each in fields(self))
        return f"{type(self).__name__}({values})"


class LocationScalePrior(ParametricPrior):
    """A symmetric location-scale prior on the whole line."""

    location: float
    scale: float

    @abstractmethod
    def _log_density(self, z: Array) -> Array:
        """Return the log density of z = (x − location) / scale."""

    @abstractmethod
    def _log_cdf(self, z: Numeric) -> Array: ...

    @abstractmethod
    def _ppf(self, p: Array) -> Array: ...

    def logpdf(self, x: Array) -> Array:
        return self._log_density(np.subtract(x, self.location) / self.scale) - math.log(self.scale)

    def cdf(self, x: Numeric) -> Array:
        return np.exp(self._log_cdf(np.subtract(x, self.location) / self.scale))

    def ppf(self, p: Numeric) -> Array:
        return self.tail_ppf(np.asarray(p), -1)

    def log_tail(self, x: float, side: int) -> float:
        return float(self._log_cdf(side * (self.location - x) / self.scale))

    def tail_ppf(self, p: Array, side: int) -> Array:
        return self.location - side * self.scale * self._ppf(p)

    def symmetric_about(self, centre: float) -> bool:
        return self.location == centre

    def widened(self, factor: float) -> Self:
        return replace(self, scale=self.scale * factor)  # type: ignore[call-arg]

    def standardised(self, link: Link) -> Standardised:
        if link is not IDENTITY:
            return super().standardised(link)
        return Standardised(self.location, self.scale, self._log_density)


@dataclass(frozen=True)
class Normal(LocationScalePrior):
    """A normal prior.

    Parameters
    ----------
    location : float
        The mean.
    scale : float
        The standard deviation.

    Examples
    --------
    >>> round(float(Normal(0.5, 0.1).cdf(0.6)), 3)
    0.841
    """

    name = "normal"
    location: float = _location(0)
    scale: float = _scale(1)

    def _log_density(self, z: Array) -> Array:
        return -0.5 * z * z - LOG_ROOT_2PI

    def _log_cdf(self, z: Numeric) -> Array:
        return special.log_ndtr(z)

    def _ppf(self, p: Array) -> Array:
        return special.ndtri(p)


class _Student(LocationScalePrior):
    df: float

    def _log_density(self, z: Array) -> Array:
        constant = math.log(self.df) / 2 + special.betaln(self.df / 2, 0.5)
        return -(self.df + 1) / 2 * np.log1p(z * z / self.df) - constant

    def _log_cdf(self, z: Numeric) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(special.stdtr(self.df, z))

    def _ppf(self, p: Array) -> Array:
        return np.copysign(special.stdtrit(self.df, p), p - 0.5)  # SciPy gives +inf at 0


@dataclass(frozen=True)
class StudentT(_Student):
    """Student's t prior, shifted and scaled.

    Parameters
    ----------
    location : float
        The centre.
    scale : float
        The width.
    df : float
        The degrees of freedom. Fewer give heavier tails.

    Examples
    --------
    >>> print(StudentT(0.35, 0.102, 3))
    StudentT(0.35, 0.102, 3)
    """

    name = "student-t"
    location: float = _location(0)
    scale: float = _scale(math.sqrt(0.5))
    df: float = _parameter(
        "The degrees of freedom of a Student t prior. Fewer give heavier tails.", 0.5, 1e6, 3
    )


@dataclass(frozen=True, init=False)
class Cauchy(_Student):
    """A Cauchy prior.

    A lone unnamed number is refused, since R's `rscale` would mean the scale by it.

    Parameters
    ----------
    location : float
        The centre.
    scale : float
        Half of the mass lies within this distance of the centre.

    Examples
    --------
    >>> print(Cauchy(scale=1), Cauchy(0.3, 0.5))
    Cauchy(0, 1) Cauchy(0.3, 0.5)
    """

    name = "cauchy"
    df = 1
    location: float = _location(0)
    scale: float = _scale(math.sqrt(0.5))

    def __init__(self, *values: float, **named: float) -> None:
        if len(values) == 1 and values[0] != 0 and "scale" not in named:
            raise InputError(
                f"Cauchy({values[0]!r:.20}) could mean the location or the scale. Write "
                f"Cauchy(scale={values[0]!r:.20}) for R's rscale, or give both: "
                "Cauchy(location, scale).",
                "scale",
            )
        self._set(*values, **named)

    def _set(self, location: float = 0, scale: float = math.sqrt(0.5)) -> None:
        vars(self).update(location=location, scale=scale)
        self.__post_init__()


@dataclass(frozen=True)
class NormalMoment(LocationScalePrior):
    """A prior with no mass near 0, proportional to x² · Normal(x; 0, scale²).

    Parameters
    ----------
    scale : float
        The modes are at ±√2 · `scale`.

    Examples
    --------
    >>> round(float(NormalMoment(0.5).ppf(0.75)), 3)
    0.769
    """

    name = "normal-moment"
    location = 0
    scale: float = _scale(math.sqrt(0.125))

    def _log_density(self, z: Array) -> Array:
        return special.xlogy(1, z * z) - 0.5 * z * z - LOG_ROOT_2PI

    def _log_cdf(self, z: Numeric) -> Array:
        tail = special.chdtrc(3, z * z) / 2
        with np.errstate(divide="ignore"):
            return np.log(np.where(z < 0, tail, 1 - tail))

    def _ppf(self, p: Array) -> Array:
        return np.sign(p - 0.5) * np.sqrt(special.chdtri(3, 2 * np.minimum(p, 1 - p)))


@dataclass(frozen=True)
class Point(ParametricPrior):
    """All mass at one effect.

    Parameters
    ----------
    location : float
        That effect.

    Examples
    --------
    >>> float(Point(0.5).ppf(0.1))
    0.5
    """

    name = "point"
    location: float = _location()

    def logpdf(self, x: Array) -> Array:
        return np.where(x == self.location, 0.0, -np.inf)

    def cdf(self, x: Numeric) -> Array:
        return 1.0 * np.greater_equal(x, self.location)

    def ppf(self, p: Numeric) -> Array:
        return np.full(np.shape(p), self.location)


@dataclass(frozen=True)
class Beta(ParametricPrior):
    """A beta prior, for a probability.

    Parameters
    ----------
    a, b : float
        The shapes, which act as earlier successes and failures.

    Examples
    --------
    >>> float(Beta(2, 1).cdf(0.5))
    0.25
    """

    name = "beta"
    a: float = _parameter(
        "The first shape of a beta prior: think of it as earlier successes.", 1e-3, 1e6, 1
    )
    b: float = _parameter(
        "The second shape of a beta prior: think of it as earlier failures.", 1e-3, 1e6, 1
    )

    @property
    def support(self) -> Region:
        return ((0, 1),)

    def logpdf(self, x: Array) -> Array:
        return beta.log_density(x, self.a, self.b)

    def cdf(self, x: Numeric) -> Array:
        return special.betainc(self.a, self.b, np.clip(x, 0, 1))

    def ppf(self, p: Numeric) -> Array:
        return special.betaincinv(self.a, self.b, p)

    def log_tail(self, x: float, side: int) -> float:
        lower, upper = (x, 1) if side > 0 else (0, x)
        return float(beta.log_between(lower, upper, self.a, self.b))

    def tail_ppf(self, p: Array, side: int) -> Array:
        return (special.betainccinv if side > 0 else special.betaincinv)(self.a, self.b, p)

    def symmetric_about(self, centre: float) -> bool:
        return self.a == self.b and centre == 0.5

    def widened(self, factor: float) -> Self:
        return replace(self, a=self.a / factor**2, b=self.b / factor**2)

    def standardised(self, link: Link) -> Standardised:
        if link is not LOGIT:
            return super().standardised(link)
        a, b = self.a, self.b
        location, scale = math.log(a / b), min(math.sqrt(1 / a + 1 / b), 2)

        def log_density(z: Array) -> Array:
            theta = location + scale * z
            powers = a * special.log_expit(theta) + b * special.log_expit(-theta)
            return powers - beta.log_beta(a, b) + math.log(scale)

        return Standardised(location, scale, log_density)


@dataclass(frozen=True)
class StretchedBeta(ParametricPrior):
    """A prior for a correlation: (ρ + 1) / 2 is Beta(1/kappa, 1/kappa).

    Parameters
    ----------
    kappa : float
        The width: 1 is uniform, and less is narrower.

    Examples
    --------
    >>> float(StretchedBeta(1).cdf(0.5))
    0.75
    """

    name = "stretched-beta"
    kappa: float = _parameter(
        "The width of the prior on the correlation: 1 is uniform, less is narrower.",
        1e-4,
        _MAX_KAPPA,
        1,
    )

    @property
    def support(self) -> Region:
        return ((-1, 1),)

    @property
    def _unit(self) -> Beta:
        return Beta(1 / self.kappa, 1 / self.kappa)

    def logpdf(self, x: Array) -> Array:
        return self._unit.logpdf(np.add(x, 1) / 2) - math.log(2)

    def cdf(self, x: Numeric) -> Array:
        return self._unit.cdf(np.add(x, 1) / 2)

    def ppf(self, p: Numeric) -> Array:
        return self.tail_ppf(np.asarray(p), -1)

    def log_tail(self, x: float, side: int) -> float:
        return self._unit.log_tail((1 - side * x) / 2, -1)

    def tail_ppf(self, p: Array, side: int) -> Array:
        return side * (1 - 2 * self._unit.ppf(p))

    def symmetric_about(self, centre: float) -> bool:
        return centre == 0

    def widened(self, factor: float) -> Self:
        return replace(self, kappa=min(self.kappa * factor, _MAX_KAPPA))

    def standardised(self, link: Link) -> Standardised:
        if link is not FISHER_Z:
            return super().standardised(link)
        power, scale = 2 / self.kappa, math.sqrt(self.kappa)  # the density is ∝ sech(θ)^power
        return Standardised(
            0, scale, lambda z: log_null_density(scale * z, power) + math.log(scale)
        )


@dataclass(frozen=True)
class Gamma(ParametricPrior):
    """A gamma prior, for a rate of events. Its mean is a / b.

    Parameters
    ----------
    a, b : float
        The shape and the inverse scale, which act as `a` earlier events in `b` units of exposure.

    Examples
    --------
    >>> round(float(Gamma(1, 2).cdf(0.5)), 3)
    0.632
    """

    name = "gamma"
    a: float = _parameter("The shape of a gamma prior: think of it as earlier events.", 0.01, 1e6)
    b: float = _parameter("Its inverse scale: the exposure in which they arose.", 1e-40, 1e15)

    @property
    def support(self) -> Region:
        return ((0, math.inf),)

    def logpdf(self, x: Array) -> Array:
        powers = special.xlogy(self.a - 1, self.b * x) - self.b * x
        return np.where(x < 0, -np.inf, powers + math.log(self.b) - special.gammaln(self.a))

    def cdf(self, x: Numeric) -> Array:
        return special.gammainc(self.a, self.b * np.maximum(x, 0))

    def ppf(self, p: Numeric) -> Array:
        return self.tail_ppf(np.asarray(p), -1)

    def log_tail(self, x: float, side: int) -> float:
        tail = special.gammaincc if side > 0 else special.gammainc
        return float(special.xlogy(1, tail(self.a, self.b * max(x, 0))))

    def tail_ppf(self, p: Array, side: int) -> Array:
        return (special.gammainccinv if side > 0 else special.gammaincinv)(self.a, p) / self.b

    def widened(self, factor: float) -> Self:
        """The median stays where it is."""
        wider = replace(self, a=self.a / factor**2)
        return replace(wider, b=self.b * float(wider.ppf(0.5) / self.ppf(0.5)))

    def standardised(self, link: Link) -> Standardised:
        if link is not LOG:
            return super().standardised(link)
        a, scale = self.a, min(self.a**-0.5, 2)
        at_mode = a * math.log(a) - a - special.gammaln(a) + math.log(scale)

        def log_density(z: Array) -> Array:
            return at_mode + a * (scale * z - np.expm1(np.minimum(scale * z, 300)))

        return Standardised(math.log(a / self.b), scale, log_density)
