"""`bandit design`, `recover`, `fit` and `monitor`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import ClassVar

import stopwise as sw
from stopwise.bandit.behaviour.agents import PARAMETERS, RANGES, QLearner, Ranges, candidates
from stopwise.bandit.study import NO_SIZE, OF_DATA, BanditStudy
from stopwise.commands.base import Request
from stopwise.commands.exports import EXPORTS, WITH_DESIGN, Export
from stopwise.commands.outcome import Outcome
from stopwise.commands.simulation import SimulationOptions
from stopwise.errors import InputError, whole
from stopwise.presentable import Presentable
from stopwise.settings.fields import Setting, Values, setting, values_of
from stopwise.study.design import Departure
from stopwise.views.exports import as_csv


def _fit(study: BanditStudy, data: object, agents: list[QLearner], analysis: str) -> Presentable:
    options = asdict(study.data)
    options.update(start=study.task.start, compare=study.compare, analysis=analysis)
    return sw.bandit.fit(data, agents=agents, **options)


@dataclass(frozen=True, kw_only=True)
class BanditDesignRequest(Request):
    """Simulate two-group studies: how often is the evidence compelling, and how often misleading?

    What you do not state is drawn for each study, or taken from `pilot`. The default task is that
    of Schreiber et al. (2026). For their analysis too, add `analysis=pooled` `likelihood=counts`
    `sd=0.02`.
    """

    design = BanditStudy
    uses = ("bandit", "task", "agent", "rule", "planning", "data")
    exports = WITH_DESIGN
    examples = (
        "bandit design --n 10:60:10 --games 150 --delta 0,0.2",
        "bandit design --n 40:120:20 --delta 0.3 --pilot pilot.csv --participant-cost 10",
        "bandit design --n-min 10 --n-max 60 --step 10 --h0 10 --delta 0,0.3 --save plan.toml",
    )
    example: ClassVar[Mapping[str, str]] = {
        "n": "20,40",
        "games": "60",
        "delta": "0,0.4",
        "studies": "40",
        "seed": "1",
    }

    study: BanditStudy
    pilot: str | None = setting(
        "Real choices, to take the baseline, the sd and the other parameters from. The options for "
        "the data name its columns.",
        None,
        metavar="FILE",
        input=True,
    )
    power: float = setting("The target probability of compelling evidence.", 0.8)
    length: float | None = setting(
        "The target length of the 95% interval.", None, automatic="0.2 for tau"
    )
    assurance: float = setting("The share of studies that the worst outcome criterion covers.", 0.9)
    participant_cost: float | None = setting("The price of one person, apart from games.", None)
    game_cost: float | None = setting("The price of one person playing one game.", None)
    simulation: SimulationOptions = field(default_factory=SimulationOptions)

    def compute(self) -> "sw.bandit.BanditDesign":
        study, rule, name = self.study, self.study.rule, self.study.compare
        if rule is None:
            raise InputError(NO_SIZE, "n")
        if study.delta is None:
            raise InputError("Give `delta`, the true differences to plan for.", "delta")
        if name in study.agent.stated:
            fix = "set group 1's mean with `baseline`"
            raise InputError(f"`{name}` would have no effect: {fix}.", name)
        if name in (study.truth or ()):
            raise InputError(f"`truth` cannot fix {name}: set it with `baseline`.", "truth")
        if study.n is not None and rule.by_look:
            raise InputError("Thresholds by look need `looks` in place of `n`.", "n")
        if study.data.within and not self.pilot:
            use = "`within` names the sessions of real data, in a fit or a `pilot`."
            raise InputError(f"A design compares two groups of different people. {use}", "within")
        truth = study.true_agent(study.agent)
        names = "agent", "sd", "baseline", "population", "analysis", "likelihood", "compare", "task"
        return sw.bandit.design(
            rule if study.n is None else study.n,
            study.games,
            study.delta,
            h1=rule.lowest_h1,
            h0=rule.lowest_h0,
            truth=truth,
            pilot=self.pilot and self._fit_pilot(truth),
            **{key: getattr(study, key) for key in names},
            **values_of(self, ["study", "pilot"]),
        )

    def _fit_pilot(self, truth: QLearner) -> Presentable:
        try:
            return _fit(self.study, self.pilot, [truth], "hierarchical")
        except InputError as error:
            text = re.sub(rf"`({'|'.join(OF_DATA)})\b", lambda x: f"`{OF_DATA[x[1]]}", str(error))
            raise InputError(f"In `pilot`: {text}", "pilot") from None

    def notes(self, result: "sw.bandit.BanditDesign") -> Iterator[str]:
        for name in ("within", "covariate"):
            if getattr(self.study.data, name):
                yield f"`{name}` concerns real data only: these studies compare two plain groups."

    def concluded(self, result: "sw.bandit.BanditDesign") -> BanditStudy:
        """Return the design in focus, with what the pilot showed."""
        found, experiment = result.focus, result.experiment
        values = {"games": found.games, "sd": experiment.sd, "baseline": experiment.baseline}
        size = {} if result.sequential else {"n": found.n}
        settled = self.study.amended(**values, **size, population=experiment.population or None)
        return replace(settled, registration=self.study.registration)


@dataclass(frozen=True, kw_only=True)
class _OfAgents(Request):
    """A request that fits one agent or several."""

    design = BanditStudy

    study: BanditStudy
    free: Sequence[tuple[str, ...]] = setting(
        "One agent's free parameters, such as tau,forgetting. Repeat it to compare agents. Tau and "
        "the learning rate are always estimated, unless you give their values.",
        (),
        repeat=True,
        metavar="A,B",
        main=True,
    )
    ranges: Ranges | None = field(default=None, metadata=RANGES)

    @classmethod
    def defaults(cls, study: BanditStudy, typed: Values) -> Values:
        agent = study.agent
        return {"free": (agent.free,), "ranges": agent.ranges} if study.registration else {}

    def agents(self, compare: str | None, *default: Sequence[str]) -> list[QLearner]:
        agent = self.study.agent
        planned = self.study.registration  # a design's value for a free parameter is its truth
        values = {k: x for k, x in agent.stated.items() if not (planned and k in agent.free)}
        return candidates(compare, self.free or default, self.ranges, **values)


@dataclass(frozen=True, kw_only=True)
class RecoverRequest(_OfAgents):
    """Simulate people with known parameters, fit them, and compare the estimates with the truth.

    With several agents, also find how often each is taken for another.
    """

    uses = ("task", *PARAMETERS, "likelihood", "games", "truth")
    examples = (
        "bandit recover --plot recovery.png",
        "bandit recover --free tau --free tau,perseveration --free tau,forgetting",
    )
    example: ClassVar[Mapping[str, str]] = {"n": "100", "games": "60", "seed": "1"}

    n: int = setting("How many people to simulate of each agent.", 200, label="People", main=True)
    pool: int = setting("Fit this many like people together for each estimate.", 1)
    sample: int = setting("The people in each study that chooses among the agents.", 20)
    seed: int | None = setting("Makes a simulation repeatable.", None, automatic="drawn, and shown")

    def compute(self) -> Presentable:
        study, (agent, *rivals) = self.study, self.agents(None, ["tau"])
        return sw.bandit.recover(
            self.n,
            None if study.games is None else whole("games", study.games),
            task=study.task,
            agent=agent,
            rivals=rivals,
            truth=study.true_agent(agent),
            likelihood=study.likelihood,
            pool=self.pool,
            sample=self.sample,
            seed=self.seed,
        )


class _OfData(Request):
    """A request without a task's options, so that those of the data keep their own names."""

    design = BanditStudy
    reads_data = True
    aliases = OF_DATA

    @classmethod
    def sections(cls, kind: str) -> dict[str, list[Setting]]:
        found = super().sections(kind)
        return found | {"data": [replace(one, name=one.key) for one in found["data"]]}

    @property
    def source(self) -> str | list[str]:
        return self.data[0] if len(self.data) == 1 else list(self.data)


