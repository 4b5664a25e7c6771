"""`design`, `plan` and `sample-size`."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Self

import stopwise as sw
from stopwise.commands.base import StudyRequest
from stopwise.commands.exports import WITH_DESIGN
from stopwise.commands.simulation import SimulationOptions
from stopwise.engines.raw_data import RawData
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import usual_effects
from stopwise.rule import Threshold
from stopwise.settings.fields import Texts, Values, setting, values_of
from stopwise.study.design import Design
from stopwise.study.study import Study
from stopwise.views import words

if TYPE_CHECKING:
    from stopwise.planning.result import Plan
    from stopwise.planning.sample_size import FixedDesign


@dataclass(frozen=True, kw_only=True)
class DesignRequest(StudyRequest):
    """Find how often a rule stops for H1 or for H0, and how many participants it takes.

    Without `effect`, it is analysed at no effect, a small one and a medium one.
    """

    uses = ("rule", "planning", "data")
    takes_joint = True
    exports = WITH_DESIGN
    examples = (
        "design two-sample-t --n-min 20 --n-max 300 --effect 0,0.2,0.5",
        "design paired-t --looks 80 --h1 6 --h0 6 --effect 0.4 --effect-sd 0.1",
        "design study.toml --effect 0:1:0.02 --plot design.png",
        "design study.toml --start t=2.2,n=60 --effect 0,0.3",
    )

    start: Mapping[str, float] | None = setting(
        "The statistics of a study under way, such as t=2.2,n=60: analyse only the looks after n.",
        None,
        label="Start from",
    )
    simulate: bool = setting(
        "Simulate even where an exact answer exists. `studies` implies it.", False
    )
    simulation: SimulationOptions = field(default_factory=SimulationOptions)
    raw_data: RawData | None = None

    @classmethod
    def from_texts(cls, source: str | Design, texts: Texts, data: Collection[str] = ()) -> Self:
        """A test of unequal variances has `sd_ratio` as its own, which needs no raw data."""
        request = super().from_texts(source, texts, data)
        study, raw = request.study, request.raw_data
        if getattr(study.test, "variances", None) != "unequal" or raw is None:
            return request
        if "sd_ratio" not in texts or replace(raw, sd_ratio=1) != RawData():
            return request
        study = replace(study.amended(sd_ratio=raw.sd_ratio), registration=study.registration)
        return replace(request, study=study, raw_data=None)

    def compute(self) -> DesignResult:
        study = self.study
        effect = study.planned_effect
        if effect is None and not study.parts:
            effect = tuple(usual_effects(study.test))
        options = asdict(self.simulation)
        options |= {"smallest_effect": study.smallest_effect, "start": self.start}
        if self.simulate or self.raw_data or self.simulation.studies is not None:
            return sw.simulate(study.test, self.rule, effect, data=self.raw_data, **options)
        return sw.design(study.test, self.rule, effect, **options)

    def notes(self, result: DesignResult) -> Iterator[str]:
        idle = [f"`{name}`" for name, value in asdict(self.simulation).items() if value is not None]
        if idle and result.method == "exact":
            names = words.listing(idle)
            yield f"This is exact, so {names} had no effect. To simulate, add `simulate`."


@dataclass(frozen=True, kw_only=True)
class PlanRequest(StudyRequest):
    """Find the sequential rule that needs the fewest participants.

    It has the smallest mean of the expected n under `effect` and under H0. The thresholds, first
    look and batch that you give, here or in a design file, are kept; the rest is searched.
    """

    uses = ("planning", "data")
    takes_joint = True
    exports = WITH_DESIGN
    examples = (
        "plan two-sample-t --effect 0.5 --power 0.9 --save study.toml",
        "plan two-sample-t --effect 0.5 --h1 10 --h0 10 --step 10 --give-up",
        "plan paired-t --effect 0.5 --smallest-effect 0.3 --step 10 --n-max 150",
    )

    power: float = setting("The wanted probability of stopping for H1 under `effect`.", 0.9)
    h1: Threshold = setting("Stop for H1 when BF10 reaches this.", None, automatic="searched")
    h0: Threshold = setting(
        "Stop for H0 when BF01 reaches this; none for never.", None, automatic="searched"
    )
    n_min: int | None = setting(
        "The sample size at the first look.", None, automatic="searched, from 20 on"
    )
    step: int | None = setting(
        "The batch size between looks.",
        None,
        label="Batch size",
        automatic="1, or a round number in a large study",
    )
    n_max: int | None = setting(
        "The largest n you can afford.",
        None,
        label="Largest affordable n",
        automatic="3 × the fixed n",
    )
    looks: Sequence[int] | None = setting("The possible looks, if not evenly spaced.", None)
    give_up: bool = setting(
        "Let the rule end a hopeless study as inconclusive. A two-sided test then misses most "
        "effects that point the other way, unless you add `either_direction`.",
        False,
        label="Give up when hopeless",
    )
    either_direction: bool = setting(
        "Give up on BF10 alone, so that a two-sided test keeps its power for a reversed effect.",
        False,
    )
    power_h0: float | None = setting(
        "The wanted probability of stopping for H0 when it is true.", None, label="Power for H0"
    )
    max_false_h1: float = setting(
        "The most often that the rule may stop for H1 under H0.",
        0.05,
        label="Limit on wrong stops for H1",
    )
    max_false_h0: float = setting(
        "The most often that it may stop for H0 under `effect`, and under `smallest_effect` if "
        "given.",
        0.05,
        label="Limit on wrong stops for H0",
    )
    min_threshold: float = setting(
        "The lowest threshold to consider, for H1 and for H0.", 3, label="Lowest threshold"
    )

    @classmethod
    def defaults(cls, study: Study, typed: Values) -> Values:
        if study.rule is None:
            return {}
        dropped = study.superseded(typed)
        kept = {k: x for k, x in study.rule.settings().items() if k not in dropped}
        gives_up, by_direction = study.rule.gives_up, study.rule.uses_effect
        return kept | {"give_up": gives_up, "either_direction": gives_up and not by_direction}

    def compute(self) -> "Plan":
        study, targets = self.study, values_of(self, ["study"])
        stated = {**self.defaults(study, self.typed), **self.typed}
        if stated.get("h0", 0) is None:  # which is no request to search for one
            targets["h0"] = math.inf
        return sw.plan(
            study.test, study.planned_effect, smallest_effect=study.smallest_effect, **targets
        )

    def concluded(self, result: "Plan") -> Study:
        return replace(self.study, rule=result.rule)


@dataclass(frozen=True, kw_only=True)
class SampleSizeRequest(StudyRequest):
    """Find the smallest fixed n that gives compelling evidence often enough.

    With `h0`, the effect is the null unless you give `effect`.
    """

    uses = ("effect", "effect_sd", "data")
    takes_joint = True
    exports = WITH_DESIGN
    examples = (
        "sample-size two-sample-t --effect 0.5 --power 0.95 --h1 6 --alternative greater",
        "sample-size correlation --h0 6",
        "sample-size paired-t --effect 0.4 --effect-sd 0.1",
    )

    power: float = setting("The wanted probability of compelling evidence.", 0.8)
    h1: float | None = setting("Plan for BF10 to reach this.", None, automatic="the rule's, or 10")
    h0: float | None = setting("Plan for BF01 to reach this instead.", None)

    @classmethod
    def defaults(cls, study: Study, typed: Values) -> Values:
        return {"h1": study.rule.lowest_h1} if study.rule and typed.get("h0") is None else {}

    @property
    def planned(self) -> Study:
        """The study, with the null for its effect if the aim is evidence for H0."""
        study = self.study
        if self.typed.get("h0") is None or "effect" in self.typed:
            return study
        return replace(
            study.amended(effect=study.test.typical_null), registration=study.registration
        )

    def compute(self) -> "FixedDesign":
        study = self.planned
        return sw.fixed_design(study.test, study.planned_effect, self.power, h1=self.h1, h0=self.h0)

    def concluded(self, result: "FixedDesign") -> Study:
        return replace(self.planned, rule=result.rule)
