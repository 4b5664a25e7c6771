"""The errors stopwise raises, and the checks that raise them."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from stopwise import messages
from stopwise.arrays import Array

_PLAIN = (float, int)


class StopwiseError(Exception):
    """An error whose message is meant for the user: it names the cause and the fix.

    Examples
    --------
    >>> issubclass(InputError, StopwiseError) and issubclass(AccuracyError, StopwiseError)
    True
    """


class InputError(StopwiseError, ValueError):
    """Bad input.

    Parameters
    ----------
    message : str
        The cause and the fix.
    argument : str, optional
        The culprit, so that a form can show the message beside it.

    Examples
    --------
    >>> import stopwise as sw
    >>> try:
    ...     sw.Rule(n_min=20, h0=0.1)
    ... except sw.InputError as error:
    ...     print(error.argument)
    h0
    """

    def __init__(self, message: str, argument: str | None = None) -> None:
        super().__init__(message)
        self.argument = argument


def inside(argument: str, error: InputError) -> InputError:
    """Return `error` as one about a part of `argument`, whose parts are not options themselves."""
    text = messages.unmarked(str(error))
    return InputError(f"In `{argument}`, {text[0].lower()}{text[1:]}", argument)


class AccuracyError(StopwiseError, ArithmeticError):
    """The promised accuracy is out of reach, so there is no result.

    Examples
    --------
    >>> issubclass(AccuracyError, ArithmeticError)
    True
    """


def numbers(
    name: str, value: object, low: float = -np.inf, high: float = np.inf, *, strict: bool = False
) -> Array:
    """Return `value` as finite floats within [low, high], or within (low, high) if `strict`."""
    if isinstance(value, _PLAIN) and low < value < high and abs(value) < 1e308:
        return np.float64(value)  # type: ignore[return-value]
    if value is None:
        raise InputError(f"`{name}` is missing: give it a number.", name)
    try:
        array = np.asarray(value)
        if array.dtype.kind in "cmM":  # NumPy would drop an imaginary part, and count dates
            raise TypeError
        array = array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"`{name}` must be a number, got {value!r:.60}.", name) from None
    if array is not value and np.ma.is_masked(value):
        raise InputError(f"`{name}` has masked values. Leave them out or fill them in.", name)
    x: Any = array[()]  # a scalar compares ten times faster than a 0-d array
    good = (x > low) & (x < high) if strict else (x >= low) & (x <= high) & (abs(x) < np.inf)
    if good is np.True_ or good.all():
        return x
    bad = array[~good].flat[0]
    if not np.isfinite(bad):
        raise InputError(f"`{name}` must be a finite number, got {bad}.", name)
    words = ("above", "below") if strict else ("at least", "at most")
    limits = [f"{w} {x:,.10g}" for w, x in zip(words, (low, high), strict=True) if np.isfinite(x)]
    raise InputError(f"`{name}` must be {' and '.join(limits)}, got {bad:,.10g}.", name)


def broadcast_checked(**arrays: Array) -> Sequence[Array]:
    """Broadcast checked arrays against each other; scalars stay scalars."""
    values = [*arrays.values()]
    for value in values:  # faster than `all`, which a closed form would notice
        if not isinstance(value, float):
            break
    else:
        return values
    try:
        return np.broadcast_arrays(*values)
    except ValueError:
        shapes = " and ".join(f"`{name}` {np.shape(value)}" for name, value in arrays.items())
        raise InputError(f"The shapes of {shapes} do not match. Give equal lengths.") from None


def number(
    name: str, value: object, low: float = -np.inf, high: float = np.inf, *, strict: bool = False
) -> float:
    """Like `numbers`, for exactly one number."""
    if isinstance(value, bool | np.bool_) or np.ndim(
        x := numbers(name, value, low, high, strict=strict)
    ):
        raise InputError(f"`{name}` must be one number, got {value!r:.60}.", name)
    return float(x)


def positive_number(name: str, value: object, low: float, high: float) -> float:
    """Like `number` for a scale, whose commonest fault is not to be above 0."""
    return number(name, number(name, value, 0, strict=True), low, high)


def probability(name: str, value: object) -> float:
    """Check a probability of success in a hypothesis, which must allow both outcomes."""
    return number(name, number(name, value, 0, 1, strict=True), 1e-9, 1 - 1e-9)


def whole(name: str, value: object, low: float = 0, high: float = np.inf) -> int:
    """Return `value` as one whole number within [low, high]."""
    x = number(name, value, low, high)
    if x != int(x):
        raise InputError(f"`{name}` must be a whole number, got {x}.", name)
    return int(x)


def choice(name: str, value: object, known: Collection[str]) -> str:
    """Return `value` if it is one of `known`."""
    if isinstance(value, str) and value in known:
        return value
    raise InputError(f"Unknown {name} {value!r:.60}. {suggest(str(value), known)}", name)


def suggest(word: str, known: Collection[str]) -> str:
    """Return a sentence that offers the nearest known word, and lists them."""
    from difflib import get_close_matches

    names = list(known)
    listing = ", ".join(names[:30]) + (", …" if len(names) > 30 else "")
    nearest = get_close_matches(word, names, n=1)
    return (f"Did you mean {nearest[0]!r}? " if nearest else "") + f"Choose from: {listing}."


def check_keywords(
    what: str, given: Collection[str], known: Collection[str], required: Collection[str]
) -> None:
    """Refuse keywords that `what` does not take, and name any that it lacks."""
    for key in given:
        if key not in known:
            takes = ", ".join(f"`{name}`" for name in known)
            raise InputError(f"`{key}` does not apply to {what}, which takes {takes}.", key)
    for key in required:
        if key not in given:
            raise InputError(f"`{key}` is missing, and {what} needs it.", key)
