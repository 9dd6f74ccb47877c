"""The Markdown extension `opatlas`: `op:` links and `!opatlas` directives under Zensical.

All that we use of Zensical's insides is here: how it names the page, and where it keeps pages.
"""

import re
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from markdown import Extension, Markdown
from markdown.extensions.attr_list import AttrListExtension
from markdown.preprocessors import Preprocessor

from opatlas.api import load_site
from opatlas.catalog.paths import FRONT_PAGE
from opatlas.catalog.reference import Reference
from opatlas.formatters.assets import SCRIPT, STYLESHEET
from opatlas.formatters.html import HtmlWriter
from opatlas.formatters.links import relative_href
from opatlas.formatters.zensical import PAGE_MARK, as_raw_html
from opatlas.pages.blocks import Block
from opatlas.pages.mentions import expand_mentions
from opatlas.plumbing.cache import stamp
from opatlas.plumbing.errors import OpatlasError, printable
from opatlas.plumbing.files import upload_records
from opatlas.project.site_config import catalogue_paths, find_config

_CONTEXT = "rendering_context"  # Zensical's preprocessor, which holds the page and the options
_MARK = "<!-- opatlas filled in {} -->"
_MARKED = re.compile(_MARK.format(r"([\w%./~-]+)").encode())
_loading = threading.Lock()


class OpatlasExtension(Extension):
    def __init__(self, **options: Any) -> None:
        self.config = {"config_file": ["", "The site's file, if it has an unusual name."]}
        if unknown := sorted(options.keys() - self.config.keys()):
            raise OpatlasError(
                f"The Markdown extension `opatlas` has no option `{unknown[0]}`. "
                "Move it to [project.plugins.opatlas]."
            )
        super().__init__(**options)

    def extendMarkdown(self, md: Markdown) -> None:
        if _CONTEXT in md.preprocessors:  # elsewhere the plugin does this work
            # After snippets are included and fenced code is put aside, and before raw HTML is.
            md.preprocessors.register(_Mentions(md, self.getConfig("config_file")), "opatlas", 22)


class _Mentions(Preprocessor):
    def __init__(self, md: Markdown, config_file: str) -> None:
        super().__init__(md)
        self.config_file = config_file

    def run(self, lines: list[str]) -> list[str]:
        if any(line.startswith(PAGE_MARK) for line in lines):  # an export has no mentions left
            AttrListExtension().extendMarkdown(self.md)
            return lines
        context: Any = self.md.preprocessors[_CONTEXT]
        page, options = context.page.path, context.config
        text = "\n".join([*lines, *self._script(page, options)])
        if not re.search(r"(\]\( ?<?|\]:[ \t]*)op:|!opatlas", text):
            return text.split("\n")

        def warn(why: str) -> None:
            message = printable(f"In {page}, {why}")
            if options.get("strict") or {"--strict", "-s"} & {*sys.argv}:
                raise OpatlasError(message)
            print(f"Warning: opatlas: {message}", file=sys.stderr)

        def href(reference: Reference, path: str) -> str:
            return quote(relative_href(page)(f"{reference.settings.path}/{path}".lstrip("/")))

        def embed(reference: Reference, blocks: list[Block]) -> str:
            html = HtmlWriter(lambda path: href(reference, path), reference).blocks(blocks)
            style = f'<link rel="stylesheet" href="{href(reference, STYLESHEET)}">'
            return self.md.htmlStash.store(as_raw_html(f"<div>{style}{html}</div>"))

        try:
            references = _references(Path(options["root_dir"]), self.config_file, options)
        except OpatlasError as error:
            warn(f"links to operators are left as they are. {error}")
        else:
            text = expand_mentions(text, references, href, embed, warn)
        return [*text.split("\n"), "", _MARK.format(quote(page)), ""]

    def _script(self, page: str, options: dict[str, Any]) -> list[str]:
        """Our script ranks operators in the search, which every page has."""
        root = Path(options["root_dir"])
        with suppress(OpatlasError, OSError):
            file = root / self.config_file if self.config_file else find_config(root)
            for path in _paths(file, stamp(file)) if file else ():
                if (root / options["docs_dir"] / path / SCRIPT).is_file():
                    source = quote(relative_href(page)(f"{path}/{SCRIPT}".lstrip("/")))
                    return ["", self.md.htmlStash.store(f'<script src="{source}"></script>'), ""]
        return []


@lru_cache(maxsize=8)
def _paths(file: Path, edited: object) -> list[str]:
    return catalogue_paths(file)


def _references(root: Path, name: str, options: dict[str, Any]) -> list[Reference]:
    if not (file := root / name if name else find_config(root)):
        raise OpatlasError("There is no zensical.toml. Name the site's file as `config_file`.")
    references = []
    for path in catalogue_paths(file):
        folder = root / options["docs_dir"] / path
        if not (folder / FRONT_PAGE).is_file():
            raise OpatlasError(
                f"Their pages are missing. Run `opatlas export --format zensical --to {folder}`."
            )
        threading.current_thread()  # Python now counts Zensical's thread, so no scan will fork
        with _loading:
            exported = tuple(map(stamp, (file, *upload_records(folder))))
            references.append(_reference(file, path, exported))
    return references


@lru_cache(maxsize=8)
def _reference(file: Path, path: str, exported: object) -> Reference:
    """Load the reference anew when `exported` changes. The export already gave its warnings."""
    return load_site(file, path)


def refresh_mentions(root: Path, docs_dir: str) -> None:
    """Have Zensical fill in the owner's pages again. It would keep them until they are edited."""
    docs, pages = (root / docs_dir).resolve(), set()
    for entry in (root / ".cache").glob("[0-9]*"):
        with suppress(OSError):
            if marked := _MARKED.search(entry.read_bytes()):
                entry.unlink()
                pages.add((docs / unquote(marked[1].decode())).resolve())
    # Rewrite pages only after all their cache entries are gone, as `zensical serve` reacts at once.
    for page in (page for page in pages if page.is_relative_to(docs)):
        with suppress(OSError), page.open("r+b", buffering=0) as file:
            first = file.read(1)
            file.seek(0)
            file.write(first)  # `zensical serve` needs a write; a new mtime alone is ignored
