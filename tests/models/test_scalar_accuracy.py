"""A slice of the accuracy benchmark, and the corners of what the z-, t- and r tests accept."""

import sys
from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from support import ROOT

import stopwise as sw

sys.path.append(str(ROOT / "benchmarks" / "accuracy"))
import hypotheses
from scalar_bayes_factors import KINDS
from sweep import ALTERNATIVES, errors


@pytest.mark.parametrize("kind", KINDS)
def test_random_bayes_factors_match_mpmath(kind):
    error, case = max(errors(kind, 40, seed=1))
    assert error < 1e-6, case


@pytest.mark.parametrize("kind", hypotheses.KINDS)
def test_random_interval_nulls_and_replications_match_mpmath(kind):
    error, case = max(errors(kind, 6, seed=1))
    assert error < 1e-6, case


def corners(alternative):
    both_ways = np.array([[-1], [1]])
    for kappa in 1e-4, 0.02, 10:
        r = both_ways * [0, 0.94, np.nextafter(1, 0)]
        yield sw.Correlation(sw.StretchedBeta(kappa), alternative), "r", r, 3
    for location, scale in product([0, 1e9], [1e-9, 1e9]):
        tails = [sw.StudentT(location, scale, df) for df in (0.5, 1e6)]
        centred = sw.Point(scale) if location else sw.NormalMoment(scale)
        for prior in sw.Cauchy(location, scale), sw.Normal(location, scale), centred, *tails:
            with suppress(sw.InputError):  # no mass on the side of H1
                yield sw.OneSampleT(prior, alternative), "t", both_ways * [0, 3, 1e25], 2
                for sigma in 1e-9, 1e9:
                    means = both_ways * [0, sigma, 1e8 * sigma]
                    yield sw.ZTest(prior, alternative, sigma), "mean", means, 1


@pytest.mark.parametrize("alternative", ALTERNATIVES)
def test_every_corner_has_a_bayes_factor_and_a_posterior(alternative):
    for test, name, values, least in corners(alternative):
        assert np.isfinite(test.log_bf(values[..., None], [least, 1e9])).all(), test
        for value, n in (values[0, -1], 1e9), (values[1, 1], least):
            if found := test.posterior(**{name: value}, n=n):
                assert found.lower <= found.median <= found.upper, test
                assert test.side * found.median >= 0, test
