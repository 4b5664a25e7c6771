"""Numbers, Bayes factors, tests and rules in the words that every view shares."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

from stopwise import catalog
from stopwise.arrays import Numeric
from stopwise.evidence.test import Test
from stopwise.evidence.variants import ASSUMPTIONS
from stopwise.rule import TIE, Rule
from stopwise.views import hypotheses

if TYPE_CHECKING:
    from stopwise.engines.state import State

T = TypeVar("T")
EMPTY_CELL = "–"
STRENGTHS = {100: "extreme", 30: "very strong", 10: "strong", 3: "moderate", 1: "anecdotal"}
"""Jeffreys' grades of evidence, as Lee and Wagenmakers (2013) name them."""
_SYMBOLS = {"f": "F", "r2": "R²", "sd": "SD"}
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Computed(Protocol):
    """A result with probabilities, which are exact if it has no simulated `studies`."""

    @property
    def error(self) -> Numeric: ...

    @property
    def studies(self) -> int | None: ...


def printable(text: object) -> str:
    """Spell out the control characters in `text`, so that they cannot act on a screen."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def listing(items: Sequence[object], last: str = "and") -> str:
    """Return "a, b and c"."""
    *rest, final = [*map(str, items)] or [""]
    return f"{', '.join(rest)} {last} {final}" if rest else final


def capitalised(text: str) -> str:
    """Return `text` with a capital, unless it starts with a symbol such as ρ."""
    return text[:1].upper() + text[1:] if text[:1].isascii() else text


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return "1 row" or "2,000 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def shortened(text: str, most: int) -> str:
    """Return `text`, cut to `most` characters with an ellipsis."""
    return text if len(text) <= most else text[: most - 1] + "…"


# Numbers


def number(x: float, digits: int = 4) -> str:
    """Return `x` to `digits` significant digits, but with every digit of its whole part."""
    if 10 ** (digits - 1) <= abs(x) < 1e9:
        return f"{x:,.0f}"
    return f"{x + 0.0:,.{digits}g}"


def _decimals(error: float, most: int) -> int:
    """Return the decimal place of the first digit of `error`."""
    return max(1, min(most, math.ceil(-math.log10(error)))) if error > 0 else most


def probability(p: float, error: Numeric = 0, most: int = 5) -> str:
    """Return `p` for a table, to the decimals that its (largest) `error` supports."""
    return f"{p:.{_decimals(np.max(error), most)}f}"


def percent(p: float, error: Numeric = 0) -> str:
    """Return `p` for a sentence. It is never rounded to certainty, but bounded by three errors."""
    nearest, error = min(p, 1 - p), float(np.max(error))
    decimals = max(0, _decimals(error, 4 if nearest < 0.01 else 3) - 2)
    step = 10.0**-decimals
    if 100 * nearest >= step / 2:
        return f"{100 * p:.{decimals}f}%"
    bound = max(1, math.ceil(300 * error / step)) * step
    if bound > 20:  # so few studies were simulated that a bound says nothing
        return f"{100 * p:.0f}%"
    return f"under {bound:g}%" if p < 0.5 else f"over {100 - bound:g}%"


def share(p: Numeric, result: Computed) -> str:
    """Return a probability from `result` for a sentence. A simulated one has its own error."""
    p, error, studies = float(p), result.error, result.studies
    return percent(p, math.sqrt((p * (1 - p) + 1 / studies) / studies) if studies else error)


# Bayes factors


def bf_value(log_bf: float, digits: int = 4) -> str:
    """Return exp(`log_bf`) without overflow.

    >>> bf_value(836.0536)
    '1.240e+363'
    """
    if math.isinf(log_bf):
        return "∞" if log_bf > 0 else "0"
    if -9 < log_bf < math.log(1e7):
        return number(math.exp(log_bf), digits)
    exponent, fraction = divmod(log_bf / math.log(10), 1)
    if abs(exponent) >= 1e9:  # the mantissa is lost in rounding
        return f"10^({exponent:.{digits}g})"
    mantissa, carry = f"{10**fraction:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent) + int(carry):+d}"


def bayes_factor(log_bf: float, digits: int = 4) -> str:
    """Return "BF10 = 12.3" or "BF01 = 2.93", whichever is larger."""
    return f"{'BF10' if log_bf >= 0 else 'BF01'} = {bf_value(abs(log_bf), digits)}"


def evidence(log_bf: float) -> str:
    """Return the grade of evidence, such as "moderate evidence for H0"."""
    if abs(log_bf) < 5e-4:
        return "no evidence either way"
    grade = next(word for bf, word in STRENGTHS.items() if abs(log_bf) >= math.log(bf) - TIE)
    return f"{grade} evidence for {'H1' if log_bf > 0 else 'H0'}"


def evidence_sentence(log_bf: float) -> str:
    """Say what a Bayes factor means."""
    favoured, other = ("H1", "H0") if log_bf >= 0 else ("H0", "H1")
    return (
        f"{bayes_factor(log_bf)}: the data are {bf_value(abs(log_bf), 3)} times as likely under "
        f"{favoured} as under {other}, which is {evidence(log_bf)}."
    )


# Tests, rules and truths


def unit(test: Test) -> str:
    """Return what n counts: "per group", "in group 1", "pairs" or nothing."""
    if test.model.layout.groups > 1:
        return "per group" if len(set(map(int, test.model.sizes(10**6)))) == 1 else "in group 1"
    return "pairs" if test.model.layout.kind == "difference" else ""


def size(test: Test, n: float) -> str:
    """Return "40 per group"; a fractional `n` gets one decimal."""
    return f"{n:,.{0 if n == int(n) else 1}f} {unit(test)}".strip()


def n_label(test: Test) -> str:
    """Return "n per group", for a heading or an axis."""
    return "n (pairs)" if unit(test) == "pairs" else f"n {unit(test)}".strip()


def effect_label(test: Test, prefix: str = "") -> str:
    """Return "Log odds ratio", or with a prefix "True log odds ratio", for a heading or an axis."""
    return capitalised(f"{prefix} {test.model.effect_name.removeprefix('the ')}".strip())


def statistic(keyword: str) -> str:
    """Return the usual symbol of a statistic, so that F is not taken for Cohen's f."""
    return _SYMBOLS.get(keyword, keyword)


