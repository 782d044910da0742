from __future__ import annotations

import enum
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, Literal

import pytest
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from agentbench.errors import UsageError
from agentbench.kernel import functions_of, kernel_function

if TYPE_CHECKING:
    from fractions import Fraction


class Place(enum.Enum):
    INDOOR = "indoor"
    DEHOR = "dehor"


class Guest(BaseModel):
    """Who comes."""

    title: str = "Dr"
    age: int


class Tree(BaseModel):
    value: int
    children: list[Tree] = []


class Strict(BaseModel):
    model_config = ConfigDict(strict=True)
    day: date


@dataclass
class Point:
    x: float


class Opaque:
    pass


def even(number):
    if number % 2:
        raise ValueError("it is odd")
    return number


def tool(function):
    [made] = functions_of(kernel_function(function))
    return made


def taking(hint):
    def function(x): ...

    function.__annotations__ = {"x": hint}
    return tool(function)


def test_a_schema_is_tidy_and_whole():
    def book(
        people: Annotated[int, "How many", Field(ge=1)],
        place: Place,
        guest: Guest,
        note: Annotated[str, "For the kitchen"] = None,  # noqa: RUF013
        kind: Literal["lunch", "dinner"] = "dinner",
        floor: int = Field(2, description="From 0"),
    ) -> Fraction:
        """Books a table."""

    function = tool(book)
    assert (function.name, function.description) == ("book", "Books a table.")
    assert function.parameters == {
        "type": "object",
        "required": ["people", "place", "guest"],
        "properties": {
            "people": {"type": "integer", "minimum": 1, "description": "How many"},
            "place": {"type": "string", "enum": ["indoor", "dehor"]},
            "guest": {
                "type": "object",
                "description": "Who comes.",
                "required": ["age"],
                "properties": {"title": {"type": "string", "default": "Dr"}, "age": {"type": "integer"}},
            },
            "note": {"type": "string", "description": "For the kitchen"},
            "kind": {"type": "string", "enum": ["lunch", "dinner"], "default": "dinner"},
            "floor": {"type": "integer", "default": 2, "description": "From 0"},
        },
    }
    given = {"people": "4", "place": "dehor", "guest": {"age": 30}}
    received = {"people": 4, "place": Place.DEHOR, "guest": Guest(age=30), "kind": "dinner", "floor": 2}
    assert (
        function.validate(given) == function.validate({**given, "note": None}) == {**received, "note": None}
    )


def test_a_recursive_model_keeps_its_definition():
    schema = taking(Tree).parameters
    assert schema["properties"]["x"] == {"$ref": "#/$defs/Tree"}
    assert schema["$defs"]["Tree"]["properties"]["children"]["items"] == {"$ref": "#/$defs/Tree"}


def test_a_set_default_has_one_order():
    class Tagged(BaseModel):
        tags: set[str] = set("fedcba")

    assert taking(Tagged).parameters["properties"]["x"]["properties"]["tags"]["default"] == list("abcdef")


def test_a_decimal_has_no_pattern_of_pydantic_s():
    assert taking(Decimal).parameters["properties"]["x"] == {
        "anyOf": [{"type": "number"}, {"type": "string"}]
    }


@pytest.mark.parametrize(
    ("hint", "given", "received"),
    [
        (int, "4", 4),
        (int, 4.0, 4),
        (bool, "false", False),
        (int | bool, True, True),
        (Any, [True], [True]),
        (dict, {"a": [True]}, {"a": [True]}),
        (tuple[int, bool], [1, True], (1, True)),
        (date, "2027-01-31", date(2027, 1, 31)),
        (date, date(2027, 1, 31), date(2027, 1, 31)),
        (Strict, {"day": "2027-01-31"}, Strict(day=date(2027, 1, 31))),
        (Point, {"x": 1}, Point(1.0)),
    ],
)
def test_coercion(hint, given, received):
    value = taking(hint).validate({"x": given})["x"]
    assert (value, type(value)) == (received, type(received))


