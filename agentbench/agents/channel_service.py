"""The kernel's model service in a case. It asks the channel directly, and uses HTTP only to go live."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from agentbench.agents.case_context import LiveSender
from agentbench.agents.event_loop import wait
from agentbench.agents.stubs import being_recorded
from agentbench.channels import Channel, Exchange, Target
from agentbench.errors import CaseError, is_cancellation
from agentbench.transcript import Tool
from agentbench.wire import ModelError, Reply, Request, Response, chat

OnText = Callable[[str], None] | None


class ChannelService:
    def __init__(
        self, channel: Channel, send: LiveSender, target: Target, tools: Mapping[str, Tool] | None = None
    ) -> None:
        self._channel, self._send, self._target, self._tools = channel, send, target, tools or {}
        self.model = None if isinstance(target, str) else target  # for telemetry

    async def complete(self, request: dict[str, Any], on_text: OnText = None) -> Reply:
        if stub := being_recorded.get():  # a replay would hide this request, and its calls, from the checks
            message = f"`{stub}` has a `recorded` stub, but asks the case's model"
            hint = "Remove the stub, since such requests are recorded anyway, or give it `returns`."
            raise self._channel.fail(CaseError("setup", message, hint=hint))
        if self.model:
            outgoing = Request("POST", self.model.url(chat.PATH), self.model.body(request))
        else:
            outgoing = Request("POST", chat.PATH, {"model": "fake", **request})
        exchange = self._ask(outgoing)
        if exchange.cancelled:
            await self._channel.wait_async(exchange)
        if exchange.reply is None and exchange.response is None:
            await self._forward(exchange, on_text)
        if exchange.error:
            raise exchange.error
        assert exchange.reply
        return exchange.reply

    def _ask(self, outgoing: Request) -> Exchange:
        """Retry a scripted outage as the live client would, but at once, and only while steps are left."""
        channel, attempt = self._channel, 0
        while True:
            try:
                return channel.ask(outgoing, self._target, channel.attribution.request(self._tools))
            except ModelError as error:
                from agentbench.providers.retries import ATTEMPTS

                attempt += 1
                if not (error.is_temporary and channel.script.has_steps_left) or attempt == ATTEMPTS:
                    raise

    async def _forward(self, exchange: Exchange, on_text: OnText) -> None:
        assert self.model
        future = self._send(self.model, exchange.outgoing.body, chat.passing_text_to(on_text))
        start = time.perf_counter()
        try:
            self._channel.finish(exchange, await wait(future))
        except CaseError as error:
            self._channel.abandon(exchange, error)
        except BaseException as error:
            if is_cancellation(error):
                self._channel.cancel(exchange, Response(seconds=time.perf_counter() - start))
            raise
        finally:
            future.cancel()
