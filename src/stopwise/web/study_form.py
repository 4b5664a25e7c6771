"""The inputs that describe a study, derived from the catalog of tests, and their way back."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial

from stopwise import catalog, notation, settings
from stopwise.evidence.test import Test
from stopwise.files.design_file import HELP, RULE_KEYS, Study
from stopwise.models.base import Layout
from stopwise.planning.variations import usual_effects
from stopwise.priors import Prior
from stopwise.rule import Rule
from stopwise.views import words
from stopwise.web.fields import Field, identifier, within
from stopwise.web.tasks import Condition, State, all_of, doing, is_, task_of

_EXAMPLE_COUNT = 3
_EXAMPLE_N = 40
_LABELS = {
    "alternative": "Direction of H1",
    "null": "Value under H0",
    "ratio": "Ratio of group sizes",
    "df": "Degrees of freedom",
    "groups": "Number of groups",
    "base_r2": "R² of the covariates",
    "sigma": "Standard deviation",
    "student-t": "Student t",
    "two-sided": "Two-sided",
}
_MORE_HELP = {
    "alternative": "Choose one side only if you predicted it.",
    "prior": "Fix it before you see data. The default suits most studies; shift and narrow it "
    "if earlier work tells you the effect.",
}


def example_test(name: str) -> Test:
    """Return the test called `name` as the page opens on it."""
    required = [setting for setting in catalog.own_settings(catalog.find(name)) if setting.required]
    return catalog.build_test(name, **{setting.name: _EXAMPLE_COUNT for setting in required})


def has_layout(wanted: Callable[[Layout], bool]) -> Condition:
    """Return the condition that the chosen test takes data of a `wanted` layout."""
    return is_("test", *(name for name in catalog.TESTS if wanted(example_test(name).layout)))


def _label(name: str) -> str:
    return _LABELS.get(name) or words.capitalised(name.replace("_", " ").replace("-", " "))


def _is_asked(setting: catalog.Setting, state: State) -> bool:
    if setting.name in catalog.TRUTH_SETTINGS:
        return task_of(state) != "bf"
    # A file of data shows for itself how many groups or predictors it has.
    own_file = task_of(state) == "monitor" and state("monitor__source") == "file"
    return not (setting.required and own_file)


def _field(setting: catalog.Setting, example: float = _EXAMPLE_COUNT) -> Field:
    default = setting.default.name if isinstance(setting.default, Prior) else setting.default
    return Field(
        setting.name,
        _label(setting.name),
        f"{setting.help} {_MORE_HELP.get(setting.name, '')}".strip(),
        example=f"{example:g}" if setting.required else "",
        default="" if default is None else notation.write(default),
        choices={choice: _label(choice) for choice in setting.choices},
        kind="choice" if setting.choices else "text",
        half=setting.name != "prior",
    )


def _per_test(name: str) -> Iterator[Field]:
    kind, test = catalog.find(name), example_test(name)
    for setting in sorted(catalog.own_settings(kind), key=lambda setting: setting.name == "prior"):
        yield replace(_field(setting), when=partial(_is_asked, setting))
    for family in kind.priors:
        prior = test.prior  # type: ignore[attr-defined]
        defaults = asdict(prior) if type(prior) is family else {}
        parameters = [
            _field(replace(s, default=defaults.get(s.name, s.default)), usual_effects(test)[-1])
            for s in catalog.own_settings(family)
        ]
        yield from within(is_(identifier(name, "prior"), family.name), parameters, family.name)


def choice_of_test() -> Field:
    titles = {name: catalog.find(name).title for name in catalog.TESTS}
    choices = {k: t if t[1] == "-" else words.capitalised(t) for k, t in titles.items()}
    return Field("test", "Test", choices=choices, kind="choice", passed=False)


def hypotheses() -> Iterator[Field]:
    """Yield each test's settings and priors."""
    for name in catalog.TESTS:
        yield from within(is_("test", name), _per_test(name), name)


