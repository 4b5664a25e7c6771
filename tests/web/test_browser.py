"""The page in a real browser, on simulated files."""

import http.client
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import urlsplit

import numpy as np
import openpyxl
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from support import real_data

import stopwise as sw
from stopwise.cli.main import main

DESIGN, DATA = "Open a design file", "Choose data files"
EFFECT, BEHAVE = "True effect: Cohen's d", "How does my rule behave?"
ONE_SIDED = sw.Study(
    sw.TwoSampleT(alternative="greater"),
    sw.Rule(10, 40, 10, h1=6, h0=4),
    treatment="drug",
    control="none",
    effect=0.9,
)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise = np.random.default_rng(0).normal(size=(2, 40)).round(2)
    wide = pd.DataFrame({"none": noise[0], "drug": (noise[1] + 1.5).round(2)})
    wide.to_csv("wide.csv", index=False)
    long = wide.stack().rename_axis(["pair", "arm"]).rename("score").reset_index("arm")
    long.to_csv("long.csv", index=False)
    long[:24].to_csv("early.csv", index=False)
    sw.save(ONE_SIDED, "study.toml")
    return long


def same_as_command(tab):
    """Return the page's JSON, which the command that it shows must give too."""
    done = CliRunner().invoke(main, [*shlex.split(tab.command())[1:], "--json"])
    assert done.exit_code == 0, done.output
    found = json.loads(tab.download("JSON").read_text())
    assert found == json.loads(done.stdout)
    return found


def with_long_data(tab, name="long.csv"):
    tab.give(DATA, name)
    tab.type({"Outcome": "score", "Group": "arm"})


# One study, in view


def test_from_a_plan_to_a_decision(at):
    tab = at()
    tab.answer()
    page = tab.page
    for label in ("Kind of study", EFFECT, "Largest affordable n", "Power", "Threshold for H1"):
        expect(tab.box(label)).to_be_in_viewport(ratio=1)
    expect(page.locator("#sentences")).to_be_in_viewport(ratio=1)
    expect(page.locator("#plot")).to_be_in_viewport(ratio=0.3)
    tab.type({EFFECT: "0.9", "Batch size": "5", "Direction of H1": "greater"})
    planned = same_as_command(tab)
    paragraph = page.inner_text("#methods")
    tab.press("Use this rule")
    expect(page.locator("#title")).to_have_text("Design analysis")
    for label in (EFFECT, "First look", "Threshold for H0"):
        expect(tab.box(label)).to_be_in_viewport(ratio=1)
    tab.press("Copy the methods paragraph")
    assert page.evaluate("navigator.clipboard.readText()") == paragraph
    tab.type({"Treatment": "drug", "Control": "none"})
    tab.answer()
    page.reload()
    assert "the mean of drug is above" in tab.answer()
    assert "power 90%" in page.inner_text("#methods")
    saved = sw.load(tab.download("Save the design file"))
    assert (saved.rule, saved.effect) == (sw.Rule(**planned["rule"]), 0.9)

    tab.press("Monitor")
    with_long_data(tab)
    assert same_as_command(tab)["decision"] == "h1"
    page.reload()
    assert "Stop for H1" in tab.answer()
    report = tab.download("Report").read_text()
    assert "Data: long.csv" in report
    assert "simulated example" not in report

    tab.press("Plan", BEHAVE)
    tab.type({"Threshold for H1": "30"})
    tab.answer()
    assert "power 90%" not in page.inner_text("#methods")


def test_a_design_keeps_its_direction_and_departures_are_shown(at):
    tab = at("monitor")
    tab.give(DESIGN, "study.toml")
    tab.give(DATA, "wide.csv")
    assert same_as_command(tab)["decision"] == "h1"
    assert "study.toml, followed" in tab.answer()
    assert not tab.page.get_by_label("X", exact=True).count()  # no second way to order the groups
    tab.type({"Threshold for H1": "3", "Prior": "normal"})
    assert "h1 = 3, where the design has 6" in tab.answer()
    assert {"h1", "prior"} <= {one["setting"] for one in same_as_command(tab)["departures"]}
    tab.press("Close the file")
    assert "Departs" not in tab.answer()
    assert same_as_command(tab)["test"]["alternative"] == "greater"


def test_a_faulty_design_file_decides_nothing(at, tmp_path):
    (tmp_path / "typo.toml").write_text(
        (tmp_path / "study.toml").read_text().replace("h0 =", "ho =")
    )
    tab = at("monitor")
    tab.give(DESIGN, "typo.toml")
    with_long_data(tab)
    assert "Unknown key 'ho'" in tab.problem()
    tab.press("Close the file")
    assert same_as_command(tab)["decision"] is None


