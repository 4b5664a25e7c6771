"""The tests by name, and their settings as the front ends and the design file see them.

A test's settings are its dataclass fields, with the prior spread out into a family and its
parameters. A new test needs a line in `TESTS` and nothing else.
"""

from dataclasses import Field, asdict, fields, replace
from importlib import import_module
from inspect import signature
from typing import Any

from stopwise.errors import check_keywords, choice
from stopwise.evidence.effect import EffectTest
from stopwise.evidence.test import Test
from stopwise.evidence.units import ConvertedInterval
from stopwise.evidence.variants import RAW_EFFECTS
from stopwise.notation import parse_prior, write
from stopwise.priors import ParametricPrior
from stopwise.settings.fields import Setting, of_field
from stopwise.settings.syntax import Text

TESTS = {
    "two-sample-t": "groups.TwoSampleT",
    "paired-t": "means.PairedT",
    "one-sample-t": "means.OneSampleT",
    "contrast": "groups.Contrast",
    "z": "means.ZTest",
    "correlation": "correlation.Correlation",
    "binomial": "binomial.Binomial",
    "proportions": "proportions.TwoProportions",
    "poisson": "poisson.PoissonRate",
    "regression": "linear.Regression",
    "anova": "linear.Anova",
}
"""Where each test is, within `stopwise.evidence`; a module is imported when its test is used."""

_NEED_THE_PRIOR = ("prior", "null_interval", "null_difference", "original")
_OF_HYPOTHESES = (*_NEED_THE_PRIOR, "scale", "alternative", "null", "weights")


def find(name: str) -> type[Test]:
    """Return the class of the test called `name`."""
    module, _, attribute = TESTS[choice("test", name, TESTS)].partition(".")
    return getattr(import_module(f"stopwise.evidence.{module}"), attribute)


def own_settings(kind: type[Test | ParametricPrior]) -> list[Setting]:
    """Return the fields of a class of tests or priors."""
    return [_setting(kind, field) for field in fields(kind) if field.init]  # type: ignore[arg-type]


def all_settings(kind: type[Test]) -> list[Setting]:
    """Return the fields of a class of tests, then the parameters of every prior that it takes."""
    helps = {one.name: one.help for family in kind.priors for one in own_settings(family)}
    return own_settings(kind) + [Setting(name, text) for name, text in helps.items()]


def statistics(kind: type[Test]) -> list[Setting]:
    """Return the summary statistics from which a test computes a Bayes factor."""
    optional = {k for k, p in signature(kind.log_bf).parameters.items() if p.default is not p.empty}
    return [Setting(k, text, required=k not in optional) for k, text in kind.statistics.items()]


def _setting(kind: type[Test | ParametricPrior], field: "Field[object]") -> Setting:
    if not issubclass(kind, Test) or field.name != "prior":
        return of_field(field)
    families = {"choices": tuple(family.name for family in kind.priors), "key": "name"}
    usual = {"automatic": kind.priors[0].name}  # if the default follows other settings
    return replace(of_field(field), syntax=Text(), metadata=families | usual)


def build_test(name: str, /, **settings: Any) -> Test:
    """Build the test called `name`; what is not set keeps its default.

    >>> build_test("paired-t", prior="normal", scale=0.5).prior
    Normal(location=0.0, scale=0.5)
    """
    kind = find(name)
    own = {setting.name: setting for setting in own_settings(kind)}
    known = [setting.name for setting in all_settings(kind)]
    check_keywords(f"the {kind.title}", settings, known, [k for k in own if own[k].required])
    arguments = {key: value for key, value in settings.items() if key in own}
    if issubclass(kind, EffectTest):
        parameters = {key: value for key, value in settings.items() if key not in own}
        plain = kind(**{key: x for key, x in arguments.items() if key not in _NEED_THE_PRIOR})
        arguments["prior"] = _prior(plain, arguments.get("prior"), parameters)
    return kind(**arguments)


def _prior(plain: EffectTest, text: str | None, given: dict[str, float]) -> ParametricPrior:
    """Return the prior that `text` names. Parameters not `given` are those of `plain`'s default."""
    default = plain.default_prior
    family, inline = parse_prior("prior", default.name if text is None else text)
    choice("prior", family.name, [known.name for known in plain.priors])
    parameters = (asdict(default) if family is type(default) else {}) | inline | given
    own = own_settings(family)
    required = [setting.name for setting in own if setting.required]
    check_keywords(
        f"the {family.name} prior", parameters, [setting.name for setting in own], required
    )
    return family(**parameters)


def settings_of(test: Test) -> dict[str, Any]:
    """Return the settings from which `build_test` builds `test` again."""
    settings = {setting.name: getattr(test, setting.name) for setting in own_settings(type(test))}
    if isinstance(settings.get("null_interval"), ConvertedInterval):
        settings["null_interval"] = None
    if isinstance(test, EffectTest) and isinstance(prior := test.stated_prior, ParametricPrior):
        del settings["prior"]
        settings |= {"prior": prior.name, **asdict(prior)}
    return settings


def holds(test: Test) -> bool:
    """Whether `test` is one of the catalog's, and has no model or prior of the user's."""
    if test.name not in TESTS:
        return False
    named_prior = not test.priors or isinstance(getattr(test, "stated_prior", None), test.priors)
    return type(test) is find(test.name) and named_prior


def has_default_prior(test: Test) -> bool:
    """Whether `test` has the prior that it would get if none were stated."""
    return isinstance(test, EffectTest) and test.stated_prior == test.default_prior


def record(test: Test) -> dict[str, Any]:
    """Return the test as JSON output states it."""
    settings = settings_of(test) if holds(test) else {}
    plain = {key: write(x) if isinstance(x, ParametricPrior) else x for key, x in settings.items()}
    return {"test": {"name": test.name, **plain}}


def notable_settings(test: Test) -> dict[str, str]:
    """Return the numbers that shape the test, other than those of its prior and hypothesis."""
    if not holds(test):
        return {}
    return {
        setting.name: f"{value:.6g}" if isinstance(value, float) else write(value)
        for setting in own_settings(type(test))
        if setting.name not in (*_OF_HYPOTHESES, *RAW_EFFECTS)
        and (value := getattr(test, setting.name))
        and (value != setting.default or setting.name == "base_rate")
    }
