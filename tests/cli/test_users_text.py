"""Backticks mark arguments in our messages. In a user's text they are only text."""

from contextvars import copy_context
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import stopwise as sw
from stopwise.cli.main import main

TEXT = "low `n_min` `h1`"
COLUMNS = ["--value", "y", "--group", "arm"]


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y = np.random.default_rng(0).normal(size=40).round(2)
    return pd.DataFrame({"arm": ["a", "b"] * 20, "y": y, "z": y[::-1]})


def printed(*arguments):
    """Return the output of a command, which must show TEXT and no part of it as an option."""
    done = copy_context().run(CliRunner().invoke, main, arguments)
    output = " ".join(done.output.split())
    assert TEXT in output
    assert "--n-min" not in output
    assert "--h1" not in output
    return output


def test_a_groups_name_in_sentences_and_the_report(data):
    data.replace("a", TEXT).to_csv("d.csv", index=False)
    output = printed("monitor", "two-sample-t", "d.csv", *COLUMNS, "--report", "r.html")
    assert f"for {TEXT}, M =" in output
    assert "low --n-min" not in Path("r.html").read_text()


def test_a_groups_name_in_a_message_whose_own_arguments_become_options(data):
    data.replace("a", TEXT).to_csv("d.csv", index=False)
    output = printed("monitor", "two-sample-t", "d.csv", *COLUMNS, "--groups", "x,b")
    assert "--groups names 'x'" in output


def test_the_name_of_a_column_that_is_not_read(data):
    data.rename(columns={"z": TEXT}).to_csv("d.csv", index=False)
    assert "--value" in printed("monitor", "two-sample-t", "d.csv")


def test_a_cell_with_quotes_of_both_kinds(data):
    data.assign(y=[f'it\'s "{TEXT}"', *data.y[1:]]).to_csv("d.csv", index=False)
    assert "--skip-rows" in printed("monitor", "two-sample-t", "d.csv", *COLUMNS)


def test_the_name_of_a_file_in_a_folder(data):
    Path("d").mkdir()
    data.to_csv("d/first.csv", index=False)
    data.assign(y=["soon", *data.z[1:]]).to_csv(f"d/{TEXT}.csv", index=False)
    printed("monitor", "two-sample-t", "d", *COLUMNS, "--subject", "none")


def test_the_name_of_a_sheet(data):
    pytest.importorskip("openpyxl")
    data.to_excel("d.xlsx", sheet_name=TEXT, index=False)
    printed("monitor", "two-sample-t", "d.xlsx", *COLUMNS, "--sheet", "other")


def test_a_name_that_is_typed():
    output = printed("bf", "two-sample-t", "--t", "3", "--n", "20", "--groups", f"{TEXT},b")
    assert f"The mean is higher for {TEXT}." in output


def test_a_name_in_a_design_file():
    sw.save(sw.Study(sw.TwoSampleT(), treatment=TEXT, control="b"), "s.toml")
    assert f"The mean is higher for {TEXT}." in printed("bf", "s.toml", "--t", "3", "--n", "20")


def test_the_name_of_a_hypothesis():
    joint = sw.Joint({TEXT: sw.ZTest(), "b": sw.ZTest()})
    sw.save(sw.Study(joint, sw.Rule(looks=[20], h0=3), effect={TEXT: 0.5, "b": 0.5}), "s.toml")
    printed("audit", "s.toml")
