"""Two things to set beside a sequential design: peeking at p-values, and a common shortcut."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Numeric
from stopwise.engines.design import design_each, design_in_full
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import DesignPrior
from stopwise.errors import InputError, number
from stopwise.evidence.own import as_test
from stopwise.evidence.p_value import PValue, has_p_value
from stopwise.evidence.test import Test
from stopwise.evidence.variants import truth_of
from stopwise.numerics.threads import one_blas_thread
from stopwise.progress import report
from stopwise.rule import Rule


class Approximation(NamedTuple):
    """The probabilities of stopping for each hypothesis, shaped like the effect."""

    p_h1: Numeric
    p_h0: Numeric


@one_blas_thread
def peeking(
    test: Test, rule: Rule, effect: ArrayLike | DesignPrior | None = None, *, alpha: float = 0.05
) -> DesignResult:
    """Analyse the habit of stopping at the first of the rule's looks with p ≤ `alpha`.

    The engines treat 1/p as the evidence and 1/`alpha` as its threshold. See Armitage, McPherson
    and Rowe (1969).

    Parameters
    ----------
    test : Test
        The test whose classical p-value is watched.
    rule : Rule
        Only its looks count.
    effect : float, array or prior, optional
        The truth; by default H0.
    alpha : float
        The significance level.

    Returns
    -------
    DesignResult
        Its `p_h1` is the chance of a significant finding.

    Examples
    --------
    >>> import stopwise as sw
    >>> round(float(peeking(sw.ZTest(), sw.Rule(n_min=1, n_max=5)).p_h1), 3)
    0.142
    """
    test = as_test(test)
    test.check_rule(rule)
    alpha = number("alpha", alpha, 1e-9, 1, strict=True)
    if not has_p_value(test):
        raise InputError(f"The {test.title} has no p-value to peek at.", "test")

    effect = test.null_effect if effect is None else effect
    return design_in_full(PValue(test), peeking_rule(rule, alpha), truth_of(test, effect)[1])


def peeking_rule(rule: Rule, alpha: float) -> Rule:
    """Return the rule on the same looks that stops when 1/p reaches 1/`alpha`."""
    return replace(rule.never_giving_up(), h1=1 / alpha, h0=None)


@one_blas_thread
def independent_looks(test: Test, rule: Rule, effect: ArrayLike | DesignPrior) -> Approximation:
    """Approximate a design by treating its looks as independent studies (Szillat, 2024).

    P(H0) ≈ Σ_k p0_k Π_{i<k} (1 − p0_i − p1_i), where p0 and p1 are the probabilities of a fixed-n
    study at each look. Looks share most of their data, so this can be far from `design`.

    Parameters
    ----------
    test : Test
    rule : Rule
    effect : float, array or prior
        As in `design`.

    Returns
    -------
    Approximation
        `p_h1` and `p_h0`.

    Examples
    --------
    >>> import stopwise as sw
    >>> rule = sw.Rule(n_min=10, n_max=50, step=10, h1=None, h0=3)
    >>> bool(independent_looks(sw.ZTest(), rule, 0.2).p_h0 > sw.design(sw.ZTest(), rule, 0.2).p_h0)
    True
    """
    test = as_test(test)
    test.check_rule(rule)
    looks = rule.schedule()
    bounds = rule.bounds(looks)
    p_h1, p_h0, running = np.array([0.0, 0.0, 1.0])
    for index in np.flatnonzero(np.isfinite(bounds.h1) | np.isfinite(bounds.h0)).tolist():
        report("Fixed designs", index, looks.size)
        (fixed,) = design_each(test, rule.at_looks([looks[index]]), [effect])
        p_h1, p_h0 = p_h1 + running * fixed.p_h1, p_h0 + running * fixed.p_h0
        running = running * (fixed.p_inconclusive - fixed.p_gave_up)
        if np.max(running) < 1e-9:
            break
    report("Fixed designs", 1, 1)
    return Approximation(p_h1, p_h0)
