"""Which exact engine serves a design."""

from functools import partial

from stopwise.engines import counts, one_look, recursion
from stopwise.engines.result import Engine
from stopwise.evidence.measure import has_model, is_markov, is_scalar
from stopwise.evidence.test import Test
from stopwise.models.counts import CountModel
from stopwise.models.one_look import OneLookModel
from stopwise.rule import Rule


def exact_engine(test: Test, rule: Rule) -> Engine | None:
    """Return a function from effects to exact outcomes, or None if the design needs simulating."""
    fixed = rule.first == rule.last
    if is_scalar(test) and (fixed or is_markov(test)):
        return partial(recursion.outcomes, test, rule)
    if has_model(test, CountModel) and counts.affordable(test, rule):
        return partial(counts.outcomes, test, rule)
    if has_model(test, OneLookModel) and fixed:
        return partial(one_look.outcomes, test, rule)
    return None


def default_studies(test: Test, rule: Rule) -> int:
    """Return how many studies to simulate where there is no exact engine: fewer if each is long.

    The standard error of a probability is at most 0.0016 for the most, and 0.005 for the fewest.
    """
    work = rule.schedule().size * (10 + test.model.layout.columns**2)
    return 10_000 * min(max(round(10_000 / work), 1), 10)
