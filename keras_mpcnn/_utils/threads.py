"""How many threads to use, and spreading work that releases Python's lock over them."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

from keras_mpcnn._utils.messages import progress
from keras_mpcnn.errors import InputError, argument

Item = TypeVar("Item")
Result = TypeVar("Result")
_MACHINE_CORES = os.cpu_count() or 1
_MAX_PARTS_AT_ONCE = 4  # each holds tens of megabytes

_chosen: ContextVar[int | None] = ContextVar("threads", default=None)


def usable_cores() -> int:
    """In a container, these can be fewer than the machine's, by its affinity or by its quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, cpu_quota() or cores or 1)


def thread_count(variable: str = "") -> int:
    """The number that the user chose, or that of a library's own `variable`, or one a core."""
    if chosen := _chosen.get():
        return chosen
    given = os.environ.get(variable, "")
    return (int(given) if given.isdecimal() else 0) or usable_cores()


def checked_threads(threads: Any) -> int | None:
    if threads is None:
        return None
    if not isinstance(threads, Integral) or int(threads) < 1:
        raise InputError(
            f"{argument('threads', threads)} is not a number of threads.\n"
            "Pass a whole number from 1, or leave it out for one thread a core."
        )
    return int(threads)


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Within this block, `thread_count` gives `threads` unless that is None. NumPy keeps to it."""
    token = _chosen.set(checked_threads(threads) or _chosen.get())
    try:
        with _blas_threads(thread_count()):  # it has one a core of the machine, whatever the quota
            yield
    finally:
        _chosen.reset(token)


def one_blas_thread() -> AbstractContextManager[None]:
    """For many small products, which are better spread over the cores than each one is."""
    return _blas_threads(1)


@contextmanager
def _blas_threads(count: int) -> Iterator[None]:
    pools = _blas_pools() if count < _MACHINE_CORES else []
    lowered = [(pool, before) for pool in pools if (before := pool.num_threads) > count]
    try:
        for pool, _ in lowered:
            pool.set_num_threads(count)
        yield
    finally:
        for pool, before in lowered:
            pool.set_num_threads(before)


@cache
def _blas_pools() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """The results in order. Few items are queued at a time, so that Ctrl-C stops it soon."""
    if min(threads, len(items)) < 2:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        queued: deque[Future[Result]] = deque()
        for item in items:
            queued.append(pool.submit(copy_context().run, work, item))
            if len(queued) > 2 * threads:
                yield queued.popleft().result()
        yield from (future.result() for future in queued)


def in_parts(work: Callable[[int], Result], count: int, step: int, title: str) -> list[Result]:
    """The results for each `step` of `count` rows, with a progress bar. `work` gets a first row."""
    starts = range(0, count, step)
    results = in_threads(work, starts, min(thread_count(), _MAX_PARTS_AT_ONCE))
    return [result for _, result in zip(progress(starts, desc=title), results, strict=True)]


@cache
def cpu_quota(root: Path = Path("/")) -> int | None:
    """The tightest quota of this process's groups and their parents, rounded up to whole cores.

    Docker's --cpus, a Kubernetes limit and systemd's CPUQuota all set one in Linux's control
    groups. joblib reads only the root's, and so misses that of a service or a batch job.
    """
    groups = {Path()}
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text("utf-8", "surrogateescape").splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(name.lstrip("/"))
                groups |= {group, *group.parents}
    quotas = []
    for group in groups:
        new, old = root / "sys/fs/cgroup" / group, root / "sys/fs/cgroup/cpu" / group
        for files in ([new / "cpu.max"], [old / "cpu.cfs_quota_us", old / "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # no limit is "max" in version 2, and -1 in 1
                time, period = map(int, b" ".join(map(Path.read_bytes, files)).split())
                if time > 0:
                    quotas.append(math.ceil(time / period))
    return min(quotas, default=None)
