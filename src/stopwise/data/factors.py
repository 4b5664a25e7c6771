"""Factors: a column, some of its levels and a weight for each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from stopwise import notation
from stopwise.arrays import Array
from stopwise.errors import InputError, number

Levels = str | Iterable[object] | Mapping[object, float]


@dataclass(frozen=True)
class Factor:
    """The contrast Σ weight · level over the levels of one column."""

    column: str
    levels: tuple[str, ...]
    weights: tuple[float, ...]

    @classmethod
    def parse(cls, argument: str, text: str) -> "Factor":
        """Read "congruent=0,1" or "dose=low:-1,mid:0,high:1"."""
        column, equals, levels = text.partition("=")
        if not (equals and column.strip()):
            raise InputError(
                f"`{argument}` has {text!r:.60}. Name a column and its levels, such as "
                "congruent=0,1 for level 0 minus level 1.",
                argument,
            )
        return cls.of(argument, column, levels)

    @classmethod
    def of(cls, argument: str, column: object, given: Levels) -> "Factor":
        """Take two levels (the first minus the second), or a weight for each of several."""
        if isinstance(given, set | frozenset) or not isinstance(given, Iterable):
            raise InputError(f"`{argument}` needs a list of levels, in order.", argument)
        if isinstance(given, Mapping):
            levels = [_text(level) for level in given]
            weights = [number(argument, weight) for weight in given.values()]
        elif isinstance(given, str):
            levels, weights = _typed_levels(argument, given)
        else:
            levels, weights = [_text(level) for level in given], [1, -1]
        if len(levels) != len(weights) or len(set(levels)) < len(levels) or not any(weights):
            raise InputError(
                f"`{argument}` needs two different levels of {column!r:.60} (the first minus the "
                "second), or a weight for each level, such as dose=low:-1,mid:0,high:1.",
                argument,
            )
        return cls(_text(column), tuple(levels), tuple(map(float, weights)))

    @property
    def is_difference(self) -> bool:
        return self.weights == (1, -1)

    def __str__(self) -> str:
        """Return the text that `parse` reads."""
        levels = self.levels
        if not self.is_difference or ":" in "".join(levels):
            levels = tuple(
                f"{level}:{notation.write(weight)}"
                for level, weight in zip(levels, self.weights, strict=True)
            )
        return f"{self.column}={notation.write(levels)}"


def factors(argument: str, given: str | Iterable[str] | Mapping[object, Levels]) -> list[Factor]:
    """Return the factors of one text, several texts, or a mapping from columns to levels."""
    if isinstance(given, Mapping):
        found = [Factor.of(argument, column, levels) for column, levels in given.items()]
    else:
        texts = given if isinstance(given, list | tuple) else [given]
        found = [Factor.parse(argument, str(text)) for text in texts]
    if len({factor.column for factor in found}) < len(found):
        raise InputError(f"`{argument}` names a column twice. List its levels once.", argument)
    return found


def cell_names(factors: Sequence[Factor]) -> tuple[str, ...]:
    """Name the cells that `factors` cross; the last factor varies fastest."""
    levels = ([f"{factor.column} = {level}" for level in factor.levels] for factor in factors)
    return tuple(", ".join(cell) for cell in product(*levels))


def cell_weights(factors: Sequence[Factor]) -> Array:
    """Return the weight of each cell: the product of those of its levels."""
    return reduce(np.kron, (np.array(factor.weights) for factor in factors))


def score_name(column: str, within: Iterable[Factor]) -> str:
    """Return "rt (congruent 0 − 1)"."""
    terms = [
        f"{factor.column} {' − '.join(factor.levels)}" if factor.is_difference else str(factor)
        for factor in within
    ]
    return f"{column} ({' × '.join(terms)})" if terms else column


def _typed_levels(argument: str, text: str) -> tuple[list[str], list[float]]:
    parts = [name.rpartition(":") for name in notation.parse_names(argument, text)]
    if not any(colon for _, colon, _ in parts):
        return [name for *_, name in parts], [1, -1]
    weights = [notation.parse_number(argument, weight) for _, colon, weight in parts if colon]
    return [level.strip() for level, *_ in parts], weights


def _text(value: object) -> str:
    return notation.write(value).strip()
