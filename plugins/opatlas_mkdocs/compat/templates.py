"""Loading the theme quickly: each template is compiled once, and its icons are not listed."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from jinja2 import BytecodeCache, Environment, FileSystemLoader, TemplateError
from jinja2.bccache import Bucket
from mkdocs.config.defaults import MkDocsConfig

from opatlas.plumbing.parallel import in_background
from opatlas_mkdocs.compat.other_plugins import unknown_listener

# The templates that Material needs for any page, and that take a while to compile.
_PARTIALS = """actions content copyright feedback footer header icons nav nav-item search
    source-file tags toc toc-item"""
_SLOW = ("base.html", *(f"partials/{name}.html" for name in _PARTIALS.split()))


class _InMemory(BytecodeCache):
    """Keeps compiled templates in memory, because our cache on disk must hold no code."""

    def __init__(self) -> None:
        self.by_key: dict[str, bytes] = {}
        self.is_begun = False

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        return f"{name}|{filename}"  # Jinja's own key fails on a path that is not UTF-8

    def get_bucket(
        self, environment: Environment, name: str, filename: str | None, source: str
    ) -> Bucket:
        """A hook that wraps `get_env` may change how a template compiles."""
        options = [item for item in vars(environment).items() if isinstance(item[1], str | bool)]
        key = f"{name}|{options}|{sorted(environment.extensions)}"
        return super().get_bucket(environment, key, filename, source)

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self.by_key.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self.by_key[bucket.key] = bucket.bytecode_to_string()


_COMPILED = _InMemory()


class _WithoutHiddenFolders(FileSystemLoader):
    """MkDocs lists the theme to copy its files, and then drops Material's 14,000 hidden icons."""

    def list_templates(self) -> list[str]:
        found = set()
        for root in self.searchpath:
            for folder, children, names in os.walk(root):
                children[:] = [child for child in children if not child.startswith(".")]
                found |= {Path(folder, name).relative_to(root).as_posix() for name in names}
        return sorted(found)


def load_theme_quickly(config: MkDocsConfig) -> Callable[[], None]:
    """Share compiled templates among the theme's Jinja environments, since a build makes several.

    Another core compiles the templates meanwhile. Call the result before the first is used.
    """
    if unknown_listener(config, "env"):  # another plugin may change how templates compile
        return lambda: None
    get_env = config.theme.get_env

    def get_quick_env() -> Environment:
        env = get_env()
        env.loader, env.bytecode_cache = _WithoutHiddenFolders(config.theme.dirs), _COMPILED
        return env

    def compile_ahead() -> dict[str, bytes]:
        env = get_quick_env()
        for name in _SLOW:
            with suppress(TemplateError):  # the build reports it, if it needs that one
                env.get_template(name)
        return _COMPILED.by_key

    config.theme.get_env = get_quick_env  # type: ignore[method-assign]
    if _COMPILED.is_begun:
        return lambda: None
    _COMPILED.is_begun, compiled = True, in_background(compile_ahead)
    return lambda: _COMPILED.by_key.update(compiled() or {})


def keep_templates_of_mkdocstrings(config: MkDocsConfig) -> None:
    """Under `serve` it compiles them again for every edit, which takes most of the time."""
    plugin: Any = config.plugins.get("mkdocstrings")
    try:
        get_handler = plugin.handlers.get_handler
    except (AttributeError, RuntimeError):  # it is absent, or disabled
        return

    def get_quick_handler(*arguments: Any, **options: Any) -> Any:
        handler = get_handler(*arguments, **options)
        handler.env.bytecode_cache = _COMPILED
        return handler

    plugin.handlers.get_handler = get_quick_handler
