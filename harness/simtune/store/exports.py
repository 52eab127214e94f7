"""The files derived from the store. Each is replaced whole, so a reader never sees half of one."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

DERIVED_FILES = (
    *("evaluations.csv", "best.json", "best.m", "front.csv", "report.html"),
    *("ranking.csv", "distances.csv", "features.csv"),
)


def replace_file(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    with draft.open("w", encoding="utf-8", newline="") as stream:
        stream.write(text)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(path)


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()
