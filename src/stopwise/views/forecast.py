"""What a study under way can still expect, in words and tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise import catalog
from stopwise.engines.result import DesignResult
from stopwise.engines.truth import is_design_prior
from stopwise.monitoring.forecast import Forecast
from stopwise.views import figures, words
from stopwise.views.design import describe_method, outcome_columns
from stopwise.views.design_plot import effects_of
from stopwise.views.summary import Column, Summary, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def summarise(found: Forecast) -> Summary:
    facts = words.facts(found.test, found.rule, observed=True)
    return Summary(
        title="Forecast",
        facts=[*facts, ("Start", words.describe_state(found.start))],
        sentences=[*sentences(found)],
        tables=[table(found)],
        cautions=[*cautions(found)],
        methods=" ".join([words.methods(found.test, found.rule, observed=True), *sentences(found)]),
        data=lambda: catalog.record(found.test) | data(found),
    )


def _results(found: Forecast) -> dict[str, DesignResult]:
    names = ("under_h0", "under_effect", "under_h1", "overall")
    return {name: result for name in names if (result := getattr(found, name))}


def _truths(found: Forecast) -> list[str]:
    """Name each row of the table."""
    planned = effects_of(found.under_effect) if found.under_effect else []
    truths = {
        "under_h0": ["H0"],
        "under_effect": [f"planned: {words.describe_effect(effect)}" for effect in planned],
        "under_h1": ["H1, its posterior"],
        "overall": ["either, by the data"],
    }
    return [truth for name in _results(found) for truth in truths[name]]


def sentences(found: Forecast) -> Iterator[str]:
    """Say what to expect on the whole, or else under H0, and then under the planned effect."""
    test, last = found.test, words.size(found.test, found.under_h0.looks[-1])
    span = f"by n = {last}"
    if found.more:
        span = f"with {found.more:,} more {words.unit(test)}".strip() + f" (up to n = {last})"
    if not found.complete:
        span = f"for the next {found.under_h0.looks.size:,} looks (up to n = {last})"
    if found.overall:
        yield f"Forecast {span}, averaged over the posterior: {_endings(found, found.overall)}."
    opening = "If" if found.overall else f"Forecast {span}: if"
    yield f"{opening} H0 is true: {_endings(found, found.under_h0)}."
    if found.under_effect and len(planned := effects_of(found.under_effect)) == 1:
        truth = words.describe_truth(test, planned[0])
        yield f"If {truth}, as planned: {_endings(found, found.under_effect)}."


def _endings(found: Forecast, result: DesignResult) -> str:
    h1, h0, rest = (
        words.share(np.ravel(p)[0], result)
        for p in (result.p_h1, result.p_h0, result.p_inconclusive)
    )
    chances = [f"{h1} to stop for H1"] if found.rule.h1 else []
    chances += [f"{h0} to stop for H0"] if found.rule.h0 else []
    chances.append(f"{rest} to {'end inconclusive' if found.complete else 'be still undecided'}")
    to_come = np.ravel(found.to_come(result))[0]
    return f"{words.listing(chances)}, after {to_come:,.0f} more participants on average"


def cautions(found: Forecast) -> Iterator[str]:
    if found.more:
        yield (
            "Changing the last look departs from the plan. The Bayes factor keeps its meaning, but "
            "the planned error rates no longer apply, so report the change."
        )


def table(found: Forecast) -> Table:
    results = [*_results(found).values()]
    to_come = np.concatenate([np.ravel(found.to_come(result)) for result in results])
    columns = [
        Column("truth", "Truth", _truths(found)),
        *outcome_columns(*results, decimals=3),
        Column("to_come", "Participants to come", to_come, "{:,.1f}".format),
    ]
    caption = f"How the study ends from here ({describe_method(results[-1])})"
    if found.overall:
        caption += "; the last row takes H0 and H1 as equally likely before the data"
    if rate := getattr(found.test, "base_rate", None):
        caption += f"; group 1 goes on at its observed rate, {rate:.3g}"
    return Table(caption, columns)


def data(found: Forecast) -> dict[str, Any]:
    fields = ("p_h1", "p_h0", "p_inconclusive", "p_gave_up", "expected_n", "error")
    results = {
        name: {key: getattr(result, key) for key in fields} | {"to_come": found.to_come(result)}
        for name, result in _results(found).items()
    }
    results["under_h0"]["effect"] = found.under_h0.effect
    if found.under_effect:
        effect = found.under_effect.effect
        results["under_effect"]["effect"] = (
            words.describe_effect(effect) if is_design_prior(effect) else effect
        )
    return {
        "start": dict(found.start.statistics),
        "more": found.more,
        "last_look": found.under_h0.looks[-1],
        "complete": found.complete,
        "method": found.under_h0.method,
        **dict.fromkeys(("under_h0", "under_effect", "under_h1", "overall")),
        **results,
    }


def draw(found: Forecast, figure: "Figure") -> Any:
    (axes,) = panels = figures.panels(figure, 1, height=3.2)
    results, left = _results(found).values(), 0.0
    for key, label, colour in (
        ("p_h1", "stop for H1", figures.H1),
        ("p_inconclusive", "inconclusive", figures.UNDECIDED),
        ("p_h0", "stop for H0", figures.H0),
    ):
        shares = np.concatenate([np.ravel(getattr(result, key)) for result in results])
        axes.barh(_truths(found), shares, left=left, color=colour, label=label)
        left = left + shares
    axes.set(title="How the study ends from here", xlabel="Probability", xlim=(0, 1))
    axes.invert_yaxis()
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=3)
    return panels
