"""Comparisons that keep rows or participants. They are parsed, never run as code."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from stopwise.errors import InputError

SUMMARIES = ("mean", "median", "sum", "min", "max", "sd", "count", "first")
"""What a comparison may compute from all rows of a participant."""
_SPELLINGS = {"==": "=", "≠": "!=", "<>": "!=", "≤": "<=", "≥": ">="}
_QUOTED = r"""(?:"[^"]*"|'[^']*'|`[^`]*`)"""
_COMPARISON = rf"""(?x)
    (?P<left>(?:{_QUOTED}|[^=!<>≠≤≥"`]|!(?!=))+?)
    (?P<operator>==|!=|<>|<=|>=|[=<>≠≤≥])\s*
    (?P<right>{_QUOTED}|[^=<>≠≤≥&|\s][^=<>≠≤≥&|]*)"""
_CALL = rf"(?i)({'|'.join(SUMMARIES)})\s*\((.*)\)"
MAX_LENGTH = 1000


class Comparison(NamedTuple):
    """One condition of `where`, such as ``rt >= 0.2`` or ``mean(correct) >= 0.8``."""

    text: str
    column: str
    """Empty for ``count()``."""
    operator: str
    value: str
    summary: str | None = None
    """One of `SUMMARIES` if the comparison keeps participants, and None if it keeps rows."""

    @property
    def is_equality(self) -> bool:
        return self.operator in ("=", "!=")

    @property
    def is_about_gaps(self) -> bool:
        """Whether it asks if a cell is missing."""
        return self.value.upper() in ("NA", "")

    @property
    def moment(self) -> tuple[float, float] | None:
        """For a date, its seconds since 1970, and those that it spans: a day or a minute."""
        if not re.fullmatch(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?", self.value):
            return None
        try:
            seconds = datetime.fromisoformat(self.value).replace(tzinfo=UTC).timestamp()
        except ValueError as error:
            raise InputError(f"`where` has {self.text!r}: {error}.", "where") from None
        return seconds, {10: 86_400, 16: 60}.get(len(self.value), 1)

    @classmethod
    def parse(cls, text: str) -> "Comparison":
        if len(text) > MAX_LENGTH or not (match := re.fullmatch(_COMPARISON, text := text.strip())):
            raise InputError(
                f"`where` has {text!r:.80}, which is not one comparison. Write a column, one of "
                "= != < <= > >= and a value, such as 'rt >= 0.2', and repeat `where` for each "
                "comparison. A name or value that holds one of those signs goes in double quotes.",
                "where",
            )
        left, operator = match["left"].strip(), _SPELLINGS.get(match["operator"], match["operator"])
        summary = None
        if call := re.fullmatch(_CALL, left):
            summary, left = call[1].lower(), call[2].strip()
        if not left and summary != "count":
            raise InputError(f"`where` has {text!r:.80}, which names no column.", "where")
        return cls(text, _unquoted(left), operator, _unquoted(match["right"]), summary)


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text
