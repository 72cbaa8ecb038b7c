"""OpenAI's models on Azure, by their deployments' names, through its v1 API. It takes a key or a token from Entra."""

import importlib.util
import re
from collections.abc import Callable

from pullwright.core.errors import ModelError, UsageError
from pullwright.core.extras import how_to_install
from pullwright.core.settings import Settings
from pullwright.models.model import Model, ModelName, Provider
from pullwright.models.providers import openai
from pullwright.models.providers.cloud_values import check_values

CREDENTIALS = "AZURE_OPENAI_API_KEY, or that your Entra identity has the role Cognitive Services OpenAI User"
SCOPE = "https://cognitiveservices.azure.com/.default"


def check(name: ModelName, settings: Settings) -> None:
    check_values(name, settings, "azure_openai_endpoint", "azure_openai_api_key", "azure_client_secret")
    if not settings.azure_openai_endpoint:
        raise UsageError(f"{name} needs its resource. Set AZURE_OPENAI_ENDPOINT, as in https://acme.openai.azure.com.")
    if settings.azure_openai_api_key:
        return
    if not (importlib.util.find_spec("azure") and importlib.util.find_spec("azure.identity")):
        raise UsageError(f"{name} needs AZURE_OPENAI_API_KEY, or a package for Entra. {how_to_install('azure')}.")
    if settings.azure_client_secret and not (settings.azure_tenant_id and settings.azure_client_id):
        raise UsageError(f"{name} needs AZURE_TENANT_ID and AZURE_CLIENT_ID beside AZURE_CLIENT_SECRET.")


def build(name: ModelName, settings: Settings) -> Model:
    from pullwright.models.chats.responses import ResponsesChat

    # The portal also shows the endpoint with a path, down to a deployment's own.
    resource = re.sub(r"(?<!/)/openai(?:[/?].*)?$", "", settings.azure_openai_endpoint or "")
    chat = ResponsesChat(
        base_url=f"{resource}/openai/v1",
        api_key=settings.azure_openai_api_key or _entra(name, settings),
        include_response_headers=True,  # One of them names the deployment's model, which has a price.
        **openai.options(name, settings),
    )
    chat.profile = chat.profile or {"image_inputs": True}  # A deployment can have any name.
    return openai.finished(name, chat, settings)


def _entra(name: ModelName, settings: Settings) -> Callable[[], str]:
    """LangChain calls it in a thread before each request. It keeps a token until that is about to expire."""
    from azure.core.exceptions import ClientAuthenticationError, ServiceRequestError, ServiceResponseError
    from azure.identity import ClientSecretCredential, DefaultAzureCredential, get_bearer_token_provider

    tenant, client, host = settings.azure_tenant_id, settings.azure_client_id, settings.azure_authority_host
    credential: ClientSecretCredential | DefaultAzureCredential
    try:
        if tenant and client and settings.azure_client_secret:
            secret = settings.azure_client_secret.get_secret_value()
            # The operator's own choice of host needs no check with Microsoft's public one, which may be out of reach.
            credential = ClientSecretCredential(
                tenant, client, secret, authority=host, disable_instance_discovery=bool(host)
            )
        else:
            credential = DefaultAzureCredential(authority=host, managed_identity_client_id=client)
    except ValueError:
        raise UsageError(
            f"{name} cannot ask Entra. Check AZURE_TENANT_ID, AZURE_AUTHORITY_HOST and AZURE_TOKEN_CREDENTIALS."
        ) from None
    fetch = get_bearer_token_provider(credential, SCOPE)

    def token() -> str:
        try:
            return fetch()
        except ClientAuthenticationError as error:
            if isinstance(error.__cause__, ServiceRequestError | ServiceResponseError):
                raise ConnectionRefusedError(f"Entra is out of reach: {error}") from None  # so that it is retried
            raise ModelError(
                "Microsoft Entra gave no token; set AZURE_OPENAI_API_KEY, check AZURE_TENANT_ID, AZURE_CLIENT_ID and "
                "AZURE_CLIENT_SECRET, or run `az login`"
            ) from error

    return token


PROVIDER = Provider("azure", CREDENTIALS, check, build, aliases=("azure_openai",))
