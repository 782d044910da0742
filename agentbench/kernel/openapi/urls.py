"""Takes URLs apart, and fills in the environment variables that the user wrote."""

import re
from urllib.parse import quote, unquote_plus, urlsplit

from agentbench.kernel.variables import VARIABLE, expand

Query = dict[str, str]  # Each name has its `name=value` as it was written, since a signature must not change.

_IN_QUERY_VALUE = re.compile(r"[?&][^&=]*=[^&]*$")
_PORTS = {"http": 80, "https": 443}


def expand_url(url: str) -> str:
    """Fill in each `${VARIABLE}`, and escape those that stand in a value of the query."""

    def value(found: re.Match[str]) -> str:
        text = expand(found[0]).strip()
        return quote(text, safe="%") if _IN_QUERY_VALUE.search(url, 0, found.start()) else text

    return VARIABLE.sub(value, url)


def split_query(url: str) -> tuple[str, Query]:
    rest, _, text = url.partition("#")[0].partition("?")
    query: Query = {}
    for pair in filter(None, text.split("&")):
        name = unquote_plus(pair.partition("=")[0])
        query[name] = f"{query[name]}&{pair}" if name in query else pair
    return rest, query


def origin(url: str) -> tuple[str, str, int] | None:
    """Return the URL's origin, or None if it is not a whole HTTP URL."""
    try:
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname and "{" not in parts.hostname:
            return parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme]
    except ValueError:
        pass
    return None


def public_url(url: str) -> str:
    """Return the URL without the parts that may hold a credential."""
    return re.sub(r"(?<=//)[^/]*@", "", split_query(url)[0])