def test_the_example_never_touches_real_data_and_a_chosen_rule_stays(at):
    tab = at("monitor")
    assert "Stop for" in tab.answer()
    assert "an example, until you edit it" in tab.page.inner_text("#study")
    assert "<title>Monitoring (simulated example data)" in tab.download("Report").read_text()
    with_long_data(tab, "early.csv")
    assert "--n-min" not in tab.command()
    tab.type({"Is there a rule?": "yes"})
    assert "Continue" in tab.answer()
    assert "Forecast by n = 200" in tab.answer()
    assert "an example" not in tab.page.inner_text("#study")
    expect(tab.page.locator("#plot")).to_be_in_viewport(ratio=0.5)
    tab.give(DATA, "long.csv")
    assert "Stop for H1" in tab.answer()


def test_the_plot_does_not_part_remedies_from_the_sentence_that_opens_them(at):
    tab = at("audit")
    tab.type({"Threshold for H0": "3"})
    assert "Any one of these" in tab.answer()
    assert tab.page.inner_text("#more").startswith("Any one of these")


def test_nothing_unseen_takes_effect(at):
    tab = at("design")
    tab.type({"Treatment": "a", "Control": "b", "Direction of H1": "less"})
    tab.page.locator("summary", has_text="Data").first.click()
    expect(tab.page.locator("summary", has_text="Treatment: a; Control: b")).to_be_visible()
    tab.type({"Kind of study": "anova", "Number of groups": "5"})
    assert same_as_command(tab)["test"]["groups"] == 5
    tab.type({"Kind of study": "proportions"})
    assert not {"--treatment", "--groups", "--alternative"} & {*tab.command().split()}


def test_a_plan_with_a_margin_gives_up_and_another_test_does_not(at):
    tab = at("sample-size")
    tab.type({"Interval under H0": "-0.1, 0.1", EFFECT: "1", "Direction of H1": "greater"})
    tab.press("Which rule is cheapest?")
    tab.type({"Threshold for H1": "10", "Threshold for H0": "10"})
    tab.box("Give up when hopeless").check()
    planned = same_as_command(tab)
    tab.press("Use this rule")
    expect(tab.page.locator("#study")).to_contain_text("Gives up")
    saved = sw.load(tab.download("Save the design file"))
    assert (saved.rule, saved.test.null_interval) == (sw.Rule(**planned["rule"]), (-0.1, 0.1))
    tab.type({"Kind of study": "correlation"})
    assert "--give-up" not in tab.command()


def test_each_kind_of_study_asks_for_its_own_columns(at, files):
    files.assign(site=np.resize([1, 1, 2, 2], 80), age=np.arange(80) % 7).to_csv(
        "cells.csv", index=False
    )
    tab = at("monitor")
    tab.give(DATA, "cells.csv")
    tab.type({"Outcome": "score"})
    assert "or columns as the groups' names" in tab.problem()
    tab.type({"Group": "age"})
    assert "choose 2 with “Treatment” and “Control”" in tab.problem()
    tab.type({"Group": ""})
    tab.type({"Kind of study": "contrast", "Between participants": "arm=drug,none\nsite=1,2"})
    assert same_as_command(tab)["sizes"] == [20] * 4
    tab.type({"Kind of study": "anova"})
    tab.problem()
    assert "one-way ANOVA" in tab.page.inner_text("#study")
    tab.type({"Group": "arm"})
    tab.type({"Kind of study": "regression"})
    tab.problem()
    tab.type({"Predictors": "age, site", "Outcome": "score"})
    assert tab.command() == "stopwise monitor regression cells.csv --x 'age, site' --y score"


def test_data_do_not_overrule_the_design(at, files):
    sw.save(sw.Study(sw.Anova(3), sw.Rule(5, 20)), "anova.toml")
    files.assign(arm=np.resize([*"abcd"], 80)).to_csv("four.csv", index=False)
    tab = at("monitor")
    tab.give(DESIGN, "anova.toml")
    with_long_data(tab, "four.csv")
    assert "has 4 groups" in tab.problem()
    tab.press("Close the file")
    tab.type({"Number of groups": "", "Is there a rule?": "no"})
    tab.answer()
    assert sw.load(tab.download("Save the design file")).test.groups == 4


