"""Where a study stands: the statistics from which an engine goes on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stopwise import messages
from stopwise.arrays import Array
from stopwise.errors import InputError, whole
from stopwise.evidence.effect import checked_statistics
from stopwise.evidence.measure import Measure
from stopwise.evidence.p_value import AnyTest, bayesian
from stopwise.models.base import SufficientModel
from stopwise.rule import Rule


@dataclass(frozen=True)
class State:
    """The statistics of one study so far, as ``test.log_bf`` takes them, and what they imply."""

    statistics: Mapping[str, float]
    sizes: tuple[int, ...]
    """The size of each group, which need not be the planned one."""
    log_bf: float
    observed: float
    """The effect in the sample."""
    n: int
    """The looks after this n are still to come. It is the size of group 1, unless a look waits
    for another group."""

    @classmethod
    def of(cls, test: AnyTest, statistics: Mapping[str, float], argument: str = "start") -> "State":
        """Check statistics from data or from a publication; `argument` is where they were given."""
        if not isinstance(test.model, SufficientModel):
            raise InputError(f"`{argument}` needs a test with summary statistics.", argument)
        if not isinstance(statistics, Mapping):
            names = ", ".join(bayesian(test).statistics)
            raise InputError(f"`{argument}` must give these statistics by name: {names}.", argument)
        try:
            values = checked_statistics(bayesian(test), statistics)
            whole("n", values.get("n", 0))  # a study goes on in whole units of exposure too
            log_bf = float(test.log_evidence(**values))
        except InputError as error:
            if argument != "start":
                raise
            raise InputError(f"In `start`: {messages.unmarked(str(error))}", argument) from None
        sizes = tuple(map(int, test.model.sizes_of(values)))
        return cls(values, sizes, log_bf, float(test.model.observed_effect(values)), sizes[0])

    def continuing(self, test: AnyTest) -> tuple[Measure[Any], int]:
        """Return `test` as it goes on from here, and the n that stands for this state in it."""
        assert isinstance(test.model, SufficientModel)
        model = test.model.continued(dict(self.statistics))
        return (test, self.sizes[0]) if model == test.model else (_OffPlan(test, model), 0)


@dataclass(frozen=True)
class _OffPlan(Measure[SufficientModel]):
    """A test whose groups have other sizes than planned; see `SufficientModel.continued`."""

    test: AnyTest
    continued: SufficientModel

    @property
    def model(self) -> SufficientModel:
        return self.continued

    def log_evidence(self, **statistics: ArrayLike) -> Array:
        return self.test.log_evidence(**statistics)

    @property
    def side(self) -> int:
        return self.test.side

    @property
    def mirrored(self) -> bool:
        return self.test.mirrored

    @property
    def small_effect(self) -> float:
        return self.test.small_effect


def check_start(
    test: AnyTest, rule: Rule, start: Mapping[str, float] | State | None
) -> State | None:
    """Return `start` as a state from which `rule` has a look to come."""
    if start is None:
        return None
    state = start if isinstance(start, State) else State.of(test, start)
    if not looks_after(test, rule, state).size:
        raise InputError(
            f"`start` is at n = {state.n:,}, and the rule has no look after that: its last is at "
            f"{rule.last or state.n:,}. Raise `n_max`, or add a look.",
            "start",
        )
    return state


def looks_after(test: AnyTest, rule: Rule, start: State | None) -> Array:
    """Return the looks of a design analysis that are still to come, and bring more data."""
    if start is None:
        return rule.schedule()
    looks = rule.schedule(after=start.n)
    known = sum(start.sizes)
    totals = np.sum(start.continuing(test)[0].model.sizes(looks), axis=0)
    return looks[np.diff(np.maximum(totals, known), prepend=known) > 0]
