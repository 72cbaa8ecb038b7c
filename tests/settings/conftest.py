import html

from tests.fakes.github_people import github as github
from tests.servers.conftest import datadog as datadog
from tests.servers.conftest import langsmith as langsmith
from tests.servers.conftest import tool_server as tool_server


def save(browser, path="", /, **fields):
    answer = browser.post(f"/settings{path}", data=fields)
    assert answer.status_code == 303, answer.text
    return answer.headers["location"]


def refused(browser, path="", status=400, /, **fields):
    answer = browser.post(f"/settings{path}", data=fields)
    assert answer.status_code == status, answer.text
    return html.unescape(answer.text)


def shown(browser, path):
    return html.unescape(browser.get(path).raise_for_status().text)


def start(browser, task="What does add() do?", **more):
    return browser.post("/api/v1/threads", json={"task": task, **more}).raise_for_status().json()["thread"]
