"""A result in words and tables, before it is set for a terminal, a page or a file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Column:
    """Values at full precision, named `key` in exports and `heading` on screen."""

    key: str
    heading: str
    values: Any
    """A sequence or an array; None or NaN where a value is undefined."""
    show: Callable[[Any], str] = str


@dataclass(frozen=True)
class Table:
    caption: str
    columns: Sequence[Column]
    shown: Sequence[int] | None = None
    """The rows to put on screen when there are too many; exports have them all."""
    extra: Sequence[Column] = ()
    """Further columns, which are exported but not put on screen."""

    @property
    def exported(self) -> list[Column]:
        return [*self.columns, *self.extra]

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame({column.key: column.values for column in self.exported})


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
    data: Callable[[], dict[str, Any]] = field(default=dict, repr=False)
    """Builds what ``--json`` prints; it may hold NumPy values."""
    departures: str = ""
    """How the analysis departs from the registered design. It comes before all else."""

    @property
    def filled_tables(self) -> list[Table]:
        """The tables that have rows to show. The main one has none before a study's first look."""
        return [table for table in self.tables if len(table.columns[0].values)]

    def reworded(self, rename: Callable[[str], str]) -> "Summary":
        """Return the summary with the arguments that it mentions named as a front end does."""
        sentences, cautions = (
            list(map(rename, texts)) for texts in (self.sentences, self.cautions)
        )
        return replace(self, sentences=sentences, cautions=cautions)
