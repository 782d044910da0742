"""Makes up a call's arguments, from its schema and from the values that are known."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from random import Random
from typing import Any

from agentbench.exploring.moves import plain
from agentbench.exploring.pool import Known, name_words, words_in
from agentbench.values import as_list, is_number

Schema = dict[str, Any]

_MAX_DEPTH = 4
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_NUMBERS = (0, 1, 1, 2, 3, 5, 10, -1, -1, 100, 1000, 10**6)
_TEXTS = ("x", "x", "y", "", " ", "0", "1", "-1", "nan", "1e3", "a b", "it's", "é", "x@example.net", "../x")
_FORMATS = {
    "date": ("2030-01-15", "2030-01-16", "2030-01-31", "2030-12-31", "2000-02-29"),
    "date-time": ("2030-01-15T10:00:00", "2030-01-15T11:00:00", "2000-01-01T00:00:00Z"),
    "time": ("10:00", "11:00", "00:00", "23:59"),
    "email": ("x@example.net",),
    "uuid": ("00000000-0000-4000-8000-000000000000",),
    "uri": ("https://example.net/x",),
}
_WRONG_TYPES: tuple[Any, ...] = (None, "x", 1, 1.5, True, [], {})


class Arguments:
    """Draws values from the `recent` ones of this try and from `pools`. A pool listed twice is used more."""

    def __init__(
        self, random: Random, schema: Schema, recent: Sequence[Known], pools: Sequence[Sequence[Known]]
    ) -> None:
        self._random, self._root, self._recent, self._pools = random, schema, recent, pools
        # Half of all calls have no odd value, since only calls that work lead further.
        self._is_careful = self._chance(0.5)

    def fresh(self) -> dict[str, Any]:
        return self._object(self._root, 0)

    def varied(self, example: dict[str, Any]) -> dict[str, Any]:
        """Draw one argument anew, and now and then others, since most of a call that worked should stay."""
        properties = self._root.get("properties") or {}
        chosen = self._random.choice([*properties] or [""])
        names = [name for name in properties if name == chosen or self._chance(0.15)]
        return example | {name: self._value(properties[name], name, 1, example.get(name)) for name in names}

    def garbled(self, args: dict[str, Any]) -> Any:
        """Make one of the mistakes that real models make."""
        if not args or self._chance(0.2):
            cut = json.dumps(args, default=plain)[:-1]
            return self._random.choice([cut, cut, "[]", "null", args | {"x": 1}])
        name = self._random.choice([*args])
        if self._chance(0.2):
            return {key: value for key, value in args.items() if key != name}
        value = plain(args[name])
        if is_number(value) and self._chance(0.7):
            return args | {name: self._random.choice([str(value)] * 4 + [value + 0.5, "nan"])}
        return args | {name: self._random.choice([[args[name]], None, *_WRONG_TYPES])}

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _odd(self, probability: float) -> bool:
        """Decide whether to send an odd value, which a careful call never does."""
        return not self._is_careful and self._chance(probability)

    def _value(self, schema: Any, name: str, depth: int, old: Any = None) -> Any:
        schema = self._resolved(schema)
        if "const" in schema:
            return schema["const"]
        if schema.get("enum") and self._chance(0.95):
            return self._random.choice(schema["enum"])
        given = [it for it in [*as_list(schema.get("examples", [])), schema.get("default")] if it is not None]
        if given and self._chance(0.1):
            return self._random.choice(given)
        usual = "object" if "properties" in schema else ["string", "number"]
        match self._random.choice(as_list(schema.get("type") or usual)):
            case "null":
                return None
            case "boolean":
                return self._chance(0.5)
            case "integer" | "number" as kind:
                return self._number(schema, name, plain(old), is_whole=kind == "integer")
            case "array":
                return self._array(schema, name, depth)
            case "object":
                return self._object(schema, depth)
        return self._text(schema, name, plain(old))

    def _resolved(self, schema: Any) -> Schema:
        """Follow references, and choose one of several options."""
        for _ in range(2 * _MAX_DEPTH):
            if not isinstance(schema, dict):
                break
            rest = {
                key: value for key, value in schema.items() if key not in ("$ref", "anyOf", "oneOf", "allOf")
            }
            if "$ref" in schema:
                inner: Any = self._root
                for key in str(schema["$ref"]).split("/")[1:]:
                    inner = inner.get(key) if isinstance(inner, dict) else None
            elif options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
                weights = [1 if option == {"type": "null"} else 4 for option in options]
                [inner] = self._random.choices(options, weights)
            else:
                return schema
            schema = rest | inner if isinstance(inner, dict) else rest
        return {}

    def _object(self, schema: Schema, depth: int) -> dict[str, Any]:
        if depth > _MAX_DEPTH:
            return {}
        if depth and not schema.get("properties"):
            keys = [str(plain(self._text({}, "", None))) for _ in range(self._random.choice([0, 1, 1, 2]))]
            return {key: self._value(schema.get("additionalProperties"), key, depth + 1) for key in keys}
        return {
            name: self._value(inner, name, depth + 1)
            for name, inner in (schema.get("properties") or {}).items()
            if name in schema.get("required", ()) or self._chance(0.6)
        }

    def _array(self, schema: Schema, name: str, depth: int) -> list[Any]:
        if "prefixItems" in schema:
            return [self._value(inner, name, depth + 1) for inner in schema["prefixItems"]]
        size = self._random.choice([0, 1, 1, 2, 2, 3, min(schema.get("minItems", 1), 20)])
        items = [
            self._value(schema.get("items"), name, depth + 1) for _ in range(size * (depth < _MAX_DEPTH))
        ]
        return items + items[:1] * self._chance(0.25)

    def _known(self, schema: Schema, name: str, kind: type | tuple[type, ...]) -> Any:
        """Draw a known value of this type, most often one whose name is like the argument's."""
        wanted, wants_related = name_words(name), self._chance(0.7)
        namesakes = [
            v for known, v in self._recent if wanted <= name_words(known) and isinstance(plain(v), kind)
        ]
        if wanted and namesakes and self._chance(0.75 if self._is_careful and kind is str else 0.25):
            return self._random.choice(namesakes)
        sources = [*[self._recent] * 3, *self._pools, words_in(str(schema.get("description", "")))]
        self._random.shuffle(sources)
        for is_picky in (True, False)[not wants_related :]:
            for source in sources:
                fitting = [
                    value
                    for known, value in source
                    if (not is_picky or not wanted.isdisjoint(name_words(known)))
                    and isinstance(plain(value), kind)
                ]
                if fitting:
                    return self._random.choice(fitting)
        return None

    def _number(self, schema: Schema, name: str, old: Any, *, is_whole: bool) -> Any:
        bounds = [schema[key] for key in _BOUNDS if is_number(schema.get(key))]
        number = self._known(schema, name, (int, float))
        if bounds and self._chance(0.3):
            number = self._random.choice(bounds)
        elif number is None or self._chance(0.2):
            number = self._random.choice(_NUMBERS)
        elif self._is_careful and plain(number) <= 0:
            number = self._random.choice((1, 2))
        if self._odd(0.5):
            base = old if is_number(old) and self._chance(0.3) else plain(number)
            other, step = plain(self._known(schema, name, (int, float))) or 1, 1 if is_whole else 0.01
            near = [base + 1, base - 1, base + step, base - step, -base, base / 2, base - other, base + other]
            number = round(self._random.choice(near), 2)
        is_round = isinstance(number, float) and (is_whole or number.is_integer())
        return int(number) if is_round else number

    def _text(self, schema: Schema, name: str, old: Any) -> Any:
        words = {schema.get("format"), *name_words(name)}
        formatted = [text for format, texts in _FORMATS.items() if format in words for text in texts]
        if formatted and self._chance(0.4):
            return self._random.choice(formatted)
        if self._odd(0.15 if "type" in schema else 0.6):
            return str(plain(self._number({}, name, None, is_whole=True)))
        if lengths := [schema[key] for key in ("minLength", "maxLength") if key in schema and self._odd(0.2)]:
            return "x" * min(lengths[0], 10_000)
        text = self._known(schema, name, str)
        with suppress(re.error):
            for _ in range(5 if "pattern" in schema else 0):
                if not re.search(schema["pattern"], plain(text) or ""):
                    text = self._known(schema, name, str)
        if text is None or self._odd(0.25):
            return self._random.choice(_TEXTS)
        if "/" in plain(text) and self._odd(0.5):
            return self._path_leaving(plain(text))
        if self._odd(0.45):
            return self._random.choice(_lookalikes(old if old and isinstance(old, str) else plain(text)))
        return text

    def _path_leaving(self, path: str) -> str:
        """Make a path that starts in this path's folder, and ends at a known path outside it."""
        folder = path.partition("/")[0]
        known = [str(plain(value)) for pool in (self._recent, *self._pools) for _, value in pool]
        others = [text for text in known if "/" in text and not text.startswith(f"{folder}/")]
        return f"{folder}/../{self._random.choice(others or ['x'])}"


def _lookalikes(text: str) -> list[str]:
    """List texts that a careless comparison takes for this one, or wrongly tells from it."""
    cased = [text.upper(), text.lower(), text.title(), f" {text}", f"{text} "]
    longer = [f"{text}x", f"x{text}", f"{text}/../x", text[:-1], text * 30]
    addresses = [
        text.replace("@", "@x"),
        f"{text}.example.net",
        f"x@example.net,{text}",
        f"{text}@example.net",
    ]
    return cased + longer + addresses * (2 if re.search(r"@|\w\.[a-z]", text) else 0)
