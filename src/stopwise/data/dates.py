"""Turn dates and times into numbers that sort them."""

import re
from collections.abc import Sequence

import numpy as np

from stopwise.arrays import Array
from stopwise.errors import InputError

_PSYCHOPY = ["%Y-%m-%d_%Hh%M.%S.%f", "%Y_%b_%d_%H%M"]
_NUMERIC_DATE = re.compile(r"(\d{1,4})([./-]) ?(\d{1,2})\2 ?(\d{1,4})\b[.,]?(.*)", re.DOTALL)
_CLOCK = re.compile(r"\d{1,2}:\d\d")
_NAMED_MONTH = re.compile(r"(?=.*[A-Za-z]{3})\D*\d+[^\d:]+\d+(?![\d:])")


def _seconds(texts: Sequence[str | None], form: str) -> Array:
    import pandas as pd

    moments = pd.to_datetime(pd.Index(texts, dtype=object), format=form, errors="coerce", utc=True)
    return np.asarray((moments - pd.Timestamp(0, tz="UTC")).total_seconds(), dtype=float)


def date_readings(texts: Sequence[str], form: str | None) -> list[Array]:
    """Return the seconds of `texts` under each way to read them, with NaN where that fails."""
    if form:
        try:
            return [_seconds(texts, form)]
        except (ValueError, re.error) as error:
            advice = "Write it like %d.%m.%Y %H:%M."
            raise InputError(
                f"`date_format` is not valid ({error}). {advice}", "date_format"
            ) from None
    for known in ["ISO8601", *_PSYCHOPY]:
        if re.match(r"\d{4}\D", texts[0]) and not np.isnan(found := _seconds(texts, known)).any():
            return [found]
    # pandas would take GMT+1 for an hour behind, as POSIX does.
    texts = [re.sub(r"(?:GMT|UTC)(?=[-+]\d)| \(.*\)$", "", text) for text in texts]
    if _CLOCK.match(texts[0]):
        return [_seconds([f"1970-01-01 {t}" if _CLOCK.match(t) else None for t in texts], "mixed")]
    parts = [_NUMERIC_DATE.fullmatch(text) for text in texts]
    if not (first := parts[0]):
        named = [_seconds([t if _NAMED_MONTH.match(t) else None for t in texts], "mixed")]
        return named + [_seconds(texts, known) for known in _PSYCHOPY]
    forms = ["%Y %m %d"] if len(first[1]) == 4 else ["%d %m %Y"]
    if len(first[1]) < 4 and first[2] != ".":
        forms.append("%m %d %Y")
    if len(first[1]) < 4 and len(first[4]) < 4:
        forms = [form.replace("Y", "y") for form in forms] + ["%y %m %d"] * (first[2] != ".")
    days = [f"{p[1]} {p[3]} {p[4]}" if p else None for p in parts]
    clocks = _seconds(
        [f"1970-01-01 {p[5].removeprefix('T')}".strip() if p else None for p in parts], "mixed"
    )
    return [_seconds(days, form) + clocks for form in forms] + [_seconds(texts, _PSYCHOPY[0])]


def as_day_and_month(numbers: Array) -> Array | None:
    """Return `numbers` as month.day if every one could be a day.month, as 20.02 could."""
    day, month = np.floor(numbers), np.round(numbers % 1 * 100, 6)
    return (
        month + day / 100
        if np.isin(day, range(1, 32)).all() and np.isin(month, range(1, 13)).all()
        else None
    )
