"""The one-time link, GitHub's web flow, tokens, and what a member may reach."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from pullwright.cli.configuration import load_settings
from pullwright.web.site import is_our_host, on_site
from tests.fakes.github_people import CLIENT_SECRET
from tests.fakes.model import say
from tests.fakes.server import Response
from tests.serving import API_TOKEN, eventually

BEGIN = "/dashboard/api/auth/login"


def browser_of(service, **headers):
    return httpx.Client(base_url=service.http.base_url, headers=headers, trust_env=False, timeout=30)


def here(url):
    return httpx.URL(url).raw_path.decode()


def stored(environ):
    return b"".join(path.read_bytes() for path in Path(environ["PULLWRIGHT_HOME"]).glob("pullwright.*"))


def make_token(browser):
    made = browser.post("/settings/tokens", data={"name": "<b>CI</b>", "days": "30"})
    assert "<b>CI" not in made.text
    return {"authorization": "Bearer " + re.search(r"pwtoken_\w+", made.text)[0]}


def revoke_token(browser, owner):
    listed = owner.get("/settings/tokens").text
    assert "pwtoken_" not in listed
    return browser.post("/settings/tokens/revoke", data={"id": re.search(r'name="id" value="(\w+)"', listed)[1]})


@pytest.mark.parametrize(
    "target", ["//other.example", "/\\other.example", "https://other.example", "/\t/other.example", "/a\r\nb: c", ""]
)
def test_a_redirect_stays_on_the_site(target):
    assert (on_site(target), on_site("/threads/1?tab=diff")) == ("/", "/threads/1?tab=diff")


def test_which_hosts_are_ours(environ):
    settings = load_settings(environ | {"DASHBOARD_BASE_URL": "https://Agent.example.com/"})
    ours = ["agent.example.com", "AGENT.example.com:443", "localhost:8000", "[::1]:8000", "192.0.2.7:8000"]
    foreign = ["", "other.example", "agent.example.com.other.example", "localhost@other.example", "localhost:1/x"]
    assert [each for each in ours + foreign if is_our_host(each, settings, "192.0.2.7")] == ours


def test_one_person_needs_no_set_up(service, environ, calc, pullwright):
    link = service.start().login_link
    assert service.http.get("/settings/tokens?a=b").headers["location"] == "/login?next=%2Fsettings%2Ftokens%3Fa%3Db"
    assert service.http.get(link, headers={"host": "other.example"}).status_code == 400
    operator = service.log_in()
    assert "pullwright login" in service.http.get(link).text and not service.http.cookies
    assert operator.post("/api/v1/threads", json={"task": "x", "repo": str(calc)}).status_code == 201

    # What is not sent by a browser works behind any proxy.
    proxied = browser_of(service, host="agent.example.com")
    assert [proxied.get(each).status_code for each in ("/health", "/openapi.json", "/api/v1/threads")] == [
        200,
        200,
        401,
    ]
    assert proxied.post("/webhooks/github", content="{}").status_code == 401
    token = make_token(operator)
    for bearer in (token, {"authorization": f"Bearer {API_TOKEN}"}):
        assert len(proxied.get("/api/v1/threads", headers=bearer).json()) == 1
        assert service.http.post("/settings/tokens", headers=bearer, data={"name": "more"}).status_code == 401
    session = operator.cookies["pullwright_session"]
    assert service.http.get("/api/v1/threads", headers={"authorization": f"Bearer {session}"}).status_code == 401
    assert not any(each.encode() in stored(environ) for each in (session, token["authorization"][7:], link[-48:]))
    refused = operator.post("/settings/tokens", data={"name": "Kept", "days": "soon"})
    assert (refused.status_code, 'value="Kept"' in refused.text) == (400, True)
    assert revoke_token(operator, operator).status_code == 303
    assert proxied.get("/api/v1/threads", headers=token).status_code == 401

    csrf = operator.headers.pop("x-csrf-token")
    assert operator.post("/logout", data={"csrf": "é"}).status_code == 403
    assert operator.post("/logout", content="x", headers={"content-type": "multipart/form-data"}).status_code == 400
    assert operator.post("/logout", data={"csrf": csrf}).status_code == 303
    assert service.http.get("/api/v1/threads", headers={"cookie": f"pullwright_session={session}"}).status_code == 401

    again = pullwright("login", "--port", service.port).out.strip()
    with ThreadPoolExecutor(4) as pool:
        tries = pool.map(lambda _: browser_of(service).get(again).status_code, range(4))
    assert sorted(tries) == [303, 403, 403, 403]


def test_who_gets_in_through_github(service, github, environ):
    service.start(DASHBOARD_BASE_URL="https://agent.example.com", CONFIGURED_ADMINS="boss@example.com")
    assert "/login/once" not in service.log and f"https://agent.example.com{BEGIN}" in service.http.get("/login").text

    def begin(login, target="/"):
        begun = browser_of(service).get(BEGIN, params={"next": target})
        back = github.consent(begun, login)
        assert back.startswith("https://agent.example.com/dashboard/api/auth/callback?")
        return here(back), {"host": "agent.example.com", "cookie": begun.headers["set-cookie"].partition(";")[0]}

    def finish(back, headers):
        response = browser_of(service).get(back, headers=headers)
        cookies = [each for each in response.headers.get_list("set-cookie") if "_session=" in each]
        assert bool(cookies) == (response.status_code == 303)
        return response, cookies and cookies[0]

    (back, headers), (_, others) = begin("ada", "/threads/1?tab=diff"), begin("reader")
    for wrong in [(back, {}), (back, others), (back.partition("&state")[0], headers), (back + "é", headers)]:
        assert finish(*wrong)[0].status_code == 400
    assert finish(re.sub(r"code=\w+", "error=access_denied", back), headers)[0].status_code == 403
    response, cookie = finish(back, headers)
    assert response.headers["location"] == "/threads/1?tab=diff"
    assert cookie.startswith("__Host-") and {"HttpOnly", "SameSite=lax", "Secure", "Path=/"} < set(cookie.split("; "))
    assert "has been used" in finish(back, headers)[0].text
    assert finish(*begin("ada", "//other.example"))[0].headers["location"] == "/"

    github.emails = {
        "boss": {"b@example.com": True, "Boss@example.com": True},
        "pretender": {"boss@example.com": False},
    }
    for outsider in ("stranger", "invited", "pretender"):
        assert "ALLOWED_GITHUB_ORGS" in finish(*begin(outsider))[0].text

    def status(cookie):
        return service.http.get("/settings/mappings", headers={"cookie": cookie.partition(";")[0]}).status_code

    assert (status(cookie), status(finish(*begin("boss"))[1])) == (403, 200)
    github.numbers["ada"] = 7  # Someone else has taken the login.
    assert (status(finish(*begin("ada"))[1]), status(cookie)) == (403, 303)
    assert not any(each.encode() in stored(environ) + service.log.encode() for each in [*github.issued, CLIENT_SECRET])

    service.end()
    service.start(ALLOWED_GITHUB_ORGS="", CONFIGURED_ADMINS="")
    assert "Nobody may sign in" in finish(*begin("ada"))[0].text and "Nobody may sign in" in service.log


def test_a_member_has_what_github_gives_them_and_no_more(service, model, github, hosted, calc):
    github.host(calc, "acme/vault")
    model.play(*[say("It adds.")] * 4)
    service.start(PULLWRIGHT_ACCESS_SECONDS="0", PULLWRIGHT_DEFAULT_REPO=str(calc))
    ada, reader, grace = (service.log_in(github, each) for each in ("ada", "reader", "grace"))

    def start(person, repo, key="k"):
        return person.post("/api/v1/threads", json={"task": "x", "repo": repo}, headers={"idempotency-key": key})

    hidden = service.api("POST", "/threads", {"task": "x", "repo": "acme/vault"}, **{"idempotency-key": "k"}).json()
    local = service.begin(calc)
    elsewhere = [
        None,
        str(calc),
        "../calc",
        "~",
        f"file://{calc}",
        f"{github.url}/acme/calc",
        "git@localhost:acme/calc",
    ]
    schedule = {"task": "x", "cron": "0 0 1 1 *"}
    for repo in elsewhere:
        assert start(grace, repo).status_code == 400
        assert grace.post("/api/v1/schedules", json={**schedule, "repo": repo}).status_code == 400
    assert start(ada, "acme/vault").text == start(ada, "acme/absent").text.replace("absent", "vault")
    assert (start(ada, "acme/vault").status_code, start(reader, "acme/calc").status_code) == (403, 403)
    thread = start(ada, "acme/calc").json()["thread"]
    assert thread == start(ada, "acme/calc").json()["thread"] != hidden["thread"]
    assert [each["thread"] for each in reader.get("/api/v1/threads").json()] == [thread]
    assert grace.get(f"/api/v1/threads/{local}").status_code == 404
    service.settle()

    schedule["repo"] = "acme/calc"
    assert ada.post("/api/v1/schedules", json={**schedule, "owner": "github:grace"}).status_code == 403
    graces = grace.post("/api/v1/schedules", json=schedule).json()
    assert (graces["owner"], ada.post(f"/api/v1/schedules/{graces['id']}/run").status_code) == ("github:grace", 403)

    # All find the token dead at once, and its refresh token works once.
    token = make_token(ada)
    assert revoke_token(reader, ada).status_code == 404
    github.expire("ada")
    service.http.headers.update(token)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: service.http.get("/api/v1/threads").status_code, range(8))) == {200}
    assert github.refreshes == 1

    github.intercept = lambda request, proceed: Response(status=503) if "/repos/" in request.path else proceed()
    assert ada.get(f"/api/v1/threads/{thread}").status_code == 502
    github.intercept = lambda request, proceed: proceed()

    events = f"/api/v1/threads/{thread}/events?follow=true"
    with reader.stream("GET", events) as losing, service.http.stream("GET", events) as revoked:
        streams = [each.iter_lines() for each in (losing, revoked)]
        for stream in streams:
            assert "event: run_finished" in stream
        del github.permissions["reader"]
        assert revoke_token(ada, ada).status_code == 303
        assert ada.post(f"/api/v1/threads/{thread}/messages", json={"text": "said-later"}).status_code == 202
        assert not any("said-later" in line for stream in streams for line in stream)
    assert reader.get("/api/v1/threads").json() == []

    del github.members["reader"]
    assert reader.get("/api/v1/threads").status_code == 403
    assert grace.post("/settings/mappings/revoke", data={"person": "github:ada"}).status_code == 303
    github.expire("grace", for_good=True)
    assert [each.get("/api/v1/threads").status_code for each in (ada, grace)] == [401, 401]

    del github.permissions["grace"]
    service.sql("UPDATE schedules SET due = 1, data = json_set(data, '$.due', '2020-01-01T00:00:00Z')")
    paused = eventually(lambda: service.api("GET", f"/schedules/{graces['id']}").json()["paused_because"])
    assert "may no longer write" in paused
