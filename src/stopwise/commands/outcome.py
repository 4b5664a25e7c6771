"""What a command gives back."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from stopwise.presentable import Presentable
from stopwise.study.design import Departure, Design
from stopwise.study.study import Study
from stopwise.views.registered import with_data_plan, with_departures
from stopwise.views.summary import Summary


@dataclass(frozen=True)
class Outcome:
    """A result, with what is needed to save, report and repeat it."""

    result: Presentable
    study: Design | None = None
    departures: tuple[Departure, ...] = ()
    notes: tuple[str, ...] = ()
    """Remarks on the settings, which are no part of the result."""
    data: Sequence[str] = ()
    """The data files, as the user knows them."""
    arguments: Sequence[str] = ()
    """The arguments of ``stopwise`` that were used, without those that write files."""
    simulated: bool = False
    """Whether the data are a simulated example."""
    methods: str = ""
    """Replaces the result's methods paragraph, as that of the plan that found its rule does."""

    @cached_property
    def summary(self) -> Summary:
        """The result in words and tables, with the departures."""
        summary = self.result.summary()
        summary = replace(summary, methods=self.methods or summary.methods)
        named = self.result.view.endswith("evidence") or getattr(self.result, "study", None)
        if isinstance(self.study, Study) and not named:
            summary = with_data_plan(summary, self.study)
        summary = with_departures(summary, self.departures)
        if self.simulated:
            title = f"{summary.title} (simulated example data)"
            methods = f"These data are a simulated example. {summary.methods}"
            return replace(summary, title=title, methods=methods)
        return summary

    @property
    def command(self) -> str | None:
        """The command that gives this result again, with its seed."""
        seed = getattr(self.result, "seed", None)
        unseeded = seed is not None and not any(x.startswith("--seed") for x in self.arguments)
        words = ["stopwise", *self.arguments, *["--seed", str(seed)] * unseeded]
        return shlex.join(words) if self.arguments else None
