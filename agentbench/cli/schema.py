"""`agentbench schema`."""

import json
from argparse import Namespace

from agentbench.suite.schema import json_schema


def main(_: Namespace) -> int:
    print(json.dumps(json_schema(), indent=2))
    return 0
