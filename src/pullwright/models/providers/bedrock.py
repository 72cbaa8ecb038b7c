"""Claude on Amazon Bedrock, through Anthropic's client for it and AWS's chain of credentials."""

from __future__ import annotations

import importlib.util
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pullwright.core.errors import ModelError, UsageError
from pullwright.core.extras import how_to_install
from pullwright.core.settings import Settings
from pullwright.models.model import Model, ModelName, Provider
from pullwright.models.parameters import check_effort
from pullwright.models.providers.cloud_values import check_values

if TYPE_CHECKING:
    from anthropic import APIRequest, AsyncAPIResponse, AsyncCallNext

CREDENTIALS = "AWS_BEARER_TOKEN_BEDROCK or your AWS credentials, and that they may invoke this model"
_KEYS = ("aws_bearer_token_bedrock", "aws_access_key_id", "aws_secret_access_key", "aws_session_token")
_ARN = re.compile(r"arn:aws[\w-]*:bedrock:(?P<region>[\w-]+):\d*:[\w-]+/\S+")
_CLAUDE = re.compile(r"anthropic\.(?P<name>claude-[\w.-]+?)(?:-v\d+(?::\w+)*)?$")


def check(name: ModelName, settings: Settings) -> None:
    check_values(name, settings, "bedrock_base_url", *_KEYS)
    if not importlib.util.find_spec("boto3"):
        raise UsageError(f"{name} needs another package. {how_to_install('bedrock')}.")
    if not (_CLAUDE.search(name.model) or _ARN.fullmatch(name.model)):
        raise UsageError(
            f"{name} is not Bedrock's id or ARN of a Claude model, such as global.anthropic.claude-sonnet-5-5."
        )
    if not settings.aws_bearer_token_bedrock and bool(settings.aws_access_key_id) != bool(
        settings.aws_secret_access_key
    ):
        raise UsageError(f"{name} needs both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither.")
    check_effort(name, settings.effort, ("low", "medium", "high", "xhigh", "max"))
    _region(name, settings)


def build(name: ModelName, settings: Settings) -> Model:
    from anthropic import AsyncAnthropicBedrock

    from pullwright.models.providers.resold_claude import Resold, resold

    client = AsyncAnthropicBedrock(
        aws_region=_region(name, settings),
        base_url=settings.bedrock_base_url,
        timeout=settings.model_timeout,
        max_retries=0,
        middleware=[Resold(name.model, "bedrock-2023-05-31"), _explaining_credentials],
        **_credentials(settings),
    )
    plain = replace(name, model=found["name"]) if (found := _CLAUDE.search(name.model)) else name
    return resold(name, plain, client, settings)


def _region(name: ModelName, settings: Settings) -> str:
    region = arn["region"] if (arn := _ARN.fullmatch(name.model)) else settings.aws_region
    if not region or (settings.aws_profile and not settings.aws_bearer_token_bedrock):
        profiles = _region_of_profile(name, settings.aws_profile)
        region = region or profiles
    if not region or not re.fullmatch(r"[a-z]+(?:-[a-z]+)+-\d+", region):
        raise UsageError(f"{name} needs a region. Set AWS_REGION, as in us-east-1.")
    return region


def _region_of_profile(name: ModelName, profile: str | None) -> str | None:
    import boto3
    from botocore.exceptions import BotoCoreError

    try:
        region: str | None = boto3.Session(profile_name=profile).region_name
    except BotoCoreError:
        raise UsageError(f"{name} cannot read its AWS profile. Check AWS_PROFILE and ~/.aws/config.") from None
    return region


def _credentials(settings: Settings) -> dict[str, Any]:
    if settings.aws_bearer_token_bedrock:
        return {"api_key": settings.aws_bearer_token_bedrock.get_secret_value()}
    keys = {
        "aws_access_key": settings.aws_access_key_id,
        "aws_secret_key": settings.aws_secret_access_key,
        "aws_session_token": settings.aws_access_key_id and settings.aws_session_token,
    }
    return {"aws_profile": settings.aws_profile} | {each: key.get_secret_value() for each, key in keys.items() if key}


async def _explaining_credentials(request: APIRequest, call_next: AsyncCallNext) -> AsyncAPIResponse[Any]:
    """The chain is asked when a request is signed. If it finds nothing, the client raises a bare RuntimeError."""
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        return await call_next(request)
    except (BotoCoreError, ClientError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "credentials" not in str(error).lower():
            raise
        raise ModelError(
            "AWS gave no credentials; set AWS_BEARER_TOKEN_BEDROCK, AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or renew your login with `aws sso login`"
        ) from error


PROVIDER = Provider("bedrock", CREDENTIALS, check, build)
