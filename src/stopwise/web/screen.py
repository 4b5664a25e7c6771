"""A form as page.js shows it: the questions, the inputs, the study's summary and its prior."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict

import numpy as np

from stopwise import catalog, notation
from stopwise.data.reading import Reading
from stopwise.errors import StopwiseError
from stopwise.evidence.effect import EffectTest
from stopwise.rule import GIVING_UP
from stopwise.settings.fields import Setting, settings_of
from stopwise.settings.syntax import Flag, Names
from stopwise.study.design import Design
from stopwise.study.joint import JointStudy
from stopwise.study.study import JOINT, Study
from stopwise.views import registered, words
from stopwise.views.joint.shared import facts as joint_facts
from stopwise.views.summary import Json
from stopwise.web import layout
from stopwise.web.fields import Field, values
from stopwise.web.form import Form

_PRIOR_POINTS = 120
_READING = {one.name for one in settings_of(Reading)}


def screen(form: Form) -> Json:
    """Return all that the page shows but the answer."""
    draft = form.draft
    found: Json = {
        "draft": asdict(draft),
        "views": layout.VIEWS,
        "sections": _sections(form),
        "upload": _upload_hint(form),
        "uploadKey": draft.upload_key,
        "files": form.upload["names"] if form.upload else [],
        "opened": draft.opened["name"] if draft.opened and (form.opened or form.fault) else None,
        "prior": _prior(form.test) if isinstance(form.test, EffectTest) else None,
        "study": None,
        "summarised": not (draft.family or form.left_to_data),
    }
    with suppress(StopwiseError):  # the job meets the same fault, and reports it
        if not form.fault:
            study = form.study()
            found["study"] = list(_facts(form, study))
            found["departures"] = list(map(registered.describe, study.departures))
    return found


def _sections(form: Form) -> list[Json]:
    reads = form.request.reads_data
    titles = layout.WITH_DATA if reads else layout.WITHOUT_DATA
    inputs: dict[str, list[Json]] = {title: [] for title in titles}
    if not form.draft.family:
        tests = {name: _title(name) for name in (*catalog.TESTS, JOINT)}
        locked = " Close the design file to change it." * bool(form.opened)
        choice = _choice("test", "Kind of study", f"The test.{locked}", form.kind, tests)
        inputs[layout.FIRST].append(choice | {"disabled": bool(form.opened)})
    if form.asks_about_rule:
        answers = {"yes": "Apply the rule below", "no": "Only show the evidence"}
        text = "Without a rule, nothing is decided."
        answer = "yes" if form.has_rule else "no"
        inputs[layout.RULE].append(_choice("apply_rule", "Is there a rule?", text, answer, answers))
    first = layout.FIRST_SETTINGS.get(form.draft.command, ())
    order = (*first, *layout.COLUMNS, "n_min", "n_max", "step", "looks", "prior")
    defaults = _defaults(form)

    def rank(one: Field) -> tuple[bool, int, bool]:
        required = one.setting.required and one.origin != "prior"
        return not required, (*order, one.name).index(one.name), one.origin != "prior"

    for one in sorted(form.fields, key=rank):
        described = _input(form, one, defaults.get(one.name, one.setting.shown_default))
        inputs.setdefault(_section(form, one), []).append(described)
    open_ = {
        layout.FIRST,
        layout.RULE,
        layout.PRIOR_SECTION,
        layout.DATA if reads else layout.FIRST,
    }
    return [
        {"title": title, "folded": title not in open_, "fields": fields}
        for title, fields in inputs.items()
        if fields or title == layout.FIRST or (title == layout.DATA and reads)
    ]


def _upload_hint(form: Form) -> str | None:
    """Return what the question does with files, if it takes any."""
    if form.request.reads_data:
        return "CSV, Excel, SPSS or Stata. They stay on this computer."
    return form.file_setting and "A pilot study, to take the true values from."


def _section(form: Form, one: Field) -> str:
    setting = one.setting
    if one.origin == "data":
        if one.name in _READING:
            return layout.READING
        comes_first = one.name in layout.COLUMNS or (form.draft.family and _is_column(setting))
        return layout.DATA if comes_first else layout.FILTERS
    if one.origin == "prior" or (one.origin == "test" and one.name in ("scale", "original")):
        return layout.PRIOR_SECTION
    if _gives_up(one):
        return layout.GIVING_UP_SECTION
    first = (*layout.DEFINING, *layout.FIRST_SETTINGS.get(form.draft.command, ()))
    if one.name in first or setting.metadata.get("main") or setting.required:
        return layout.FIRST
    return layout.BY_ORIGIN.get(one.origin, one.origin.capitalize())


def _gives_up(one: Field) -> bool:
    return one.origin == "rule" and one.name in GIVING_UP


def _is_column(setting: Setting) -> bool:
    return bool(setting.metadata.get("column")) or setting.placeholder == "COLUMN"


def _defaults(form: Form) -> dict[str, str]:
    """Return what empty inputs mean, where the study decides that."""
    found: dict[str, object] = {"smallest_effect": form.test.small_effect} if form.test else {}
    with suppress(StopwiseError):
        study = form.request.from_texts(*form.command_line()).study
        found |= form.request.defaults(study, values(x for x in form.fields if not x.origin))
    return {
        name: f"{value:.4g}" if isinstance(value, float) else notation.write(value)
        for name, value in found.items()
    }


def _title(kind: str) -> str:
    title = catalog.find(kind).title if kind in catalog.TESTS else "several hypotheses"
    return title if title[1] == "-" else words.capitalised(title)


def _choice(name: str, label: str, text: str, value: str, choices: dict[str, str]) -> Json:
    described: Json = {"name": name, "scope": "", "label": label, "help": text, "text": value}
    return described | {"widget": "choice", "choices": list(choices.items()), "wide": True}


def _input(form: Form, one: Field, default: str) -> Json:
    setting, label, widget, choices = one.setting, form.label(one), "text", []
    if isinstance(setting.syntax, Flag):
        widget, default = "flag", str(setting.default).lower()
    elif setting.choices:
        usual = getattr(setting.default, "name", setting.default)
        widget = "choice"
        choices = [("" if x == usual else x, words.capitalised(x)) for x in setting.choices]
        choices = [("", default or "None")] * (usual not in setting.choices) + choices
    elif form.upload and one.name == "sheet":
        widget = "sheet"
    elif form.upload and (_is_column(setting) or one.name == "adjust"):
        widget = "columns" if isinstance(setting.syntax, Names) else "column"
    elif one.has_lines and not _is_column(setting):
        widget = "lines"
    known, hint = dict(choices), layout.HINTS.get(one.name, "") * (setting.placeholder != "N")
    text = one.text if widget != "choice" or one.text in known else ""
    wide = widget in ("lines", "columns") or one.name == "original" or _gives_up(one)
    return {
        "name": one.name,
        "scope": one.scope,
        "label": label,
        "help": form.relabelled(setting.help) + " One on each line." * (widget == "lines"),
        "text": text,
        "default": default or (hint and f"such as {hint}"),
        "widget": widget,
        "choices": choices,
        "wide": wide or (one.name, form.kind) == ("effect", JOINT) or len(label) > 27,
    }


def _facts(form: Form, study: Design) -> Iterator[tuple[str, str]]:
    if isinstance(study, JointStudy):
        yield from joint_facts(study.test, study.rule)
    elif isinstance(study, Study):
        facts = words.facts(study.test, study.rule, study.data.names(study.test), observed=True)
        if form.left_to_data:  # the test and H1 would tell of a stand-in
            facts[:2] = [("Test", study.test.title)]
        yield from facts
    if isinstance(study, Study) and study.rule is None:
        yield "Rule", "none, so nothing is decided" if form.request.reads_data else "none yet"
    elif isinstance(study, Study) and not (form.plans_rule or form.draft.apply_rule):
        yield "Rule", "an example, until you edit it or use a planned one"
    if form.wants_example:
        yield "Data", "a simulated example"
        return
    used = study.values()
    stated = [
        f"{form.labels.get(one.name, one.label).lower()}: "
        + "; ".join(one.syntax.write(used[one.name]))
        for one in study.sections(study.kind).get("data", ())
        if used.get(one.name, one.default) != one.default
    ]
    upload = form.draft.uploads.get(form.draft.family)
    names = upload["names"] if upload else []
    files = names if len(names) <= 2 else [f"{len(names):,} files"]
    if files or stated:
        yield "Data", ", ".join([*files, *stated])


def _prior(test: EffectTest) -> Json | None:
    """Return the density of the effect under H1, over the middle of its mass."""
    prior, null = test.h1_prior, test.null_effect
    low, high = (float(prior.ppf(np.array(p))) for p in (0.1, 0.9))
    low, high = min(low, null), max(high, null)
    margin, (least, most) = 0.45 * (high - low), test.model.effect_range
    edges = np.linspace(max(low - margin, least), min(high + margin, most), _PRIOR_POINTS + 1)
    mass = np.diff(prior.cdf(edges))
    if not mass.max() > 0:
        return None
    return {
        "heights": (mass / mass.max()).round(3).tolist(),
        "null": (null - edges[0]) / (edges[-1] - edges[0]),
        "ticks": [f"{x + 0:.2g}" for x in (edges[0], null, edges[-1])],
        "label": f"The prior under H1: {words.effect_label(test)}",
    }
