"""The inputs for a draft, and the job that they describe. Only what is shown takes effect."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from stopwise import catalog, notation
from stopwise.data.reading import Reading
from stopwise.errors import InputError, StopwiseError
from stopwise.evidence.test import Test
from stopwise.evidence.variants import ASSUMPTIONS, RAW_EFFECTS
from stopwise.priors import PRIORS
from stopwise.settings.fields import Setting, Texts, Values, is_unset, settings_of
from stopwise.settings.syntax import Codes, Flag, Keyed, Repeated
from stopwise.study.design import Design
from stopwise.study.study import Study, test_from_values
from stopwise.views import words
from stopwise.web import examples, layout
from stopwise.web.draft import RULE_NAMES, STUDY, Draft
from stopwise.web.job import Job, relabelled

_READING = {one.name for one in settings_of(Reading)}


@dataclass(frozen=True)
class Field:
    """A setting with what its input holds. An empty input means the default."""

    setting: Setting
    origin: str
    """Its section of the design, or "" for a command's own."""
    scope: str
    text: str
    label: str

    @property
    def name(self) -> str:
        return self.setting.name

    @property
    def has_lines(self) -> bool:
        """Whether each line is a use of its option."""
        return isinstance(self.setting.syntax, Repeated | Keyed | Codes)

    @property
    def texts(self) -> list[str]:
        lines = self.text.splitlines() if self.has_lines else [self.text]
        return [line.strip() for line in lines if line.strip()]


