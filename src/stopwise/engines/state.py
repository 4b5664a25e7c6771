"""Where a study stands: the statistics from which an engine goes on."""

from collections.abc import Mapping
from dataclasses import dataclass

from stopwise.arrays import Array
from stopwise.errors import InputError
from stopwise.evidence.effect import checked_statistics
from stopwise.evidence.test import Test
from stopwise.models.base import SamplingModel, Size, SufficientModel
from stopwise.rule import Rule


@dataclass(frozen=True)
class State:
    """The statistics of one study so far, as ``test.log_bf`` takes them, and what they imply."""

    statistics: Mapping[str, float]
    sizes: tuple[int, ...]
    """The size of each group, which need not be the planned one."""
    log_bf: float

    @classmethod
    def of(cls, test: Test, statistics: Mapping[str, float], argument: str = "start") -> "State":
        """Check statistics from data or from a publication; `argument` is where they were given."""
        if not isinstance(test.model, SufficientModel):
            raise InputError(f"`{argument}` needs a test with summary statistics.", argument)
        if not isinstance(statistics, Mapping):
            names = ", ".join(test.statistics)
            raise InputError(f"`{argument}` must give these statistics by name: {names}.", argument)
        try:
            values = checked_statistics(test, statistics)
            log_bf = float(test.log_evidence(**values))
        except InputError as error:
            raise InputError(f"In `{argument}`: {str(error).replace('`', '')}", argument) from None
        return cls(values, tuple(map(int, test.model.sizes_of(values))), log_bf)

    @property
    def n(self) -> int:
        """The size of group 1."""
        return self.sizes[0]

    def size(self, model: SamplingModel) -> Size:
        """Return `n` if the groups have their planned sizes, and otherwise all `sizes`."""
        return self.n if tuple(model.sizes(self.n)) == self.sizes else self.sizes


def check_start(test: Test, rule: Rule, start: Mapping[str, float] | State | None) -> State | None:
    """Return `start` as a state from which `rule` has a look to come."""
    if start is None:
        return None
    state = start if isinstance(start, State) else State.of(test, start)
    if not (looks := looks_after(rule, state)).size:
        raise InputError(
            f"`start` is at n = {state.n:,}, and the rule has no look after that: its last is at "
            f"{rule.last or state.n:,}. Raise `n_max`, or add a look.",
            "start",
        )
    if len(state.sizes) > 2 and state.size(test.model) != state.n:
        raise InputError(
            "With more than two groups, what happens next depends on more than the statistics "
            "unless the groups are equal. Give `start` for the first n of each.",
            "start",
        )
    due = test.model.sizes(looks[0])
    for group, (size, planned) in enumerate(zip(state.sizes, due, strict=True), 1):
        if size > planned:
            raise InputError(
                f"Group {group} has {size:,} in `start`, but only {planned:,} at the next look "
                f"(n = {looks[0]:,}). Start from its first {planned:,}, or change `ratio`.",
                "start",
            )
    return state


def looks_after(rule: Rule, start: State | None) -> Array:
    """Return the looks of a design analysis that are still to come."""
    return rule.schedule(after=start.n if start else 0)
