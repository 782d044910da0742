"""An agent on A2A's official SDK. At /old it speaks only version 0.3, as older SDKs do."""

import os

import uvicorn
from a2a.helpers import get_raw_parts, new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

heard = {}


class Harbour(AgentExecutor):
    async def execute(self, context, queue):
        text = context.get_user_input()
        heard.setdefault(context.context_id, []).append(text)
        if text == "Hello.":
            sizes = [len(raw) for raw in get_raw_parts(context.message.parts)]
            reply = f"Message {len(heard[context.context_id])}, files {sizes}."
            await queue.enqueue_event(new_text_message(reply, context_id=context.context_id))
            return
        if not (task := context.current_task):
            await queue.enqueue_event(task := new_task_from_user_message(context.message))
        updater = TaskUpdater(queue, task.id, task.context_id)
        if text == "Fail.":
            await updater.failed(updater.new_agent_message([new_text_part("The table is lost.")]))
        elif not context.current_task:
            await updater.add_artifact([new_text_part("Tides.")])
            await updater.requires_input(updater.new_agent_message([new_text_part("Which port?")]))
        else:
            await updater.add_artifact([new_text_part(text)], artifact_id="a")
            await updater.add_artifact([new_text_part(" 06:10")], artifact_id="a", append=True)
            await updater.complete()

    async def cancel(self, context, queue):
        pass


handler = DefaultRequestHandler(Harbour(), InMemoryTaskStore(), AgentCard(name="Harbour"))
[both] = create_jsonrpc_routes(handler, "/old", enable_v0_3_compat=True)


async def old(request):
    if (await request.json())["method"] == "message/send":
        return await both.endpoint(request)
    return JSONResponse({"jsonrpc": "2.0", "id": 1, "error": {"code": -32601, "message": "Method not found"}})


routes = [*create_jsonrpc_routes(handler, "/"), Route("/old", old, methods=["POST"])]
uvicorn.run(Starlette(routes=routes), port=int(os.environ["PORT"]), log_level="warning")
