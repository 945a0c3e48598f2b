"""Where a build's tasks run: in child processes here, or in those of a Dask cluster's workers."""

import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from loky.backend.reduction import dumps
lazy import distributed

from metasight.compiled import worker_count
from metasight.errors import InputError
from metasight.metabase.limited import Children, Limits, Stopped, run_on_cluster_worker

KILLED = Stopped("crashed", "each worker that ran it died")
_CONNECTING_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    """`capacity` gives the number of tasks that can run at once."""

    executor: Executor
    run: Callable[[bytes, Limits, str], Any]
    capacity: Callable[[], int]
    killed: tuple[type[Exception], ...] = ()
    build: str = field(default_factory=lambda: uuid.uuid4().hex)

    def submit(self, work: Callable[[], Any], limits: Limits) -> Future:
        # As bytes, so that only the child that runs it imports the user's modules.
        return self.executor.submit(self.run, bytes(dumps(work)), limits, self.build)

    def result(self, future: Future) -> Any:
        """What the task returned, or `Stopped`."""
        try:
            return future.result()
        except self.killed:
            return KILLED
        except CancelledError:
            raise InputError(
                "The scheduler was lost. Finished work is kept; run again to resume."
            ) from None


@contextmanager
def start_workers(n_jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    if scheduler is None:
        count, children = worker_count(n_jobs), Children()
        threads = ThreadPoolExecutor(count)
        try:
            yield Workers(threads, children.run, lambda: count)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            children.close()
        return
    try:
        client = distributed.Client(scheduler, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except ImportError:
        raise InputError("A scheduler needs Dask: install metasight's extra, `cluster`.") from None
    except OSError, ValueError:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`."
        ) from None
    with client:
        yield Workers(
            client.get_executor(pure=False),
            run_on_cluster_worker,
            lambda: max(1, sum(client.nthreads().values())),
            (distributed.KilledWorker,),
        )
