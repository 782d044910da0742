"""Live models for a kernel that runs in an application."""

from collections.abc import AsyncIterator, Callable, Hashable
from pathlib import Path
from typing import Any

from agentbench.config import find_root, load_settings, read_env
from agentbench.providers.client import Client
from agentbench.providers.model import Model, resolve
from agentbench.wire import Reply, chat

_SEMANTIC_KERNEL_NAMES = {
    "openai": "openai",
    "azureopenai": "azure",
    "huggingface": "huggingface",
    "ollama": "ollama",
}

# Connections belong to an event loop. All services on one loop share those to the same endpoint.
_clients: dict[Hashable, tuple[Client, AsyncIterator[None]]] = {}


class LiveService:
    """The kernel's service on a live model. A name is looked up in the project of the working folder."""

    def __init__(self, model: Model | str) -> None:
        if isinstance(model, str):
            root = find_root(Path.cwd())
            model = resolve(model, load_settings(root), read_env(root))
        model.require_format(chat)
        self.model = model

    async def complete(self, request: dict[str, Any], on_text: Callable[[str], None] | None = None) -> Reply:
        """Answer a Chat Completions body without `model`. Raise ModelError if there is none."""
        client = await _client_for(self.model)
        response = await client.send(chat.PATH, self.model.body(request), chat.passing_text_to(on_text))
        reply = chat.read_reply(response)
        if on_text and reply.text and request.get("stream") and response.events is None:
            on_text(reply.text)  # the server does not stream
        return reply


async def _client_for(model: Model) -> Client:
    import asyncio  # slow to import, and a replay needs none of it

    model.require_ready()
    key = (asyncio.get_running_loop(), model.provider, model.base_url, *model.headers().items())
    if key not in _clients:
        closer = _close_with_the_loop(key)
        _clients[key] = Client(model), closer
        await anext(closer)
    return _clients[key][0]


async def _close_with_the_loop(key: Hashable) -> AsyncIterator[None]:
    """Close a client when its loop ends.

    A loop has no hook for its end, but `asyncio.run` closes the generators that were started on it.
    """
    try:
        yield
    finally:
        await _clients.pop(key)[0].aclose()


def default_service() -> LiveService:
    """Return the service that `GLOBAL_LLM_SERVICE` names, else Azure if only that is set up, else OpenAI."""
    root = find_root(Path.cwd())
    env = read_env(root)
    only_azure = env.get("AZURE_OPENAI_ENDPOINT") and not env.get("OPENAI_API_KEY")
    name = env.get("GLOBAL_LLM_SERVICE", "").strip() or ("azure" if only_azure else "openai")
    return LiveService(resolve(_SEMANTIC_KERNEL_NAMES.get(name.lower(), name), load_settings(root), env))
