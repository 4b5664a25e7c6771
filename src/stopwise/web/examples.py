"""What the page opens on: settings for each question, and simulated data."""

import numpy as np

from stopwise import bandit, catalog, commands, notation
from stopwise.engines.truth import usual_effects
from stopwise.evidence.effect import EffectTest
from stopwise.evidence.test import Test
from stopwise.models.base import SufficientModel
from stopwise.settings.fields import Texts
from stopwise.study.design import Design
from stopwise.study.study import Study, test_from_values
from stopwise.views.exports import as_csv

FILE_NAME = "simulated-example.csv"
_REQUIRED = {
    "n_groups": "3",
    "predictors": "2",
    "weights": "1, -1, -1, 1",
    "hypothesis": "speed=paired-t\nmood=paired-t",
}
_RULE = {"n_min": "20", "n_max": "200", "step": "10", "h1": "10", "h0": "6"}
_OWN = {"plan": {"step": _RULE["step"]}, "calibrate": {"studies": "5000", "seed": "1"}}
_PLANNING = ("design", "plan", "sample-size")
_RATES = {"base_rate": "0.3", "treatment_rate": "0.45", "effect": ""}
_SIZE = 80
_PLAYERS = 12


def has_two_arms(test: Test) -> bool:
    """Whether the test compares a treatment with a control, in a direction."""
    return test.model.layout.groups == 2 and isinstance(test, EffectTest)


def required(kind: str) -> dict[str, str]:
    """Return texts for the settings of a test that have no default."""
    settings = Study.sections(kind).get("test", ())
    return {
        one.name: _REQUIRED.get(one.name, "1")
        for one in settings
        if one.required or one.name == "weights"
    }


def test(kind: str) -> Test:
    """Return the test called `kind` as the page opens on it."""
    settings = Study.settings(kind)
    values = {k: settings[k].syntax.read(k, [text]) for k, text in required(kind).items()}
    return test_from_values(kind, values)


def texts(command: str, kind: str, test: Test | None) -> dict[str, str]:
    """Return what the inputs of a question hold until the visitor types in them."""
    found = required(kind) | _OWN.get(command, {})
    if "rule" in commands.find(command).uses:
        found |= _RULE
    if test is None:  # several hypotheses
        return found | ({"effect": "speed=0.5, mood=0.6"} if command in _PLANNING else {})
    effects = usual_effects(test)
    if command in _PLANNING:
        found["effect"] = ", ".join(f"{x:.4g}" for x in effects[0 if command == "design" else -1 :])
        found |= _RATES if hasattr(test, "treatment_rate") else {}
    if command == "bf":
        found |= _statistics(test, effects[-1], 40)
    if command == "adjusted-estimate":
        found |= _statistics(test, test.small_effect or 0, int(_RULE["n_max"]))
    return found


def _statistics(test: Test, effect: float, n: int) -> dict[str, str]:
    """Return the rounded statistics of a sample that shows `effect`."""
    assert isinstance(test.model, SufficientModel)
    observed, counts = test.model.observed(effect, n), test.model.counts
    return {
        one.name: f"{round(float(observed[one.name]), 0 if one.name in counts else 2):g}"
        for one in catalog.statistics(type(test))
        if one.required
    }


def data(study: Design) -> tuple[str, Texts]:
    """Return a CSV file for `study`, and the options that name its columns."""
    return _observations(study) if isinstance(study, Study) else _trials()


def _observations(study: Study) -> tuple[str, Texts]:
    """Draw the data at a medium effect."""
    model, layout = study.test.model, study.test.model.layout
    sizes = [int(size) for size in model.sizes(max(_SIZE, 2 * model.min_n))]
    arrival = np.concatenate([(np.arange(size) + 1) / size for size in sizes])
    group = np.repeat(np.arange(len(sizes)), sizes)[arrival.argsort(kind="stable")]
    effect = np.array(usual_effects(study.test)[-1:])
    values = model.draw(np.random.default_rng(1), effect, group)[0].round(3)
    others = [f"x{index}" for index in range(1, layout.columns)]
    columns = dict(zip([*others, "outcome"], values.T, strict=True))
    options = {"value": "outcome", "adjust": ",".join(others)}
    if layout.binary:
        columns["outcome"] = np.where(values[:, -1], study.success or "yes", "no")
    if layout.kind == "predictors" and layout.groups == 1:
        options = {"x": ",".join(others), "y": "outcome"}
    if layout.groups > 1:
        usual = tuple(f"group {index + 1}" for index in range(layout.groups))
        if study.groups is None and has_two_arms(study.test):
            options |= {"treatment": "treatment", "control": "control"}
            usual = study.amended(treatment="treatment", control="control").groups or usual
        elif study.groups is None:
            options["groups"] = notation.write(usual)
        columns["group"] = np.array(study.groups or usual)[group]
        options["group"] = "group"
    return as_csv(columns), {name: [text] for name, text in options.items() if text}


def _trials() -> tuple[str, Texts]:
    """Draw two groups of bandit players who differ in how much they explore."""
    taus = np.concatenate([np.linspace(0.1, 0.3, _PLAYERS), np.linspace(0.25, 0.45, _PLAYERS)])
    columns = bandit.simulate(games=60, tau=taus, seed=1)
    columns["group"] = np.where(columns["subject"] <= _PLAYERS, "group 1", "group 2")
    return as_csv(columns), {}
