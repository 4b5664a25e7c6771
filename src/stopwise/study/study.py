"""A study: its test, rule, planning assumptions and the analysis of its data."""

import pkgutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self, cast

import numpy as np

from stopwise import catalog, notation
from stopwise.data.spec import DataSpec
from stopwise.engines.truth import check_effect, check_smallest_effect, is_design_prior
from stopwise.errors import InputError, suggest
from stopwise.evidence.test import Test
from stopwise.evidence.variants import RAW_EFFECTS, truth_of
from stopwise.priors import Normal, Prior
from stopwise.rule import Rule
from stopwise.settings.fields import Setting, Values, build, settings_of, values_of
from stopwise.settings.syntax import Names
from stopwise.study.design import OF_RULE, Design, Registration

Effect = float | tuple[float, ...] | Prior | Literal["prior"] | None

_EFFECT = (
    "The true effect to plan for: 0.5, a list such as 0,0.2,0.5, a range such as 0:1:0.1, a "
    "design prior such as normal(0.5,0.1), or prior for the test's own."
)
_SMALLEST = "The smallest effect that you would not want to miss."
_EFFECT_SD = Setting("effect_sd", "Make the effect the mean of a normal design prior with this sd.")
JOINT = "joint"
"""The kind of a study of several hypotheses."""
_JOINT_STUDY = "stopwise.study.joint:JointStudy"
_REPLACES = {
    "between": ("group", "groups", "treatment", "control"),
    "groups": ("n_groups", "treatment", "control"),
    "treatment": ("groups",),
    "control": ("groups",),
}
"""The other ways to name the groups, which a change of each setting sets aside."""


