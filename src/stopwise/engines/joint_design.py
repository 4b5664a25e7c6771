"""Design analysis of several hypotheses under one rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, starmap
from typing import Any, Literal

import numpy as np

from stopwise.arrays import Array
from stopwise.engines import parallel
from stopwise.engines.choice import exact_engine
from stopwise.engines.design import design_each
from stopwise.engines.joint import (
    JointCounts,
    JointTruth,
    count,
    default_joint_studies,
    is_real,
    looks_of,
)
from stopwise.engines.simulation import Runs, standard_error
from stopwise.engines.truth import check_effect, check_smallest_effect
from stopwise.errors import InputError
from stopwise.evidence.joint import Joint, about
from stopwise.evidence.variants import truth_of
from stopwise.presentable import Presentable
from stopwise.rule import Rule

ALL_SUBSETS_UP_TO = 4
"""With more hypotheses, only one true H0 at a time and all at once are simulated."""


@dataclass(frozen=True)
class Verdicts:
    """How often one hypothesis is past each threshold, or neither, when the study ends."""

    p_h1: float
    p_h0: float
    p_inconclusive: float


@dataclass(frozen=True, eq=False)
class JointOutcomes:
    """How studies of several hypotheses end under one truth.

    Attributes
    ----------
    effect : mapping
        The truth, by hypothesis.
    each : mapping of str to Verdicts
        `p_h1`, `p_h0` and `p_inconclusive` of each hypothesis.
    p_stopped : float
        The chance that the rule's condition is met, at the last look or before.
    power : float
        The chance that every verdict is right; under "any", that some real effect is found.
    p_any_false_positive, p_any_false_h0 : float
        The chance that some true H0 ends past the H1 threshold, and the reverse.
    n_distribution : array
        The chance of ending at each of `looks`.
    error : float
        The largest standard error of these probabilities.
    """

    effect: Mapping[str, Any]
    each: Mapping[str, Verdicts]
    p_stopped: float
    power: float
    p_any_false_positive: float
    p_any_false_h0: float
    error: float
    studies: int
    looks: Array = field(repr=False)
    n_distribution: Array = field(repr=False)

    @property
    def expected_n(self) -> float:
        """The mean n at the end of the study."""
        return float(self.n_distribution @ self.looks)

    def n_quantile(self, q: float) -> int:
        """Return the first look by which a share `q` of studies has ended."""
        return int(self.looks[(self.n_distribution.cumsum() >= q - 1e-12).argmax()])


@dataclass(frozen=True, eq=False)
class JointDesign(JointOutcomes, Presentable):
    """The outcomes under the given effects, as in `JointOutcomes`, with the rule's error rates.

    Attributes
    ----------
    at_null, at_small_effect : JointOutcomes
        With every H0 true, and with every effect small.
    false_positive_rates : mapping of str to float
        For each hypothesis, the largest chance of ending for H1 when its H0 is true. The largest
        is over the others having their given effect or none.
    familywise_rate : float
        The largest chance of any false positive, over the same truths.
    expected_n_alone : mapping of str to float
        The mean n if the rule watched only that hypothesis, where that can be found exactly.

    Examples
    --------
    >>> import stopwise as sw
    >>> joint = sw.Joint({"a": sw.ZTest(), "b": sw.ZTest()})
    >>> result = sw.design(joint, sw.Rule(looks=[20, 40]), {"a": 0.6, "b": 0}, seed=1)
    >>> result.p_any_false_positive == result.each["b"].p_h1 < result.each["a"].p_h1
    True
    """

    view = "joint.design"

    test: Joint
    rule: Rule
    at_null: JointOutcomes = field(repr=False)
    at_small_effect: JointOutcomes = field(repr=False)
    false_positive_rates: Mapping[str, float]
    familywise_rate: float
    expected_n_alone: Mapping[str, float]
    seed: int
    method: Literal["simulation"] = "simulation"


def joint_design(
    test: Joint,
    rule: Rule,
    effect: object,
    smallest_effect: object = None,
    runs: Runs = Runs(),  # noqa: B008
    others: Sequence[JointTruth] = (),
) -> JointDesign:
    """Return `stopwise.design` for several hypotheses, whose effects are given by name.

    The rates of false positives also allow for the effects in `others`.
    """
    test.check_rule(rule)
    looks, seed = looks_of(rule), parallel.settle_seed(runs.seed)
    truth = checked_truth(test, effect)
    truths = [truth, test.typical_null, small_effects(test, smallest_effect)]
    truths += [each for given in (truth, *others) for each in with_true_nulls(test, given)]
    studies = default_joint_studies(looks.size) if runs.studies is None else runs.studies
    counts = count(
        test, rule, truths, studies, seed, workers=runs.workers, scheduler=runs.scheduler
    )
    found = [outcomes(*pair, looks, int(studies)) for pair in zip(truths, counts, strict=True)]
    return JointDesign(
        **vars(found[0]),
        test=test,
        rule=rule,
        at_null=found[1],
        at_small_effect=found[2],
        false_positive_rates={
            name: max(each.each[name].p_h1 for each in found if not is_real(one, each.effect[name]))
            for name, one in test.tests.items()
        },
        familywise_rate=max(each.p_any_false_positive for each in found),
        expected_n_alone=_alone(test, rule, truth),
        seed=seed,
    )


def outcomes(truth: JointTruth, counts: JointCounts, looks: Array, studies: int) -> JointOutcomes:
    """Return the shares at the last look."""
    h1, h0 = counts.h1[:, -1], counts.h0[:, -1]
    verdicts = np.transpose([h1, h0, studies - h1 - h0])
    whole = np.array([counts.stopped, counts.success, counts.false_h1, counts.false_h0])[:, -1]
    p_stopped, power, false_h1, false_h0 = (whole / studies).tolist()
    each = dict(zip(truth, starmap(Verdicts, (verdicts / studies).tolist()), strict=True))
    error = float(standard_error(np.append(verdicts, whole), studies).max())
    ending = np.diff(counts.stopped[:-1], prepend=0, append=studies) / studies
    return JointOutcomes(
        truth, each, p_stopped, power, false_h1, false_h0, error, studies, looks, ending
    )


def checked_truth(joint: Joint, effect: object) -> JointTruth:
    """Return one number or one design prior for each hypothesis."""
    truth = {}
    for name, given in joint.by_name("effect", effect).items():
        with about(name):
            if (given := truth_of(joint.tests[name], given)[1]) is None:
                raise InputError(
                    "`effect` is missing. Give one for each name: a=0.4,b=0.3.", "effect"
                )
            checked = check_effect(joint.tests[name], given)
            if isinstance(checked, np.ndarray) and checked.ndim:
                raise InputError("Give one `effect` for each hypothesis, by name.", "effect")
        truth[name] = float(checked) if isinstance(checked, np.ndarray) else checked
    return truth


def small_effects(joint: Joint, smallest_effect: object) -> JointTruth:
    """Return each hypothesis's smallest effect of interest, or else its test's small effect."""
    found = {}
    for name, given in joint.by_name("smallest_effect", smallest_effect).items():
        with about(name):
            test = joint.tests[name]
            small = test.small_effect if given is None else check_smallest_effect(test, given)
            if small is None:
                raise InputError("Give a `smallest_effect` for this model.", "smallest_effect")
        found[name] = float(small)
    return found


def with_true_nulls(joint: Joint, truth: JointTruth) -> list[JointTruth]:
    """Return `truth` with each set of hypotheses moved to the edges of their H0."""
    count = len(joint.tests)
    sizes = range(1, count + 1) if count <= ALL_SUBSETS_UP_TO else (1, count)
    sides = {0, *(-1 for test in joint.tests.values() if len(test.null_edges) > 1)}
    return [
        {**truth, **{name: float(joint.tests[name].null_edges[side]) for name in names}}
        for size in sizes
        for names in combinations(joint.tests, size)
        for side in sides
    ]


def _alone(joint: Joint, rule: Rule, truth: JointTruth) -> dict[str, float]:
    looks, found = looks_of(rule), {}
    for name, test in joint.tests.items():
        if exact_engine(test, own := joint.own_rule(name, rule, looks)):
            (alone,) = design_each(test, own, [truth[name]])
            found[name] = float(alone.n_distribution @ looks)
    return found
