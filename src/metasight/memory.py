"""Refuse work that cannot fit in memory, before it starts."""

from contextlib import suppress
from pathlib import Path

lazy import psutil

from metasight.errors import LimitError

# Less than the libraries themselves take, so not worth asking the system about.
_ALWAYS_FITS = 2**27
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_memory(need: float, what: str) -> None:
    """`need` is in bytes, and `what` starts the message."""
    if need > _ALWAYS_FITS and need > (free := free_memory()):
        raise LimitError(
            f"{what} needs about {need / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            "Use a part of it, or a larger machine."
        )


def free_memory() -> int:
    """The least that the machine, a container and `ulimit` leave to this process."""
    process = psutil.Process()
    used, free = process.memory_info(), [psutil.virtual_memory().available]
    if psutil.LINUX:
        for name in _CONTAINER_LIMITS:
            with suppress(OSError, ValueError):
                free.append(int(Path(name).read_text()) - used.rss)
        for limit, counted in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (allowed := process.rlimit(limit)[0]) != psutil.RLIM_INFINITY:
                free.append(allowed - counted)
    return max(0, min(free))