@dataclass(frozen=True, init=False)
class Study(Design):
    """All that a design file holds. Only the test is required.

    Parameters
    ----------
    test : Test or Joint
        The model and the hypotheses. With a `Joint`, effects and columns are mappings by name.
    rule : Rule, optional
        When to look and when to stop. Without one, monitoring decides nothing.
    groups : sequence of str, optional
        The groups as the data name them, group 1 first.
    success : str, optional
        The outcome that counts as a success.
    smallest_effect : float, optional
        The smallest effect that you would not want to miss.
    effect : float, sequence of float or prior, optional
        The truth that the study is planned for.
    data : DataSpec, optional
        How a table becomes observations: columns, participants, filters and names.
    **columns
        Any field of `DataSpec`, such as ``value="rt"`` or ``subject="id"``.

    Examples
    --------
    >>> import stopwise as sw
    >>> study = sw.Study(sw.PairedT(), sw.Rule(20, 100, 10), x="after", y="before")
    >>> study.amended(h1=3).departures
    (Departure(setting='h1', planned='10', used='3'),)
    """

    test: Test
    rule: Rule | None = field(metadata={"section": "rule"})
    effect: Effect = field(default=None, metadata={"section": "planning", "help": _EFFECT})
    smallest_effect: float | None = field(
        default=None,
        metadata={"section": "planning", "help": _SMALLEST, "automatic": "a small effect"},
    )
    data: DataSpec = field(default_factory=DataSpec, metadata={"section": "data"})

    def __new__(cls, test: object = None, *args: object, **settings: object) -> Self:
        several = getattr(test, "name", None) == JOINT
        return object.__new__(pkgutil.resolve_name(_JOINT_STUDY) if several else cls)

    def __init__(
        self,
        test: Test,
        rule: Rule | None = None,
        groups: Sequence[object] | None = None,
        success: object = None,
        smallest_effect: object = None,
        effect: object = None,
        *,
        data: DataSpec | None = None,
        registration: Registration | None = None,
        **columns: object,
    ) -> None:
        if not isinstance(test, Test):
            raise InputError("`test` must be a test, such as TwoSampleT().", "test")
        if effect is not None:  # refuses an effect that is also stated in raw units
            truth_of(test, effect, **{key: getattr(test, key, None) for key in RAW_EFFECTS})
        named = {k: x for k, x in (("groups", groups), ("success", success)) if x is not None}
        data = data_spec(data, columns | named)
        data.check(test)
        if data.adjust and test.covariates < len(data.adjust):
            test = replace(test, covariates=len(data.adjust))  # type: ignore[type-var]
        if rule is not None:
            test.check_rule(rule)
        effect = _checked_effect(test, effect)
        smallest = check_smallest_effect(test, smallest_effect)
        vars(self).update(test=test, rule=rule, effect=effect, smallest_effect=smallest, data=data)
        super().__init__(registration=registration)

    @property
    def parts(self) -> Mapping[str, "Study"]:
        """Each hypothesis of a `Joint` as a study of its own; empty for one test."""
        return {}

    @property
    def planned_effect(self) -> Effect:
        """`effect`, or the one that the test states in raw units or as a rate."""
        return truth_of(self.test, self.effect)[1]

    @property
    def groups(self) -> tuple[str, ...] | None:
        """The names of the groups in the data, group 1 first."""
        return self.data.group_names(self.test) or None

    @property
    def success(self) -> str | None:
        """The outcome that counts as a success."""
        return self.data.success

    @property
    def kind(self) -> str:
        return self.test.name

    @classmethod
    def sections(cls, kind: str) -> dict[str, list[Setting]]:
        if kind == JOINT:
            return pkgutil.resolve_name(_JOINT_STUDY).sections(kind)
        found = super().sections(kind)
        found["planning"].append(_EFFECT_SD)
        if kind not in catalog.TESTS:  # a user's own model has no settings
            return found
        test = test_sections(kind)
        if any(one.name in ("predictors", "n_groups") for one in test["test"]):
            found["data"] = [
                replace(one, syntax=Names()) if one.name == "x" else one for one in found["data"]
            ]
        return test | found

    @classmethod
    def from_values(cls, kind: str, values: Values, test: Test | None = None) -> Self:
        """Build a study from the values of its settings. A `test` replaces its own settings."""
        if kind == JOINT:
            return pkgutil.resolve_name(_JOINT_STUDY).from_values(kind, values, test)
        if test is None:
            values = _with_implied_settings(kind, values)
            test = test_from_values(kind, values)
        effect = values.get("effect")
        return cls(
            test,
            rule_of(values),
            smallest_effect=values.get("smallest_effect"),
            effect=_design_prior(effect, values["effect_sd"]) if "effect_sd" in values else effect,
            data=build(DataSpec, values),
        )

    def _test_values(self) -> Values:
        return test_values(self.test)

    def values(self) -> Values:
        return {
            **self._test_values(),
            **(self.rule.settings() if self.rule else {}),
            "effect": self.effect,
            "smallest_effect": self.smallest_effect,
            **values_of(self.data),
        }

    def superseded(self, changes: Values) -> Collection[str]:
        stale, values = {*super().superseded(changes)}, self.values()
        # A default prior may follow other settings, and is then chosen afresh.
        other_prior = "prior" in changes and changes["prior"] != values.get("prior")
        if other_prior or catalog.has_default_prior(self.test):
            stale |= {one.name for one in self.sections(self.kind)["prior"]}
        for rivals in ("effect", *RAW_EFFECTS), ("null_interval", "null_difference"):
            if any(changes.get(name) is not None for name in rivals):
                stale.update(rivals)
        for name, replaced in _REPLACES.items():
            stale.update(replaced if changes.get(name) else ())
        data = DataSpec(between=changes.get("between", ()), adjust=changes.get("adjust", ()))
        if data.between and not data.fits(values.get("weights", ())):
            stale.add("weights")
        if data.adjust and self.data.adjust not in ((), data.adjust):
            stale.add("covariates")
        return stale

    def to_plan(self, effect: object, smallest_effect: object) -> Self:
        """Return this study, which has no rule yet, with any effects that are given as its own."""
        if self.rule:
            advice = "The study has a rule already. Leave it out, and give what should stay"
            raise InputError(f"{advice} as `h1`, `step` and so on.", "test")
        given: Values = {"effect": effect, "smallest_effect": smallest_effect}
        return replace(self, **{key: x for key, x in given.items() if x is not None})

    def amended(self, **changes: object) -> Self:
        """Return this study with other settings, or another `rule`. Its `departures` say which."""
        if not changes:
            return self
        _check_known(changes.keys() - {"rule"}, self.settings(self.kind))
        return super().amended(**changes)

    def _rebuilt(self, values: Values) -> Self:
        return self.from_values(self.kind, values, None if catalog.holds(self.test) else self.test)


