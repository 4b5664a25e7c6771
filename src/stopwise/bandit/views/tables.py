"""The tables of a bandit design analysis."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.planning.result import BanditDesign, Choice
from stopwise.bandit.views import words as bandit
from stopwise.views import words
from stopwise.views.summary import Column, Table

CATEGORIES = [
    *(f"{strength} for H0" for strength in words.STRENGTHS.values()),
    *(f"{strength} for H1" for strength in reversed(words.STRENGTHS.values())),
]
MOST_ROWS = 30
_SHORT = "{:g}".format


def every(result: BanditDesign) -> list[Table]:
    found = columns(result)
    tables = [_evidence(result, found), _estimation(result, found)]
    if result.n.size * result.games.size > 1:
        tables.append(_smallest(result))
    tables += [_by_band(result, drawn) for drawn in result.drawn]
    return [*tables, _categories(result), _by_prior(result)]


def design_name(result: BanditDesign, choice: Choice) -> str:
    limit = "up to " if result.sequential else ""
    return f"{limit}{choice.n:,} people per group × {bandit.count(choice.games, 'game')}"


def indices(result: BanditDesign) -> list[tuple[int, ...]]:
    """Return each row's place on the axes (n, games, delta). Rows run through n fastest."""
    return [
        index[::-1] for index in np.ndindex(result.delta.size, result.games.size, result.n.size)
    ]


def columns(result: BanditDesign) -> dict[str, Array]:
    """Return everything that is one number for each design."""
    n, games, delta = np.meshgrid(result.n, result.games, result.delta, indexing="ij")
    found = {"n": n, "games": games, "delta": delta, "error": np.reshape(result.error, n.shape)}
    for name, measure in result.measures.items():
        if measure.value.ndim == 3:
            found |= {name: measure.value, f"{name}_error": measure.error}
    if result.costs is not None:
        found["cost"] = result.costs
    return {name: values.T.ravel() for name, values in found.items()}


def smallest(result: BanditDesign) -> dict[str, list[Any]]:
    """Return the smallest n by each criterion, for each delta and number of games."""
    cells = list(itertools.product(range(result.delta.size), range(result.games.size)))
    found = {
        "delta": [result.delta[k] for k, _ in cells],
        "games": [result.games[j] for _, j in cells],
    }
    for criterion in result.meets:
        sizes = result.smallest_n(criterion).T.ravel()
        found[criterion] = [None if np.isnan(n) else int(n) for n in sizes]
    if result.costs is not None:
        at = result.meets["power"].argmax(axis=0)
        costs = [result.costs[at[j, k], j, k] for k, j in cells]
        found["cost"] = [n and cost for n, cost in zip(found["power"], costs, strict=True)]
    return found


def _shown(sizes: list[int], focus: tuple[int, ...]) -> list[int]:
    """Thin each axis until the rows fit on a screen, keeping the design in focus."""
    counts = list(sizes)
    while True:
        kept = [words.spaced(*args) for args in zip(sizes, counts, np.c_[list(focus)], strict=True)]
        if np.prod([len(axis) for axis in kept]) <= MOST_ROWS:
            return [int(np.ravel_multi_index(at, sizes)) for at in itertools.product(*kept)]
        counts[int(np.argmax(counts))] -= 1


def _designs(
    result: BanditDesign, caption: str, found: dict[str, Array], rest: list[Column]
) -> Table:
    keys = [
        Column("delta", "delta", found["delta"], _SHORT),
        Column("games", "games", found["games"]),
        Column("n", "n_max" if result.sequential else "n per group", found["n"]),
    ]
    sizes = [result.delta.size, result.games.size, result.n.size]
    return Table(caption, [*keys, *rest], _shown(sizes, result.focus.index[::-1]))


def _evidence(result: BanditDesign, found: dict[str, Array]) -> Table:
    def share(p: float) -> str:
        return words.probability(p, found["error"] / 10)

    headings = {"p_h1": "P(H1)", "p_h0": "P(H0)", "p_inconclusive": "P(inconclusive)"}
    rest = [Column(key, heading, found[key], share) for key, heading in headings.items()]
    rest.append(Column("error", "standard error", found["error"], share))
    if result.sequential:
        rest.append(Column("expected_n", "mean n", found["expected_n"], "{:.1f}".format))
    if "cost" in found:
        rest.append(Column("cost", "cost", found["cost"], words.number))
    caption = "Evidence: H1 is compelling and H0 misleading, except where delta is 0"
    table = _designs(result, caption, found, rest)
    shares = result.measures["categories"].value.T.reshape(len(CATEGORIES), -1)
    others = {k: x for k, x in found.items() if k not in {column.key for column in table.columns}}
    others |= {
        name.replace(" ", "_").lower(): x for name, x in zip(CATEGORIES, shares, strict=True)
    }
    return replace(table, extra=[Column(k, k, x) for k, x in others.items()])


