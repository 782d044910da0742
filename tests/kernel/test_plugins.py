import asyncio
import functools
import re
from types import ModuleType
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.kernel import drive, inline
from support.loopback import ModelServer

from agentbench.errors import CaseError, UsageError
from agentbench.kernel import Function, Kernel, functions_of, kernel_function


class Base:
    @kernel_function
    def inherited(self):
        return "base"

    @kernel_function
    def hidden(self): ...


class Plugin(Base):
    def __init__(self):
        self.client = Mock()

    @kernel_function(name="renamed", description="Told.")
    async def original(self, x: int, /):
        """Not told."""
        return x

    @staticmethod
    @kernel_function
    def static(x: int):
        return x

    @kernel_function
    @classmethod
    def of_class(cls):
        return cls.__name__

    def hidden(self): ...

    @property
    def costly(self):
        raise AssertionError("a property was evaluated")

    alias = original


def kernel_with(*plugins):
    kernel = Kernel(run_sync=inline)
    for plugin in plugins:
        kernel.add_plugin(plugin)
    return kernel


def declared(name, plugin=None, schema=None):
    return Function.from_schema(name, "", schema or {}, lambda **arguments: (plugin, arguments), plugin)


def test_every_kind_of_method_is_found_and_runs():
    kernel = kernel_with(Plugin())
    assert list(kernel.wire_names) == ["inherited", "renamed", "static", "of_class"]
    assert kernel.wire_names["renamed"].description == "Told."
    assert drive(kernel.invoke("inherited")) == "base"
    assert drive(kernel.invoke("Plugin.renamed", x="4")) == 4
    assert drive(kernel.invoke("static", x=1)) == 1
    assert drive(kernel.invoke("of_class")) == "Plugin"


def test_instances_share_schemas_but_not_state():
    first, second = functions_of(Plugin(), "a")[0], functions_of(Plugin, "b")[0]
    assert first.parameters is second.parameters
    assert first.validate is second.validate
    assert first.invoke.__self__ is not second.invoke.__self__


def test_modules_loose_functions_and_bound_methods():
    def logged(function):
        return functools.wraps(function)(lambda *args, **keywords: function(*args, **keywords))

    @logged
    @kernel_function
    async def double(x: int):
        return 2 * x

    class Counter:
        def step(self, by: int):
            """Counts."""
            return by

    module = ModuleType("app.maths")
    module.double = double
    kernel = kernel_with(module, [kernel_function(Counter().step), declared("d")], Plugin().inherited)
    assert [function.full_name for function in kernel.functions] == ["maths.double", "step", "d", "inherited"]
    assert kernel.wire_names["step"].description == "Counts."
    assert drive(kernel.invoke("double", x=2)) == 4
    assert drive(kernel.invoke("step", by="3")) == 3


@pytest.mark.parametrize("plugin", [object(), ModuleType("empty"), [], "text", len, {"a": 1}, None])
def test_a_plugin_without_functions_is_an_error(plugin):
    with pytest.raises(UsageError, match="has no function"):
        Kernel().add_plugin(plugin)


@pytest.mark.parametrize("name", ["two words", "a.b", "x" * 65, "café", "end\n"])
def test_an_unfit_name_is_refused(name):
    with pytest.raises(UsageError, match="cannot be the name"):
        kernel_function(name=name)(lambda: None)


def test_misuse_is_explained():
    with pytest.raises(UsageError, match="marks functions"):
        kernel_function("name")
    with pytest.raises(UsageError, match=r"already a function `Plugin\.inherited`"):
        kernel_with(Plugin(), Plugin())
    with pytest.raises(UsageError, match="takes a Function"):
        Kernel().add_function(Plugin().inherited)


def test_a_shared_name_gets_its_plugin():
    kernel = kernel_with([declared("get", "a"), declared("get", "b"), declared("math.hypot", "a")])
    assert list(kernel.wire_names) == ["a-get", "b-get", "math_hypot"]
    assert drive(kernel.invoke("b.get")) == ("b", {})
    assert drive(kernel.invoke("math.hypot", name=1)) == ("a", {"name": 1})
    with pytest.raises(UsageError, match="several plugins"):
        drive(kernel.invoke("get"))
    with pytest.raises(UsageError, match="no function") as raised:
        drive(kernel.invoke("a.gett"))
    assert raised.value.hint == "Did you mean `a.get`?"


NAMES = st.text("a._-é", min_size=1, max_size=3) | st.text("ab", max_size=2).map(lambda end: "x" * 64 + end)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(NAMES, st.sampled_from([None, "a", "a.", "a_"])), unique=True, max_size=8))
def test_wire_names_fit_differ_and_ignore_order(pairs):
    def names(pairs):
        kernel = kernel_with(*(declared(*pair) for pair in pairs))
        return {wire: (function.name, function.plugin) for wire, function in kernel.wire_names.items()}

    assert len(names(pairs)) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", wire) for wire in names(pairs))
    assert names(pairs) == names(reversed(pairs))


def test_a_declared_function_obeys_its_schema_alone():
    schema = {
        "properties": {"max-size": {"type": "integer", "minimum": 1}, "unit": {"enum": ["m"]}},
        "required": ["max-size"],
    }
    function = declared("f", schema=schema)
    assert function.validate({"max-size": 1, "more": 2}) == {"max-size": 1, "more": 2}
    for arguments, message in [
        ({"max-size": "4"}, "`max-size` must be a whole number"),
        (
            {"max-size": 0, "unit": "km"},
            '`max-size` must fit {"minimum": 1}; `unit` must fit {"enum": ["m"]}',
        ),
        ({}, "`max-size` is missing"),
    ]:
        with pytest.raises(ValueError, match=f"^{re.escape(message)}$"):
            function.validate(arguments)
    with pytest.raises(ValueError, match="`more` is not expected"):
        declared("f", schema={"additionalProperties": False}).validate({"more": 2})


def test_a_reference_is_never_fetched():
    with ModelServer() as server:
        function = declared("f", schema={"properties": {"a": {"$ref": f"{server.url}/schema.json"}}})
        with pytest.raises(CaseError, match="the schema of `f` cannot be applied"):
            function.validate({"a": 1})
    assert server.connections == 0


def test_a_tool_that_runs_out_of_items_does_not_hang_its_thread():
    kernel = Kernel()
    kernel.add_function(Function("first", "", {}, lambda: next(iter([]))))
    with pytest.raises(RuntimeError, match="raised StopIteration"):
        asyncio.run(asyncio.wait_for(kernel.invoke("first"), 20))
