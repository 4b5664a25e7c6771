"""`bf`, `adjusted-estimate` and `monitor`."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import stopwise as sw
from stopwise import catalog
from stopwise.commands.base import StudyRequest
from stopwise.commands.exports import WITH_DESIGN, Export
from stopwise.presentable import Presentable
from stopwise.settings.fields import Setting, Values, setting
from stopwise.study.study import Study
from stopwise.views import exports

if TYPE_CHECKING:
    from stopwise.monitoring.result import MonitorResult

_FEWEST = {"n_groups": 2, "predictors": 1}
"""Settings that the data decide unless they are given, with values to use until then."""
_SCORES = Export(
    "Participants' scores",
    "Write the observations that the test saw, one row per participant, to this .csv file.",
    ["csv"],
    lambda outcome, _: exports.as_csv(outcome.result.scores().to_dict("list")),  # type: ignore[attr-defined]
)


class _FromStatistics(StudyRequest):
    """A request whose settings include the statistics of the test."""

    @classmethod
    def own_settings(cls, kind: str) -> list[Setting]:
        return [*catalog.statistics(catalog.find(kind)), *super().own_settings(kind)]

    @property
    def statistics(self) -> Values:
        return {name: x for name, x in self.typed.items() if name in self.study.test.statistics}


@dataclass(frozen=True, kw_only=True)
class BayesFactorRequest(_FromStatistics):
    """Compute a Bayes factor from summary statistics. For raw data, use monitor."""

    uses = ("groups", "treatment", "control")
    examples = (
        "bf two-sample-t --t 2.1 --n 40",
        "bf correlation --r 0.3 --n 80 --alternative greater",
        "bf study.toml --t 2.5 --n 30",
    )

    level: float = setting("The level of the credible interval.", 0.95, label="Credible level")

    def compute(self) -> Presentable:
        return sw.bayes_factor(self.study, level=self.level, **self.statistics)


@dataclass(frozen=True, kw_only=True)
class AdjustedRequest(_FromStatistics):
    """Estimate the effect of a finished study, allowing for the rule that stopped it.

    Give the rule, and the statistics of the look at which the study ended. For raw data, use
    monitor.
    """

    uses = ("rule",)
    examples = (
        "adjusted-estimate two-sample-t --n-min 20 --n-max 100 --step 20 --t 3.1 --n 40",
        "adjusted-estimate correlation --looks 50,100,150 --h1 6 --h0 6 --r 0.3 --n 100",
    )

    level: float = setting("The level of the confidence interval.", 0.95, label="Confidence level")

    def compute(self) -> Presentable:
        return sw.adjusted_estimate(self.study.test, self.rule, level=self.level, **self.statistics)


@dataclass(frozen=True, kw_only=True)
class MonitorRequest(StudyRequest):
    """Follow the Bayes factor through DATA, and apply the rule if there is one.

    DATA are CSV, TSV, Excel, SPSS or Stata files, a folder of them, or - for standard input. The
    rule comes from a design file, or from `n_min` or `looks`; without one, nothing is decided.
    """

    uses = ("rule", "planning", "data")
    reads_data = True
    takes_joint = True
    exports = WITH_DESIGN | {"scores": _SCORES}
    examples = (
        "monitor study.toml data/",
        "monitor two-sample-t data.csv --value score --group condition",
        "monitor paired-t data.xlsx --x after --y before --n-min 20 --n-max 100",
        "monitor one-sample-t trials/ --subject id --value rt --within congruent=0,1",
    )

    more: int | None = setting(
        "What if you can afford this many more (per group, or pairs)? Forecast up to there.",
        None,
        label="What if this many more?",
    )

    @classmethod
    def assumed(cls, kind: str, typed: Values) -> Values:
        unstated = Study.settings(kind).keys() - typed.keys()
        if typed.get("groups"):
            unstated.discard("n_groups")
        return {name: count for name, count in _FEWEST.items() if name in unstated}

    def compute(self) -> Presentable:
        study, source = self.study, self.data[0] if len(self.data) == 1 else list(self.data)
        assumed = {} if study.registration else self.assumed(study.kind, self.typed)
        infer = tuple(name.removeprefix("n_") for name in assumed)
        return sw.monitor(study, source, more=self.more, infer=infer)

    def concluded(self, result: "MonitorResult") -> Study:
        return replace(self.study, test=result.test)
