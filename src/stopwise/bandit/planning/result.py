"""The result of a bandit design analysis, and the designs in it that meet a target."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.inference import summaries
from stopwise.bandit.inference.analyses import FEWEST
from stopwise.bandit.planning.experiment import BANDS, Experiment
from stopwise.engines.simulation import standard_error
from stopwise.errors import InputError, choice, number
from stopwise.presentable import Presentable
from stopwise.rule import Rule

MAX_PRICE = 1e12
NOTABLE = 0.15
"""A gap in power between baselines that matters, if it is also beyond chance."""
MEANS = {"expected_n", "estimate", "coverage", "mse", "average_difference"}
MEANS |= {"hpd_lower", "hpd_upper", "hpd_length"}
"""The measures that are not shares of studies."""


@dataclass(frozen=True)
class Targets:
    """What a design should achieve, and what it costs."""

    power: float
    """The probability of compelling evidence."""
    length: float
    """The longest acceptable interval for the difference."""
    assurance: float
    """The share of studies that the worst outcome criterion holds to `length`."""
    participant_cost: float | None
    game_cost: float | None
    """The price of one person playing one game."""

    def __post_init__(self) -> None:
        for name, high in (("power", 1), ("assurance", 1), ("length", 1e6)):
            object.__setattr__(self, name, number(name, getattr(self, name), 0, high, strict=True))
        for name in ("participant_cost", "game_cost"):
            if (price := getattr(self, name)) is not None:
                object.__setattr__(self, name, number(name, price, 0, MAX_PRICE))
        if not self.priced and (self.participant_cost, self.game_cost) != (None, None):
            raise InputError("`participant_cost` or `game_cost` must be above 0.", "game_cost")

    @property
    def priced(self) -> bool:
        return bool(self.participant_cost or self.game_cost)


@dataclass(frozen=True)
class Measure:
    """A mean over studies with its standard error; NaN where no study counts towards it."""

    value: Array
    error: Array

    @classmethod
    def of(cls, name: str, count: Array, total: Array, squares: Array) -> "Measure":
        count = np.where(count > 0, count, np.nan)
        mean = total / count
        if name in MEANS:
            variance = np.maximum(squares / count - mean**2, 0)
            return cls(mean, np.sqrt(variance / np.where(count > 1, count - 1, np.nan)))
        return cls(mean, standard_error(total, count))


@dataclass(frozen=True)
class Choice:
    """One design, with its place on the axes (n, games, delta)."""

    n: int
    games: int
    delta: float
    p_compelling: float
    cost: float | None
    index: tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class BanditDesign(Presentable):
    """How each design behaves. Fields have an axis for each list among n, games and delta.

    Attributes
    ----------
    p_h1, p_h0, p_inconclusive, expected_n, error
        As for any design. ``result["hpd_length"]`` gives any of the `measures` in that shape.
    n, games, delta
        The axes, rising. A sequential design has only its last look in `n`.
    best
        For each delta, the cheapest design with the target power, or None.
    experiment, rule, targets, studies, seed
        What was simulated.

    Examples
    --------
    >>> import stopwise as sw
    >>> sw.bandit.design([5, 10], 6, [0, 0.2, 0.4], studies=2)["hpd_length"].shape
    (2, 3)
    """

    view = "bandit.views.design"

    experiment: Experiment
    rule: Rule
    sequential: bool
    targets: Targets
    n: Array
    games: Array
    delta: Array
    shape: tuple[int, ...] = field(repr=False)
    measures: dict[str, Measure] = field(repr=False)
    """Always shaped (n, games, delta, …)."""
    studies: int
    seed: int

    def __getitem__(self, name: str) -> Any:
        return self._shaped(self.measures[choice("measure", name, self.measures)].value)

    def _shaped(self, values: Array) -> Any:
        return values.reshape(self.shape + values.shape[3:])[()]

    @property
    def p_h1(self) -> Any:
        return self["p_h1"]

    @property
    def p_h0(self) -> Any:
        return self["p_h0"]

    @property
    def p_inconclusive(self) -> Any:
        return self["p_inconclusive"]

    @property
    def expected_n(self) -> Any:
        return self["expected_n"]

    @property
    def error(self) -> Any:
        """The largest standard error of the three probabilities."""
        names = ("p_h1", "p_h0", "p_inconclusive")
        return self._shaped(np.max([self.measures[name].error for name in names], axis=0))

    @cached_property
    def costs(self) -> Array | None:
        """The (mean) cost of both groups, shaped (n, games, delta), if there are prices."""
        if not self.targets.priced:
            return None
        each = (self.targets.participant_cost or 0) + self.games * (self.targets.game_cost or 0)
        return 2 * self.measures["expected_n"].value * each[:, None]

    @cached_property
    def meets(self) -> dict[str, Array]:
        """Whether each design meets each criterion, and every larger n on the grid does too."""
        value = {name: measure.value for name, measure in self.measures.items()}
        met = {
            "power": value["p_compelling"] >= self.targets.power,
            "average_length": value["hpd_length"] <= self.targets.length,
            "average_coverage": value["coverage"] >= summaries.LEVEL,
            "worst_outcome": value["hpd_within_length"] >= self.targets.assurance,
        }
        return {name: np.logical_and.accumulate(x[::-1])[::-1] for name, x in met.items()}

    def smallest_n(self, criterion: str = "power") -> Array:
        """Return the smallest n that `meets` a criterion, shaped (games, delta); NaN if none."""
        met = self.meets[choice("criterion", criterion, self.meets)]
        return np.where(met.any(axis=0), self.n[met.argmax(axis=0)], np.nan)

    @cached_property
    def best(self) -> list[Choice | None]:
        """For each delta, the cheapest design with the target power, or None if none has it.

        Without prices, that is the one with the fewest people, and then the fewest games. Groups
        under `FEWEST`, which give more false positives, count only if there are no larger ones.
        """
        cost = self.measures["expected_n"].value if self.costs is None else self.costs
        enough = self.n[:, None] >= min(FEWEST, self.n[-1])
        found: list[Choice | None] = []
        for k in range(self.delta.size):
            able = np.argwhere(self.meets["power"][..., k] & enough).tolist()
            cheapest = min(((cost[i, j, k], i, j) for i, j in able), default=None)
            found.append(cheapest and self.at(cheapest[1], cheapest[2], k))
        return found

    @cached_property
    def focus(self) -> Choice:
        """The design to show in detail: the best for the smallest difference that has one.

        If none does, it is the largest design at the largest difference.
        """
        able = [choice for choice in self.best if choice and (choice.delta or self.delta.size == 1)]
        largest = self.at(self.n.size - 1, self.games.size - 1, int(abs(self.delta).argmax()))
        return min(able, key=lambda choice: abs(choice.delta), default=largest)

    def at(self, i: int, j: int, k: int) -> Choice:
        """Return the design at these places on the axes n, games and delta."""
        return Choice(
            int(self.n[i]),
            int(self.games[j]),
            float(self.delta[k]),
            float(self.measures["p_compelling"].value[i, j, k]),
            None if self.costs is None else float(self.costs[i, j, k]),
            (i, j, k),
        )

    def edges(self, drawn: str, delta: float) -> Array:
        """Return the edges of the bands of "compelling_by_baseline" or "compelling_by_sd"."""
        ends = self.experiment.sds if drawn == "sd" else self.experiment.baselines(delta)
        return np.linspace(*ends, BANDS + 1)

    @property
    def drawn(self) -> list[str]:
        """Which of the baseline and the sd differ between the studies of the design in `focus`."""
        return [name for name in ("baseline", "sd") if np.ptp(self.edges(name, self.focus.delta))]

    def matters(self, drawn: str) -> bool:
        """Return whether the power of the design in `focus` differs notably between those bands."""
        measure, at = self.measures[f"compelling_by_{drawn}"], self.focus.index
        return bool(np.ptp(measure.value[at]) >= max(NOTABLE, 4 * measure.error[at].max()))

    @property
    def outside_prior(self) -> bool:
        """Whether some true group means lie outside the prior's range."""
        first = np.array([self.experiment.baselines(delta) for delta in self.delta])
        return not self.experiment.parameter.covers(np.append(first, first + self.delta[:, None]))

    @property
    def prior_scales(self) -> Array:
        """The Cauchy scales of the measures "p_h1_by_prior" and "p_h0_by_prior"."""
        return summaries.prior_scales(self.experiment.parameter)
