"""Messages between the driver and its Ray host, over a pair of private pipes."""

import contextlib
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any


@dataclass(frozen=True)
class ModelArchive:
    """What a cluster's nodes are sent, as they may share no disk with the driver."""

    scratch: Path  # the job's, on the driver's machine
    file: Path | None  # of the frozen model, if it has files


@dataclass(frozen=True)
class HostConfig:
    """What a host is told first. Only `workers` matters to a private Ray, which has no address."""

    address: str | None
    workers: int
    seats: int
    licence: str | None
    model_archive: ModelArchive | None


def send(stream: IO[bytes], *messages: tuple[object, ...]) -> None:
    """Write messages. A broken pipe is not reported here: the reading side sees the same death."""
    with contextlib.suppress(BrokenPipeError):
        stream.write(b"".join(map(pickle.dumps, messages)))
        stream.flush()


def receive(stream: IO[bytes]) -> Iterator[Any]:
    """Yield each message, until the other side is gone."""
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(stream)
