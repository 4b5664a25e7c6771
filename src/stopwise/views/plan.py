"""A planned rule in words, tables and a preregistration paragraph."""

import math
from collections.abc import Iterator

from stopwise.engines.result import DesignResult
from stopwise.planning.result import Performance, Plan
from stopwise.rule import Threshold
from stopwise.views import outcomes, words
from stopwise.views.outcomes import share
from stopwise.views.plan_plot import by_truth, draw
from stopwise.views.registered import with_data_plan
from stopwise.views.summary import Column, Json, Summary, Table, chances, counts, pick

__all__ = ["draw", "summarise"]

_KEPT = {
    "h1": "the H1 threshold",
    "h0": "the H0 threshold",
    "n_min": "the first look",
    "step": "the batch",
    "n_max": "the largest n",
    "looks": "the looks",
}


def summarise(plan: Plan) -> Summary:
    test, rule, paragraph = plan.test, plan.rule, _preregistration(plan)
    stops = words.describe_stops(rule.never_giving_up())
    looks = f"Look {words.describe_looks(test, rule)}, and stop {stops}."
    looks += " Otherwise give up as the last table says." * rule.gives_up
    if rule.step > 1 and "step" not in plan.given:
        looks += f" The batch of {rule.step:,} is the default for a study of this size; see `step`."
    kept = [("Kept", words.listing([_KEPT[name] for name in plan.given]))] if plan.given else []
    method = outcomes.method(plan.at_effect)
    summary = Summary(
        title="The cheapest rule that meets your targets",
        facts=[*words.facts(test), ("Targets", _targets(plan)), *kept, ("Method", method)],
        sentences=[looks, _rates(plan), _saving(plan), *_giving_up(plan)],
        tables=[
            _endings(plan),
            _comparison(plan),
            *([_give_up_table(plan)] if rule.gives_up else []),
        ],
        cautions=list(_cautions(plan)),
        methods=paragraph,
        data=lambda: {
            **outcomes.design_data(plan.at_effect),
            **pick(plan, "given", "targets", "either_direction", "lower_bound"),
            **pick(plan, "saving", "saving_by_giving_up"),
            **_performance(plan),
            "if_ignored": plan.if_ignored and _performance(plan.if_ignored),
            "if_reversed": plan.if_reversed and _record("reversed effect", plan.if_reversed),
            "fixed": {"n": plan.fixed.first, **pick(plan.fixed, "h1", "h0")}
            | _performance(plan.one_look),
            "method": plan.at_effect.method,
            "preregistration": paragraph,
        },
    )
    return with_data_plan(summary, plan.study) if plan.study else summary


def _performance(found: Performance) -> Json:
    results = [_record(truth, result) for truth, result in by_truth(found).items()]
    return {"results": results, "mean_n": found.mean_n}


def _record(truth: str, result: DesignResult) -> Json:
    return {"truth": truth, **outcomes.data(result), "median_n": int(result.n_quantile(0.5))}


# Tables


def _endings(plan: Plan) -> Table:
    results = by_truth(plan)
    columns = [
        Column("truth", "Truth", list(results)),
        *outcomes.effect_columns(plan.test, [one.effect for one in results.values()]),
        *outcomes.columns(*results.values(), decimals=4),
        counts("median_n", "Median n", [int(one.n_quantile(0.5)) for one in results.values()]),
    ]
    return Table("How studies end", columns)


def _comparison(plan: Plan) -> Table:
    def threshold(value: Threshold) -> str:
        return "by look" if isinstance(value, tuple) else f"{value:,g}"

    named = {"this rule": plan, "never giving up": plan.if_ignored, "one look": plan.one_look}
    designs = {name: found for name, found in named.items() if found}
    each, error = designs.values(), outcomes.joined("error", *by_truth(plan).values())
    columns = [
        Column("design", "Design", list(designs)),
        Column("h1", "BF10 ≥", [one.rule.h1 for one in each], threshold),
        Column("h0", "BF01 ≥", [one.rule.h0 for one in each], threshold),
        chances("power", "Power", [one.at_effect.p_h1 for one in each], error, 4),
        chances("false_h1", "False H1", [one.at_worst_null.p_h1 for one in each], error, 4),
        chances("power_h0", "H0 found", [one.at_null.p_h0 for one in each], error, 4),
        chances("false_h0", "False H0", [one.at_effect.p_h0 for one in each], error, 4),
        Column("mean_n", "Mean n", [one.mean_n for one in each], "{:,.1f}".format),
        counts("n_max", "Last n", [one.rule.last for one in each]),
    ]
    return Table("Beside other designs", columns)


