"""The tests by name, and their settings as the front ends and the design file see them.

A test's settings are its dataclass fields, with the prior spread out into a family and its
parameters. A new test needs a line in `TESTS` and nothing else.
"""

from collections.abc import Mapping
from dataclasses import Field, asdict, fields, replace
from importlib import import_module
from inspect import signature
from typing import Any

from stopwise.errors import InputError, choice
from stopwise.models.base import Test
from stopwise.notation import parse_prior, write
from stopwise.priors import Prior
from stopwise.settings.fields import Setting, of_field
from stopwise.settings.syntax import Text

TESTS = {
    "two-sample-t": "t.TwoSampleT",
    "paired-t": "t.PairedT",
    "one-sample-t": "t.OneSampleT",
    "z": "z.ZTest",
    "correlation": "correlation.Correlation",
    "binomial": "binomial.Binomial",
    "proportions": "proportions.TwoProportions",
    "regression": "regression.Regression",
    "anova": "anova.Anova",
}
"""Where each test is, within `stopwise.models`; a module is imported when its test is used."""

PRIOR_HELP = {
    "location": "The centre of the prior: the effect that H1 expects.",
    "scale": "The width of the prior. A wider prior expects larger effects.",
    "df": "The degrees of freedom of a Student t prior. Fewer give heavier tails.",
    "a": "The first shape of a beta prior: think of it as earlier successes.",
    "b": "The second shape of a beta prior: think of it as earlier failures.",
    "kappa": "The width of the prior on the correlation: 1 is uniform, less is narrower.",
}

TRUTH_SETTINGS = ("base_rate", "base_r2")
"""Settings that say how data arise, and leave the Bayes factor of given data alone."""


def find(name: str) -> type[Test]:
    """Return the class of the test called `name`."""
    module, _, attribute = TESTS[choice("test", name, TESTS)].partition(".")
    return getattr(import_module(f"stopwise.models.{module}"), attribute)


def own_settings(kind: Any) -> list[Setting]:
    """Return the fields of a class of tests or priors."""
    return [_setting(kind, field) for field in fields(kind) if field.init]


def all_settings(kind: type[Test]) -> list[Setting]:
    """Return the fields of a class of tests, then the parameters of every prior that it takes."""
    names = dict.fromkeys(field.name for family in kind.priors for field in fields(family))
    return own_settings(kind) + [Setting(name, PRIOR_HELP[name]) for name in names]


def statistics(kind: type[Test]) -> list[Setting]:
    """Return the summary statistics from which a test computes a Bayes factor."""
    optional = {k for k, p in signature(kind.log_bf).parameters.items() if p.default is not p.empty}
    return [Setting(k, text, required=k not in optional) for k, text in kind.statistics.items()]


def check_statistics(test: Test, given: Mapping[str, Any]) -> None:
    """Refuse statistics that `test.log_bf` does not take, and name any that are missing."""
    parameters = signature(test.log_bf).parameters.values()
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    known = statistics(type(test))
    _check(
        f"the {test.title}",
        {key: value for key, value in given.items() if key in test.statistics or not takes_any},
        [setting.name for setting in known],
        [setting.name for setting in known if setting.required],
    )


def _setting(kind: Any, field: "Field[Any]") -> Setting:
    if field.name != "prior":
        return replace(of_field(field), help=field.metadata.get("help") or PRIOR_HELP[field.name])
    families = {"choices": tuple(family.name for family in kind.priors), "key": "name"}
    return replace(of_field(field, Text()), metadata=families)


def build_test(name: str, /, **settings: Any) -> Test:
    """Build the test called `name`; what is not set keeps its default.

    >>> build_test("paired-t", prior="normal", scale=0.5).prior
    Normal(location=0.0, scale=0.5)
    """
    kind = find(name)
    own = {setting.name: setting for setting in own_settings(kind)}
    known = [setting.name for setting in all_settings(kind)]
    _check(f"the {kind.title}", settings, known, [k for k in own if own[k].required])
    arguments = {key: value for key, value in settings.items() if key in own}
    if "prior" in own:
        parameters = {key: value for key, value in settings.items() if key not in own}
        arguments["prior"] = _prior(kind, own["prior"].default, settings.get("prior"), parameters)
    return kind(**arguments)


def _prior(kind: type[Test], default: Prior, text: str | None, given: dict[str, Any]) -> Prior:
    family, inline = parse_prior("prior", default.name if text is None else text)
    choice("prior", family.name, [known.name for known in kind.priors])
    parameters = (asdict(default) if family is type(default) else {}) | inline | given
    own = own_settings(family)
    required = [setting.name for setting in own if setting.required]
    _check(f"the {family.name} prior", parameters, [setting.name for setting in own], required)
    return family(**parameters)


def _check(what: str, given: Mapping[str, Any], known: list[str], required: list[str]) -> None:
    for key in given:
        if key not in known:
            takes = ", ".join(f"`{name}`" for name in known)
            raise InputError(f"`{key}` does not apply to {what}, which takes {takes}.", key)
    for key in required:
        if key not in given:
            raise InputError(f"`{key}` is missing, and {what} needs it.", key)


def settings_of(test: Test) -> dict[str, Any]:
    """Return the settings from which `build_test` builds `test` again."""
    settings = {setting.name: getattr(test, setting.name) for setting in own_settings(type(test))}
    if prior := settings.pop("prior", None):
        settings |= {"prior": prior.name, **asdict(prior)}
    return settings


def holds(test: Test) -> bool:
    """Whether `test` is one of the catalog's, and not a user's model or subclass."""
    return test.name in TESTS and type(test).__module__.startswith("stopwise.models.")


def record(test: Test) -> dict[str, Any]:
    """Return the test as JSON output states it."""
    return {"test": {"name": test.name, **(settings_of(test) if holds(test) else {})}}


def notable_settings(test: Test) -> dict[str, str]:
    """Return the numbers that shape the test, other than those of its prior and hypothesis."""
    if not holds(test):
        return {}
    return {
        setting.name: f"{value:.6g}" if isinstance(value, float) else write(value)
        for setting in own_settings(type(test))
        if setting.name not in ("prior", "scale", "alternative", "null")
        and (value := getattr(test, setting.name))
        and (setting.name, value) != ("ratio", 1)
    }
