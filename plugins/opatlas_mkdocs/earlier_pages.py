"""The pages of the last build. Moving one back is quicker than deleting it and writing it anew."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from mkdocs.utils import write_file


class EarlierPages:
    def __init__(self, folder: Path, cache_folder: Path | None) -> None:
        """Takes the folder out of the site, before MkDocs empties that."""
        self._folder, self._earlier = str(folder), ""
        self._aside: tempfile.TemporaryDirectory[str] | None = None
        if cache_folder and folder.is_dir() and not folder.is_symlink():
            with suppress(OSError):  # the cache may be missing, or on another disk
                self._aside = tempfile.TemporaryDirectory(dir=cache_folder)
                self._earlier = str(folder.rename(Path(self._aside.name, "pages")))

    def write(self, name: str, content: bytes) -> None:
        """Write a file, or move the last build's file back if it has the same bytes."""
        target = os.path.join(self._folder, name)
        if self._earlier:
            with suppress(OSError):
                earlier = os.path.join(self._earlier, name)
                with open(earlier, "rb", buffering=0) as file:
                    is_same = file.read(len(content) + 1) == content
                if is_same:
                    return _move(earlier, target)
        return write_file(content, target)

    def delete_the_rest(self) -> None:
        if self._aside:
            self._aside.cleanup()


def _move(file: str, target: str) -> None:
    """Move a file. An `index.html` that is alone in its folder is moved with the folder."""
    folder, name = os.path.split(file)
    if name == "index.html" and os.listdir(folder) == [name]:
        file, target = folder, os.path.dirname(target)
    os.rename(file, target)
