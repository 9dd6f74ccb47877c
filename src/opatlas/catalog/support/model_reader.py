"""A model as a reader hands it over, whatever its format."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from msgspec import Struct

from opatlas.catalog.support.support import Support
from opatlas.catalog.support.use import Use
from opatlas.model import Opset
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.extensions import start_installed
from opatlas.plumbing.files import LFS_POINTER, shown


class Node(Struct, frozen=True, gc=False):
    name: str
    use: Use
    within: str = ""  # the subgraph or function that holds it
    spare: bool = False  # it does nothing or gives a constant, so an optimizer may drop it
    # The node's device, in which `{}` means the one asked about: "XLA_{}_JIT", or always "CPU".
    device: str = "{}"


class Model(Struct, frozen=True):
    nodes: Sequence[Node]
    opsets: tuple[Opset, ...] = ()
    format: int | None = None
    problems: Sequence[str] = ()  # what makes it invalid, and is no one node's fault


class ModelReader(ABC):
    """Reads one model format. Register subclasses as entry points in `opatlas.model_readers`."""

    suffixes: ClassVar[tuple[str, ...]] = ()

    def takes(self, path: Path, start: bytes) -> bool:
        """`start` is the first bytes of a file, and empty for a folder."""
        return path.name.lower().endswith(self.suffixes)

    @abstractmethod
    def read(self, path: Path, support: Support) -> Model:
        """Every node with its types, nested ones too. `support` has the catalogue's schemas."""


def read_model(path: Path, support: Support) -> Model:
    """The first reader gets a file that none takes, and says if it is no model."""
    start = b""
    if os.path.isfile(path):  # a pipe could not be read again
        with suppress(OSError), path.open("rb") as file:  # the reader reports the error
            start = file.read(64)
    if start.startswith(LFS_POINTER):
        raise OpatlasError(f"{shown(path)} is a Git LFS pointer. Fetch it with `git lfs pull`.")
    readers: list[ModelReader] = list(start_installed("model_reader").values())
    reader = next((reader for reader in readers if reader.takes(path, start)), readers[0])
    return reader.read(path, support)
