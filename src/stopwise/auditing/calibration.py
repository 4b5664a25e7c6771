"""The guarantees of a Bayes factor under optional stopping, demonstrated by simulation.

See Hendriksen, de Heide and Grünwald (2021), Bayesian Analysis.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array, Numeric
from stopwise.auditing.guarantees import Guarantees, guarantees
from stopwise.auditing.odds import Case, OddsTally
from stopwise.engines import parallel
from stopwise.engines.boundaries import Boundaries, boundaries_of
from stopwise.engines.studies import Judge, Rows, Studies
from stopwise.engines.truth import DesignPrior, Truth, draw_effects
from stopwise.errors import InputError, inside, numbers, suggest, whole
from stopwise.evidence.own import as_test
from stopwise.evidence.test import Test
from stopwise.models.own import Model, samples_at
from stopwise.numerics.threads import one_blas_thread
from stopwise.planning.checks import one_truth
from stopwise.presentable import Presentable
from stopwise.rule import H0, H1, Rule

CALIBRATION_STUDIES = 10_000
MIN_STUDIES, MAX_CALIBRATION_STUDIES = 100, 100_000_000
MAX_CASES = 12
CALIBRATION_HORIZON = 500
"""Where an open-ended rule is cut off. The guarantees concern the shortened rule just as much."""
THRESHOLD = 10.0
"""The level of the crossing rate, for a rule without `h1`."""

_NULL, _PRIOR, _GIVEN = range(3)
Stop = Callable[..., object]


@dataclass(frozen=True, eq=False)
class Calibration(Presentable):
    """What `calibrate` found.

    Attributes
    ----------
    cases : tuple of Case
        One for each setting of the nuisance parameters, with `odds` by bin of the Bayes factor,
        `mean_bf`, `crossing_rate` and their errors.
    effect : float, prior or None
        The truth under H1; None if it was drawn from the test's prior.
    guarantees : Guarantees
        What theory promises, under a rule that reads only the Bayes factor.

    Examples
    --------
    >>> import stopwise as sw
    >>> len(calibrate(sw.ZTest(), sw.Rule(5, 20), studies=500, seed=1).cases)
    1
    """

    view = "calibration"

    test: Test
    rule: Rule
    effect: float | DesignPrior | None
    stop: Stop | None
    start: int | None
    last_look: int
    cases: tuple[Case, ...] = field(repr=False)
    studies: int
    seed: int
    guarantees: Guarantees = field(repr=False)

    @property
    def calibrated(self) -> bool:
        """Whether the observed odds agree with the nominal ones in every case."""
        return all(case.calibrated for case in self.cases)

    @property
    def mean_holds(self) -> bool | None:
        """Whether the mean of BF10 at the stop under H0 is at most 1; None if undetermined."""
        verdicts = {case.mean_holds for case in self.cases}
        return next(verdict for verdict in (False, None, True) if verdict in verdicts)

    @property
    def crossing_holds(self) -> bool:
        """Whether BF10 reaches a threshold k under H0 in at most 1/k of studies."""
        return all(case.crossing_holds for case in self.cases)


@one_blas_thread
def calibrate(
    test: Test | Model,
    rule: Rule,
    *,
    nuisance: Mapping[str, ArrayLike] | None = None,
    effect: ArrayLike | DesignPrior | None = None,
    stop: Stop | None = None,
    start: int | None = None,
    studies: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Calibration:
    """Simulate studies under each hypothesis, and check three guarantees apart.

    1. Calibration: among studies that stop at BF10 = b, H1 is b times as frequent as H0.
    2. Under H0 the mean of BF10 at the stop is at most 1.
    3. Under H0, BF10 ever reaches k (the rule's lowest `h1`, or 10) in at most 1/k of studies.

    Under an interval null, the effects under H0 are drawn from its prior.

    Parameters
    ----------
    test : Test or Model
    rule : Rule
    nuisance : mapping, optional
        Values to hold fixed, such as ``{"sigma": [0.5, 2]}``; each combination is a case. Other
        parameters are drawn from their prior if it is proper, and have their usual values if not.
    effect : float or prior, optional
        The truth under H1, in place of the test's prior; "prior" is the default.
    stop : callable, optional
        Replaces the rule's thresholds. At each look it gets the data so far, one array per group,
        and also `log_bf` if it has a parameter of that name.
    start : int, optional
        Condition on a starting sample of this size: the Bayes factor is BF(n) / BF(start). Studies
        are kept with probability min(1, BF(start)) under H0 and min(1, 1 / BF(start)) under H1,
        which gives the starting samples one law under both.
    studies : int, optional
        How many to simulate under each hypothesis; 10,000 by default.
    seed, workers, scheduler : optional
        As in `simulate`.

    Returns
    -------
    Calibration

    Examples
    --------
    >>> import stopwise as sw
    >>> found = calibrate(sw.OneSampleT(), sw.Rule(5, 30, h0=3), studies=2000, seed=1)
    >>> found.calibrated, found.mean_holds, found.crossing_holds
    (True, True, True)
    """
    test = as_test(test)
    cases, truth = _cases(test, nuisance), None
    if not (effect is None or (isinstance(effect, str) and effect == "prior")):
        truth = one_truth(test, effect, "`effect` must be one number or one prior here.")
    studies = whole(
        "studies",
        CALIBRATION_STUDIES if studies is None else studies,
        MIN_STUDIES,
        MAX_CALIBRATION_STUDIES,
    )
    seed = parallel.settle_seed(seed)
    test.check_rule(rule)
    looks = rule.schedule()[: None if rule.last else CALIBRATION_HORIZON]
    if start is not None:
        start = whole("start", start, test.model.min_n)
        if start >= rule.first:
            raise InputError(f"`start` must be below the first look ({rule.first:,}).", "start")
    if stop is not None:
        _check_stop(stop, test.model.layout.groups)

    rows = Rows.planned(test, looks if start is None else np.insert(looks, 0, start))
    level = rule.lowest_h1 or THRESHOLD
    crossing = replace(rule.never_giving_up(), h1=level, h0=None)
    boundaries = {r: None if start else boundaries_of(test, r, looks) for r in (rule, crossing)}
    cap = max(10, studies / 200)  # low enough for the studies under H0 to cover
    work = _Experiment(test, rule, crossing, boundaries, rows, truth, stop, start, cap)
    arms = (_NULL, _PRIOR) if truth is None else (_NULL, _PRIOR, _GIVEN)
    chunks = parallel.split(studies, rows.chunk, seed, uses=len(cases) * len(arms))
    tasks = list(product(chunks, enumerate(cases), arms))
    results = parallel.run(work, tasks, workers=workers, scheduler=scheduler, label="Calibrating")
    sums: dict[tuple[int, int], OddsTally] = {}
    for tally, (_, (case, _), arm) in zip(results, tasks, strict=True):
        sums[case, arm] = sums[case, arm] + tally if (case, arm) in sums else tally
    found = tuple(
        Case.of(fixed, level, sums[case, _NULL], sums[case, _PRIOR], sums[case, arms[-1]])
        for case, fixed in enumerate(cases)
    )
    last = int(looks[-1])
    return Calibration(test, rule, truth, stop, start, last, found, studies, seed, guarantees(test))


def _cases(test: Test, nuisance: Mapping[str, ArrayLike] | None) -> list[dict[str, float]]:
    """Return every combination of the values to hold fixed."""
    given = {} if nuisance is None else nuisance
    if not isinstance(given, Mapping):
        raise InputError("`nuisance` must map names to values: {'sigma': [0.5, 2]}.", "nuisance")
    for name in given:
        if name not in test.nuisance:
            hint = suggest(str(name), test.nuisance) if test.nuisance else "Leave out `nuisance`."
            raise InputError(
                f"The {test.title} has no nuisance parameter {name!r:.60}. {hint}", "nuisance"
            )
    values = [np.ravel(numbers("nuisance", each)).tolist() for each in given.values()]
    if not 1 <= (count := math.prod(map(len, values))) <= MAX_CASES:
        raise InputError(
            f"`nuisance` has {count:,} combinations. Give from 1 to {MAX_CASES}.", "nuisance"
        )
    rng = np.random.default_rng(0)
    drawn = test.draw_nuisance(rng, 1)
    usual = {name: value for name, value in test.nuisance.items() if name not in drawn}
    cases = [usual | dict(zip(given, each, strict=True)) for each in product(*values)]
    group = Rows.planned(test, np.array([test.model.min_n])).group
    for case in cases:  # only the test knows which values are possible
        try:
            test.model.draw(rng, np.full(1, test.null_effect), group, **drawn | case)
        except InputError as error:
            if error.argument not in given:
                raise
            raise inside("nuisance", error) from None
    return cases


def _reads_log_bf(stop: Stop) -> bool:
    return "log_bf" in inspect.signature(stop).parameters


def _check_stop(stop: Stop, groups: int) -> None:
    try:
        options = {"log_bf": 0.0} if _reads_log_bf(stop) else {}
        inspect.signature(stop).bind(*range(groups), **options)
    except (TypeError, ValueError):
        data = "the data so far" if groups == 1 else f"{groups} arrays, each group's data so far"
        raise InputError(
            f"`stop` must be a function of {data}, and optionally of log_bf.", "stop"
        ) from None


@dataclass(frozen=True)
class _Experiment:
    """Simulates a chunk of studies for one case, under H0, the prior or the given effect."""

    test: Test
    rule: Rule
    crossing: Rule
    boundaries: Mapping[Rule, Boundaries | None]
    rows: Rows
    effect: Truth | None
    stop: Stop | None
    start: int | None
    cap: float

    def __call__(
        self, task: tuple[parallel.Chunk, tuple[int, Mapping[str, float]], int]
    ) -> OddsTally:
        test, (chunk, (case, fixed), arm) = self.test, task
        rng, size = chunk.rng(case, arm), chunk.size
        nuisance: dict[str, Numeric] = {**test.draw_nuisance(rng, size), **fixed}
        if arm == _GIVEN and self.effect is not None:
            effects = draw_effects(test, self.effect, rng, size)
        else:
            effects = (test.draw_null_effects if arm == _NULL else test.draw_effects)(rng, size)
        values = test.model.draw(rng, effects, self.rows.group, **nuisance)
        studies = Studies(test, self.rows, values)
        if self.start:
            at_start = studies.log_bf_at(np.arange(size), np.zeros(size, dtype=int))
            kept = rng.standard_exponential(size) >= (-at_start if arm == _NULL else at_start)
            later = replace(self.rows, ends=self.rows.ends[1:])
            studies = Studies(test, later, values[kept], at_start[kept])
        by_rule = studies.judge(self.rule, self.boundaries[self.rule])
        look, verdict = studies.follow(_own_judge(self.stop, studies) if self.stop else by_rule)
        crossed = self._crossings(studies, verdict) if arm == _NULL else 0
        return OddsTally.of(studies.log_bf_at(np.arange(len(look)), look), self.cap, crossed)

    def _crossings(self, studies: Studies, verdict: Array) -> int:
        """Count the studies whose BF10 would reach the threshold if nothing else stopped them."""
        crossed, unknown = 0, np.ones(len(verdict), bool)
        if self.rule.h1 and not (self.stop or self.rule.by_look):
            crossed, unknown = np.sum(verdict == H1), verdict == H0  # only that stop leaves it open
        at_start = None if studies.at_start is None else studies.at_start[unknown]
        rest = replace(studies, values=studies.values[unknown], at_start=at_start)
        _, verdict = rest.follow(rest.judge(self.crossing, self.boundaries[self.crossing]))
        return int(crossed + np.sum(verdict == H1))


def _own_judge(stop: Stop, studies: Studies) -> Judge:
    """Return a judge that marks the first look at which the user's function says to stop."""
    reads_log_bf, rows, groups = _reads_log_bf(stop), studies.rows, studies.test.model.layout.groups

    def judge(chosen: Array, looks: Array) -> Array:
        log_bf = studies.log_bf(chosen, looks) if reads_log_bf else None
        stops = np.zeros((len(chosen), len(looks)), dtype=np.int8)
        for row, study in enumerate(chosen):
            samples = samples_at(studies.values[study], rows.group, rows.ends[looks], groups)
            for look, data in enumerate(samples):
                answer = stop(*data) if log_bf is None else stop(*data, log_bf=log_bf[row, look])
                if not isinstance(answer, bool | np.bool_):
                    raise InputError(
                        f"`stop` must return True or False, got {answer!r:.60}.", "stop"
                    )
                if answer:
                    stops[row, look] = 1
                    break
        return stops

    return judge
