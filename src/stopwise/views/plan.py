"""A planned rule in words, tables and a preregistration paragraph."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from stopwise import catalog
from stopwise.engines.result import DesignResult
from stopwise.planning.result import Performance, Plan
from stopwise.rule import Threshold
from stopwise.views import units, words
from stopwise.views.design import describe_method
from stopwise.views.hypotheses import has_margin
from stopwise.views.plan_plot import by_truth
from stopwise.views.plan_plot import draw as draw
from stopwise.views.registered import with_data_plan
from stopwise.views.summary import Column, Summary, Table

_KEPT = {
    "h1": "the H1 threshold",
    "h0": "the H0 threshold",
    "n_min": "the first look",
    "step": "the batch",
    "n_max": "the largest n",
    "looks": "the looks",
}


def summarise(plan: Plan) -> Summary:
    return with_data_plan(_summary(plan), plan.study) if plan.study else _summary(plan)


def _summary(plan: Plan) -> Summary:
    test, rule = plan.test, plan.rule
    plain = rule.never_giving_up()
    looks = f"Look {words.describe_looks(test, rule)}, and stop {words.describe_stops(plain)}."
    looks += " Otherwise give up as the last table says." * rule.gives_up
    kept = [("Kept", words.listing([_KEPT[name] for name in plan.given]))] if plan.given else []
    if rule.step > 1 and "step" not in plan.given:
        looks += f" The batch of {rule.step:,} is the default for a study of this size; see `step`."
    tables = [_endings(plan), _comparison(plan)]
    if rule.gives_up:
        tables.append(_give_up_table(plan))
    paragraph = _preregistration(plan)
    return Summary(
        title="The cheapest rule that meets your targets",
        facts=[
            *words.facts(test),
            ("Targets", _targets(plan)),
            *kept,
            ("Method", describe_method(plan.at_effect)),
        ],
        sentences=[looks, _rates(plan), _saving(plan), *_giving_up(plan)],
        tables=tables,
        cautions=list(_cautions(plan)),
        methods=paragraph,
        data=lambda: {
            **catalog.record(test),
            "rule": rule.settings(),
            "given": plan.given,
            "targets": vars(plan.targets),
            **_performance(plan),
            "either_direction": plan.either_direction,
            "lower_bound": plan.lower_bound,
            "saving_by_giving_up": plan.saving_by_giving_up,
            "if_ignored": plan.if_ignored and _performance(plan.if_ignored),
            "if_reversed": plan.if_reversed and _record("reversed effect", plan.if_reversed),
            "fixed": {
                "n": plan.fixed.first,
                "h1": plan.fixed.h1,
                "h0": plan.fixed.h0,
                **_performance(plan.one_look),
            },
            "saving": plan.saving,
            "method": plan.at_effect.method,
            "preregistration": paragraph,
        },
    )


def _performance(found: Performance) -> dict[str, Any]:
    records = [_record(truth, result) for truth, result in by_truth(found).items()]
    return {"results": records, "mean_n": found.mean_n}


def _record(truth: str, result: DesignResult) -> dict[str, Any]:
    effect = result.effect
    keys = "p_h1", "p_h0", "p_inconclusive", "p_gave_up", "expected_n", "error"
    return {
        "truth": truth,
        "effect": float(effect) if isinstance(effect, float) else words.describe_effect(effect),
        **units.difference(result.test, result.effect),
        **{key: float(getattr(result, key)) for key in keys},
        "median_n": int(result.n_quantile(0.5)),
    }


# Tables


def _chance(plan: Plan) -> Callable[[float], str]:
    error = max(float(result.error) for result in by_truth(plan).values())
    return lambda p: words.probability(p, error, 4)


def _threshold(value: Threshold) -> str:
    return "by look" if isinstance(value, tuple) else f"{value:,g}"


def _endings(plan: Plan) -> Table:
    records, chance = _performance(plan)["results"], _chance(plan)
    layout: dict[str, tuple[str, Any]] = {
        "truth": ("Truth", str),
        "effect": (words.effect_label(plan.test), words.describe_effect),
        "p_h1": ("P(H1)", chance),
        "p_h0": ("P(H0)", chance),
        "p_inconclusive": ("P(no decision)", chance),
        **({"p_gave_up": ("Gave up", chance)} if plan.rule.gives_up else {}),
        "expected_n": (f"Mean {words.n_label(plan.test)}", "{:,.1f}".format),
        "median_n": ("Median n", "{:,}".format),
    }
    columns = [Column(k, head, [r[k] for r in records], show) for k, (head, show) in layout.items()]
    return Table("How studies end", units.with_differences(plan.test, columns))


def _comparison(plan: Plan) -> Table:
    named = {"this rule": plan, "never giving up": plan.if_ignored, "one look": plan.one_look}
    designs, chance = {name: found for name, found in named.items() if found}, _chance(plan)
    layout: dict[str, tuple[str, Callable[[Performance], Any], Any]] = {
        "h1": ("BF10 ≥", lambda found: found.rule.h1, _threshold),
        "h0": ("BF01 ≥", lambda found: found.rule.h0, _threshold),
        "power": ("Power", lambda found: found.at_effect.p_h1, chance),
        "false_h1": ("False H1", lambda found: found.at_worst_null.p_h1, chance),
        "power_h0": ("H0 found", lambda found: found.at_null.p_h0, chance),
        "false_h0": ("False H0", lambda found: found.at_effect.p_h0, chance),
        "mean_n": ("Mean n", lambda found: found.mean_n, "{:,.1f}".format),
        "n_max": ("Last n", lambda found: found.rule.last, "{:,}".format),
    }
    columns = [
        Column(key, head, [value(found) for found in designs.values()], show)
        for key, (head, value, show) in layout.items()
    ]
    return Table("Beside other designs", [Column("design", "Design", list(designs)), *columns])


def _give_up_table(plan: Plan) -> Table:
    rule, looks = plan.rule, plan.rule.schedule()[:-1]
    columns = [Column("n", words.n_label(plan.test), looks, "{:,}".format)]
    if rule.give_up:
        lows, highs = zip(*(each or (None, None) for each in rule.give_up[:-1]), strict=True)
        columns.append(Column("lower", "BF10 from", lows, "{:g}".format))
        columns.append(Column("upper", "to", highs, "{:g}".format))
    for way, limits in (("below", rule.give_up_below), ("above", rule.give_up_above)):
        if limits:
            heading = words.effect_label(plan.test, "or observed" if rule.give_up else "observed")
            columns.append(Column(way, f"{heading} {way}", limits[:-1], "{:g}".format))
    return Table("When to give up", columns, words.spaced(looks.size, 20))


# Sentences


def _percent(result: DesignResult, outcome: str) -> str:
    return words.share(getattr(result, outcome), result)


def _null(plan: Plan) -> str:
    """Return "there is no effect", or with a margin the effect that stands for H0."""
    if has_margin(plan.test):
        return words.describe_truth(plan.test, plan.at_null.effect)
    return "there is no effect"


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
        f"{_percent(real, 'p_h1')} of studies and wrongly for H0 in {_percent(real, 'p_h0')}. "
        f"If {_null(plan)}, it stops for H0 in {_percent(null, 'p_h0')} and wrongly for H1 in "
        f"{_percent(null, 'p_h1')}."
    )
    if worst is null:
        return text
    return (
        f"{text} At the worst point of H0, {worst.effect:g}, it stops for H1 in "
        f"{_percent(worst, 'p_h1')}."
    )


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
        f"in {_percent(theirs, 'p_h1')} of studies, not {_percent(ours, 'p_h1')}."
    )


def _giving_up(plan: Plan) -> Iterator[str]:
    saving = plan.saving_by_giving_up
    if plan.if_ignored:
        saves = (
            "" if saving is None else f"Giving up saves about {saving:.0%} of the participants. "
        )
        yield saves + _trade(plan, plan.if_ignored)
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
        f"{_percent(plan.at_null, 'p_gave_up')} of studies if {_null(plan)}, in "
        f"{_percent(plan.at_small_effect, 'p_gave_up')} under the small effect and in "
        f"{_percent(plan.at_effect, 'p_gave_up')} under the planned one. If the ranges are "
        f"ignored, the power is {_percent(ignored.at_effect, 'p_h1')}, wrong stops for H1 occur in "
        f"{_percent(ignored.at_worst_null, 'p_h1')} of studies and wrong stops for H0 in "
        f"{_percent(ignored.at_effect, 'p_h0')}, and the mean n is {ignored.mean_n:,.1f}."
    )


def _reversal(result: DesignResult) -> str:
    return (
        "The rule gives up on effects that point the other way: if "
        f"{words.describe_truth(result.test, result.effect)}, it stops for H1 in only "
        f"{_percent(result, 'p_h1')} of studies."
    )


def _cautions(plan: Plan) -> Iterator[str]:
    targets, small, ignored = plan.targets, plan.at_small_effect, plan.if_ignored
    if plan.saving < 0:
        coarse = [f"`{name}`" for name in ("n_min", "step", "looks") if name in plan.given]
        yield (
            f"One look at n = {words.size(plan.test, plan.fixed.first)} is cheaper than this rule. "
            f"To gain from looking early, change {words.listing(coarse or ['`step`'], 'or')}."
        )
    if plan.rule.h0:
        unnamed = targets.smallest_effect is None and small.p_h0 > targets.max_false_h0
        advice = " If such an effect matters, give it as `smallest_effect`."
        yield words.small_effect_caution(small) + advice * bool(unnamed)
    if targets.power_h0 is None and plan.at_null.p_inconclusive > 0.5:
        yield (
            f"If {_null(plan)}, {_percent(plan.at_null, 'p_inconclusive')} of studies end "
            "undecided: the targets do not ask that a true H0 be found. If you need that, give "
            "`power_h0`."
        )
    if reverse := plan.if_reversed:
        yield f"{_reversal(reverse)} To keep the power both ways, use `either_direction`."
    if ignored and (
        ignored.at_worst_null.p_h1 > targets.max_false_h1
        or ignored.at_effect.p_h0 > targets.max_false_h0
        or (
            targets.smallest_effect is not None
            and ignored.at_small_effect.p_h0 > targets.max_false_h0
        )
    ):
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
        f"{_percent(small, 'p_h0')} of studies. These figures were {how} with {words.software()}."
    )
