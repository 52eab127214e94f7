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
from simtune.store.entries import Entry
from simtune.store.store import Store

FRONTS = Entry[list[Score] | None]("fronts", None)  # None until the job has finished
TRANSFER_FOLDER = "transfer"


@dataclass(frozen=True)
class PaperResult:
    """The results of the paper's experiments, and which of its claims they bear out."""

    folder: Path
    fronts: list[Score] = field(repr=False)  # none until the job has finished

    @cached_property
    def transfer(self) -> TransferResult:
        """The result of the transfer study inside this folder."""
        result: TransferResult = load(self.folder / TRANSFER_FOLDER)
        return result

    @cached_property
    def claims(self) -> list[Claim]:
        """The paper's claims, each judged; empty until the job has finished."""
        if not self.fronts:
            return []
        tunings = load_tunings(self.transfer).values()
        configs = [config for tuning in tunings for config in tuning.configs.values()]
        return [
            *paper_claims.on_the_landscape(load(self.transfer.folder / LANDSCAPE_FOLDER)),
            *paper_claims.on_the_settings(configs),
            *paper_claims.on_the_fronts(self.fronts),
            *paper_claims.on_the_simulator(self.transfer),
        ]

    def verdict(self) -> str:
        """Say in a sentence how many of the claims held."""
        if not self.claims:
            return "The experiments have not finished, so no claim is judged yet."
        return (
            f"{sum(claim.held for claim in self.claims)} of the paper's {len(self.claims)} claims "
            "held here, on simtune's own braking model rather than the paper's."
        )

    def summary(self) -> str:
        """Return the text that `simtune reproduce paper` prints at its end."""
        lines = [self.verdict()]
        for claim in self.claims:
            held = "held" if claim.held else "not held"
            lines.append(f"  {held:8}  {claim.text} [{claim.measured}]")
        if self.claims:
            lines += self.transfer.findings()
        lines.append(results_in(self.folder, "report.html"))
        return "\n".join(lines)


def read_paper(store: Store) -> PaperResult:
    """Read the result of the paper's experiments from their store."""
    fronts = store.get(FRONTS)
    return PaperResult(store.folder, fronts or [])
