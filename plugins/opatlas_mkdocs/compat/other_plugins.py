"""What the site's other plugins, hooks and templates mean for our pages."""

import re
from functools import cache
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import get_plugin_logger

# These plugins handle each page by itself, so they need not see all of our pages.
_PAGE_BY_PAGE = (
    "opatlas_mkdocs.",
    *(f"material.plugins.{name}." for name in ("blog", "search", "tags")),
    "mike.",
    "mkdocs_literate_nav.",
    "mkdocs_minify_plugin.",
    "mkdocs_section_index.",
)
# These plugins do not read a page's Markdown, and only its `meta` changes how they theme it.
_KNOWN = (
    *_PAGE_BY_PAGE,
    "mkdocs.contrib.search",
    "properdocs.contrib.search",
    *(f"material.plugins.{name}." for name in ("meta", "offline", "optimize", "privacy")),
    "mkdocs_autorefs.",
    "mkdocs_awesome_nav.",
    "mkdocs_git_revision_date_localized_plugin.",
    "mkdocstrings.",
)
_EVENTS_WITHOUT_PAGES = {"startup", "shutdown", "serve", "config", "pre_build", "build_error"}
_KNOWN_THEMES = ("material", "mkdocs", "readthedocs")
_TAG = re.compile(rb"\{%.*?(?:%\}|\Z)|\{\{.*?(?:\}\}(?!\})|\Z)", re.DOTALL)


@cache  # so that `serve` says it once
def say_why_slower(what: str, reason: str) -> None:
    get_plugin_logger("opatlas").info(f"{what}, which is slower: {reason}.")


def why_every_page(config: MkDocsConfig) -> str:
    """Why all pages must go through MkDocs' own build; empty if they need not."""
    if reason := why_no_stencils(config):
        return reason
    events = config.plugins.events.keys() - _EVENTS_WITHOUT_PAGES
    if name := unknown_listener(config, *events, known=_PAGE_BY_PAGE):
        return f"the plugin or hook {name} may need them all"
    return "a template in `extra_templates` may need them all" if config.extra_templates else ""


def why_no_stencils(config: MkDocsConfig) -> str:
    if config.theme.name != "material":
        return "the theme is not Material"
    if theme_is_overridden(config):
        return "a template in `custom_dir` looks at the page or the nav"
    name = unknown_listener(config, "env", "page_context")
    return name and f"the plugin or hook {name} may change how a page is themed"


def may_change_pages(config: MkDocsConfig) -> bool:
    """Whether another plugin or hook handles page events, and so may change our pages."""
    events = (event for event in config.plugins.events if "page" in event)
    passive = ("opatlas_mkdocs.", "material.plugins.search.")
    return bool(unknown_listener(config, *events, known=passive))


def may_read_markdown(config: MkDocsConfig) -> bool:
    """Whether anything could tell that our pages have no Markdown."""
    unknown = unknown_listener(config, *config.plugins.events.keys() - _EVENTS_WITHOUT_PAGES)
    return bool(unknown) or config.theme.name not in _KNOWN_THEMES or theme_is_overridden(config)


def unknown_listener(config: MkDocsConfig, *events: str, known: tuple[str, ...] = _KNOWN) -> str:
    """The name of a plugin or hook that we do not know and that handles one of the events."""
    for name, plugin in config.plugins.items():
        listens = any(hasattr(plugin, f"on_{event}") for event in events)
        if listens and not type(plugin).__module__.startswith(known):
            return str(name)
    return ""


def theme_is_overridden(config: MkDocsConfig) -> bool:
    """Whether a template of the user's may treat one page differently from another."""
    if not config.theme.custom_dir:
        return False
    files = (path for path in Path(config.theme.custom_dir).rglob("*") if path.is_file())
    tags = (tag for path in files for tag in _TAG.findall(path.read_bytes()))
    return any(re.search(rb"page|nav|toc|random", tag) for tag in tags)
