import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import matplotlib.font_manager  # noqa: F401 (builds the font cache, which the server would announce)
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 90_000
expect.set_options(timeout=PATIENCE)


@contextmanager
def _serving(temporary):
    with subprocess.Popen(
        [sys.executable, "-m", "stopwise", "serve", "--port", "0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(temporary)},
    ) as server:
        try:
            greeting = server.stdout.readline()
            assert greeting, server.stderr.read()
            server.address = greeting.split()[3]
            yield server
        finally:
            server.kill()


@pytest.fixture(scope="session")
def serving():
    """Runs `stopwise serve` with a temporary folder of its own."""
    return _serving


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One server for all tests, which Ctrl-C must end with nothing to complain of."""
    with _serving(tmp_path_factory.mktemp("t")) as server:
        yield server
        server.send_signal(signal.SIGINT)
        assert server.communicate(timeout=30) == ("", "")
        assert server.returncode == 0


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH; on Debian: apt-get install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


class Tab:
    """A page as a visitor uses it: by the words on its inputs and buttons."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def box(self, label):
        found = self.page.locator("#form").get_by_label(label, exact=True)
        found.evaluate("box => { (box.closest('details') ?? {}).open = true; }")
        return found

    def type(self, texts):
        for label, text in texts.items():
            box = self.box(label)
            if box.evaluate("box => box.tagName") == "SELECT":
                box.select_option(text)
            else:
                box.fill(text)

    def press(self, *labels):
        for label in labels:
            self.page.get_by_role("button", name=label, exact=True).click()

    def give(self, label, *paths):
        """Choose files, and wait until the page has answered."""
        self.page.get_by_label(label).set_input_files(paths)
        self._settled()

    def _settled(self):
        self.page.wait_for_selector("#result[aria-busy=false]", state="attached")
        return self.page.locator("#problem")

    def answer(self):
        """Wait for the answer to the inputs as they are, and return all of its text."""
        problem = self._settled()
        assert not problem.is_visible(), problem.inner_text()
        return " ".join(self.page.inner_text("#main").split())

    def problem(self):
        problem = self._settled()
        assert problem.is_visible() and not self.page.is_visible("#result")
        return problem.inner_text()

    def command(self):
        self.answer()
        return self.page.inner_text("#command")

    def download(self, label):
        with self.page.expect_download() as caught:
            self.press(label)
        path = self.folder / caught.value.suggested_filename
        caught.value.save_as(path)
        return path


@pytest.fixture
def open_tab(browser, tmp_path):
    """Opens tabs, which must log no error and ask nothing of another host."""
    context = browser.new_context(
        viewport={"width": 1280, "height": 800}, permissions=["clipboard-read", "clipboard-write"]
    )
    context.set_default_timeout(PATIENCE)
    faults = []

    def open_tab(server, command=None):
        page = context.new_page()
        own = (server.address, "data:", "blob:")
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        if command:  # spares the plan that the page opens on
            page.add_init_script(f'sessionStorage.draft ??= \'{{"command": "{command}"}}\'')
        page.goto(server.address)
        page.wait_for_selector("#form .field")
        return Tab(page, tmp_path)

    yield open_tab
    context.close()
    assert not faults


@pytest.fixture
def at(open_tab, server):
    """Opens a tab of the shared server at a command."""
    return lambda command=None: open_tab(server, command)
