"""Truths that draw raw data, to show what a rule does when the test's assumptions fail."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import InputError, number
from stopwise.evidence.measure import AnyMeasure
from stopwise.models.own import checked_rows, function_name


def _departure(default: float | None, limits: tuple[float, float], words: str, help: str) -> Any:
    return field(default=default, metadata={"range": limits, "words": words, "help": help})


@dataclass(frozen=True)
class RawData:
    """The test's own model, with the common departures from it. ``RawData()`` has none.

    The noise keeps mean 0 and variance 1 (averaged over the groups), so that an effect keeps its
    meaning. Skewed noise is a shifted log-normal; heavy tails multiply it by √((df − 2) / χ²_df),
    which alone gives Student's t. With dropout, n counts those recruited, and each look analyses
    those who remain.

    Parameters
    ----------
    skew : float
        The skewness of the noise; 2 is like reaction times.
    tail_df : float, optional
        The degrees of freedom of heavy tails.
    sd_ratio : float
        The last group's standard deviation over the first's.
    dropout : float
        The share of participants who are lost at random.

    Examples
    --------
    >>> print(RawData(skew=2))
    raw data with skewness 2
    """

    skew: float = _departure(
        0, (-20, 20), "skewness {:g}", "Simulate skewed data; 2 is like reaction times."
    )
    tail_df: float | None = _departure(
        None,
        (2.1, 1e6),
        "heavy tails (t with {:g} df)",
        "Simulate heavy tails: Student t noise with these degrees of freedom.",
    )
    sd_ratio: float = _departure(
        1,
        (0.01, 100),
        "SD ratio {:g} (last group to first)",
        "Simulate unequal variances: the last group's SD over the first's.",
    )
    dropout: float = _departure(
        0,
        (0, 0.95),
        "dropout {:.4g} (n counts those recruited)",
        "Simulate losing this share of participants at random, such as 0.2.",
    )

    def __post_init__(self) -> None:
        for name, metadata in self._departures().items():
            object.__setattr__(self, name, number(name, getattr(self, name), *metadata["range"]))

    def _departures(self) -> dict[str, Mapping[str, Any]]:
        return {f.name: f.metadata for f in fields(self) if getattr(self, f.name) != f.default}

    def __str__(self) -> str:
        words = [m["words"].format(getattr(self, name)) for name, m in self._departures().items()]
        return "raw data " + ("with " + ", ".join(words) if words else "as the test assumes")

    def draw(
        self, test: AnyMeasure, rng: np.random.Generator, effect: Array, group: Array
    ) -> Array:
        """Draw as the model's `draw` does, with NaN in the rows that are lost."""
        groups = test.model.layout.groups
        if self.sd_ratio != 1 and groups == 1:
            raise InputError(f"`sd_ratio` needs groups, and the {test.title} has none.", "sd_ratio")
        sd = np.geomspace(1, self.sd_ratio, groups)
        noise = _Noise(rng, self, sd[group] / np.sqrt(np.mean(sd**2)), len(effect))
        own = {"sd_ratio": 1} if self.sd_ratio != 1 and "sd_ratio" in test.model.nuisance else {}
        values = np.asarray(test.model.draw(noise, effect, group, **own), dtype=float)
        if not noise.used and (unmet := [name for name in self._departures() if name != "dropout"]):
            raise InputError(
                f"`{unmet[0]}` changes normal noise, and the {test.title} has none. Leave it out.",
                unmet[0],
            )
        if self.dropout:
            values[rng.random(values.shape[:2]) < self.dropout] = np.nan
        return values


class _Noise(np.random.Generator):
    """A generator whose standard normal draws for whole studies have the departures' law."""

    def __init__(self, rng: np.random.Generator, law: RawData, sd: Array, studies: int) -> None:
        super().__init__(rng.bit_generator)
        self.law, self.sd, self.studies, self.used = law, sd, studies, False

    def standard_normal(self, *args: Any, **options: Any) -> Any:
        noise = super().standard_normal(*args, **options)
        if np.shape(noise)[:2] != (self.studies, len(self.sd)):
            return noise
        self.used = True
        if self.law.skew:
            cv = 2 * math.sinh(math.asinh(self.law.skew / 2) / 3)  # solves cv³ + 3·cv = skew
            sigma = math.sqrt(math.log1p(cv * cv))
            noise -= sigma / 2
            noise *= sigma
            np.expm1(noise, out=noise)
            noise /= cv
        if df := self.law.tail_df:
            noise *= np.sqrt((df - 2) / self.chisquare(df, noise.shape))
        noise *= self.sd.reshape(-1, *[1] * (noise.ndim - 2))
        return noise


@dataclass(frozen=True)
class OwnData:
    """A user's ``function(rng, effect, group)``, which draws every row of one study."""

    function: Callable[[np.random.Generator, float, Array], object]

    def __str__(self) -> str:
        return f"raw data from {function_name(self.function)}"

    def draw(
        self, test: AnyMeasure, rng: np.random.Generator, effect: Array, group: Array
    ) -> Array:
        """Draw as the model's `draw` does; NaN marks a row as missing."""
        studies = (self.function(rng, each, group.copy()) for each in effect.tolist())
        layout = test.model.layout
        return np.stack([checked_rows(rows, len(group), layout, "data") for rows in studies])


Source = RawData | OwnData


def as_source(data: Any) -> Source:
    """Return the argument `data` of `simulate` as something that draws."""
    if isinstance(data, Source):
        return data
    if data is RawData:
        raise InputError("`data` is a class. Pass an instance: RawData().", "data")
    try:
        inspect.signature(data).bind("rng", "effect", "group")
    except (TypeError, ValueError):
        raise InputError(
            "`data` must be RawData(...) or a function(rng, effect, group) that draws one study, "
            f"got {data!r:.60}.",
            "data",
        ) from None
    return OwnData(data)
