"""The variables that make Node load `node_guard.cjs`, and tell that script what it needs."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from agentbench.channels import Hosts
from agentbench.channels.routes import LOOPBACK, MODEL_HOSTS, parse_entry
from agentbench.intercept.endpoint import LoopbackEndpoint
from agentbench.intercept.scope import current_channel

_PRELOAD = f"--require {json.dumps(str(Path(__file__).with_name('node_guard.cjs')), ensure_ascii=False)}"


def node_variables(base: Mapping[str, str], hosts: Hosts, endpoint: LoopbackEndpoint) -> dict[str, str]:
    settings = {
        "server": {"host": endpoint.host, "port": endpoint.port},
        "authorization": endpoint.authorization,
        "allow": [(_pattern(name), port) for name, port in map(parse_entry, hosts.allow) if name],
        "modelHosts": "|".join(map(_pattern, MODEL_HOSTS)),
        "isServing": current_channel() is not None,
    }
    theirs = base.get("NODE_OPTIONS", "").replace(_PRELOAD, "")
    return {"NODE_OPTIONS": f"{_PRELOAD} {theirs}".strip(), "AGENTBENCH_NODE_GUARD": json.dumps(settings)}


def _pattern(name: str) -> str:
    return "|".join(map(re.escape, LOOPBACK if name in LOOPBACK else [name])).replace(r"\*", ".*")
