"""Which sandbox runs the commands, and what it may use and reach."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from pullwright.core.access import Registry, repository_patterns
from pullwright.core.record import Config
from pullwright.core.settings.values import Key, Named, Url, Words, tables


def _reference(name: str) -> str:
    if not re.fullmatch(r"\w[\w.:/@-]*", name, re.ASCII):
        raise ValueError("write it as a name with no spaces, as in team/image:1.0")
    return name


Reference = Annotated[str, AfterValidator(_reference)]


class Image(Config):
    """What a sandbox is made from. A provider that has templates prefers the template."""

    image: Reference | None = None  # a container image
    template: Reference | None = None  # the provider's own name for one that it holds


def _by_repository(images: dict[str, Image]) -> dict[str, Image]:
    return dict(zip(repository_patterns(tuple(images)), images.values(), strict=True))


class SandboxSettings(Config):
    sandbox_type: str = "bubblewrap"
    command_timeout: int = Field(default=300, gt=0)
    setup_timeout: int = Field(default=1800, gt=0)
    sandbox_memory_mb: int = Field(default=4096, ge=128)
    sandbox_processes: int = Field(default=1024, ge=16)
    sandbox_mounts: Words = ()
    egress_allow: Words = ()
    egress_mode: Literal["public", "listed"] = "public"
    registries: Annotated[dict[str, Registry], BeforeValidator(tables), Field(default_factory=dict)]
    read_repos: Annotated[Words, AfterValidator(repository_patterns)] = ()

    sandbox_image: Annotated[Reference | None, Named("PULLWRIGHT_SANDBOX_IMAGE", "DEFAULT_SANDBOX_TEMPLATE_IMAGE")] = (
        None
    )
    sandbox_template: Annotated[
        Reference | None, Named("PULLWRIGHT_SANDBOX_TEMPLATE", "DEFAULT_SANDBOX_TEMPLATE_NAME")
    ] = None
    sandbox_repos: Annotated[
        dict[str, Image], BeforeValidator(tables), AfterValidator(_by_repository), Field(default_factory=dict)
    ]

    daytona_api_key: Annotated[Key | None, Named("DAYTONA_API_KEY")] = None
    daytona_api_url: Annotated[Url | None, Named("DAYTONA_API_URL")] = None
    e2b_api_key: Annotated[Key | None, Named("E2B_API_KEY")] = None
    e2b_api_url: Annotated[Url | None, Named("E2B_API_URL")] = None
    e2b_sandbox_url: Annotated[Url | None, Named("E2B_SANDBOX_URL")] = None
    langsmith_api_key: Annotated[Key | None, Named("LANGSMITH_API_KEY_PROD", "LANGSMITH_API_KEY")] = None
    langsmith_endpoint: Annotated[Url | None, Named("LANGSMITH_ENDPOINT")] = None
    modal_token_id: Annotated[Key | None, Named("MODAL_TOKEN_ID")] = None
    modal_token_secret: Annotated[Key | None, Named("MODAL_TOKEN_SECRET")] = None
    runloop_api_key: Annotated[Key | None, Named("RUNLOOP_API_KEY")] = None
    runloop_base_url: Annotated[Url | None, Named("RUNLOOP_BASE_URL")] = None

    def image_for(self, key: str) -> Image:
        """For a repository's key, host/owner/name. A folder on this machine has the team's."""
        name = "" if key.startswith("/") else key.casefold().partition("/")[2]
        own = self.sandbox_repos.get(name) or self.sandbox_repos.get(f"{name.partition('/')[0]}/*")
        return own or Image(image=self.sandbox_image, template=self.sandbox_template)
