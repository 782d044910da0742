"""Validates a mapping by the annotations of a class.

pydantic's core does the work. Its models are not used, since importing them and building those of the suite
format takes a quarter of a short run. Here a class costs nothing until a suite uses it.
"""

from collections.abc import Callable, KeysView
from functools import cache, partial
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    Self,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from pydantic_core import CoreSchema, SchemaValidator, ValidationError, core_schema

from agentbench.specs.flaws import FlawsError, flaws_in
from agentbench.specs.markers import After, Before, Bounds, FieldParser

_SCALARS: dict[object, Callable[[], CoreSchema]] = {
    Any: core_schema.any_schema,
    str: core_schema.str_schema,
    int: core_schema.int_schema,
    float: partial(core_schema.float_schema, allow_inf_nan=False),
    bool: core_schema.bool_schema,
}
_STRICT = core_schema.CoreConfig(strict=True)


@dataclass_transform(kw_only_default=True)
class Spec:
    """The base of what users write. Each annotation is a key, and a docstring under it describes it.

    An instance holds only the keys that were written. The defaults of the others stay in the class.
    """

    def __init__(self, /, **keys: Any) -> None:
        self.__dict__ = keys

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"

    @property
    def written_keys(self) -> KeysView[str]:
        return self.__dict__.keys()

    def replace(self, /, **changes: Any) -> Self:
        """Return a copy with these keys changed. They are not validated."""
        return type(self)(**vars(self) | changes)

    def check(self) -> None:
        """Raise ValueError or FlawsError if keys that are each valid do not go together."""


S = TypeVar("S", bound=Spec)


def validate(spec: type[S], data: object) -> S:
    """Build the spec from data, converting no value. Raises FlawsError with everything that is wrong."""
    try:
        built: S = _validator(spec).validate_python(data)  # type: ignore[arg-type]
    except ValidationError as error:
        raise FlawsError(flaws_in(error)) from None
    return built


def keys_of(spec: type[Spec]) -> dict[str, Any]:
    """Return the annotation of each key."""
    return get_type_hints(spec, include_extras=True)


def _build(spec: type[S], data: dict[str, Any]) -> S:
    try:
        built = spec(**_keys_validator(spec).validate_python(data))  # type: ignore[arg-type]
    except ValidationError as error:
        raise FlawsError(flaws_in(error, keys_of(spec))) from None
    built.check()
    return built


@cache
def _keys_validator(spec: type[Spec]) -> SchemaValidator:
    fields = {
        key: core_schema.typed_dict_field(_schema(kind), required=not hasattr(spec, key))
        for key, kind in keys_of(spec).items()
    }
    return SchemaValidator(core_schema.typed_dict_schema(fields, extra_behavior="forbid", config=_STRICT))


@cache
def _validator(kind: Any) -> SchemaValidator:
    return SchemaValidator(_schema(kind), _STRICT)


def _schema(kind: Any) -> CoreSchema:
    """Translate an annotation into a schema of pydantic's core."""
    if isinstance(kind, type) and issubclass(kind, Spec):
        return core_schema.no_info_after_validator_function(partial(_build, kind), core_schema.dict_schema())
    origin, members = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _marked(*members)
    if origin in (Union, UnionType):
        return _union(members)
    if origin is Literal:
        return core_schema.literal_schema(list(members))
    if origin is list:
        return core_schema.list_schema(_schema(members[0]))
    if origin is dict:
        return core_schema.dict_schema(*map(_schema, members))
    return _SCALARS[kind]()


def _marked(kind: Any, *markers: object) -> CoreSchema:
    if isinstance(parser := markers[-1], FieldParser):
        return core_schema.no_info_plain_validator_function(parser.parse)
    schema = _schema(kind)
    innermost: Any = schema["schema"] if schema["type"] == "nullable" else schema
    for marker in markers:
        if isinstance(marker, Bounds):
            innermost.update(marker.limits)
        elif isinstance(marker, Before):
            schema = core_schema.no_info_before_validator_function(marker.function, schema)
        elif isinstance(marker, After):
            schema = core_schema.no_info_after_validator_function(marker.function, schema)
    return schema


def _union(members: tuple[Any, ...]) -> CoreSchema:
    """Validate a list or a mapping as the member of its type, and all else as the first member.

    A value then gets one error, not one for each member.
    """
    if NoneType in members:
        return core_schema.nullable_schema(_union(tuple(each for each in members if each is not NoneType)))
    if len(members) == 1:
        return _schema(members[0])
    first, *containers = map(_validator, members)
    by_type = dict(zip(map(_container_type, members[1:]), containers, strict=True))
    return core_schema.no_info_plain_validator_function(
        lambda value: by_type.get(type(value), first).validate_python(value)
    )


def _container_type(kind: Any) -> Any:
    return get_origin(get_args(kind)[0] if get_origin(kind) is Annotated else kind)
