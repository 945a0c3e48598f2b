"""The one numba decorator, and threads over the kernels that it makes."""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, event
from numba.core.runtime import rtsys
from numba.extending import intrinsic, overload
lazy import loky

from metasight.errors import InputError


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile on first use, cache on disk and release the GIL.

    Keep a kernel and all that it calls in one file: the cache misses edits elsewhere.
    """

    def compile_(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
        with suppress(RuntimeError):  # no directory is writable
            compiled._cache = _Cache(function)
        return compiled

    return compile_ if function is None else compile_(function)


class _Cache(caching.FunctionCache):
    """numba's own first loads all that the compiler needs, SciPy included, which takes longer
    than most commands' work. Code that is already compiled needs only the memory allocator."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        try:
            with self._guard_against_spurious_io_errors():
                return self._load_overload(sig, target_context)
        except AttributeError, ImportError:
            # The index is an older version's, and names a class that is gone.
            return self.flush()


def prefetch(address: np.int64) -> None:
    """In a kernel, start loading this memory into the cache. A wrong address does no harm."""


@overload(prefetch)
def _compiled_prefetch(address: int) -> Any:
    def compiled(address: int) -> None:
        _prefetch_instruction(address)  # type: ignore[call-arg]

    return compiled


@intrinsic
def _prefetch_instruction(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        # To be read, kept in every level of the cache, and data rather than code.
        given = builder.inttoptr(arguments[0], cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in given])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch"), given)

    return numba.void(numba.int64), emit


def frozen(array: np.ndarray) -> np.ndarray:
    """A contiguous, read-only view. A kernel compiles anew for each other form of an argument."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


class _CompileNotice(event.Listener):
    """Say once why a first run is slow. Loading a cached kernel raises no such event."""

    said = False

    def on_start(self, compiling: Any) -> None:
        module = compiling.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith("metasight."):
            self.said = True
            print("metasight is compiling its kernels; later runs reuse them.", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def worker_count(n_jobs: int | None) -> int:
    """scikit-learn's meaning: None is one, -1 is every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if n_jobs == 0 or n_jobs != int(n_jobs):
        raise InputError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _usable_cores() + 1 + int(n_jobs))


@cache
def _usable_cores() -> int:
    # Unlike the standard library's, loky's count obeys a container's CPU quota.
    return loky.cpu_count()


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> list[Result]:
    """`function` over `items`, in order."""
    if n_jobs == 1:
        return [function(item) for item in items]
    items = list(items)
    workers = min(worker_count(n_jobs), len(items))
    if workers <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, items))
