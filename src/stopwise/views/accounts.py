"""What became of every file, row and participant."""

from dataclasses import asdict

from stopwise.data.sample import Sample
from stopwise.data.selection import Account, Exclusion
from stopwise.data.spec import DataSpec
from stopwise.views import words
from stopwise.views.summary import Column, Table

_NAMED = 8


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def is_plain(account: Account) -> bool:
    """Whether each row of one file became an observation."""
    return len(account.files) < 2 and account.participants_read is None and not account.exclusions


def read_and_used(sample: Sample) -> str:
    """Return "30 files, 5,100 rows and 30 participants; used 3,400 rows of 28 participants"."""
    account = sample.account
    read = [_counted(len(account.files), "file")] * (len(account.files) > 1)
    read.append(_counted(account.rows_read, "row"))
    used = _counted(account.rows_used, "row")
    if account.participants_read is not None:
        read.append(_counted(account.participants_read, "participant"))
        used += f" of {_counted(len(sample.subjects), 'participant')}"
    return f"{words.listing(read)}; used {used}"


def methods(sample: Sample, spec: DataSpec) -> list[str]:
    """Say how the rows became observations."""
    if is_plain(sample.account):
        return []
    sentences = [f"The analysis read {read_and_used(sample)}."]
    if reasons := [f"{_lost(one)} ({one.reason})" for one in sample.account.exclusions]:
        sentences.append(f"It left out, in turn, {'; '.join(reasons)}.")
    if sample.subjects:
        cells = " in each condition" * bool(spec.within)
        sentences.append(f"Each participant's rows were reduced to their {spec.summary}{cells}.")
    return sentences


def _lost(exclusion: Exclusion) -> str:
    people = len(exclusion.participants)
    rows = _counted(exclusion.rows, "row")
    return f"{rows} and with them {_counted(people, 'participant')}" if people else rows


def table(sample: Sample) -> Table:
    account, left_out = sample.account, sample.account.exclusions
    steps = ["Read", *(f"Left out: {one.reason}" for one in left_out), "Used"]
    rows = [account.rows_read, *(one.rows for one in left_out), account.rows_used]
    columns = [Column("step", "", steps), Column("rows", "Rows", rows, "{:,}".format)]
    if account.participants_read is not None:
        lost = [one.participants for one in left_out]
        people = [account.participants_read, *map(len, lost), len(sample.subjects)]
        columns.append(Column("participants", "Participants", people, "{:,}".format))
        if any(lost):
            columns.append(Column("who", "Who", ["", *map(_who, lost), ""]))
    return Table("Rows and participants" if sample.subjects else "Rows", columns)


def _who(names: tuple[str, ...]) -> str:
    rest = len(names) - _NAMED
    return ", ".join(name[:28] for name in names[:_NAMED]) + f" and {rest:,} more" * (rest > 0)


def data(sample: Sample) -> dict[str, object]:
    """Return the account for JSON."""
    account = sample.account
    return asdict(account) | {
        "rows_used": account.rows_used,
        "participants_used": len(sample.subjects) or None,
    }
