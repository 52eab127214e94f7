"""`simtune init`: a commented starter study, with a small model where the kind needs one."""

import shutil
from pathlib import Path

from simtune.core.errors import StudyError
from simtune.core.settings import did_you_mean

STARTERS = Path(__file__).parents[1] / "starters"


def init(kind: str, folder: str | Path = ".") -> list[Path]:
    """Write the starter's files into `folder`, and return them."""
    kinds = sorted(starter.parent.name for starter in STARTERS.glob("*/study.toml"))
    if kind not in kinds:
        raise StudyError(f"There is no starter {kind!r}; {did_you_mean(kind, kinds)}")
    copies = {
        file: Path(folder, file.name) for file in (STARTERS / kind).iterdir() if file.is_file()
    }
    if existing := [str(copy) for copy in copies.values() if copy.exists()]:
        raise StudyError(f"Will not overwrite {', '.join(existing)}. Name another folder.")
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for file, copy in copies.items():
            shutil.copyfile(file, copy)  # not its mode: the installation may be read-only
    except OSError as error:
        raise StudyError(f"Cannot write to {folder}: {error.strerror}") from error
    return sorted(copies.values())
