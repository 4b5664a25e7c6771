"""The inputs of the Bandit view, explained by the help of the commands' own options."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from stopwise.bandit.behaviour.agents import PARAMETERS
from stopwise.web import data_form
from stopwise.web.fields import Field, Section, of_command, options, within
from stopwise.web.tasks import doing, is_

DESIGN, RECOVER, FIT = "bandit design", "bandit recover", "bandit fit"
TERMS = (
    "People choose between options (arms) and learn from what they get; a learning model (the "
    "agent) describes how. H1 says that two groups differ in one of its parameters, H0 that they "
    "do not. BF10 is how many times likelier the data are under H1; BF01 is the reverse."
)
_MEANINGS = {
    "tau": "Random exploration (tau)",
    "learning_rate": "Learning rate",
    "bonus": "Directed exploration (bonus)",
    "perseveration": "Perseveration",
}


def _design() -> Iterator[Field]:
    kinds = {"fixed": "At a fixed size", "sequential": "When the evidence is compelling"}
    kind = Field("kind", "When does the study end?", choices=kinds, kind="choice", passed=False)
    yield from within(doing(DESIGN), [kind], DESIGN)
    yield from within(
        is_("bandit_design__kind", "fixed"), options(DESIGN, n=("People per group", "10:60:10"))
    )
    yield from within(
        is_("bandit_design__kind", "sequential"),
        options(DESIGN, n_min=("First look", "10"), n_max=("Last look", "60"), step=("Step", "10")),
    )
    yield from options(
        DESIGN,
        games="Games",
        delta=("True differences", "0, 0.2"),
        sd="Spread of people",
        baseline="Baseline",
        h1="Threshold for H1",
        h0="Threshold for H0",
        studies=("Simulated studies", "100"),
        seed=("Seed", "1"),
    )
    yield from options(
        RECOVER, n="People", games="Games", pool="People per estimate", seed=("Seed", "1")
    )


def _columns() -> Iterator[Field]:
    column: dict[str, Any] = {"kind": "column", "half": True, "default": "", "guessed": True}
    for name in ("subject", "choice", "outcome"):
        yield of_command(FIT, name, name.capitalize(), **column)
    yield of_command(FIT, "losses", "Losses", kind="flag", default="", half=True)
    for name in ("trial", "game", "forced", "group"):
        yield of_command(FIT, name, name.capitalize(), choices={"none": "(none)"}, **column)
    yield of_command(FIT, "groups", "Group names", half=True)
    yield of_command(FIT, "arms", "Valid choices")


def _analysis() -> Iterator[Field]:
    parameters = {name: _MEANINGS[name] for name in PARAMETERS}
    text = "The parameter in which the groups may differ."
    compare = Field("compare", "Compare", text, default="tau", choices=parameters, kind="choice")
    yield from within(doing(DESIGN, FIT), [compare], "bandit")
    analyses = {"hierarchical": "People differ (hierarchical)", "pooled": "All are alike (pooled)"}
    text = "Pooling mistakes differences between people for a difference between the groups."
    analysis = of_command(DESIGN, "analysis", "Within a group", help=text, choices=analyses)
    yield from within(doing(DESIGN, FIT), [analysis], DESIGN)
    fitted = {"trials": "Every choice", "counts": "Each game's count of outcomes"}
    text = "Counts keep less of the information, so they need more people."
    likelihood = of_command(DESIGN, "likelihood", "What is fitted", help=text, choices=fitted)
    yield from within(doing(DESIGN, RECOVER), [likelihood], DESIGN)
    yield from (replace(one, default="") for one in options(DESIGN, free="Also estimate"))
    yield from options(RECOVER, free="Estimate")
    text = "Each agent's free parameters, with semicolons between agents: tau; tau, learning_rate"
    agents = Field("free", "Agents to compare", text, default="four agents", kind="several")
    yield from within(doing(FIT), [agents], FIT)


def sections() -> list[Section]:
    targets = options(
        DESIGN,
        power="Power",
        length="Interval length",
        participant_cost="Cost of a person",
        game_cost="Cost of a game",
        assurance="Assurance",
    )
    task = options(
        DESIGN,
        RECOVER,
        probabilities="Probabilities",
        arms="Arms",
        outcome="Outcome",
        forced="Forced trials",
        horizons="Horizons",
    )
    labels = {name: name.replace("_", " ").capitalize() for name in PARAMETERS}
    agent = options(DESIGN, RECOVER, FIT, **labels, start="Starting value", ranges="Prior ranges")
    truth = options(DESIGN, RECOVER, truth="Another true agent")
    return [
        Section("Study", [*_design()]),
        *data_form.sections(FIT, _columns()),
        Section("Analysis", [*_analysis()]),
        Section("Targets and costs", [*targets], folded=True),
        Section("The game", [*task], folded=True),
        Section("The agent", [*agent, *truth], folded=True),
    ]
