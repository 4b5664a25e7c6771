"""Simulated studies of several hypotheses.

Each hypothesis is followed through every look under each of a few truths, on the same noise. Any
combination of those truths, and any earlier last look, is then a matter of counting.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from stopwise.arrays import Array
from stopwise.engines import parallel
from stopwise.engines.boundaries import Boundaries
from stopwise.engines.simulation import MAX_STUDIES, Simulation
from stopwise.engines.studies import MAX_VALUES, Rows, Studies
from stopwise.engines.truth import DesignPrior, draw_effects
from stopwise.errors import InputError, whole
from stopwise.evidence.joint import Joint, about
from stopwise.evidence.p_value import AnyTest
from stopwise.evidence.test import Test
from stopwise.models.base import SufficientModel
from stopwise.rule import H0, H1, Rule

JOINT_HORIZON = 1000
"""Where an open-ended rule is cut off."""

JointTruth = Mapping[str, float | DesignPrior]
"""An effect or a design prior for each hypothesis."""


class JointCounts(NamedTuple):
    """How many studies end in each way under one truth, had each look been the last."""

    stopped: Array
    """Shaped (looks,), like the last three."""
    h1: Array
    """Shaped (hypotheses, looks), like `h0`."""
    h0: Array
    success: Array
    """Every verdict is right; under "any", some real effect is found, or else some true H0."""
    false_h1: Array
    false_h0: Array


def is_real(test: Test, effect: float | DesignPrior) -> bool:
    """Tell whether H1 is true under `effect`, as it is taken to be under a design prior."""
    return not isinstance(effect, float | int) or test.in_h1(effect)


def looks_of(rule: Rule) -> Array:
    """Return the looks that are simulated."""
    return rule.schedule()[: None if rule.last else JOINT_HORIZON]


def default_joint_studies(looks: int) -> int:
    """Return enough studies for a standard error of 0.0035, or of 0.005 if each is long."""
    return 20_000 if looks <= 100 else 10_000


def count(
    joint: Joint,
    rule: Rule,
    truths: Sequence[JointTruth],
    studies: int,
    seed: int,
    *,
    fixed: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[JointCounts]:
    """Return the counts under each truth. With `fixed`, each look is a study of its own."""
    studies, looks = whole("studies", studies, 1, MAX_STUDIES), looks_of(rule)
    _check_correlation(joint, looks)
    parts = [_Hypothesis.of(joint, name, rule) for name in joint.tests]
    held = max(sum(part.size for part in parts), looks.size)
    chunks = parallel.split(studies, min(max(MAX_VALUES // held, 1), 10_000), seed)
    work = _Work(joint, parts, truths, fixed)
    results = parallel.run(work, chunks, workers=workers, scheduler=scheduler)
    totals = next(results)
    for found in results:
        totals = [JointCounts(*map(np.add, *pair)) for pair in zip(totals, found, strict=True)]
    return totals


def _takes_no_correlation(name: str, test: AnyTest) -> InputError:
    return InputError(
        f"One `correlation` does not say how the {test.title} of {name!r} depends on the other "
        "outcomes. Give 0 for the pairs that include it.",
        "correlation",
    )


def _check_correlation(joint: Joint, looks: Array) -> None:
    counted = _arms(joint, joint.counted, looks)
    for name in filter(joint.is_correlated, joint.tests):
        test = joint.tests[name]
        layout = test.model.layout
        has_slopes = layout.kind == "predictors" and layout.groups == 1
        if has_slopes or not isinstance(test.model, SufficientModel):
            raise _takes_no_correlation(name, test)
        if layout.groups > 1 and not np.array_equal(_arms(joint, name, looks), counted):
            raise InputError(
                f"With a `correlation`, {name!r} must have the same groups as "
                f"{joint.counted!r}. State both as contrasts over the same cells, or give "
                "them the same share of controls (in two proportions, group 1).",
                "correlation",
            )


def _arms(joint: Joint, name: str, looks: Array) -> tuple[Array, ...]:
    """Return a hypothesis's group sizes, treatment first. Proportions put the control first."""
    model = joint.tests[name].model
    return model.sizes(joint.own_n(name, looks))[:: -1 if model.layout.binary else 1]


