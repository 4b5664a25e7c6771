"""Simulated data for the page to open on."""

import numpy as np

from stopwise import bandit, notation
from stopwise.arrays import Array
from stopwise.files.design_file import Study
from stopwise.planning.variations import usual_effects
from stopwise.views.exports import as_csv
from stopwise.views.summary import Column, Table
from stopwise.web.fields import Texts

FILE_NAME = "simulated-example.csv"
_SIZE = 80
_PLAYERS = 12


def observations(study: Study) -> tuple[str, Texts]:
    """Return a CSV file drawn at a medium effect, and the options that name its columns."""
    test, layout = study.test, study.test.model.layout
    rng = np.random.default_rng(1)
    sizes = [int(size) for size in test.model.sizes(max(_SIZE, 2 * test.model.min_n))]
    arrival = np.concatenate([(np.arange(size) + 1) / size for size in sizes])
    group = np.repeat(np.arange(len(sizes)), sizes)[arrival.argsort(kind="stable")]
    values = test.model.draw(rng, np.array(usual_effects(test)[-1:]), group)[0].round(3)
    columns = {"outcome": values[:, -1]}
    options: Texts = {"value": "outcome"}
    if layout.binary:
        columns["outcome"] = np.where(values[:, -1], study.success or "yes", "no")
    if layout.kind == "predictors":
        names = [f"x{index}" for index in range(1, layout.columns)]
        columns |= dict(zip(names, values.T, strict=False))
        options = {"x": ",".join(names), "y": "outcome"}
    if layout.groups > 1:
        groups = study.groups or tuple(f"group {index + 1}" for index in range(layout.groups))
        columns["group"] = np.array(groups)[group]
        options |= {"group": "group", "groups": notation.write(groups)}
    return _csv(columns), options


def trials() -> tuple[str, Texts]:
    """Return a CSV file of two groups of bandit players who differ in how much they explore."""
    taus = np.concatenate([np.linspace(0.1, 0.3, _PLAYERS), np.linspace(0.25, 0.45, _PLAYERS)])
    columns = bandit.simulate(games=60, tau=taus, seed=1)
    columns["group"] = np.where(columns["subject"] <= _PLAYERS, "group 1", "group 2")
    return _csv(columns), {}


def _csv(columns: dict[str, Array]) -> str:
    return as_csv(Table("", [Column(name, name, values) for name, values in columns.items()]))
