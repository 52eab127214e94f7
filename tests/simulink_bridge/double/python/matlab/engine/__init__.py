"""A test double of `matlab.engine`, backed by a real GNU Octave and the stand-ins in `../m`.

It is as strict as MathWorks documents the real one to be. Files in the folder named by
`MATLAB_DOUBLE_FAULTS` make it misbehave for as long as they exist:

| File | Effect |
|---|---|
| `import` | the import raises `OSError` with the file's text |
| `launch_hangs`, `launch_fails` | the launch never ends; it raises a bare `EngineError` |
| `matlab_licence` | a bare `EngineError`; only `bin/matlab` prints the file's text |
| `simulink_licence` | `license('checkout', ...)` fails with the file's text |
| `deaf` | a death goes unreported, `cancel` does nothing and `quit` hangs |
"""

import contextlib
import io
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
import weakref
from pathlib import Path

import matlab
from simtune_bridge.matlab import wire
from simtune_bridge.processes.system import NamedPipe

STAND_INS = Path(__file__).parents[3] / "m"
FAULTS = Path(os.environ["MATLAB_DOUBLE_FAULTS"])

if (FAULTS / "import").exists():
    raise OSError((FAULTS / "import").read_text())


class EngineError(Exception): ...


class MatlabExecutionError(Exception): ...


class RejectedExecutionError(Exception): ...


class CancelledError(Exception): ...


class TimeoutError(Exception):
    """Like the real one, not Python's own."""


def _fault(name):
    return (FAULTS / name).exists()


def start_matlab(option="-nodesktop", *, background=False):
    if not isinstance(option, str):
        raise TypeError("the start-up option must be a str")
    launch = _Launch(shlex.split(option))
    return launch if background else launch.result()


class _Launch:
    def __init__(self, options):
        with (FAULTS / "launches").open("a") as record:
            print(time.time(), shlex.join(options), file=record)
        self._engine = MatlabEngine()

    def result(self, timeout=None):
        if _fault("launch_hangs"):
            time.sleep(1e6 if timeout is None else timeout)
            raise TimeoutError("MATLAB did not start in time")
        if _fault("launch_fails") or _fault("matlab_licence"):
            raise EngineError("Transport stopped.")
        return self._engine


class MatlabEngine:
    def __init__(self):
        folder = Path(tempfile.mkdtemp())
        self._requests, self._replies = (
            NamedPipe(folder / "requests"),
            NamedPipe(folder / "replies"),
        )
        self._busy = False
        # The bridge's server carries the calls, but its folder is off the path until it is added.
        code = (
            "warning('off', 'Octave:shadowed-function'); addpath(getenv('STAND_INS'));"
            "addpath(getenv('SERVER')); setappdata(0, 'serve', @simtune_serve);"
            "rmpath(getenv('SERVER')); feval(getappdata(0, 'serve'));"
        )
        server = Path(wire.__file__).with_name("m")
        places = {"SIMTUNE_PIPES": folder, "STAND_INS": STAND_INS, "SERVER": server}
        # Unguarded and in a session of its own: nothing here stops it from being left behind.
        self._octave = subprocess.Popen(
            ["octave-cli", "--norc", "--quiet", "--no-history", "--eval", code],
            env=os.environ | places,
            start_new_session=True,
        )

    def __getattr__(self, name):
        def call(*arguments, nargout=1, stdout=None, stderr=None, background=False):
            if not isinstance(background, bool) or not isinstance(nargout, int):
                raise TypeError("background must be a bool, and nargout an int")
            if any(s is not None and not isinstance(s, io.StringIO) for s in (stdout, stderr)):
                raise TypeError("stdout and stderr must be io.StringIO")
            if self._octave is None:
                raise RejectedExecutionError("MATLAB has already terminated")
            argument = {"name": name, "inputs": _to_matlab(arguments), "count": nargout}
            message = wire.pack({"entry": "double_call", "argument": argument})
            while message:
                message = self._requests.write(message, 1)
            self._busy = True
            future = FutureResult(self, nargout)
            return future if background else future.result()

        return call

    def __reduce__(self):
        raise TypeError("cannot pickle a MATLAB engine")

    def quit(self):
        if self._octave is None:
            return
        if _fault("deaf"):
            time.sleep(1e6)
        if self._octave.poll() is not None and not self._busy:
            raise SystemError("MATLAB process cannot be terminated")
        self._octave.kill()
        self._octave.wait()
        self._octave = None


class FutureResult:
    def __init__(self, engine, count):
        self._engine = weakref.ref(engine)
        self._count = count
        self._received = b""
        self._cancelled = False

    def result(self, timeout=None):
        if timeout is not None and timeout < 0:
            raise TypeError("the timeout must not be negative")
        if self._cancelled:
            raise CancelledError("the call was cancelled")
        try:
            reply = self._wait(time.monotonic() + (1e9 if timeout is None else timeout))
        except KeyboardInterrupt:
            self.cancel()
            return None
        if "failed" in reply:
            raise MatlabExecutionError(reply["failed"])
        if "refused" in reply:
            raise TypeError(reply["refused"])
        outputs = _to_python(reply["outputs"])
        return tuple(outputs) if self._count > 1 else outputs[0] if self._count else None

    def cancel(self):
        with (FAULTS / "cancels").open("a") as record:
            print(time.time(), file=record)
        if not _fault("deaf"):
            with contextlib.suppress(ProcessLookupError):
                self._engine()._octave.send_signal(signal.SIGINT)
            self._cancelled = True
        return self._cancelled

    def _wait(self, deadline):
        engine = self._engine()
        if engine is None:
            raise RejectedExecutionError("MATLAB has already terminated")
        while len(self._received) < 4 or wire.LENGTH.unpack_from(self._received)[0] > (
            len(self._received) - 4
        ):
            if time.monotonic() > deadline:
                raise TimeoutError("the call timed out")  # and MATLAB goes on with it
            if not _fault("deaf") and engine._octave.poll() is not None:
                engine._busy = False
                raise EngineError("MATLAB function cannot be evaluated")
            self._received += engine._replies.read(0.05)
        engine._busy = False
        return wire.unpack(self._received[4:])


def _to_matlab(value):
    match value:
        case bool() | float() | str():
            return value
        case int():
            return {"double_int64": float(value)}
        case list() | tuple() | set():
            return [_to_matlab(item) for item in value]
        case dict():
            if not all(re.fullmatch(r"[A-Za-z]\w{0,62}", key, re.ASCII) for key in value):
                raise ValueError("invalid field for MATLAB struct")
            return {key: _to_matlab(item) for key, item in value.items()}
    raise TypeError(f"unsupported Python data type: {type(value).__name__}")


def _to_python(value):
    match value:
        case {"double_int64": number}:
            return int(number)
        case {"double_rows": rows}:
            return matlab.double(rows)
        case {"double_object": _}:
            return object()
        case dict():
            return {key: _to_python(item) for key, item in value.items()}
        case list():
            return [_to_python(item) for item in value]
    return value
