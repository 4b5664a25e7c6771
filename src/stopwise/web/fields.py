"""The inputs that a draft puts on the page, and what each holds."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from stopwise import catalog
from stopwise.commands.base import NAMES
from stopwise.errors import InputError, StopwiseError
from stopwise.evidence.groups import CellTest, Contrast
from stopwise.evidence.test import Test
from stopwise.evidence.variants import RAW_EFFECTS
from stopwise.priors import PRIORS
from stopwise.settings.fields import Setting, is_unset
from stopwise.settings.syntax import Names
from stopwise.study.design import Design
from stopwise.study.study import JOINT, Study, test_from_values, test_sections
from stopwise.web import examples
from stopwise.web.draft import RULE_NAMES, STUDY, Draft

FormSections = Mapping[str, Iterable[Setting]]


@dataclass(frozen=True)
class Field:
    """A setting with what its input holds. An empty input means the default."""

    setting: Setting
    origin: str
    """Its section of the design, or "" for a command's own."""
    stored: str
    """Its name in the design, which a command may shorten."""
    scope: str
    """Where the draft keeps its text."""
    text: str

    @property
    def name(self) -> str:
        return self.setting.name

    @property
    def has_lines(self) -> bool:
        """Whether each line is a use of its option."""
        return self.setting.syntax.repeats and type(self.setting.syntax) is not Names

    @property
    def texts(self) -> list[str]:
        lines = self.text.splitlines() if self.has_lines else [self.text]
        return [line.strip() for line in lines if line.strip()]


