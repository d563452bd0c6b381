"""The CPU and memory limits of this process's container, from cgroup v1 or v2."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")


def cores() -> int:
    """The cores that this process may run on, or its CPU limit rounded up if that is less."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = [*_numbers("cpu", "cpu.max"), *_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([allowed, *(math.ceil(quota / period) for quota, period in limits)])


def memory_limit() -> float:
    """Bytes, or infinity. Version 1 writes no limit as a number too large to matter."""
    limits = [*_numbers("memory", "memory.max"), *_numbers("memory", "memory.limit_in_bytes")]
    return min((limit for (limit,) in limits), default=math.inf)


def limit_thread_pools() -> None:
    """Arrow and BLAS size their pools by the host's cores, unless this is set before they are imported."""
    os.environ.setdefault("OMP_NUM_THREADS", str(cores()))


def _numbers(controller: str, *files: str) -> Iterator[list[int]]:
    """What the files hold, in each group where they set a limit. "max" and -1 set none."""
    for group in _groups(controller):
        with suppress(OSError):
            words = [word for file in files for word in (group / file).read_text().split()]
            if words and all(map(str.isdigit, words)):
                yield list(map(int, words))


def _groups(controller: str) -> Iterator[Path]:
    """This process's group and those above it, whose limits bind it too.

    A container may be told the host's path for its group, and yet have that group mounted as the root.
    """
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                mount, own = _MOUNT / controller if controllers else _MOUNT, Path(path.lstrip("/"))
                yield from (mount / each for each in (own, *own.parents))
