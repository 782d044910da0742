"""Amazon Bedrock's address, and the signature that its requests need."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from agentbench.wire import ModelError, Request
from agentbench.wire.encodings import AWS_EXTRA

BEDROCK_URL = "https://bedrock-runtime.{region}.amazonaws.com"
URL_VARIABLES = ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL")
TOKEN_VARIABLE = "AWS_BEARER_TOKEN_BEDROCK"
DEFAULT_REGION = "us-east-1"

_REGION = r"[a-z]{2,4}(?:-[a-z]+)+-\d+"
_KEY_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_SIGNATURE_HEADERS = ("authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256")
_SET_UP = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or AWS_BEARER_TOKEN_BEDROCK."


def region_of(headers: Mapping[str, str], env: Mapping[str, str]) -> str:
    """Return the region that a request is signed for, or else the one that is configured."""
    if signed := re.search(rf"Credential=[^/]*/\d+/({_REGION})/", headers.get("authorization", "")):
        return signed[1]
    return env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or _profile_region(env) or DEFAULT_REGION


def _profile_region(env: Mapping[str, str]) -> str | None:
    with suppress(ImportError):
        from botocore.exceptions import BotoCoreError

        with suppress(BotoCoreError):
            return _session(env.get("AWS_PROFILE")).get_config_variable("region")  # type: ignore[no-any-return]
    return None


@cache  # A session keeps its credentials, and renews them when they expire.
def _session(profile: str | None) -> Any:
    from botocore.session import Session

    return Session(profile=profile or None)


def sign(request: Request, content: bytes, env: Mapping[str, str]) -> Request:
    """Replace a request's credentials by those of `env`, or by those that botocore finds."""
    headers = {name: value for name, value in request.headers.items() if name not in _SIGNATURE_HEADERS}
    if token := env.get(TOKEN_VARIABLE):
        return replace(request, headers=headers | {"authorization": f"Bearer {token}"})
    try:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
    except ImportError:
        raise ModelError("Signing a request to Bedrock needs botocore.", 401, hint=AWS_EXTRA) from None
    in_host = re.match(rf"https://[^/]*\.({_REGION})\.", request.url)
    region = in_host[1] if in_host else region_of(request.headers, env)
    signed = AWSRequest(request.method, request.url, data=content)
    SigV4Auth(_credentials(env), "bedrock", region).add_auth(signed)
    return replace(request, headers=headers | {name.lower(): value for name, value in signed.headers.items()})


def _credentials(env: Mapping[str, str]) -> Any:
    from botocore.credentials import Credentials
    from botocore.exceptions import BotoCoreError, ClientError

    if env.get(_KEY_VARIABLES[0]):
        return Credentials(*(env.get(name, "") for name in _KEY_VARIABLES))
    try:
        if found := _session(env.get("AWS_PROFILE")).get_credentials():
            return found.get_frozen_credentials()
    except (BotoCoreError, ClientError) as error:
        raise ModelError(f"The credentials for Bedrock cannot be used: {error}", 401, hint=_SET_UP) from None
    raise ModelError("No credentials for Bedrock were found.", 401, hint=_SET_UP)
