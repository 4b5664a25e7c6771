"""A parameter recovery in words, tables and a plot."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple
from functools import partial

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.planning.recovery import Recovery
from stopwise.bandit.views import words as bandit
from stopwise.bandit.views.words import fixed
from stopwise.views import figures, words
from stopwise.views.figures import Axes, Figure
from stopwise.views.summary import Column, Json, Summary, Table, pick

_HEADINGS = {
    "r": "r",
    "r2": "R²",
    "bias": "bias",
    "rmse": "root mean squared error",
    "hpd_length": "95% HPD length",
    "hpd_covers_truth": "HPD covers truth",
}


def summarise(result: Recovery) -> Summary:
    agent, truth, sentences = result.agent, result.truth, list(_sentences(result))
    drawn = [f"{k} from {p.usual[0]:g} to {p.usual[1]:g}" for k, p in truth.parameters.items()]
    other = f"; people really follow {bandit.agent_name(truth)}" * (truth != agent)
    people = "people" if result.pool == 1 else f"pools of {result.pool:,} like people"
    games = words.counted(result.games, "game")
    likelihood = bandit.LIKELIHOOD_WORDS[result.likelihood]
    facts = {
        "Task": bandit.describe_task(result.task),
        "Agent": f"{bandit.describe_agent(agent)} from {likelihood}",
        "Priors": bandit.describe_priors(agent),
        "Truth": f"uniform, for {words.listing(drawn)}{other}",
        "People": f"{result.n:,} simulated {people} with {games} each, seed {result.seed}",
    }
    return Summary(
        f"Parameter {'and model ' * bool(result.models)}recovery (simulated)",
        list(facts.items()),
        sentences,
        list(_tables(result)),
        [bandit.outside_prior("values", name) for name in result.outside_prior],
        f"Recovery was checked with {words.software()} on {facts['People']}. The task has "
        f"{facts['Task']}. True values were {facts['Truth']}. The fitted agent is "
        f"{facts['Agent']}, and estimates are hierarchical posterior medians. The priors are "
        f"{facts['Priors']}. {' '.join(sentences)}",
        lambda: _data(result),
    )


def _sentences(result: Recovery) -> Iterator[str]:
    found = [f"{name} at r = {accuracy.r:.3f}" for name, accuracy in result.accuracy.items()]
    yield f"Estimates follow the truth for {words.listing(found)}."
    if result.poor:
        yield f"That is too weak to rank people by {words.listing(result.poor, 'or')}."
    for first, second in result.confused:
        r = result.trade_offs[first, second]
        yield f"This design cannot tell {first} from {second}: their errors correlate at {r:.2f}."
    if result.trade_offs and not result.confused:
        yield "No two parameters trade off strongly."
    if models := result.models:
        right, alone = models.studies.diagonal(), models.people.diagonal()
        yield (
            f"Studies of {models.sample} people pick the true agent in {right.mean():.0%} of "
            f"{models.count * right.size} cases, and single people in {alone.mean():.0%}."
        )
        if missed := 1 - right.min():
            worst = words.listing(list(models.agents[int(right.argmin())].parameters))
            yield f"The agent with {worst} is taken for another in {missed:.0%} of its studies."


def _tables(result: Recovery) -> Iterator[Table]:
    values = np.array(list(map(astuple, result.accuracy.values()))).T
    names = Column("parameter", "parameter", list(result.accuracy))
    columns = map(fixed, _HEADINGS, _HEADINGS.values(), values)
    yield Table("Posterior medians against the truth", [names, *columns])
    if result.confusion.size > 1:
        names = Column("true", "true value of", list(result.true))
        columns = map(fixed, result.estimates, result.estimates, result.confusion.T)
        yield Table("Correlation of each true value with each estimate", [names, *columns])
    if result.trade_offs:
        pairs = Column("pair", "parameters", [words.listing(pair) for pair in result.trade_offs])
        sizes = fixed("r", "rank correlation", list(result.trade_offs.values()))
        yield Table("Trade-offs between the errors of unshrunk estimates", [pairs, sizes])
    if models := result.models:
        agents = [f"{k}: {bandit.short_name(agent)}" for k, agent in enumerate(models.agents, 1)]
        studies = f"{words.counted(models.count, 'study', 'studies')} of {models.sample} people"
        for unit, shares in (studies, models.studies), ("single people", models.people):
            best = [fixed(f"agent_{k}", f"agent {k}", x) for k, x in enumerate(shares.T, 1)]
            caption = f"Model recovery: the share of {unit} that each agent explains best"
            yield Table(caption, [Column("true", "true agent", agents), *best])


def _data(result: Recovery) -> Json:
    confusion = [dict(zip(result.estimates, row, strict=True)) for row in result.confusion]
    models = result.models and {
        "agents": list(map(bandit.agent_data, result.models.agents)),
        **pick(result.models, "people", "studies", "sample", "count"),
    }
    return bandit.simulated_data(result.task, result.agent, result.truth) | {
        **pick(result, "likelihood", "n", "games", "pool", "seed"),
        "parameters": {name: asdict(accuracy) for name, accuracy in result.accuracy.items()},
        "confusion": dict(zip(result.true, confusion, strict=True)),
        "trade_offs": [{"parameters": pair, "r": r} for pair, r in result.trade_offs.items()],
        "confused": result.confused,
        "model_recovery": models,
        "true": result.true,
        "estimates": {name: asdict(estimate) for name, estimate in result.estimates.items()},
    }


def draw(result: Recovery, figure: Figure) -> Array:
    each = [partial(scatter, name=name) for name in result.accuracy]
    rest = [_confusion, _trade_off] if result.trade_offs else [_precision]
    return figures.draw_each(figure, result, [*each, *rest, *[_models] * bool(result.models)])


def scatter(result: Recovery, axes: Axes, name: str) -> None:
    """Draw one parameter's estimates and intervals against the truth."""
    true, estimate, label = result.true[name], result.estimates[name], figures.literal(name)
    axes.vlines(true, estimate.lower, estimate.upper, color=figures.H1_COLOUR, alpha=0.12, lw=0.8)
    axes.plot(true, estimate.median, "o", ms=3, color=figures.H1_COLOUR, alpha=0.7)
    axes.axline((true.mean(), true.mean()), slope=1, color=figures.INK, lw=1, ls="--")
    axes.locator_params("x", nbins=6)
    axes.set(xlabel=f"true {label}", ylabel="posterior median and 95% HPD")
    axes.set_title(f"{label}: R² = {result.accuracy[name].r2:.3f}")


