"""Reading sources and laying out pages make millions of objects and hardly a cycle."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_garbage_collection(for_good: bool = False) -> Iterator[None]:
    """Pause the collector. `for_good` also freezes all objects at the end, so use it only once."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if for_good:
            gc.freeze()
        if was_enabled:
            gc.enable()