class Inputs:
    """An input holds what was typed, or else the opened file's value, or else an example."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self.request = draft, draft.request
        self.opened: Design | None = None
        self.fault: StopwiseError | None = None
        """What stops all work: a faulty design file, or a study that the question cannot take."""
        try:
            self.opened = draft.design()
        except StopwiseError as error:
            self.fault = error
        self.kind = self.opened.kind if self.opened else draft.family or draft.test
        self.planned = self.opened.values() if self.opened else {}
        self.design_sections = self.request.design.sections(self.kind)
        self.sections: FormSections = {}
        try:
            self.sections = self.request.sections(self.kind)
        except StopwiseError as error:
            self.fault = InputError(f"{str(error).partition('. ')[0]}. Choose another question.")
        self.upload = draft.uploads.get(draft.upload_key)
        self.has_real_data = self.request.reads_data and self.upload is not None
        own_data = self.upload or self.opened or self.kind == JOINT
        self.wants_example = self.request.reads_data and not own_data

    @cached_property
    def file_setting(self) -> str | None:
        """The setting that names an uploaded file, in a command that has one."""
        own = self.sections.get("", ())
        return next((one.name for one in own if one.metadata.get("input")), None)

    @property
    def plans_rule(self) -> bool:
        return bool(RULE_NAMES & self.planned.keys())

    @property
    def asks_about_rule(self) -> bool:
        """Whether the visitor chooses if a rule applies. A design file's always does."""
        return self.draft.command == "monitor" and not self.plans_rule

    @property
    def has_rule(self) -> bool:
        """Whether the rule's inputs count. The example's rule never decides about real data."""
        if self.draft.family or self.plans_rule:
            return True
        if self.asks_about_rule:
            return self.wants_example if self.draft.apply_rule is None else self.draft.apply_rule
        return bool(self.draft.apply_rule) or "rule" in self.request.uses

    @cached_property
    def test(self) -> Test | None:
        """The test as typed, or failing that as it began, for labels and examples."""
        if self.kind not in catalog.TESTS:
            return None
        with suppress(StopwiseError):
            typed = self._fields(test_sections(self.kind), examples.required(self.kind))
            return test_from_values(self.kind, values(typed))
        return self.opened.test if isinstance(self.opened, Study) else examples.test(self.kind)

    @cached_property
    def fields(self) -> list[Field]:
        """The inputs of the current question."""
        found = self._fields(self.sections, self._examples)
        if self.draft.command == "sample-size" and any(x.name == "h0" and x.texts for x in found):
            found = [one for one in found if one.name not in ("effect", *RAW_EFFECTS)]
        return list(filter(self._is_asked, found))

    @cached_property
    def study_fields(self) -> list[Field]:
        """The inputs of the whole study, whichever question they belong to."""
        if self.draft.family:
            return [one for one in self.fields if one.origin]
        found = self._fields(self.design_sections, self._examples)
        return [one for one in found if one.origin != "rule" or self.has_rule]

    @cached_property
    def _examples(self) -> Mapping[str, str]:
        if self.draft.family:
            return {} if self.has_real_data else getattr(self.request, "example", {})
        found = examples.texts(self.draft.command, self.kind, self.test)
        if self.plans_rule:
            found.pop("step", None)
        other = self.draft.typed.get(STUDY if self.draft.command == "plan" else "plan", {})
        return found | ({"step": other["step"]} if "step" in other else {})  # one batch size

    def _fields(self, sections: FormSections, shown: Mapping[str, str]) -> list[Field]:
        """Return the fields of `sections`, without those that another's value makes idle."""
        found = [self._field(one, origin, shown) for origin in sections for one in sections[origin]]
        by_name = {one.name: one for one in found}
        if "variances" in by_name and by_name["variances"].text != "unequal":
            idle = ("test", "sd_ratio")
            found = [x for x in found if (x.origin, x.name) != idle or self._is_planned(x)]
        if prior := by_name.get("prior"):
            found = [one for one in found if one.origin != "prior" or one is prior]
            found += [self._field(one, "prior", shown) for one in _parameters(prior)]
        return found

    def _field(self, setting: Setting, origin: str, shown: Mapping[str, str]) -> Field:
        name, family = setting.name, self.draft.family
        namesakes = (x.name for x in self.design_sections.get(origin, ()) if x.key == setting.key)
        stored = next(namesakes, name)
        shared = not family and bool(origin or name == "sd_ratio")
        scope = STUDY if shared else self.draft.command
        text = self.draft.typed.get(scope, {}).get(name)
        if text is None and (origin or shared) and stored in self.planned:
            text = text_of(setting, self.planned[stored])
        elif text is None:
            text = shown.get(name, "") if self._takes_example(origin) else ""
        return Field(setting, origin, stored, scope, text)

    def _takes_example(self, origin: str) -> bool:
        if origin == "rule" and not self.draft.family:
            return not self.plans_rule
        return not origin or not (self.opened or self.has_real_data)

    def _is_asked(self, one: Field) -> bool:
        stated_elsewhere = one.name in ("effect_sd", self.file_setting)
        if stated_elsewhere or not one.setting.metadata.get("page", True):
            return False
        if one.origin == "rule":
            return self.has_rule
        if one.origin == "data" and self.wants_example:
            return one.name in NAMES and self._suits_layout(one.name)
        if one.origin == "data":
            return bool(one.texts) or self._is_planned(one) or self._suits_layout(one.name)
        if one.name in RAW_EFFECTS:
            return bool({"effect", "planning"} & {*self.request.uses})
        return True

    def _is_planned(self, one: Field) -> bool:
        """Whether the opened file gives it a value other than the default."""
        return self.planned.get(one.stored, one.setting.default) != one.setting.default

    def _suits_layout(self, name: str) -> bool:
        """Whether the test has a use for a setting of the data."""
        if self.test is None:
            return not self.wants_example
        shape, pair = self.test.model.layout, examples.has_two_arms(self.test)
        return {
            "value": shape.kind != "predictors" or shape.groups > 1,
            "x": shape.kind != "value" and shape.groups == 1,
            "y": shape.kind != "value" and shape.groups == 1,
            "group": shape.groups > 1,
            "groups": shape.groups > 1 and not pair,
            "treatment": pair,
            "control": pair,
            "success": shape.binary,
            "between": isinstance(self.test, Contrast),
            "adjust": isinstance(self.test, CellTest),
        }.get(name, True)


def _parameters(prior: Field) -> list[Setting]:
    """Return the parameters of the chosen family. The test's own family has the test's defaults."""
    usual = prior.setting.default
    if usual is None and prior.text in ("", prior.setting.shown_default):  # it follows the test
        own = catalog.own_settings(PRIORS[prior.setting.shown_default])
        return [replace(x, required=False, metadata={"automatic": "automatic"}) for x in own]
    family = PRIORS.get(prior.text, type(usual))
    defaults = asdict(usual) if family is type(usual) else {}
    own = catalog.own_settings(family)
    return [replace(one, default=defaults.get(one.name, one.default)) for one in own]


def values(fields: Iterable[Field]) -> dict[str, object]:
    """Return what the `fields` that are filled in say, by their names in the design."""
    return {one.stored: one.setting.syntax.read(one.name, one.texts) for one in fields if one.texts}


def text_of(setting: Setting, value: object) -> str:
    """Return what an input holds for `value`: nothing for a default, unless it is a rule's."""
    is_default = value == setting.default and setting.name not in RULE_NAMES
    if is_default or (is_unset(value) and is_unset(setting.default)):
        return ""
    text = "\n".join(setting.syntax.write(value))
    return text if setting.syntax.textual else text.replace(",", ", ")
