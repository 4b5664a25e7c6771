"""A slice of the accuracy benchmark, and the corners of what the count and linear tests accept."""

import sys
from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from support import ROOT

import stopwise as sw

sys.path.append(str(ROOT / "benchmarks" / "accuracy"))
from other_bayes_factors import KINDS
from sweep import ALTERNATIVES, errors

COUNTS = np.array([(0, 1), (1, 1), (0.3, 1.5), (0, 1e9), (1, 1e9), (5e8, 1e9), (1e9, 1e9)])


@pytest.mark.parametrize("kind", KINDS)
def test_random_bayes_factors_match_high_precision(kind):
    error, case = max(errors(kind, 50, seed=7))
    assert error < 1e-6, case


def count_corners(alternative):
    for a, b, null in product([1e-3, 1e6], [1e-3, 1e6], [1e-9, 0.5, 1 - 1e-9]):
        with suppress(sw.InputError):  # no mass on the side of H1
            yield sw.Binomial(sw.Beta(a, b), alternative, null), COUNTS
    tables = np.array([(*first, *second) for first, second in product(COUNTS, COUNTS)])
    for location, scale in product([0, -20], [1e-4, 1, 1000]):
        with suppress(sw.InputError):
            yield sw.TwoProportions(sw.Normal(location, scale), alternative), tables


@pytest.mark.parametrize("alternative", ALTERNATIVES)
def test_every_corner_of_the_counts_has_a_bayes_factor_and_a_posterior(alternative):
    for test, rows in count_corners(alternative):
        assert np.isfinite(test.log_bf(*rows.T)).all(), test
        for row in rows[:: 1 + len(rows) // 10]:
            found = test.posterior(**dict(zip(test.model.counts, row, strict=True)))
            assert found.lower <= found.median <= found.upper, (test, row)
            assert test.side * (found.median - test.null_effect) >= -1e-12, (test, row)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_every_corner_of_the_linear_tests_has_a_bayes_factor(scale):
    f, r2 = np.c_[[0, 1e-300, 1e50]], np.c_[[0, 1e-300, np.nextafter(1, 0)]]
    for groups in 2, 100:
        assert np.isfinite(sw.Anova(groups, scale).log_bf(f, [2, 1e9])).all()
    assert np.isfinite(sw.Anova(2, scale).log_bf(f, 1, n2=[2, 1e9], mean1=0, mean2=1e100)).all()
    for test in sw.Regression(1, scale), sw.Regression(200, scale), sw.Regression(1, scale, 199):
        assert np.isfinite(
            test.log_bf(r2, [test.model.min_n, 1e9], r2 * bool(test.covariates))
        ).all()