def rule() -> Iterator[Field]:
    """Yield the looks and the thresholds."""
    schedules = {"even": "At even steps", "listed": "At listed sample sizes, or once"}
    yield Field("schedule", "When do you look?", choices=schedules, kind="choice", passed=False)
    even = [
        Field("n_min", "First look", HELP["n_min"], "20", half=True),
        Field("n_max", "Last look", HELP["n_max"], "200", "none", half=True),
        Field("step", "Step", HELP["step"], "5", str(Rule.step)),
    ]
    yield from within(is_("schedule", "even"), even)
    text = "The sample size at each look, separated by commas. One number is a fixed n."
    yield Field("looks", "Looks", text, "50, 100, 200", when=is_("schedule", "listed"))
    yield Field("h1", "Threshold for H1", HELP["h1"], "10", str(Rule.h1), half=True)
    yield Field("h0", "Threshold for H0", HELP["h0"], "6", str(Rule.h0), half=True)


def effects() -> Iterator[Field]:
    """Yield each test's inputs for the truth, which are on the test's own scale."""
    for name in catalog.TESTS:
        test = example_test(name)
        usual = [f"{effect:.4g}" for effect in usual_effects(test)]
        scale = words.effect_label(test)
        prior = f"normal({usual[-1]}, 0.1)"
        several = (
            f"What if the real effect were this? Give one, a list, a range (start:stop:step) or a "
            f"design prior such as {prior}."
        )
        one = f"The effect that you expect, or a design prior such as {prior}."
        observed = "The effect that every sample is taken to show."
        fields = [
            *within(
                doing("design"),
                [Field("effect", f"True effect: {scale}", several, ", ".join(usual))],
                "design",
            ),
            *within(
                doing("plan", "sample-size"),
                [Field("effect", f"True effect: {scale}", one, usual[-1])],
                "plan",
            ),
            *within(
                doing("catch-up"),
                [Field("effect", f"Observed effect: {scale}", observed, usual[1])],
                "catch-up",
            ),
            Field(
                "smallest_effect",
                "Smallest effect of interest",
                f"{HELP['smallest_effect']} If empty, warnings use {usual[1]}.",
                when=doing("design", "plan", "monitor", "audit"),
            ),
        ]
        yield from within(is_("test", name), fields, name)


def labels() -> Iterator[Field]:
    """Yield the names that tie a hypothesis to the data."""
    text = f"{HELP['groups']} Separate them by commas. A one-sided test needs them."
    yield Field("groups", "Group names", text, when=has_layout(lambda layout: layout.groups > 1))
    text = f"{HELP['success']} Not needed for yes/no or 1/0."
    yield Field("success", "Success", text, when=has_layout(lambda layout: layout.binary))


def statistics() -> Iterator[Field]:
    """Yield each test's summary statistics."""
    for name in catalog.TESTS:
        test = example_test(name)
        observed = test.model.observed(usual_effects(test)[-1], _EXAMPLE_N)
        counts = getattr(test, "counts", ())
        fields = [
            Field(
                setting.name,
                words.statistic(setting.name).replace("_", " "),
                setting.help,
                f"{round(float(observed[setting.name]), 0 if setting.name in counts else 2):g}"
                if setting.required
                else "",
                half=True,
            )
            for setting in catalog.statistics(type(test))
        ]
        yield from within(all_of(doing("bf"), is_("test", name)), fields, identifier(name, "bf"))


def values_of(study: Study) -> dict[str, str]:
    """Return, by the id of each input, the values that make the form describe `study`."""
    name, texts = study.test.name, settings.texts_of(study)
    own = [setting.name for setting in catalog.own_settings(type(study.test))]
    values = {"test": name, identifier(name, "smallest_effect"): texts.get("smallest_effect", "")}
    for key, value in catalog.settings_of(study.test).items():
        scope = name if key in own else identifier(name, texts["prior"])
        values[identifier(scope, key)] = notation.write(value)
    values["groups"] = texts["groups"] if study.groups else ""
    values["success"] = texts.get("success", "")
    values["follow"] = "yes" if study.rule else "no"
    if study.rule:
        values["schedule"] = "listed" if study.rule.looks else "even"
        values |= {key: texts[key] for key in RULE_KEYS if key in texts}
    if study.effect is not None:
        tasks = ["design"] if isinstance(study.effect, tuple) else ["design", "plan"]
        values |= {identifier(name, task, "effect"): texts["effect"] for task in tasks}
    return values
