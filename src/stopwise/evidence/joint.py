"""Several tests on the same participants, and when they stop together."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array
from stopwise.errors import InputError, choice, numbers, suggest
from stopwise.evidence.own import as_test
from stopwise.evidence.test import Test
from stopwise.rule import CONTINUE, H0, H1, Rule

MAX_HYPOTHESES = 20
_STOP_WHEN = "Stop at the first look at which all Bayes factors are past a threshold, or any is."
_CORRELATION = (
    "For planning: the correlation between the outcomes, within groups. One number, or one for "
    "each pair in the order 1-2, 1-3, 2-3."
)


@dataclass(frozen=True)
class Joint:
    """Several hypotheses on the same participants, under one rule.

    `design`, `sample_size`, `plan`, `monitor` and `audit` take it in place of a test, with effects
    by name. Each hypothesis is judged by its Bayes factor at the look where the study ends. The
    rule's n counts as it does for the test with the most groups; the others share the same total.

    Parameters
    ----------
    tests : mapping of str to Test
        The hypotheses by name, from 2 to 20.
    stop_when : {"all", "any"}
        Stop at the first look at which every Bayes factor is past a threshold, or at which one is.
    correlation : float, sequence of float or matrix
        For planning: the correlation between the outcomes' residuals (for a yes/no outcome, of the
        normal variable behind it). One for all pairs, or one for each: 1-2, 1-3, …, 2-3, ….

    Examples
    --------
    >>> import stopwise as sw
    >>> joint = Joint({"speed": sw.PairedT(), "accuracy": sw.PairedT()}, correlation=0.3)
    >>> rule = sw.Rule(n_min=20, n_max=100, step=20, h1=6, h0=6)
    >>> result = sw.design(joint, rule, {"speed": 0.5, "accuracy": 0.4}, seed=1)
    >>> round(result.each["speed"].p_h1, 1)
    1.0
    """

    name: ClassVar[str] = "joint"
    title: ClassVar[str] = "set of hypotheses"
    not_a_test: ClassVar[str] = (
        "This takes one hypothesis at a time: pass one of the Joint's, as joint.tests[name]."
    )

    tests: Mapping[str, Test] = field(hash=False)
    stop_when: Literal["all", "any"] = field(default="all", metadata={"help": _STOP_WHEN})
    correlation: float | Sequence[float] = field(default=0, metadata={"help": _CORRELATION})

    def __post_init__(self) -> None:
        if not isinstance(self.tests, Mapping) or not 2 <= len(self.tests) <= MAX_HYPOTHESES:
            raise InputError(
                f"Give from 2 to {MAX_HYPOTHESES} hypotheses by name, such as "
                "{'speed': PairedT(), 'accuracy': PairedT()}.",
                "tests",
            )
        for name, test in self.tests.items():
            if not isinstance(name, str) or not name.strip() or set(name) & set("=,"):
                raise InputError(
                    f"A hypothesis needs a name without = or a comma, got {name!r:.60}.", "tests"
                )
            if isinstance(test, Joint):
                raise InputError(f"{name!r} must be one test, not several.", "tests")
        choice("stop_when", self.stop_when, ("all", "any"))
        vars(self)["tests"] = {k: as_test(test) for k, test in self.tests.items()}
        vars(self)["correlation"] = self._checked_correlation()

    def _checked_correlation(self) -> float | tuple[float, ...]:
        count, given = len(self.tests), np.array(numbers("correlation", self.correlation, -1, 1))
        pairs = np.triu_indices(count, 1)
        square = given.shape == (count, count)
        if square and np.allclose(given, given.T) and np.allclose(given.diagonal(), 1):
            given = given[pairs]
        if given.shape not in ((), pairs[0].shape):
            raise InputError(
                f"`correlation` must be one number, one for each of the {pairs[0].size} pairs of "
                "hypotheses, or a symmetric matrix with ones on its diagonal.",
                "correlation",
            )
        if np.linalg.eigvalsh(_matrix(given, count))[0] < -1e-9:
            raise InputError(
                f"No {count} outcomes can have this `correlation`: one for all pairs must be at "
                f"least {-1 / (count - 1):.3g}, and a matrix must be positive semidefinite.",
                "correlation",
            )
        return given.item() if given.size == 1 else tuple(given.tolist())

    @property
    def correlations(self) -> Array:
        """The correlation matrix, in the order of `tests`."""
        return _matrix(self.correlation, len(self.tests))

    @property
    def correlated_pairs(self) -> list[tuple[str, str]]:
        pairs = list(combinations(self.tests, 2))
        values = np.broadcast_to(self.correlation, len(pairs))
        return [pair for pair, value in zip(pairs, values, strict=True) if value]

    def is_correlated(self, name: str) -> bool:
        """Tell whether the outcome of hypothesis `name` is correlated with another."""
        return any(name in pair for pair in self.correlated_pairs)

    @property
    def counted(self) -> str:
        """The hypothesis whose n the rule counts: the first of those with the most groups."""
        return max(self.tests, key=lambda name: self.tests[name].model.layout.groups)

    def own_n(self, name: str, n: Array) -> Array:
        """Return the n of hypothesis `name` at the rule's `n`: the most that the total allows."""
        sizes = self.tests[name].model.sizes
        total = sum(self.tests[self.counted].model.sizes(n))
        guess = np.floor(total * (1e9 / sum(sizes(1e9))) + 1e-6).astype(int)
        return guess - (sum(sizes(guess)) > total)

    def own_rule(self, name: str, rule: Rule, looks: Array) -> Rule:
        """Return `rule` on its first `looks`, counted in the n of hypothesis `name`."""
        own = self.own_n(name, looks)
        if (np.diff(own) <= 0).any():
            raise InputError(
                f"Some looks add too few participants for {name!r}. Raise `step`.", "step"
            )
        return replace(rule.at_looks(looks), looks=own.tolist())

    @property
    def typical_null(self) -> dict[str, float]:
        """The effects at which every H0 is true."""
        return {name: float(test.typical_null) for name, test in self.tests.items()}

    @property
    def min_n(self) -> int:
        """The smallest n at which every hypothesis has a Bayes factor."""
        n = np.arange(
            1, 2 + max(sum(test.model.sizes(test.model.min_n)) for test in self.tests.values())
        )
        ready = [self.own_n(name, n) >= test.model.min_n for name, test in self.tests.items()]
        return int(n[np.all(ready, axis=0).argmax()])

    def check_rule(self, rule: Rule) -> None:
        """Refuse anything but a rule at whose looks every hypothesis has a Bayes factor."""
        self.tests[self.counted].check_rule(rule)
        if rule.uses_effect:
            raise InputError(
                "Several hypotheses have no one effect to give up by. Use `give_up`.",
                "give_up_below",
            )
        if rule.first < (least := self.min_n):
            raise InputError(
                f"Not every hypothesis has a Bayes factor at n = {rule.first}. Put the first look "
                f"at {least} or later.",
                "n_min",
            )

    def stops(self, verdicts: Array) -> Array:
        """Tell where the study ends, given each hypothesis's verdict on the first axis.

        One in a give-up range no longer holds the study up, but does not end it for the others.
        """
        settled = (verdicts != CONTINUE).all(axis=0)
        if self.stop_when == "all":
            return settled
        return settled | ((verdicts == H1) | (verdicts == H0)).any(axis=0)

    def by_name(self, argument: str, given: object) -> dict[str, object]:
        """Return the value of `argument` for each hypothesis; one value serves them all."""
        if not isinstance(given, Mapping):
            return dict.fromkeys(self.tests, given)
        for name in given.keys() - self.tests.keys():
            advice = suggest(str(name), self.tests)
            raise InputError(f"`{argument}` names no hypothesis {name!r:.60}. {advice}", argument)
        return {name: given.get(name) for name in self.tests}


def refuse_for_several(**options: object) -> None:
    """Refuse any of these options, which need a single hypothesis, that is set."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"`{name}` does not apply to several hypotheses at once.", name)


def _matrix(correlation: ArrayLike, count: int) -> Array:
    upper = np.zeros((count, count))
    upper[np.triu_indices(count, 1)] = correlation
    return upper + upper.T + np.eye(count)


@contextmanager
def about(name: str) -> Iterator[None]:
    """Name the hypothesis in any input error of this block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Hypothesis {name!r}: {error}", error.argument) from None
