"""Turn dates, times and numbered IDs into numbers that sort them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stopwise.arrays import Array
from stopwise.data.cells import as_number, is_number
from stopwise.errors import InputError

_PSYCHOPY = ("%Y-%m-%d_%Hh%M.%S.%f", "%Y_%b_%d_%H%M")
_DATE = re.compile(r"(\d{1,4})([./-]) ?(\d{1,2})\2 ?(\d{1,4})[.,T]?(.*)")
_CLOCK, _NAMED_MONTH = r"\d\d?:\d\d", r"(?=.*[A-Za-z]{3})\D*\d+[^\d:]+\d+(?![\d:])"


def _seconds(texts: Sequence[str | None], form: str) -> Array:
    try:
        moments = pd.to_datetime(pd.Index(texts, object), format=form, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"`date_format` is not valid: {error}.", "date_format") from None
    return (moments.tz_convert(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def sort_keys(texts: Sequence[str], form: str | None) -> list[Array]:
    """Return numbers that sort `texts`, for each way to read them, with NaN where that fails."""
    if form and "%y" not in form.lower():  # a leap year, in which 29 February exists
        return [_seconds([f"2000 {text}" for text in texts], f"%Y {form}")]
    if form:
        return [_seconds(texts, form)]
    if not is_number(texts[0]) and (first := re.fullmatch(r"(\D*)\d{1,15}(\D*)", texts[0])):
        pattern = re.compile(rf"{re.escape(first[1])}(\d{{1,15}}){re.escape(first[2])}", re.I)
        return [np.array([as_number(m[1] if m else "") for m in map(pattern.fullmatch, texts)])]
    for known in ("ISO8601", *_PSYCHOPY) if re.match(r"\d{4}[-_]", texts[0]) else ():
        if not np.isnan(keys := _seconds(texts, known)).any() or ("_" in known and keys[0] > 0):
            return [keys]
    # pandas would take GMT+1 for an hour behind, as POSIX does.
    texts = [re.sub(r"(?:GMT|UTC)(?=[-+]\d)| \(.*\)$", "", text) for text in texts]
    if not (first := _DATE.fullmatch(texts[0])):
        like, day = (_CLOCK, "1970-01-01 ") if re.match(_CLOCK, texts[0]) else (_NAMED_MONTH, "")
        return [_seconds([day + text if re.match(like, text) else None for text in texts], "mixed")]
    forms = ["%d %m %Y", "%d %m %y", "%Y %m %d"]
    forms += ["%m %d %Y", "%m %d %y", "%y %m %d"] * (first[2] != ".")
    parts = [_DATE.fullmatch(text) for text in texts]
    days = [f"{p[1]} {p[3]} {p[4]}" if p else None for p in parts]
    clocks = _seconds([f"1970-01-01 {p[5]}" if p else None for p in parts], "mixed")
    return [_seconds(days, form) + clocks for form in forms]


def numeric_keys(numbers: Array) -> list[Array]:
    """Return `numbers`, and also month.day if every one could be a day.month, as 20.02 could."""
    day, month = np.floor(numbers), np.round(numbers % 1 * 100, 6)
    dates = np.all((day >= 1) & (day <= 31) & (month >= 1) & (month <= 12) & (month % 1 == 0))
    return [numbers, month + day / 100] if dates else [numbers]
