"""Which exact engine serves a design."""

from stopwise.engines.base import ExactEngine
from stopwise.engines.counts import Counts
from stopwise.engines.one_look import OneLook
from stopwise.engines.recursion import Recursion
from stopwise.engines.state import State
from stopwise.evidence.p_value import AnyTest
from stopwise.models.base import OneLookModel
from stopwise.models.counts import CountModel
from stopwise.models.scalar import MarkovModel, ScalarModel
from stopwise.rule import Rule


def exact_engine(test: AnyTest, rule: Rule, start: State | None = None) -> ExactEngine | None:
    """Return the engine that finds this design's outcomes exactly, or None if there is none."""
    fixed = rule.first == rule.last and start is None
    if isinstance(test.model, ScalarModel if fixed else MarkovModel):
        return Recursion(test, rule, start)
    if isinstance(test.model, CountModel) and (counts := Counts(test, rule, start)).affordable:
        return counts
    if isinstance(test.model, OneLookModel) and fixed:
        return OneLook(test, rule)
    return None


def default_studies(test: AnyTest, rule: Rule) -> int:
    """Return how many studies to simulate where there is no exact engine: fewer if each is long.

    The standard error of a probability is at most 0.0016 for the most, and 0.005 for the fewest.
    """
    work = rule.schedule().size * (10 + test.model.layout.columns**2)
    return 10_000 * min(max(round(10_000 / work), 1), 10)
