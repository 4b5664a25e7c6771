"""Applying a sequential plan to the trials collected so far."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from stopwise import progress
from stopwise.arrays import Array
from stopwise.bandit.behaviour.agents import Agent, compared
from stopwise.bandit.fitting.fit import Analysis, Fit
from stopwise.bandit.fitting.reading import read_trials
from stopwise.bandit.fitting.trials import Trials
from stopwise.bandit.study import BanditStudy
from stopwise.data.table import Labels
from stopwise.errors import InputError
from stopwise.numerics.threads import one_blas_thread
from stopwise.presentable import Presentable
from stopwise.rule import CONTINUE, GAVE_UP, H0, H1, Rule
from stopwise.study.design_file import load


@dataclass(frozen=True, eq=False)
class BanditMonitor(Presentable):
    """The looks of a bandit study so far, up to the one that ends it.

    Attributes
    ----------
    decision : {"h1", "h0", "inconclusive", "continue"}
        What the rule says.
    looks, log_bfs : array
        The n per group and log BF10 at each look that was taken.
    sizes : dict
        How many people of each group count so far.
    next_look : int or None
        The n per group of the next look, if the study goes on.
    fit : Fit or None
        Of the people at the last look that was taken.

    Examples
    --------
    >>> import stopwise as sw
    >>> trials = sw.bandit.simulate(6, tau=[0.1] * 4, seed=1)
    >>> study = BanditStudy(rule=Rule(10, 30, 10), games=6)
    >>> result = monitor(study, trials | {"group": trials["subject"] % 2})
    >>> result.decision, result.next_look
    ('continue', 10)
    """

    view = "bandit.views.monitor"

    study: BanditStudy
    agent: Agent
    rule: Rule
    decision: str
    gave_up: bool
    looks: Array
    log_bfs: Array
    sizes: dict[str, int]
    next_look: int | None
    fit: Fit | None = field(repr=False)
    notes: tuple[str, ...]

    @property
    def log_bf(self) -> float | None:
        """log BF10 at the last look that was taken."""
        return float(self.log_bfs[-1]) if self.looks.size else None


@one_blas_thread
def monitor(study: BanditStudy | str | Path, data: object) -> BanditMonitor:
    """Apply the rule of a bandit study to the trials collected so far.

    A look at n fits the first n people of each group and nobody else, so that later people never
    change it.

    Parameters
    ----------
    study
        A `BanditStudy`, or its design file.
    data
        A file, a folder, several files, a data frame or a mapping, with a row for each trial.

    Returns
    -------
    BanditMonitor

    Examples
    --------
    >>> import stopwise as sw
    >>> study = sw.bandit.BanditStudy(rule=sw.Rule(10, 30, 10), games=60)
    >>> trials = sw.bandit.simulate(60, tau=[0.1, 0.2] * 12, seed=1)
    >>> result = monitor(study, trials | {"group": trials["subject"] % 2})
    >>> result.looks.tolist()
    [10]
    """
    design = load(study) if isinstance(study, str | Path) else study
    if not isinstance(design, BanditStudy):
        raise InputError("This is no bandit study. Save one with stopwise bandit design.", "design")
    rule = design.monitored_rule()
    # Until both groups have arrived, the data cannot be held to their planned names.
    trials = read_trials(data, replace(design.data, groups=()), design.task.start)
    trials = _finished(_as_planned(trials, design), design)
    sizes = np.bincount(trials.group, minlength=2)
    compare, (agent,) = compared(design.compare, [design.agent], design.analysis)

    looks, verdict, log_bfs = rule.looks_up_to(sizes.min()), CONTINUE, list[float]()
    for n in looks:
        progress.report("Taking the looks", len(log_bfs), looks.size)
        analysis = Analysis(trials.first(n), compare, design.analysis)
        log_bfs.append(analysis.log_bf(agent))
        if (verdict := int(rule.verdict(log_bfs[-1], n))) != CONTINUE:
            break
    looks, later = looks[: len(log_bfs)], rule.schedule()[len(log_bfs) :]
    going = verdict == CONTINUE and later.size > 0
    return BanditMonitor(
        design,
        agent,
        rule,
        {H1: "h1", H0: "h0"}.get(verdict, "continue" if going else "inconclusive"),
        verdict == GAVE_UP,
        looks,
        np.array(log_bfs),
        dict(zip(trials.groups, sizes.tolist(), strict=False)),
        int(later[0]) if going else None,
        analysis.fit([agent]) if log_bfs else None,
        tuple(trials.notes),
    )


def _as_planned(trials: Trials, design: BanditStudy) -> Trials:
    """Refuse data that the plan does not describe, and put the groups in its order."""
    if trials.paired or not 0 < len(trials.groups) <= 2:
        problem = "The rule compares two groups of different people."
        raise InputError(f"{problem} Name their column as `group`.", "group")
    if len(trials.arms) != design.task.arms:
        found = f"the data have {len(trials.arms)}: {', '.join(map(repr, trials.arms))}"
        problem = f"The design has {design.task.arms} arms, and {found}."
        raise InputError(f"{problem} List every arm in `arms`.", "arms")
    if not (planned := design.data.groups):
        return trials
    named = Labels(np.arange(len(planned)), planned)
    order = [named.get(name) for name in trials.groups]
    if len(planned) != 2 or None in order:
        found = " and ".join(map(repr, trials.groups))
        raise InputError(f"`groups` must name the two groups, and the data have {found}.", "groups")
    return replace(trials, groups=planned, group=np.array(order)[trials.group])


def _finished(trials: Trials, design: BanditStudy) -> Trials:
    """Count each group up to its first person who is still playing: they would change a look."""
    if any(one.summary == "count" for one in design.data.comparisons):
        return trials
    planned, rows = design.trials, trials.sizes
    fix = f'set `where` to the trials that a person needs, such as "count() >= {planned}".'
    if rows.max() > planned:
        found = f"{trials.subjects[rows.argmax()]!r} has {rows.max():,} trials"
        problem = f"{found}, and the design has {planned:,}."
        raise InputError(f"{problem} Check `subject` and `games`, or {fix}", "games")
    counted, notes = np.ones(rows.size, bool), list(trials.notes)
    for members in trials.members:
        if (playing := members[rows[members] < planned]).size:
            counted[members] = members < (first := playing[0])
            later = np.sum(members > first)
            others = f"; nor do the {later:,} after them in their group" if later else ""
            notes.append(
                f"{trials.subjects[first]!r} has {rows[first]:,} of the design's {planned:,} "
                f"trials, and does not count yet{others}. If no more will come, {fix}"
            )
    return replace(trials.of(counted), notes=notes)
