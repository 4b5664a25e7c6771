"""A design analysis in words and tables."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from stopwise import catalog
from stopwise.arrays import Array
from stopwise.engines.result import DesignResult
from stopwise.views import units, words
from stopwise.views.design_plot import busy_looks, draw, effects_of, focus, per_effect
from stopwise.views.summary import Column, Summary, Table

__all__ = ["draw", "outcome_columns", "summarise"]

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.8, 0.9, 0.95)
_FEW_LOOKS = 15
_FEW_STUDIES = 100
_UNDECIDED = {
    "BF01 ≥ 3": (0, 1 / 3),
    "BF01 1 to 3": (1 / 3, 1),
    "BF10 1 to 3": (1, 3),
    "BF10 ≥ 3": (3, np.inf),
}


def summarise(result: DesignResult) -> Summary:
    test, rule, shown = result.test, result.rule, _representatives(result)
    sentences = [_sentence(result, index) for index in shown]
    cautions = [*_cautions(result, shown)]
    facts, opening = words.facts(test, rule), words.methods(test, rule)
    if result.stops_on_p:
        facts, opening = _classical(result)
    if result.start:
        facts.append(("Start", words.describe_state(result.start)))
    if result.data:
        facts.append(("Data", str(result.data)))
    given = f", from {words.describe_state(result.start)} onwards" if result.start else ""
    return Summary(
        title="Design analysis",
        facts=[*facts, ("Method", describe_method(result))],
        sentences=sentences,
        tables=[_outcomes(result), *_undecided(result), _looks(result)],
        cautions=cautions,
        methods=(
            f"{opening} The design was analysed with {words.software()}{given} "
            f"({describe_method(result)}{f'; data: {result.data}' if result.data else ''}). "
            + " ".join([*sentences, *cautions])
        ),
        data=partial(_data, result),
    )


def _classical(result: DesignResult) -> tuple[list[tuple[str, str]], str]:
    """Return the facts and the opening of the methods, for a rule that stops on a p-value."""
    stated = dict(words.facts(result.test, result.rule))
    stated["Stops"] = f"at {words.significance(result.rule)}"
    return [fact for fact in stated.items() if fact[0] != "Prior"], (
        f"The analysis is a classical {stated['Test']} of whether {stated['H1']}. The p-value is "
        f"computed {stated['Looks']}, and sampling stops {stated['Stops']}, with no correction "
        "for repeated testing."
    )


def _cautions(result: DesignResult, shown: list[int]) -> Iterator[str]:
    last = words.size(result.test, result.looks[-1])
    if result.at_small_effect:
        yield words.small_effect_caution(result.at_small_effect)
    likely = [index for index in shown if np.ravel(result.p_h1)[index] >= 0.05]
    if overstated := next(
        filter(None, map(partial(words.overstatement_sentence, result), likely)), None
    ):
        yield overstated
    for name in _out_of_reach(result):
        yield f"This rule cannot stop for {name}: up to n = {last}, no data reach that threshold."
    if np.any(result.expected_n_is_lower_bound):
        yield (
            f"The rule has no last look, and was followed to n = {last}. Studies still running "
            "there count as inconclusive, so their mean n is a lower bound."
        )
    rule, start = result.rule, result.start
    at_look = start and start.n in rule.looks_up_to(start.n)
    if start and at_look and rule.verdict(start.log_bf, start.n, start.observed):
        yield (
            f"The rule itself stops at the start ({words.bayes_factor(start.log_bf)}). "
            "These are the outcomes if the study goes on regardless."
        )
    if result.studies and result.studies < _FEW_STUDIES:
        yield "So few simulated studies give only rough shares. Raise `studies` to 10,000."


def describe_method(result: DesignResult) -> str:
    error = float(np.max(result.error))
    if result.method == "exact":
        return f"exact, numerical error about {max(error, 1e-12):.1g}"
    return (
        f"{result.studies:,} simulated {'study' if result.studies == 1 else 'studies'} per effect, "
        f"seed {result.seed}, standard error at most {error:.2g}"
    )


def _out_of_reach(result: DesignResult) -> list[str]:
    """Return the hypotheses that have a threshold, but no boundary at any look."""
    if not (found := result.boundaries):
        return []
    regions = {
        "H1": (result.rule.h1, (found.h1_lower > -np.inf) | (found.h1_upper < np.inf)),
        "H0": (result.rule.h0, found.h0_lower <= found.h0_upper),
    }
    return [name for name, (threshold, exists) in regions.items() if threshold and not exists.any()]


def _representatives(result: DesignResult) -> list[int]:
    """Return the effects to put into sentences: all of a few, or three of many."""
    effects = effects_of(result)
    if len(effects) <= 4:
        return list(range(len(effects)))
    nearest_null = int(np.abs(np.array(effects) - result.test.null_effect).argmin())
    return sorted({nearest_null, focus(result), len(effects) - 1})


def _sentence(result: DesignResult, index: int) -> str:
    test, rule, effect = result.test, result.rule, effects_of(result)[index]
    p_h1, p_h0, undecided = (
        words.share(np.ravel(p)[index], result)
        for p in (result.p_h1, result.p_h0, result.p_inconclusive)
    )
    if rule.gives_up:
        gave_up = words.share(np.ravel(result.p_gave_up)[index], result)
        undecided += f" are inconclusive ({gave_up} give up)"
    else:
        undecided += " are inconclusive"
    verb = "decide" if rule.first == rule.last else "stop"
    shares = [f"{p_h1} of studies {verb} for H1"] if rule.h1 else []
    if rule.h0:
        shares.append(f"{p_h0} for H0" if rule.h1 else f"{p_h0} of studies {verb} for H0")
    truth = words.describe_truth(test, effect)
    text = f"If {truth}{' (H0 is true)' if effect == test.null_effect else ''}, "
    if result.stops_on_p:
        text += f"{p_h1} of studies reach {words.significance(rule)}"
    else:
        text += words.listing([*shares, undecided])
    if rule.first == rule.last:
        return f"{text}."
    bound = "at least " if np.ravel(result.expected_n_is_lower_bound)[index] else ""
    return f"{text}; the mean n is {bound}{words.size(test, np.ravel(result.expected_n)[index])}."


def _effect_column(result: DesignResult, rows: Any = None) -> Column:
    effects = [e if isinstance(e, float) else words.describe_effect(e) for e in effects_of(result)]
    chosen = effects if rows is None else [effects[row] for row in rows]
    heading = words.effect_label(result.test)
    return Column("effect", heading, chosen, words.describe_effect)


def outcome_columns(*results: DesignResult, decimals: int = 5) -> list[Column]:
    """Return the three probabilities and the mean n, for each effect of each of `results`."""

    def joined(name: str) -> Array:
        return np.concatenate([np.ravel(getattr(result, name)) for result in results])

    chance = partial(words.probability, error=joined("error").max(), most=decimals)
    bound = " (at least)" if joined("expected_n_is_lower_bound").any() else ""
    places = 2 if results[0].method == "exact" and decimals > 3 else 1
    names = {"p_h1": "P(H1)", "p_h0": "P(H0)", "p_inconclusive": "P(inconclusive)"}
    if any(result.rule.gives_up for result in results):
        names["p_gave_up"] = "of which give up"
    if results[0].stops_on_p:
        names = {"p_h1": "P(significant)", "p_inconclusive": "P(never)"}
    return [
        *(Column(key, heading, joined(key), chance) for key, heading in names.items()),
        Column(
            "expected_n",
            f"Mean {words.n_label(results[0].test)}{bound}",
            joined("expected_n"),
            lambda n: f"{n:,.{places}f}",
        ),
    ]


def _outcomes(result: DesignResult) -> Table:
    count = len(effects_of(result))
    quantiles = [
        Column("median_n", "Median n", np.ravel(result.n_quantile(0.5)), "{:,}".format),
        Column("n_90", "90% end by", np.ravel(result.n_quantile(0.9)), "{:,}".format),
    ]
    effects = units.with_differences(result.test, [_effect_column(result)])
    columns = [*effects, *outcome_columns(result), *quantiles]
    on_screen = len(columns) if result.looks.size > 1 else -3  # with one look, n is no news
    return Table(
        "Where studies end: the probability of each decision",
        columns[:on_screen],
        shown=words.spaced(count, 101),
        extra=[
            *columns[on_screen:],
            *(
                Column(key, key, np.ravel(getattr(result, key)))
                for key in ("observed_at_h1", "overstatement", "error")
            ),
        ],
    )


def _undecided(result: DesignResult) -> list[Table]:
    """Return the Bayes factors of inconclusive studies, where there are enough to matter."""
    rows = np.flatnonzero(per_effect(result.undecided).sum(axis=1) >= 0.005)
    if not rows.size or result.stops_on_p:
        return []
    bins, edges = per_effect(result.undecided)[rows], result.bf_edges
    middles = edges[:-1] * 1.01
    chance = partial(words.probability, error=result.error, most=3)
    columns = [
        Column(name, name, bins[:, (low <= middles) & (middles < high)].sum(axis=1), chance)
        for name, (low, high) in _UNDECIDED.items()
    ]
    who = "studies undecided at the end" if result.rule.gives_up else "inconclusive studies"
    caption = f"The last Bayes factor of {who}, as shares of all studies"
    return [Table(caption, [_effect_column(result, rows), *columns], words.spaced(rows.size, 6))]


def _looks(result: DesignResult) -> Table:
    index = focus(result)
    chance = partial(words.probability, error=result.error, most=3)
    columns = [Column("n", words.n_label(result.test), result.looks, "{:,}".format)]
    if found := result.boundaries:
        name = words.boundary_statistic(result.test, found.statistic)
        rules = {
            "h1_lower": f"H1 if {name} ≤",
            "h0_lower": f"H0 if {name} ≥",
            "h0_upper": f"{'and' if np.isfinite(found.h0_lower).any() else 'H0 if'} {name} ≤",
            "h1_upper": f"H1 if {name} ≥",
        }
        for key, heading in rules.items():
            values = getattr(found, key)
            if np.isfinite(values).any():
                columns.append(Column(key, heading, values, _boundary))
    columns += give_up_columns(result)
    ends = {"p_h1": ("H1", result.stop_h1), "p_h0": ("H0", result.stop_h0)}
    if result.rule.gives_up:
        ends["p_gave_up"] = "gave up", result.gave_up
    if result.stops_on_p:
        ends = {"p_h1": ("significant", result.stop_h1)}
    for key, (name, stops) in ends.items():
        columns.append(Column(key, f"P({name}) so far", per_effect(stops)[index].cumsum(), chance))
    truth = words.describe_truth(result.test, effects_of(result)[index])
    caption = f"{'Boundaries, and stopping' if found else 'Stopping'} by look if {truth}"
    if found and result.data:
        caption += "; boundaries are for the planned group sizes"
    count = result.looks.size
    shown = None if count <= _FEW_LOOKS else words.spaced(busy_looks(result), 8, [count - 1])
    return Table(caption, columns, shown)


def give_up_columns(result: DesignResult) -> list[Column]:
    """Return where the rule gives up: in the statistic if the test has one, and else in BF10."""
    if not result.rule.gives_up:
        return []
    if not (found := result.boundaries):
        ranges = np.exp(result.rule.bounds(result.looks)[2:]).T.tolist()
        columns = [Column("give_up", "Give up if BF10 in", [_ranges([pair]) for pair in ranges])]
        return columns + [
            Column(f"give_up_{way}", f"or effect {way}", limits, _boundary)
            for way, limits in zip(
                ("below", "above"), result.rule.effect_limits(result.looks), strict=True
            )
            if np.isfinite(limits).any()
        ]
    assert found.give_up is not None
    texts, name = (
        [_ranges(two) for two in np.moveaxis(found.give_up, -1, 0).tolist()],
        found.statistic,
    )
    return [Column("give_up", f"Give up if {words.statistic(name)} in", texts)]


def _ranges(ranges: list[list[float]]) -> str:
    """Return "0.3 to 1.2" for each range that is not empty, or "±(0.3 to 1.2)"."""
    texts = [f"{low:.3g} to {high:.3g}".replace("inf", "∞") for low, high in ranges if low < high]
    if len(texts) == 2 and ranges[0] == [-x for x in ranges[1][::-1]]:
        return f"±({texts[1]})"
    return ", ".join(texts) or words.MISSING


def _boundary(x: float) -> str:
    return f"{x:#.4g}".rstrip(".") if np.isfinite(x) else words.MISSING


def _data(result: DesignResult) -> dict[str, Any]:
    fields = ["p_h1", "p_h0", "p_inconclusive", "p_gave_up", "error", "expected_n"]
    fields += ("expected_n_is_lower_bound", "observed_at_h1", "overstatement")
    values = {name: np.ravel(getattr(result, name)) for name in fields}
    by_look = ("stop_h1", "stop_h0", "gave_up", "undecided")
    values |= {name: per_effect(getattr(result, name)) for name in by_look}
    quantiles = {q: np.ravel(result.n_quantile(q)) for q in QUANTILES}
    found, small = result.boundaries, result.at_small_effect
    keys = ("statistic", "h1_lower", "h0_lower", "h0_upper", "h1_upper", "give_up")
    test = result.test
    classical = {"alpha": 1 / (result.rule.lowest_h1 or np.inf)} if result.stops_on_p else {}
    return {
        **catalog.record(test),
        **classical,
        "rule": result.rule.settings(),
        "start": result.start and dict(result.start.statistics),
        "method": result.method,
        "studies": result.studies,
        "seed": result.seed,
        "data": result.data and str(result.data),
        "results": [
            {
                "effect": effect,
                **units.difference(test, effect),
                "n_quantiles": {q: n[index] for q, n in quantiles.items()},
                **{name: column[index] for name, column in values.items()},
            }
            for index, effect in enumerate(_effect_column(result).values)
        ],
        "small_effect": small and {k: getattr(small, k) for k in ("effect", "p_h0", "error")},
        "looks": result.looks,
        "boundaries": found and {key: getattr(found, key) for key in keys},
        "undecided_bf10_edges": result.bf_edges,
    }
