import contextlib
import json
from pathlib import Path

import pytest

from tests.fakes.langsmith import FakeLangSmith
from tests.fakes.tool_server import ToolServer

DD_KEYS = {"DD_API_KEY": "the-datadog-api-key", "DD_APPLICATION_KEY": "the-datadog-application-key"}


@pytest.fixture
def tool_server():
    with contextlib.ExitStack() as stack:
        yield lambda *tools, **options: stack.enter_context(ToolServer(*tools, **options))


@pytest.fixture
def datadog(environ, tool_server):
    server = tool_server({"search_logs": {"type": "object"}, "whoami": {"type": "object"}}, demands=DD_KEYS)
    environ["DATADOG_MCP_URL"] = server.url
    return server


@pytest.fixture
def langsmith(environ):
    with FakeLangSmith() as fake:
        environ["LANGSMITH_ENDPOINT_PROD"] = fake.url
        yield fake


def named(**servers):
    return {"PULLWRIGHT_MCP_SERVERS": json.dumps(servers)}


def offered(model, index=-1):
    names = {tool["name"] for tool in model.requests[index].json["tools"]}
    return {name for name in names if name.startswith(("mcp__", "datadog_", "langsmith_", "analyze"))}


def leaks(environ, model, *secrets):
    """Where these are found: in a file under the home, or in what the model was sent."""
    places = {path: path.read_bytes() for path in Path(environ["PULLWRIGHT_HOME"]).rglob("*") if path.is_file()}
    places["model"] = b"".join(request.body for request in model.requests)
    return [place for place, content in places.items() if any(each.encode() in content for each in secrets)]
