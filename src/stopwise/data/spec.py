"""The specification of an analysis of raw data: its columns, filters, names and directions."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from stopwise import notation
from stopwise.data.factors import Factor, cell_names, cell_weights, factors, score_name
from stopwise.data.reading import Reading, as_names
from stopwise.data.where import Comparison
from stopwise.errors import InputError, choice
from stopwise.evidence.groups import MAX_CELLS, CellTest
from stopwise.evidence.test import Test

BY_FILE, INDEPENDENT = "file", "none"
"""The values of `subject` that name no column."""


def _one(metavar: str, text: str, default: str | None = None, **more: object) -> Any:
    return field(default=default, metadata={"help": text, "metavar": metavar, **more})


def _several(metavar: str, text: str, **more: object) -> Any:
    return field(default=(), metadata={"help": text, "metavar": metavar, **more})


@dataclass(frozen=True, kw_only=True)
class DataSpec(Reading):
    """How a table becomes the observations of a test.

    Each field takes its Python form or the text that is typed on the command line, and keeps it
    as text: a string or None, or a tuple of strings. It also takes the options of `Reading`.

    Parameters
    ----------
    value, group, x, y : str
        The columns to analyse. `x` lists the predictors of a regression.
    subject : str
        The column of participant IDs, "file" if each file is one participant, or "none" if the
        rows are independent.
    summary : {"mean", "median"}
        How a participant's rows become one value.
    where : str or list of str
        Comparisons that keep rows (``rt >= 0.2``) or participants (``mean(correct) >= 0.8``).
    within : mapping or str
        Levels of columns whose contrast is a participant's score.
    between : mapping or str
        Levels of columns that are crossed into the cells of a contrast, the last one fastest.
    adjust : str or list of str
        Covariates: numbers or text. ``factor(site)`` takes numbers for categories.
    count, order : str
        The columns of how many observations a row stands for, and of the order of collection.
    groups, treatment, control, success
        The groups and the outcome, as the data name them.

    Examples
    --------
    >>> DataSpec(value="rt", subject="id", within={"congruent": [0, 1]}).within
    ('congruent=0,1',)
    """

    value: str | None = _one("COLUMN", "The measurements, or the yes/no outcomes.")
    group: str | None = _one("COLUMN", "The group of each row.")
    x: tuple[str, ...] = _several(
        "COLUMN",
        "The first of a pair (x − y), of a correlation or of two groups side by side; or the "
        "predictors of a regression, with any covariates first.",
        repeat=True,
    )
    y: str | None = _one("COLUMN", "The second column, or the outcome of a regression.")
    subject: str | None = _one(
        "COLUMN",
        "The participant of each row, whose rows become one observation; file if each file is a "
        "participant; none if the rows are independent.",
    )
    summary: str = _one(
        "NAME", "How a participant's rows become one value.", "mean", choices=("mean", "median")
    )
    where: tuple[str, ...] = _several(
        "COMPARISON",
        'Keep the rows that meet a comparison such as "rt >= 0.2", or the participants who meet '
        'one such as "mean(correct) >= 0.8" or "count() >= 20".',
        repeat=True,
    )
    within: tuple[str, ...] = _several(
        "COLUMN=A,B",
        "Score each participant as level A minus level B, or by weights: dose=low:-1,mid:0,high:1. "
        "Two factors give the difference of differences.",
        repeat=True,
    )
    between: tuple[str, ...] = _several(
        "COLUMN=A,B",
        "The cells of a contrast between people: level A minus level B, or by weights, as in "
        "dose=low:-1,mid:0,high:1. Two factors give their interaction.",
        repeat=True,
    )
    adjust: tuple[str, ...] = _several(
        "COLUMNS",
        "Covariates, of numbers or text, for a two-sample t-test or a contrast. For numbers that "
        "are categories, write factor(site).",
    )
    count: str | None = _one("COLUMN", "How many observations each row stands for.")
    order: str | None = _one("COLUMN", "Times or running numbers, if the rows are out of order.")
    groups: tuple[str, ...] = _several("A,B", "The groups as the data name them, group 1 first.")
    treatment: str | None = _one(
        "NAME", "The treatment group; greater means treatment above control."
    )
    control: str | None = _one("NAME", "The control group.")
    success: str | None = _one("VALUE", "The outcome that counts as a success.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("groups", "adjust"):
            if isinstance(listed := getattr(self, name), str):
                object.__setattr__(self, name, notation.parse_names(name, listed))
        for name in ("within", "between"):
            object.__setattr__(self, name, list(map(str, factors(name, getattr(self, name) or ()))))
        for setting in fields(DataSpec):
            if setting.name in DataSpec.__annotations__:
                texts = _texts(setting.name, getattr(self, setting.name))
                if setting.default != () and len(texts) > 1:
                    raise InputError(f"`{setting.name}` must be one name.", setting.name)
                kept = texts if setting.default == () else next(iter(texts), setting.default)
                object.__setattr__(self, setting.name, kept)
        object.__setattr__(self, "where", tuple(one.text for one in self.comparisons))
        object.__setattr__(self, "summary", self.summary.lower())
        choice("summary", self.summary, ("mean", "median"))
        if self.subject == "None":
            object.__setattr__(self, "subject", INDEPENDENT)
        if (self.treatment is None) != (self.control is None):
            lacking = "control" if self.control is None else "treatment"
            raise InputError("Name both `treatment` and `control`.", lacking)
        if self.treatment is not None and self.groups:
            raise InputError("Give either `groups`, or `treatment` and `control`.", "groups")
        if self.between and (self.group or self.groups or self.treatment):
            raise InputError(
                "`between` names the columns and the groups. Leave out `group`, `groups`, "
                "`treatment` and `control`.",
                "between",
            )
        if math.prod(len(one.levels) for one in self.between_factors) > MAX_CELLS:
            raise InputError(f"`between` makes over {MAX_CELLS} cells.", "between")
        if self.treatment is not None and self.treatment == self.control:
            raise InputError("`treatment` and `control` must be different groups.", "control")

    @property
    def comparisons(self) -> list[Comparison]:
        """`where`, parsed."""
        return [Comparison.parse(text) for text in self.where]

    @property
    def within_factors(self) -> list[Factor]:
        """`within`, parsed."""
        return factors("within", self.within)

    @property
    def between_factors(self) -> list[Factor]:
        """`between`, parsed."""
        return factors("between", self.between)

    @property
    def weights(self) -> tuple[float, ...]:
        """The weights of the cells that `between` names; without it, everyone is in one cell."""
        return tuple(cell_weights(self.between_factors).tolist()) if self.between else (1.0,)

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
        """The columns of observations, with the outcome last.

        Where no column is named, the groups' names are taken for columns that lie side by side.
        """
        named = as_names(self.value) + self.x + as_names(self.y)
        if named or self.group_columns:
            return named
        return self.groups + as_names(self.treatment) + as_names(self.control)

    def group_names(self, test: Test) -> tuple[str, ...]:
        """Return the named groups in the order of `test`, group 1 first; empty if unnamed."""
        if self.between:
            return cell_names(self.between_factors)
        if self.treatment is None or self.control is None:
            return self.groups
        names = (self.treatment, self.control)
        return names[::-1] if control_is_first(test) else names

    def names(self, test: Test) -> tuple[str, ...]:
        """Return what the hypothesis of `test` is about, as far as it is named."""
        layout, columns = test.model.layout, self.measured
        if layout.groups > 1:
            side_by_side = not self.group_columns and len(columns) == layout.groups
            return self.group_names(test) or columns * side_by_side
        if not columns or (layout.kind == "predictors" and len(columns) != layout.columns):
            return ()
        return (*columns[:-1], score_name(columns[-1], self.within_factors))

    def check(self, test: Test) -> None:
        """Refuse names that do not suit `test`. Columns may still be left to name."""
        count = test.model.layout.groups
        if self.success is not None and not test.model.layout.binary:
            raise InputError(f"`success` does not apply to the {test.title}.", "success")
        if self.treatment is not None and count != 2:
            raise InputError(
                f"`treatment` and `control` are for two groups, not for the {test.title}.",
                "treatment",
            )
        for argument in ("between", "adjust"):
            if getattr(self, argument) and not isinstance(test, CellTest):
                raise InputError(
                    f"`{argument}` is for a two-sample t-test or a contrast, not for the "
                    f"{test.title}.",
                    argument,
                )
        if self.between and isinstance(test, CellTest):
            self._check_weights(test.cell_weights)
        if not self.groups:
            return
        if count == 1:
            raise InputError(f"`groups` does not apply to the {test.title}.", "groups")
        if len(set(self.groups)) != len(self.groups) or len(self.groups) != count:
            raise InputError(f"`groups` must list {count} different names.", "groups")
        if control_is_first(test) and not test.symmetric:
            raise InputError(
                f"A directional {test.title} does not take `groups`, whose order would mean the "
                "opposite of the t-test's. Name the groups as `treatment` and `control`: greater "
                "then means treatment above control.",
                "groups",
            )

    def fits(self, weights: Sequence[float]) -> bool:
        """Whether `between` allows these weights. Levels without weights just name the cells."""
        if all(factor.is_difference for factor in self.between_factors):
            return len(weights) == len(self.weights)
        return len(weights) == len(self.weights) and all(map(math.isclose, weights, self.weights))

    def _check_weights(self, weights: Sequence[float]) -> None:
        if not self.fits(weights):
            raise InputError(
                f"`between` gives cells with the weights {notation.write(self.weights)}, but the "
                f"test has {notation.write(tuple(weights))}. Use a contrast with those `weights`; "
                "on the command line, leave them out.",
                "between",
            )


def control_is_first(test: Test) -> bool:
    """Whether a positive effect means group 2 above group 1, as in a test of two proportions."""
    return test.model.layout.binary and test.model.layout.groups == 2


def _texts(argument: str, given: object) -> tuple[str, ...]:
    """Return one name, several or None as a tuple of text."""
    if isinstance(given, set | frozenset):
        raise InputError(f"`{argument}` must be a list: a set has no order.", argument)
    if isinstance(given, dict):
        raise InputError(f"`{argument}` must be text or a list, not a table of keys.", argument)
    return as_names(given)
