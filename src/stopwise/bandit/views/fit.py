"""Fitted agents in words and tables."""

from dataclasses import asdict
from typing import Any

import numpy as np

from stopwise.bandit.fitting.fit import Fit, FittedAgent
from stopwise.bandit.inference import summaries
from stopwise.bandit.inference.summaries import Estimate
from stopwise.bandit.views import words as bandit
from stopwise.bandit.views.fit_cautions import cautions
from stopwise.bandit.views.fit_plot import behaviours, draw, draw_groups, group_names
from stopwise.views import words
from stopwise.views.summary import Column, Summary, Table

__all__ = ["draw", "draw_groups", "summarise"]

_MODELS = {
    "hierarchical": "Every free parameter has a truncated normal distribution between people, "
    "whose centre and sd are estimated jointly with those of the others.",
    "pooled": "The other parameters are integrated out person by person.",
}


def summarise(result: Fit) -> Summary:
    facts, sentences = _facts(result), _sentences(result)
    tables = [_people(result), _groups(result), _agents(result), _behaviour(result)]
    if result.associations:
        tables.insert(2, _associations(result))
    if result.best.groups[result.compare].log_bf_by_prior is not None:
        tables.append(_by_prior(result))
    return Summary(
        title="Agents fitted to bandit choices",
        facts=list(facts.items()),
        sentences=sentences,
        tables=tables,
        cautions=cautions(result),
        methods=(
            f"The choices of {facts['Data']} were fitted with {words.software()}. The agent is "
            f"{facts['Agent']}. The priors are {facts['Priors']}. The analysis is "
            f"{facts['Analysis']}. {_MODELS[result.analysis]} " + " ".join(sentences)
        ),
        data=lambda: _data(result),
    )


def _facts(result: Fit) -> dict[str, str]:
    trials, agent = result.trials, result.best.agent
    missed = bandit.count(trials.missed.sum(), "missed response")
    facts = {
        "Data": f"{bandit.count(len(trials.subjects) // (1 + trials.paired), 'person', 'people')}"
        f"{' in two sessions' * trials.paired} "
        f"({bandit.count(trials.games.record.shape[1], 'game')}, "
        f"{bandit.count(trials.choices.sum(), 'free choice')}, {missed})",
        "Columns": ", ".join(
            r if r == name else f"{r}: {name}" for r, name in trials.columns.items()
        ),
        "Arms": f"{', '.join(trials.arms)}; values start each game at {trials.start:g}",
    }
    changes = ["counted as losses"] if trials.losses else []
    if trials.scale != 1:
        changes.append(f"divided by {trials.scale:g}, the largest in size")
    if changes:
        facts["Outcomes"] = words.listing(changes)
    return facts | {
        "Agent": bandit.describe_agent(agent),
        "Priors": bandit.describe_priors(agent, result.analysis),
        "Analysis": bandit.ANALYSES[result.analysis],
    }


def _sentences(result: Fit) -> list[str]:
    best, name, groups = result.best, result.compare, result.trials.groups
    found, parameters, sentences = best.groups[name], best.agent.parameters, []
    if result.log_lead is not None:
        sentences.append(
            f"Of {len(result.models)} agents, this one explains the choices best: "
            f"{words.bf_value(result.log_lead, 3)} times as well as the next."
        )
    if found.log_bf is None:
        means = [
            f"{k} {bandit.interval(parameters[k], x.averages, 0)}" for k, x in best.groups.items()
        ]
        sentences.append(f"The averages, with 95% HPD intervals, are {words.listing(means)}.")
    else:
        within = ", within people" * result.trials.paired
        sentences.append(
            f"H1 is that {words.listing(groups)} differ in average {name}{within}. "
            + words.evidence_sentence(found.log_bf)
        )
    if found.difference:
        sentences.append(
            f"Under H1 the difference of the averages, {groups[1]} minus {groups[0]}, is "
            f"{bandit.interval(parameters[name], found.difference)} "
            "(posterior mean and 95% HPD interval)."
        )
    if association := result.associations.get(name):
        sentences.append(
            f"The correlation of {name} with {result.trials.columns['covariate']}"
            f"{', within groups,' * (len(groups) > 1)} is {_correlation(association.correlation)}: "
            f"{words.bayes_factor(association.log_bf, 3)}, {words.evidence(association.log_bf)}."
        )
    return sentences


def _correlation(r: Estimate) -> str:
    return f"{r.mean:.2f} [{r.lower:.2f}, {r.upper:.2f}]"


def _associations(result: Fit) -> Table:
    found, parameters = result.associations, result.best.agent.parameters
    slopes = [bandit.interval(parameters[name], x.slope) for name, x in found.items()]
    log_bfs = [x.log_bf for x in found.values()]
    return Table(
        f"With {result.trials.columns['covariate']}: posterior means and 95% HPD intervals",
        [
            Column("parameter", "parameter", list(found)),
            Column("slope", "change for one sd", slopes),
            Column("r", "correlation", [_correlation(x.correlation) for x in found.values()]),
            Column("log_bf10", "related?", log_bfs, bandit.BAYES_FACTOR),
        ],
    )


