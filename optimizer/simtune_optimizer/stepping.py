"""Advances runs one iteration at a time, and calls their assistants between the kernels."""

from simtune_optimizer.arrays import Floats, Indices
from simtune_optimizer.assistance.assistant import Assistant, one_blas_thread
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.kernels import iteration
from simtune_optimizer.kernels.lanes import LANES
from simtune_optimizer.kernels.run_view import RunView
from simtune_optimizer.kernels.state import CMAMemory, Records


class Stepper:
    """Adds the assistants to `ask` and `tell` of `kernels.iteration`, with the same arguments."""

    def __init__(self, memory: CMAMemory, config: CMAConfig, max_candidates: int) -> None:
        self.memory, self.max_candidates = memory, max_candidates
        self.assistants: list[Assistant] = []
        if config.assisted or config.guarded:
            for run in range(memory.groups.runs["in_use"].sum()):
                group, lane = divmod(run, LANES)
                self.assistants.append(Assistant(RunView(memory, group, lane)))

    def ask(self, running: Indices, x: Floats) -> None:
        """Write the next candidates to `x`."""
        iteration.ask(self.memory, running, x)
        if self.assistants:
            for assistant in self._assistants_of(running):
                assistant.after_sampling()
            iteration.ask(self.memory, running, x)  # they may have replaced some

    def tell(self, running: Indices, values: Floats, log: Records) -> int:
        """Take the candidates' values, and return how many improvements were written to `log`."""
        logged = iteration.tell(self.memory, running, values, log)
        if self.assistants:
            with one_blas_thread():
                for assistant in self._assistants_of(running):
                    assistant.after_update()
            iteration.prepare(self.memory, self.max_candidates)
        return logged

    def _assistants_of(self, groups: Indices) -> list[Assistant]:
        return [each for g in groups for each in self.assistants[g * LANES : (g + 1) * LANES]]
