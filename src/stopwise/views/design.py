"""A design analysis in words and tables."""

from collections.abc import Iterator

import numpy as np

from stopwise.engines.result import DesignResult
from stopwise.views import outcomes, words
from stopwise.views.design_plot import busy_looks, draw, focus, per_effect, truth_in_focus
from stopwise.views.outcomes import effects_of, joined, share
from stopwise.views.summary import Column, Json, Summary, Table, chances, counts, pick, records

__all__ = ["draw", "summarise"]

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
    sentences, cautions = [_sentence(result, index) for index in shown], [*_cautions(result, shown)]
    facts, opening = dict(words.facts(test, rule)), words.methods(test, rule)
    if result.stops_on_p:
        facts["Stops"] = f"at {_significance(result)}"
        del facts["Prior"]
        opening = (
            f"The analysis is a classical {facts['Test']} of whether {facts['H1']}. The p-value is "
            f"computed {facts['Looks']}, and sampling stops {facts['Stops']}, with no correction "
            "for repeated testing."
        )
    onwards, method = "", outcomes.method(result)
    if result.start:
        facts["Start"] = words.describe_state(result.start)
        onwards = f", from {facts['Start']} onwards"
    if result.data:
        facts["Data"] = str(result.data)
    return Summary(
        title="Design analysis",
        facts=[*facts.items(), ("Method", method)],
        sentences=sentences,
        tables=[_outcomes(result), *_undecided(result), _looks(result)],
        cautions=cautions,
        methods=(
            f"{opening} The design was analysed with {words.software()}{onwards} ({method}"
            f"{f'; data: {result.data}' if result.data else ''}). {' '.join(sentences + cautions)}"
        ),
        data=lambda: _data(result),
    )


def _significance(result: DesignResult) -> str:
    """Return "p < .05" for a rule whose evidence is 1/p."""
    return "p < " + f"{1 / (result.rule.lowest_h1 or np.inf):.4g}".removeprefix("0")


def _representatives(result: DesignResult) -> list[int]:
    """Return the effects to put into sentences: all of a few, or three of many."""
    count = len(effects_of(result))
    if count <= 4:
        return list(range(count))
    nearest_null = int(np.abs(result.effect - result.test.null_effect).argmin())
    return sorted({nearest_null, focus(result), count - 1})


def _sentence(result: DesignResult, index: int) -> str:
    test, rule, effect = result.test, result.rule, effects_of(result)[index]
    h1, h0, rest = (share(result, key, index) for key in ("p_h1", "p_h0", "p_inconclusive"))
    verb = "decide" if rule.first == rule.last else "stop"
    shares = [f"{h1} of studies {verb} for H1"] if rule.h1 else []
    if rule.h0:
        shares.append(f"{h0} for H0" if rule.h1 else f"{h0} of studies {verb} for H0")
    gave_up = f" ({share(result, 'p_gave_up', index)} give up)" if rule.gives_up else ""
    endings = words.listing([*shares, f"{rest} are inconclusive{gave_up}"])
    if result.stops_on_p:
        endings = f"{h1} of studies reach {_significance(result)}"
    if rule.first != rule.last:
        bound = "at least " if joined("expected_n_is_lower_bound", result)[index] else ""
        endings += f"; the mean n is {bound}{words.size(test, joined('expected_n', result)[index])}"
    is_null = " (H0 is true)" if effect == test.null_effect else ""
    return f"If {words.describe_truth(test, effect)}{is_null}, {endings}."


def _cautions(result: DesignResult, shown: list[int]) -> Iterator[str]:
    test, rule, start, found = result.test, result.rule, result.start, result.boundaries
    last = words.size(test, result.looks[-1])
    if result.at_small_effect:
        yield outcomes.small_effect_caution(result.at_small_effect)
    for index in shown:
        effect, factor = effects_of(result)[index], joined("overstatement", result)[index]
        if joined("p_h1", result)[index] >= 0.05 and factor > 1.05 and effect != test.null_effect:
            scale = f"far from {none:g}" if (none := test.no_effect) else "large an effect"
            yield (
                "Studies that stop for H1 overstate the effect: if "
                f"{words.describe_truth(test, effect)}, they observe "
                f"{words.number(joined('observed_at_h1', result)[index], 2)} on average, "
                f"{factor:.1f} times as {scale}."
            )
            break
    unreachable = f"up to n = {last}, no data reach that threshold"
    if found and rule.h1 and not ((found.h1_lower > -np.inf) | (found.h1_upper < np.inf)).any():
        yield f"This rule cannot stop for H1: {unreachable}."
    if found and rule.h0 and not (found.h0_lower <= found.h0_upper).any():
        yield f"This rule cannot stop for H0: {unreachable}."
    if np.any(result.expected_n_is_lower_bound):
        yield (
            f"The rule has no last look, and was followed to n = {last}. Studies still running "
            "there count as inconclusive, so their mean n is a lower bound."
        )
    at_look = start and start.n in rule.looks_up_to(start.n)
    if start and at_look and rule.verdict(start.log_bf, start.n, start.observed):
        yield (
            f"The rule itself stops at the start ({words.bayes_factor(start.log_bf)}). "
            "These are the outcomes if the study goes on regardless."
        )
    if result.studies and result.studies < _FEW_STUDIES:
        yield "So few simulated studies give only rough shares. Raise `studies` to 10,000."


