"""The planned analysis of the data, for results that know only the test and the rule."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from stopwise.data.factors import score_name
from stopwise.data.spec import BY_FILE, DataSpec
from stopwise.study.study import Study
from stopwise.views import words
from stopwise.views.hypotheses import hypothesis, null_hypothesis
from stopwise.views.summary import Summary


def with_data_plan(summary: Summary, study: Study) -> Summary:
    """Return `summary` with the study's names in its hypotheses, and its filters in the methods."""
    if study.parts:
        return _with_each_plan(summary, study)
    test, names = study.test, study.data.names(study.test)
    renamed = {describe(test): describe(test, names) for describe in (hypothesis, null_hypothesis)}
    named = with_first_group(_renamed(summary, renamed), study.groups or ())
    methods = named.methods and " ".join([named.methods, *_sentences(study.data)])

    def data() -> dict[str, object]:
        found = summary.data().items()
        return {k: methods if isinstance(x, str) and x == summary.methods else x for k, x in found}

    return replace(named, methods=methods, data=data)


def with_first_group(summary: Summary, groups: Sequence[str]) -> Summary:
    """Return `summary` with the name of the group that n counts, where planned sizes differ."""
    if not groups or any("group 1" in name for name in groups):
        return summary
    return _renamed(summary, {" in group 1": f" in {groups[0]}"})


def _renamed(summary: Summary, renamed: Mapping[str | None, str | None]) -> Summary:
    def named(text: str) -> str:
        for general, specific in renamed.items():
            text = text.replace(general, specific) if general and specific else text
        return text

    return replace(
        summary,
        facts=[(label, named(text)) for label, text in summary.facts],
        sentences=[named(sentence) for sentence in summary.sentences],
        methods=named(summary.methods),
    )


def _with_each_plan(summary: Summary, study: Study) -> Summary:
    """Do the same for each of several hypotheses, whose facts come first."""
    facts, methods = list(summary.facts), summary.methods
    for row, (name, part) in enumerate(study.parts.items()):
        stated = f"For {name}, a Bayesian {facts[row][1]}."
        one = with_data_plan(Summary("", [facts[row]], methods=stated), part)
        facts[row], methods = one.facts[0], methods.replace(stated, one.methods)
    return replace(summary, facts=facts, methods=methods)


def _sentences(spec: DataSpec) -> list[str]:
    sentences, outcome = [], score_name(spec.value or "", spec.within_factors)
    if spec.value and spec.group:
        sentences.append(f"The outcome is {outcome}, and {spec.group} gives the groups.")
    if spec.value and spec.between:
        cells = words.listing(spec.group_columns)
        sentences.append(f"The outcome is {outcome}, and the levels of {cells} give the cells.")
    if spec.adjust:
        sentences.append(f"The analysis adjusts for {words.listing(spec.adjust)}.")
    if spec.success is not None:
        sentences.append(f"The outcome {spec.success!r} counts as a success.")
    if spec.where:
        sentences.append(f"Data are kept only if {words.listing(spec.where)}.")
    if spec.order:
        sentences.append(f"The order of collection is that of {spec.order}.")
    if spec.has_participants:
        who = "one file each" if spec.subject == BY_FILE else f"by {spec.subject}"
        cells = " in each condition, and those who lack one are left out" * bool(spec.within)
        sentences.append(f"Participants ({who}) are scored by their {spec.summary}{cells}.")
    return sentences