class Form:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.request = draft, draft.request
        self.opened: Design | None = None
        self.fault: StopwiseError | None = None
        """What is wrong with the opened file, which then stops all work."""
        try:
            self.opened = draft.design()
        except StopwiseError as error:
            self.fault = error
        self.kind = self.opened.kind if self.opened else draft.family or draft.test
        self.planned = self.opened.values() if self.opened else {}
        self.upload = draft.uploads.get(draft.family) if self.request.reads_data else None
        self.wants_example = self.request.reads_data and not (self.upload or self.opened)
        self.test = self._test()

    # The inputs

    @property
    def asks_about_rule(self) -> bool:
        """Whether the visitor chooses if a rule applies. A design file's always does."""
        return self.draft.command == "monitor" and not RULE_NAMES & self.planned.keys()

    @property
    def has_rule(self) -> bool:
        """Whether the rule's inputs count. The example's rule never decides about real data."""
        if self.draft.family or RULE_NAMES & self.planned.keys():
            return True
        if self.asks_about_rule and self.draft.apply_rule is None:
            return self.wants_example
        return bool(self.draft.apply_rule) or (
            "rule" in self.request.uses and not self.asks_about_rule
        )

    @cached_property
    def fields(self) -> list[Field]:
        """The inputs of the current question."""
        found = self._fields(self.request.sections(self.kind), self._examples)
        for_h0 = self.draft.command == "sample-size" and any(
            one.name == "h0" and one.texts for one in found
        )
        hidden = {"effect", *RAW_EFFECTS} if for_h0 else set()
        return [one for one in found if one.name not in hidden and self._is_asked(one)]

    def _fields(self, sections: Mapping[str, Iterable[Setting]], shown: Values) -> list[Field]:
        found = [self._field(one, key, shown) for key in sections for one in sections[key]]
        if not any(one.name == "variances" and one.text == "unequal" for one in found):
            found = [one for one in found if (one.origin, one.name) != ("test", "sd_ratio")]
        family = next((PRIORS.get(one.text) for one in found if one.name == "prior"), None)
        default = next((one.setting.default for one in found if one.name == "prior"), None)
        if default is None:
            return found
        parameters = {one.name: one for one in catalog.own_settings(family or type(default))}
        if family in (None, type(default)):
            usual = asdict(default)
            parameters = {k: replace(one, default=usual[k]) for k, one in parameters.items()}
        return [
            self._field(parameters[one.name], "prior", shown)
            if one.name in parameters and one.origin == "prior"
            else one
            for one in found
            if one.origin != "prior" or one.name == "prior" or one.name in parameters
        ]

    def _field(self, setting: Setting, origin: str, examples: Values) -> Field:
        name = setting.name
        shared = not self.draft.family and (origin or name in ("step", "sd_ratio"))
        scope = STUDY if shared else self.draft.command
        text = self.draft.typed.get(scope, {}).get(name)
        if text is None and (origin or shared) and name in self.planned:
            text = _text(setting, self.planned[name], always=origin == "rule")
        elif text is None:
            text = examples.get(name, "") if origin == "" or self._takes_example(origin) else ""
        return Field(setting, origin, scope, text, self._label(setting))

    def _takes_example(self, origin: str) -> bool:
        if origin == "rule" and not self.draft.family:
            return not RULE_NAMES & self.planned.keys()
        return not (self.opened or self.upload)

    def _label(self, setting: Setting) -> str:
        test = getattr(self, "test", None)
        if test and setting.name in test.statistics and self.draft.command == "bf":
            return words.statistic(setting.name).replace("_", " ")
        of_layout = layout.COLUMN_LABELS.get(test.model.layout.kind, {}) if test else {}
        label = setting.metadata.get("label") or (layout.LABELS | of_layout).get(setting.name)
        if test and setting.name == "effect":
            return f"{label}: {words.effect_label(test)}"
        return label or setting.label

    def _test(self) -> Test | None:
        """Return the test as typed, or failing that as it began, for labels and examples."""
        if self.kind not in catalog.TESTS:
            return None
        sections = {key: Study.sections(self.kind)[key] for key in ("test", "prior")}
        with suppress(StopwiseError):
            return test_from_values(
                self.kind, _values(self._fields(sections, examples.required(self.kind)))
            )
        return self.opened.test if isinstance(self.opened, Study) else examples.test(self.kind)

    @cached_property
    def _examples(self) -> Values:
        if self.draft.family:
            return {} if self.upload else getattr(self.request, "example", {})
        return examples.texts(self.draft.command, self.kind, self.test)

    def _is_asked(self, one: Field) -> bool:
        if not one.setting.metadata.get("page", True) or one.name == "effect_sd":
            return False
        if one.origin == "rule":
            return self.has_rule
        if one.origin == "data" and self.wants_example:
            return one.name in layout.NAMES and self._suits_layout(one.name)
        if one.name in RAW_EFFECTS:
            return bool({"effect", "planning"} & {*self.request.uses})
        if one.name in ASSUMPTIONS and self.draft.command == "bf":
            return False
        return bool(one.texts) or one.origin != "data" or self._suits_layout(one.name)

    def _suits_layout(self, name: str) -> bool:
        """Whether the test has a use for a setting of the data."""
        if self.test is None:
            return True
        shape, adjustable = self.test.model.layout, self.kind in ("two-sample-t", "contrast")
        return {
            "value": shape.kind != "predictors" or shape.groups > 1,
            "x": shape.kind != "value" and shape.groups == 1,
            "y": shape.kind != "value" and shape.groups == 1,
            "group": shape.groups > 1,
            "groups": shape.groups > 2 or self.kind == "anova",
            "treatment": shape.groups == 2 and self.kind != "anova",
            "control": shape.groups == 2 and self.kind != "anova",
            "success": shape.binary,
            "between": self.kind == "contrast",
            "adjust": adjustable,
        }.get(name, True)

    def section_of(self, one: Field) -> str:
        setting = one.setting
        first = ("weights", *layout.FIRST_SETTINGS.get(self.draft.command, ()))
        if (
            one.name in first
            or setting.metadata.get("main")
            or (setting.required and one.origin != "prior")
        ):
            return layout.DATA if one.origin == "data" else layout.FIRST
        if one.name in _READING:
            return layout.READING
        if one.origin == "data" and (
            one.name in layout.COLUMNS or (self.draft.family and is_column(setting))
        ):
            return layout.DATA
        if one.origin == "test" and one.name in ("scale", "original"):
            return layout.PRIOR
        return layout.BY_ORIGIN.get(one.origin, one.origin.capitalize())

    def defaults(self) -> dict[str, str]:
        """Return what empty inputs mean, where the study decides that."""
        found: dict[str, Any] = {}
        with suppress(StopwiseError):
            if self.test:
                found["smallest_effect"] = self.test.small_effect
            source, texts = self._source_and_texts()
            typed = _values(one for one in self.fields if not one.origin)
            study = self.request.from_texts(source, texts).study
            found |= self.request.defaults(study, typed)
        return {
            name: f"{value:.4g}" if isinstance(value, float) else notation.write(value)
            for name, value in found.items()
        }

    def relabelled(self, message: str) -> str:
        """Name the settings in a message as the form does."""
        return relabelled(message, self.labels)

    @property
    def labels(self) -> dict[str, str]:
        labels = {one.name: one.label.partition(":")[0] for one in self.fields}
        return {"groups": labels.get("n_groups", "Group names"), **labels}

    # What they describe

    def job(self) -> Job:
        """Return the work that the inputs ask for."""
        if self.fault:
            raise self.fault
        if self.request.reads_data and not (self.upload or self.wants_example):
            raise InputError("Choose your data files.", "data")
        typed = self.draft.typed.get(STUDY, {}).get("effect", "")
        if re.fullmatch(r"\s*[-−]?\d+,\d+\s*", typed) and "effect" in self.labels:
            raise InputError(
                f"Write {typed.replace(',', '.')} for one effect, or {typed.replace(',', ', ')} "
                "for two.",
                "effect",
            )
        source, texts = self._source_and_texts()
        adopted = self.draft.adopted
        kept = (
            adopted and self.draft.command == "design" and adopted["design"] == self.fingerprint()
        )
        return Job(
            self.draft.command,
            source,
            texts,
            self.labels,
            tuple(self.upload["names"]) if self.upload else (),
            adopted["methods"] if adopted and kept else "",
        )

    def reading(self) -> Reading:
        """Return how the files are to be read."""
        return Reading(**_values(one for one in self.fields if one.name in _READING))

    def _source_and_texts(self) -> tuple[str | Design, Texts]:
        """Return the test or the opened design, and the options of the same command line."""
        if self.opened is None:
            return self.kind, {one.name: one.texts for one in self.fields if one.texts}
        own = {one.name: one.texts for one in self.fields if one.texts and not one.origin}
        return self.opened, dict(self._changes(self.opened)) | own

    def _changes(self, opened: Design) -> Iterator[tuple[str, list[str]]]:
        """Yield the options that turn the opened design into the one on the form."""
        shown = [one for one in self.fields if one.origin]
        hidden = self.planned.keys() - {one.name for one in shown}
        kept = {name: self.planned[name] for name in hidden} if shown else self.planned
        for one in opened.sections(self.kind).get("prior", ()):
            kept.pop(one.name, None)
        used = opened.from_values(self.kind, kept | _values(shown)).values()
        differing = [one for one in shown if used.get(one.name) != self.planned.get(one.name)]
        whole = {one.origin for one in differing} & {"prior"}  # a new family resets its parameters
        changed = {one.name: one for one in shown if one in differing or one.origin in whole}
        stale = opened.superseded({name: used[name] for name in changed if name in used})
        for name, one in changed.items():
            if name in used or name not in stale:
                yield name, one.setting.syntax.write(used.get(name))

    def study(self) -> Design:
        """Return the whole study, with the parts that the current question does not use."""
        design = self.request.design
        if self.draft.family:
            fields = [one for one in self.fields if one.origin]
        else:
            fields = self._fields(design.sections(self.kind), self._examples)
            fields = [one for one in fields if one.origin != "rule" or self.has_rule]
        values = _values(fields)
        if self.opened and self.draft.family:
            shown = {one.name for one in fields}
            values |= {k: x for k, x in self.planned.items() if k not in shown}
        assumed = {} if self.opened else self.request.assumed(self.kind, values)
        study = design.from_values(self.kind, {**assumed, **values})
        return replace(study, registration=self.opened and self.opened.registration)

    def fingerprint(self) -> str:
        """Return what a plan's targets depend on."""
        study = self.study()
        return repr(
            [getattr(study, key, None) for key in ("test", "rule", "effect", "smallest_effect")]
        )

    # Edits that need the inputs

    def keep(self, values: Values) -> None:
        """Type `values` into the study's inputs."""
        settings = self.request.design.settings(self.kind)
        typed = self.draft.typed.setdefault(self.draft.command if self.draft.family else STUDY, {})
        for name in values.keys() & settings.keys():
            typed[name] = _text(settings[name], values[name], always=name in RULE_NAMES)

    def close(self) -> None:
        """Go on with the opened design as a draft, which nothing departs from."""
        if self.opened:
            typed = self.draft.typed.get(STUDY, {}).copy()
            self.keep(dict.fromkeys(RULE_NAMES) | self.planned)
            self.draft.typed.setdefault(STUDY, {}).update(typed)
            self.draft.apply_rule = bool(RULE_NAMES & self.planned.keys()) or self.draft.apply_rule
            self.draft.test = self.kind if self.kind in catalog.TESTS else self.draft.test
        self.draft.opened = None


def is_column(setting: Setting) -> bool:
    return bool(setting.metadata.get("column")) or setting.placeholder == "COLUMN"


def _values(fields: Iterable[Field]) -> dict[str, Any]:
    return {one.name: one.setting.syntax.read(one.name, one.texts) for one in fields if one.texts}


def _text(setting: Setting, value: object, always: bool = False) -> str:
    """Return what an input holds for `value`: nothing for the default, unless `always`."""
    if (is_unset(value) and is_unset(setting.default)) or (value == setting.default and not always):
        return ""
    text = "\n".join(setting.syntax.write(value))
    return (
        text
        if setting.syntax.textual or isinstance(setting.syntax, Flag)
        else text.replace(",", ", ")
    )
