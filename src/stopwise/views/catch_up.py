"""The catch-up of a Bayes factor in words, a table and two plots."""

import numpy as np

from stopwise import catalog
from stopwise.arrays import Array
from stopwise.auditing.catch_up import CatchUp
from stopwise.views import figures, words
from stopwise.views.figures import Figure
from stopwise.views.summary import Column, Summary, Table, counts, pick, records

_SIDES = {"h0": "BF01", "h1": "BF10"}


def summarise(curve: CatchUp) -> Summary:
    test, marked = curve.test, _marked(curve)
    crossings, (sizes, log_bf, critical) = curve.crossed, curve.table
    grades = [words.evidence(x).partition(" evidence for ")[0] for x in log_bf]
    columns = [
        counts("n", words.n_label(test), sizes),
        Column("log_bf10", "Bayes factor", log_bf, words.bayes_factor),
        Column("evidence", "Evidence", grades),
    ]
    for side, found in critical.items():
        cells = [", ".join(words.number(x, 3) for x in row) or words.EMPTY_CELL for row in found]
        heading = f"Effects with {_SIDES[side]} = {marked[side]:g}"
        columns.append(Column(f"critical_{side}", heading, cells))
    return Summary(
        title="How the Bayes factor catches up",
        facts=[*words.facts(test), ("Observed", words.describe_truth(test, curve.effect))],
        sentences=[_dip(curve), *(_span(curve, side, found) for side, found in crossings.items())],
        tables=[Table("The Bayes factor, and the observed effects at each threshold", columns)],
        cautions=[
            "This holds the observed effect fixed. In a real study it varies by chance: audit "
            "gives the probability that a rule stops in the dip."
        ],
        data=lambda: {
            **catalog.record(test),
            **pick(curve, "effect", "n_at_minimum", "whole_n_at_minimum", "h1", "h0"),
            "min_bf10": curve.min_bf,
            "min_log_bf10": curve.min_log_bf,
            "crossings": dict(crossings),
            "curve": records(
                {"n": sizes, "log_bf10": log_bf} | {f"critical_{k}": x for k, x in critical.items()}
            ),
        },
    )


def draw(curve: CatchUp, figure: Figure) -> Array:
    axes = course, region = figures.panels(figure, 2)
    test, marked = curve.test, _marked(curve)
    sizes, log_bf, _ = curve.path
    course.plot(sizes, log_bf, color=figures.INK)
    course.axhline(0, color=figures.UNDECIDED_COLOUR, linewidth=0.8)
    if curve.catches_up and curve.n_at_minimum > test.model.min_n:
        label = f"minimum at n = {words.number(curve.n_at_minimum, 3)}"
        course.plot(curve.n_at_minimum, curve.min_log_bf, "v", color=figures.INK, label=label)
    for side, value in marked.items():
        colour, dashes, sign = (
            (figures.H1_COLOUR, "--", 1) if side == "h1" else (figures.H0_COLOUR, "-.", -1)
        )
        level, label = sign * np.log(value), f"{_SIDES[side]} = {value:g}"
        course.axhline(level, color=colour, linestyle=dashes, linewidth=1.2, label=label)
        found = curve.crossed[side]
        course.plot(found, [level] * len(found), "o", color=colour)
        region.plot(curve.table.n, _branches(curve, side), dashes, marker=".", color=colour)
        region.plot([], [], dashes, color=colour, label=label)
    ceiling = np.log(max(marked.get("h1", 1), 10) * 10)
    if log_bf.min() < ceiling < log_bf.max():
        course.set_ylim(min(log_bf.min(), -np.log(marked.get("h0", 1))) - 0.4, ceiling)
    figures.bf_axis(course)
    course.set_title(f"If the observed effect is always {words.number(curve.effect)}")
    region.axhline(curve.effect, color=figures.INK, label="observed")
    null = test.null_effect
    half = max(3 * abs(curve.effect - null), 4 * abs(test.small_effect - null))
    region.set_ylim(np.clip([null - half, null + half], *test.model.effect_range))
    region.set_title("Observed effects at the thresholds")
    region.set_ylabel(words.effect_label(test, "observed"))
    for panel in axes:
        panel.set(xscale="log", xlabel=words.n_label(test), xlim=(sizes[0], sizes[-1]))
        panel.xaxis.set_major_formatter("{x:,.0f}")
        if panel.get_legend_handles_labels()[0]:
            panel.legend()
    return axes


def _marked(curve: CatchUp) -> dict[str, float]:
    return {side: value for side in _SIDES if (value := getattr(curve, side))}


def _branches(curve: CatchUp, side: str) -> Array:
    """Return the lower and the upper critical effect at each size, NaN where one is absent."""
    branches = np.full((len(curve.table.n), 2), np.nan)
    for row, found in enumerate(curve.table.critical[side]):
        if len(found) == 1:
            way = curve.test.side or found[0] - curve.test.null_effect
            branches[row, int(way > 0)] = found[0]
        elif found:
            branches[row] = found[0], found[-1]
    return branches


def _dip(curve: CatchUp) -> str:
    test, whole = curve.test, curve.whole_n_at_minimum
    if curve.flat:
        return "BF10 never moves: this effect fits H0 and H1 equally well at every n."
    if whole is None:
        return "BF10 falls for ever: the larger the sample, the more this effect favours H0."
    if curve.n_at_minimum <= test.model.min_n:
        start = words.bayes_factor(curve.path.log_bf[0])
        return f"There is no dip: from {start} at n = {words.size(test, whole)}, BF10 only rises."
    return (
        f"BF10 falls until n = {curve.n_at_minimum:,.2f} (in whole numbers, "
        f"{words.size(test, whole)}), where {words.bayes_factor(curve.min_log_bf)}, and then rises."
    )


def _span(curve: CatchUp, side: str, crossings: tuple[float, ...]) -> str:
    """Say over which sizes the Bayes factor is past the threshold `side`."""
    value, sign = getattr(curve, side), 1 if side == "h1" else -1
    edges = [f"{n:,.2f}" for n in crossings]
    if sign * curve.path.log_bf[0] >= np.log(value):
        edges.insert(0, str(curve.test.model.min_n))
    spans = [
        f"from n = {edges[i]} " + (f"to {edges[i + 1]}" if i + 1 < len(edges) else "on")
        for i in range(0, len(edges), 2)
    ]
    if not spans:
        return f"{_SIDES[side]} never reaches {value:g}."
    return f"{_SIDES[side]} is at least {value:g} {words.listing(spans)}."