def _people(result: Fit) -> Table:
    trials, best = result.trials, result.best
    columns, extra = [Column("subject", "subject", trials.subjects)], []
    if trials.groups:
        columns.append(Column("group", "group", [trials.groups[k] for k in trials.group]))
    columns += [
        Column("choices", "choices", trials.choices),
        Column("missed", "missed", trials.missed),
    ]
    for name, estimate in best.people.items():
        show = bandit.decimals(best.agent.parameters[name])
        columns.append(Column(name, name, estimate.median, show))
        extra += [
            Column(f"{name}_{k}", k, getattr(estimate, k)) for k in ("mean", "lower", "upper")
        ]
    extra.append(Column("log_evidence", "log evidence", best.log_evidence))
    shown = words.spaced(len(trials.subjects), 10)
    shrunk = ", shrunk towards their group" * (result.analysis == "hierarchical")
    return Table(f"Each person's posterior medians{shrunk}", columns, shown, extra=extra)


def _groups(result: Fit) -> Table:
    found, parameters = result.best.groups, result.best.agent.parameters
    rows = [(name, k) for name in found for k in range(len(group_names(result)))]
    spreads = {name: [""] * len(group_names(result)) for name in found}
    for name, x in found.items():
        for k, (sd, label) in enumerate([(x.sd, ""), (x.sd_within, " within people")]):
            if sd:
                spreads[name][k] = bandit.interval(parameters[name], sd) + label
    averages = [bandit.interval(parameters[x], found[x].averages, k) for x, k in rows]
    columns = [
        Column("parameter", "parameter", [name for name, _ in rows]),
        Column("group", "group", [group_names(result)[k] for _, k in rows]),
        Column("average", "average", averages),
        Column("sd", "sd before truncation", [spreads[name][k] for name, k in rows]),
    ]
    if result.log_bf is not None:
        verdicts = ["" if k else bandit.BAYES_FACTOR(found[name].log_bf or 0) for name, k in rows]
        columns.append(Column("evidence", "they differ?", verdicts))
    return Table("Groups: posterior means and 95% HPD intervals", columns)


def _agents(result: Fit) -> Table:
    models, guessing = result.models, result.log_evidence_of_guessing.sum()
    evidence = [*(model.log_marginal for model in models), guessing]
    columns = [
        Column(
            "agent", "free parameters", [*(bandit.short_name(x.agent) for x in models), "guessing"]
        ),
        Column("log_evidence", "log marginal likelihood", evidence, "{:,.1f}".format),
        Column(
            "error", "numerical error", [*(model.error for model in models), 0], "{:.2f}".format
        ),
        Column("best_for", "best for (people)", result.best_for),
    ]
    if result.log_bf is not None:
        log_bfs = [*(model.groups[result.compare].log_bf for model in models), None]
        heading = f"a difference in {result.compare}?"
        columns.append(Column("log_bf10", heading, log_bfs, bandit.BAYES_FACTOR))
    return Table("Agents", columns)


def _behaviour(result: Fit) -> Table:
    names, shares = behaviours(result)
    return Table(
        "Observed behaviour, and the best agent's predictions one trial ahead",
        [
            Column("behaviour", "behaviour", names),
            Column("observed", "observed", shares.observed, bandit.FIXED),
            Column("fitted", "fitted", shares.fitted, bandit.FIXED),
            Column("error", "standard error", shares.error, bandit.FIXED),
        ],
    )


def _by_prior(result: Fit) -> Table:
    scales = summaries.prior_scales(result.best.agent.parameters[result.compare])
    log_bfs = np.append(result.best.groups[result.compare].log_bf_by_prior, result.log_bf)  # type: ignore[arg-type]
    return Table(
        f"Prior sensitivity of the difference in {result.compare}",
        [
            Column("prior", "prior", bandit.prior_names(scales)),
            Column("log_bf10", "Bayes factor", log_bfs, bandit.BAYES_FACTOR),
        ],
    )


def _model_data(result: Fit, model: FittedAgent) -> dict[str, Any]:
    groups = {
        name: {
            "centres": bandit.records({"group": group_names(result), **asdict(found.centres)}),
            "averages": bandit.records({"group": group_names(result), **asdict(found.averages)}),
            "sd": found.sd and asdict(found.sd),
            "sd_within": found.sd_within and asdict(found.sd_within),
            "difference": found.difference and asdict(found.difference),
            "log_bf10": found.log_bf,
            "error": None if found.log_bf is None else model.log_bf_error[name],
            "prior_scales": summaries.prior_scales(model.agent.parameters[name]),
            "log_bf10_by_prior": found.log_bf_by_prior,
            "at_edge": dict(zip(("low", "high"), model.at_edge[name], strict=True)),
        }
        for name, found in model.groups.items()
    }
    return {
        "agent": bandit.agent_data(model.agent),
        "log_evidence": model.log_marginal,
        "error": model.error,
        "parameters": groups,
    }


def _data(result: Fit) -> dict[str, Any]:
    trials, people = result.trials, _people(result)
    names, shares = behaviours(result)
    return {
        "log_bf10": result.log_bf,
        "compare": result.compare,
        "analysis": result.analysis,
        "arms": trials.arms,
        "groups": trials.groups,
        "within": trials.paired,
        "covariate": {name: asdict(x) for name, x in result.associations.items()} or None,
        "losses": trials.losses,
        "outcome_scale": trials.scale,
        "choices": trials.choices.sum(),
        "missed": trials.missed.sum(),
        "agents": [
            _model_data(result, model) | {"best_for": count}
            for model, count in zip(result.models, result.best_for, strict=False)
        ],
        "log_evidence_of_guessing": result.log_evidence_of_guessing.sum(),
        "people": bandit.records({c.key: c.values for c in (*people.columns, *people.extra)}),
        "check": bandit.records({"behaviour": names, **asdict(shares)}),
        "check_by_trial": bandit.records(
            {"trial": result.check.trials, **asdict(result.check.favourite)}
        ),
        "cautions": cautions(result),
    }
