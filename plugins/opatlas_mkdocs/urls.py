"""The addresses of a catalogue's pages, relative to each other."""

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.utils import get_relative_url
from pathspec import GitIgnoreSpec

from opatlas.formatters.links import Href


class Patterns:
    """The pages of a catalogue that any of some options, such as `exclude_docs`, match."""

    def __init__(self, folder: str, *options: GitIgnoreSpec | None) -> None:
        self._folder = folder
        self._options = list(filter(None, options))
        self.key = [[repr(pattern.pattern) for pattern in o.patterns] for o in self._options]

    def __contains__(self, path: str) -> bool:
        return bool(self._options) and any(
            option.match_file(self._folder + path) for option in self._options
        )


def options_key(config: MkDocsConfig) -> object:
    """The site's options that decide which pages there are, and where."""
    patterns = [Patterns("", option).key for option in (config.exclude_docs, config.draft_docs)]
    return patterns, config.use_directory_urls


def destination_of(url: str) -> str:
    """The file that a page's address stands for."""
    return url.removeprefix("./") + ("index.html" if url.endswith("/") else "")


def href_from(origin: str, urls: dict[str, str]) -> Href:
    """`origin` is an address, relative to the same folder as `urls`."""
    return lambda page: get_relative_url(urls[page], origin) if page in urls else None
