"""An agent on AG-UI's official SDK, which validates each request and writes each event."""

import os

import uvicorn
from ag_ui import core
from ag_ui.encoder import EventEncoder
from starlette.applications import Starlette
from starlette.responses import StreamingResponse
from starlette.routing import Route


def say(id, *pieces):
    yield core.TextMessageStartEvent(message_id=id)
    yield from (core.TextMessageContentEvent(message_id=id, delta=piece) for piece in pieces)
    yield core.TextMessageEndEvent(message_id=id)


def call(id, name, *pieces):
    yield core.ToolCallStartEvent(tool_call_id=id, tool_call_name=name)
    yield from (core.ToolCallArgsEvent(tool_call_id=id, delta=piece) for piece in pieces)
    yield core.ToolCallEndEvent(tool_call_id=id)


def events(run):
    ids, said, outcome = {"thread_id": run.thread_id, "run_id": run.run_id}, run.messages[-1].content, None
    yield core.RunStartedEvent(**ids)
    if run.resume:
        result = "refunded" if run.resume[0].payload["approved"] else "declined"
        yield core.ToolCallResultEvent(message_id="r2", tool_call_id="c2", content=result)
        yield from say(run.run_id, result)
    elif said == "High water?":
        yield from say("m1", "Let me look.")
        yield from call("c1", "tide", '{"port": ', '"Cork"}')
        yield core.ToolCallResultEvent(message_id="r1", tool_call_id="c1", content='{"at": "06:10"}')
        yield core.StateSnapshotEvent(snapshot={"ports": []})
        yield core.StateDeltaEvent(delta=[{"op": "add", "path": "/ports/-", "value": "Cork"}])
        yield from say(run.run_id, "Ten ", "past six.")
    elif said == "Refund.":
        yield from call("c2", "refund", "{}")
        waits = core.Interrupt(id="i", reason="tool_call", tool_call_id="c2")
        outcome = core.RunFinishedInterruptOutcome(interrupts=[waits])
    elif said == "Snapshot.":
        asked = core.ToolCall(id="c3", function=core.FunctionCall(name="tide", arguments="{}"))
        new = [
            core.AssistantMessage(id="a", tool_calls=[asked]),
            core.AssistantMessage(id="b", content="Done."),
        ]
        yield core.MessagesSnapshotEvent(messages=[*run.messages, *new])
    elif said == "Fail.":
        yield core.RunErrorEvent(message="The table is lost.")
    elif said == "Stop short.":
        yield from say("m", "Ten ")
        return
    else:
        parts = [] if isinstance(said, str) else [part.type for part in said]
        yield from say(run.run_id, f"{[message.role for message in run.messages]} {run.state} {parts}")
    yield core.RunFinishedEvent(**ids, outcome=outcome)


async def agent(request):
    run, encoder = core.RunAgentInput.model_validate(await request.json()), EventEncoder()
    return StreamingResponse(map(encoder.encode, events(run)), media_type=encoder.get_content_type())


app = Starlette(routes=[Route("/", agent, methods=["POST"])])
uvicorn.run(app, port=int(os.environ["PORT"]), log_level="warning")
