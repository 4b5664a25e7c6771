"""A user's model as a test."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any, Self, cast

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import InputError, number
from stopwise.evidence.test import Structure, Test
from stopwise.models.own import Model, OwnModel

_METHODS = ("draw", "summarise", "log_bf")
_UNDECLARED = Structure(nuisance="whatever the model leaves free (it declares no structure)")


def as_test(model: object) -> Test:
    """Return a `Test` as it is, and a user's `Model` as a `Test`."""
    if isinstance(model, Test):
        return model
    if advice := getattr(model, "not_a_test", None):
        raise InputError(advice, "test")
    if isinstance(model, str | PathLike):
        raise InputError("`test` is a name. Pass a test, or a design file as load(path).", "test")
    if isinstance(model, type):
        raise InputError(f"`test` is a class. Pass an instance: {model.__name__}().", "test")
    if lacking := [name for name in _METHODS if not callable(getattr(model, name, None))]:
        raise InputError(
            "`test` must be a test, such as TwoSampleT(), or a model with the methods draw, "
            f"summarise and log_bf; {model!r:.60} lacks {', '.join(lacking)}.",
            "test",
        )
    return OwnTest(cast(Model, model))


@dataclass(frozen=True, eq=False)
class OwnTest(Test):
    """The hypotheses and the Bayes factor of a user's `Model`."""

    name = "own-model"
    source: Model

    def __post_init__(self) -> None:
        vars(self)["title"] = str(self.model.declared("title", type(self.source).__name__))

    @cached_property
    def model(self) -> OwnModel:
        return OwnModel(self.source)

    @property
    def structure(self) -> Structure:
        return self.model.declared("structure", _UNDECLARED)

    @property
    def null_effect(self) -> float:
        return number("null_effect", self.model.declared("null_effect", 0))

    @property
    def small_effect(self) -> Any:
        return self.model.declared("small_effect", None)

    @property
    def symmetric(self) -> bool:
        return bool(self.model.declared("symmetric", False))

    @property
    def direction(self) -> int:
        return -1 if (self.small_effect is not None and self.small_effect < self.null_effect) else 1

    def widened(self, factor: float) -> Self:
        if not hasattr(self.source, "widened"):
            return super().widened(factor)
        return type(self)(self.source.widened(factor))

    def draw_effects(self, rng: np.random.Generator, studies: int) -> Array:
        if not hasattr(self.source, "draw_effect"):
            raise InputError(
                f"Give {self.title} a method draw_effect(rng) that draws one effect from its "
                "prior under H1.",
                "test",
            )
        return np.array([number("effect", self.source.draw_effect(rng)) for _ in range(studies)])

    def draw_nuisance(self, rng: np.random.Generator, studies: int) -> dict[str, Array]:
        if not hasattr(self.source, "draw_nuisance"):
            return {}
        draws = [self.source.draw_nuisance(rng) for _ in range(studies)]
        return {name: np.array([draw[name] for draw in draws]) for name in draws[0]}

    def trajectory(self, values: Array, group: Array, ends: Array) -> Array:
        log_bf = np.full((*values.shape[:-2], len(ends)), np.nan)
        for place, statistics in self.model.summaries(values, group, ends):
            log_bf[place] = self.log_bf(**statistics)
        return log_bf

    def log_bf(self, *args: Any, **statistics: Any) -> Any:
        """Return the model's log BF10 for the statistics of one sample."""
        value = self.source.log_bf(*args, **statistics)
        try:
            return number("log_bf", value)
        except InputError:
            raise InputError(
                f"`log_bf` of {self.title} must return one finite number, but gave {value!r:.40} "
                f"for {statistics!r:.200}. Where there is no Bayes factor yet, raise `min_n` or "
                "let `summarise` return None.",
                "test",
            ) from None
