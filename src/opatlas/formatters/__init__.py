"""Formatters turn a reference into files."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from opatlas.catalog.reference import Reference

__all__ = ["Formatter"]


class Formatter(ABC):
    """Register a subclass in the entry point group `opatlas.formatters`."""

    @abstractmethod
    def format(self, reference: Reference) -> Iterable[tuple[str, str | bytes]]:
        """Each file's relative path, with `/` between folders, and its content."""