def _give_up_table(plan: Plan) -> Table:
    rule, looks = plan.rule, plan.rule.schedule()[:-1]
    columns = [counts("n", words.n_label(plan.test), looks)]
    if rule.give_up:
        lows, highs = zip(*(each or (None, None) for each in rule.give_up[:-1]), strict=True)
        columns.append(Column("lower", "BF10 from", lows, "{:g}".format))
        columns.append(Column("upper", "to", highs, "{:g}".format))
    for way, limits in (("below", rule.give_up_below), ("above", rule.give_up_above)):
        if limits:
            heading = words.effect_label(plan.test, "or observed" if rule.give_up else "observed")
            columns.append(Column(way, f"{heading} {way}", limits[:-1], "{:g}".format))
    return Table("When to give up", columns, words.spaced(looks.size, 30))


# Sentences


def _null(plan: Plan) -> str:
    return words.describe_null(plan.test, plan.at_null.effect)


def _targets(plan: Plan) -> str:
    targets = plan.targets
    smallest = "" if targets.smallest_effect is None else f" (also at {targets.smallest_effect:g})"
    for_h0 = "" if targets.power_h0 is None else f"power for H0 {100 * targets.power_h0:g}%; "
    return (
        f"power {100 * targets.power:g}% if {words.describe_truth(plan.test, plan.effect)}; "
        f"{for_h0}false H1 at most {100 * targets.max_false_h1:g}%; "
        f"false H0 at most {100 * targets.max_false_h0:g}%{smallest}"
    )


def _rates(plan: Plan) -> str:
    real, null, worst = plan.at_effect, plan.at_null, plan.at_worst_null
    text = (
        f"If {words.describe_truth(plan.test, plan.effect)}, this rule stops for H1 in "
        f"{share(real, 'p_h1')} of studies and wrongly for H0 in {share(real, 'p_h0')}. "
        f"If {_null(plan)}, it stops for H0 in {share(null, 'p_h0')} and wrongly for H1 in "
        f"{share(null, 'p_h1')}."
    )
    if worst is not null:
        edge = f"At the worst point of H0, {worst.effect:g}"
        text += f" {edge}, it stops for H1 in {share(worst, 'p_h1')}."
    return text


def _saving(plan: Plan) -> str:
    ours, theirs = plan.at_worst_null, plan.one_look.at_worst_null
    text = (
        f"Averaged over the planned effect and H0 it needs n = "
        f"{words.size(plan.test, round(plan.mean_n, 1))}, {abs(plan.saving):.0%} "
        f"{'fewer' if plan.saving >= 0 else 'more'} than the {plan.fixed.first:,} of the smallest "
        "single look that meets the same targets."
    )
    if theirs.p_h1 > 0.8 * ours.p_h1:
        return text
    return (
        f"{text} That design is stricter, which explains part of the gap: it stops wrongly for H1 "
        f"in {share(theirs, 'p_h1')} of studies, not {share(ours, 'p_h1')}."
    )


def _giving_up(plan: Plan) -> Iterator[str]:
    saving = plan.saving_by_giving_up
    if plan.if_ignored:
        saves = f"Giving up saves about {saving or 0:.0%} of the participants. "
        yield saves * (saving is not None) + _trade(plan, plan.if_ignored)
    elif saving is not None and saving >= 0.015:
        cost = ", as it would most studies of an effect that points the other way"
        yield (
            f"Giving up on hopeless studies would save about {saving:.0%} more, by ending them as "
            f"inconclusive{cost * plan.gives_up_by_direction}; see `give_up`."
        )
    elif saving is not None:
        yield "Giving up on hopeless studies would save next to nothing."
    if plan.lower_bound is not None:
        blind = " that goes by BF10 alone" * plan.either_direction
        yield (
            f"No rule with these looks and thresholds{blind} can meet the targets with a mean n "
            f"under {math.floor(10 * plan.lower_bound) / 10:,.1f}."
        )


