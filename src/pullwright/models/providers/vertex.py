"""Claude and Gemini on Google's Vertex AI, each through its maker's client."""

import json
import re
from dataclasses import replace

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.models.model import Model, ModelName, Provider
from pullwright.models.parameters import check_effort
from pullwright.models.providers import google
from pullwright.models.providers.cloud_values import check_values

CREDENTIALS = "your Google credentials, GOOGLE_CLOUD_PROJECT, and that the project has this model enabled"
_EFFORTS = {"claude": ("low", "medium", "high", "xhigh", "max"), "gemini": ("minimal", "low", "medium", "high")}


def check(name: ModelName, settings: Settings) -> None:
    check_values(name, settings, "vertex_base_url")
    if not name.model.startswith(("claude-", "gemini-")):
        raise UsageError(f"{name} is neither Claude nor Gemini. Name one, as in vertex:claude-sonnet-5-5.")
    if not re.fullmatch(r"[a-z][a-z0-9-]*", settings.google_cloud_location):
        raise UsageError(f"{name} needs a region. Set GOOGLE_CLOUD_LOCATION, as in global or europe-west1.")
    check_effort(name, settings.effort, _EFFORTS[name.model.partition("-")[0]])
    _project(name, settings)


def build(name: ModelName, settings: Settings) -> Model:
    from pullwright.models.providers.vertex_credentials import ChainedCredentials

    credentials = ChainedCredentials(settings.google_application_credentials)
    project, location = _project(name, settings), settings.google_cloud_location
    server = settings.vertex_base_url and settings.vertex_base_url.removesuffix("/v1")
    if name.model.startswith("gemini-"):
        from pullwright.models.chats.gemini import GeminiChat

        connection = {"project": project, "location": location, "credentials": credentials, "base_url": server}
        return google.finished(
            name, GeminiChat(vertexai=True, **connection, **google.options(name, settings)), settings
        )

    from anthropic import AsyncAnthropicVertex

    from pullwright.models.providers.resold_claude import Resold, resold

    client = AsyncAnthropicVertex(
        project_id=project,
        region=location,
        credentials=credentials,
        base_url=server and f"{server}/v1",
        timeout=settings.model_timeout,
        max_retries=0,
        middleware=[Resold(name.model, "vertex-2023-10-16")],
    )
    plain = replace(name, model=name.model.removesuffix("@default").replace("@", "-"))
    return resold(name, plain, client, settings)


def _project(name: ModelName, settings: Settings) -> str:
    in_file = None
    if file := settings.google_application_credentials:
        try:
            in_file = json.loads(file.expanduser().read_bytes()).get("project_id")
        except (OSError, ValueError, AttributeError):
            raise UsageError(  # Without the value, which may be the file's contents.
                f"{name} cannot read its credentials. Check GOOGLE_APPLICATION_CREDENTIALS: it names a JSON file."
            ) from None
    if not (project := settings.google_cloud_project or in_file):
        raise UsageError(f"{name} needs a project. Set GOOGLE_CLOUD_PROJECT.")
    return str(project)


PROVIDER = Provider("vertex", CREDENTIALS, check, build, aliases=("google_vertexai", "vertex_ai"))
