"""The result of a bandit design analysis, and the designs in it that meet a target."""

from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.inference import summaries
from stopwise.bandit.inference.analyses import FEWEST
from stopwise.bandit.planning.experiment import Experiment
from stopwise.bandit.planning.simulation import BANDS, MonteCarloMean
from stopwise.errors import InputError, choice, number
from stopwise.presentable import Presentable
from stopwise.rule import Rule

MAX_PRICE = 1e12
NOTABLE = 0.15
"""A gap in power between baselines that matters, if it is also beyond chance."""


@dataclass(frozen=True)
class BanditTargets:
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
class ChosenDesign:
    """One design, with its place on the axes (n, games, delta)."""

    n: int
    games: int
    delta: float
    p_compelling: float
    cost: float | None
    index: tuple[int, int, int]
    measures: dict[str, MonteCarloMean] = field(repr=False, compare=False)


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
    targets: BanditTargets
    n: Array
    games: Array
    delta: Array
    shape: tuple[int, ...] = field(repr=False)
    measures: dict[str, MonteCarloMean] = field(repr=False)
    """Always shaped (n, games, delta, …)."""
    studies: int
    seed: int

    def __getitem__(self, name: str) -> Array:
        return self._shaped(self.measures[choice("measure", name, self.measures)].value)

    def _shaped(self, values: Array) -> Array:
        return values.reshape(self.shape + values.shape[3:])[()]

    p_h1 = property(itemgetter("p_h1"))
    p_h0 = property(itemgetter("p_h0"))
    p_inconclusive = property(itemgetter("p_inconclusive"))
    expected_n = property(itemgetter("expected_n"))

    @property
    def error(self) -> Array:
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
    def best(self) -> list[ChosenDesign | None]:
        """For each delta, the cheapest design with the target power, or None if none has it.

        Without prices, that is the one with the fewest people, and then the fewest games. Groups
        under `FEWEST`, which give more false positives, count only if there are no larger ones.
        """
        cost = self.measures["expected_n"].value if self.costs is None else self.costs
        able = self.meets["power"] & (self.n >= min(FEWEST, self.n[-1]))[:, None, None]
        cheapest = np.where(able, cost, np.inf).reshape(-1, self.delta.size).argmin(axis=0)
        places = ((*divmod(x, self.games.size), k) for k, x in enumerate(cheapest.tolist()))
        return [self.at(*place) if able[place] else None for place in places]

    @cached_property
    def focus(self) -> ChosenDesign:
        """The design to show in detail: the best for the smallest difference that has one.

        If none does, it is the largest design at the largest difference.
        """
        able = [choice for choice in self.best if choice and (choice.delta or self.delta.size == 1)]
        largest = self.at(self.n.size - 1, self.games.size - 1, int(abs(self.delta).argmax()))
        return min(able, key=lambda choice: abs(choice.delta), default=largest)

    @property
    def null(self) -> ChosenDesign | None:
        """The design in `focus` without its difference, if that was simulated too."""
        if not (self.focus.delta and 0 in self.delta):
            return None
        return self.at(*self.focus.index[:2], self.delta.tolist().index(0))

    def at(self, i: int, j: int, k: int) -> ChosenDesign:
        """Return the design at these places on the axes n, games and delta."""
        measures = {name: measure[i, j, k] for name, measure in self.measures.items()}
        design = int(self.n[i]), int(self.games[j]), float(self.delta[k])
        cost = None if self.costs is None else float(self.costs[i, j, k])
        return ChosenDesign(
            *design, float(measures["p_compelling"].value), cost, (i, j, k), measures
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
        power = self.focus.measures[f"compelling_by_{drawn}"]
        return bool(np.ptp(power.value) >= max(NOTABLE, 4 * power.error.max()))

    @property
    def outside_prior(self) -> bool:
        """Whether some true group means lie outside the prior's range."""
        first = np.array([self.experiment.baselines(delta) for delta in self.delta])
        return not self.experiment.parameter.covers(np.append(first, first + self.delta[:, None]))