def _estimation(result: BanditDesign, found: dict[str, Array]) -> Table:
    value = bandit.decimals(result.experiment.parameter)
    shows: dict[str, tuple[str, Callable[[float], str]]] = {
        "estimate": ("posterior mean", value),
        "hpd_lower": ("HPD from", value),
        "hpd_upper": ("HPD to", value),
        "hpd_length": ("HPD length", value),
        "mse": ("mean squared error", lambda x: words.number(x, 2)),
        "magnitude_error": ("magnitude error", bandit.FIXED),
        "article_sign_error": ("article's sign error", bandit.FIXED),
        "wrong_sign": ("wrong sign", bandit.FIXED),
    }
    rest = [Column(key, heading, found[key], show) for key, (heading, show) in shows.items()]
    caption = "Estimates of the difference and its 95% HPD interval, averaged over studies"
    return _designs(result, caption, found, rest)


def _smallest(result: BanditDesign) -> Table:
    targets, found = result.targets, smallest(result)
    headings = {
        "delta": "delta",
        "games": "games",
        "power": f"{100 * targets.power:g}% compelling",
        "cost": "its cost",
        "average_length": "average length",
        "average_coverage": "average coverage",
        "worst_outcome": f"worst outcome ({100 * targets.assurance:g}%)",
    }
    return Table(
        f"The smallest n per group for power, and for a 95% interval within {targets.length:g}",
        [
            Column(key, heading, found[key], _SHORT if key == "delta" else words.number)
            for key, heading in headings.items()
            if key in found
        ],
        _shown([result.delta.size, result.games.size], result.focus.index[:0:-1]),
    )


def _of_focus(result: BanditDesign, title: str, *columns: Column) -> Table:
    focus = result.focus
    return Table(f"{title}, for {design_name(result, focus)} at delta {focus.delta:g}", columns)


def band_names(result: BanditDesign, drawn: str) -> list[str]:
    edges = result.edges(drawn, result.focus.delta).round(10) + 0.0
    return [f"{low:.3g} to {high:.3g}" for low, high in itertools.pairwise(edges)]


def drawn_name(result: BanditDesign, drawn: str) -> str:
    """Name what "baseline" or "sd" stands for."""
    name = result.experiment.compare
    return f"the sd of {name} between people" if drawn == "sd" else f"group 1's mean {name}"


def _by_band(result: BanditDesign, drawn: str) -> Table:
    name, at = f"compelling_by_{drawn}", result.focus.index
    return _of_focus(
        result,
        f"Power by {drawn}",
        Column(drawn, drawn_name(result, drawn), band_names(result, drawn)),
        Column(name, "P(compelling)", result.measures[name].value[at], bandit.FIXED),
        Column(f"{name}_error", "standard error", result.measures[name].error[at], bandit.FIXED),
    )


def _categories(result: BanditDesign) -> Table:
    shares, half = result.measures["categories"].value[result.focus.index], len(CATEGORIES) // 2
    grades = [f"{word} (over {bf})" for bf, word in reversed(words.STRENGTHS.items())]
    return _of_focus(
        result,
        "Evidence categories",
        Column("category", "Bayes factor", grades),
        Column("for_h1", "for H1", shares[half:], bandit.FIXED),
        Column("for_h0", "for H0", shares[:half][::-1], bandit.FIXED),
    )


def _by_prior(result: BanditDesign) -> Table:
    names = bandit.prior_names(result.prior_scales)
    value = {name: measure.value[result.focus.index] for name, measure in result.measures.items()}
    shares = [
        Column(name, heading, np.append(value[f"{name}_by_prior"], value[name]), bandit.FIXED)
        for name, heading in (("p_h1", "P(H1)"), ("p_h0", "P(H0)"))
    ]
    return _of_focus(result, "Prior sensitivity", Column("prior", "prior on delta", names), *shares)