@dataclass(frozen=True)
class _Hypothesis:
    """One test, with the rule in its own n. It has `rows` if its raw data must be drawn."""

    name: str
    engine: Simulation
    boundaries: Boundaries | None
    rows: Rows | None

    @classmethod
    def of(cls, joint: Joint, name: str, rule: Rule) -> Self:
        test, counted = joint.tests[name], joint.tests[joint.counted]
        engine = Simulation(test, joint.own_rule(name, rule, looks_of(rule)))
        correlated, layout = joint.is_correlated(name), test.model.layout
        raw = correlated or not isinstance(test.model, SufficientModel)
        with about(name):
            rows = Rows.planned(test, engine.looks) if raw else None
            if correlated and layout.groups == 2 and layout.binary != counted.model.layout.binary:
                shared = Rows.planned(counted, looks_of(rule))
                rows = replace(shared, group=1 - shared.group)  # so the same rows are treated
            return cls(name, engine, engine.all_boundaries, rows)

    @property
    def size(self) -> int:
        """How many numbers one study holds at a time."""
        columns = self.engine.test.model.layout.columns
        return self.rows.group.size * columns if self.rows else columns**2

    def verdicts(self, rng: np.random.Generator, truth: float | DesignPrior, size: int) -> Array:
        """Return the verdict of every look, shaped (`size` studies, looks), stopping nowhere."""
        test, model, looks = self.engine.test, self.engine.measure.model, self.engine.looks
        effect = draw_effects(test, truth, rng, size)
        if self.rows:
            drawn = Studies(test, self.rows, model.draw(rng, effect, self.rows.group))
            if isinstance(rng, _GivenNoise) and rng.unused:
                raise _takes_no_correlation(self.name, test)
            judge = drawn.judge(self.engine.rule, self.boundaries)
            return judge(np.arange(size), np.arange(looks.size))
        found, state = np.empty((size, looks.size), np.int8), None
        for look, (then, n) in enumerate(pairwise([0, *looks.tolist()])):
            state, statistics = model.advance(rng, effect, state, then, n)
            found[:, look] = self.engine.verdict(statistics, look)
        return found


class _GivenNoise(np.random.Generator):
    """A generator whose first draw for every row, which is the outcome's, is `noise`."""

    def __init__(self, rng: np.random.Generator, noise: Array) -> None:
        super().__init__(rng.bit_generator)
        self.noise, self.unused = noise, True

    def _gives(self, size: Any) -> bool:
        gives = self.unused and tuple(np.atleast_1d(size)[:2]) == self.noise.shape
        self.unused = self.unused and not gives
        return gives

    def standard_normal(self, size: Any = None, *args: Any, **options: Any) -> Any:
        if self._gives(size):
            return self.noise.reshape(size).copy()
        return super().standard_normal(size, *args, **options)

    def random(self, size: Any = None, *args: Any, **options: Any) -> Any:
        if self._gives(size):
            return special.ndtr(-self.noise)  # a success is a draw under the rate
        return super().random(size, *args, **options)


@dataclass(frozen=True)
class _Work:
    joint: Joint
    parts: list[_Hypothesis]
    truths: Sequence[JointTruth]
    fixed: bool

    def __call__(self, chunk: parallel.Chunk) -> list[JointCounts]:
        noise, verdicts = self._correlated_noise(chunk), {}
        for index, part in enumerate(self.parts):
            for effect in dict.fromkeys(truth[part.name] for truth in self.truths):
                rng = chunk.rng(index)
                rng = _GivenNoise(rng, noise[index]) if index in noise else rng
                verdicts[part.name, effect] = part.verdicts(rng, effect, chunk.size)
        return [
            self._counts(np.stack([verdicts[item] for item in truth.items()]), truth)
            for truth in self.truths
        ]

    def _correlated_noise(self, chunk: parallel.Chunk) -> dict[int, Array]:
        """Return standard normal noise by participant, for the hypotheses that need it."""
        parts, correlated = enumerate(self.parts), self.joint.is_correlated
        rows = {i: part.rows for i, part in parts if correlated(part.name) and part.rows}
        if not rows:
            return {}
        values, vectors = np.linalg.eigh(self.joint.correlations[np.ix_([*rows], [*rows])])
        root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
        white = chunk.rng().standard_normal((len(rows), chunk.size, rows[min(rows)].group.size))
        return dict(zip(rows, np.tensordot(root, white, 1), strict=True))

    def _counts(self, verdicts: Array, truth: JointTruth) -> JointCounts:
        stopped = self.joint.stops(verdicts)
        if not self.fixed:  # a study that has stopped keeps its verdicts
            stopped = np.logical_or.accumulate(stopped, axis=1)
            at_stop = verdicts[:, np.arange(len(stopped)), stopped.argmax(axis=1), None]
            verdicts = np.where(stopped, at_stop, verdicts)
        real = np.array([is_real(test, truth[name]) for name, test in self.joint.tests.items()])
        h1, h0 = verdicts == H1, verdicts == H0
        if self.joint.stop_when == "all":
            success = h1[real].all(axis=0) & h0[~real].all(axis=0)
        else:
            success = (h1[real] if real.any() else h0).any(axis=0)
        events = stopped, h1, h0, success, h1[~real].any(axis=0), h0[real].any(axis=0)
        return JointCounts(*(event.sum(axis=-2) for event in events))
