"""A real LiteLLM proxy between us and the strict fake, which plays a thinking Claude."""

import json
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.conftest import KEY, require
from tests.deploy.files import free_port
from tests.fakes.model import FakeModel, shell, submit, think
from tests.fakes.models.caching import PromptCache
from tests.fakes.server import Response, Server
from tests.fakes.trial import passing
from tests.projects import NEGATE, SOLVE, git
from tests.serving import eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

PACKAGE = "litellm[proxy]==1.108.22"
FOLDER = Path(sys.prefix, "litellm")  # an environment of its own, which is kept for the next time
CLAUDE = "claude-sonnet-5-5"
GATEWAY_KEY = "sk-" + "Gatew4y" * 4
# It would fetch each of these from the internet.
BUNDLED = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")


@pytest.fixture(scope="module")
def program():
    require("uv")
    subprocess.run(["uv", "venv", "--quiet", "--allow-existing", "--python", sys.executable, FOLDER], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", FOLDER, PACKAGE], check=True)
    return FOLDER / "bin/litellm"


@pytest.fixture(scope="module")
def upstream():
    with FakeModel() as fake:
        yield fake


@pytest.fixture
def claude(upstream):
    upstream.play()
    upstream.cache = PromptCache()
    yield upstream
    refused, upstream.refused = upstream.refused, []
    assert [each.body for each in refused] == []


@pytest.fixture(scope="module")
def gateway(program, upstream, tmp_path_factory):
    """Its address. Whatever it would send to another host goes to a proxy of ours, and fails the tests."""
    folder, port = tmp_path_factory.mktemp("litellm"), free_port()
    route = {"model": f"anthropic/{CLAUDE}", "api_base": upstream.url, "api_key": KEY}
    config = {
        "model_list": [{"model_name": CLAUDE, "litellm_params": route}],
        "general_settings": {"master_key": GATEWAY_KEY},
        "litellm_settings": {"telemetry": False},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    with Server(lambda _: Response(status=403)) as elsewhere, (folder / "log").open("w") as log:
        environment = {"HOME": str(folder), "PATH": "/usr/bin:/bin", "LITELLM_MODE": "PRODUCTION"}
        environment |= {f"LITELLM_LOCAL_{each}": "True" for each in BUNDLED}
        environment |= {"HTTP_PROXY": elsewhere.url, "HTTPS_PROXY": elsewhere.url, "NO_PROXY": "127.0.0.1"}
        command = [program, "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            url = f"http://127.0.0.1:{port}"
            eventually(lambda: process.poll() is not None or _is_up(url), 600)
            assert process.poll() is None, (folder / "log").read_text()
            yield url
        finally:
            process.kill()
            process.wait()
    assert [each.target for each in elsewhere.requests] == []


@pytest.fixture(params=["openai-compatible", "anthropic"])
def route(request, environ, gateway):
    environ["PULLWRIGHT_MODEL"] = f"{request.param}:{CLAUDE}"
    if request.param == "anthropic":
        environ |= {"ANTHROPIC_BASE_URL": gateway, "ANTHROPIC_API_KEY": GATEWAY_KEY}
    else:
        environ |= {"OPENAI_BASE_URL": f"{gateway}/v1", "OPENAI_API_KEY": GATEWAY_KEY}


def test_a_fix_and_a_follow_up(route, claude, pullwright, calc, environ):
    environ["PULLWRIGHT_EFFORT"] = "high"  # Only then does LiteLLM ask for the thinking's text. The trial has none.
    claude.play(think("Look first.") + shell("cat calc.py"), think("The sign.") + shell(SOLVE), think("So.") + submit())
    fixed = pullwright.run(calc)
    assert fixed["status"] == "verified", fixed.err
    assert fixed["usage"]["cost_usd"] > 0

    claude.play(think("Another function.") + shell(NEGATE), submit("feature", "Add negate()", "It was missing."))
    followed = pullwright.follow_up(fixed, "Also add negate()")
    assert followed["status"] == "verified", followed.err
    assert "def negate" in git(calc, "show", f"{followed['branch']}:calc.py")

    last = claude.requests[-1]
    replies = [each["content"] for each in last.json["messages"] if each["role"] == "assistant"]
    thoughts = [content[0]["thinking"] for content in replies if content[0]["type"] == "thinking"]
    assert thoughts == ["Look first.", "The sign.", "So.", "Another function."]
    assert claude.cache.share > 0.7


def test_doctors_trial(route, claude, pullwright):
    claude.play(*[passing] * 4)
    done = pullwright("doctor")
    assert done.code == 0, done.out
    assert "read from the cache" in done.out
    assert "Images: it saw ours" in done.out
    assert "Context window: unknown" not in done.out


def _is_up(url):
    try:
        return httpx.get(f"{url}/health/liveliness", trust_env=False).is_success
    except httpx.TransportError:
        return False
