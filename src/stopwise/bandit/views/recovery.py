"""A parameter recovery in words, tables and a plot."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.planning.recovery import ModelRecovery, Recovery
from stopwise.bandit.views import words as bandit
from stopwise.views import figures, words
from stopwise.views.summary import Column, Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_HEADINGS = {
    "r": "r",
    "r2": "R²",
    "bias": "bias",
    "rmse": "root mean squared error",
    "hpd_length": "95% HPD length",
    "hpd_covers_truth": "HPD covers truth",
}


def summarise(result: Recovery) -> Summary:
    facts, sentences = _facts(result), _sentences(result)
    return Summary(
        title=f"Parameter {'and model ' * bool(result.models)}recovery (simulated)",
        facts=list(facts.items()),
        sentences=sentences,
        tables=_tables(result),
        cautions=[bandit.outside_prior("values", name) for name in result.outside_prior],
        methods=(
            f"Recovery was checked with {words.software()} on {facts['People']}. The task has "
            f"{facts['Task']}. True values were {facts['Truth']}. The fitted agent is "
            f"{facts['Agent']}, and estimates are hierarchical posterior medians. The priors are "
            f"{facts['Priors']}. {' '.join(sentences)}"
        ),
        data=lambda: _data(result),
    )


def _facts(result: Recovery) -> dict[str, str]:
    drawn = [
        f"{k} from {p.usual[0]:g} to {p.usual[1]:g}" for k, p in result.truth.parameters.items()
    ]
    other = f"; people really follow {bandit.agent_name(result.truth)}"
    people = "people" if result.pool == 1 else f"pools of {result.pool:,} like people"
    return {
        "Task": bandit.describe_task(result.task),
        "Agent": f"{bandit.describe_agent(result.agent)} from "
        + bandit.LIKELIHOODS[result.likelihood],
        "Priors": bandit.describe_priors(result.agent),
        "Truth": f"uniform, for {words.listing(drawn)}"
        + (other if result.truth != result.agent else ""),
        "People": f"{result.n:,} simulated {people} with {bandit.count(result.games, 'game')} "
        f"each, seed {result.seed}",
    }


def _sentences(result: Recovery) -> list[str]:
    found = [f"{name} at r = {accuracy.r:.3f}" for name, accuracy in result.accuracy.items()]
    sentences = [f"Estimates follow the truth for {words.listing(found)}."]
    if result.poor:
        sentences.append(f"That is too weak to rank people by {words.listing(result.poor, 'or')}.")
    sentences += [
        f"This design cannot tell {first} from {second}: their errors correlate at "
        f"{result.trade_offs[first, second]:.2f}."
        for first, second in result.confused
    ]
    if result.trade_offs and not result.confused:
        sentences.append("No two parameters trade off strongly.")
    if models := result.models:
        worst = int(models.studies.diagonal().argmin())
        sentences.append(
            f"Studies of {models.sample} people pick the true agent in "
            f"{models.studies.diagonal().mean():.0%} of {models.count * len(models.agents)} cases, "
            f"and single people in {models.people.diagonal().mean():.0%}."
        )
        if models.studies[worst, worst] < 1:
            sentences.append(
                f"The agent with {words.listing(list(models.agents[worst].parameters))} is taken "
                f"for another in {1 - models.studies[worst, worst]:.0%} of its studies."
            )
    return sentences


def _model_tables(models: ModelRecovery) -> list[Table]:
    names = [f"{k}: {bandit.short_name(agent)}" for k, agent in enumerate(models.agents, 1)]
    units = {
        f"{models.count} studies of {models.sample} people": models.studies,
        "single people": models.people,
    }
    return [
        Table(
            f"Model recovery: the share of {unit} that each agent explains best",
            [
                Column("true", "true agent", names),
                *(
                    Column(f"agent_{k}", f"agent {k}", x, bandit.FIXED)
                    for k, x in enumerate(shares.T, 1)
                ),
            ],
        )
        for unit, shares in units.items()
    ]


def _tables(result: Recovery) -> list[Table]:
    rows = [asdict(accuracy) for accuracy in result.accuracy.values()]
    columns = [
        Column(k, title, [row[k] for row in rows], bandit.FIXED) for k, title in _HEADINGS.items()
    ]
    names = Column("parameter", "parameter", list(result.accuracy))
    tables = [Table("Posterior medians against the truth", [names, *columns])]
    if result.confusion.size > 1:
        estimates = zip(result.estimates, result.confusion.T, strict=True)
        columns = [Column(name, name, values, bandit.FIXED) for name, values in estimates]
        names = Column("true", "true value of", list(result.true))
        tables.append(Table("Correlation of each true value with each estimate", [names, *columns]))
    if result.trade_offs:
        pairs = Column("pair", "parameters", [words.listing(pair) for pair in result.trade_offs])
        sizes = Column("r", "rank correlation", list(result.trade_offs.values()), bandit.FIXED)
        tables.append(Table("Trade-offs between the errors of unshrunk estimates", [pairs, sizes]))
    return tables + (_model_tables(result.models) if result.models else [])


def _data(result: Recovery) -> dict[str, Any]:
    return {
        "task": asdict(result.task),
        "agent": bandit.agent_data(result.agent),
        "truth": bandit.agent_data(result.truth),
        **{key: getattr(result, key) for key in ("likelihood", "n", "games", "pool", "seed")},
        "parameters": {name: asdict(accuracy) for name, accuracy in result.accuracy.items()},
        "confusion": {
            name: dict(zip(result.estimates, row, strict=True))
            for name, row in zip(result.true, result.confusion, strict=True)
        },
        "trade_offs": [{"parameters": pair, "r": r} for pair, r in result.trade_offs.items()],
        "confused": result.confused,
        "model_recovery": result.models
        and vars(result.models) | {"agents": [*map(bandit.agent_data, result.models.agents)]},
        "true": result.true,
        "estimates": {name: asdict(estimate) for name, estimate in result.estimates.items()},
    }


def draw(result: Recovery, figure: "Figure") -> Any:
    plots = [partial(scatter, result, name) for name in result.accuracy]
    plots += [
        partial(x, result)
        for x in ([_confusion, _trade_off] if result.trade_offs else [_precision])
    ]
    plots += [partial(_models, result.models)] if result.models else []
    panels = figures.panels(figure, len(plots))
    for plot, axes in zip(plots, panels, strict=True):
        plot(axes)
    return panels


def scatter(result: Recovery, name: str, axes: "Axes") -> None:
    """Draw one parameter's estimates and intervals against the truth."""
    true, estimate, label = result.true[name], result.estimates[name], figures.literal(name)
    axes.vlines(true, estimate.lower, estimate.upper, color=figures.H1, alpha=0.12, lw=0.8)
    axes.plot(true, estimate.median, "o", ms=3, color=figures.H1, alpha=0.7)
    axes.axline((true.mean(), true.mean()), slope=1, color=figures.INK, lw=1, ls="--")
    axes.locator_params("x", nbins=6)
    axes.set(xlabel=f"true {label}", ylabel="posterior median and 95% HPD")
    axes.set_title(f"{label}: R² = {result.accuracy[name].r2:.3f}")


