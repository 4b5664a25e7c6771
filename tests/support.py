"""Helpers shared by the tests."""

import csv
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
REAL_DATA = Path(os.environ.get("STOPWISE_DATA", ROOT / "no-published-data"))


def reference(name):
    """Return the rows of a reference table, with numbers as floats and empty cells as None."""
    with (ROOT / "tests" / "reference" / f"{name}.csv").open(newline="") as file:
        return [{key: _cell(text) for key, text in row.items()} for row in csv.DictReader(file)]


def _cell(text):
    try:
        return float(text)
    except ValueError:
        return text or None


def real_data(name):
    """Return the path of a published data set, which is not part of the project, or skip."""
    if not (REAL_DATA / name).exists():
        pytest.skip(f"{name} is absent; set STOPWISE_DATA to a folder that has it")
    return REAL_DATA / name


def log_bf_close(expected):
    """Match a log Bayes factor within 1e-6, relative where it exceeds 1 in size."""
    return pytest.approx(expected, rel=1e-6, abs=1e-6)
