"""Prices a reply by the project's own `price`. A replay does so too, so this needs no price list."""

from typing import Any

from agentbench.config import Price
from agentbench.wire import Reply

# Each format has its own names for these counts.
_READ = ("cached_tokens", "cache_read_input_tokens", "cachedContentTokenCount", "cacheReadInputTokens")
_WRITTEN = ("cache_write_tokens", "cache_creation_input_tokens", "cacheWriteInputTokens")


def own_cost(price: Price, reply: Reply) -> float:
    """Return the dollars for a reply whose tokens are known."""
    total = (reply.input_tokens or 0) * price.input + (reply.output_tokens or 0) * price.output
    for rate, names in (price.cache_read, _READ), (price.cache_write, _WRITTEN):
        if rate is not None and reply.usage:
            cached = sum(_count(body, names) for body in reply.usage.rounds or [reply.usage.body])
            total += cached * (rate - price.input)
    return total / 1e6


def _count(usage: Any, names: tuple[str, ...]) -> int:
    """Find a count at any depth. Some servers give it twice, under two of its names."""
    if not isinstance(usage, dict):
        return 0
    counts = (
        value if key in names and isinstance(value, int) else _count(value, names)
        for key, value in usage.items()
    )
    return max(counts, default=0)