def _precision(result: Recovery, axes: Axes) -> None:
    (name,) = result.accuracy
    estimate = result.estimates[name]
    axes.plot(result.true[name], estimate.upper - estimate.lower, "o", ms=3, alpha=0.7)
    axes.set(xlabel=f"true {figures.literal(name)}", ylabel="length of the 95% HPD", ylim=(0, None))
    axes.set_title("Where the task is informative")


def _matrix(values: Array, rows: Sequence[str], columns: Sequence[str], axes: Axes) -> None:
    axes.imshow(values, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    for (row, column), r in np.ndenumerate(values):
        colour = "white" if abs(r) > 0.6 else figures.INK
        axes.text(column, row, f"{r:.2f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(columns)), [figures.literal(x).replace(", ", "\n") for x in columns])
    axes.set_yticks(range(len(rows)), [figures.literal(x).replace(", ", "\n") for x in rows])
    axes.tick_params(labelsize=8)
    axes.grid(False)


def _confusion(result: Recovery, axes: Axes) -> None:
    _matrix(result.confusion, list(result.true), list(result.estimates), axes)
    axes.set(xlabel="estimated", ylabel="true")
    axes.set_title("Correlations")


def _models(result: Recovery, axes: Axes) -> None:
    models = result.models
    assert models is not None
    names = list(map(bandit.short_name, models.agents))
    _matrix(models.studies, names, names, axes)
    axes.set(xlabel="best agent", ylabel="true agent")
    axes.set_title(f"Model recovery in studies of {models.sample}")


def _trade_off(result: Recovery, axes: Axes) -> None:
    pair = max(result.trade_offs, key=lambda names: abs(result.trade_offs[names]))
    axes.plot(
        *(result.errors[name] for name in pair), "o", ms=3, color=figures.H0_COLOUR, alpha=0.7
    )
    first, second = map(figures.literal, pair)
    axes.set(xlabel=f"error in {first}", ylabel=f"error in {second}")
    axes.set_title(f"Strongest trade-off ({result.trade_offs[pair]:.2f} before shrinkage)")
