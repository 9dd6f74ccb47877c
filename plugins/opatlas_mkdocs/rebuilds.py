"""Work that a rebuild under `serve` need not wait for."""

import shutil
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from jinja2 import BytecodeCache, Environment
from jinja2.bccache import Bucket
from mkdocs.config.defaults import MkDocsConfig

from opatlas_mkdocs.others import listens_to


class _InMemory(BytecodeCache):
    """Not on disk, where a cache holds no code. Jinja checks each entry against its source."""

    def __init__(self) -> None:
        self._compiled: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._compiled.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._compiled[bucket.key] = bucket.bytecode_to_string()


_COMPILED = _InMemory()


def keep_templates_compiled(env: Environment, config: MkDocsConfig) -> None:
    if not listens_to(config, "env"):  # a plugin may change how templates compile
        env.bytecode_cache = _COMPILED


def discard_pages(config: MkDocsConfig, folder: str) -> None:
    """Delete the last build's pages in the background, which MkDocs would do before it starts."""
    with suppress(OSError):
        aside = tempfile.mkdtemp(prefix=".", dir=config.site_dir)  # MkDocs leaves hidden ones
        try:
            Path(config.site_dir, folder).rename(Path(aside, "pages"))
        finally:
            threading.Thread(target=shutil.rmtree, args=(aside, True)).start()
