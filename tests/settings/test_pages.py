"""Each page in Chromium."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from pullwright.app import open_app
from pullwright.cli.configuration import load_settings
from tests.chromium import browser as browser
from tests.fakes.model import shell, submit
from tests.projects import SOLVE
from tests.settings.conftest import shown, start
from tests.settings.history import add_run, add_thread


async def add_history(environ, host):
    dice = random.Random(1)
    async with open_app(load_settings(environ), environ) as app:
        for _ in range(150):
            name = dice.choice(["acme/calc"] * 5 + ["acme/billing"] * 3 + ["acme/hidden"])
            who = dice.choice(["github:ada"] * 6 + ["github:grace"] * 4 + ["slack:U024BE7LH"])
            status = dice.choice(["verified"] * 7 + ["unverified", "failed", "answered"])
            pull = dice.choice(["merged"] * 5 + ["closed", "open"]) if "verified" in status else None
            cost = None if who.startswith("slack") else dice.uniform(0.2, 2)
            thread, days = await add_thread(app.services.store, name, host), int(dice.triangular(0, 30, 2))
            await add_run(app.services.store, thread, who, status, cost, days, pull, dice.uniform(3, 25))


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_every_page(browser, service, model, github, hosted, environ):
    github.permissions["grace"], github.elsewhere["grace", "acme/billing"] = "admin", "write"
    github.at_the_keyboard, page = "grace", browser.page
    page.goto(f"{service.start().http.base_url}/dashboard/api/auth/login?next=/insight")
    browser.inspect("insight-empty")

    def visit(link):
        page.get_by_role("navigation", name="Settings").get_by_role("link", name=link).click()

    def send(button, fields, outcome="Saved."):
        for label, text in fields.items():
            page.get_by_label(label, exact=True).fill(text)
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.get_by_text(outcome)).to_be_visible()

    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Effort").select_option("high")
    send("Save", {"Own instructions": "Keep changes small."})
    page.get_by_label("Provider").select_option("openai")
    send("Store the key", {"Key": "sk-" + "k" * 30}, "Remove the OpenAI key")
    browser.inspect("settings-own")

    visit("Defaults")
    expect(page.get_by_label("Challenge")).to_be_disabled()
    with browser.refused(400):
        send("Save", {"Model": "sonnet", "Repair rounds": "3"}, "Nothing was saved")
    expect(page.get_by_label("Repair rounds")).to_have_value("3")
    browser.inspect("settings-defaults")
    send("Save", {"Model": "anthropic:claude-sonnet-5-5"})
    for link, button, fields in [
        (
            "Repositories",
            "Save",
            {"Default repository": "acme/calc", "Enabled repositories": "acme/calc\nacme/billing"},
        ),
        ("Routing", "Save", {"Slack channels": "#dev=acme/calc\n#payments=acme/billing"}),
        ("Budgets", "Save", {"For the team, a day": "250"}),
        ("Review styles", "Save", {"Repository": "acme/calc", "Style": "Ask for a test of each edge. " * 10}),
        ("Schedules", "Add the schedule", {"Task": "Update <b>dependencies</b>", "When": "30 9 1 1 *"}),
        (
            "Credentials",
            "Store for Datadog",
            {"DD_API_KEY": "the-datadog-api-key", "DD_APP_KEY": "the-datadog-app-key"},
        ),
    ]:
        visit(link)
        send(button, fields)
        browser.inspect(f"settings-{link.split()[-1].lower()}")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove for Datadog").click()
    expect(page.get_by_text("Not set")).to_have_count(2)
    visit("Audit log")
    browser.inspect("settings-audit")

    ada = service.log_in(github, "ada")
    model.play(shell(SOLVE), submit())
    assert service.result(start(ada))["status"] == "verified"
    assert all(words in shown(ada, "/insight") for words in ("1 of 1", "0 ended, 1 open", "median of 1"))
    assert ada.get("/insight?period=ever").status_code == ada.get("/insight?person=%00").status_code == 400

    with ThreadPoolExecutor() as pool:  # Playwright holds this thread's event loop.
        pool.submit(asyncio.run, add_history(environ, host := github.url.removeprefix("http://"))).result()
    assert "No run that you can see" in shown(ada, f"/insight?repository={host}/acme/billing")
    page.get_by_role("link", name="Insight").click()
    browser.inspect("insight")
    assert "acme/hidden" not in page.content()
    page.get_by_role("link", name="acme/billing").click()
    page.get_by_role("link", name="Week").click()
    page.get_by_text("Table of dates").click()
    expect(page.get_by_role("region", name="Table of dates").get_by_role("row")).to_have_count(8)
    expect(page.get_by_role("region", name="By repository").get_by_role("row")).to_have_count(2)
    browser.inspect("insight-filtered")
