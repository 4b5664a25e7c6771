"""Messages name arguments in backticks, and each front end gives them names of its own.

A user's text can hold backticked words too, and reaches messages by many ways. So whatever takes
such text in passes it to `keep`, and those words are then left alone wherever they appear.
"""

import re
from collections.abc import Callable, Iterable
from contextvars import ContextVar

_QUOTED_OR_ARGUMENT = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")|`([a-z]\w*)(?:=([^`]+))?`""")
_users_words: ContextVar[set[str]] = ContextVar("users_words")


def begin(texts: Iterable[str]) -> None:
    """Start on a request of a front end, which consists of these `texts`."""
    _users_words.set(set())
    keep(texts)


def keep(texts: Iterable[object]) -> None:
    """Note a user's `texts`. Without a front end they are not even iterated."""
    if (words := _users_words.get(None)) is not None:
        for text in texts:
            if isinstance(text, str) and "`" in text:
                words.update(re.findall(r"`[a-z]\w*", text))


def kept() -> set[str]:
    """Return the backticked words that were noted, for another process to `keep`."""
    return _users_words.get(set())


def rename_arguments(message: str, rename: Callable[[str], str], equals: str = " ") -> str:
    """Give the arguments in `message` other names, leaving quoted and users' text alone."""

    def rewrite(match: re.Match[str]) -> str:
        if not match[1] or f"`{match[1]}" in kept():
            return match[0]
        return rename(match[1]) + (equals + match[2] if match[2] else "")

    return _QUOTED_OR_ARGUMENT.sub(rewrite, message)


def unmarked(message: str) -> str:
    """Return a message about the parts of an argument, which are not arguments themselves."""
    return rename_arguments(message, str, "=")


def option(name: str) -> str:
    """Return the command-line option for the library's argument `name`."""
    return "--" + name.replace("_", "-")


def as_options(message: str) -> str:
    """Rewrite the library's `n_min` as --n-min."""
    return rename_arguments(message, option)
