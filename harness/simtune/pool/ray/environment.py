"""The environment that keeps Ray quiet and private. Ray reads most of it as it is imported."""

import os
import site
from pathlib import Path

_EVERY_CONNECTION = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    # Under `uv run`, Ray would copy the project and give workers an environment of their own.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}

_PRIVATE_INSTANCE = {
    # Despite its name this works on Linux: Ray binds loopback, and stops probing public DNS.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    # Simulations are the work that matters: not niced, and not first in line for the OOM killer.
    "RAY_worker_niceness": "0",
    "RAY_worker_oom_score_adjustment": "0",
    # Ray's processes would write their titles over the mark by which a sweep finds them.
    "SPT_NOENV": "1",
    "RAY_ROTATION_MAX_BYTES": str(2**21),
    "RAY_ROTATION_BACKUP_COUNT": "1",
}


def private_environment(home: Path) -> dict[str, str]:
    """Return the environment for a Ray that we start.

    It has loopback only, a fresh token in `home`, and no probes.
    """
    home.mkdir(exist_ok=True)
    # Only the presence of this file stops Ray asking cloud metadata addresses where it runs.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n", encoding="ascii")
    theirs = ("RAY_ADDRESS", "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH")
    return {
        **{name: value for name, value in os.environ.items() if name not in theirs},
        **_EVERY_CONNECTION,
        **_PRIVATE_INSTANCE,
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PYTHONUSERBASE": site.getuserbase(),  # `pip install --user` stays found
    }


def cluster_environment(address: str) -> dict[str, str]:
    """Return the environment for joining the user's cluster, with the user's own token."""
    is_loopback = address.startswith(("127.", "localhost:", "[::1]"))
    loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"} if is_loopback else {}
    return {**os.environ, **_EVERY_CONNECTION, **loopback}


def replaced_variables() -> dict[str, str | None]:
    """Return the user's values of the variables by which a private Ray gets another home.

    An actor puts them back, so that simulators find the user's licences and preferences.
    """
    return {name: os.environ.get(name) for name in ("HOME", "USERPROFILE", "PYTHONUSERBASE")}