def boundary_statistic(test: Test, keyword: str) -> str:
    """Return the symbol of the statistic that boundaries are given in."""
    return "partial " * bool(test.covariates) + statistic(keyword)


def width(factor: float) -> str:
    """Return the width of a prior relative to the chosen one."""
    return "chosen" if factor == 1 else f"× {factor:g}"


def describe_looks(test: Test, rule: Rule) -> str:
    """Return when the rule looks, such as "at every n from 20 to 300 per group"."""
    if rule.first == rule.last:
        return f"once, at n = {size(test, rule.first)}"
    if rule.looks:
        *early, last = rule.looks
        if len(early) > 11:
            return f"{len(rule.looks):,} times from n = {rule.first:,} to {size(test, last)}"
        return f"at n = {listing([*early, size(test, last)])}"
    pace = "at every n" if rule.step == 1 else f"in steps of {rule.step:,}"
    start = "from" if rule.step == 1 else "from n ="
    if rule.last is None:
        return f"{pace} {start} {size(test, rule.first)}, with no upper limit"
    return f"{pace} {start} {rule.first:,} to {size(test, rule.last)}"


def describe_stops(rule: Rule) -> str:
    """Return when the rule stops, such as "for H1 at BF10 ≥ 10, for H0 at BF01 ≥ 6"."""
    h1, h0 = (
        f"for {name} at {evidence} ≥ {_threshold(rule, h)}" if h else f"never for {name}"
        for name, evidence, h in (("H1", "BF10", rule.h1), ("H0", "BF01", rule.h0))
    )
    return f"{h1}, {h0}" if rule.h1 else f"{h0}, {h1}"