def _outcomes(result: DesignResult) -> Table:
    effects = effects_of(result)
    columns = [
        *outcomes.effect_columns(result.test, effects),
        *outcomes.columns(result),
        counts("median_n", "Median n", np.ravel(result.n_quantile(0.5))),
        counts("n_90", "90% end by", np.ravel(result.n_quantile(0.9))),
        *(Column(k, k, joined(k, result)) for k in ("observed_at_h1", "overstatement", "error")),
    ]
    hidden = 3 if result.looks.size > 1 else 6  # with one look, n is no news
    caption = "Where studies end: the probability of each decision"
    return Table(caption, columns[:-hidden], words.spaced(len(effects), 101), columns[-hidden:])


def _undecided(result: DesignResult) -> Iterator[Table]:
    """Yield the Bayes factors of inconclusive studies, where there are enough to matter."""
    bins, middles = per_effect(result.undecided), result.bf_edges[:-1] * 1.01
    rows = np.flatnonzero(bins.sum(axis=1) >= 0.005)
    if not rows.size or result.stops_on_p:
        return
    effects = effects_of(result)
    columns = outcomes.effect_columns(result.test, [effects[row] for row in rows])[:1]
    for name, (low, high) in _UNDECIDED.items():
        shares = bins[rows][:, (low <= middles) & (middles < high)].sum(axis=1)
        columns.append(chances(name, name, shares, result.error))
    who = "studies undecided at the end" if result.rule.gives_up else "inconclusive studies"
    caption = f"The last Bayes factor of {who}, as shares of all studies"
    yield Table(caption, columns, words.spaced(rows.size, 6))


def _looks(result: DesignResult) -> Table:
    found, count = result.boundaries, result.looks.size
    columns = [counts("n", words.n_label(result.test), result.looks), *_limits(result)]
    ends = {"p_h1": ("H1", result.stop_h1), "p_h0": ("H0", result.stop_h0)}
    if result.rule.gives_up:
        ends["p_gave_up"] = "gave up", result.gave_up
    if result.stops_on_p:
        ends = {"p_h1": ("significant", result.stop_h1)}
    for key, (name, stops) in ends.items():
        so_far = per_effect(stops)[focus(result)].cumsum()
        columns.append(chances(key, f"P({name}) so far", so_far, result.error))
    subject = "Boundaries, and stopping" if found else "Stopping"
    planned = "; boundaries are for the planned group sizes" if found and result.data else ""
    shown = None if count <= _FEW_LOOKS else words.spaced(busy_looks(result), 8, [count - 1])
    return Table(f"{subject} by look if {truth_in_focus(result)}{planned}", columns, shown)


def _limits(result: DesignResult) -> Iterator[Column]:
    """Yield where the rule stops and gives up in the test's statistic, or gives up in BF10."""
    rule, looks = result.rule, result.looks
    if found := result.boundaries:
        name = words.boundary_statistic(result.test, found.statistic)
        headings = {
            "h1_lower": f"H1 if {name} ≤",
            "h0_lower": f"H0 if {name} ≥",
            "h0_upper": f"{'and' if np.isfinite(found.h0_lower).any() else 'H0 if'} {name} ≤",
            "h1_upper": f"H1 if {name} ≥",
        }
        for key, values in zip(headings, found.values, strict=False):
            if np.isfinite(values).any():
                yield Column(key, headings[key], values, _boundary)
        if (ranges := found.give_up) is not None:
            texts = [_ranges(each) for each in np.moveaxis(ranges, -1, 0).tolist()]
            yield Column("give_up", f"Give up if {name} in", texts)
    elif rule.gives_up:
        texts = [_ranges([pair]) for pair in np.exp(rule.bounds(looks)[2:]).T.tolist()]
        yield Column("give_up", "Give up if BF10 in", texts)
        for way, limits in zip(("below", "above"), rule.effect_limits(looks), strict=True):
            if np.isfinite(limits).any():
                yield Column(f"give_up_{way}", f"or effect {way}", limits, _boundary)


def _ranges(ranges: list[list[float]]) -> str:
    """Return "0.3 to 1.2" for each range that is not empty, or "±(0.3 to 1.2)"."""
    texts = [f"{low:.3g} to {high:.3g}".replace("inf", "∞") for low, high in ranges if low < high]
    if len(texts) == 2 and ranges[0] == [-x for x in ranges[1][::-1]]:
        return f"±({texts[1]})"
    return ", ".join(texts) or words.EMPTY_CELL


def _boundary(x: float) -> str:
    return f"{x:#.4g}".rstrip(".") if np.isfinite(x) else words.EMPTY_CELL


def _data(result: DesignResult) -> Json:
    keys = (*outcomes.KEYS, "expected_n_is_lower_bound", "observed_at_h1", "overstatement")
    by_look = ("stop_h1", "stop_h0", "gave_up", "undecided")
    rows = records(
        {"n_quantiles": records({q: np.ravel(result.n_quantile(q)) for q in QUANTILES})}
        | {key: joined(key, result) for key in keys}
        | {key: per_effect(getattr(result, key)) for key in by_look}
    )
    found, small = result.boundaries, result.at_small_effect
    edges = ("h1_lower", "h0_lower", "h0_upper", "h1_upper", "give_up")
    return {
        **outcomes.design_data(result),
        **({"alpha": 1 / (result.rule.lowest_h1 or np.inf)} if result.stops_on_p else {}),
        "start": result.start and dict(result.start.statistics),
        **pick(result, "method", "studies", "seed"),
        "data": result.data and str(result.data),
        "results": [
            outcomes.effect_data(result.test, effect) | row
            for effect, row in zip(effects_of(result), rows, strict=True)
        ],
        "small_effect": small and pick(small, "effect", "p_h0", "error"),
        "looks": result.looks,
        "boundaries": found and pick(found, "statistic", *edges),
        "undecided_bf10_edges": result.bf_edges,
    }
