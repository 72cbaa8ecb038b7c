"""What Bedrock and Vertex AI both do differently from Anthropic's own API."""

import json
from email.message import Message

from tests.fakes.server import Request


def fault(body, version):
    """platform.claude.com/docs/en/build-with-claude/claude-on-amazon-bedrock, and claude-on-vertex-ai."""
    if body.get("anthropic_version") != version:
        return "anthropic_version: Invalid API version"
    # The model is in the path. For cache_control: UKGovernmentBEIS/inspect_ai#3851, and vercel/ai#13986.
    extra = next((name for name in ("model", "cache_control") if name in body), None)
    return extra and f"{extra}: Extra inputs are not permitted"


def as_direct(body, model, betas):
    """The request as Anthropic's own API would get it, whose rules hold here too."""
    headers = Message()
    headers["anthropic-version"] = "2023-06-01"
    if betas:
        headers["anthropic-beta"] = betas
    direct = {name: value for name, value in body.items() if name not in ("anthropic_version", "anthropic_beta")}
    return Request("POST", "/v1/messages", headers, json.dumps(direct | {"model": model, "stream": True}).encode())


def events_in(response):
    """The input is counted only in the first event (langchain_aws/chat_models/anthropic.py)."""
    events = [json.loads(line[5:]) for line in response.body.splitlines() if line.startswith("data:")]
    for event in events:
        if event["type"] == "message_delta":
            event["usage"] = {"output_tokens": event["usage"]["output_tokens"]}
    return events
