"""Asks a model through the real SDKs of Google, Amazon and Ollama, and says how each SDK read the answer."""

import asyncio
import json
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache

SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}}


@dataclass
class Reading:
    text: str = ""
    calls: list = field(default_factory=list)  # each a name and its arguments
    tokens: tuple = (None, None)
    reasoning: str = ""
    finish: str = field(default="", compare=False)


def reading_of(reply):
    calls = [(call.name, json.loads(call.arguments)) for call in reply.calls]
    return Reading(reply.text, calls, (reply.input_tokens, reply.output_tokens), reply.reasoning)


def read_gemini(chunks):
    read = Reading()
    for chunk in chunks:
        read.text += "".join(part.text for part in chunk.parts or () if part.text and not part.thought)
        read.reasoning += "".join(part.text for part in chunk.parts or () if part.thought)
        read.calls += [(call.name, call.args) for call in chunk.function_calls or ()]
        read.finish = chunk.candidates[0].finish_reason or read.finish
        if (usage := chunk.usage_metadata) and usage.prompt_token_count:
            read.tokens = usage.prompt_token_count, usage.total_token_count - usage.prompt_token_count
    return read


def gemini(origin, stream, asynchronous=False, **options):
    from google import genai

    config = {"tools": [{"function_declarations": [{"name": "tide", "parameters": SCHEMA}]}]}
    asked = {"model": "gemini-2.5-flash", "contents": "High water?", "config": config}

    async def ask_async(client):
        async with client.aio as aio:
            if stream:
                return [chunk async for chunk in await aio.models.generate_content_stream(**asked)]
            return [await aio.models.generate_content(**asked)]

    with genai.Client(**options or {"api_key": "unused"}, http_options={"base_url": origin}) as client:
        if asynchronous:
            return read_gemini(asyncio.run(ask_async(client)))
        ask = client.models.generate_content_stream if stream else client.models.generate_content
        return read_gemini(ask(**asked) if stream else [ask(**asked)])


@cache
def _aws_session():
    import boto3

    return boto3.Session("AKIDAGENT0000000", "agent-secret-7f3a", "agent-session-91c4e2", "eu-west-1")


def bedrock_client(origin):
    from botocore.config import Config

    config = Config(retries={"total_max_attempts": 1})
    return closing(_aws_session().client("bedrock-runtime", endpoint_url=origin, config=config))


def bedrock(origin, stream):
    asked = {
        "modelId": "amazon.nova-lite-v1:0",
        "messages": [{"role": "user", "content": [{"text": "High water?"}]}],
        "toolConfig": {"tools": [{"toolSpec": {"name": "tide", "inputSchema": {"json": SCHEMA}}}]},
    }
    with bedrock_client(origin) as client:
        answer = _joined(client.converse_stream(**asked)["stream"]) if stream else client.converse(**asked)
    content, usage = answer["output"]["message"]["content"], answer["usage"]
    calls = [(block["toolUse"]["name"], block["toolUse"]["input"]) for block in content if "toolUse" in block]
    tokens = (usage["inputTokens"], usage["outputTokens"]) if usage["inputTokens"] else (None, None)
    return Reading(
        "".join(block.get("text", "") for block in content), calls, tokens, "", answer["stopReason"]
    )


def _joined(events):
    answer, content, use = {}, [], None
    for event in events:
        match event:
            case {"contentBlockStart": {"start": {"toolUse": started}}}:
                use = started | {"input": ""}
            case {"contentBlockDelta": {"delta": {"toolUse": {"input": piece}}}}:
                use["input"] += piece
            case {"contentBlockDelta": {"delta": delta}}:
                content.append(delta)
            case {"contentBlockStop": _} if use:
                content.append({"toolUse": use | {"input": json.loads(use["input"])}})
                use = None
            case {"messageStop": fields} | {"metadata": fields}:
                answer |= fields
    return answer | {"output": {"message": {"content": content}}}


def ollama(origin, stream):
    from ollama import Client

    tools = [{"type": "function", "function": {"name": "tide", "parameters": SCHEMA}}]
    with Client(origin) as client:
        answer = client.chat(
            "qwen3", [{"role": "user", "content": "High water?"}], tools=tools, stream=stream
        )
        chunks = list(answer) if stream else [answer]
    messages, last = [chunk.message for chunk in chunks], chunks[-1]
    return Reading(
        "".join(message.content for message in messages),
        [(call.function.name, call.function.arguments) for m in messages for call in m.tool_calls or ()],
        (last.prompt_eval_count or None, last.eval_count or None),
        "".join(message.thinking or "" for message in messages),
        last.done_reason,
    )


SDKS = {"gemini": gemini, "bedrock": bedrock, "ollama": ollama}
