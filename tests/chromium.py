"""Real Chromium, driven by Playwright. A test module imports the `browser` fixture from here."""

import contextlib
import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from pullwright.agent.browsing.browser import _FLAGS
from tests.conftest import REAL_ENVIRONMENT, require

AXE = "axe-core@4.14.1"
SIZES = {"wide": {"width": 1280, "height": 800}, "narrow": {"width": 390, "height": 800}}
_FOLDER = Path(__file__).parent.parent / ".venv" / AXE
_FINDINGS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(each => ["serious", "critical"].includes(each.impact))
    .map(each => `${each.id}: ${each.nodes.slice(0, 3).map(node => node.html + node.failureSummary)}`)"""


@functools.cache
def axe_source():
    if not (script := _FOLDER / "node_modules/axe-core/axe.min.js").exists():
        require("npm")
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel", "error"]
        subprocess.run(["npm", "install", "--prefix", _FOLDER, *options, AXE], check=True, env=REAL_ENVIRONMENT)
    return script.read_text()


class Browser:
    def __init__(self, page):
        self.page, self.errors = page, []
        page.set_default_timeout(60_000)
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))

    @contextlib.contextmanager
    def refused(self, status):
        """Chromium logs each reply that is not a success, even one that a test asks for."""
        yield
        self.page.wait_for_load_state()
        self.errors[:] = [each for each in self.errors if f"status of {status}" not in each]

    def inspect(self, name):
        """No serious finding of axe, and nothing wider than the screen. `SHOTS` names a folder for pictures."""
        page, folder = self.page, os.environ.get("SHOTS")
        page.wait_for_load_state()
        page.evaluate(f"() => {{ {axe_source()} }}")
        for size, scheme in [("narrow", "light"), ("narrow", "dark"), ("wide", "dark"), ("wide", "light")]:
            page.set_viewport_size(SIZES[size])
            page.emulate_media(color_scheme=scheme)
            if folder:
                page.set_viewport_size(
                    SIZES[size] | {"height": page.evaluate("() => document.documentElement.scrollHeight")}
                )
                page.screenshot(path=Path(folder, f"{name}-{size}-{scheme}.png"), caret="initial")
                page.set_viewport_size(SIZES[size])
            if (size, scheme) in (("narrow", "dark"), ("wide", "light")):
                assert page.evaluate(_FINDINGS) == [], (name, size, scheme)
                assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth"), (name, size)
        assert self.errors == []


@pytest.fixture
def browser():
    """It can resolve no name, so it reaches only loopback. A console error fails the test."""
    require("chromium")
    flags = [*_FLAGS[:-1], "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*flags, "--no-proxy-server"]
        )
        driven = Browser(chromium.new_page(viewport=SIZES["wide"], reduced_motion="reduce"))
        yield driven
        chromium.close()
    assert driven.errors == []
