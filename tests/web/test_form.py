"""Every question of every test, from the form to its answer, without a browser."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from support import ROOT

import stopwise as sw
from stopwise import catalog, commands
from stopwise.commands.planning import DesignRequest
from stopwise.settings.fields import setting
from stopwise.views import figures
from stopwise.web.draft import STUDY, Draft
from stopwise.web.form import Form
from stopwise.web.job import Desk
from stopwise.web.layout import VIEWS
from stopwise.web.screen import screen
from stopwise.web.uploads import Uploads

FORMAT_1 = sorted((ROOT / "tests" / "study" / "format_1").glob("*.toml"))


def opening(path, command="design"):
    draft = Draft(command)
    draft.open({"name": path.name, "content": path.read_bytes().decode("latin-1")})
    return draft


@pytest.mark.parametrize("command", commands.COMMANDS)
def test_every_example_is_a_request(command):
    assert any(command in questions for questions in VIEWS.values())
    for test in catalog.TESTS if " " not in command else ["z"]:
        form = Form(Draft(command, test))
        job = form.job()
        assert commands.find(command).from_texts(job.source, job.texts).study.kind == form.kind
        names = [one["name"] for part in screen(form)["sections"] for one in part["fields"]]
        assert set(job.texts) <= set(names)
        assert len(names) == len(set(names))


@pytest.mark.parametrize("command", ["bf", "monitor"])
@pytest.mark.parametrize("test", catalog.TESTS)
def test_examples_of_evidence_run(command, test, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draft = Draft(command, test, apply_rule=False)
    assert "BF" in Desk().answer(tmp_path, Form(draft).job())["html"]["sentences"]


@pytest.mark.parametrize("path", FORMAT_1, ids=lambda path: path.stem)
def test_a_design_file_survives_the_form(path):
    draft, study = opening(path, "bf"), sw.load(path)
    assert Form(draft).study() == study
    if study.rule:
        draft.command = "design"
        assert Form(draft).job().texts == {}
    draft.command = "bf"
    Form(draft).close()
    assert (draft.opened, Form(draft).study()) == (None, study)


@pytest.mark.parametrize(
    "typed",
    [
        {"looks": "20, 40"},
        {"scale": ""},
        {"prior": "normal"},
        {"n_max": "", "h0": "none", "alternative": "", "smallest_effect": "", "effect": ""},
        {"treatment": "a", "control": "b", "where": "x > 1\ny > 2", "null_interval": "-0.1, 0.1"},
    ],
)
def test_the_options_give_the_study_on_the_form(typed):
    draft = opening(ROOT / "tests" / "study" / "format_1" / "two-sample-t.toml")
    for name, text in typed.items():
        draft.set(STUDY, name, text)
    form = Form(draft)
    job = form.job()
    assert DesignRequest.from_texts(job.source, job.texts).study == form.study() != form.opened


def test_a_new_setting_is_an_input(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Wider(DesignRequest):
        margin: tuple[float, float] | None = setting("A new interval.", None)

    monkeypatch.setattr(commands, "find", lambda command: Wider)
    draft = Draft("design")
    draft.set("design", "margin", "-inf, 2")
    assert "A new interval." in str(screen(Form(draft)))
    job = Form(draft).job()
    assert Wider.from_texts(job.source, job.texts).margin == (-float("inf"), 2)


def test_a_plot_names_its_prior_and_rule():
    result = sw.design(sw.PairedT(sw.Cauchy(0, 0.5)), sw.Rule(looks=[20], h0=6), 0.5)
    picture = figures.image(result, "svg").decode()
    assert "Cauchy(0, 0.5)" in picture
    assert "BF01 ≥ 6" in picture


@pytest.mark.parametrize(("token", "name"), [("a" * 32, "../b.csv"), ("..", "b.csv")])
def test_uploads_stay_in_their_folder(token, name):
    with pytest.raises(sw.InputError):
        Uploads(Path("uploads")).path(token, name)
