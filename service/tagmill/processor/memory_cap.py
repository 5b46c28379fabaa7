"""The cap on a child process's memory, which only Linux has."""

import sys
from contextlib import suppress
from pathlib import Path

from tagmill.model.settings import MIB

_SMALLEST_STEP = 2 * MIB  # Python takes memory for small objects a megabyte at a time


def cap_memory(most: int) -> None:
    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        most = most if hard == resource.RLIM_INFINITY else min(most, hard)
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # if memory runs out, the kernel is to kill this, not the worker
            Path("/proc/self/oom_score_adj").write_text("1000")


def is_at_its_cap(pid: int) -> bool:
    """Such a process may never say so: to handle a MemoryError, CPython needs one more integer,
    and tries for ever to get it."""
    if sys.platform == "linux":
        import resource

        with suppress(OSError):  # it has just ended
            most, _ = resource.prlimit(pid, resource.RLIMIT_DATA)
            data_pages = int(Path(f"/proc/{pid}/statm").read_text().split()[5])
            return 0 <= most < data_pages * resource.getpagesize() + _SMALLEST_STEP
    return False
