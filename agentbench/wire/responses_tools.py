"""Finds the tools that a request in the Responses format offers."""

import re

from agentbench.wire.parts import Json, objects


def offered(body: Json) -> list[Json]:
    """Return all of a request's tools, also those that are among its input items."""
    return [tool for holder in (body, *objects(body.get("input"))) for tool in tools_in(holder)]


def tools_in(holder: Json) -> list[Json]:
    """Return the tools under `tools`. A namespace gives its members, each with the key `namespace`."""
    found = []
    for tool in objects(holder.get("tools")):
        if tool.get("type") == "namespace":
            found += [member | {"namespace": tool.get("name")} for member in objects(tool.get("tools"))]
        else:
            found.append(tool)
    return found


def name_of(tool: Json) -> str:
    """Name a tool as its calls are named. A built-in one is offered by its type, which may have a version."""
    kind = str(tool.get("type"))
    if kind == "programmatic_tool_calling":
        return "program"
    return str(tool.get("name") or re.sub(r"(_use)?(_preview.*|_20\d\d.*)?$", "", kind))
