"""Factors: a column, some of its levels and a weight for each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from stopwise import notation
from stopwise.arrays import Array
from stopwise.errors import InputError, number

Levels = str | Iterable[object] | Mapping[object, float]


class Factor(NamedTuple):
    """The contrast Σ weight · level over the levels of one column."""

    column: str
    levels: tuple[str, ...]
    weights: tuple[float, ...]

    @property
    def is_difference(self) -> bool:
        return self.weights == (1, -1)

    def __str__(self) -> str:
        """Return the text that `factors` reads."""
        if self.is_difference and ":" not in "".join(self.levels):
            return f"{self.column}={notation.write(self.levels)}"
        weighted = list(zip(self.levels, self.weights, strict=True))
        return f"{self.column}={notation.write(weighted)}"


def factors(argument: str, given: object) -> list[Factor]:
    """Read texts such as "congruent=0,1" or "dose=low:-1,high:1", or a mapping to `Levels`."""
    if isinstance(given, Mapping):
        found = [_factor(argument, column, levels) for column, levels in given.items()]
    else:
        texts = given if isinstance(given, list | tuple | np.ndarray) else [given] * bool(given)
        found = [_typed_factor(argument, str(text)) for text in texts]
    if len({factor.column for factor in found}) < len(found):
        raise InputError(f"`{argument}` names a column twice. List its levels once.", argument)
    return found


def _typed_factor(argument: str, text: str) -> Factor:
    column, equals, levels = text.partition("=")
    if not (equals and column.strip()):
        fix = "Name a column and its levels, such as congruent=0,1 for level 0 minus level 1."
        raise InputError(f"`{argument}` has {text!r:.60}. {fix}", argument)
    return _factor(argument, column, levels)


def _factor(argument: str, column: object, given: Levels) -> Factor:
    """Take two levels (the first minus the second), or a weight for each of several."""
    if isinstance(given, set | frozenset) or not isinstance(given, Iterable):
        raise InputError(f"`{argument}` needs a list of levels, in order.", argument)
    weights = [1.0, -1.0]
    if isinstance(given, Mapping):
        weights = [number(argument, weight) for weight in given.values()]
    elif isinstance(given, str):
        given = notation.parse_names(argument, given)
        if weighted := [name.rpartition(":") for name in given if ":" in name]:
            weights = [notation.parse_number(argument, weight) for *_, weight in weighted]
            given = [name.rpartition(":")[0] for name in given]
    name, *levels = (notation.write(text).strip() for text in (column, *given))
    if len(levels) != len(weights) or len(set(levels)) < len(levels) or not any(weights):
        raise InputError(
            f"`{argument}` needs two different levels of {column!r:.60} (the first minus the "
            "second), or a weight for each level, such as dose=low:-1,mid:0,high:1.",
            argument,
        )
    return Factor(name, tuple(levels), tuple(map(float, weights)))


def cell_names(factors: Sequence[Factor]) -> tuple[str, ...]:
    """Name the cells that `factors` cross; the last factor varies fastest."""
    levels = ([f"{factor.column} = {level}" for level in factor.levels] for factor in factors)
    return tuple(", ".join(cell) for cell in product(*levels))


def cell_weights(factors: Sequence[Factor]) -> Array:
    """Return the weight of each cell: the product of those of its levels."""
    return reduce(np.kron, (np.array(factor.weights) for factor in factors), np.ones(1))


def cell_codes(factors: Sequence[Factor], level_of: Callable[[Factor], Array], rows: int) -> Array:
    """Return the cell of each row, given its level of each factor; -1 if it lacks one."""
    cell = np.zeros(rows, dtype=np.int32)
    for factor in factors:
        level = level_of(factor)
        cell = np.where((cell < 0) | (level < 0), -1, cell * len(factor.levels) + level)
    return cell


def score_name(column: str, within: Iterable[Factor]) -> str:
    """Return "rt (congruent 0 − 1)"."""
    terms = [
        f"{factor.column} {' − '.join(factor.levels)}" if factor.is_difference else str(factor)
        for factor in within
    ]
    return f"{column} ({' × '.join(terms)})" if terms else column
