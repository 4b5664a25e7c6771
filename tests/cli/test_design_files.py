"""Commands on a design file: what it holds, departures from it, and inputs that stay whole."""

import html
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import stopwise as sw
from stopwise.cli.main import main

STUDY = sw.Study(sw.TwoSampleT(), sw.Rule(10, 30, 10), groups=("a", "b"), effect=0.8)
COLUMNS = "--value score --group arm"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    score = np.random.default_rng(1).normal(size=(40, 2)).round(3)
    frame = pd.DataFrame({"score": score[:, 0], "age": score[:, 1], "arm": ["a", "b"] * 20})
    frame.to_csv("data.csv", index=False)
    sw.save(STUDY, "study.toml")


def run(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def data(line):
    return json.loads(run(f"{line} --json").stdout)


def departed(line):
    return [one["setting"] for one in data(line)["departures"]]


def shell(line):
    line = line.replace("stopwise", f"{shlex.quote(sys.executable)} -m stopwise")
    return subprocess.run(line, shell=True, capture_output=True, text=True)


def test_a_departure_is_named_everywhere():
    registered = Path("study.toml").read_text() + "# as registered\n"
    Path("study.toml").write_text(registered)
    line = f"monitor study.toml data.csv {COLUMNS} --alternative greater --h1 3"
    assert data(line)["departures"] == [
        {"setting": "alternative", "planned": "two-sided", "used": "greater"},
        {"setting": "h1", "planned": "10", "used": "3"},
    ]
    clause = "h1 = 3, where the design has 10"
    assert clause in " ".join(run(f"{line} --report r.html").stdout.split("\n\n")[1].split())
    page = html.unescape(Path("r.html").read_text())
    assert clause in page[: page.index("<h2>")]
    assert re.search("<blockquote>(.*)</blockquote>", page)[1].count(clause) == 1
    assert f"study.toml, as registered:</p>\n<pre>{registered}</pre>" in page
    assert re.search(r"\d{4}-\d\d-\d\d", page[: page.index("<h2>")])
    assert "Data: data.csv" in page


@pytest.mark.parametrize(
    ("line", "settings"),
    [
        ("design study.toml", []),
        ("design study.toml --h1 10 --prior cauchy --groups a,b", []),
        ("design study.toml --looks 20", ["n_min", "n_max", "step", "looks"]),
        ("bf study.toml --t 2 --n 20 --scale 1", ["scale"]),
        ("sample-size study.toml --h1 6", ["h1"]),
        ("catch-up study.toml", []),
        ("catch-up study.toml --h0 none", ["h0"]),
        ("plan study.toml --effect 0.8 --power 0.3 --h1 6", ["h1"]),
        (f"monitor study.toml data.csv {COLUMNS} --encoding cp1252", []),
        (f"monitor study.toml data.csv {COLUMNS} --missing 0.346", ["missing"]),
        (f"monitor study.toml data.csv {COLUMNS} --groups b,a", ["groups"]),
        (f"monitor two-sample-t data.csv {COLUMNS} --n-min 10", []),
    ],
)
def test_what_counts_as_a_departure(line, settings):
    assert departed(line) == settings


def test_saved_columns_need_no_options_and_are_registered():
    first = data(f"monitor study.toml data.csv {COLUMNS} --save full.toml")
    assert data("monitor full.toml data.csv") == first
    assert departed("monitor full.toml data.csv --value age") == ["value"]
    run(f"design study.toml {COLUMNS} --where 'age > -9' --missing age=99 --save more.toml")
    saved = sw.load("more.toml").data
    assert (saved.value, saved.where, saved.missing) == ("score", ("age > -9",), ("age=99",))


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    "line",
    [
        "stopwise monitor z - --value age --csv data.csv --force < data.csv",
        "cat data.csv | stopwise monitor z - --value age --csv data.csv --force",
    ],
)
def test_standard_input_is_never_replaced(line):
    before = Path("data.csv").read_text()
    assert "would replace" in shell(line).stderr
    assert Path("data.csv").read_text() == before


@pytest.mark.parametrize(
    ("source", "target"),
    [("~/data.csv", "data.csv"), ("data.csv", "~/data.csv"), (".", "data.csv"), (".", "new.csv")],
)
def test_no_output_replaces_or_joins_the_data(source, target, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    before = Path("data.csv").read_text()
    line = f"monitor study.toml {source} {COLUMNS} --csv {target} --force"
    assert "--csv would" in run(line, status=1).stderr
    assert (Path("data.csv").read_text(), Path("new.csv").exists()) == (before, False)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_gets_a_message():
    done = shell("stopwise bf z --mean 1 --n 4 > /dev/full")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "No space left" in done.stderr
