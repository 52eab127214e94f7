"""The paper's experiments as they stand in their folder."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from simtune.core.wording import results_in
from simtune.jobs import load
from simtune.jobs.reproduce import paper_claims
from simtune.jobs.reproduce.paper_claims import Claim
from simtune.jobs.reproduce.paper_fronts import Score, load_tunings
from simtune.jobs.transfer.plan import LANDSCAPE_FOLDER
from simtune.jobs.transfer.result import TransferResult
from simtune.store.entries import (
    Entry,
)
from simtune.store.store import Store

FRONTS = Entry[list[Score] | None]("fronts", None)  # None until the job has finished
TRANSFER_FOLDER = "transfer"


@dataclass(frozen=True)
class PaperResult:
    folder: Path
    fronts: list[Score] = field(repr=False)  # none until the job has finished

    @cached_property
    def transfer(self) -> TransferResult:
        result: TransferResult = load(self.folder / TRANSFER_FOLDER)
        return result

    @cached_property
    def claims(self) -> list[Claim]:
        if not self.fronts:
            return []
        tunings = load_tunings(self.transfer).values()
        return [
            *paper_claims.on_the_landscape(load(self.transfer.folder / LANDSCAPE_FOLDER)),
            *paper_claims.on_the_settings([c for t in tunings for c in t.configs.values()]),
            *paper_claims.on_the_fronts(self.fronts),
            *paper_claims.on_the_simulator(self.transfer),
        ]

    def verdict(self) -> str:
        if not self.claims:
            return "The experiments have not finished, so no claim is judged yet."
        return (
            f"{sum(claim.held for claim in self.claims)} of the paper's {len(self.claims)} claims "
            "held here, on simtune's own braking model rather than the paper's."
        )

    def summary(self) -> str:
        lines = [
            self.verdict(),
            *(
                f"  {'held' if c.held else 'not held':8}  {c.text} [{c.measured}]"
                for c in self.claims
            ),
            *(self.transfer.findings() if self.claims else []),
            results_in(self.folder, "report.html"),
        ]
        return "\n".join(lines)


def read_paper(store: Store) -> PaperResult:
    fronts = store.get(FRONTS)
    return PaperResult(store.folder, fronts or [])
