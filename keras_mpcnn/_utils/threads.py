"""Spreading work over the cores, for functions that release Python's lock while they compute."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from keras_mpcnn._utils.messages import progress

Item = TypeVar("Item")
Result = TypeVar("Result")
_MAX_PARTS_AT_ONCE = 4  # each holds tens of megabytes


def usable_cores() -> int:
    """In a container, these can be fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
            queued.append(pool.submit(work, item))
            if len(queued) > 2 * threads:
                yield queued.popleft().result()
        yield from (future.result() for future in queued)


def in_parts(work: Callable[[int], Result], count: int, step: int, title: str) -> list[Result]:
    """The results for each `step` of `count` rows, with a progress bar. `work` gets a first row."""
    starts = range(0, count, step)
    results = in_threads(work, starts, min(usable_cores(), _MAX_PARTS_AT_ONCE))
    return [result for _, result in zip(progress(starts, desc=title), results, strict=True)]
