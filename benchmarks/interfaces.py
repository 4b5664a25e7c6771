"""Whole commands beside the import that they cannot avoid, and the page in a real browser."""

import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from harness import STOPWISE, process, python

from stopwise import catalog

BASELINE = "× importing scipy.special"


def cases(bench):
    _commands(bench)
    with opened_page() as page:
        _page(bench, page) if page else bench.record("The page", None, "")


def _commands(bench):
    t, effect = bench.rng.uniform(1, 3), bench.rng.uniform(0.3, 0.7)
    design = f"design two-sample-t --n-min 10 --n-max 300 --step 10 --effect 0,0.2,{effect:.2f}"
    with tempfile.TemporaryDirectory() as folder:
        for work, line, target in [
            ("`stopwise bf`", f"bf two-sample-t --t {t:.2f} --n 40", 2),
            ("`stopwise design`, 30 looks and 3 effects", design, 2),
            ("The same with `--plot`", f"{design} --force --plot {Path(folder, 'a.png')}", None),
            (
                "The same with `--report`",
                f"{design} --force --report {Path(folder, 'a.html')}",
                None,
            ),
        ]:
            baseline, _ = python("import scipy.special", repeats=7)
            took, _ = process(STOPWISE, *line.split(), repeats=7)
            bench.record(
                f"{work}, whole process", took / baseline, BASELINE, at_most=target, took=took
            )


@contextmanager
def opened_page():
    """Yield the page in Chromium, on a server of its own, or None without Chromium."""
    if not (chromium := shutil.which("chromium")):
        yield None
        return
    from playwright.sync_api import sync_playwright

    command = [STOPWISE, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=chromium).new_page()
                page.goto(server.stdout.readline().split()[3])
                _wait(page)
                yield page
        finally:
            server.terminate()


def _page(bench, page):
    def record(work, times, target):
        for part, took in zip(("numbers", "plot"), zip(*times, strict=True), strict=True):
            median = statistics.median(took)
            work_done = f"The page, from a keystroke to the {part}: {work}"
            bench.record(work_done, median, "s", at_most=target, took=median)

    effects = bench.rng.uniform(0.35, 0.65, 5).round(3)
    record("a plan", [_redraw(page, "effect", effect) for effect in effects], 2)
    page.get_by_text("How does my rule behave?").click()
    for name, step in [("two-sample-t", 1), *((name, 10) for name in catalog.TESTS)]:
        page.select_option("#input-test", name)
        _redraw(page, "step", step)
        sizes = bench.rng.choice(range(205, 235), 3, replace=False)
        times = [_redraw(page, "n_max", n_max) for n_max in sizes]
        record(f"{name}, about {200 // step} looks", times, 0.5)


def _redraw(page, setting, value):
    """Type `value`, and return the seconds until the numbers and until the plot are new."""
    start = time.perf_counter()
    page.fill(f"#input-{setting}", str(value))
    return [moment - start for moment in _wait(page)]


def _wait(page):
    """Return when the numbers arrive and when the plot does. Each frame is checked."""
    moments = []
    for ready in ("result.ariaBusy === 'false'", "!plot.className && !plot.hidden"):
        page.evaluate(
            f"async () => {{ while (!({ready})) await new Promise(requestAnimationFrame) }}"
        )
        moments.append(time.perf_counter())
    return moments
