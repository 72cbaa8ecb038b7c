"""The clouds that sell models. Their clients read only the environment, so `.env` reaches them through here.

Other tools set these variables too, so no value is refused here. A provider checks its own when it is chosen.
"""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, SecretStr

from pullwright.core.record import Config
from pullwright.core.settings.values import Named

_Address = Annotated[str, AfterValidator(lambda url: url.rstrip("/"))]


class CloudSettings(Config):
    """Models from a cloud"""

    aws_region: Annotated[str | None, Named("AWS_REGION", "AWS_DEFAULT_REGION")] = None
    """For [`bedrock:`](models.md#bedrock) models. By default the profile's. A model's ARN outweighs both."""
    aws_bearer_token_bedrock: SecretStr | None = None
    """A Bedrock API key. It outweighs all other AWS credentials."""
    aws_access_key_id: SecretStr | None = None
    """Without it, AWS's usual chain is asked: a profile, single sign-on, or the machine's role."""
    aws_secret_access_key: SecretStr | None = None
    """That key's secret."""
    aws_session_token: SecretStr | None = None
    """For a temporary key."""
    aws_profile: str | None = None
    """A profile in `~/.aws`."""
    bedrock_base_url: Annotated[
        _Address | None, Named("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL")
    ] = None
    """A private endpoint or a gateway."""
    google_cloud_project: Annotated[str | None, Named("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID")] = None
    """For [`vertex:`](models.md#vertex-ai) models. By default the project in the credentials' file."""
    google_cloud_location: Annotated[str, Named("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION")] = "global"
    """Their region."""
    google_application_credentials: Path | None = None
    """A file of credentials. Without it, Google's usual chain is asked: `gcloud`'s login, or the machine's account."""
    vertex_base_url: Annotated[_Address | None, Named("GOOGLE_VERTEX_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL")] = None
    """A private endpoint or a gateway."""
    azure_openai_endpoint: _Address | None = None
    """For [`azure:`](models.md#azure-openai) models, as in `https://acme.openai.azure.com`."""
    azure_openai_api_key: Annotated[SecretStr | None, Named("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN")] = None
    """The resource's key, or a ready token. Without one, Microsoft Entra is asked."""
    azure_tenant_id: str | None = None
    """A service principal's tenant."""
    azure_client_id: str | None = None
    """A service principal, or a managed identity."""
    azure_client_secret: SecretStr | None = None
    """Without it, Azure's usual chain is asked: a workload or managed identity, or `az login`."""
    azure_authority_host: str | None = None
    """Another host for Entra."""
    openrouter_api_key: SecretStr | None = None
    """For [`openrouter:`](models.md#openrouter) models."""
    openrouter_base_url: _Address = "https://openrouter.ai/api/v1"
    """Another server for them."""
