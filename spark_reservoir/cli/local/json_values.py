"""The fields of JSON Lines as Arrow columns, each with one type that all of its values fit."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

import pyarrow as pa

from spark_reservoir.cli.local.rendering import Spelled, as_json
from spark_reservoir.cli.read import json_lines

_LONG = pa.decimal128(38)
# Python 3.10 has no possessive quantifiers.
_LONG_FRACTION = re.compile(re.sub(r"(?<=[+*])\+", "", json_lines.LONG_FRACTION))
_SHAPES_AT_A_TIME = 5_000
# A shape is the name of a plain kind, a tuple of an object's items, or a frozenset of a list's.
_PLAIN = {str: "text", bool: "boolean", type(None): None}


class _Fraction(Spelled):
    pass


class _TwiceError(Exception):
    pass


def field_types(lines: Iterable[str], source: str, keeps_lines: bool) -> dict[str, Any]:
    """In alphabetical order."""
    shapes = map(_shape, _objects(lines, source, refuse_repeats=not keeps_lines))
    paths: set[Any] = set()
    keys: set[str] = set()
    try:
        while some := set(islice(shapes, _SHAPES_AT_A_TIME)):
            if len(keys) <= json_lines.MAX_KEYS:
                paths.update(path for shape in some for path in _paths(shape))
                keys.update(_keys(frozenset(some)))
            else:  # only the names of the top fields still matter
                paths.update(((name, None),) for name in _by_key(some))
                json_lines.check_fields(source, len(_by_key(paths)))
    except _TwiceError as error:
        raise json_lines.given_twice(source, str(error)) from None
    fields = _by_key(paths)
    if paths or not keeps_lines:
        json_lines.check_fields(source, len(fields))
    if len(keys) <= json_lines.MAX_KEYS:
        return {name: _type(kinds) for name, kinds in fields.items()}
    if not keeps_lines:
        json_lines.warn_of_keys(source)
    return dict.fromkeys(fields, pa.string())


def columns(lines: list[str], types: dict[str, Any], source: str) -> dict[str, Any]:
    rows = [row for row in _objects(lines, source) if types]
    try:
        return {
            name: pa.array([_typed(row.get(name), kind) for row in rows], kind)
            for name, kind in types.items()
        }
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{source} has half a character in {error.object[:60]!a}; mend it, or write JSON Lines"
        ) from None


def _objects(lines: Iterable[str], source: str, refuse_repeats: bool = False) -> Iterator[Any]:
    """Numbers stay as they are spelled, until their field's type is known."""
    decode = json.JSONDecoder(
        parse_int=Spelled,
        parse_float=_Fraction,
        parse_constant=_Fraction,
        object_pairs_hook=_without_repeats if refuse_repeats else None,
    ).decode
    for line in lines:
        try:
            value = decode(line)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise json_lines.not_an_object(source, line)
        yield value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise _TwiceError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return found


def _shape(value: Any) -> Any:
    kind = type(value)
    if kind in _PLAIN:
        return _PLAIN[kind]
    if kind is Spelled:
        # A double holds any integer of 15 digits.
        if (digits := len(value.lstrip("-"))) <= 15:
            return "integer"
        return "text" if digits > 38 else "long" if -(2**63) <= int(value) < 2**63 else "huge"
    if kind is _Fraction:
        return "text" if _LONG_FRACTION.match(value) else "fraction"
    if kind is dict:
        return tuple(zip(value, map(_shape, value.values()), strict=True))
    return frozenset(map(_shape, value))


def _by_key(objects: Iterable[Any]) -> dict[str, set[Any]]:
    fields: dict[str, set[Any]] = {}
    for items in objects:
        for name, shape in items:
            fields.setdefault(name, set()).add(shape)
    return dict(sorted(fields.items()))


def _paths(shape: Any) -> list[Any]:
    """The shape, cut into shapes with one leaf each. Those are few, however the keys combine."""
    if isinstance(shape, tuple) and shape:
        return [((name, path),) for name, inner in shape for path in _paths(inner)]
    if isinstance(shape, frozenset) and shape:
        return [frozenset([path]) for inner in shape for path in _paths(inner)]
    return [shape]


def _keys(shape: Any) -> Iterator[str]:
    if isinstance(shape, tuple):
        for name, inner in shape:
            yield name
            yield from _keys(inner)
    elif isinstance(shape, frozenset):
        for inner in shape:
            yield from _keys(inner)


def _type(shapes: set[Any]) -> Any:
    shapes = shapes - {None}
    for allowed, kind in (
        (set(), pa.string()),
        ({"boolean"}, pa.bool_()),
        ({"integer", "long"}, pa.int64()),
        ({"integer", "long", "huge"}, _LONG),
        ({"integer", "fraction"}, pa.float64()),
    ):
        if shapes <= allowed:
            return kind
    if all(isinstance(shape, frozenset) for shape in shapes):
        return pa.list_(_type(set().union(*shapes)))
    if all(isinstance(shape, tuple) for shape in shapes) and any(shapes):
        return pa.struct({name: _type(kinds) for name, kinds in _by_key(shapes).items()})
    return pa.string()


def _typed(value: Any, kind: Any) -> Any:
    if value is None or type(value) is str:
        return value
    if pa.types.is_string(kind):
        return as_json(value)
    if isinstance(value, dict):
        return {field.name: _typed(value.get(field.name), field.type) for field in kind}
    if isinstance(value, list):
        return [_typed(item, kind.value_type) for item in value]
    if isinstance(value, bool):
        return value
    return (
        float(value) if pa.types.is_floating(kind) else (Decimal if kind == _LONG else int)(value)
    )
