"""What the site's other plugins, hooks and templates mean for our pages."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig

# These neither read a page's Markdown nor change how it is themed.
_KNOWN = (
    "opatlas_mkdocs.",
    "mkdocs.contrib.search",
    "material.plugins.search.",
    "material.plugins.offline.",
)


def may_read_markdown(config: MkDocsConfig) -> bool:
    """Whether anything could tell that our pages have no Markdown."""
    unknown = any(
        not type(plugin).__module__.startswith(_KNOWN) for plugin in config.plugins.values()
    )
    return unknown or theme_is_overridden(config)


def listens_to(config: MkDocsConfig, *events: str) -> bool:
    """Whether a plugin or hook that we do not know handles one of the events."""
    handlers = (handler for event in events for handler in config.plugins.events[event])
    return any(
        not str(getattr(handler, "__module__", "")).startswith(_KNOWN) for handler in handlers
    )


def theme_is_overridden(config: MkDocsConfig) -> bool:
    """Whether a template of the user's may treat one page differently from another."""
    if not config.theme.custom_dir:
        return False
    files = (path for path in Path(config.theme.custom_dir).rglob("*") if path.is_file())
    tags = (tag for path in files for tag in re.findall(rb"\{[{%][^}]*", path.read_bytes()))
    return any(re.search(rb"page|nav|toc|random", tag) for tag in tags)
