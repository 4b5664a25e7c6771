"""Contrasts, covariates and variances in words."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stopwise.monitoring.evidence import Evidence
from stopwise.views import words

if TYPE_CHECKING:
    from stopwise.data.sample import Sample


def coefficient_sentence(result: Evidence) -> str:
    """State the least-squares estimate in raw units, or nothing if there is none."""
    if (fit := result.coefficient) is None:
        return ""
    adjusted = "adjusted " * bool(result.test.covariates)
    what = f"The {adjusted}contrast of the means is"
    if result.test.name == "regression":
        what = f"The {adjusted}change in {result.names[-1]} {_step(result)} is"
    elif result.test.name == "two-sample-t":
        what = f"The {adjusted}difference ({' − '.join(result.names)}) is"
    t = result.statistics.get("t", fit.estimate / fit.standard_error)
    null = result.test.null
    return (
        f"{what} {words.number(fit.estimate)} (SE = {words.number(fit.standard_error, 3)}, "
        f"residual SD = {words.number(fit.residual_sd, 3)}); t({fit.df}) = {words.number(t)}"
        f"{f' against {null:g}' if null else ''}."
    )


def slope_name(result: Evidence) -> str:
    """Name the estimate of a regression with one tested predictor."""
    adjusted = "adjusted " * bool(result.test.covariates)
    assert result.coefficient is not None
    if result.coefficient.step:
        return f"the {adjusted}d {_step(result)}"
    return f"the {adjusted}change, in residual SDs, {_step(result)}"


def _step(result: Evidence) -> str:
    name, step = result.names[-2], result.coefficient and result.coefficient.step
    return f"from {name} = {step[0]:g} to {step[1]:g}" if step else f"per SD of {name}"


def variance_sentences(result: Evidence) -> Iterator[str]:
    """Give the Bayes factor under the other assumption about the variances of unequal groups."""
    if (other := result.other_variances) is None:
        return
    pooled = vars(result.test)["variances"] == "equal"
    which = "allows unequal variances" if pooled else "assumes equal variances"
    text = f"The groups differ in size; the test that {which} gives {words.bayes_factor(other)}"
    matters = abs(other - result.log_bf) > math.log(2)
    yield text + ", so that assumption matters here." * matters + "." * (not matters)


def covariate_names(sample: "Sample") -> str:
    """Return "age and site (3 levels)"."""
    return words.listing(
        [
            f"{one.name} ({len(one.levels)} level{'s' * (len(one.levels) > 1)})"
            if one.levels
            else one.name
            for one in sample.covariates
        ]
    )
