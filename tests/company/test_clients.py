"""Each vendor's real client, behind a proxy that opens TLS, at a name that only the proxy knows."""

import json
import os
import subprocess

import pytest

from pullwright.agent.caller import Caller
from pullwright.agent.meter import Meter
from pullwright.core.errors import ModelError
from pullwright.core.threads.events import unheard
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.models.catalog import build_model, choose_models
from pullwright.network.way_out import way_out
from pullwright.sandboxes.toolchains.machine import find_toolchains
from tests.fakes import tool_server
from tests.fakes.model import say
from tests.fakes.server import Response, Server
from tests.fakes.slack import APP_TOKEN
from tests.fakes.trial import passing
from tests.providers.conftest import provide
from tests.serving import eventually

socks = pytest.mark.parametrize("proxy", ["socks5h"], indirect=True)
MODELS = {
    "anthropic:claude-sonnet-5-5": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "openai:gpt-6.2-sol": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "google:gemini-3.1-pro-preview": ("GOOGLE_BASE_URL", "GOOGLE_API_KEY"),
    "bedrock:eu.anthropic.claude-sonnet-5-5": ("ANTHROPIC_BEDROCK_BASE_URL", "AWS_BEARER_TOKEN_BEDROCK"),
    "azure:production": ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
    "openrouter:anthropic/claude-sonnet-5.5": ("OPENROUTER_BASE_URL", "OPENROUTER_API_KEY"),
}


def doctor(pullwright, **variables):
    """In a process of its own, since some libraries read the environment only once."""
    return pullwright.wait(pullwright.start("doctor", **variables)).out


@pytest.mark.slow
@socks
@pytest.mark.parametrize("name", MODELS)
async def test_a_models_client(start, proxy, name):
    address, key = MODELS[name]
    with Server(lambda _: Response({"error": {"message": "No."}}, 401)) as vendor:
        url = proxy.name(f"{name.partition(':')[0]}.corp.test", vendor.url)
        settings = start(PULLWRIGHT_MODEL=name, AWS_REGION="eu-west-1", **{address: url, key: "made-up-key"})
        model = build_model(choose_models(settings)[0], settings, {})
        with pytest.raises(ModelError, match="the key was refused"):
            await Caller([model], Meter(settings, (), None, unheard), 1, unheard).chat("Be brief.", "Hello.")


@pytest.mark.slow
@socks
@pytest.mark.parametrize("kind", ["daytona", "e2b", "langsmith", "runloop"])
def test_a_cloud_sandboxs_client(pullwright, proxy, environ, tmp_path, kind):
    with provide(kind, environ, tmp_path) as provider:
        url = provider.fake.url
        environ |= {name: each.replace(url, proxy.name("cloud.corp.test", url)) for name, each in environ.items()}
        assert f"ok    sandbox  {kind} is ready" in doctor(pullwright)
    assert "cloud.corp.test" in proxy.asked


@pytest.mark.slow
@socks
def test_the_service_hears_slack_and_sends_traces(service, proxy, slack, model, hosted):
    opened = slack._apps_connections_open
    slack._apps_connections_open = lambda: {"url": proxy.name("socket.corp.test", opened()["url"], "wss")}
    model.play(say("It subtracts."))
    with Server(lambda _: Response({})) as traces:
        service.start(
            SLACK_APP_TOKEN=APP_TOKEN,
            SLACK_API_URL=proxy.name("slack.corp.test", f"{slack.url}/api/"),
            OTEL_EXPORTER_OTLP_ENDPOINT=proxy.name("otel.corp.test", traces.url),
            OTEL_BSP_SCHEDULE_DELAY="50",
            LANGSMITH_TRACING="true",
            LANGSMITH_API_KEY="made-up-key",
            LANGSMITH_ENDPOINT=proxy.name("langsmith.corp.test", traces.url),
            PULLWRIGHT_DEFAULT_REPO="acme/calc",
        )
        asked = slack.say("What does add() do?", channel="DADA")
        envelope = {"type": "events_api", "envelope_id": "one", "payload": slack.envelope(asked)}
        slack.sockets.get(timeout=30).send(json.dumps(envelope))
        eventually(lambda: "It subtracts." in str(slack.ours(asked)))
        eventually(
            lambda: {each.headers["host"] for each in traces.requests} == {"otel.corp.test", "langsmith.corp.test"}
        )


@pytest.fixture
def behind(environ, proxy, model, github, slack, linear):
    for name in ("ANTHROPIC_BASE_URL", "GITHUB_SERVER_URL", "SLACK_API_URL", "LINEAR_API_URL"):
        environ[name] = proxy.name(f"{name.partition('_')[0].lower()}.corp.test", environ[name])
    with tool_server.ToolServer() as tools:
        # The server refuses a request for another name than its own.
        url = proxy.name("tools.corp.test", tools.url)
        environ["PULLWRIGHT_MCP_SERVERS"] = json.dumps(
            {"tracker": {"url": url, "headers": {"Host": tools.url.split("/")[2]}}}
        )
        yield


def lines_of(said):
    return {line[6:15].strip(): line for line in said.splitlines()}


@pytest.mark.slow
def test_doctor_reaches_everything_and_names_the_proxy_and_the_authority(pullwright, proxy, model, behind):
    model.otherwise = passing
    said = doctor(pullwright)
    assert f"https:// goes through http://{proxy.place} (HTTPS_PROXY, with a login)" in said
    assert f"{proxy.certificate}: 1 certificate (NODE_EXTRA_CA_CERTS)" in said
    assert "pr0xy" not in said
    assert [lines_of(said)[name][:2] for name in ("model", "GitHub", "Slack", "Linear", "tools")] == ["ok"] * 5


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["login", "authority"])
def test_each_client_names_the_cause(pullwright, proxy, behind, fault):
    variables, cause = {
        "login": ({"HTTPS_PROXY": proxy.place}, "proxy in HTTPS_PROXY requires authentication (407)"),
        "authority": ({"NODE_EXTRA_CA_CERTS": ""}, "certificate is not trusted; set SSL_CERT_FILE"),
    }[fault]
    lines = lines_of(said := doctor(pullwright, **variables))
    assert [name for name in ("model", "GitHub", "Slack", "Linear", "tools") if cause not in lines[name]] == [], said


@pytest.mark.slow
def test_a_tool_servers_command_and_an_installer_get_the_way_out(start, proxy):
    settings = start()
    url = "https://downloads.corp.test"
    with Server(lambda _: Response("A toolchain")) as downloads:
        proxy.name("downloads.corp.test", downloads.url)
        for variables in (way_out(settings).variables(), find_toolchains(ECOSYSTEMS, os.environ).host_environment):
            assert subprocess.run(["curl", "-sS", url], env=variables, capture_output=True).stdout == b"A toolchain"
