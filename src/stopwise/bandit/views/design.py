"""A bandit design analysis in words."""

from dataclasses import asdict
from typing import Any

import numpy as np

from stopwise.bandit.behaviour.agents import usual_values
from stopwise.bandit.inference.analyses import FEWEST
from stopwise.bandit.planning.result import BanditDesign
from stopwise.bandit.views import tables
from stopwise.bandit.views import words as bandit
from stopwise.bandit.views.design_plot import draw
from stopwise.views import words
from stopwise.views.summary import Summary

__all__ = ["draw", "summarise"]
TRUNCATED = 0.15
"""The share of delta that truncation may take before it is pointed out."""


def summarise(result: BanditDesign) -> Summary:
    facts, sentences = _facts(result), _sentences(result)
    return Summary(
        title="Design analysis of a bandit experiment (simulated)",
        facts=list(facts.items()),
        sentences=sentences,
        tables=tables.every(result),
        cautions=_cautions(result),
        methods=(
            f"The task has {facts['Task']}. The fitted agent is {facts['Agent']} from "
            f"{bandit.LIKELIHOODS[result.experiment.likelihood]}. The groups are compared on "
            f"{result.experiment.compare} by an analysis that is "
            f"{bandit.ANALYSES[result.experiment.analysis]}, with group means that are "
            f"independent under H1 and equal under H0. The priors are {facts['Priors']}. "
            f"The study decides {facts['Decides']}. Following {bandit.SOURCE}, the design was "
            f"analysed with {words.software()} by simulation ({facts['Simulated']}), where "
            f"{facts['Truth']}. {' '.join(sentences)}"
        ),
        data=lambda: _data(result),
    )


def _facts(result: BanditDesign) -> dict[str, str]:
    experiment, rule = result.experiment, result.rule
    name, truth = experiment.compare, experiment.truth
    low, high = experiment.true_parameter.usual
    means = (
        f"the groups' means of {name} lie anywhere from {low:g} to {high:g}, delta apart"
        if experiment.baseline is None
        else f"mean {name} is {experiment.baseline:g} in group 1"
        f"{_truncated(result, name, experiment.baseline)} and delta more in group 2"
    )
    others = [
        f"{k} has a mean {_span(centre)}{_truncated(result, k, centre[0])} and an sd {_span(sd)} "
        "in both groups"
        for k, (centre, sd) in experiment.others.items()
    ]
    fixed = [k for k in truth.parameters if k != name and k not in experiment.others]
    others += [f"{k} is {usual_values(truth)[k]:g}" for k in fixed]
    if truth != experiment.agent:
        others.append(f"people really follow {bandit.agent_name(truth)}")
    return {
        "Task": bandit.describe_task(experiment.task),
        "Agent": bandit.describe_agent(experiment.agent),
        "Analysis": f"{bandit.ANALYSES[experiment.analysis]}, of "
        + bandit.LIKELIHOODS[experiment.likelihood],
        "Priors": bandit.describe_priors(experiment.agent, experiment.analysis),
        "Truth": "; ".join([means, f"people vary with an sd {_span(experiment.sds)}", *others]),
        "Decides": bandit.describe_rule(rule) if result.sequential else words.describe_stops(rule),
        "Simulated": f"{bandit.count(result.studies, 'study', 'studies')} "
        f"for each design, seed {result.seed}",
    }


def _truncated(result: BanditDesign, name: str, mean: float) -> str:
    average = result.experiment.average(name)
    if average is None or abs(average - mean) < result.experiment.truth.parameters[name].step:
        return ""
    return f" (people average {average:.3g} after truncation)"


def _span(ends: tuple[float, float]) -> str:
    low, high = ends
    return f"of {low:.3g}" if low == high else f"drawn from {low:.3g} to {high:.3g}"


def _percent(result: BanditDesign, name: str, index: tuple[int, ...]) -> str:
    measure = result.measures[name]
    return words.percent(measure.value[index], measure.error[index])


