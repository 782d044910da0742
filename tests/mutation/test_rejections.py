"""A mutant counts as rejected exactly when the kernel would reject it."""

import json


def test_each_tool_rejects_what_it_really_would(project):
    project.write(
        "suites/tools.py",
        """
        from typing import Annotated
        from pydantic import BeforeValidator, Field
        from agentbench import kernel_function

        @kernel_function
        def converts(n: int): ...

        def listed(value):
            return [value] if isinstance(value, str) else value

        @kernel_function
        def wraps(tags: Annotated[list[str], BeforeValidator(listed)]): ...

        @kernel_function
        def bounded(code: Annotated[str, Field(max_length=3)]): ...
        """,
    )
    calls = {
        "declared": {"n": 4},
        "converts": {"n": 4},
        "wraps": {"tags": ["a"]},
        "bounded": {"code": "abc"},
    }
    declared = {"name": "declared", "parameters": {"properties": {"n": {"type": "integer"}}}, "returns": 1}
    cases = [
        {
            "name": name,
            "user": "Go.",
            "fake": [{"call": name, "args": args}, {"say": "Done."}],
            "expect": {"calls": [name]},
        }
        for name, args in calls.items()
    ]
    agent = {"plugins": {"tools": "tools.py"}, "tools": [declared]}
    project.write("suites/s.yaml", json.dumps({"agent": agent, "cases": cases}))
    found = {(s["case"], s["cause"]) for s in json.loads(project.cli("mutate", "--json").out)["survivors"]}
    taken = {("converts", "other_type"), ("wraps", "other_type")}
    assert found >= taken | {("declared", "missing_argument")}
    rejected = {("declared", "other_type"), ("bounded", "other_value"), ("converts", "missing_argument")}
    assert not found & rejected
