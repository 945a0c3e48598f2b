"""Run a task in a reusable child process that is killed at a time or memory limit."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil
from loky import ProcessPoolExecutor

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

# loky replaces a child that has grown after a large table. That is routine here.
warnings.filterwarnings("ignore", "A worker (was restarted|stopped) while", module="loky")


@dataclass(frozen=True)
class Limits:
    seconds: float
    gigabytes: float

    @property
    def messages(self) -> dict[str, str]:
        return {
            "timeout": f"stopped at the limit of {self.seconds:g} s",
            "memory": f"stopped at the limit of {self.gigabytes:g} GB",
        }


@dataclass(frozen=True)
class Stopped:
    """Why a task gave no result: `status` is failed, timeout, memory or crashed."""

    status: str
    message: str

    @classmethod
    def by(cls, error: BaseException) -> Stopped:
        return cls("failed", f"{type(error).__name__}: {error}".splitlines()[0])


class Children:
    """Child processes, one for each thread that is running a task."""

    def __init__(self) -> None:
        self._idle: list[ProcessPoolExecutor] = []
        self._build_of: dict[ProcessPoolExecutor, str] = {}
        self._lock = threading.Lock()
        self._closed = False

    def run(self, task: bytes, limits: Limits, build: str) -> Any:
        """The pickled task's result, or `Stopped`.

        A child serves one `build` only, since a user's modules may change before the next.
        """
        seconds = limits.seconds if limits.seconds < threading.TIMEOUT_MAX else None
        # A child can die through no fault of its task, so the task gets a second one.
        for _ in range(2):
            child = self._take(build)
            try:
                # Starting up does not count against the task's time.
                child.submit(os.getpid).result()
                result = child.submit(_guarded, task, limits.gigabytes).result(seconds)
            except BrokenExecutor:
                self._kill(child)
                continue
            except (TimeoutError, MemoryError) as error:
                self._kill(child)
                status = "timeout" if isinstance(error, TimeoutError) else "memory"
                return Stopped(status, limits.messages[status])
            with self._lock:
                self._idle.append(child)
            return result
        return Stopped("crashed", "its process died twice")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            children = list(self._build_of)
        for child in children:
            self._kill(child)

    def _take(self, build: str) -> ProcessPoolExecutor:
        while True:
            with self._lock:
                if self._closed:
                    raise RuntimeError("the build has stopped")
                if not self._idle:
                    child = ProcessPoolExecutor(
                        1, initializer=_start, initargs=(os.getpid(),), env=_ONE_THREAD
                    )
                    self._build_of[child] = build
                    return child
                if self._build_of[child := self._idle.pop()] == build:
                    return child
            self._kill(child)

    def _kill(self, child: ProcessPoolExecutor) -> None:
        child.shutdown(kill_workers=True)
        with self._lock:
            self._build_of.pop(child, None)


_CLUSTER_CHILDREN = Children()


def run_on_cluster_worker(task: bytes, limits: Limits, build: str) -> Any:
    # Dask marks its workers as daemons, which may not have children. Ours leave with them.
    multiprocessing.current_process().daemon = False
    return _CLUSTER_CHILDREN.run(task, limits, build)


def _guarded(task: bytes, gigabytes: float) -> Any:
    _limit_memory(gigabytes)
    try:
        return pickle.loads(task)()
    except MemoryError:
        raise
    except BaseException as error:  # a learner may call sys.exit
        return Stopped.by(error)


def _start(parent: int) -> None:
    import metasight.learners.pipeline  # noqa: F401  (the slow imports, before any clock runs)

    # Ctrl-C is the coordinator's to handle, and standard output is for its result.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()


def _exit_after(parent: int) -> None:
    # Not getppid: on Windows it goes on naming a parent that has died.
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _limit_memory(gigabytes: float) -> None:
    if psutil.LINUX:
        process = psutil.Process()
        _, ceiling = process.rlimit(psutil.RLIMIT_DATA)
        most = sys.maxsize if ceiling == psutil.RLIM_INFINITY else ceiling
        process.rlimit(psutil.RLIMIT_DATA, (int(min(gigabytes * 2**30, most)), ceiling))
