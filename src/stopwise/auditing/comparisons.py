"""Two things to set beside a sequential design: peeking at p-values, and a common shortcut."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from stopwise.engines.design import design
from stopwise.engines.result import DesignResult
from stopwise.errors import InputError, number
from stopwise.evidence.own import as_test
from stopwise.evidence.p_value import PValue, has_p_value
from stopwise.evidence.test import Test
from stopwise.planning.margins import SEED
from stopwise.planning.sample_size import one_look
from stopwise.progress import report
from stopwise.rule import Rule


class Approximation(NamedTuple):
    p_h1: Any
    p_h0: Any


def peeking(test: Test, rule: Rule, effect: Any = None, *, alpha: float = 0.05) -> DesignResult:
    """Analyse the habit of stopping at the first of the rule's looks with p ≤ `alpha`.

    The `p_h1` of the result is the chance of a significant finding, by default under H0. The
    engines treat 1/p as the evidence and 1/`alpha` as its threshold. See Armitage, McPherson and
    Rowe (1969).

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
    return design(
        PValue(test), replace(rule.never_giving_up(), h1=1 / alpha, h0=None), effect, seed=SEED
    )


def independent_looks(test: Test, rule: Rule, effect: Any) -> Approximation:
    """Approximate a design by treating its looks as independent studies (Szillat, 2024).

    P(H0) ≈ Σ_k p0_k Π_{i<k} (1 − p0_i − p1_i), where p0 and p1 are the probabilities of a fixed-n
    study at each look. Looks share most of their data, so this can be far from `design`.
    """
    as_test(test).check_rule(rule)
    looks = rule.schedule().tolist()
    p_h1 = p_h0 = 0.0
    for index, n in enumerate(looks):
        report("Fixed designs", index, len(looks))
        running = 1 - p_h1 - p_h0
        if np.max(running) < 1e-9:
            break
        fixed = design(test, one_look(n, rule.h1, rule.h0), effect, seed=SEED)
        p_h1, p_h0 = p_h1 + running * fixed.p_h1, p_h0 + running * fixed.p_h0
    report("Fixed designs", 1, 1)
    return Approximation(p_h1, p_h0)
