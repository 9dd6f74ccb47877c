"""Using the machine's other cores for work that only computes."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_SMALLEST_SHARE = 150  # a fork costs more than it saves for fewer items
_MOST_PROCESSES = 4
_CHUNKS = 64  # the work is split into this many parts, and each free process takes the next


def parallel_map(
    function: Callable[[T], R],
    items: Sequence[T],
    despite_threads: bool = False,
    item_size: int = 1,
) -> list[R]:
    """`list(map(function, items))`. Only the first item is sure to be done in this process.

    After that one, this process works from the end of a short list, and the others from its start.

    The workers are forked, so they inherit all that is worked out so far. Results are pickled.
    Forking is only safe on Linux, and while no other thread can hold a lock that `function` needs.
    With `despite_threads`, the caller guarantees that. `item_size` is an item's work, in pages.
    """
    share = len(items) * item_size // _SMALLEST_SHARE
    count = min(_cores(despite_threads), _MOST_PROCESSES, len(items), share)
    if count < 2:
        return list(map(function, items))
    from multiprocessing import get_context

    try:
        left: Any = get_context("fork").Array("i", (1, _CHUNKS - 1))  # the first and the last chunk
    except (OSError, ImportError):  # the system has no semaphores
        return list(map(function, items))
    owner = os.getpid()

    def do(chunk: int) -> list[R]:
        return list(map(function, items[chunk::_CHUNKS]))

    def take() -> int | None:
        is_owner = os.getpid() == owner
        if not is_owner and os.getppid() != owner:  # the parent process was killed
            return None
        with left.get_lock():
            first, last = left[:]
            if first > last:
                return None
            left[:] = (first, last - 1) if is_owner else (first + 1, last)
            return int(last if is_owner else first)

    def work() -> dict[int, list[R]]:
        return {chunk: do(chunk) for chunk in iter(take, None)}

    workers = [_forked(work) for _ in range(count - 1)]
    try:
        done = {0: do(0)} | work()
    finally:
        left[0] = _CHUNKS
        answers = [wait() for wait in workers]
    for answer in filter(None, answers):
        done |= answer
    # What a worker failed at is done again here, where an error can be raised.
    chunks = [done[chunk] if chunk in done else do(chunk) for chunk in range(_CHUNKS)]
    return [chunks[at % _CHUNKS][at // _CHUNKS] for at in range(len(items))]


def in_background(function: Callable[[], R]) -> Callable[[], R | None]:
    """Call it on another core, and give a function that waits for its result.

    That result is `None` where there is no other core, or if anything goes wrong.
    """
    return _forked(function) if _cores(despite_threads=False) > 1 else lambda: None


def _forked(function: Callable[[], R]) -> Callable[[], R | None]:
    from multiprocessing import get_context

    def answer() -> None:
        reader.close()  # so that sending fails if nobody waits any more
        with suppress(BaseException):
            writer.send(function())

    def result() -> R | None:
        with reader, suppress(OSError, EOFError):
            value: R = reader.recv()
            return value
        return None

    context = get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    # The child keeps this mask, so Ctrl-C prints no traceback of its own.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        with (
            writer,
            suppress(OSError, AssertionError),  # a pool's worker may have no children
            warnings.catch_warnings(action="ignore", category=DeprecationWarning),
        ):
            context.Process(target=answer, daemon=True).start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return result


def _cores(despite_threads: bool) -> int:
    if sys.platform == "linux" and (despite_threads or threading.active_count() == 1):
        return len(os.sched_getaffinity(0))
    return 1
