"""A cap on a reading process's memory, which the kernel enforces: an allocation past it fails at once.

Only Linux applies the limit on a process's data to all its allocations. Elsewhere there is no cap.
"""

import os
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_MARGIN = (256 + 16 * (os.cpu_count() or 1)) * 2**20
"""Beyond any allowance: the libraries' buffers, and a stack of 8 MiB for each of two threads a core."""
_NEAR = 32 * 2**20

_used_before: int | None = None
"""None outside `capped`."""


@contextmanager
def capped(allowance: int) -> Iterator[None]:
    """Let the block add `allowance` bytes to what the process holds, or raise `MemoryError`."""
    global _used_before
    if sys.platform != "linux":
        yield
        return
    limits, _used_before = resource.getrlimit(resource.RLIMIT_DATA), _used()
    allow(allowance)
    try:
        yield
    except Exception as error:
        # A library may report a failed allocation as anything: a damaged file, or a thread that cannot start.
        cap = resource.getrlimit(resource.RLIMIT_DATA)[0]
        resource.setrlimit(resource.RLIMIT_DATA, limits)
        if _used() > cap - _NEAR:
            raise MemoryError from error
        raise
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, limits)
        _used_before = None


def allow(allowance: int) -> None:
    """Change the allowance of the `capped` block that is running, if there is one."""
    if _used_before is not None:
        cap, hard = _used_before + _MARGIN + allowance, resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (cap if hard < 0 else min(cap, hard), hard))


def peak() -> int:
    """The most bytes that the process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1024 if sys.platform == "linux" else 1)


def _used() -> int:
    return int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