def test_every_question_follows_an_opened_file(at):
    tab = at("sample-size")
    tab.give(DESIGN, "study.toml")
    assert tab.command() == "stopwise design study.toml"
    tab.press("Which rule is cheapest?")
    rule = same_as_command(tab)["rule"]
    assert (rule["h1"], rule["h0"]) == (6, 4)
    tab.press("What fixed n do I need?")
    assert same_as_command(tab)["h1"] == 6
    tab.press("Audit", "How long does an effect look like none?")
    found = same_as_command(tab)
    assert (found["h1"], found["h0"]) == (6, 4)
    expect(tab.box("Threshold for H0")).to_have_attribute("placeholder", "4")


def test_fixed_n_for_h0_and_for_two_rates(at):
    tab = at("sample-size")
    tab.type({"Threshold for H0": "6"})
    assert "455 per group" in tab.answer()
    tab.type({"Threshold for H0": "", "Kind of study": "proportions"})
    tab.type({"Rate in control": "0.3", "Rate in treatment": "0.45"})
    assert "288 per group" in tab.answer()


def test_inputs_speak_the_forms_language(at):
    tab = at("design")
    tab.type({"First look": "300"})
    assert "“First look” (300) is above “Last look” (200)" in tab.problem()
    expect(tab.box("Last look")).to_have_attribute("aria-invalid", "true")
    tab.type({"First look": "30", EFFECT: "0,4"})
    assert "Write 0.4" in tab.problem()
    tab.type({EFFECT: "0.8", "Step": "20"})
    tab.answer()
    tab.page.locator("#main").evaluate("main => { main.scrollTop = 500; }")
    tab.press("Which rule is cheapest?")
    assert {"--effect 0.8", "--step 20"} <= {f"--{x.strip()}" for x in tab.command().split("--")}
    assert tab.page.locator("#main").evaluate("main => main.scrollTop") == 0
    tab.press(BEHAVE)
    tab.type({"Kind of study": "z", "Standard deviation": "15"})
    expect(tab.box("Smallest effect of interest")).to_have_attribute("placeholder", "3")
    tab.press("Monitor", "What does a reported statistic say?")
    expect(tab.box("n")).to_be_in_viewport(ratio=1)


def test_two_designs_are_compared_and_the_prior_is_drawn(at):
    tab = at("design")
    tab.answer()
    curve = tab.page.locator("#prior-plot polygon")
    before = curve.get_attribute("points")
    tab.press("Pin to compare")
    tab.type({"Direction of H1": "greater", "Threshold for H0": "3"})
    tab.answer()
    assert curve.get_attribute("points") != before
    tab.press("Pin to compare")
    expect(tab.page.locator("#comparison h3")).to_have_text(["Pinned A", "Pinned B"])
    expect(tab.page.locator("#comparison .differs", has_text="Stops")).to_have_count(2)
    tab.page.get_by_role("button", name="Go back to it").first.click()
    assert "--h0 6" in tab.command()


def test_every_row_is_within_reach(at):
    tab = at("design")
    tab.type({EFFECT: "0:0.99:0.01", "Last look": "40"})
    tab.answer()
    tab.page.get_by_text("All 100 rows").first.click()
    expect(tab.page.locator("#tables details[open] tbody tr")).to_have_count(100)
    assert "All 100 rows" in tab.download("Report").read_text()


def test_a_narrow_screen_keeps_the_result_and_cuts_nothing(at):
    tab = at("design")
    tab.type({"Simulated studies": "300", "Last look": "40"})
    seeded = tab.command()
    tab.page.set_viewport_size({"width": 390, "height": 800})
    expect(tab.page.locator("#plot")).to_have_js_property("naturalWidth", 576)
    assert tab.command() == seeded
    for part in ("html", "#tables .scroll"):
        assert tab.page.locator(part).first.evaluate("box => box.scrollWidth <= box.clientWidth")


def test_a_download_right_after_typing_is_of_the_new_inputs(at):
    tab = at("design")
    tab.answer()
    tab.type({"Last look": "50"})
    assert json.loads(tab.download("JSON").read_text())["looks"][-1] == 50


# Data files


