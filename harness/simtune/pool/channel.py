"""Messages between the driver and its Ray host, over a pair of private pipes."""

import contextlib
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from simtune.pool.shipping import Cargo


@dataclass(frozen=True)
class Opening:
    """What a host is told first. Only `workers` matters to a private Ray, which has no address."""

    address: str | None
    workers: int
    seats: int
    licence: str | None
    cargo: Cargo | None


def send(stream: IO[bytes], *messages: tuple[object, ...]) -> None:
    """A broken pipe is not reported here: the reading side sees the same death."""
    with contextlib.suppress(BrokenPipeError):
        stream.write(b"".join(map(pickle.dumps, messages)))
        stream.flush()


def receive(stream: IO[bytes]) -> Iterator[Any]:
    """Each message, until the other side is gone."""
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(stream)