def _regressors(outcome: Outcome, ending: str) -> str:
    assert isinstance(outcome.result, sw.bandit.Fit)
    return as_csv(outcome.result.regressors)


@dataclass(frozen=True, kw_only=True)
class FitRequest(_OfData, _OfAgents):
    """Fit agents to DATA with a row for each trial, and weigh the evidence that groups differ.

    Without `free`, Q-learning is fitted with and without a bonus or perseveration. To ignore a
    column that would be picked up by its name, pass none, as in `group=none`.
    """

    uses = ("compare", "analysis", "start", *PARAMETERS, "data")
    exports = EXPORTS | {
        "regressors": Export(
            "Regressors",
            "Write each trial's values and prediction error to this .csv file.",
            ["csv"],
            _regressors,
        )
    }
    examples = (
        "bandit fit trials.csv",
        "bandit fit data/ --subject id --outcome gain+loss --group condition --plot fit.png",
        "bandit fit trials.csv --within drug=placebo,drug --compare learning_rate",
        "bandit fit trials.csv --free tau,forgetting --covariate anxiety --regressors values.csv",
    )
    example: ClassVar[Mapping[str, str]] = {"free": "tau,learning_rate"}

    def compute(self) -> Presentable:
        return _fit(self.study, self.source, self.agents(self.study.compare), self.study.analysis)

    def departures(self) -> tuple[Departure, ...]:
        if not self.study.registration:
            return ()
        free = {name for agent in self.agents(self.study.compare) for name in agent.free}
        used = {"free": [name for name in PARAMETERS if name in free], "ranges": self.ranges}
        return self.study.registration.design.departures_of(self.study.values() | used)


@dataclass(frozen=True, kw_only=True)
class BanditMonitorRequest(_OfData):
    """Apply the rule of a bandit design to DATA, the trials collected so far.

    A look at n fits the first n people of each group who have finished.
    """

    uses = ("compare", "analysis", "start", "agent", "rule", "games", "data")
    exports = WITH_DESIGN
    examples = ("monitor plan.toml data/", "monitor plan.toml trials.csv --group condition")
    example: ClassVar[Mapping[str, str]] = {"looks": "10,20", "games": "60"}

    study: BanditStudy

    def compute(self) -> Presentable:
        return sw.bandit.monitor(self.study, self.source)
