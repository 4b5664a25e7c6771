"""How studies end, as every view of a design analysis states it."""

from collections.abc import Sequence

import numpy as np

from stopwise import catalog
from stopwise.arrays import Array
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import is_design_prior
from stopwise.evidence.test import Test
from stopwise.views import hypotheses, words
from stopwise.views.summary import Column, Json, chances, pick

KEYS = ("p_h1", "p_h0", "p_inconclusive", "p_gave_up", "expected_n", "error")
"""What JSON states of each truth."""


def effects_of(result: DesignResult) -> list[object]:
    """Return the truths as a flat list: numbers, or one design prior."""
    if is_design_prior(result.effect):
        return [result.effect]
    return np.ravel(result.effect).astype(float).tolist()


def joined(name: str, *results: object) -> Array:
    """Return one outcome, such as "p_h1", for each effect of each of `results`."""
    return np.concatenate([np.ravel(getattr(result, name)) for result in results])


def share(result: DesignResult, name: str, index: int = 0) -> str:
    """Return one outcome, at the effect with this `index`, as a percentage."""
    return words.share(joined(name, result)[index], result)


def method(result: DesignResult) -> str:
    error = float(np.max(result.error))
    if not result.studies:
        return f"exact, numerical error about {max(error, 1e-12):.1g}"
    studies = words.counted(result.studies, "simulated study", "simulated studies")
    return f"{studies} per effect, seed {result.seed}, standard error at most {error:.2g}"


def small_effect_caution(result: DesignResult) -> str:
    """Say how often a rule stops for H0, given its `result` at one small real effect."""
    test = result.test
    truth = ", ".join([words.effect_equals(test, float(result.effect)), *words.assumptions(test)])
    doubt = "show that there is no effect: at a small real effect"
    if test.structure.interval_null:
        doubt = "rule out H1: a little way into H1"
    return (
        f"Evidence for H0 does not {doubt} ({truth}) this rule stops for H0 in "
        f"{share(result, 'p_h0')} of studies."
    )


def effect_columns(test: Test, effects: Sequence[object]) -> list[Column]:
    """Return a column of `effects`, and one of their raw differences if the test has units."""
    plain = [words.plain_effect(effect) for effect in effects]
    columns = [Column("effect", words.effect_label(test), plain, words.describe_effect)]
    if unit := hypotheses.raw_unit(test):
        raw = [hypotheses.raw_difference(test, effect) for effect in effects]
        columns.append(Column("difference", words.capitalised(unit), raw, words.number))
    return columns


def columns(*results: DesignResult, decimals: int = 5) -> list[Column]:
    """Return the three probabilities and the mean n, for each effect of each of `results`."""
    first, error = results[0], joined("error", *results)
    names = {"p_h1": "P(H1)", "p_h0": "P(H0)", "p_inconclusive": "P(inconclusive)"}
    if first.rule.gives_up:
        names["p_gave_up"] = "of which give up"
    if first.stops_on_p:
        names = {"p_h1": "P(significant)", "p_inconclusive": "P(never)"}
    bound = " (at least)" if joined("expected_n_is_lower_bound", *results).any() else ""
    mean = "{:,.2f}" if first.method == "exact" and decimals == 5 else "{:,.1f}"
    heading = f"Mean {words.n_label(first.test)}{bound}"
    return [
        *(chances(key, names[key], joined(key, *results), error, decimals) for key in names),
        Column("expected_n", heading, joined("expected_n", *results), mean.format),
    ]


def effect_data(test: Test, effect: object) -> Json:
    """Return an effect for JSON, with its raw difference if the test has units."""
    raw = {"difference": hypotheses.raw_difference(test, effect)}
    return {"effect": words.plain_effect(effect), **(raw if hypotheses.raw_unit(test) else {})}


def data(result: DesignResult, *more: str) -> Json:
    """Return the outcomes under one truth for JSON, with `more` of its attributes."""
    return effect_data(result.test, result.effect) | pick(result, *KEYS, *more)


def design_data(result: DesignResult) -> Json:
    """Return the test and the rule for JSON."""
    return catalog.record(result.test) | {"rule": result.rule.settings()}
