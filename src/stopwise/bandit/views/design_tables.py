"""The tables of a bandit design analysis. Their rows run through n fastest, and delta slowest."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from stopwise.arrays import Array
from stopwise.bandit.planning.result import BanditDesign
from stopwise.bandit.views import words as bandit
from stopwise.bandit.views.words import fixed
from stopwise.views import words
from stopwise.views.summary import Column, ColumnValues, Table, chances

CATEGORIES = [
    *(f"{strength} for H0" for strength in words.STRENGTHS.values()),
    *(f"{strength} for H1" for strength in reversed(words.STRENGTHS.values())),
]
MOST_ROWS = 30
_OUTCOMES = {"p_h1": "P(H1)", "p_h0": "P(H0)", "p_inconclusive": "P(inconclusive)"}


def every(result: BanditDesign) -> list[Table]:
    focus, sizes = result.focus, [result.delta.size, result.games.size, result.n.size]
    found, shown = columns(result), _shown(sizes, focus.index[::-1])
    keys = [*_keys(found), Column("n", "n_max" if result.sequential else "n per group", found["n"])]
    evidence = [*keys, *_evidence(result, found)]
    exported = {key: x for key, x in found.items() if x.ndim == 1}
    for name, shares in zip(CATEGORIES, found["categories"].T, strict=True):
        exported[name.replace(" ", "_").lower()] = shares
    extra = [Column(k, k, x) for k, x in exported.items() if k not in {c.key for c in evidence}]
    caption = "Evidence: H1 is compelling and H0 misleading, except where delta is 0"
    tables = [Table(caption, evidence, shown, extra)]
    caption = "Estimates of the difference and its 95% HPD interval, averaged over studies"
    tables.append(Table(caption, [*keys, *_estimation(result, found)], shown))
    if result.n.size * result.games.size > 1:
        caption = "The smallest n per group for power, and for a 95% interval within"
        shown = _shown(sizes[:2], focus.index[:0:-1])
        tables.append(Table(f"{caption} {result.targets.length:g}", _smallest(result), shown))
    details = {f"Power by {drawn}": _by_band(result, drawn) for drawn in result.drawn}
    details |= {"Evidence categories": _categories(result), "Prior sensitivity": _by_prior(result)}
    design = f"for {design_name(result)} at delta {focus.delta:g}"
    return tables + [Table(f"{title}, {design}", x) for title, x in details.items()]


def design_name(result: BanditDesign) -> str:
    limit, games = "up to " * result.sequential, words.counted(result.focus.games, "game")
    return f"{limit}{result.focus.n:,} people per group × {games}"


def band_names(result: BanditDesign, drawn: str) -> list[str]:
    edges = result.edges(drawn, result.focus.delta).round(10) + 0.0
    return [f"{low:.3g} to {high:.3g}" for low, high in itertools.pairwise(edges)]


def drawn_name(result: BanditDesign, drawn: str) -> str:
    """Name what "baseline" or "sd" stands for."""
    name = result.experiment.compare
    return f"the sd of {name} between people" if drawn == "sd" else f"group 1's mean {name}"


def columns(result: BanditDesign) -> dict[str, Array]:
    """Return all that is known of the designs, with a row for each."""
    n, games, delta = np.meshgrid(result.n, result.games, result.delta, indexing="ij")
    found = {"n": n, "games": games, "delta": delta, "error": np.reshape(result.error, n.shape)}
    for name, measure in result.measures.items():
        found |= {name: measure.value, f"{name}_error": measure.error}
    if result.costs is not None:
        found["cost"] = result.costs
    return {name: x.swapaxes(0, 2).reshape(-1, *x.shape[3:]) for name, x in found.items()}


def smallest(result: BanditDesign) -> dict[str, ColumnValues]:
    """Return the smallest n by each criterion, for each delta and number of games."""
    games, delta = np.meshgrid(result.games, result.delta)
    found: dict[str, ColumnValues] = {"delta": delta.ravel(), "games": games.ravel()}
    for name in result.meets:
        found[name] = [None if np.isnan(n) else int(n) for n in result.smallest_n(name).T.flat]
    if result.costs is not None:
        met = result.meets["power"]
        costs = np.take_along_axis(result.costs, met.argmax(axis=0)[None], axis=0)[0]
        found["cost"] = np.where(met.any(axis=0), costs, np.nan).T.ravel()
    return found


def _shown(sizes: list[int], focus: Sequence[int]) -> list[int]:
    """Thin each axis until the rows fit on a screen, keeping the design in focus."""
    counts = list(sizes)
    while True:
        kept = list(map(words.spaced, sizes, counts, ([at] for at in focus)))
        if math.prod(map(len, kept)) <= MOST_ROWS:
            return [int(np.ravel_multi_index(at, sizes)) for at in itertools.product(*kept)]
        counts[counts.index(max(counts))] -= 1


def _keys(found: Mapping[str, ColumnValues]) -> list[Column]:
    delta = Column("delta", "delta", found["delta"], "{:g}".format)
    return [delta, Column("games", "games", found["games"])]


def _evidence(result: BanditDesign, found: dict[str, Array]) -> Iterator[Column]:
    for key, heading in (_OUTCOMES | {"error": "standard error"}).items():
        yield chances(key, heading, found[key], found["error"] / 10, most=5)
    if result.sequential:
        yield Column("expected_n", "mean n", found["expected_n"], "{:.1f}".format)
    if "cost" in found:
        yield Column("cost", "cost", found["cost"], words.number)


def _estimation(result: BanditDesign, found: dict[str, Array]) -> list[Column]:
    value = bandit.decimals(result.experiment.parameter)
    return [
        Column("estimate", "posterior mean", found["estimate"], value),
        Column("hpd_lower", "HPD from", found["hpd_lower"], value),
        Column("hpd_upper", "HPD to", found["hpd_upper"], value),
        Column("hpd_length", "HPD length", found["hpd_length"], value),
        Column("mse", "mean squared error", found["mse"], lambda x: words.number(x, 2)),
        fixed("magnitude_error", "magnitude error", found["magnitude_error"]),
        fixed("article_sign_error", "article's sign error", found["article_sign_error"]),
        fixed("wrong_sign", "wrong sign", found["wrong_sign"]),
    ]


def _smallest(result: BanditDesign) -> list[Column]:
    found = smallest(result)
    headings = {
        "power": f"{100 * result.targets.power:g}% compelling",
        "cost": "its cost",
        "average_length": "average length",
        "average_coverage": "average coverage",
        "worst_outcome": f"worst outcome ({100 * result.targets.assurance:g}%)",
    }
    sizes = [Column(k, text, found[k], words.number) for k, text in headings.items() if k in found]
    return [*_keys(found), *sizes]


def _by_band(result: BanditDesign, drawn: str) -> list[Column]:
    power = result.focus.measures[name := f"compelling_by_{drawn}"]
    return [
        Column(drawn, drawn_name(result, drawn), band_names(result, drawn)),
        fixed(name, "P(compelling)", power.value),
        fixed(f"{name}_error", "standard error", power.error),
    ]


def _categories(result: BanditDesign) -> list[Column]:
    h0, h1 = np.split(result.focus.measures["categories"].value, 2)
    grades = [f"{word} (over {bf})" for bf, word in reversed(words.STRENGTHS.items())]
    shares = fixed("for_h1", "for H1", h1), fixed("for_h0", "for H0", h0[::-1])
    return [Column("category", "Bayes factor", grades), *shares]


def _by_prior(result: BanditDesign) -> list[Column]:
    found = [Column("prior", "prior on delta", bandit.prior_names(result.experiment.parameter))]
    for key in ("p_h1", "p_h0"):
        others, own = (result.focus.measures[name].value for name in (f"{key}_by_prior", key))
        found.append(fixed(key, _OUTCOMES[key], np.append(others, own)))
    return found
