"""What a cluster's nodes are sent, as they may share no disk with the driver."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cargo:
    scratch: Path  # the job's, on the driver's machine
    archive: Path | None  # of the frozen model, if it has files
