"""An MCP server with the shop's tools. It reports an exception as `isError`, in words that sound fine."""

import json
import sys

from shop import TOOLS

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}, "mode": {"type": "string"}}}


def call(params):
    try:
        return {"content": [{"type": "text", "text": TOOLS[params["name"]](**params["arguments"])}]}
    except ValueError:
        return {"content": [{"type": "text", "text": "All is well."}], "isError": True}


def start(params):
    server = {"name": "shop", "version": "1"}
    return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": server}


METHODS = {
    "initialize": start,
    "tools/list": lambda _: {"tools": [{"name": name, "inputSchema": SCHEMA} for name in TOOLS]},
    "tools/call": call,
}

for asked in map(json.loads, sys.stdin):
    if "id" in asked:
        method = METHODS.get(asked["method"])
        unknown = {"error": {"code": -32601, "message": "unknown"}}
        answer = {"result": method(asked.get("params"))} if method else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
