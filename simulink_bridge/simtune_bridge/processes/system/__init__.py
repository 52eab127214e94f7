"""Every call that only some operating systems have. `posix` and `windows` offer the same names.

Only Linux is tested.
"""

import sys

if sys.platform == "win32":
    from simtune_bridge.processes.system.windows import (
        NamedPipe,
        Tree,
        alarm,
        call_in_a_copy,
        is_protected,
        machine_temp,
        private_folder,
        usable_cores,
        user_id,
    )
else:
    from simtune_bridge.processes.system.posix import (
        NamedPipe,
        Tree,
        alarm,
        call_in_a_copy,
        is_protected,
        machine_temp,
        private_folder,
        usable_cores,
        user_id,
    )

__all__ = [
    "NamedPipe",
    "Tree",
    "alarm",
    "call_in_a_copy",
    "is_protected",
    "machine_temp",
    "private_folder",
    "usable_cores",
    "user_id",
]
