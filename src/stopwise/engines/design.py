"""Design analysis: exact wherever that is possible."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stopwise.engines.choice import default_studies, exact_engine
from stopwise.engines.result import DesignResult, Outcomes
from stopwise.engines.truth import (
    averaged,
    check_smallest_effect,
    check_truth,
    is_design_prior,
)
from stopwise.evidence.own import OwnTest, as_test
from stopwise.evidence.test import Test
from stopwise.evidence.variants import at_base_rate
from stopwise.rule import Rule


def design(
    test: Test,
    rule: Rule,
    effect: Any,
    *,
    base_rate: float | None = None,
    smallest_effect: float | None = None,
    studies: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> DesignResult:
    """Return how often, and when, a study stops for H1, stops for H0 or ends undecided.

    `effect` is the truth: a number, an array of numbers, or a design prior (one of stopwise's or
    any SciPy distribution). Exact results are within 1e-5 on every probability. Where a test has
    no exact engine the design is simulated, with the last four keywords as in `simulate`, and the
    result's `method` says so. `base_rate` replaces that of a test of two proportions, and
    `smallest_effect` the test's small effect in the warning about wrong decisions for H0.

    >>> from stopwise import OneSampleT
    >>> result = design(OneSampleT(), Rule(n_min=2, n_max=250, h1=3, h0=3), effect=0.2)
    >>> round(float(result.p_h0), 4)
    0.6895
    """
    test = at_base_rate(as_test(test), base_rate)
    runs: dict[str, Any] = {"seed": seed, "workers": workers, "scheduler": scheduler}
    return design_each(
        test, rule, [effect], smallest_effect=smallest_effect, studies=studies, **runs
    )[0]


def design_each(
    test: Test,
    rule: Rule,
    truths: Sequence[Any],
    *,
    smallest_effect: float | None = None,
    studies: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[DesignResult]:
    """Return `design` for several truths, from as few runs of the engine as it takes."""
    test = as_test(test)
    test.check_rule(rule)
    looks = rule.schedule()
    truths = [check_truth(test, truth, looks) for truth in truths]
    smallest_effect = check_smallest_effect(test, smallest_effect)
    engine = exact_engine(test, rule)
    if engine is None:
        from stopwise.engines.simulation import simulate

        if studies is None and not isinstance(test, OwnTest):
            studies = default_studies(test, rule)
        runs: dict[str, Any] = {"seed": seed, "workers": workers, "scheduler": scheduler}
        return [
            simulate(test, rule, truth, studies=studies, smallest_effect=smallest_effect, **runs)
            for truth in truths
        ]

    # The plain effects ride along with the first design prior, if there is one.
    effects = np.concatenate([[], *(t.ravel() for t in truths if not is_design_prior(t))])
    by_prior = [
        averaged(engine, test, prior, looks[-1], effects if index == 0 else effects[:0])
        for index, prior in enumerate(filter(is_design_prior, truths))
    ]
    plain = by_prior[0].rows(1) if by_prior else engine(effects)

    def result(truth: Any, found: Outcomes, shape: tuple[int, ...]) -> DesignResult:
        reached = looks if rule.last else looks[: found.stop_h1.shape[1]]
        found = found.padded(reached.size)
        return DesignResult(
            test,
            rule,
            truth,
            reached,
            found.stop_h1.reshape(*shape, -1),
            found.stop_h0.reshape(*shape, -1),
            found.undecided.reshape(*shape, -1),
            found.error.reshape(shape)[()],
            "exact",
            smallest_effect=smallest_effect,
        )

    results = []
    for truth in truths:
        if is_design_prior(truth):
            results.append(result(truth, by_prior.pop(0).rows(0, 1), ()))
        else:
            results.append(result(truth[()], plain.rows(0, truth.size), truth.shape))
            plain = plain.rows(truth.size)
    return results
