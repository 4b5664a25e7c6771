"""The specification of an analysis of raw data: its columns, filters, names and directions."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial

from stopwise import notation
from stopwise.data.factors import Factor, cell_names, cell_weights, factors, score_name
from stopwise.data.reading import Reading, as_names
from stopwise.data.where import Comparison
from stopwise.errors import InputError, choice
from stopwise.evidence.groups import MAX_CELLS, CellTest
from stopwise.evidence.test import Test
from stopwise.settings.fields import setting

BY_FILE, INDEPENDENT = "file", "none"
"""The values of `subject` that name no column."""
_SUMMARIES = ("mean", "median", "sum")
_column = partial(setting, default=None, metavar="COLUMN")
_name = partial(setting, default=None, metavar="NAME")
_list = partial(setting, default=())
_factors = partial(_list, metavar="COLUMN=A,B", repeat=True)


@dataclass(frozen=True, kw_only=True)
class DataSpec(Reading):
    """How a table becomes the observations of a test. `stopwise.monitor` describes the fields.

    Each takes its Python form or the text that is typed on the command line, and keeps it as text.

    >>> DataSpec(value="rt", subject="id", within={"congruent": [0, 1]}).within
    ('congruent=0,1',)
    """

    value: str | None = _column("The measurements, or the yes/no outcomes.")
    group: str | None = _column("The group of each row.")
    x: tuple[str, ...] = _list(
        "The first of a pair (x − y), of a correlation or of two groups side by side; or the "
        "predictors of a regression, with any covariates first.",
        metavar="COLUMN",
        repeat=True,
    )
    y: str | None = _column("The second column, or the outcome of a regression.")
    subject: str | None = _column(
        "The participant of each row, whose rows become one observation; file if each file is a "
        "participant; none if the rows are independent."
    )
    summary: str = setting("How a participant's rows become one value.", "mean", choices=_SUMMARIES)
    where: tuple[str, ...] = _list(
        'Keep the rows that meet a comparison such as "rt >= 0.2", or the participants who meet '
        'one such as "mean(correct) >= 0.8" or "count() >= 20".',
        metavar="COMPARISON",
        repeat=True,
    )
    within: tuple[str, ...] = _factors(
        "Score each participant as level A minus level B, or by weights: dose=low:-1,mid:0,high:1. "
        "Two factors give the difference of differences."
    )
    between: tuple[str, ...] = _factors(
        "The cells of a contrast between people: level A minus level B, or by weights, as in "
        "dose=low:-1,mid:0,high:1. Two factors give their interaction."
    )
    adjust: tuple[str, ...] = _list(
        "Covariates, of numbers or text, for a two-sample t-test or a contrast. For numbers that "
        "are categories, write factor(site).",
        metavar="COLUMNS",
    )
    count: str | None = _column("How many observations each row stands for.")
    order: str | None = _column("Times or running numbers, if the rows are out of order.")
    groups: tuple[str, ...] = _list("The groups as the data name them, group 1 first.")
    treatment: str | None = _name("The treatment group; greater means treatment above control.")
    control: str | None = _name("The control group.")
    success: str | None = _name("The outcome that counts as a success.", metavar="VALUE")

    def __post_init__(self) -> None:
        super().__post_init__()
        for one in fields(DataSpec)[len(fields(Reading)) :]:
            texts, is_list = _texts(one.name, getattr(self, one.name)), one.default == ()
            if len(texts) > 1 and not is_list:
                raise InputError(f"`{one.name}` must be one name.", one.name)
            object.__setattr__(self, one.name, texts if is_list else next(iter(texts), one.default))
        object.__setattr__(self, "summary", choice("summary", self.summary.lower(), _SUMMARIES))
        if self.subject == "None":
            object.__setattr__(self, "subject", INDEPENDENT)
        if (self.treatment is None) != (self.control is None):
            lacking = "control" if self.control is None else "treatment"
            raise InputError("Name both `treatment` and `control`.", lacking)
        if self.treatment is not None and self.groups:
            raise InputError("Give either `groups`, or `treatment` and `control`.", "groups")
        if self.between and (self.group or self.groups or self.treatment):
            fix = "Leave out `group`, `groups`, `treatment` and `control`."
            raise InputError(f"`between` names the columns and the groups. {fix}", "between")
        if math.prod(len(one.levels) for one in self.between_factors) > MAX_CELLS:
            raise InputError(f"`between` makes over {MAX_CELLS} cells.", "between")
        if self.treatment is not None and self.treatment == self.control:
            raise InputError("`treatment` and `control` must be different groups.", "control")

    @property
    def comparisons(self) -> list[Comparison]:
        return [Comparison.parse(text) for text in self.where]

    @property
    def within_factors(self) -> list[Factor]:
        return factors("within", self.within)

    @property
    def between_factors(self) -> list[Factor]:
        return factors("between", self.between)

    @property
    def weights(self) -> tuple[float, ...]:
        """The weights of the cells that `between` names; without it, everyone is in one cell."""
        return tuple(cell_weights(self.between_factors).tolist())

    @property
    def covariates(self) -> list[tuple[str, bool]]:
        """The columns of `adjust`, each with whether it is declared to hold categories."""
        found = ((name, re.fullmatch(r"factor\((.+)\)", name)) for name in self.adjust)
        return [(match[1].strip(), True) if match else (name, False) for name, match in found]

    @property
    def group_columns(self) -> tuple[str, ...]:
        """The columns that give each row's group or cell."""
        return as_names(self.group) + tuple(factor.column for factor in self.between_factors)

    @property
    def has_participants(self) -> bool:
        """Whether several rows may make up one observation."""
        return self.subject not in (None, INDEPENDENT)

    @property
    def measured(self) -> tuple[str, ...]:
        """The columns of observations, the outcome last; if none is named, those of the groups."""
        named = as_names(self.value) + self.x + as_names(self.y)
        if named or self.group_columns:
            return named
        return self.groups + as_names(self.treatment) + as_names(self.control)

    def group_names(self, test: Test) -> tuple[str, ...]:
        """Return the named groups in the order of `test`, group 1 first; empty if unnamed."""
        if self.between:
            return cell_names(self.between_factors)
        names = as_names(self.treatment) + as_names(self.control)
        return self.groups or (names[::-1] if control_is_first(test) else names)

    def names(self, test: Test) -> tuple[str, ...]:
        """Return what the hypothesis of `test` is about, as far as it is named."""
        layout, columns = test.model.layout, self.measured
        if layout.groups > 1:
            side_by_side = not self.group_columns and len(columns) == layout.groups
            return self.group_names(test) or (columns if side_by_side else ())
        if not columns or (layout.kind == "predictors" and len(columns) != layout.columns):
            return ()
        return (*columns[:-1], score_name(columns[-1], self.within_factors))

    def check(self, test: Test) -> None:
        """Refuse names that do not suit `test`. Columns may still be left to name."""
        count, title = test.model.layout.groups, test.title
        if self.success is not None and not test.model.layout.binary:
            raise InputError(f"`success` does not apply to the {title}.", "success")
        if self.treatment is not None and count != 2:
            problem = f"`treatment` and `control` are for two groups, not for the {title}."
            raise InputError(problem, "treatment")
        for name in ("between", "adjust"):
            if getattr(self, name) and not isinstance(test, CellTest):
                tests = "a two-sample t-test or a contrast"
                raise InputError(f"`{name}` is for {tests}, not for the {title}.", name)
        if self.between and isinstance(test, CellTest) and not self.fits(test.cell_weights):
            own, other = map(notation.write, (self.weights, tuple(test.cell_weights)))
            problem = f"`between` gives cells with the weights {own}, but the test has {other}."
            fix = "Use a contrast with those `weights`; on the command line, leave them out."
            raise InputError(f"{problem} {fix}", "between")
        if self.groups and count == 1:
            raise InputError(f"`groups` does not apply to the {title}.", "groups")
        if self.groups and not len(set(self.groups)) == len(self.groups) == count:
            raise InputError(f"`groups` must list {count} different names.", "groups")
        if self.groups and control_is_first(test) and not test.symmetric:
            raise InputError(
                f"A directional {title} does not take `groups`, whose order would mean the "
                "opposite of the t-test's. Name the groups as `treatment` and `control`: greater "
                "then means treatment above control.",
                "groups",
            )

    def fits(self, weights: Sequence[float]) -> bool:
        """Whether `between` allows these weights. Levels without weights just name the cells."""
        if all(factor.is_difference for factor in self.between_factors):
            return len(weights) == len(self.weights)
        return len(weights) == len(self.weights) and all(map(math.isclose, weights, self.weights))


def control_is_first(test: Test) -> bool:
    """Whether a positive effect means group 2 above group 1, as in a test of two proportions."""
    return test.model.layout.binary and test.model.layout.groups == 2


def _texts(argument: str, given: object) -> tuple[str, ...]:
    """Return the value of a field as the texts that would be typed for it."""
    if argument in ("within", "between"):
        return tuple(map(str, factors(argument, given)))
    if isinstance(given, set | frozenset):
        raise InputError(f"`{argument}` must be a list: a set has no order.", argument)
    if isinstance(given, dict):
        raise InputError(f"`{argument}` must be text or a list, not a table of keys.", argument)
    if argument == "where":
        return tuple(Comparison.parse(text).text for text in as_names(given))
    is_typed_list = argument in ("groups", "adjust") and isinstance(given, str)
    return notation.parse_names(argument, str(given)) if is_typed_list else as_names(given)
