"""What takes a real browser or a real terminal."""

import html
import json
import re

import httpx
import pytest

from pullwright.cli.configuration import load_settings
from tests.chromium import browser as browser
from tests.fakes.github_people import CLIENT_ID, CLIENT_SECRET
from tests.fakes.slack import BOT
from tests.serving import eventually

pytestmark = pytest.mark.slow


def test_from_a_link_in_slack_to_logging_out(service, github, slack, browser):
    origin, page = f"http://127.0.0.1:{service.start().port}", browser.page
    service.end()
    service.start(DASHBOARD_BASE_URL=origin).send(slack.event(slack.say(f"{BOT} link")))
    github.at_the_keyboard = "grace"
    page.goto(re.search(r"<(http.*?)\|", eventually(lambda: slack.at_top("UADA"))[0]["blocks"][0]["text"]["text"])[1])
    browser.inspect("login")
    page.get_by_role("link", name="Sign in with GitHub").click()
    page.get_by_text("Are both of these you?").wait_for()
    browser.inspect("link")
    page.get_by_role("button", name="Link them").click()
    page.get_by_role("button", name="Unlink slack:UADA").wait_for()
    browser.inspect("accounts")
    assert page.evaluate("document.cookie") == ""

    page.get_by_role("link", name="API tokens").click()
    page.get_by_label("Name", exact=True).fill("Nightly job")
    page.get_by_role("button", name="Make a token").click()
    token = {"authorization": f"Bearer {page.locator('pre').inner_text()}"}
    browser.inspect("tokens")
    assert service.http.get("/api/v1/threads", headers=token).status_code == 200

    page.get_by_role("link", name="User mappings").click()
    page.get_by_label("Slack or Linear account").fill("linear:2e6eea91-1e2c-43a4-9486-acea0603004e")
    page.get_by_label("GitHub user").fill("ada")
    page.get_by_role("button", name="Map", exact=True).click()
    page.get_by_role("cell", name="An admin").wait_for()
    browser.inspect("mappings")
    with browser.refused(404):
        page.goto(f"{origin}/link?code=spent")
    browser.inspect("refusal")

    page.get_by_role("button", name="Account:").click()
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("**/login")


def test_setup_makes_an_app_that_people_can_sign_in_with(pullwright, github, environ):
    del environ["GITHUB_APP_CLIENT_ID"], environ["GITHUB_APP_CLIENT_SECRET"]
    process = pullwright.start("setup", "github", "--url", "https://agent.example.com/", "--org", "acme")
    address = next(found[0] for line in process.stdout if (found := re.search(r"http://127\S+", line)))
    with httpx.Client(trust_env=False) as client:
        action, value = map(html.unescape, re.findall(r'(?:action|value)="(.*?)"', client.get(address).text))
        manifest = json.loads(value)
        client.get(manifest["redirect_url"], params={"code": "the-code", "state": action.partition("?state=")[2]})
    assert manifest["callback_urls"] == ["https://agent.example.com/dashboard/api/auth/callback"]
    assert {"members": "read", "emails": "read"}.items() < manifest["default_permissions"].items()
    assert CLIENT_SECRET not in pullwright.wait(process).out
    settings = load_settings(environ)
    assert (settings.github_app_client_id, settings.dashboard_origin) == (CLIENT_ID, "https://agent.example.com")
    assert CLIENT_SECRET in settings.secret_values()