def _sentences(result: BanditDesign) -> list[str]:
    focus, (i, j, k) = result.focus, result.focus.index
    design, target = tables.design_name(result, focus), f"{100 * result.targets.power:g}%"
    truth = f"a difference of {focus.delta:g}" if focus.delta else "no difference"
    kind = "cheapest" if result.targets.priced else "smallest"
    if not result.best[k]:
        opening = f"No design here has {target} power. With {truth}, {design} give"
    elif result.n.size * result.games.size > 1:
        opening = f"With {truth}, the {kind} design here with {target} power is {design}. It gives"
    else:
        opening = f"With {truth}, {design} give"
    cost = f", at a cost of {words.number(focus.cost)}" if focus.cost else ""
    sentences = [
        f"{opening} compelling evidence (for {'H1' if focus.delta else 'H0'}) in "
        f"{_percent(result, 'p_compelling', focus.index)} of studies and misleading evidence in "
        f"{_percent(result, 'p_misleading', focus.index)}{cost}."
    ]
    if result.sequential:
        mean = result.measures["expected_n"].value[focus.index]
        sentences.append(f"On average it stops at {mean:.1f} per group.")
    if focus.delta and 0 in result.delta:
        null = i, j, int(np.argmax(result.delta == 0))
        sentences.append(
            f"With no difference, it gives evidence for H0 in {_percent(result, 'p_h0', null)} of "
            f"studies, and for H1 in {_percent(result, 'p_h1', null)}."
        )
    return sentences + [_dependence(result, x) for x in result.drawn if result.matters(x)]


def _dependence(result: BanditDesign, drawn: str) -> str:
    name, at, bands = f"compelling_by_{drawn}", result.focus.index, tables.band_names(result, drawn)
    shares = result.measures[name].value[at]
    best, worst = (
        f"{_percent(result, name, (*at, band))} when it is {bands[band]}"
        for band in (int(shares.argmax()), int(shares.argmin()))
    )
    return (
        f"Much depends on {tables.drawn_name(result, drawn)}: evidence is compelling in {best}, "
        f"but in {worst}."
    )


def _cautions(result: BanditDesign) -> list[str]:
    experiment, focus = result.experiment, result.focus
    cautions = [bandit.POOLED] if experiment.analysis == "pooled" else []
    if focus.delta and result.measures["p_h0"].value[focus.index] > 0.05:
        cautions.append(
            "Evidence for H0 does not show that the groups are the same: with a real difference of "
            f"{focus.delta:g}, this design gives it in {_percent(result, 'p_h0', focus.index)} of "
            "studies, because the prior under H1 allows far larger differences."
        )
    if result.rule.first < FEWEST:
        passed_over = not result.sequential and result.n[-1] >= FEWEST
        cautions.append(bandit.FEW + (" So no such design is recommended." if passed_over else ""))
    if result.outside_prior:
        cautions.append(bandit.outside_prior("means", experiment.compare))
    if experiment.analysis == "hierarchical" and experiment.sds[1] > experiment.parameter.widest_sd:
        cautions.append(
            "People differ more than the prior on their sd allows, which inflates evidence for H1. "
            + bandit.widen_sd(experiment.compare, experiment.parameter)
        )
    average = result.measures["average_difference"].value[focus.index]
    if abs(average - focus.delta) > TRUNCATED * abs(focus.delta) + 1e-9:
        cautions.append(
            "Means and delta are those of normal distributions, which the limits of "
            f"{experiment.compare} then truncate: a delta of {focus.delta:g} puts people's "
            f"averages {average:.2g} apart."
        )
    drawn = [f"`{name}`" for name in result.drawn]
    drawn += [name for name in experiment.others if name not in experiment.population]
    if drawn:
        cautions.append(
            f"These results average over the values of {words.listing(drawn)}, which you did not "
            "state. Real choices in `pilot` settle them."
        )
    return cautions


def _data(result: BanditDesign) -> dict[str, Any]:
    experiment = result.experiment
    rows = bandit.records(tables.columns(result))
    for row, index in zip(rows, tables.indices(result), strict=True):
        for name, measure in result.measures.items():
            if measure.value.ndim > 3:
                row[name], row[f"{name}_error"] = measure.value[index], measure.error[index]
        row |= {f"{x}_edges": result.edges(x, row["delta"]) for x in ("baseline", "sd")}
    settings = ("compare", "sd", "baseline", "population", "analysis", "likelihood")
    return {
        "task": asdict(experiment.task),
        "agent": bandit.agent_data(experiment.agent),
        "truth": bandit.agent_data(experiment.truth),
        **{name: getattr(experiment, name) for name in settings},
        "h1": result.rule.h1,
        "h0": result.rule.h0,
        "looks": result.rule.schedule() if result.sequential else None,
        "targets": asdict(result.targets),
        "method": "simulation",
        "studies": result.studies,
        "seed": result.seed,
        "category_names": tables.CATEGORIES,
        "prior_scales": result.prior_scales,
        "results": rows,
        "smallest_n": bandit.records(tables.smallest(result)),
        "best": [
            {key: x for key, x in asdict(choice).items() if key != "index"}
            for choice in result.best
            if choice
        ],
    }