def _threshold(rule: Rule, h: float | Sequence[float | None]) -> str:
    """Return "10", or by look "30 (n = 20) or 10 (n = 40 to 100)"."""
    if not isinstance(h, Sequence):
        return number(h, 6)
    return listing([f"{number(x, 6)} ({when})" for x, when in _runs(rule, h)], "or")


def describe_give_up(rule: Rule, most: int | None = None) -> str:
    """Return when the rule gives up, such as "at BF10 from 0.2 to 0.8 (n = 60)".

    More than `most` ranges are cut down to the first and the last.
    """
    ranges = [f"{_bf_range(*ends)} ({when})" for ends, when in _runs(rule, rule.give_up or ())]
    parts = {"at BF10": ranges}
    for way, limits in (("below", rule.give_up_below), ("above", rule.give_up_above)):
        texts = [f"{way} {number(x, 6)} ({when})" for x, when in _runs(rule, limits or ())]
        parts.setdefault("at an observed effect", []).extend(texts)
    return ", or ".join(
        f"{what} in {len(texts):,} ranges: first {texts[0]}, last {texts[-1]}"
        if most and len(texts) > most
        else f"{what} {listing(texts, 'or')}"
        for what, texts in parts.items()
        if texts
    )


def why_gave_up(rule: Rule, n: int, log_bf: float) -> str:
    """Return the range that BF10 was in at the look `n`, or the limit that the effect passed."""
    bounds = rule.bounds(n)
    if bounds.give_up_lower - TIE <= log_bf <= bounds.give_up_upper + TIE:
        return f"BF10 was in the range {_bf_range(*np.exp(bounds[2:]))}"
    limits = zip(("below", "above"), rule.effect_limits(n), strict=True)
    passed = [f"{way} {number(x, 6)}" for way, x in limits if np.isfinite(x)]
    return f"the observed effect was {' or '.join(passed)}"


def _bf_range(low: float, high: float) -> str:
    return f"from {number(low, 6)} to {number(high, 6)}" if low else f"up to {number(high, 6)}"


def _cost(rule: Rule) -> str:
    """Return what a rule loses by giving up on the observed effect, as a further sentence."""
    return ". A real effect in that direction is therefore often missed" * rule.uses_effect


def _runs(rule: Rule, by_look: Sequence[T | None]) -> Iterator[tuple[T, str]]:
    """Yield each entry that is not None, with the run of looks that share it."""
    pairs = zip(rule.looks_up_to(rule.last or 0).tolist(), by_look, strict=False)
    for entry, run in groupby(pairs, key=lambda pair: pair[1]):
        first, *rest = (n for n, _ in run)
        if entry is not None:
            yield entry, f"n = {first:,} to {rest[-1]:,}" if rest else f"n = {first:,}"


def describe_state(state: "State") -> str:
    """Return "t = 2.2, n = 60 (BF10 = 1.69)"."""
    given = ", ".join(f"{statistic(key)} = {number(x)}" for key, x in state.statistics.items())
    return f"{given} ({bayes_factor(state.log_bf, 3)})"


def describe_effect(effect: Any) -> str:
    """Return a number, one of our priors or a frozen SciPy distribution as text."""
    if hasattr(effect, "dist"):
        values = [*map(str, effect.args), *(f"{k}={v}" for k, v in effect.kwds.items())]
        return f"{effect.dist.name}({', '.join(values)})"
    if not isinstance(effect, float | int | np.number):
        return str(effect)
    as_typed = math.isclose(float(f"{effect:.6g}"), effect, rel_tol=1e-12)
    return number(float(effect), 6 if as_typed else 4)


def describe_truth(test: Test, effect: object) -> str:
    """Return "Cohen's d is 0.5" or "Cohen's d is drawn from Normal(0.5, 0.1)"."""
    if not isinstance(effect, float | int | np.number):
        return f"{test.model.effect_name} is drawn from {describe_effect(effect)}"
    raw = hypotheses.in_units(test, float(effect)) if effect or test.null else ""
    return f"{test.model.effect_name} is {describe_effect(effect)}{raw}"


