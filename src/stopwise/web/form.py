"""The study and the job that the inputs describe. Only what is shown takes effect."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from stopwise.data.reading import Reading
from stopwise.errors import InputError
from stopwise.evidence.variants import RAW_EFFECTS
from stopwise.settings.fields import Texts, Values, build
from stopwise.study.design import Design
from stopwise.study.study import Study
from stopwise.views import words
from stopwise.web import layout
from stopwise.web.draft import RULE_NAMES, STUDY
from stopwise.web.fields import Field, Inputs, text_of, values
from stopwise.web.job import SEARCHES, CommandLine, relabelled

_PLANNED = ("test", "rule", "effect", "smallest_effect")


class Form(Inputs):
    def job(self) -> CommandLine:
        """Return the work that the inputs ask for."""
        if self.fault:
            raise self.fault
        if self.request.reads_data and not (self.upload or self.wants_example):
            raise InputError("Choose your data files.", "data")
        self._check_decimal_comma()
        source, texts = self.command_line()
        names = tuple(self.upload["names"]) if self.upload else ()
        if self.file_setting and names:
            if len(names) > 1:
                raise InputError("Choose one file, or a folder of them.", "data")
            texts, names = {**texts, self.file_setting: [f"./{names[0]}"]}, ()
        adopted, methods = self.draft.adopted, ""
        if adopted and self.draft.command == "design" and adopted["design"] == self.fingerprint():
            methods = adopted["methods"]
        return CommandLine(self.draft.command, source, texts, self.labels, names, methods)

    def _check_decimal_comma(self) -> None:
        for one in self.fields:
            typed = self.draft.typed.get(one.scope, {}).get(one.name, "").strip()
            if one.name in ("effect", "delta") and re.fullmatch(r"[-−]?\d+,\d+", typed):
                single, two = typed.replace(",", "."), typed.replace(",", ", ")
                raise InputError(f"Write {single} for one effect, or {two} for two.", one.name)

    def command_line(self) -> tuple[str | Design, Texts]:
        """Return the test or the opened design, and the options that go with it."""
        if self.opened is None:
            return self.kind, {one.name: one.texts for one in self.fields if one.texts}
        own = {one.name: one.texts for one in self.fields if one.texts and not one.origin}
        return self.opened, dict(self._changes(self.opened)) | own

    def _changes(self, opened: Design) -> Iterator[tuple[str, list[str]]]:
        """Yield the options that turn the opened design into the one on the form."""
        shown = [one for one in self.fields if one.origin]
        used = opened.from_values(self.kind, self._over_file(shown)).values()
        changed = [one for one in shown if used.get(one.stored) != self.planned.get(one.stored)]
        if any(one.name == "prior" for one in changed):  # which resets its parameters
            changed += [one for one in shown if one.origin == "prior"]
        stale = opened.superseded({x.stored: used[x.stored] for x in changed if x.stored in used})
        for one in changed:
            if one.stored in used or one.stored not in stale:
                yield one.name, one.setting.syntax.write(used.get(one.stored))

    def _over_file(self, fields: list[Field]) -> Values:
        """Return the values of `fields`, and the opened file's for the settings that have none."""
        of_prior = (one.name for one in self.design_sections.get("prior", ()))
        covered = {*(one.stored for one in fields), *of_prior}
        return {k: x for k, x in self.planned.items() if k not in covered} | values(fields)

    @property
    def left_to_data(self) -> Values:
        """Stand-ins for the settings that the data decide, such as the number of groups."""
        typed = {one.stored: one.texts for one in self.study_fields if one.texts}
        return {} if self.opened else self.request.assumed(self.kind, typed)

    @property
    def answer_completes_study(self) -> bool:
        return self.draft.command in (*SEARCHES, "bandit design") or bool(self.left_to_data)

    def study(self) -> Design:
        """Return the whole study, with the parts that the current question does not use."""
        stated = self._over_file(self.study_fields)
        study = self.request.design.from_values(self.kind, {**self.left_to_data, **stated})
        return replace(study, registration=self.opened.registration if self.opened else None)

    def fingerprint(self) -> str:
        """Return what a plan's paragraph depends on."""
        study = self.study()
        return repr([getattr(study, part) for part in _PLANNED])

    def reading(self) -> Reading:
        """Return how the files are to be read."""
        return build(Reading, values(one for one in self.fields if one.origin == "data"))

    # Words

    def label(self, one: Field) -> str:
        if self.test and one.name in self.test.statistics and not one.origin:
            return words.statistic(one.name).replace("_", " ")
        of_layout = layout.COLUMN_LABELS.get(self.test.model.layout.kind, {}) if self.test else {}
        label = one.setting.metadata.get("label") or (layout.LABELS | of_layout).get(one.name)
        if self.test and one.name == "effect":
            return f"{label}: {words.effect_label(self.test)}"
        return label or one.setting.label

    @cached_property
    def labels(self) -> dict[str, str]:
        """What messages call each setting."""
        labels = {one.name: self.label(one).partition(":")[0] for one in self.fields}
        if "treatment" in labels:
            labels.setdefault("groups", f"{labels['treatment']}” and “{labels['control']}")
        return labels | ({"groups": labels["n_groups"]} if "n_groups" in labels else {})

    def relabelled(self, message: str) -> str:
        """Return a message in the words of the form."""
        if message.startswith("Name the columns to analyse"):  # the preview lists them
            apart = "If each group has a column of its own, give those as the groups' names instead"
            return "Choose the columns to analyse." + f" {apart}." * ("group" in self.labels)
        if "x" not in self.labels:  # the groups' names are the page's one way to order columns
            message = message.replace("or `x` and `y` if", "or columns as the groups' names if")
        return relabelled(message, self.labels)

    # Edits that need the inputs

    def adopt(self, found: Study, methods: str) -> None:
        """Make the rule that a search `found` the study's own, and go on to its behaviour."""
        assert found.rule is not None
        shown = {one.name: one.text for one in self.fields if one.scope == STUDY}
        self.draft.typed.setdefault(STUDY, {}).update(shown)
        if "effect" not in shown:  # the search assumed the null
            self._type({"effect": found.effect} | dict.fromkeys(RAW_EFFECTS))
        self._type(found.rule.settings())
        self.draft.command, self.draft.apply_rule = "design", True
        self.draft.adopted = {"design": Form(self.draft).fingerprint(), "methods": methods}

    def drop_idle_columns(self) -> None:
        """Forget the columns that another kind of study had a use for, and this one has not."""
        typed = self.draft.typed[STUDY]
        self.draft.typed[STUDY] = {k: x for k, x in typed.items() if self._suits_layout(k)}

    def close(self) -> None:
        """Go on with the opened design as a draft, which nothing departs from."""
        if self.opened:
            for one in self.study_fields:
                self.draft.typed.setdefault(one.scope, {})[one.name] = one.text
            if not self.draft.family:
                self.draft.test = self.kind
                self.draft.apply_rule = self.plans_rule or self.draft.apply_rule
        self.draft.opened = None

    def _type(self, stated: Values) -> None:
        settings = Study.settings(self.kind)
        typed = self.draft.typed.setdefault(STUDY, {})
        if RULE_NAMES & stated.keys():
            typed |= dict.fromkeys(RULE_NAMES, "")
        typed |= {k: text_of(settings[k], x) for k, x in stated.items() if k in settings}
