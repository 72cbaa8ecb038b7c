"""GitHub's web flow, by which a person lets us act as them."""

import time
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from pullwright.core.access.identity import Identity
from pullwright.core.access.people import Account, Grant, Permission
from pullwright.core.errors import ForgeError, UsageError, unless_refused
from pullwright.forges.github.api import GitHubApi
from pullwright.forges.github.settings import GitHubSettings
from pullwright.forges.login import CALLBACK, Login
from pullwright.network.causes import why

SCOPES = "repo read:org user:email"  # for an OAuth app. A GitHub App has its own permissions instead.
_SPENT = ("bad_verification_code", "bad_refresh_token")
_FIXES = {
    "incorrect_client_credentials": "Check GITHUB_APP_CLIENT_ID and GITHUB_APP_CLIENT_SECRET.",
    "redirect_uri_mismatch": f"The App's callback URL must be DASHBOARD_BASE_URL with {CALLBACK}.",
    "unverified_user_email": "Verify your primary email address on GitHub.",
}


class GitHubLogin(Login):
    needs = "GITHUB_APP_CLIENT_ID and GITHUB_APP_CLIENT_SECRET"

    def __init__(self, settings: GitHubSettings, api: GitHubApi) -> None:
        self._api, self._url = api, f"{settings.github_server_url}/login/oauth"
        self._client_id, self._secret = settings.github_app_client_id, settings.github_app_client_secret
        self.configured = bool(self._client_id and self._secret)

    def authorize_url(self, callback: str, state: str, challenge: str) -> str:
        query = {"client_id": self._client_id, "redirect_uri": callback, "state": state, "scope": SCOPES}
        query |= {"code_challenge": challenge, "code_challenge_method": "S256"}
        return f"{self._url}/authorize?{urlencode(query)}"

    async def exchange(self, **proof: str) -> Grant | None:
        """githubkit's own exchange cannot send the verifier of PKCE."""
        client = {"client_id": self._client_id, "client_secret": self._secret and self._secret.get_secret_value()}
        try:
            async with httpx.AsyncClient(timeout=30, headers={"accept": "application/json"}) as http:
                response = await http.post(f"{self._url}/access_token", data=client | proof)
            answer = dict(response.json())
        except (httpx.HTTPError, ValueError, TypeError) as error:
            raise ForgeError(f"GitHub gave no usable answer about the sign-in ({why(error)}). Try again.") from None
        if token := answer.get("access_token"):
            expires = time.time() + float(answer["expires_in"]) if answer.get("expires_in") else None
            return Grant(token=token, refresh=answer.get("refresh_token") or "", expires=expires)
        if (problem := answer.get("error")) in _SPENT:  # Errors come with status 200.
            return None
        if problem in _FIXES:
            raise UsageError(f"GitHub refused the sign-in. {_FIXES[problem]}")
        raise ForgeError(f"GitHub answered {response.status_code} about the sign-in, and gave no token. Try again.")

    async def login_of(self, token: str) -> str:
        return str((await self._api.call_as(token, "GET", "/user"))["login"].lower())

    async def account(self, token: str) -> Account:
        user = await self._api.call_as(token, "GET", "/user")
        addresses = await self._unless_hidden(token, "/user/emails?per_page=100") or []
        verified = [each for each in sorted(addresses, key=lambda each: not each["primary"]) if each["verified"]]
        return Account(
            id=Identity.of("github", user["login"].lower()),
            number=user["id"],
            author=self._api.person(user),
            emails=tuple(each["email"].lower() for each in verified if each["email"].isascii()),
        )

    async def is_member(self, token: str, organization: str) -> bool:
        membership = await self._unless_hidden(token, f"/user/memberships/orgs/{quote(organization, safe='')}")
        return bool(membership and membership.get("state") == "active")

    async def permission(self, token: str, name: str) -> tuple[Permission, int | None]:
        if not (found := await self._unless_hidden(token, f"/repos/{name}")):
            return "none", None
        return "write" if found.get("permissions", {}).get("push") else "read", found.get("id")

    async def _unless_hidden(self, token: str, path: str) -> Any:
        """None for what GitHub hides or forbids. An outage or a rate limit is still an error."""
        with unless_refused(403, 404, 451):
            return await self._api.call_as(token, "GET", path)
        return None