def _precision(result: Recovery, axes: "Axes") -> None:
    (name,) = result.accuracy
    estimate = result.estimates[name]
    axes.plot(result.true[name], estimate.upper - estimate.lower, "o", ms=3, alpha=0.7)
    axes.set(xlabel=f"true {figures.literal(name)}", ylabel="length of the 95% HPD", ylim=(0, None))
    axes.set_title("Where the task is informative")


def _matrix(values: Array, rows: Sequence[str], columns: Sequence[str], axes: "Axes") -> None:
    axes.imshow(values, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    for (row, column), r in np.ndenumerate(values):
        colour = "white" if abs(r) > 0.6 else figures.INK
        axes.text(column, row, f"{r:.2f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(columns)), [figures.literal(x).replace(", ", "\n") for x in columns])
    axes.set_yticks(range(len(rows)), [figures.literal(x).replace(", ", "\n") for x in rows])
    axes.tick_params(labelsize=8)
    axes.grid(False)


def _confusion(result: Recovery, axes: "Axes") -> None:
    _matrix(result.confusion, list(result.true), list(result.estimates), axes)
    axes.set(xlabel="estimated", ylabel="true")
    axes.set_title("Correlations")


def _models(models: ModelRecovery, axes: "Axes") -> None:
    names = list(map(bandit.short_name, models.agents))
    _matrix(models.studies, names, names, axes)
    axes.set(xlabel="best agent", ylabel="true agent")
    axes.set_title(f"Model recovery in studies of {models.sample}")


def _trade_off(result: Recovery, axes: "Axes") -> None:
    pair = max(result.trade_offs, key=lambda names: abs(result.trade_offs[names]))
    axes.plot(*(result.errors[name] for name in pair), "o", ms=3, color=figures.H0, alpha=0.7)
    first, second = map(figures.literal, pair)
    axes.set(xlabel=f"error in {first}", ylabel=f"error in {second}")
    axes.set_title(f"Strongest trade-off ({result.trade_offs[pair]:.2f} before shrinkage)")
