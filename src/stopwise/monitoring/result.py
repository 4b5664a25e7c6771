"""The result of monitoring a study."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from stopwise.data.sample import Sample
from stopwise.data.selection import Account
from stopwise.engines.result import DesignResult
from stopwise.evidence.test import Posterior, Test
from stopwise.monitoring.adjusted import AdjustedEstimate
from stopwise.monitoring.evidence import Evidence
from stopwise.monitoring.forecast import Forecast
from stopwise.monitoring.looks import Looks
from stopwise.presentable import Presentable
from stopwise.rule import Rule
from stopwise.study.design import Departure
from stopwise.study.study import Study

if TYPE_CHECKING:
    import pandas as pd

Decision = Literal["h1", "h0", "continue", "inconclusive"]


@dataclass(frozen=True, eq=False)
class Followed:
    """One hypothesis, followed through its sample. `MonitorResult` explains the fields."""

    sample: Sample = field(repr=False)
    looks: Looks = field(repr=False)
    evidence: Evidence
    sorted_by: str | None
    notes: tuple[str, ...]
    in_order: bool = True
    decision: Decision | None = None
    stop: int | None = None
    next_look: int | None = None
    evidence_at_end: Evidence | None = None
    p_value: float | None = None

    @property
    def log_bf(self) -> float:
        """Log BF10 from all data."""
        return self.evidence.log_bf

    @property
    def posterior(self) -> Posterior | None:
        """The posterior of the effect under H1, from all data."""
        return self.evidence.posterior

    @property
    def estimate(self) -> Posterior | None:
        """The same under the prior without its truncation."""
        return self.evidence.estimate

    @property
    def account(self) -> Account:
        """The files, rows and participants that were read, and those left out."""
        return self.sample.account


@dataclass(frozen=True, eq=False, kw_only=True)
class MonitorResult(Followed, Presentable):
    """What a study's data say so far, and what its rule decides.

    Attributes
    ----------
    decision : {"h1", "h0", "continue", "inconclusive"} or None
        None without a rule, and for rows that are not in the order of collection.
    stop : int or None
        The index in `looks` at which the rule stops or gives up.
    next_look : int or None
        The planned n of the next look, if the study continues.
    evidence, evidence_at_end : Evidence
        That of all data, and that of the look that ended the study, if one did.
    p_value : float or None
        The always-valid p-value, 1 / max BF10 over the looks up to the stop, where it is justified.
        Under H0 it falls to α with probability at most α, whenever the study stops (Hendriksen,
        de Heide and Grünwald, 2021).
    sorted_by : str or None
        What the rows are sorted by, if they seem to be.
    in_order : bool
        Whether the looks are taken for the study's history.
    forecast : Forecast or None
        How the study will end from here, if it continues.
    adjusted : AdjustedEstimate or None
        The effect with allowance for the rule, if the study has ended and its design is exact.
    notes : tuple of str
        What was set aside, and what else in the data deserves a look.

    Examples
    --------
    >>> import stopwise as sw
    >>> data = {"id": [1, 1, 2, 2, 3, 3], "rt": [0.5, 0.7, 0.4, 9.0, 0.8, 0.6]}
    >>> result = sw.monitor(sw.OneSampleT(), data, value="rt", subject="id", where="rt < 3")
    >>> result.account.exclusions
    (Exclusion(reason='failed rt < 3', rows=1, participants=()),)
    >>> result.scores()["score"].tolist()
    [0.6, 0.4, 0.7]
    """

    view = "monitor"

    study: Study
    risk: DesignResult | str | None = field(repr=False)
    """`at_small_effect`, or why it could not be computed."""
    forecast: Forecast | None
    adjusted: AdjustedEstimate | None

    @property
    def test(self) -> Test:
        return self.study.test

    @property
    def rule(self) -> Rule | None:
        return self.study.rule

    @property
    def stopped_at(self) -> int | None:
        """The planned n of the look at which the rule stops."""
        return None if self.stop is None else int(self.looks.n[self.stop])

    @property
    def at_small_effect(self) -> DesignResult | None:
        """How often the rule stops for H0 (`p_h0`) at a small real effect, if it can."""
        return None if isinstance(self.risk, str) else self.risk

    @property
    def departures(self) -> tuple[Departure, ...]:
        """How this analysis differs from its design file."""
        return self.study.departures

    def scores(self) -> "pd.DataFrame":
        """Return the observations that the test saw, one row per participant, in order."""
        import pandas as pd

        return pd.DataFrame(self.sample.scores())
