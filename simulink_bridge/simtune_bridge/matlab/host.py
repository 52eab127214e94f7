"""The small process that holds `matlab.engine`, and passes requests from a pipe to MATLAB.

Importing the engine loads MATLAB's own C++ runtime, which breaks extensions that are imported later
and children that are forked later. So it is imported only here, beside the standard library.
"""

import contextlib
import math
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from simtune_bridge.matlab import installation, wire


class Host:
    """Serves the pipes in `folder` with one MATLAB. `package` is `matlab.engine`."""

    def __init__(self, folder: Path, package: Any) -> None:
        self.folder = folder
        self.package = package
        self.logfile = folder / "matlab.log"

    def serve(self, options: str) -> None:
        """Launch MATLAB, and forward requests until an empty one comes or a call fails."""
        request = receive(self.folder)
        engine = self.launch(options, request["timeout"])
        if engine is None:
            return
        while request and self.forward(engine, request):
            request = receive(self.folder)
        # After a crash this raises or hangs. Either way the guardian then kills what is left.
        with contextlib.suppress(Exception):
            engine.quit()

    def launch(self, options: str, timeout: float) -> Any:
        """Start MATLAB and return its engine, or report the failure and return None."""
        options = f"{options} -logfile {shlex.quote(str(self.logfile))}"
        try:
            engine = self.package.start_matlab(options, background=True).result(timeout)
            engine.addpath(os.environ["SIMTUNE_M"], nargout=0, background=True).result(timeout)
        except Exception as error:
            self.show_logfile()
            print_launch_error(timeout)
            self.report(error)
            return None
        return engine

    def forward(self, engine: Any, request: dict[str, Any]) -> bool:
        """Answer one request, and say whether MATLAB is fit for another."""
        timeout = None if math.isinf(request["timeout"]) else request["timeout"]
        future = None
        try:
            future = getattr(engine, request["entry"])(request["argument"], background=True)
            reply = future.result(timeout)
            if reply is None:  # the engine swallows Ctrl-C, cancels the call and returns nothing
                raise InterruptedError("the call was interrupted")
            send(self.folder, reply)
        except Exception as error:  # the entry point catches the model's errors, so this is not one
            self.show_logfile()
            self.report(error)
            if future is not None:
                with contextlib.suppress(Exception):
                    future.cancel()
            return False
        return True

    def report(self, error: Exception) -> None:
        """Send the owner a fault in place of a reply."""
        fault = "timeout" if isinstance(error, self.package.TimeoutError) else "lost"
        send(self.folder, {"fault": fault, "message": describe(error)})

    def show_logfile(self) -> None:
        """Print the end of MATLAB's own log.

        The engine hands over a call's output only when the call ends, which this one never did.
        """
        with contextlib.suppress(OSError), self.logfile.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 3000))
            print(log.read().decode(errors="replace"))


def print_launch_error(timeout: float) -> None:
    """Start MATLAB directly, so that it prints why a launch fails. The engine hides that."""
    if matlab := installation.find_matlab():
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run([matlab.executable, "-batch", "1;"], timeout=min(timeout, 60))


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def receive(folder: Path) -> dict[str, Any]:
    """Wait for the owner's next request, and return it."""
    with (folder / "requests").open("rb") as pipe:
        (length,) = wire.LENGTH.unpack(pipe.read(wire.LENGTH.size))
        return dict(wire.unpack(pipe.read(length)))


def send(folder: Path, reply: object) -> None:
    (folder / "replies").write_bytes(wire.pack(reply))


def main() -> None:
    folder = Path(os.environ["SIMTUNE_PIPES"])
    try:
        import matlab.engine
    except Exception as error:  # ImportError, RuntimeError or OSError, by cause and release
        send(folder, {"fault": "import", "message": describe(error)})
    else:
        Host(folder, matlab.engine).serve(sys.argv[1])


if __name__ == "__main__":
    main()
    os._exit(0)  # the engine's exit hook would try again to quit a MATLAB that has crashed
