"""A worker that one case started, and that turns out to take the jobs of others, belongs to none of them."""

from contextvars import ContextVar
from types import ModuleType
from typing import Any

from agentbench.channels.channel import Channel, current
from agentbench.intercept.patching import Function, wrap

_OWNERS = "_agentbench_owners"  # on a queue: the case that put each waiting item, by the item's id

# The queue that this thread or task took from last. One that puts back what it took is using a pool.
_took_from: ContextVar[object] = ContextVar("took_from", default=None)


def install(module: ModuleType) -> None:
    """For `queue` and `asyncio.queues`. Stacks and priority queues have methods of their own."""
    wrap(module.Queue, "_put", _put)
    wrap(module.Queue, "_get", _get)


def _put(put: Function, queue: Any, item: object) -> None:
    if (channel := current.get()) and _took_from.get() is not queue:
        vars(queue).setdefault(_OWNERS, {})[id(item)] = channel
    put(queue, item)


def _get(get: Function, queue: Any) -> Any:
    item = get(queue)
    owner: Channel | None = vars(queue).get(_OWNERS, {}).pop(id(item), None)
    if channel := current.get():
        _took_from.set(queue)
        if owner and owner is not channel and not owner.ended and not channel.is_at_home:
            current.set(Channel.unowned(channel.hosts))
    return item
