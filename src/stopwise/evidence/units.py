"""Tests whose effects and margins can also be stated in the researcher's own units."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field

from stopwise.arrays import Numeric
from stopwise.errors import InputError
from stopwise.evidence.effect import EffectTest, checked_interval


class ConvertedInterval(tuple[float, float]):
    """A `null_interval` that follows from a `null_difference`, and so is no setting of its own."""


class KeptInterval(tuple[float, float]):
    """A `null_interval` that was converted under other assumptions, and so is not in raw units."""


@dataclass(frozen=True)
class UnitsTest(EffectTest):
    """A test whose effect is a rising function of a raw difference, given a stated assumption."""

    null_difference: tuple[float, float] | None = field(
        default=None,
        kw_only=True,
        metadata={
            "help": "The null interval as a protocol states it: raw differences (with sd), or "
            "differences of rates (with base_rate), such as -inf,-0.1."
        },
    )

    def __post_init__(self) -> None:
        if isinstance(self.null_interval, ConvertedInterval):
            vars(self)["null_interval"] = None
        if self.null_difference is not None:
            if self.null_interval is not None:
                raise InputError(
                    "Give `null_interval` or `null_difference`, not both.", "null_difference"
                )
            self.require_units("null_difference")
            ends = checked_interval("null_difference", self.null_difference)
            effects = (x if math.isinf(x) else self.effect_at(x, "null_difference") for x in ends)
            vars(self).update(null_difference=ends, null_interval=ConvertedInterval(effects))
        super().__post_init__()

    @property
    def has_units(self) -> bool:
        """Whether the user stated what converts an effect to a raw difference."""
        try:
            self.require_units("")
        except InputError:
            return False
        return True

    @abstractmethod
    def require_units(self, argument: str) -> None:
        """Refuse `argument` unless what converts a difference to an effect has been stated."""

    @abstractmethod
    def effect_at(self, difference: float, argument: str) -> float:
        """Return the effect of a raw difference, which the user gave as `argument`."""

    @abstractmethod
    def difference_at(self, effect: Numeric) -> Numeric | None:
        """Return the raw difference of an effect, or None if the test has no units."""
