"""A calibration in words and tables."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from stopwise.auditing.calibration import Calibration
from stopwise.auditing.odds import Case
from stopwise.models.own import function_name
from stopwise.views import words
from stopwise.views.calibration_plot import case_label, draw, telling_bins
from stopwise.views.summary import Column, Json, Summary, Table, counts, pick, records

__all__ = ["draw", "summarise"]

_CHECKS = ("calibrated", "mean_holds", "crossing_holds")
_VERDICTS = {True: "holds", False: "broken", None: "undetermined"}


def summarise(result: Calibration) -> Summary:
    return Summary(
        title="Calibration under optional stopping (simulated)",
        facts=_facts(result),
        sentences=[_calibration(result), _mean(result), _crossing(result)],
        tables=[_odds_table(result), _checks_table(result)],
        cautions=[*_cautions(result)],
        methods=(
            f"{words.methods(result.test, None if result.stop else result.rule)} Its calibration "
            f"was checked with {words.software()}, from {result.studies:,} simulated studies under "
            f"each hypothesis (seed {result.seed}). {_calibration(result)}"
        ),
        data=lambda: _data(result),
    )


def _facts(result: Calibration) -> list[tuple[str, str]]:
    test = result.test
    facts = dict(words.facts(test, result.rule))
    if result.stop:
        facts["Stops"] = f"when {function_name(result.stop)} says so"
    if result.start:
        facts["Start"] = f"evidence counts from n = {words.size(test, result.start)}"
    facts["Truth"] = "H0, or H1 where " + (
        f"{test.model.effect_name} is drawn from the prior"
        if result.effect is None
        else words.describe_truth(test, result.effect)
    )
    if test.nuisance:
        facts["Nuisance"] = ", ".join(_values(result, name) for name in test.nuisance)
    facts["Studies"] = f"{result.studies:,} under each hypothesis, seed {result.seed}"
    return list(facts.items())


def _values(result: Calibration, name: str) -> str:
    if name not in result.cases[0].nuisance:
        return f"{name} drawn from its prior"
    values = dict.fromkeys(words.number(case.nuisance[name]) for case in result.cases)
    return f"{name} = {words.listing(list(values), 'or')}"


def _where(result: Calibration, case: Case) -> str:
    return f" at {label}" if (label := case_label(result, case)) else ""


def _odds(log_odds: float) -> str:
    if abs(log_odds) > math.log(1e6) and math.isfinite(log_odds):
        return "> 1e6" if log_odds > 0 else "< 1/1e6"
    if log_odds >= 0 or math.isinf(log_odds):
        return words.bf_value(log_odds, 3)
    return f"1/{words.bf_value(-log_odds, 3)}"


def _worst(result: Calibration) -> Case:
    return min(result.cases, key=lambda case: case.odds.p_value)


def _calibration(result: Calibration) -> str:
    if result.calibrated:
        return (
            "Calibration holds: among studies that stop at BF10 = b, H1 is b times as frequent as "
            "H0, within simulation error."
        )
    case = _worst(result)
    odds, worst = case.odds, case.odds.p_values.argmin()
    return (
        f"Calibration is broken{_where(result, case)}: where the Bayes factor claims odds of "
        f"{_odds(odds.log_nominal[worst])} for H1, they are {_odds(odds.log_observed[worst])} "
        f"({odds.under_h1[worst]:,} studies under H1 to {odds.under_h0[worst]:,} under H0)."
    )


def _with_error(value: float, error: float, most: int = 5) -> str:
    return " ± ".join(words.probability(x, error, most) for x in (value, error))


def _mean_value(case: Case) -> str:
    value = _with_error(case.mean_bf, case.mean_bf_error, 3)
    return f"at least {value}" if case.mean_is_lower_bound else value


def _mean(result: Calibration) -> str:
    cases = [case for case in result.cases if case.mean_holds is result.mean_holds]
    case = max(cases, key=lambda case: case.mean_bf)
    verdict = f"is {_VERDICTS[result.mean_holds]}"
    if result.mean_holds:
        verdict = "holds, within simulation error" if case.mean_bf > 1 else "holds"
    return (
        f"The bound on the mean {verdict}: under H0, BF10 at the stop averages {_mean_value(case)}"
        f"{_where(result, case)}, and the bound is 1."
    )


def _crossing(result: Calibration) -> str:
    case = max(result.cases, key=lambda case: case.crossing_rate)
    return (
        f"The bound on crossing {'holds' if result.crossing_holds else 'is broken'}: under H0, "
        f"BF10 reaches {words.number(case.threshold)} at some look in "
        f"{words.percent(case.crossing_rate, case.crossing_error)} of studies"
        f"{_where(result, case)}, and the bound is {words.number(100 / case.threshold, 3)}%."
    )


def _cautions(result: Calibration) -> Iterator[str]:
    promised = result.guarantees
    if promised.independence.strength == "fails":
        yield promised.independence.reason
    if promised.calibration.strength != "strong":
        yield f"Theory does not promise strong calibration. {promised.calibration.reason}"
    if result.effect is not None:
        yield "Calibration is promised only for effects drawn from the test's own prior."
    if result.stop and (group := result.test.structure.group):
        yield (
            f"Calibration and the mean are guaranteed only if your rule is invariant under {group}."
            " The bound on crossing does not depend on the rule."
        )
    if any(case.mean_is_lower_bound for case in result.cases):
        yield (
            "Without calibration, the studies under H1 cannot stand in for the rare, huge Bayes "
            "factors under H0, so the mean is known only from below."
        )
    if result.start and (kept := min(case.studies for case in result.cases)) < result.studies:
        yield (
            f"{kept:,} of {result.studies:,} studies under H0 were kept, so that the starting "
            "samples are alike under both hypotheses."
        )
    if result.rule.last is None:
        yield f"Studies were cut off at n = {words.size(result.test, result.last_look)}."


def _bins(case: Case) -> list[Column]:
    def edge(bf: float) -> str:
        return _odds(math.log(bf)) if bf else "0"

    odds = case.odds
    return [
        Column("bf10_from", "BF10 from", odds.bf_from, edge),
        Column("bf10_to", "to", odds.bf_to, edge),
        counts("under_h1", "H1 true", odds.under_h1),
        counts("under_h0", "H0 true", odds.under_h0),
        Column("log_nominal_odds", "Nominal odds", odds.log_nominal, _odds),
        Column("log_observed_odds", "Observed odds", odds.log_observed, _odds),
        Column("log_observed_lower", "95% from", odds.log_band[0], _odds),
        Column("log_observed_upper", "to", odds.log_band[1], _odds),
    ]


def _case_column(result: Calibration, cases: Sequence[Case]) -> list[Column]:
    labels = [case_label(result, case) for case in cases]
    return [Column("case", "Case", labels)] if any(labels) else []


def _odds_table(result: Calibration) -> Table:
    columns = _case_column(result, [case for case in result.cases for _ in case.odds.under_h1])
    for parts in zip(*map(_bins, result.cases), strict=True):
        columns.append(replace(parts[0], values=np.concatenate([one.values for one in parts])))
    caption, on_screen = "Odds of H1 to H0 among stopped studies", result.cases
    if len(result.cases) > 2:
        caption, on_screen = f"{caption}, in the case that agrees least", (_worst(result),)
    shown = np.concatenate([telling_bins(case) & (case in on_screen) for case in result.cases])
    return Table(caption, columns, np.flatnonzero(shown).tolist())


def _checks_table(result: Calibration) -> Table:
    cases = result.cases
    rates = [_with_error(case.crossing_rate, case.crossing_error) for case in cases]
    columns = [
        *_case_column(result, cases),
        Column("calibrated", "Calibration", [_VERDICTS[case.calibrated] for case in cases]),
        Column("mean_bf10", "Mean BF10 under H0", [_mean_value(case) for case in cases]),
        Column("mean_holds", "At most 1", [_VERDICTS[case.mean_holds] for case in cases]),
        Column("crossing_rate", "Crossing rate under H0", rates),
        Column("crossing_holds", "Within bound", [_VERDICTS[x.crossing_holds] for x in cases]),
    ]
    return Table("The three checks (± one standard error)", columns)


def _data(result: Calibration) -> Json:
    return {
        **pick(result, *_CHECKS, "start", "last_look", "studies", "seed"),
        "promised": {name: each.strength for name, each in vars(result.guarantees).items()},
        "cases": [
            {
                "nuisance": dict(case.nuisance),
                **pick(case, *_CHECKS, "threshold", "crossing_rate", "crossing_error"),
                "calibration_p_value": case.odds.p_value,
                "mean_bf10": case.mean_bf,
                "mean_bf10_error": case.mean_bf_error,
                "mean_is_lower_bound": case.mean_is_lower_bound,
                "plain_mean_bf10": case.plain_mean,
                "bins": records({column.key: column.values for column in _bins(case)}),
            }
            for case in result.cases
        ],
    }
