"""When to look at the data, and when to stop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array
from stopwise.errors import InputError, number, numbers, whole

MAX_N = 10_000_000
MAX_LOOKS = 20_000
"""The most looks of a design analysis; monitoring takes as many as there are rows."""
MAX_THRESHOLD = 1e12
HORIZON_LOOKS = 5_000
"""How many looks the engines follow a rule without `n_max`."""
SETTLED = 1e-6
"""They stop short of that horizon once under this share of studies is undecided."""

H1, H0, GAVE_UP, CONTINUE = 1, -1, 2, 0
"""The verdicts of a look."""
TIE = 1e-10
"""A log Bayes factor this close to a bound equals it, and equality stops."""

Threshold = float | Sequence[float | None] | None
Range = tuple[float, float]
GIVING_UP = ("give_up", "give_up_below", "give_up_above")
"""The settings by which a rule gives up."""


class Bounds(NamedTuple):
    """The values of log BF10 that decide a look. Each is shaped like the looks asked for.

    A threshold that does not exist is infinite, and an absent give-up range runs from +inf to -inf.
    """

    h0: Array
    h1: Array
    give_up_lower: Array
    give_up_upper: Array


_HELP = {
    "n_min": "The sample size at the first look (per group, or pairs).",
    "n_max": "The sample size at the last look; none for no limit.",
    "step": "How many more (per group, or pairs) between looks.",
    "h1": "Stop for H1 when BF10 reaches this; none for never. A list gives one for each look.",
    "h0": "Stop for H0 when BF01 reaches this; none for never. A list gives one for each look.",
    "looks": "The sample size at each look, when they are not evenly spaced.",
    "give_up": "For each look, a range of BF10 in which the study ends as inconclusive, or none.",
    "give_up_below": "For each look, an observed effect below which it also does, or none.",
    "give_up_above": "For each look, an observed effect above which it also does, or none.",
}


@dataclass(frozen=True)
class Rule:
    """When a study looks at its Bayes factor, and when it stops.

    Parameters
    ----------
    n_min, n_max, step : int
        The looks are ``range(n_min, n_max, step)`` and `n_max`. They count group 1 (pairs, in a
        paired test). Without `n_max` the rule is open-ended.
    h1, h0 : float, list or None
        Stop for H1 at BF10 ≥ `h1`, and for H0 at BF01 ≥ `h0`. `None` removes a threshold, and a
        list has one entry for each look.
    looks : list of int
        The looks themselves, in place of `n_min`, `n_max` and `step`.
    give_up : list
        For each look, `None` or a range (low, high) of BF10 in which the study ends as
        inconclusive. A Bayes factor that also reaches a threshold stops for that hypothesis.
    give_up_below, give_up_above : list
        For each look, `None` or an observed effect past which the study gives up too. A two-sided
        Bayes factor cannot tell that the effect points the wrong way.

    Examples
    --------
    >>> Rule(n_min=24, n_max=50, step=10).schedule().tolist()
    [24, 34, 44, 50]
    >>> rule = Rule(looks=[30, 60, 90], h1=[None, 10, 10], give_up=[None, (0.2, 0.8), None])
    >>> rule.verdict(np.log([20, 0.5, 20]), n=[30, 60, 90]).tolist() == [CONTINUE, GAVE_UP, H1]
    True
    """

    n_min: int | None = field(default=None, metadata={"help": _HELP["n_min"]})
    n_max: int | None = field(default=None, metadata={"help": _HELP["n_max"]})
    step: int = field(default=1, metadata={"help": _HELP["step"]})
    h1: Threshold = field(default=10, metadata={"help": _HELP["h1"]})
    h0: Threshold = field(default=10, metadata={"help": _HELP["h0"]})
    looks: Sequence[int] | None = field(default=None, metadata={"help": _HELP["looks"]})
    give_up: Sequence[Range | None] | None = field(
        default=None, metadata={"help": _HELP["give_up"]}
    )
    give_up_below: Sequence[float | None] | None = field(
        default=None, metadata={"help": _HELP["give_up_below"]}
    )
    give_up_above: Sequence[float | None] | None = field(
        default=None, metadata={"help": _HELP["give_up_above"]}
    )

    def __post_init__(self) -> None:
        vars(self).update(self._range() if self.looks is None else self._list(self.looks))
        checks = threshold, threshold, _give_up_range, _effect_limit, _effect_limit
        for name, check in zip(("h1", "h0", *GIVING_UP), checks, strict=True):
            given = getattr(self, name)
            if _is_list(given) or (name in GIVING_UP and given is not None):
                entries = tuple(check(name, entry) for entry in self._one_per_look(name, given))
                vars(self)[name] = None if set(entries) == {None} else entries
            else:
                vars(self)[name] = check(name, given)
        if self.h1 is None and self.h0 is None:
            raise InputError("A rule needs a boundary: give `h1`, `h0` or both.", "h1")

    def _range(self) -> dict[str, object]:
        if self.n_min is None:
            raise InputError("A rule needs `n_min` (its first look) or a list of `looks`.", "n_min")
        first = whole("n_min", self.n_min, 1, MAX_N)
        last = None if self.n_max is None else whole("n_max", self.n_max, 1, MAX_N)
        if last is not None and last < first:
            raise InputError(
                f"`n_min` ({first}) is above `n_max` ({last}). Lower `n_min` or raise `n_max`.",
                "n_max",
            )
        return {"n_min": first, "n_max": last, "step": whole("step", self.step, 1, MAX_N)}

    def _list(self, given: Sequence[int]) -> dict[str, object]:
        if self.n_min is not None or self.n_max is not None or number("step", self.step) != 1:
            raise InputError("Give either `looks` or `n_min`, `n_max` and `step`.", "looks")
        if isinstance(given, range) and given[MAX_N:]:
            raise InputError(f"`looks` must not go past {MAX_N:,}.", "looks")
        looks = np.ravel(numbers("looks", given, 1, MAX_N))
        if not looks.size or (looks % 1).any() or (np.diff(looks) <= 0).any():
            raise InputError("`looks` must be rising whole numbers, such as 20, 40, 60.", "looks")
        return {"looks": tuple(looks.astype(int).tolist())}

    def _one_per_look(self, name: str, given: object) -> list[object]:
        if self.last is None:
            raise InputError(f"`{name}` by look needs a last look. Give `n_max` or `looks`.", name)
        count = self.looks_up_to(self.last).size
        if not _is_list(given) or len(given) != count:
            got = f"{len(given):,}" if _is_list(given) else f"{given!r:.60}"
            raise InputError(
                f"`{name}` needs one entry for each of the {count:,} looks, got {got}. "
                "Write none for a look that has none.",
                name,
            )
        return list(given)

    @property
    def first(self) -> int:
        """The n of the first look."""
        return self.looks[0] if self.looks else self.n_min or 1

    @property
    def last(self) -> int | None:
        """The n of the last look, or None if the rule is open-ended."""
        return self.looks[-1] if self.looks else self.n_max

    @property
    def by_look(self) -> bool:
        """Whether the bounds are given look by look."""
        return self.gives_up or isinstance(self.h1, tuple) or isinstance(self.h0, tuple)

    @property
    def gives_up(self) -> bool:
        """Whether a study can end as inconclusive before its last look."""
        return bool(self.give_up) or self.uses_effect

    @property
    def uses_effect(self) -> bool:
        """Whether giving up depends on the observed effect."""
        return bool(self.give_up_below or self.give_up_above)

    def never_giving_up(self) -> "Rule":
        """Return the rule with the same looks and thresholds that never gives up."""
        return replace(self, give_up=None, give_up_below=None, give_up_above=None)

    @property
    def lowest_h1(self) -> float | None:
        """The lowest BF10 that stops for H1 at any look, or None if the rule never does."""
        return _lowest(self.h1)

    @property
    def lowest_h0(self) -> float | None:
        """The lowest BF01 that stops for H0 at any look, or None if the rule never does."""
        return _lowest(self.h0)

    def settings(self) -> dict[str, Any]:
        """Return the arguments that build this rule again."""
        unused = ["n_min", "n_max", "step"] if self.looks else ["looks"]
        unused += [name for name in GIVING_UP if not getattr(self, name)]
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in unused}

    def looks_up_to(self, n: int) -> Array:
        """Return the planned looks that do not exceed `n`."""
        if self.looks:
            return np.array([look for look in self.looks if look <= n], dtype=int)
        if self.n_max is None or n < self.n_max:
            return np.arange(self.first, n + 1, self.step)
        return np.append(np.arange(self.first, self.n_max, self.step), self.n_max)

    def schedule(self, after: int = 0) -> Array:
        """Return the looks of a design analysis past n = `after`, up to the last or the horizon."""
        horizon = min(max(self.first, after + 1) + (HORIZON_LOOKS - 1) * self.step, MAX_N)
        looks = self.looks_up_to(self.last or horizon)
        looks = looks[looks > after]
        if looks.size > MAX_LOOKS:
            raise InputError(
                f"This rule has {looks.size:,} looks, and the limit is {MAX_LOOKS:,}. "
                "Raise `step` or lower `n_max`.",
                "step",
            )
        return looks

    def at_looks(self, looks: Sequence[int] | Array) -> "Rule":
        """Return this rule on other `looks`.

        A new look takes the thresholds of the next planned one (past the end, of the last), and
        never gives up.
        """
        if not self.by_look:
            return Rule(looks=list(looks), h1=self.h1, h0=self.h0)
        index = self._index(looks).tolist()
        h1, h0 = ([h[i] for i in index] if isinstance(h, tuple) else h for h in (self.h1, self.h0))
        giving_up: dict[str, Any] = {}
        for name in GIVING_UP:
            by_n = dict(zip(self._planned.tolist(), getattr(self, name) or (), strict=False))
            giving_up[name] = [by_n.get(n) for n in looks]
        return Rule(looks=list(looks), h1=h1, h0=h0, **giving_up)

    def ending_at(self, n: int) -> "Rule":
        """Return this rule with its last look at `n`; further looks keep the last spacing."""
        if not (self.looks or self.by_look):
            return replace(self, n_min=min(self.first, n), n_max=n)
        looks = self.looks_up_to(self.last or n).tolist()
        step = self.step if self.n_min else looks[-1] - [0, *looks][-2]
        looks += range(looks[-1] + step, n, step)
        return self.at_looks([*(look for look in looks if look < n), n])

    def bounds(self, n: ArrayLike) -> Bounds:
        """Return the bounds of the look at `n`, or of many; between looks, those of the next."""
        return Bounds(*self._table[:4, self._index(n)])

    def effect_limits(self, n: ArrayLike) -> Array:
        """Return `give_up_below` and `give_up_above` at the look `n`; infinite if absent."""
        return self._table[4:, self._index(n)]

    def verdict(
        self, log_bf: Array | float, n: ArrayLike | None = None, effect: Array | float | None = None
    ) -> Array:
        """Return H1, H0, GAVE_UP or CONTINUE for each log BF10 at the look `n`, broadcasting.

        An undefined (NaN) Bayes factor continues. Only a rule that is `by_look` needs `n`, and only
        one that `uses_effect` the observed `effect`.
        """
        if n is None and self.by_look:
            raise InputError("This analysis takes one `h1` and one `h0` for all looks.", "h1")
        n = n if self.by_look and n is not None else 0
        h0, h1, lower, upper = self.bounds(n)
        verdict = np.subtract(log_bf >= h1 - TIE, log_bf <= h0 + TIE, dtype=np.int8)
        if not self.gives_up:
            return verdict
        hopeless = (log_bf >= lower - TIE) & (log_bf <= upper + TIE)
        if self.uses_effect:
            if effect is None:
                raise InputError(
                    "This analysis cannot give up by the observed effect. Leave out "
                    "`give_up_below` and `give_up_above`.",
                    "give_up_below",
                )
            below, above = self.effect_limits(n)
            hopeless = hopeless | (effect < below - TIE) | (effect > above + TIE)
        return verdict + np.int8(GAVE_UP) * (hopeless & (verdict == CONTINUE))

    @cached_property
    def _planned(self) -> Array:
        """The look of each column of `_table`."""
        return self.looks_up_to((self.by_look and self.last) or self.first)

    @cached_property
    def _table(self) -> Array:
        """`Bounds` and `effect_limits` as rows, with a column for each look or one for all."""
        given = self.h0, self.h1, self.give_up_below, self.give_up_above
        h0, h1, below, above = (np.array(x, dtype=float) for x in given)  # None becomes NaN
        ranges = np.array([each or (np.inf, 0) for each in self.give_up or [None]]).T
        with np.errstate(divide="ignore"):
            rows = -np.log(np.fmin(h0, np.inf)), np.log(np.fmin(h1, np.inf)), *np.log(ranges)
        return np.array(np.broadcast_arrays(*rows, np.fmax(below, -np.inf), np.fmin(above, np.inf)))

    def _index(self, n: ArrayLike) -> Array:
        return self._planned[:-1].searchsorted(np.asarray(n))


def _is_list(value: object) -> TypeGuard[Sequence[object]]:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _lowest(h: Threshold) -> float | None:
    return min(filter(None, h)) if isinstance(h, Sequence) else h


def _give_up_range(name: str, value: object) -> Range | None:
    if value is None:
        return None
    if _is_list(value) and len(value) == 2:
        low = number(name, value[0], 0)
        high = math.inf if value[1] == math.inf else number(name, value[1], 0)
        if low < high:
            return low, high
    raise InputError(
        f"Each entry of `{name}` must be none or a rising pair of BF10, such as (0.2, 0.8); "
        f"got {value!r:.60}.",
        name,
    )


def _effect_limit(name: str, value: object) -> float | None:
    return None if value is None else number(name, value)


def threshold(name: str, value: object) -> float | None:
    """Check the threshold `h1` or `h0`."""
    if value is None:
        return None
    x = number(name, value, high=MAX_THRESHOLD)
    if x > 1:
        return x
    meant = f"{1 / x:.3g}" if 1e-3 < x < 0.9 else "10"
    goal = f"BF10 reaches {meant}" if name == "h1" else f"BF10 falls to 1/{meant}"
    raise InputError(f"`{name}` must exceed 1, got {x:g}. To stop when {goal}, use {meant}.", name)
