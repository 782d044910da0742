"""Lets Amazon's and Google's SDKs fetch their credentials in a live run, and answers for them offline.

Either way the guard and the cassette never see those requests, which hold secrets and come at random.
"""

import json
import logging
from types import ModuleType, SimpleNamespace
from typing import Any

from agentbench.intercept.keys import DUMMY_KEY
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.scope import own_traffic, state, watched


def install_botocore(credentials: ModuleType) -> None:
    def load(original: Function, resolver: Any) -> Any:
        if watched() and not state.is_live:  # The dummy variables do not cover a profile that the code names.
            return credentials.EnvProvider().load() or credentials.Credentials(DUMMY_KEY, DUMMY_KEY)
        return _fetch(original, resolver)

    wrap(credentials.CredentialResolver, "load_credentials", load)
    wrap(credentials.RefreshableCredentials, "get_frozen_credentials", _fetch)


def install_google(transport: ModuleType) -> None:
    """Hook the transport that google-auth keeps for credentials. API calls do not go through it."""
    wrap(transport.Request, "__call__", _google_request)


def install_genai(client: ModuleType) -> None:
    """Drop the SDK's warning that both of its key variables are set, if we have set them."""
    logging.getLogger("google_genai._api_client").addFilter(
        lambda record: state.is_live or not str(record.msg).startswith("Both GOOGLE_API_KEY and")
    )


def _fetch(original: Function, *args: Any, **kwargs: Any) -> Any:
    if not state.is_live:
        return original(*args, **kwargs)
    with own_traffic():
        return original(*args, **kwargs)


def _google_request(original: Function, *args: Any, **kwargs: Any) -> Any:
    if watched() and not state.is_live and "grant_type=" in str(kwargs.get("body")):
        token = json.dumps({"access_token": DUMMY_KEY, "expires_in": 3600})
        return SimpleNamespace(status=200, headers={}, data=token.encode())
    return _fetch(original, *args, **kwargs)
