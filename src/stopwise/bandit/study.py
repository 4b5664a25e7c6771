"""A bandit study: everything that its design file holds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from stopwise.bandit.behaviour.agents import PARAMETERS, QLearner, parameter_name
from stopwise.bandit.behaviour.task import Task, sizes
from stopwise.bandit.fitting.spec import TrialSpec
from stopwise.errors import InputError, inside
from stopwise.rule import Rule
from stopwise.settings.fields import Setting, Values, build, setting, settings_of, values_of
from stopwise.study.design import Design

USUAL_H0 = 3
"""The default threshold for H0, which is the article's."""
MAX_BANDIT_N = 2_000
OF_DATA = {"outcome": "outcome_column", "forced": "forced_column", "arms": "arm_names"}
"""What the settings of the data are called where the task has one of the same name."""
NO_SIZE = "Give either `n`, or `n_min` and `n_max` for a sequential design."
_LOOKS = {"n_min", "n_max", "step", "looks"}
_DRAWN = "drawn for each study"
_planning = partial(setting, default=None, section="planning")
_main = partial(_planning, main=True)


def bounded(rule: Rule) -> Rule:
    """Return `rule` if a bandit study can follow it."""
    if rule.last is None or rule.last > MAX_BANDIT_N or rule.first < 2:
        raise InputError(
            f"A sequential bandit design needs looks from 2 up to an `n_max` of "
            f"{MAX_BANDIT_N:,} at most.",
            "n_max",
        )
    if rule.uses_effect:
        raise InputError("A bandit study gives up by its Bayes factor: use `give_up`.", "give_up")
    return rule


