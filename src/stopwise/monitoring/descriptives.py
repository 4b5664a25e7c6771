"""Means and standard deviations, or events, by which a result can be checked."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from stopwise.arrays import Array

if TYPE_CHECKING:
    from stopwise.data.sample import Sample


@dataclass(frozen=True)
class Descriptive:
    """One group, condition or column."""

    name: str
    n: int
    mean: float
    sd: float | None = None
    events: int | None = None
    """The number of successes, of which `mean` is the share."""
    compared: bool = False
    """Whether it is one of the groups or conditions that the test sets against each other."""


def describe(sample: "Sample", count: int, *, binary: bool) -> tuple[Descriptive, ...]:
    """Describe the first `count` observations: the groups, their conditions or the columns."""
    values, parts, group = sample.values[:count], sample.parts[:count], sample.group[:count]
    if not sample.groups:
        conditions = zip(sample.part_names, parts.T, strict=True)
        is_pair = len(sample.part_names) == 2 and len(sample.columns) == 1
        return (
            *(_one(name, x, binary, compared=is_pair) for name, x in conditions),
            *(_one(name, x, binary) for name, x in zip(sample.columns, values.T, strict=True)),
        )
    members = [(name, group == j) for j, name in enumerate(sample.groups)]
    return (
        *(_one(name, values[rows, -1], binary, compared=True) for name, rows in members),
        *(
            _one(f"{name}, {part}", x[rows], binary)
            for name, rows in members
            for part, x in zip(sample.part_names, parts.T, strict=True)
        ),
    )


def _one(name: str, x: Array, binary: bool, *, compared: bool = False) -> Descriptive:
    sd = float(x.std(ddof=1)) if len(x) > 1 and not binary else None
    events = int(x.sum()) if binary else None
    return Descriptive(name, len(x), float(x.mean()), sd, events, compared)
