"""Requests for the fakes' rules, written by hand."""

import json
from email.message import Message

from tests.fakes.server import Request

SCHEMA = {"type": "object", "properties": {}}


def request(path, body):
    return Request("POST", path, Message(), json.dumps(body).encode())


def to_claude(*turns, **more):
    """The turns are the user's and Claude's by turns."""
    messages = [{"role": ("user", "assistant")[at % 2], "content": each} for at, each in enumerate(turns)]
    return request("/v1/messages", {"model": "claude-sonnet-5-5", "max_tokens": 99, "messages": messages} | more)


def to_gpt(*items, **more):
    body = {"model": "gpt-6.2-sol", "store": False, "include": ["reasoning.encrypted_content"]}
    return request("/v1/responses", body | {"input": [{"role": "user", "content": "Go"}, *items]} | more)


def to_gemini(*turns, model="gemini-3.1-pro-preview", **more):
    """Each turn is a list of parts."""
    contents = [{"role": ("user", "model")[at % 2], "parts": each} for at, each in enumerate(turns)]
    return request(f"/v1beta/models/{model}:generateContent", {"contents": contents} | more)


def use(call="a"):
    return {"type": "tool_use", "id": call, "name": "ls", "input": {}}


def result(call="a", **more):
    return {"type": "tool_result", "tool_use_id": call, "content": "Done."} | more


def text(words="Go", **more):
    return {"type": "text", "text": words} | more
