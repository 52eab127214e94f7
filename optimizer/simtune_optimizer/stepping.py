"""One iteration at a time, with each run's model between the engine's ask and tell."""

from simtune_optimizer.assistance.assistant import Assistant, one_blas_thread
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.engine import iteration
from simtune_optimizer.engine.iteration import Indices
from simtune_optimizer.engine.lanes import LANES
from simtune_optimizer.engine.state import Engine, Floats, Records


class Stepper:
    """The arguments are those of `engine.iteration`. `room` is how many points an ask may hold."""

    def __init__(self, engine: Engine, config: CMAConfig, room: int) -> None:
        self.engine, self.room = engine, room
        runs = int(engine.packs.runs["in_use"].sum()) if config.assisted or config.guarded else 0
        self.assistants = [Assistant(engine, *divmod(run, LANES)) for run in range(runs)]

    def ask(self, live: Indices, x: Floats) -> None:
        """Write the next candidates to `x`."""
        iteration.ask(self.engine, live, x)
        if self.assistants:
            for assistant in self._assistants(live):
                assistant.propose()
            iteration.ask(self.engine, live, x)

    def tell(self, live: Indices, values: Floats, log: Records) -> int:
        """Take their values. Returns how many improvements were written to `log`."""
        logged = iteration.tell(self.engine, live, values, log)
        if self.assistants:
            with one_blas_thread():
                for assistant in self._assistants(live):
                    assistant.steer()
            iteration.prepare(self.engine, self.room)
        return logged

    def _assistants(self, live: Indices) -> list[Assistant]:
        return [each for p in live for each in self.assistants[p * LANES : (p + 1) * LANES]]
