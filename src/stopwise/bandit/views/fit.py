"""Fitted agents in words and tables."""

from dataclasses import asdict
from typing import Any

import numpy as np

from stopwise.bandit.behaviour.agents import QLearner
from stopwise.bandit.fitting.fit import Fit, Model
from stopwise.bandit.inference import summaries
from stopwise.bandit.views import words as bandit
from stopwise.bandit.views.fit_cautions import cautions
from stopwise.bandit.views.fit_plot import behaviours, draw, group_names
from stopwise.views import words
from stopwise.views.summary import Column, Summary, Table

__all__ = ["draw", "summarise"]


def summarise(result: Fit) -> Summary:
    facts, sentences = _facts(result), _sentences(result)
    tables = [_people(result), _groups(result), _agents(result), _behaviour(result)]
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
            f"{facts['Agent']}. The priors are {facts['Priors']}. Each parameter's group analysis "
            f"is {facts['Analysis']}, with the other parameters integrated out person by person. "
            + " ".join(sentences)
        ),
        data=lambda: _data(result),
    )


def _facts(result: Fit) -> dict[str, str]:
    trials, agent = result.trials, result.best.agent
    missed = bandit.count(trials.missed.sum(), "missed response")
    facts = {
        "Data": f"{bandit.count(len(trials.subjects), 'person', 'people')} "
        f"({bandit.count(trials.games.record.shape[1], 'game')}, "
        f"{bandit.count(trials.choices.sum(), 'free choice')}, {missed})",
        "Columns": ", ".join(
            r if r == name else f"{r}: {name}" for r, name in trials.columns.items()
        ),
        "Arms": f"{', '.join(trials.arms)}; values start each game at "
        f"{trials.games.events.start * trials.scale:g}",
    }
    changes = ["counted as losses"] if trials.losses else []
    if trials.scale != 1:
        changes.append(f"divided by {trials.scale:g}, the largest in size")
    if changes:
        facts["Outcomes"] = words.listing(changes)
    return facts | {
        "Agent": bandit.describe_agent(agent),
        "Priors": bandit.describe_priors(agent, result.analysis, agent.parameters),
        "Analysis": bandit.ANALYSES[result.analysis],
    }


def _name(model: Model) -> str:
    free = ", ".join(model.agent.parameters)
    return (
        free if isinstance(model.agent, QLearner) else f"{bandit.agent_name(model.agent)}: {free}"
    )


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
        return [*sentences, f"The averages, with 95% HPD intervals, are {words.listing(means)}."]
    sentences.append(
        f"H1 is that {words.listing(groups)} differ in mean {name}. "
        + words.evidence_sentence(found.log_bf)
    )
    if found.difference:
        sentences.append(
            f"Under H1 the difference, {groups[1]} minus {groups[0]}, is "
            f"{bandit.interval(parameters[name], found.difference)} "
            "(posterior mean and 95% HPD interval)."
        )
    return sentences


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
    return Table("Each person's posterior medians", columns, shown, extra=extra)


def _groups(result: Fit) -> Table:
    found, parameters = result.best.groups, result.best.agent.parameters
    rows = [(name, k) for name in found for k in range(len(group_names(result)))]
    spreads = {name: x.sd and bandit.interval(parameters[name], x.sd) for name, x in found.items()}
    columns = [
        Column("parameter", "parameter", [name for name, _ in rows]),
        Column("group", "group", [group_names(result)[k] for _, k in rows]),
        Column(
            "average",
            "average",
            [bandit.interval(parameters[x], found[x].averages, k) for x, k in rows],
        ),
        Column("sd", "sd between people", ["" if k else spreads[name] or "" for name, k in rows]),
    ]
    if result.log_bf is not None:
        verdicts = ["" if k else words.bayes_factor(found[name].log_bf or 0, 3) for name, k in rows]
        columns.append(Column("evidence", "groups differ?", verdicts))
    return Table("Groups: posterior means and 95% HPD intervals", columns)


def _agents(result: Fit) -> Table:
    models, guessing = result.models, result.log_evidence_of_guessing.sum()
    evidence = [*(model.log_evidence.sum() for model in models), guessing]
    columns = [
        Column("agent", "free parameters", [*map(_name, models), "guessing"]),
        Column("log_evidence", "log marginal likelihood", evidence, "{:,.1f}".format),
        Column(
            "error", "numerical error", [*(model.error for model in models), 0], "{:.2f}".format
        ),
        Column("best_for", "best for (people)", result.best_for),
    ]
    if result.log_bf is not None:
        log_bfs = [*(model.groups[result.compare].log_bf for model in models), None]
        heading = f"groups differ in {result.compare}?"
        columns.append(Column("log_bf10", heading, log_bfs, lambda x: words.bayes_factor(x, 3)))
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
            Column("log_bf10", "Bayes factor", log_bfs, lambda x: words.bayes_factor(x, 3)),
        ],
    )


def _model_data(result: Fit, model: Model) -> dict[str, Any]:
    groups = {
        name: {
            "centres": bandit.records({"group": group_names(result), **asdict(found.centres)}),
            "averages": bandit.records({"group": group_names(result), **asdict(found.averages)}),
            "sd": found.sd and asdict(found.sd),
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
        "log_evidence": model.log_evidence.sum(),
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
