"""The examples in the manual and in the docstrings run."""

import dataclasses
import doctest
import importlib
import inspect
import pkgutil
import re
import shlex
from operator import attrgetter

import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner
from support import ROOT

import stopwise as sw
from stopwise.cli.main import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PUBLIC = [name for name in sw.__all__ if name != "bandit"]
PUBLIC += [f"bandit.{name}" for name in sw.bandit.__all__]
BLOCK = re.compile(r"^```(python|sh|text)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run_in_order(page, tmp_path, monkeypatch, capsys):
    """A block of text quotes, line by line, from what the example before it printed."""
    monkeypatch.chdir(tmp_path)
    names, printed = {"__name__": "example"}, ""
    for language, code in BLOCK.findall(page.read_text()):
        if language == "text":
            for line in code.splitlines():
                assert " ".join(line.split()) in " ".join(printed.split())
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
            printed = capsys.readouterr().out
        else:
            printed = ""
            for line in re.findall(r"(?:^|/)stopwise (.*)", code.replace("\\\n", ""), re.MULTILINE):
                result = CliRunner().invoke(main, shlex.split(line, comments=True))
                assert result.exit_code == 0, f"stopwise {line}\n{result.output}"
                printed += result.output
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http|#)([^)#\s]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page_and_the_reference_every_name():
    readme, reference = PAGES[0].read_text(), (ROOT / "docs" / "api.md").read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    assert [name for name in PUBLIC if f"::: stopwise.{name}\n" not in reference] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_is_documented(name):
    public = attrgetter(name)(sw)
    sections = set(re.findall(r"^(\w+)\n-+$", inspect.getdoc(public), re.MULTILINE))
    assert "Examples" in sections
    if inspect.isfunction(public):
        assert {"Parameters", "Returns"} <= sections
    elif dataclasses.is_dataclass(public):
        assert {"Parameters", "Attributes"} & sections


def test_the_manual_is_short():
    assert len(PAGES) - 1 <= 21
    assert sum(len(page.read_text().split()) for page in PAGES[1:]) <= 21_000


def test_docstring_examples():
    names = [m.name for m in pkgutil.walk_packages(sw.__path__, "stopwise.") if "__" not in m.name]
    results = {name: doctest.testmod(importlib.import_module(name)) for name in names}
    assert [name for name, result in results.items() if result.failed] == []
    assert sum(result.attempted for result in results.values()) > 10