@pytest.mark.parametrize(
    ("hint", "given", "message"),
    [
        (int, True, "`x` must be a whole number"),
        (int, 4.5, "`x` must be a whole number"),
        (float, False, "`x` must be a number"),
        (float, "nan", "`x` must be a number"),
        (str, 4, "`x` must be text"),
        (int | str, True, "`x` must be a whole number or must be text"),
        (int | list[int], "a", "`x` must be a whole number or must be a list"),
        (list[int], [1, True], "`x[1]` must be a whole number"),
        (dict[str, float], {"a": True}, "`x.a` must be a number"),
        (Literal[1, 2], True, "`x` must be a whole number"),
        (Literal[1, "a"], True, '`x` must be one of [1, "a"]'),
        (Guest, {"age": True}, "`x.age` must be a whole number"),
        (Guest, {}, "`x.age` is missing"),
        (Guest | None, {"age": "old"}, "`x.age` must be a whole number"),
        (Tree, {"value": 1, "children": [{"value": True}]}, "`x.children[0].value` must be a whole number"),
        (Place, "roof", "`x` must be 'indoor' or 'dehor'"),
        (date, "tomorrow", "`x` must be a date like 2027-01-31"),
        (Annotated[int, Field(ge=1)], 0, "`x` must be at least 1"),
        (Annotated[int, AfterValidator(even)], 3, "`x` is not valid: it is odd"),
    ],
)
def test_a_wrong_value_is_told_in_our_own_words(hint, given, message):
    with pytest.raises(ValueError) as raised:
        taking(hint).validate({"x": given})
    assert str(raised.value).startswith(message)
    assert "pydantic" not in str(raised.value)


def test_missing_and_extra_arguments_are_told_at_once():
    with pytest.raises(ValueError, match=r"^`x` is missing; `y` is not expected$"):
        taking(int).validate({"y": 1})


def test_any_parameter_name_works_and_keywords_open_the_schema():
    def search(_from: int, json: str, model_config: str, *rest, **more): ...

    arguments = {"_from": 1, "json": "a", "model_config": "b", "other": True}
    assert tool(search).validate(arguments) == arguments
    assert tool(search).parameters["additionalProperties"] is True


GOOGLE = """Books.

    Args:
        people (int): How
            many.
        where (str, optional): Where.

    Returns:
        bool: Whether it worked.
    """
NUMPY = """Books.

    Parameters
    ----------
    people : int
        How many.
    where : str, optional
        Where.
    """
SPHINX = """Books.

    :param people: How many.
    :type people: integer
    :param str where: Where.
    """
BULLETS = """Books.

    Args:
    - people (int): How many.
    - where (str): Where.
    Returns:
        Whether it worked.
    """
FLUSH = """Books.

    Parameters:
    people (int): How many.
    where (str): Where.

    Returns:
    bool: Whether it worked.
    """


@pytest.mark.parametrize("docstring", [GOOGLE, NUMPY, SPHINX, FLUSH, BULLETS])
def test_a_docstring_stands_in_for_annotations(docstring):
    def book(people, where=None): ...

    book.__doc__ = docstring
    function = tool(book)
    assert function.description == "Books."
    assert function.parameters["properties"] == {
        "people": {"type": "integer", "description": "How many."},
        "where": {"type": "string", "description": "Where."},
    }
    assert function.validate({"people": "2"}) == {"people": 2, "where": None}


@pytest.mark.parametrize(
    ("words", "schema"),
    [
        ("list of str", {"type": "array", "items": {"type": "string"}}),
        ("List[int]", {"type": "array", "items": {"type": "integer"}}),
        ("int or None", {"anyOf": [{"type": "integer"}, {"type": "null"}]}),
        ("{'a', 'b'}", {"type": "string", "enum": ["a", "b"]}),
        ("Place", {"type": "string", "enum": ["indoor", "dehor"]}),
        ("array_like", {}),
        ("Opaque", {}),
        ("callable", {}),
        ("exit()", {}),
    ],
)
def test_types_in_docstrings(words, schema):
    def function(x): ...

    function.__doc__ = f"Does.\n\nParameters\n----------\nx : {words}\n"
    assert tool(function).parameters["properties"]["x"] == schema


def test_an_annotation_wins_over_the_docstring():
    def book(people: float, where: Annotated[str, "Here"]): ...

    book.__doc__ = GOOGLE
    assert tool(book).parameters["properties"] == {
        "people": {"type": "number", "description": "How many."},
        "where": {"type": "string", "description": "Here"},
    }


def test_a_type_nested_in_the_plugin_is_found():
    class Plugin:
        class Size(enum.Enum):
            BIG = "big"

        @kernel_function
        def list(self, size: Size, names: list[str]): ...

    assert functions_of(Plugin())[0].parameters["properties"]["size"]["enum"] == ["big"]


@pytest.mark.parametrize(("hint", "words"), [("Nowhere", "cannot be read"), (Opaque, "a model cannot send")])
def test_a_bad_annotation_is_reported_at_the_function(hint, words):
    with pytest.raises(UsageError, match=words) as raised:
        taking(hint)
    assert raised.value.position.file == __file__
