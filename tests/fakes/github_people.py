"""People on GitHub: the web flow, user tokens whose refresh works once, organizations and what each may reach.

A test module gets it as its `github` fixture with `from tests.fakes.github_people import github`, and signs in with
`service.log_in(github, "ada")`. In `acme`: grace (a configured admin), ada (writes) and reader (reads).
"""

import base64
import hashlib
import re
import threading
import uuid
from urllib.parse import parse_qsl, urlencode

import httpx
import pytest

from tests.fakes.github import TOKEN, _error, conforming
from tests.fakes.github_talk import REPO, FakeGitHubTalk, user
from tests.fakes.server import Response

CLIENT_ID, CLIENT_SECRET = "Iv23liClientId", "the-apps-client-secret"


class FakeGitHubPeople(FakeGitHubTalk):
    def __init__(self, root):
        super().__init__(root)
        self.members = {"grace": "active", "ada": "active", "reader": "active", "invited": "pending"}
        self.elsewhere = {}  # (login, repository): permission. `permissions` is for acme/calc.
        self.emails = {}  # login: {address: whether it is verified}
        self.numbers = {}  # login: id, where it is not the usual one
        self.at_the_keyboard = "ada"  # whom /login/oauth/authorize signs in
        self.lifetime, self.refreshes = 28800, 0
        self.user_tokens, self.issued = {}, []
        self._codes, self._refresh_tokens, self._granting = {}, {}, threading.Lock()

    def consent(self, redirect, login):
        """Where GitHub sends this person's browser back to."""
        assert redirect.headers["location"].startswith(f"{self.url}/login/oauth/authorize?"), redirect.text
        self.at_the_keyboard = login
        return httpx.get(redirect.headers["location"], trust_env=False).headers["location"]

    def expire(self, login, *, for_good=False):
        for tokens in (self.user_tokens, self._refresh_tokens)[: 1 + for_good]:
            for token in [token for token, holder in tokens.items() if login in holder]:
                del tokens[token]

    def _answer(self, request):
        route = f"{request.method} {request.path.removeprefix('/api/v3')}"
        if route == "GET /login/oauth/authorize":
            query, code = dict(parse_qsl(request.target.partition("?")[2])), uuid.uuid4().hex
            assert (query["client_id"], query["code_challenge_method"]) == (CLIENT_ID, "S256")
            self._codes[code] = (self.at_the_keyboard, query["redirect_uri"], query["code_challenge"])
            back = f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"
            return Response(status=302, headers={"location": back})
        if route == "POST /login/oauth/access_token":
            assert request.headers["accept"] == "application/json"
            with self._granting:
                return Response(self._grant(dict(parse_qsl(request.body.decode()))))
        if holder := self.user_tokens.get(request.headers.get("authorization", "").removeprefix("Bearer ")):
            return self._as_person(holder[0], route, request)
        if route.endswith("/conversions"):
            app = super()._answer(request).body | {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
            return Response(conforming("AppManifestsCodeConversionsPostResponse201", app), 201)
        return super()._answer(request)

    def _grant(self, form):
        if (form["client_id"], form["client_secret"]) != (CLIENT_ID, CLIENT_SECRET):
            return {"error": "incorrect_client_credentials"}
        if form.get("grant_type") == "refresh_token":
            self.refreshes += 1
            if not (holder := self._refresh_tokens.pop(form["refresh_token"], None)):
                return {"error": "bad_refresh_token"}
            login, _ = holder[0], self.user_tokens.pop(holder[1], None)
        else:
            login, *expected = self._codes.pop(form["code"], [None])
            challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            if expected != [form["redirect_uri"], challenge.decode().rstrip("=")]:
                return {"error": "bad_verification_code"}
        token, refresh = f"ghu_{uuid.uuid4().hex}", f"ghr_{uuid.uuid4().hex}"
        self.user_tokens[token], self._refresh_tokens[refresh] = (login,), (login, token)
        self.issued += [token, refresh]
        return {"access_token": token, "expires_in": self.lifetime, "refresh_token": refresh, "token_type": "bearer"}

    def _level(self, login, name):
        return self.permissions.get(login) if name.lower() == REPO else self.elsewhere.get((login, name.lower()))

    def _as_person(self, login, route, request):
        if route == "GET /user":
            number = self.numbers.get(login, user(login)["id"])
            return Response(conforming("PrivateUser", {"login": login, "id": number, "name": login.title()}))
        if route == "GET /user/emails":
            addresses = self.emails.get(login, {}).items()
            return Response([conforming("Email", {"email": a, "verified": v, "primary": False}) for a, v in addresses])
        if route == "GET /user/memberships/orgs/acme" and login in self.members:
            return Response(conforming("OrgMembership", {"state": self.members[login]}))
        found = re.fullmatch(r"(\w+) /repos/([^/]+/[^/]+)(.*)", route)
        if not (found and (level := self._level(login, found[2]))):
            return _error(404, "Not Found")
        if (rest := f"{found[1]} {found[3]}".strip()) == "GET":
            rights = {"pull": True, "push": level != "read", "admin": level == "admin"}
            return Response(conforming("FullRepository", {"full_name": found[2], "permissions": rights}))
        assert rest == "POST /pulls", "a person's token is for nothing else"
        if level == "read":
            return _error(403, "Resource not accessible by integration")
        if (response := self._repository(rest, found[2], request)).status == 201:
            response.body["user"] = user(login)
        return response

    def _repository(self, route, name, request):
        if (found := re.fullmatch(r"GET /collaborators/(.+)/permission", route)) and name.lower() != REPO:
            level = self._level(found[1], name) or "none"
            return Response(conforming("RepositoryCollaboratorPermission", {"permission": level}))
        return super()._repository(route, name, request)


@pytest.fixture
def github(environ, tmp_path):
    with FakeGitHubPeople(tmp_path / "github") as fake:
        environ |= {"GITHUB_SERVER_URL": fake.url, "GITHUB_TOKEN": TOKEN}
        environ |= {"GITHUB_APP_CLIENT_ID": CLIENT_ID, "GITHUB_APP_CLIENT_SECRET": CLIENT_SECRET}
        environ |= {"ALLOWED_GITHUB_ORGS": "acme", "CONFIGURED_ADMINS": "grace"}
        yield fake
