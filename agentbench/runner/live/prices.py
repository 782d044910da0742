"""Prices a reply by the list that genai-prices keeps. Importing that is slow, so only live runs do."""

from contextlib import suppress
from typing import Any

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import Provider

from agentbench.wire import Reply
from agentbench.wire.records import RawUsage

_LISTED_AS = {"gemini": "google", "bedrock": "aws"}
_unlisted: set[tuple[str | None, str, str]] = set()  # looking for one means reading the whole list


def listed_cost(provider: str | None, model_id: str | None, url: str, reply: Reply) -> float | None:
    """Return the dollars that a reply from this address costs, or None if that is not known.

    `provider` and `model_id` are those that the user named, if any.
    """
    if reply.usage and reply.usage.has_unlisted_fees:
        return None
    # Only Bedrock speaks Converse, whoever made the model.
    is_converse = reply.usage and reply.usage.provider == "aws"
    named = "aws" if is_converse else _LISTED_AS.get(provider or "", provider)
    for name in filter(None, (reply.model, model_id)):
        if (named, url, name) not in _unlisted:
            try:
                return _cost(_provider(named, url, name), name, reply)
            except LookupError:
                _unlisted.add((named, url, name))
            except ValueError:  # the counts contradict each other
                pass
    return None


def _provider(named: str | None, url: str, name: str) -> Provider:
    """Find who bills: by the address, or else by the provider that the user named, or by the model's name."""
    with suppress(LookupError):
        return get_snapshot().find_provider(None, None, url)
    return get_snapshot().find_provider(name.lower(), named, None)


def _cost(provider: Provider, name: str, reply: Reply) -> float:
    raw = reply.usage or RawUsage({}, provider.id)
    context = {key: value for key in ("service_tier", "speed") if isinstance(value := raw.body.get(key), str)}
    if raw.rounds:
        usages = [(body.get("model") or name, _units(provider, raw, body)) for body in raw.rounds]
    else:
        totals = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
        usages = [(name, _units(provider, raw, raw.body) | totals | raw.fees)]
    prices = (
        genai_prices.calc_price(
            genai_prices.Usage(**units), used, provider_id=provider.id, price_context=context
        )
        for used, units in usages
    )
    return float(sum(price.total_price for price in prices))


def _units(provider: Provider, raw: RawUsage, body: dict[str, Any]) -> dict[str, Any]:
    """Read a usage as its format defines it, and then for the fields that this provider has added."""
    units: dict[str, Any] = {}
    readers = [get_snapshot().find_provider(None, raw.provider, None)]
    for reader in readers if raw.flavor == "default" else [*readers, provider]:
        with suppress(ValueError):
            units |= vars(reader.extract_usage(body, api_flavor=raw.flavor)[1])
    return units