def _trade(plan: Plan, ignored: Performance) -> str:
    return (
        "A study that gives up is inconclusive: that is never evidence for H0. It happens in "
        f"{share(plan.at_null, 'p_gave_up')} of studies if {_null(plan)}, in "
        f"{share(plan.at_small_effect, 'p_gave_up')} under the small effect and in "
        f"{share(plan.at_effect, 'p_gave_up')} under the planned one. If the ranges are "
        f"ignored, the power is {share(ignored.at_effect, 'p_h1')}, wrong stops for H1 occur in "
        f"{share(ignored.at_worst_null, 'p_h1')} of studies and wrong stops for H0 in "
        f"{share(ignored.at_effect, 'p_h0')}, and the mean n is {ignored.mean_n:,.1f}."
    )


def _reversal(result: DesignResult) -> str:
    return (
        "The rule gives up on effects that point the other way: if "
        f"{words.describe_truth(result.test, result.effect)}, it stops for H1 in only "
        f"{share(result, 'p_h1')} of studies."
    )


def _cautions(plan: Plan) -> Iterator[str]:
    targets, small = plan.targets, plan.at_small_effect
    if plan.saving < 0:
        coarse = [f"`{name}`" for name in ("n_min", "step", "looks") if name in plan.given]
        yield (
            f"One look at n = {words.size(plan.test, plan.fixed.first)} is cheaper than this rule. "
            f"To gain from looking early, change {words.listing(coarse or ['`step`'], 'or')}."
        )
    if plan.rule.h0:
        unnamed = targets.smallest_effect is None and small.p_h0 > targets.max_false_h0
        advice = " If such an effect matters, give it as `smallest_effect`."
        yield outcomes.small_effect_caution(small) + advice * bool(unnamed)
    if targets.power_h0 is None and plan.at_null.p_inconclusive > 0.5:
        yield (
            f"If {_null(plan)}, {share(plan.at_null, 'p_inconclusive')} of studies end "
            "undecided: the targets do not ask that a true H0 be found. If you need that, give "
            "`power_h0`."
        )
    if reverse := plan.if_reversed:
        yield f"{_reversal(reverse)} To keep the power both ways, use `either_direction`."
    if ignored := plan.if_ignored:
        real = [ignored.at_effect] + [ignored.at_small_effect] * (
            targets.smallest_effect is not None
        )
        false_h1, false_h0 = ignored.at_worst_null.p_h1, outcomes.joined("p_h0", *real).max()
        if false_h1 > targets.max_false_h1 or false_h0 > targets.max_false_h0:
            yield "The limits on wrong stops hold only if studies do give up when the rule says so."


def _preregistration(plan: Plan) -> str:
    test, small, studies = plan.test, plan.at_small_effect, plan.at_effect.studies
    how = f"estimated from {studies:,} simulated studies each" if studies else "computed exactly"
    trade = f"{_trade(plan, plan.if_ignored)} " if plan.if_ignored else ""
    trade += f"{_reversal(plan.if_reversed)} " if plan.if_reversed else ""
    return (
        f"{words.methods(test, plan.rule)} The rule was chosen to minimise the expected sample "
        f"size under these targets: {_targets(plan)}. {_rates(plan)} The expected sample size is "
        f"{words.size(test, round(float(plan.at_effect.expected_n), 1))} under the planned effect "
        f"and {plan.at_null.expected_n:,.1f} if {_null(plan)}. {trade}If "
        f"{words.describe_truth(test, small.effect)}, a small effect, the rule stops for H0 in "
        f"{share(small, 'p_h0')} of studies. These figures were {how} with {words.software()}."
    )