def plain_effect(effect: object) -> object:
    """Return an effect for a table or JSON: numbers as they are, and a design prior in words."""
    return effect if isinstance(effect, float | int | np.ndarray) else describe_effect(effect)


def describe_null(test: Test, effect: object) -> str:
    """Return "there is no effect", or where that is not plain the `effect` that stands for H0."""
    plain = not (hypotheses.has_margin(test) or test.no_effect)
    return "there is no effect" if plain else describe_truth(test, effect)


def effect_equals(test: Test, effect: float) -> str:
    """Return "Cohen's d = 0.2, or 3 in raw units"."""
    raw = hypotheses.in_units(test, effect, brackets=False)
    return f"{test.model.effect_name.removeprefix('the ')} = {number(effect, 3)}{raw}"


def assumptions(test: Test) -> list[str]:
    """Return the test's own numbers that say how data arise."""
    return [text for key, text in _settings(test).items() if key in ASSUMPTIONS]


def _settings(test: Test) -> dict[str, str]:
    return {
        key: f"{' '.join(_SYMBOLS.get(word, word) for word in key.split('_'))} = {value}"
        for key, value in catalog.notable_settings(test).items()
    }


def facts(
    test: Test, rule: Rule | None = None, names: Sequence[str] = (), *, observed: bool = False
) -> list[tuple[str, str]]:
    """Return the labelled facts of a design; `names` are those of the groups or columns.

    What a design assumes about the data is left out once they are `observed`.
    """
    settings = ", ".join(text for key, text in _settings(test).items() if key not in ASSUMPTIONS)
    found = {
        "Test": f"{test.title} ({settings})" if settings else test.title,
        "H0": hypotheses.null_hypothesis(test, names),
        "H1": hypotheses.hypothesis(test, names),
        "Prior": hypotheses.describe_prior(test) + hypotheses.truncation(test),
        "Assumed": "" if observed else listing(assumptions(test)),
    }
    if rule:
        found |= {"Looks": describe_looks(test, rule), "Stops": describe_stops(rule)}
    if rule and rule.gives_up:
        found["Gives up"] = f"as inconclusive {describe_give_up(rule, 4)}{_cost(rule)}"
    return [(label, text) for label, text in found.items() if text]


def methods(
    test: Test, rule: Rule | None = None, names: Sequence[str] = (), *, observed: bool = False
) -> str:
    """Return the opening of a methods paragraph: the test, its prior and the rule."""
    stated = dict(facts(test, None, names, observed=observed))
    text = (
        f"The analysis is a Bayesian {stated['Test']}. The alternative hypothesis (H1) is that "
        f"{stated['H1']}. "
    )
    if "H0" in stated:
        text += f"The null hypothesis is that {stated['H0']}. The prior is {stated['Prior']}."
    else:
        text += f"Under H1 the prior is {stated['Prior']}."
    if "Assumed" in stated:
        text += f" Planning assumes {stated['Assumed']}."
    text += " BF10 is the Bayes factor for H1 over the null hypothesis (H0), and BF01 its inverse."
    if rule is None:
        return text
    stops = describe_stops(rule).replace(", for", " or for")
    text += f" The Bayes factor is computed {describe_looks(test, rule)}"
    if rule.first == rule.last:
        return f"{text}, and the study decides {stops}."
    if rule.gives_up:
        stops += (
            f". Otherwise the study gives up {describe_give_up(rule)}; it is then inconclusive, "
            f"which is no evidence for H0{_cost(rule)}"
        )
    ending = " A study that passes its last look without stopping is inconclusive."
    return f"{text}, and sampling stops {stops}.{ending if rule.last else ''}"


def software() -> str:
    """Return "stopwise" and its version."""
    from importlib.metadata import version

    return f"stopwise {version('stopwise')}"


def spaced(count: int, most: int = 12, keep: Sequence[int] = ()) -> list[int]:
    """Return about `most` evenly spaced rows out of `count`, with the ends and `keep`."""
    evenly = np.linspace(0, count - 1, min(count, most)).round().astype(int)
    return sorted({*evenly.tolist(), *keep})
