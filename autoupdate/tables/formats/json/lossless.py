"""JSON values, held so that nothing is lost.

A number stays the bytes that were written, so nothing rounds it. An object is a tuple of pairs, so no key is lost.
"""

import io
import json
import pickle
from collections.abc import Iterable, Iterator
from json.encoder import encode_basestring
from operator import itemgetter
from typing import Any

Place = tuple[str | int, ...]
# An array's place, an index and that item; a keyed object's place, a key and that member; or a place, None and a value.
Part = tuple[Place, int | str | None, Any]

decode = json.JSONDecoder(
    parse_int=str.encode, parse_float=str.encode, parse_constant=str.encode, object_pairs_hook=tuple, strict=False
).raw_decode


class Packed:
    """A very large array, or the pairs of a very large object, in a tenth of the memory."""

    def __init__(self, items: Iterable[Any], *, is_object: bool = False) -> None:
        self.is_object = is_object
        self._count = 0
        buffer = io.BytesIO()
        for item in items:
            buffer.write(pickle.dumps(item))
            self._count += 1
        self._data = buffer.getvalue()

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        buffer = io.BytesIO(self._data)
        return (pickle.load(buffer) for _ in range(self._count))


def is_object(value: Any) -> bool:
    return type(value) is tuple or (type(value) is Packed and value.is_object)


def is_array(value: Any) -> bool:
    return type(value) is list or (type(value) is Packed and not value.is_object)


def label(place: Place) -> str:
    return ".".join(map(str, place))


def to_text(value: Any) -> str:
    """Compact JSON with sorted keys: equal text means equal content."""
    if type(value) is str:
        return encode_basestring(value)
    if type(value) is bytes:
        return value.decode()
    if is_array(value):
        return f"[{','.join(map(to_text, value))}]"
    if is_object(value):
        pairs = sorted(((key, to_text(item)) for key, item in value), key=itemgetter(0))
        return "{" + ",".join(f"{encode_basestring(key)}:{text}" for key, text in pairs) + "}"
    return json.dumps(value)
