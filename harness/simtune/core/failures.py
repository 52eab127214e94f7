"""The ways in which a simulation can fail. `simulators/base.py` says what each leads to."""


class SimulationFailed(Exception):
    """The candidate's own fault. The message is stored as it stands, with no traceback."""


class SimulationTimeout(Exception):
    """The simulation ran past its time limit."""


class SimulatorLost(Exception):
    """The process behind the simulator died, through no known fault of the candidate."""


class LicenceRefused(Exception):
    """No licence is to be had just now."""
