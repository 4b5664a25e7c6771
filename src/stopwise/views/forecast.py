"""What a study under way can still expect, in words and tables."""

from collections.abc import Iterator

import numpy as np

from stopwise import catalog
from stopwise.arrays import Array
from stopwise.engines.result import DesignResult
from stopwise.monitoring.forecast import Forecast
from stopwise.views import figures, outcomes, words
from stopwise.views.summary import Column, Json, Summary, Table, pick

_TRUTHS = {
    "under_h0": "H0",
    "under_effect": "planned: {}",
    "under_h1": "H1, its posterior",
    "overall": "either, by the data",
}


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
    return {name: result for name in _TRUTHS if (result := getattr(found, name))}


def _truths(found: Forecast) -> list[str]:
    """Name each row of the table."""
    rows = ((k, x) for k, result in _results(found).items() for x in outcomes.effects_of(result))
    return [_TRUTHS[name].format(words.describe_effect(effect)) for name, effect in rows]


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
    if found.under_effect and len(planned := outcomes.effects_of(found.under_effect)) == 1:
        truth = words.describe_truth(test, planned[0])
        yield f"If {truth}, as planned: {_endings(found, found.under_effect)}."


def _endings(found: Forecast, result: DesignResult) -> str:
    chances = [f"{outcomes.share(result, 'p_h1')} to stop for H1"] if found.rule.h1 else []
    chances += [f"{outcomes.share(result, 'p_h0')} to stop for H0"] if found.rule.h0 else []
    rest = "end inconclusive" if found.complete else "be still undecided"
    chances.append(f"{outcomes.share(result, 'p_inconclusive')} to {rest}")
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
    to_come = np.hstack([found.to_come(result) for result in results])
    columns = [
        Column("truth", "Truth", _truths(found)),
        *outcomes.columns(*results, decimals=3),
        Column("to_come", "Participants to come", to_come, "{:,.1f}".format),
    ]
    caption = f"How the study ends from here ({outcomes.method(results[-1])})"
    if found.overall:
        caption += "; the last row takes H0 and H1 as equally likely before the data"
    if rate := getattr(found.test, "base_rate", None):
        caption += f"; group 1 goes on at its observed rate, {rate:.3g}"
    return Table(caption, columns)


def data(found: Forecast) -> Json:
    results = {}
    for name, result in _results(found).items():
        results[name] = pick(result, *outcomes.KEYS) | {"to_come": found.to_come(result)}
        if name in ("under_h0", "under_effect"):
            results[name]["effect"] = words.plain_effect(result.effect)
    return {
        "start": dict(found.start.statistics),
        **pick(found, "more", "complete"),
        "last_look": found.under_h0.looks[-1],
        "method": found.under_h0.method,
        **{name: results.get(name) for name in _TRUTHS},
    }


def draw(found: Forecast, figure: figures.Figure) -> Array:
    (axes,) = panels = figures.panels(figure, 1, height=3.2)
    results = _results(found).values()
    figures.ending_bars(axes, _truths(found), lambda key: outcomes.joined(key, *results))
    axes.set_title("How the study ends from here")
    figures.legend_below(axes, drop=0.22)
    return panels
