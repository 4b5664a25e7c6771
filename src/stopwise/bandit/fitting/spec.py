"""The columns and filters of a table with a row for each trial."""

from dataclasses import dataclass
from typing import Any

from stopwise import notation
from stopwise.data.factors import factors
from stopwise.data.reading import Reading, as_names
from stopwise.data.where import Comparison
from stopwise.errors import InputError
from stopwise.settings.fields import setting


def _column(text: str, automatic: str = "") -> Any:
    return setting(text, None, metavar="COLUMN", automatic=automatic)


@dataclass(frozen=True, kw_only=True)
class TrialSpec(Reading):
    """How a table becomes people's games. `stopwise.bandit.fit` describes the fields."""

    subject: str | None = _column("Who played; file if each file is one person.", "subject")
    choice: str | None = _column("The arm chosen; empty for a missed response.", "choice")
    outcome: str | None = _column(
        "What the arm gave, higher being better; or two columns, as in gain+loss.", "outcome"
    )
    losses: bool = setting("A higher outcome is worse, as when 1 marks a shock.", False)
    trial: str | None = _column("The order of the trials, if not that of the rows.", "trial")
    game: str | None = _column("Learned values start afresh with each game.", "game")
    forced: str | None = _column("Marks trials that teach, but were no free choice.", "forced")
    group: str | None = _column("The groups to compare.", "group")
    groups: tuple[str, ...] = setting(
        "The groups in order: the difference is the second minus the first.", ()
    )
    within: str | None = setting(
        "Two sessions of the same people, as in drug=placebo,drug. The difference is the second "
        "minus the first.",
        None,
        metavar="COLUMN=A,B",
    )
    covariate: str | None = _column("A score for each person, to correlate with the parameters.")
    arms: tuple[str, ...] = setting(
        "Every valid choice; anything else is refused.", (), automatic="those in the data"
    )
    where: tuple[str, ...] = setting(
        'Keep the trials that meet a comparison such as "phase = test", or the people who meet one '
        'such as "count() >= 80".',
        (),
        metavar="COMPARISON",
        repeat=True,
    )
    order: str | None = _column("When each person took part, if the rows are out of order.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("groups", "arms"):
            given = getattr(self, name)
            names = notation.parse_names(name, given) if isinstance(given, str) else as_names(given)
            object.__setattr__(self, name, names)
        object.__setattr__(self, "where", as_names(self.where))
        object.__setattr__(self, "where", tuple(one.text for one in self.comparisons))
        if self.within and (not isinstance(self.within, str) or "=" in self.within):
            found = factors("within", self.within)
            if len(found) > 1 or not found[0].is_difference:
                raise InputError("`within` takes one column and two of its levels.", "within")
            object.__setattr__(self, "within", str(found[0]))

    @property
    def comparisons(self) -> list[Comparison]:
        """`where`, parsed."""
        return [Comparison.parse(text) for text in self.where]

    @property
    def sessions(self) -> tuple[str | None, tuple[str, ...]]:
        """The column of `within`, and its levels if they were named."""
        if not self.within or "=" not in self.within:
            return self.within, ()
        (factor,) = factors("within", self.within)
        return factor.column, factor.levels
