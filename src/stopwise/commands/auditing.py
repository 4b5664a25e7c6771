"""`audit`, `catch-up` and `calibrate`."""

import functools
import runpy
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, ParamSpec, TypeVar

import stopwise as sw
from stopwise import notation
from stopwise.commands.base import NAMES, StudyRequest
from stopwise.commands.simulation import SimulationOptions
from stopwise.errors import InputError, suggest
from stopwise.presentable import Presentable
from stopwise.settings.fields import Values, setting
from stopwise.settings.syntax import Parsed
from stopwise.study.study import Effect, Study

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class AuditRequest(StudyRequest):
    """Show how a rule can mislead, which guarantees it keeps, and how to mend it."""

    uses = ("rule", "smallest_effect", *NAMES)
    takes_joint = True
    examples = ("audit study.toml", "audit one-sample-t --n-min 2 --n-max 250 --h1 3 --h0 3")

    max_false_h0: float = setting(
        "The most often that the rule should stop for H0 at the smallest effect.",
        0.05,
        label="Limit on wrong stops for H0",
    )

    def compute(self) -> Presentable:
        test, smallest = self.study.test, self.study.smallest_effect
        return sw.audit(test, self.rule, smallest_effect=smallest, max_false_h0=self.max_false_h0)


@dataclass(frozen=True, kw_only=True)
class CatchUpRequest(StudyRequest):
    """Follow the Bayes factor as n grows while the observed effect stays the same.

    A small effect looks like evidence for H0 at first. This shows how strongly, and for how long.
    The thresholds are those of the design file, if it has a rule.
    """

    uses = NAMES
    examples = (
        "catch-up two-sample-t --effect 0.1",
        "catch-up z --effect 0.1 --sigma 2 --scale 3 --h0 3",
    )

    effect: float = setting(
        "The effect that every sample shows.",
        None,
        label="Observed effect",
        automatic="a small effect",
    )
    h1: float | None = setting("Find where BF10 is this.", 10)
    h0: float | None = setting("Find where BF01 is this.", 3)

    @classmethod
    def defaults(cls, study: Study, typed: Values) -> Values:
        rule, smallest = study.rule, study.smallest_effect
        thresholds = {"h1": rule.lowest_h1, "h0": rule.lowest_h0} if rule else {}
        return {"effect": study.test.small_effect if smallest is None else smallest, **thresholds}

    def compute(self) -> Presentable:
        return sw.catch_up(self.study.test, self.effect, h1=self.h1, h0=self.h0)


def _parse_nuisance(name: str, text: str) -> tuple[str, list[float]]:
    key, equals, values = text.partition("=")
    if not equals:
        raise InputError(f"`{name}` must look like sigma=0.5,1,2, got {text!r:.60}.", name)
    return key.strip().replace("-", "_"), notation.parse_numbers(name, values)


Nuisance = Annotated[tuple[str, list[float]], Parsed(_parse_nuisance)]


@dataclass(frozen=True, kw_only=True)
class CalibrateRequest(StudyRequest):
    """Demonstrate by simulation which guarantees survive optional stopping.

    Are the odds of H1 to H0 among stopped studies what the Bayes factor claims? Under H0, is its
    mean at the stop at most 1, and does it reach a threshold k in at most 1/k of studies?
    """

    uses = ("rule", *NAMES)
    examples = (
        "calibrate one-sample-t --n-min 5 --n-max 50 --nuisance sigma=0.5,1,5",
        "calibrate study.toml --effect 0.2 --plot odds.png",
    )

    nuisance: Sequence[Nuisance] = setting(
        "Hold a nuisance parameter at each of these values, such as sigma=0.5,1,2.",
        (),
        repeat=True,
        metavar="NAME=LIST",
    )
    effect: Effect = setting(
        "Hold the effect under H1 fixed, or draw it from another prior.",
        None,
        label="Effect under H1",
        automatic="the prior",
    )
    stop: str | None = setting(
        "Stop when this Python function of the data so far returns True, not at the thresholds.",
        None,
        metavar="FILE.PY:FUNCTION",
        page=False,
    )
    start: int | None = setting(
        "Condition on a starting sample of this size.", None, label="Starting sample"
    )
    simulation: SimulationOptions = field(default_factory=SimulationOptions)

    def compute(self) -> Presentable:
        fixed: dict[str, list[float]] = {}
        for name, values in self.nuisance:
            fixed.setdefault(name, []).extend(values)
        return sw.calibrate(
            self.study.test,
            self.rule,
            nuisance=fixed,
            effect=self.effect,
            stop=_load_function(self.stop) if self.stop else None,
            start=self.start,
            **asdict(self.simulation),
        )


def _load_function(text: str) -> Callable[..., bool]:
    """Run FILE.py and return its FUNCTION, whose failures become messages."""
    path, _, wanted = text.rpartition(":")
    if not path or not wanted.isidentifier():
        raise InputError(f"`stop` must look like rules.py:my_rule, got {text!r:.60}.", "stop")
    if not Path(path).is_file():
        raise InputError(f"`stop` names the file {path!r}, which does not exist.", "stop")
    functions = {k: x for k, x in _reporting(runpy.run_path, path)(path).items() if callable(x)}
    if wanted not in functions:
        advice = suggest(wanted, functions)
        raise InputError(f"{path!r} has no function {wanted!r}. {advice}", "stop")
    return _reporting(functions[wanted], text)


def _reporting(function: Callable[P, T], origin: str) -> Callable[P, T]:
    @functools.wraps(function)
    def call(*args: P.args, **options: P.kwargs) -> T:
        try:
            return function(*args, **options)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"Your code in {origin!r} failed with {cause}", "stop") from None

    return call
