"""A request: everything that one command needs, built from typed settings and a design file."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from stopwise import catalog
from stopwise.commands.exports import EXPORTS, Export
from stopwise.commands.outcome import Outcome
from stopwise.errors import InputError
from stopwise.presentable import Presentable
from stopwise.rule import Rule
from stopwise.settings.fields import Setting, Texts, Values, build, settings_of, values_of
from stopwise.study.design import Departure, Design
from stopwise.study.study import JOINT, Study

NAMES = ("treatment", "control", "groups", "success")
"""The settings of the data that the wording of a hypothesis uses."""


@dataclass(frozen=True, kw_only=True)
class Request(ABC):
    """What a command is asked. A subclass's docstring is its help, and its settings its options."""

    design: ClassVar[type[Design]] = Study
    uses: ClassVar[Collection[str]] = ()
    """The sections and single settings of the design that are options too."""
    aliases: ClassVar[Mapping[str, str]] = {}
    """The design's name for each option that this command calls otherwise."""
    reads_data: ClassVar[bool] = False
    takes_joint: ClassVar[bool] = False
    """Whether it works on several hypotheses at once."""
    examples: ClassVar[Collection[str]] = ()
    exports: ClassVar[Mapping[str, Export]] = EXPORTS
    """The files that it can write, by option."""

    study: Design
    """An instance of `design`."""
    data: tuple[str, ...] = ()
    """The files and folders to read."""
    typed: Values = field(default_factory=dict, compare=False)
    """The settings that were typed, and so are neither defaults nor the design file's."""

    @abstractmethod
    def compute(self) -> Presentable:
        """Do the work."""

    def concluded(self, result: Any) -> Design:
        """Return the design to save and report, which a search completes with what it found."""
        return self.study

    def notes(self, result: Any) -> Iterator[str]:
        """Name settings that had no effect."""
        yield from ()

    def run(self) -> Outcome:
        """Return the result, with the departures from the design file."""
        result = self.compute()
        notes = tuple(self.notes(result))
        return Outcome(result, self.concluded(result), self.departures(), notes, self.data)

    def departures(self) -> tuple[Departure, ...]:
        """Return what differs from the design file, in the study or in a setting of its rule."""
        if not self.study.registration:
            return ()
        planned, used = self.study.registration.design, dict(self.study.values())
        of_rule = {one.name for one in settings_of(Rule)}
        if of_rule & planned.values().keys():
            own = of_rule & {one.name for one in self.own_settings(self.study.kind)}
            used |= {k: x for k, x in self.typed.items() if k in own and type(x) is not bool}
        return planned.departures_of(used)

    def inputs(self) -> list[str]:
        """Return every file that is read; a setting marks one with ``metadata["input"]``."""
        values, kind = {**values_of(self, ["study"]), **self.study.values()}, self.study.kind
        settings = [*self.own_settings(kind), *self.design.settings(kind).values()]
        named = (values.get(one.name) for one in settings if one.metadata.get("input"))
        return [*self.data, *filter(None, named)]

    # From typed settings to a request

    @classmethod
    def kinds(cls) -> Collection[str]:
        """Return what can stand in place of a design file."""
        family = cls.design.family
        return [family] if family else [*catalog.TESTS, *[JOINT] * cls.takes_joint]

    @classmethod
    def own_settings(cls, kind: str) -> list[Setting]:
        """Return the settings that are no part of the design."""
        return settings_of(cls, without=["study"])

    @classmethod
    def sections(cls, kind: str) -> dict[str, list[Setting]]:
        """Return all settings: the design's by section, then under "" its own, which win."""
        if kind == JOINT and not cls.takes_joint:
            raise InputError(
                "This command takes one hypothesis at a time. Name its test and prior in place of "
                "the design file, as in: paired-t --alternative greater. For raw data, monitor "
                "gives every Bayes factor."
            )
        own = cls.own_settings(kind)
        taken, uses = {one.name for one in own}, {"test", "prior", *cls.uses}
        shared = {
            section: [s for s in settings if {section, s.name} & uses and s.name not in taken]
            for section, settings in cls.design.sections(kind).items()
        }
        return shared | {"": own}

    @classmethod
    def from_texts(cls, source: str | Design, texts: Texts, data: Collection[str] = ()) -> Self:
        """Build a request from a kind of test or a design, and settings that override it."""
        kind = source if isinstance(source, str) else source.kind
        sections = cls.sections(kind)
        known = {one.name: one for settings in sections.values() for one in settings}
        for name in texts.keys() - known.keys():
            raise _does_not_apply(name, kind)
        typed = {name: known[name].syntax.read(name, given) for name, given in texts.items()}
        own = {one.name: typed[one.name] for one in sections[""] if one.name in typed}
        changes = {cls.aliases.get(k, k): value for k, value in typed.items() if k not in own}
        if isinstance(source, str):
            study = cls.design.from_values(kind, {**cls.assumed(kind, changes), **changes})
        else:
            study = source.amended(**changes)
        values = {**cls.defaults(study, typed), **own}
        return build(cls, values, study=study, data=tuple(data), typed=typed)

    @classmethod
    def assumed(cls, kind: str, typed: Values) -> Values:
        """Return values for required settings of the design that this command can do without."""
        return {}

    @classmethod
    def defaults(cls, study: Any, typed: Values) -> Values:
        """Return the defaults that the design gives to the command's own settings."""
        return {}


@dataclass(frozen=True, kw_only=True)
class StudyRequest(Request):
    """A request about a test."""

    study: Study

    @property
    def rule(self) -> Rule:
        """The rule, for a command that needs one."""
        if self.study.rule is None:
            advice = "`n_min` and `n_max`, or `looks` (one number for a fixed n)"
            raise InputError(f"Say when to look: {advice}.", "n_min")
        return self.study.rule


def _does_not_apply(name: str, kind: str) -> InputError:
    if kind not in catalog.TESTS:
        return InputError(f"`{name}` does not apply to this command.", name)
    test = catalog.find(kind)
    takes = ", ".join(f"`{one.name}`" for one in catalog.all_settings(test))
    return InputError(f"`{name}` does not apply to the {test.title}, which takes {takes}.", name)
