"""The effect of a finished study, estimated with allowance for its stopping rule.

Order all the ways in which the study could have ended by their observed effect, and let G(δ) be
the chance under δ of one at least as large as this study's. G rises with δ. The estimate solves
G = 1/2, so it is too large in half of all studies, and the interval holds the δ at which G is not
in a tail (Emerson and Fleming, 1990).
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial

from stopwise.auditing.thinning import thinned_after
from stopwise.engines.choice import exact_engine
from stopwise.engines.counts import Counts
from stopwise.engines.recursion import Recursion
from stopwise.engines.state import State
from stopwise.errors import AccuracyError, InputError, number
from stopwise.evidence.own import as_test
from stopwise.evidence.test import Test
from stopwise.monitoring.forecast import at_observed_rate
from stopwise.numerics.threads import one_blas_thread
from stopwise.planning.bracket import probit
from stopwise.presentable import Presentable
from stopwise.rule import CONTINUE, MAX_N, Rule
from stopwise.study.study import Study
from stopwise.study.subject import unpacked

_MOST_OFF_PLAN = 1.25
"""G is that of the planned group sizes, so the study may not be much larger than they are."""
_MOST_LOOKS = 1_000
_SMALLEST_CELL = 5
_POINTS, _ROUNDS = 121, 12
_WIDEST_GAP = 0.3
"""G is interpolated between effects whose normal scores differ by at most this."""


@dataclass(frozen=True, eq=False)
class AdjustedEstimate(Presentable):
    """An estimate of the effect that allows for the stopping rule.

    Attributes
    ----------
    median : float
        The median-unbiased estimate.
    lower, upper : float
        A confidence interval at `level`; with counts it is conservative.
    observed : float
        The effect in the sample, with no adjustment.
    n : int
        The look at which the study ended.

    Examples
    --------
    >>> import stopwise as sw
    >>> found = sw.adjusted_estimate(sw.TwoSampleT(), sw.Rule(20, 100, 20), t=3.1, n=40)
    >>> found.lower < found.median < found.observed < found.upper
    True
    """

    view = "adjusted"

    test: Test
    rule: Rule
    end: State
    n: int
    observed: float
    median: float
    lower: float
    upper: float
    level: float


@one_blas_thread
def adjusted_estimate(
    test: Test | Study, rule: Rule | None = None, *, level: float = 0.95, **statistics: float
) -> AdjustedEstimate:
    """Estimate the effect of a study that `rule` ended, with allowance for that rule.

    Parameters
    ----------
    test : Test or Study
        One with exact designs. Two proportions take the observed rate of group 1 as known.
        A `Study` also supplies the rule.
    rule : Rule
    level : float
        The coverage of the confidence interval.
    **statistics
        Those of the look at which the study ended, as ``test.log_bf`` takes them.

    Returns
    -------
    AdjustedEstimate

    Raises
    ------
    InputError
        If the rule has no look at that n, or would not have stopped there.

    Examples
    --------
    >>> import stopwise as sw
    >>> found = adjusted_estimate(sw.TwoSampleT(), Rule(20, 100, step=20), t=3.1, n=40)
    >>> print(f"{found.observed:.2f} {found.median:.2f} [{found.lower:.2f}, {found.upper:.2f}]")
    0.69 0.64 [0.20, 1.06]
    """
    one, rule, *_ = unpacked(test, rule)
    test = as_test(one)
    test.check_rule(rule)
    end = State.of(test, statistics, "test")
    looks = rule.looks_up_to(end.n)
    spare = np.subtract(end.sizes, np.transpose(test.model.sizes(looks))).min(axis=1)
    if not (spare == 0).any():
        raise InputError(
            f"The rule has no look at n = {end.n:,}, so it cannot have ended there. Give the "
            "statistics of the look at which the study stopped, or add that n to `looks`.",
            "n",
        )
    n = int(looks[spare == 0][-1])
    if n != rule.last and rule.verdict(end.log_bf, n, end.observed) == CONTINUE:
        raise InputError(
            f"The rule would not have stopped at n = {n:,}: BF10 is {np.exp(end.log_bf):.4g} "
            "there, which reaches no threshold. Check the prior and the thresholds, or give the "
            "statistic with more digits. If the study ended for another reason, make that n the "
            "last look.",
            next(iter(end.statistics)),
        )
    return adjusted_at(test, rule, end, n, level)


def adjusted_at(
    test: Test, rule: Rule, end: State, n: int, level: float = 0.95
) -> AdjustedEstimate:
    """Return `adjusted_estimate` for a study that is known to have ended at the look `n`."""
    tail = (1 - number("level", level, 0.5, 0.999)) / 2
    test, followed = at_observed_rate(test, end), rule
    looks = rule.looks_up_to(rule.last or min(max(100 * n, int(rule.schedule()[-1])), MAX_N))
    if looks.size > _MOST_LOOKS:
        # Long after n, few studies are left to pass this estimate, and it hardly matters when.
        dense = max(int(looks.searchsorted(n)) + 100, _MOST_LOOKS // 3)
        followed = rule.at_looks(thinned_after(looks, dense))
    model, engine = test.model, exact_engine(test, followed)
    if not isinstance(engine, Recursion | Counts):
        raise InputError(
            f"An adjusted estimate needs an exact design, which the {test.title} does not have "
            "with these settings.",
            "test",
        )
    if sum(end.sizes) > _MOST_OFF_PLAN * sum(model.sizes(n)):
        raise InputError(
            f"The groups ({', '.join(map(str, end.sizes))}) are far from the planned sizes, so "
            "the rule does not say how else the study could have gone. Check `ratio`.",
            "n",
        )
    events = [end.statistics[key] for key in ("successes1", "successes2") if key in end.statistics]
    if events and min(*events, *np.subtract(end.sizes, events)) < _SMALLEST_CELL:
        raise InputError(
            f"An adjusted estimate needs {_SMALLEST_CELL} successes and {_SMALLEST_CELL} failures "
            "in each group, as it takes the rate of group 1 as known. Use the estimate of bf.",
            "successes1",
        )
    lower, median, upper = _inverted(engine, end.observed, tail)
    return AdjustedEstimate(test, rule, end, n, end.observed, median, lower, upper, 1 - 2 * tail)


def _inverted(engine: Recursion | Counts, centre: float, tail: float) -> list[float]:
    """Return the effects at which G is `tail`, 1/2 and 1 − `tail`.

    With counts, G includes the study's own outcome for the first, half of it for the second and
    none for the third. One grid, which is dense near the observed effect `centre`, nearly always
    serves; it is widened or refined where it does not.
    """
    test, model = engine.test, engine.test.model
    (least, most), small = model.effect_range, abs(test.small_effect - test.null_effect)
    unit, reach = 10 * small / np.sqrt(engine.looks[-1]), 60 * small / np.sqrt(engine.looks[0])
    effects, chances = np.empty(0), np.empty((2, 0))
    new = centre + unit * np.sinh(np.arcsinh(reach / unit) * np.linspace(-1, 1, _POINTS))
    for _ in range(_ROUNDS):
        new = np.setdiff1d(np.clip(new, least, most), effects)
        effects, order = np.unique(np.append(effects, new), return_index=True)
        chances = np.hstack([chances, engine.exceeding(new, centre)])[:, order]
        curves = probit(np.array([chances[0], chances.mean(axis=0), chances[1]]))
        roots, wanted = [], []
        for scores in curves - probit(np.array([[tail], [0.5], [1 - tail]])):
            above = int(np.append(scores > 0, True).argmax())
            if above in (0, effects.size):
                end, side = (effects[0], 0) if above == 0 else (effects[-1], 1)
                if end == (least, most)[side] or abs(end - centre) > 500 * reach:
                    roots.append(float(model.possible_effects[side]))
                else:
                    wanted.append(centre + (end - centre) * np.geomspace(1, 8, 30))
                continue
            near = slice(max(above - 2, 0), above + 2)
            if np.diff(scores[near]).max() > _WIDEST_GAP:
                wanted.append(np.linspace(effects[near][0], effects[near][-1], 30))
                continue
            curve = Polynomial.fit(effects[near], scores[near], effects[near].size - 1)
            between = np.linspace(effects[above - 1], effects[above], 200)
            roots.append(float(np.interp(0, curve(between), between)))
        if not wanted:
            return roots
        new = np.concatenate(wanted)
    raise AccuracyError("The search for the adjusted estimate did not converge.")