@dataclass(frozen=True, kw_only=True)
class BanditStudy(Design):
    """The plan of a two-group bandit study, which `stopwise.save` writes and `monitor` applies.

    Parameters
    ----------
    task, agent, compare, analysis, likelihood
        What people play, and how it is analysed, as in `design`.
    rule
        When to look and when to stop.
    n
        Sizes per group to choose among, in place of the rule's looks.
    games, delta, sd, baseline, population, truth
        The games for each person, and the truth that is planned for, as in `design`.
    data
        The columns and filters of the trial files, as in `fit`.

    Examples
    --------
    >>> BanditStudy(rule=Rule(20, 60, 10), games=120).trials
    1200
    """

    family = "bandit"

    compare: str = setting(
        "The parameter in which the groups may differ.",
        "tau",
        section="bandit",
        choices=tuple(PARAMETERS),
        metavar="NAME",
    )
    analysis: Literal["hierarchical", "pooled"] = setting(
        "Pooled, as in Schreiber et al. (2026), mistakes people's differences for the groups', and "
        "has a learning rate of 0.1 unless you give or free it.",
        "hierarchical",
        section="bandit",
    )
    likelihood: Literal["trials", "counts"] = setting(
        "Fit every choice, or only each game's count of outcomes as in Schreiber et al. (2026).",
        "trials",
        section="bandit",
    )
    task: Task = field(default_factory=Task, metadata={"section": "task"})
    agent: QLearner = field(default_factory=QLearner, metadata={"section": "agent"})
    rule: Rule | None = field(default=None, metadata={"section": "rule"})
    n: int | Sequence[int] | None = _main(
        "People per group, such as 40 or 10:58:2, for a design without interim looks.",
        label="People per group",
    )
    games: int | Sequence[int] | None = _main(
        "Games for each person. They must divide among the task's kinds of game.",
        automatic="about 150",
    )
    delta: float | Sequence[float] | None = _main(
        "True differences: group 2's mean minus group 1's. Add 0 to see false positives.",
        label="True differences",
    )
    sd: float | None = _main(
        "How much people vary within a group.", label="Sd between people", automatic=_DRAWN
    )
    baseline: float | None = _main("Group 1's true mean.", automatic=_DRAWN)
    population: Mapping[str, Sequence[float]] | None = _planning(
        "The true mean and sd of another free parameter, as in learning_rate=0.8,0.3.",
        automatic=_DRAWN,
    )
    truth: Mapping[str, float] | None = _planning(
        "Values that people really have, unknown to the analysis, such as perseveration=0.5."
    )
    data: TrialSpec = field(default_factory=TrialSpec, metadata={"section": "data"})

    def __post_init__(self) -> None:
        if not isinstance(self.agent, QLearner):
            raise InputError("A bandit study's `agent` must be a QLearner.", "agent")
        compare = parameter_name("compare", self.compare)
        object.__setattr__(self, "compare", compare)
        object.__setattr__(self, "agent", replace(self.agent, free=(*self.agent.free, compare)))
        self.task.check_games(self.games)

    @classmethod
    def sections(cls, kind: str) -> dict[str, list[Setting]]:
        found = super().sections(kind)
        found["rule"] = [
            replace(x, default=USUAL_H0) if x.name == "h0" else x
            for x in found["rule"]
            if not x.name.startswith("give_up_")
        ]
        found["data"] = [
            replace(x, name=OF_DATA.get(x.name, x.name), metadata={**x.metadata, "key": x.name})
            for x in found["data"]
        ]
        return found

    @classmethod
    def from_values(cls, kind: str, values: Values) -> Self:
        of_rule = {x.name: values[x.name] for x in settings_of(Rule) if x.name in values}
        if values.get("n") is not None:
            if of_rule.keys() & _LOOKS:
                raise InputError("Give either `n`, or the looks of a sequential design.", "n")
            of_rule["looks"] = sizes("n", values["n"], 2, MAX_BANDIT_N).tolist()
        elif of_rule and not of_rule.keys() & _LOOKS:
            raise InputError(NO_SIZE, "n")
        of_data = {name: x for name, x in values.items() if name not in OF_DATA}
        of_data |= {name: values[other] for name, other in OF_DATA.items() if other in values}
        free = (*values.get("free", QLearner.free), values.get("compare", cls.compare))
        parameter_name("compare", free[-1])
        return build(
            cls,
            {**values, "free": free},
            registration=None,
            rule=build(Rule, {"h0": USUAL_H0, **of_rule}) if of_rule else None,
            data=build(TrialSpec, of_data),
        )

    def values(self) -> dict[str, Any]:
        rule = self.rule.settings() if self.rule else {}
        return {
            **values_of(self, without=["registration", "rule", "data"]),
            **{name: x for name, x in rule.items() if self.n is None or name not in _LOOKS},
            **{OF_DATA.get(name, name): x for name, x in values_of(self.data).items()},
        }

    def superseded(self, changes: Values) -> Collection[str]:
        if "n" in changes:
            return _LOOKS
        return [*super().superseded(changes), *["n"] * bool(changes.keys() & _LOOKS)]

    def _left_open(self, planned: Values) -> set[str]:
        """A design that names any column has registered the others under their usual names."""
        named = any(planned[x.name] for x in self.sections("")["data"] if x.placeholder == "COLUMN")
        return super()._left_open({**planned, "choice": "choice"} if named else planned)

    @property
    def trials(self) -> int:
        """The number of trials that each person plays."""
        return self.task.trials(int(self.task.check_games(self.games)[0]))

    def true_agent(self, agent: QLearner) -> QLearner:
        """Return `agent` with the values in `truth`, which then no longer vary."""
        values = {parameter_name("truth", k): x for k, x in (self.truth or {}).items()}
        if not set(agent.estimated) - values.keys():
            raise InputError("`truth` must leave the parameter of interest to vary.", "truth")
        try:
            return agent.fixing(values)
        except InputError as error:
            raise inside("truth", error) from None

    def monitored_rule(self) -> Rule:
        """Return the rule, if this is one design that real data can follow."""
        if self.rule is None or np.size(self.n or 0) > 1:
            raise InputError("Say when to look: `n_min` and `n_max`, or `looks`.", "n_min")
        if self.games is None or np.size(self.games) > 1:
            raise InputError("Say how many `games` each person plays, as one number.", "games")
        if self.likelihood != "trials":
            raise InputError("Real choices are fitted with `likelihood=trials`.", "likelihood")
        return bounded(self.rule)
