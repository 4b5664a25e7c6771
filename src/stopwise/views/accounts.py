"""The data that were analysed, and what became of every file, row and participant."""

from dataclasses import asdict

from stopwise.data.sample import Sample
from stopwise.data.selection import Account, Exclusion
from stopwise.data.spec import DataSpec
from stopwise.views.summary import Column, Json, Table, counts
from stopwise.views.words import counted, listing

_NAMED = 8


def describe(sample: Sample, unit: str) -> str:
    """Return "score by arm: 30 in drug and 31 in placebo", or count rows in `unit`."""
    if sample.groups:
        sizes = [f"{n:,} in {name}" for n, name in zip(sample.sizes, sample.groups, strict=True)]
        text = "; ".join(sizes) if ", " in "".join(sample.groups) else listing(sizes)
        covariates = [
            f"{one.name} ({counted(len(one.levels), 'level')})" if one.levels else one.name
            for one in sample.covariates
        ]
        if sample.group_column:
            measured = listing(sample.columns[-1:] if covariates else sample.columns)
            adjusted = f", adjusted for {listing(covariates)}" if covariates else ""
            text = f"{measured} by {sample.group_column}{adjusted}: {text}"
    elif sample.subjects:
        text = f"{listing(sample.columns)} in {len(sample.rows):,} participants"
    else:
        text = f"{len(sample.rows):,} {unit} of {listing(sample.part_names or sample.columns)}"
    if sample.success is not None:
        text += f"; {sample.values.sum():,.0f} with the outcome {sample.success!r} (a success)"
    return text + (f"; in the order of {sample.order_column}" if sample.order_column else "")


def is_plain(account: Account) -> bool:
    """Whether each row of one file became an observation."""
    return len(account.files) < 2 and account.participants_read is None and not account.exclusions


def read_and_used(sample: Sample) -> str:
    """Return "30 files, 5,100 rows and 30 participants; used 3,400 rows of 28 participants"."""
    account = sample.account
    read = [counted(len(account.files), "file")] * (len(account.files) > 1)
    read.append(counted(account.rows_read, "row"))
    used = counted(account.rows_used, "row")
    if account.participants_read is not None:
        read.append(counted(account.participants_read, "participant"))
        used += f" of {counted(len(sample.subjects), 'participant')}"
    return f"{listing(read)}; used {used}"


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
    rows = counted(exclusion.rows, "row")
    return f"{rows} and with them {counted(people, 'participant')}" if people else rows


def table(sample: Sample) -> Table:
    account, left_out = sample.account, sample.account.exclusions
    steps = ["Read", *(f"Left out: {one.reason}" for one in left_out), "Used"]
    rows = [account.rows_read, *(one.rows for one in left_out), account.rows_used]
    columns = [Column("step", "", steps), counts("rows", "Rows", rows)]
    if account.participants_read is not None:
        lost = [one.participants for one in left_out]
        people = [account.participants_read, *map(len, lost), len(sample.subjects)]
        columns.append(counts("participants", "Participants", people))
        if any(lost):
            columns.append(Column("who", "Who", ["", *map(_who, lost), ""]))
    return Table("Rows and participants" if sample.subjects else "Rows", columns)


def _who(names: tuple[str, ...]) -> str:
    rest = len(names) - _NAMED
    return ", ".join(name[:28] for name in names[:_NAMED]) + f" and {rest:,} more" * (rest > 0)


def data(sample: Sample) -> Json:
    """Return the account for JSON."""
    used = {
        "rows_used": sample.account.rows_used,
        "participants_used": len(sample.subjects) or None,
    }
    return asdict(sample.account) | used