def test_sheets_and_columns_carry_over_where_they_can(at, files, tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Scores")
    for row in [["A title"], [], list(files), *files.to_numpy().tolist()]:
        sheet.append(row)
    book.save("book.xlsx")
    (tmp_path / "wrong.pdf").write_bytes(b"%PDF-1.4\n\xff\xfe\x00")
    tab = at("monitor")
    with_long_data(tab, "book.xlsx")
    expected = same_as_command(tab)["log_bf10"]
    expect(tab.page.locator("#preview th")).to_have_text(["arm", "score"])
    expect(tab.box("Sheet").locator("option")).to_have_text(
        ["Automatic (Scores)", "Notes", "Scores"]
    )
    tab.type({"Sheet": "Scores"})
    tab.give(DATA, "wrong.pdf")
    assert "cannot be read" in tab.problem()
    tab.give(DATA, "long.csv")
    assert same_as_command(tab)["log_bf10"] == expected


def test_a_folder_of_trials_becomes_participants(at, tmp_path):
    rng = np.random.default_rng(2)
    (tmp_path / "trials" / "pilots").mkdir(parents=True)
    (tmp_path / "trials" / "pilots" / "p0.csv").write_text("rt\n1")
    (tmp_path / "trials" / "session.log").write_text("no data")
    for person in range(12):
        trials = {"rt": rng.normal(0.6, 0.1, 20) + [0.05, 0] * 10, "<b>same": [0, 1] * 10}
        pd.DataFrame(trials).to_csv(f"trials/p{person}.csv", index=False)
    tab = at("monitor")
    tab.type({"Kind of study": "one-sample-t"})
    tab.give("Or a folder", "trials")
    tab.type({"Outcome": "rt", "Participant": "file", "Keep only": "rt > 0.4\ncount() >= 5"})
    tab.type({"Within participants": "<b>same=0,1"})
    assert same_as_command(tab)["sizes"] == [12]
    assert "Did not read pilots, session.log" in tab.answer()
    assert "p0.csv is the first of 12 files" in tab.answer()
    assert not tab.page.locator("#main b").count()
    assert len(pd.read_csv(tab.download("Participants' scores"))) == 12


@pytest.mark.parametrize(
    ("name", "test", "inputs"),
    [
        ("datasets.xlsx", "two-sample-t", {"Sheet": "mtcars", "Outcome": "mpg", "Group": "am"}),
        ("iris.sav", "anova", {"Outcome": "Sepal.Length", "Group": "Species"}),
        ("sample.dta", "one-sample-t", {"Outcome": "mynum", "Participant": "none"}),
    ],
)
def test_published_files(at, name, test, inputs, tmp_path):
    (tmp_path / name).write_bytes(real_data(name).read_bytes())
    tab = at("monitor")
    tab.type({"Kind of study": test})
    tab.give(DATA, name)
    tab.type(inputs)
    assert np.isfinite(same_as_command(tab)["log_bf10"])


def test_the_preview_shows_value_labels(at, files):
    files.astype({"arm": "category"}).to_stata("labelled.dta", write_index=False)
    tab = at("monitor")
    tab.give(DATA, "labelled.dta")
    expect(tab.page.locator("#preview td").first).to_have_text("none")


def test_names_stay_text(at, files):
    markup = "<img src=x onerror=alert(1)> $_$ `n_max`"
    files.replace("drug", markup).to_csv(name := "R&D #1 %20 'é'.csv", index=False)
    tab = at("monitor")
    with_long_data(tab, name)
    tab.type({"Treatment": markup, "Control": "none"})
    assert same_as_command(tab)["groups"] == [markup, "none"]
    tab.press("Pin to compare")
    for part in ("#study", "#comparison", "#sentences", "#tables", "#methods", "#preview"):
        assert markup in tab.page.inner_text(part)
    assert name in tab.page.inner_text("#study")
    assert "<img src=x" not in tab.download("Report").read_text()
    tab.type({"Treatment": "drug"})  # now only the data hold the name
    assert "“Treatment” names 'drug'" in tab.problem()
    assert markup in tab.problem()


def test_several_hypotheses(at):
    tab = at("design")
    tab.type({"Kind of study": "joint", "Last look": "40", "Simulated studies": "200"})
    tab.type({"Hypotheses": "a=one-sample-t value=drug\nb=z value=none", "True effect": "a=1, b=0"})
    same_as_command(tab)
    tab.give(DESIGN, tab.download("Save the design file"))
    tab.press("Monitor")
    tab.give(DATA, "wide.csv")
    assert same_as_command(tab)["departures"] == []
    tab.press("What does a reported statistic say?")
    assert "one hypothesis at a time" in tab.problem()


def test_a_bandit_fit_is_fresh_and_a_pilot_informs_a_design(at):
    trials = pd.DataFrame(sw.bandit.simulate(games=12, tau=np.linspace(0.1, 0.5, 12), seed=1))
    trials.rename(columns={"outcome": "points"}).to_csv("choices.csv", index=False)
    tab = at("bandit recover")
    tab.type({"Perseveration": "0.5"})
    tab.press("What do the choices say?")
    tab.give(DATA, "choices.csv")
    tab.type({"Outcome": "points", "Free parameters": "tau"})
    assert tab.command() == "stopwise bandit fit choices.csv --outcome points --free tau"
    for label, found in ("Choice", "choice"), ("Group", "–"):
        expect(tab.box(label).locator("option:checked")).to_have_text(found)
    tab.press("How many people and games?")
    tab.type({"Simulated studies": "4", "People per group": "10"})
    assert "--pilot" not in tab.command()
    tab.give(DATA, "choices.csv")
    tab.type({"Outcome column": "points"})
    assert "--pilot ./choices.csv" in tab.command()
    tab.give(DESIGN, tab.download("Save the design file"))
    tab.press("What do the choices say?")
    assert tab.command().startswith("stopwise bandit fit study.toml choices.csv")


# Jobs


def start_long_job(tab, server):
    """Start a simulation that takes minutes, and wait until it has worker processes of its own."""
    tab.type({"Seed": "not yet", "Skewness": "1", "Simulated studies": "100000000"})
    tab.problem()
    tab.type({"Seed": "1"})
    expect(tab.page.locator("#status progress")).to_be_visible()
    deadline = time.monotonic() + 60
    while os.cpu_count() > 1 and not pool_of(server):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def pool_of(server):
    found = []
    for child in psutil.Process(server.pid).children(recursive=True):
        try:
            found += [child] * ("LokyProcess" in " ".join(child.cmdline()))
        except psutil.Error:
            continue
    return found


def assert_gone(processes):
    deadline = time.monotonic() + 20
    while alive := [one for one in processes if is_running(one)]:
        assert time.monotonic() < deadline, alive
        time.sleep(0.1)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_abandoning_a_job_harms_no_other(at, server):
    first, second = at("design"), at("design")
    start_long_job(first, server)
    abandoned = pool_of(server)
    start_long_job(second, server)
    first.page.set_viewport_size({"width": 500, "height": 800})
    first.page.wait_for_timeout(300)
    assert all(map(is_running, abandoned))  # a narrower window restarts nothing
    first.press("Audit", "Do the guarantees hold in simulation?")
    assert "stopwise calibrate" in first.command()
    assert_gone(abandoned)
    assert second.page.get_attribute("#result", "aria-busy") == "true"
    second.type({"Simulated studies": "200"})
    assert "--studies 200" in second.command()


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_closing_the_terminal_leaves_nothing_behind(serving, open_tab, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("t")
    with serving(temporary) as server:
        tab = open_tab(server, "monitor")
        tab.give(DATA, "early.csv")
        tab.page.once("dialog", lambda question: question.accept())
        tab.press("New study")
        tab.answer()
        assert not list(temporary.rglob("early.csv"))
        tab.press("Monitor")
        with_long_data(tab)
        tab.press("Plan", BEHAVE)
        start_long_job(tab, server)
        assert list(temporary.rglob("long.csv"))
        children = psutil.Process(server.pid).children(recursive=True)
        server.send_signal(signal.SIGHUP)
        assert server.communicate(timeout=30) == ("", "")
        assert_gone(children)
    assert not list(temporary.iterdir())
    assert "stopwise has stopped" in tab.page.inner_text("#problem")


# The server


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "{address}"}, 101),
        ({"Origin": "http://elsewhere.test"}, 403),
        ({"Origin": "http://elsewhere.test", "Host": "elsewhere.test"}, 400),
    ],
)
def test_only_the_page_itself_may_connect(server, headers, status):
    handshake = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    } | {key: value.format(address=server.address) for key, value in headers.items()}
    with closing(http.client.HTTPConnection(urlsplit(server.address).netloc)) as connection:
        connection.request("GET", "/visit", headers=handshake)
        assert connection.getresponse().status == status


@pytest.mark.parametrize(("origin", "status"), [("{}", 400), ("http://elsewhere.test", 403)])
def test_only_expected_files_are_taken_and_no_site_may_frame_the_page(server, origin, status):
    with closing(http.client.HTTPConnection(urlsplit(server.address).netloc)) as connection:
        headers = {"Origin": origin.format(server.address)}
        connection.request("PUT", f"/uploads/{'a' * 32}/data.csv", b"1", headers)
        reply = connection.getresponse()
        assert (reply.status, reply.getheader("X-Frame-Options")) == (status, "DENY")


def test_a_taken_port_is_explained(server):
    port = str(urlsplit(server.address).port)
    command = [sys.executable, "-m", "stopwise", "serve", "--port", port]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert result.stderr.endswith("already in use. Choose another --port.\n")
