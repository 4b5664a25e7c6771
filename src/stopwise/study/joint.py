"""A study of several hypotheses: one rule, and each hypothesis with its own test and columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from stopwise import catalog
from stopwise.data.reading import as_names
from stopwise.data.spec import DataSpec
from stopwise.errors import InputError
from stopwise.evidence.groups import CellTest
from stopwise.evidence.joint import Joint, about
from stopwise.evidence.test import Test
from stopwise.rule import Rule
from stopwise.settings.fields import Setting, Values, build, is_unset, settings_of, values_of
from stopwise.study.design import OF_RULE, Departure, Design, Registration
from stopwise.study.joint_syntax import EXAMPLE, HYPOTHESIS, PLANNING, SHARED
from stopwise.study.study import Study, data_spec, rule_of, test_values

_GROUPING = ("group", "groups", "treatment", "control", "between")
_BY_COLUMN = ("within", "between", "missing")
"""Settings whose own form is a mapping."""


@dataclass(frozen=True, init=False)
class JointStudy(Study):
    """What `Study` becomes when its test is a `Joint`.

    `effect`, `smallest_effect` and any setting of the data may be a mapping by hypothesis. Other
    settings of the data serve every hypothesis that they can apply to.

    Examples
    --------
    >>> import stopwise as sw
    >>> joint = sw.Joint({"speed": sw.OneSampleT(), "errors": sw.OneSampleT()})
    >>> study = sw.Study(joint, subject="id", value={"speed": "rt", "errors": "wrong"})
    >>> study.parts["speed"].data.value, study.parts["speed"].data.subject
    ('rt', 'id')
    """

    test: Joint  # type: ignore[assignment]
    columns: Mapping[str, Values] = field(default_factory=dict, hash=False)
    """The settings of the data that each hypothesis has to itself."""
    _parts: Mapping[str, Study] = field(init=False, compare=False, repr=False)

    def __init__(
        self,
        test: Joint,
        rule: Rule | None = None,
        *,
        effect: object = None,
        smallest_effect: object = None,
        data: DataSpec | None = None,
        columns: Mapping[str, Values] | None = None,
        registration: Registration | None = None,
        **settings: object,
    ) -> None:
        own = {name: dict((columns or {}).get(name, {})) for name in test.tests}
        for key in [key for key, given in settings.items() if _is_by_name(key, given)]:
            if key in SHARED:
                raise InputError(f"`{key}` must be the same for every hypothesis.", key)
            for name, value in test.by_name(key, settings.pop(key)).items():
                own[name] |= {} if value is None else {key: value}
        data = data_spec(data, settings)
        effects = test.by_name("effect", effect)
        smallest = test.by_name("smallest_effect", smallest_effect)
        parts, unused = {}, _stated(data)
        for name, one in test.tests.items():
            with about(name):
                own[name] = _stated(DataSpec(**own[name]))
                shared = _applying(_stated(data), one, own[name])
                unused = {key: x for key, x in unused.items() if key not in shared}
                where: Values = {"where": data.where + as_names(own[name].get("where"))}
                spec = DataSpec(**{**shared, **own[name], **where})
                parts[name] = Study(
                    one, effect=effects[name], smallest_effect=smallest[name], data=spec
                )
        for key in unused:
            raise InputError(f"`{key}` applies to no hypothesis. Set it for one of them.", key)
        test = replace(test, tests={name: part.test for name, part in parts.items()})
        if rule is not None:
            test.check_rule(rule)
        vars(self).update(
            test=test,
            rule=rule,
            effect=_present({name: part.effect for name, part in parts.items()}),
            smallest_effect=_present({name: part.smallest_effect for name, part in parts.items()}),
            data=data,
            columns=own,
            _parts=parts,
            registration=registration,
        )

    @property
    def parts(self) -> Mapping[str, Study]:
        return self._parts

    @property
    def groups(self) -> None:
        return None

    @property
    def planned_effect(self) -> Any:
        return _present({name: part.planned_effect for name, part in self.parts.items()})

    @classmethod
    def sections(cls, kind: str) -> dict[str, list[Setting]]:
        test = [*settings_of(Joint), HYPOTHESIS]
        return {"test": test, **Study.sections(""), "planning": [*PLANNING]}

    @classmethod
    def from_values(cls, kind: str, values: Values, test: Any = None) -> Self:
        """Build a study from its settings. `test` supplies any hypothesis that has none."""
        if not values.get("hypothesis"):
            raise InputError(f"Give each `hypothesis`, such as {EXAMPLE}.", "hypothesis")
        names, tests, columns = [one.name for one in settings_of(DataSpec)], {}, {}
        data = {key: values[key] for key in names if key in values}
        for name, own in values["hypothesis"].items():
            with about(name):
                model = test.tests[name] if test and own["test"] not in catalog.TESTS else None
                implies_weights = own["test"] == "contrast" and "group" not in own
                shared = {"between": data.get("between", ())} if implies_weights else {}
                part = Study.from_values(own["test"], shared | own, model)
            tests[name] = part.test
            columns[name] = {key: x for key, x in _stated(part.data).items() if key in own}
        return cls(
            build(Joint, values, tests=tests),
            rule_of(values),
            effect=values.get("effect"),
            smallest_effect=values.get("smallest_effect"),
            columns=columns,
            **data,
        )

    def _test_values(self) -> Values:
        hypotheses = {
            name: {"test": test.name, **_set(test_values(test)), **self.columns[name]}
            for name, test in self.test.tests.items()
        }
        return {**values_of(self.test), "hypothesis": hypotheses}

    def superseded(self, changes: Values) -> Collection[str]:
        return Design.superseded(self, changes)

    def departures_of(self, used: Values) -> tuple[Departure, ...]:
        """Name a hypothesis's own departures as "speed.scale"."""
        found = super().departures_of(used)
        parts = self._rebuilt({k: x for k, x in used.items() if k not in OF_RULE}).parts
        if [(k, x.kind) for k, x in self.parts.items()] != [(k, x.kind) for k, x in parts.items()]:
            return found
        shared = {one.setting: one for one in found if one.setting != "hypothesis"}
        own = (
            replace(one, setting=f"{name}.{one.setting}")
            for name, part in self.parts.items()
            for one in part.departures_of(parts[name].values())
            if one.setting not in shared
        )
        return (*shared.values(), *own)


