"""A result in words and tables, before it is set for a terminal, a page or a file."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from stopwise.arrays import Array, Numeric
from stopwise.views import words

Json = dict[str, object]
"""What ``--json`` prints; it may hold NumPy values."""
Key = TypeVar("Key")
ColumnValues = Sequence[object] | Array


@dataclass(frozen=True)
class Column:
    """Values at full precision, named `key` in exports and `heading` on screen."""

    key: str
    heading: str
    values: ColumnValues
    """None or NaN where a value is undefined."""
    show: Callable[[Any], str] = str

    @property
    def is_text(self) -> bool:
        """Whether it holds words, which are set flush left."""
        return len(self.values) > 0 and isinstance(self.values[0], str)

    def cell(self, row: int) -> str:
        value = self.values[row]
        undefined = value is None or (isinstance(value, float) and math.isnan(value))
        return words.EMPTY_CELL if undefined else words.printable(self.show(value))


@dataclass(frozen=True)
class Table:
    caption: str
    columns: Sequence[Column]
    shown: Sequence[int] | None = None
    """The rows to put on screen when there are too many; exports have them all."""
    extra: Sequence[Column] = ()
    """Further columns, which are exported but not put on screen."""

    @property
    def size(self) -> int:
        return len(self.columns[0].values)

    @property
    def exported(self) -> dict[str, ColumnValues]:
        return {column.key: column.values for column in (*self.columns, *self.extra)}

    def rows(self) -> list[list[str]]:
        """Return the cells to put on screen."""
        shown = range(self.size) if self.shown is None else self.shown
        return [[column.cell(row) for column in self.columns] for row in shown]

    @property
    def title(self) -> str:
        """The caption, saying so if rows are left out."""
        if self.shown is None or len(self.shown) == self.size:
            return self.caption
        return f"{self.caption} ({len(self.shown):,} of {self.size:,} rows)"


@dataclass(frozen=True)
class Summary:
    """Every string here is plain text, never markup: each renderer escapes it."""

    title: str
    facts: Sequence[tuple[str, str]] = ()
    """Labelled inputs: the test, the prior, the rule."""
    sentences: Sequence[str] = ()
    """The answer in plain words."""
    tables: Sequence[Table] = ()
    """The main table comes first."""
    cautions: Sequence[str] = ()
    methods: str = ""
    """A paragraph to paste into a paper or a preregistration."""
    data: Callable[[], Json] = field(default=dict, repr=False)
    departures: str = ""
    """How the analysis departs from the registered design. It comes before all else."""

    @property
    def filled_tables(self) -> list[Table]:
        """The tables that have rows to show. The main one has none before a study's first look."""
        return [table for table in self.tables if table.size and table.shown != []]

    def reworded(self, rename: Callable[[str], str]) -> Self:
        """Return the summary with the arguments that it mentions named as a front end does."""
        sentences, cautions = map(rename, self.sentences), map(rename, self.cautions)
        return replace(self, sentences=list(sentences), cautions=list(cautions))


def counts(key: str, heading: str, values: ColumnValues) -> Column:
    """Return a column of whole numbers."""
    return Column(key, heading, values, "{:,}".format)


def chances(key: str, heading: str, values: ColumnValues, error: Numeric, most: int = 3) -> Column:
    """Return a column of probabilities, with the decimals that their `error` supports."""
    return Column(key, heading, values, lambda p: words.probability(p, error, most))


def decisions(looks: int, stop: int | None, ending: str) -> Column:
    """Return what a rule says at each look, given its `ending` at `stop` or else the last look."""
    steps = np.full(looks, "continue", dtype=object)
    if ending != "continue":
        end = looks - 1 if stop is None else stop
        steps[end], steps[end + 1 :] = ending, "past the stop"
    return Column("decision", "Decision", steps)


def pick(source: object, *names: str) -> Json:
    """Return the named attributes of `source`, for JSON; a dataclass becomes a dict."""
    found = {name: getattr(source, name) for name in names}
    return {name: asdict(x) if is_dataclass(type(x)) else x for name, x in found.items()}


def records(columns: Mapping[Key, Iterable[object]]) -> list[dict[Key, object]]:
    """Return named columns as one object for each row, for JSON."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