def _check_known(names: Collection[str], known: Collection[str]) -> None:
    for name in set(names).difference(known):
        raise InputError(f"A study has no setting {name!r}. {suggest(name, known)}", name)


def data_spec(data: DataSpec | None, settings: Values) -> DataSpec:
    """Return `data` with these of its `settings` changed."""
    _check_known(settings, [one.name for one in settings_of(DataSpec)])
    return replace(data or DataSpec(), **settings)


def rule_of(values: Values) -> Rule | None:
    """Return the rule, if `values` have any of its settings."""
    return build(Rule, values) if values.keys() & OF_RULE else None


def test_sections(kind: str) -> dict[str, list[Setting]]:
    """Return the settings of [test] and [prior]. The number of `groups` is called `n_groups`."""
    test = catalog.find(kind)
    own = {one.name for one in catalog.own_settings(test)} - {"prior"}
    found: dict[str, list[Setting]] = {"test": [], "prior": []}
    for one in catalog.all_settings(test):
        section = found["test" if one.name in own else "prior"]
        if one.name == "groups":
            named = {"key": "groups", "label": "Number of groups"}
            one = replace(one, name="n_groups", metadata=named)
        section.append(one)
    return found


def test_values(test: Test) -> Values:
    """Return the values from which `test_from_values` builds `test` again."""
    values = catalog.settings_of(test) if catalog.holds(test) else {}
    return {"n_groups" if name == "groups" else name: value for name, value in values.items()}


def test_from_values(kind: str, values: Values) -> Test:
    """Build the test called `kind` from those of `values` that are its settings."""
    names = [one.name for section in test_sections(kind).values() for one in section]
    given = {"groups" if k == "n_groups" else k: values[k] for k in names if k in values}
    return catalog.build_test(kind, **given)


def _with_implied_settings(kind: str, values: Values) -> Values:
    """Let `groups` give their number, `between` or `within` weights, and `adjust` covariates."""
    data = build(DataSpec, {k: values.get(k) or () for k in ("between", "within", "adjust")})
    groups, implied = DataSpec(groups=values.get("groups", ())).groups, dict[str, object]()
    if groups and any(one.name == "n_groups" for one in test_sections(kind)["test"]):
        if len(groups) == 1:
            return {**values, "groups": (), "n_groups": notation.parse_number("groups", groups[0])}
        implied["n_groups"] = len(groups)
    if kind == "contrast" and (data.between or (data.within and not values.get("group"))):
        implied["weights"] = data.weights
    elif kind == "contrast" and "weights" not in values:
        fix = "such as 1,-1,-1,1, or the factors that imply them: `between` or `within`."
        raise InputError(f"A contrast needs `weights`, {fix}", "weights")
    if kind in ("contrast", "two-sample-t") and data.adjust:
        implied["covariates"] = len(data.adjust)
    return {**implied, **values}


def _checked_effect(test: Test, effect: object) -> Effect:
    if effect is None:
        return None
    if isinstance(effect, str):
        check_effect(test, truth_of(test, effect)[1])
        return "prior"
    found = check_effect(test, effect)
    if is_design_prior(found):
        return cast(Prior, found)  # or a SciPy distribution, which no file can hold
    effects = np.asarray(found).ravel().tolist()
    return effects[0] if len(effects) == 1 else tuple(effects)


def _design_prior(effect: object, sd: float) -> Normal:
    if not isinstance(effect, float | int):
        raise InputError("`effect_sd` needs one number as `effect`, its mean.", "effect_sd")
    if not 1e-9 <= sd <= 1e9:
        raise InputError(f"`effect_sd` must be from 1e-9 to 1e9, got {sd:g}.", "effect_sd")
    return Normal(effect, sd)
