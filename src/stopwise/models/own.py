"""Users' own models: three plain methods, and the adapter that makes a sampling model of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from stopwise.arrays import Array, Numeric, Statistics
from stopwise.errors import InputError, whole
from stopwise.models.base import Layout, SamplingModel


@runtime_checkable
class Model(Protocol):
    """A model of your own, which serves wherever a test does. Each call is about one study.

    A sample is an array of n values. With ``columns = k`` it is shaped (n, k). With
    ``groups = k``, `draw` takes k sizes and returns k samples, and `summarise` takes k samples.

    Optional attributes, with their defaults: ``title`` (the class's name), ``min_n`` (1),
    ``groups`` (1), ``columns`` (1), ``binary`` (False), ``symmetric`` (False; True if the order
    of the groups cannot matter), ``null_effect`` (0), ``small_effect`` (None), ``nuisance`` (the
    keywords of `draw`, with their usual values) and ``structure`` (a `Structure`). Output also
    uses the words in ``hypothesis``, ``prior_name`` and ``effect_name``.

    `calibrate` also needs ``draw_effect(rng)``, one effect from the prior under H1, and uses
    ``draw_nuisance(rng)``, a dict drawn from a proper nuisance prior, if there is one. `plan`
    and `audit` need ``small_effect``.

    Examples
    --------
    >>> import stopwise as sw
    >>> class Shift:  # a mean of 0 against one of 1
    ...     def draw(self, rng, effect, n): return rng.normal(effect, 1, n)
    ...     def summarise(self, data): return {"total": data.sum(), "n": len(data)}
    ...     def log_bf(self, total, n): return total - n / 2
    >>> sw.monitor(Shift(), [1.4, 0.9, 1.8], sw.Rule(n_min=1)).stopped_at
    3
    """

    def draw(self, rng: np.random.Generator, effect: float, n: int, /) -> ArrayLike:
        """Return a sample of size `n`; H0 is true when `effect` is ``null_effect``."""

    def summarise(self, data: Array, /) -> Mapping[str, object] | None:
        """Return the keywords of `log_bf`, or None if these data have no Bayes factor yet."""

    def log_bf(self, *args: Any, **statistics: Any) -> float:
        """Return the natural log of BF10."""


@dataclass(frozen=True, eq=False)
class OwnModel(SamplingModel):
    """A user's `Model`, called one study at a time. Its statistics are arrays of objects."""

    source: Model

    def declared(self, name: str, default: Any) -> Any:
        """Return an optional attribute of the user's model."""
        return getattr(self.source, name, default)

    @property
    def effect_name(self) -> str:
        return str(self.declared("effect_name", "the effect"))

    @property
    def nuisance(self) -> Mapping[str, float]:
        return dict(self.declared("nuisance", {}))

    @property
    def min_n(self) -> int:
        return whole("min_n", self.declared("min_n", 1), 1)

    @property
    def layout(self) -> Layout:
        columns = whole("columns", self.declared("columns", 1), 1, 1000)
        groups = whole("groups", self.declared("groups", 1), 1, 1000)
        kind: Literal["value", "predictors"] = "value" if columns == 1 else "predictors"
        return Layout(kind, columns, groups, bool(self.declared("binary", False)))

    def draw(
        self, rng: np.random.Generator, effect: Array, group: Array, **nuisance: Numeric
    ) -> Array:
        layout = self.layout
        places = [np.flatnonzero(group == index) for index in range(layout.groups)]
        given = {**self.nuisance, **nuisance}
        each = {name: np.broadcast_to(value, effect.shape) for name, value in given.items()}
        values = np.empty((len(effect), len(group), layout.columns))
        for study, size in enumerate(effect.tolist()):
            options = {name: value[study] for name, value in each.items()}
            drawn = self.source.draw(rng, size, *map(len, places), **options)
            samples: Any = drawn if layout.groups > 1 else [drawn]
            if not hasattr(samples, "__len__") or len(samples) != layout.groups:
                raise InputError(f"`draw` must return {layout.groups} samples.", "test")
            for rows, sample in zip(places, samples, strict=True):
                values[study, rows] = checked_rows(sample, len(rows), layout, "draw")
        return values

    def summaries(
        self, values: Array, group: Array, ends: Array
    ) -> Iterator[tuple[tuple[int, ...], Mapping[str, object]]]:
        """Yield the place (..., look) and the statistics of each look that has a Bayes factor."""
        min_n, groups = self.min_n, self.layout.groups
        for study in np.ndindex(values.shape[:-2]):
            for look, samples in enumerate(samples_at(values[study], group, ends, groups)):
                if min(map(len, samples)) < min_n:
                    continue
                statistics = self.source.summarise(*samples)
                if isinstance(statistics, Mapping):
                    yield (*study, look), statistics
                elif statistics is not None:
                    raise InputError(
                        "`summarise` must return a dict of the keywords of `log_bf`, or None; "
                        f"got {statistics!r:.60}.",
                        "test",
                    )

    def summarise(self, values: Array, group: Array, ends: Array) -> Statistics:
        found: Statistics = {}
        for place, statistics in self.summaries(values, group, ends):
            for name, value in statistics.items():
                if name not in found:
                    found[name] = np.full((*values.shape[:-2], len(ends)), np.nan, dtype=object)
                found[name][place] = value
        return found

    def statistics_of_sample(self, values: Array, group: Array) -> Statistics | None:
        found = self.summaries(values, group, np.array([len(group)]))
        return next((dict(statistics) for _, statistics in found), None)


def samples_at(values: Array, group: Array, ends: Array, groups: int) -> Iterator[list[Array]]:
    """Yield, for each of `ends`, one study's samples so far: one read-only array per group."""
    data = values[:, 0] if values.shape[1] == 1 else values
    samples = [data[group == index] for index in range(groups)]
    for sample in samples:
        sample.flags.writeable = False  # later looks see the same memory
    counts = [np.searchsorted(np.flatnonzero(group == i), ends).tolist() for i in range(groups)]
    for sizes in zip(*counts, strict=True):
        yield [sample[:size] for sample, size in zip(samples, sizes, strict=True)]


def checked_rows(drawn: object, rows: int, layout: Layout, source: str) -> Array:
    """Return what the user's function `source` drew, shaped (rows, columns)."""
    shape = (rows,) if layout.columns == 1 else (rows, layout.columns)
    try:
        values = np.asarray(drawn, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"`{source}` must return numbers, got {drawn!r:.60}.", source) from None
    if values.shape not in (shape, (rows, layout.columns)):
        raise InputError(f"`{source}` must return the shape {shape}, got {values.shape}.", source)
    if np.isinf(values).any():
        raise InputError(f"`{source}` returned an infinite value. Mark missing as NaN.", source)
    if layout.binary and not ((values == 0) | (values == 1) | np.isnan(values)).all():
        raise InputError(f"`{source}` must return 0 or 1 for a yes/no outcome.", source)
    return values.reshape(rows, layout.columns)


def function_name(function: object) -> str:
    """Return what to call a user's function in output."""
    name = getattr(function, "__name__", "<unnamed>")
    return "your function" if name.startswith("<") else f"{name}()"