def _set(values: Values) -> Values:
    return {key: value for key, value in values.items() if not is_unset(value)}


def _is_by_name(key: str, given: object) -> bool:
    """Tell ``within={"speed": {"cue": [0, 1]}}`` from ``within={"cue": [0, 1]}``."""
    if not isinstance(given, Mapping):
        return False
    return key not in _BY_COLUMN or all(_is_factors(value) for value in given.values())


def _is_factors(value: object) -> bool:
    if isinstance(value, Mapping):
        return not any(isinstance(weight, int | float) for weight in value.values())
    return all("=" in text for text in as_names(value))


def _stated(spec: DataSpec) -> dict[str, object]:
    defaults = values_of(DataSpec())
    return {key: x for key, x in _set(values_of(spec)).items() if x != defaults[key]}


def _applying(shared: Values, test: Test, own: Values) -> Values:
    """Return the shared settings that `test` can use, and does not replace with its `own`."""
    layout, skipped = test.model.layout, {*own} - {"where"}
    if layout.groups == 1 or skipped.intersection(("group", "between")):
        skipped.update(_GROUPING)
    if layout.groups == 1 or not isinstance(test, CellTest):
        skipped.add("adjust")
    if not layout.binary:
        skipped.add("success")
    return {key: value for key, value in shared.items() if key not in skipped}


def _present(by_name: Values) -> Values | None:
    return {name: value for name, value in by_name.items() if value is not None} or None
