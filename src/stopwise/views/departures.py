"""Departures from the design file, in a result's first lines, its JSON and its methods."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from stopwise.study.design import Departure
from stopwise.views import words
from stopwise.views.summary import Summary

_LONGEST = 80


def describe(departure: Departure) -> str:
    """Return a clause such as "h1 is 3, where the design has 10"."""
    planned, used = (
        text and (text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…")
        for text in (departure.planned, departure.used)
    )
    has = f"where the design has {planned}" if planned else "which the design does not have"
    return f"{departure.setting} {f'= {used}' if used else 'is not used'}, {has}"


def with_departures(summary: Summary, departures: Sequence[Departure]) -> Summary:
    """Return `summary` with `departures` named, unless it names its own already."""
    if summary.departures:
        return summary
    records = [asdict(one) for one in departures]
    listed = replace(summary, data=lambda: summary.data() | {"departures": records})
    if not departures:
        return listed
    clauses = "; ".join(map(describe, departures))
    sentence = words.printable(f"This analysis departs from the registered design: {clauses}.")
    return replace(listed, departures=sentence, methods=f"{summary.methods} {sentence}".strip())
