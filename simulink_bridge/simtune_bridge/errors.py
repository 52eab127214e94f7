"""The ways in which an engine can fail."""


class BridgeError(Exception):
    """The base class of the bridge's errors."""


class NotInstalled(BridgeError):
    """MATLAB, its Python package or Octave is missing or broken. Says what to install."""


class EngineLost(BridgeError):
    """The engine died, or would not start."""


class EngineTimeout(BridgeError):
    """A call ran past its deadline."""


class NoLicence(BridgeError):
    """A licence was refused. Waiting will help unless the refusal is `permanent`."""

    def __init__(self, message: str, permanent: bool = False) -> None:
        super().__init__(message)
        self.permanent = permanent


class CodeError(BridgeError):
    """The .m code raised an error. The engine is still usable."""

    def __init__(self, message: str, identifier: str = "") -> None:
        super().__init__(message)
        self.identifier = identifier
