"""What the engines need in order to run a rule."""

from abc import ABC, abstractmethod
from typing import Generic, TypeGuard, TypeVar

from numpy.typing import ArrayLike

from stopwise.arrays import Array, Numeric
from stopwise.errors import InputError
from stopwise.models.base import SamplingModel, SufficientModel, where_defined
from stopwise.models.scalar import MarkovModel, ScalarModel
from stopwise.rule import Rule

M_co = TypeVar("M_co", bound=SamplingModel, covariant=True)


class Measure(ABC, Generic[M_co]):
    """A measure of the evidence against H0 in a model's statistics: BF10, or 1/p."""

    name: str
    """What the command line and the design file call it."""
    title: str

    @property
    @abstractmethod
    def model(self) -> M_co:
        """How the data arise."""

    @abstractmethod
    def log_evidence(self, **statistics: ArrayLike) -> Array:
        """Return the log of the evidence, broadcasting over arrays."""

    def log_terms(self, **statistics: ArrayLike) -> list[Array]:
        """Return the logs of terms that sum to the evidence, each smoother than their sum."""
        return [self.log_evidence(**statistics)]

    def log_evidence_at(self: "Measure[ScalarModel]", x: Array, n: Numeric) -> Array:
        """Return the log of the evidence at a scalar model's transformed statistic `x`."""
        return self.log_evidence(**self.model.statistics_at(x, n))

    @property
    def side(self) -> int:
        """1 if the evidence only rises with the effect, -1 if it only falls, and 0 if neither."""
        return 0

    @property
    def mirrored(self) -> bool:
        """Whether the evidence is even in the transformed statistic, which halves the work."""
        return False

    @property
    def null_effect(self) -> float:
        """The effect under H0; of an interval, the end that lies the way H1 points."""
        return 0.0

    @property
    @abstractmethod
    def small_effect(self) -> float:
        """A small real effect that points the way H1 does."""

    def in_h1(self, effect: float) -> bool:
        """Tell whether `effect` is a real one that H1 allows."""
        return effect != self.null_effect and self.side * (effect - self.null_effect) >= 0

    def trajectory(self, values: Array, group: Array, ends: Array) -> Array:
        """Return the log evidence after each of `ends` rows, NaN where there is none yet."""
        statistics = self.model.summarise(values, group, ends)
        return where_defined(lambda some: self.log_evidence(**some), statistics)

    def check_rule(self, rule: Rule) -> None:
        """Refuse anything but a rule whose looks can all give evidence."""
        if not isinstance(rule, Rule):
            raise InputError("`rule` must be a Rule, such as Rule(n_min=20, n_max=300).", "rule")
        model = self.model
        signed = isinstance(model, SufficientModel) and model.possible_effects[0] < self.null_effect
        if rule.uses_effect and not signed:
            raise InputError(
                f"The {self.title} has no observed effect with a direction. Give up by BF10, with "
                "`give_up`.",
                "give_up_below" if rule.give_up_below else "give_up_above",
            )
        if rule.first < self.model.min_n:
            raise InputError(
                f"The {self.title} has no Bayes factor at n = {rule.first}. "
                f"Put the first look at {self.model.min_n} or later.",
                "n_min",
            )


AnyMeasure = Measure[SamplingModel]
ScalarMeasure = Measure[ScalarModel]
MarkovMeasure = Measure[MarkovModel]


def is_scalar(test: AnyMeasure) -> TypeGuard[ScalarMeasure]:
    """Tell whether `test` has one continuous statistic, and so has boundaries."""
    return isinstance(test.model, ScalarModel)


def is_markov(test: AnyMeasure) -> TypeGuard[MarkovMeasure]:
    """Tell whether that statistic also has exact sequential designs."""
    return isinstance(test.model, MarkovModel)
