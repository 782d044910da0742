"""Tools of scalar types do without pydantic. They must still get just what pydantic would give."""

import json
from inspect import Parameter
from itertools import product
from typing import Annotated

import pytest

from agentbench import kernel_function
from agentbench.kernel import functions_of, parameters

HINTS = [
    str,
    int,
    float,
    bool,
    int | None,
    Annotated[str, "A note."] | None,
    Annotated[str, "A note."],
    Annotated[int | None, "A."],
]
VALUES = ["4", "é", 4, 4.0, 4.5, 10**30, float("inf"), True, None, [4]]


def observed(hint, default):
    def tool(b, a): ...

    tool.__annotations__ = {"b": str, "a": hint}
    tool.__defaults__ = None if default is Parameter.empty else ("first", default)
    [function] = functions_of(kernel_function(tool))
    found = [json.dumps(function.parameters)]
    calls = [{}, {"b": "x"}, {"b": "x", "c": 1}, *({"a": value, "b": "x"} for value in VALUES), {"a": 4}]
    for arguments in calls:
        try:
            found.append(repr(function.validate(arguments)))
        except ValueError as error:
            found.append(str(error))
    return found


@pytest.mark.parametrize(("hint", "default"), list(product(HINTS, [Parameter.empty, None, 3])))
def test_schemas_values_and_errors_are_those_of_pydantic(hint, default, monkeypatch):
    without = observed(hint, default)
    monkeypatch.setattr(parameters, "_SCALAR_TYPES", {})
    assert without == observed(hint, default)
