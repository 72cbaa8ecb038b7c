"""Work from comments on a tracker with Jira's webhooks and REST API."""

import hmac
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import httpx

from pullwright import Channel, Incoming


class Jira(Channel):
    name = "jira"

    def __init__(self) -> None:
        self.secret, token = self.secrets = os.environ["JIRA_WEBHOOK_SECRET"], os.environ["JIRA_TOKEN"]
        self.allowed = os.environ["JIRA_ALLOWED_ACCOUNTS"].split(",")
        self.http = httpx.AsyncClient(base_url=os.environ["JIRA_URL"], auth=(os.environ["JIRA_USER"], token))

    def verify(self, headers: Mapping[str, str], body: bytes) -> bool:
        expected = "sha256=" + hmac.new(self.secret.encode(), body, "sha256").hexdigest()
        return bool(self.secret) and hmac.compare_digest(headers["x-hub-signature"], expected)

    def parse(self, payload: Mapping[str, Any]) -> Incoming | None:
        if payload["webhookEvent"] != "comment_created":
            return None
        issue, comment = payload["issue"], payload["comment"]
        if comment["author"]["accountId"] not in self.allowed or "(pullwright " in comment["body"]:
            return None
        return Incoming(
            id=comment["id"],
            conversation=issue["key"],
            person=comment["author"]["accountId"],
            name=comment["author"]["displayName"],
            text=comment["body"],
            title=f"{issue['key']} {issue['fields']['summary']}",
            context=issue["fields"].get("description") or "",
        )

    async def post(self, conversation: str, markdown: str, mark: str) -> None:
        body = {"body": f"{markdown}\n\n(pullwright {mark})"}
        (await self.http.post(f"/rest/api/2/issue/{quote(conversation)}/comment", json=body)).raise_for_status()

    async def has_posted(self, conversation: str, mark: str) -> bool:
        found = await self.http.get(f"/rest/api/2/issue/{quote(conversation)}/comment", params={"orderBy": "-created"})
        return any(mark in each["body"] for each in found.raise_for_status().json()["comments"])
