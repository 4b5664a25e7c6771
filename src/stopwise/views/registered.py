"""What a design file adds to a result: the plan for the data, and any departures from it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from stopwise.data.factors import score_name
from stopwise.data.spec import BY_FILE, DataSpec
from stopwise.study.design import Departure
from stopwise.study.study import Study
from stopwise.views import words
from stopwise.views.hypotheses import hypothesis, null_hypothesis
from stopwise.views.summary import Json, Summary


def describe(departure: Departure) -> str:
    """Return a clause such as "h1 = 3, where the design has 10"."""
    planned, used = (words.shortened(x or "", 81) for x in (departure.planned, departure.used))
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


def with_data_plan(summary: Summary, study: Study) -> Summary:
    """Return `summary` with the study's names in its hypotheses, and its filters in the methods."""
    if study.parts:  # the facts begin with each hypothesis
        facts, methods = list(summary.facts), summary.methods
        for row, (name, part) in enumerate(study.parts.items()):
            stated = f"For {name}, a Bayesian {facts[row][1]}."
            one = with_data_plan(Summary("", [facts[row]], methods=stated), part)
            facts[row], methods = one.facts[0], methods.replace(stated, one.methods)
        return replace(summary, facts=facts, methods=methods)
    test, names, named = study.test, study.data.names(study.test), summary
    for spell_out in (hypothesis, null_hypothesis):
        named = _renamed(named, spell_out(test), spell_out(test, names))
    named = with_first_group(named, study.groups or ())
    methods = named.methods and " ".join([named.methods, *_sentences(study.data)])

    def data() -> Json:
        found = summary.data()
        return found | ({"preregistration": methods} if "preregistration" in found else {})

    return replace(named, methods=methods, data=data)


def with_first_group(summary: Summary, groups: Sequence[str]) -> Summary:
    """Return `summary` with the name of the group that n counts, where planned sizes differ."""
    if not groups or any("group 1" in name for name in groups):
        return summary
    return _renamed(summary, " in group 1", f" in {groups[0]}")


def _renamed(summary: Summary, old: str, new: str) -> Summary:
    return replace(
        summary,
        facts=[(label, text.replace(old, new)) for label, text in summary.facts],
        sentences=[sentence.replace(old, new) for sentence in summary.sentences],
        methods=summary.methods.replace(old, new),
    )


def _sentences(spec: DataSpec) -> Iterator[str]:
    outcome = f"The outcome is {score_name(spec.value or '', spec.within_factors)}"
    if spec.value and spec.group:
        yield f"{outcome}, and {spec.group} gives the groups."
    if spec.value and spec.between:
        yield f"{outcome}, and the levels of {words.listing(spec.group_columns)} give the cells."
    if spec.adjust:
        yield f"The analysis adjusts for {words.listing(spec.adjust)}."
    if spec.success is not None:
        yield f"The outcome {spec.success!r} counts as a success."
    if spec.where:
        yield f"Data are kept only if {words.listing(spec.where)}."
    if spec.order:
        yield f"The order of collection is that of {spec.order}."
    if spec.has_participants:
        who = "one file each" if spec.subject == BY_FILE else f"by {spec.subject}"
        cells = " in each condition, and those who lack one are left out" * bool(spec.within)
        yield f"Participants ({who}) are scored by their {spec.summary}{cells}."
