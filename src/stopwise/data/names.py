"""Find the columns that a user names, whatever their letter case and spacing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from stopwise.data.cells import fold, squash
from stopwise.errors import InputError, suggest


@dataclass(frozen=True)
class Request:
    """The columns to read: each name, with the argument that gave it."""

    required: Mapping[str, str] = field(default_factory=dict)
    optional: Mapping[str, str] = field(default_factory=dict)

    def positions(self, header: Sequence[str]) -> list[int]:
        """Return where the columns are; all of them, if none is required."""
        present = {name: by for name, by in self.optional.items() if matches(name, header)}
        found = [locate(name, header, by) for name, by in (present | dict(self.required)).items()]
        return sorted(set(found)) if self.required else list(range(len(header)))


def matches(name: str, header: Sequence[str]) -> list[int]:
    """Return the columns called `name`, or failing that, those called nearly so."""
    for simplify in (str.strip, fold, squash):
        key = simplify(name)
        if found := [i for i, cell in enumerate(header) if simplify(cell) == key]:
            return found
    return []


def locate(name: str, header: Sequence[str], argument: str | None) -> int:
    """Return the position of the one column called `name`."""
    found = matches(name, header)
    if not found:
        advice = suggest(name, [cell[:60] for cell in header])
        raise InputError(f"There is no column {name!r:.60}. {advice}", argument)
    if len(found) > 1:
        raise InputError(
            f"Columns {found[0] + 1} and {found[1] + 1} are both called {name!r:.60}. Rename one.",
            argument,
        )
    return found[0]
