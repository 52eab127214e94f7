"""Messages between an engine and its owner. The other end, in Octave, is `m/simtune_serve.m`.

A value is a tag byte, a count, and then its content. Numbers travel as their eight bytes, so that
none is rounded and NaN survives; text travels as UTF-8 and is never parsed as code.
"""

import struct
from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any

HEADER = struct.Struct("=cI")
LENGTH = struct.Struct("=I")


def pack(value: object) -> bytes:
    """Encode a value as one message, with its length in front."""
    body = _encode(value)
    return LENGTH.pack(len(body)) + body


def unpack(body: bytes) -> Any:
    """Decode the value in a message whose length has been taken off."""
    return _decode(BytesIO(body))


def _encode(value: object) -> bytes:
    match value:
        case bool():
            return HEADER.pack(b"b", value)
        case int() | float():  # never an integer, which MATLAB would do integer arithmetic on
            return HEADER.pack(b"d", 1) + struct.pack("=d", value)
        case str():
            text = value.encode(errors="surrogateescape")
            return HEADER.pack(b"t", len(text)) + text
        case Mapping():
            parts = [_encode(part) for item in value.items() for part in item]
            return HEADER.pack(b"s", len(value)) + b"".join(parts)
        case Sequence() if all(type(item) is float for item in value):
            return HEADER.pack(b"n", len(value)) + struct.pack(f"={len(value)}d", *value)
        case Sequence():
            return HEADER.pack(b"c", len(value)) + b"".join(map(_encode, value))
    raise TypeError(f"a {type(value).__name__} cannot be sent to or from an engine")


def _decode(stream: BytesIO) -> Any:
    tag, count = HEADER.unpack(stream.read(HEADER.size))
    match tag:
        case b"b":
            return bool(count)
        case b"d":
            return struct.unpack("=d", stream.read(8))[0]
        case b"t":
            return stream.read(count).decode(errors="replace")
        case b"s":
            return {_decode(stream): _decode(stream) for _ in range(count)}
        case b"n":
            return list(struct.unpack(f"={count}d", stream.read(8 * count)))
        case b"c":
            return [_decode(stream) for _ in range(count)]
    raise ValueError(f"unknown tag {tag!r} in a message")
