"""The plugin's pages as files that Zensical builds: finished HTML, under Markdown headings.

Zensical takes its table of contents from Markdown headings alone. It passes HTML through, and
turns the links in it from paths of files into addresses.
"""

import json
import re
from collections.abc import Iterator
from html import escape

from opatlas.catalog.notes import demoted
from opatlas.catalog.paths import FRONT_PAGE, SUPPORT_PAGE, TIERS_FOLDER
from opatlas.catalog.reference import Reference
from opatlas.formatters import Formatter
from opatlas.formatters.assets import SCRIPT, STYLESHEET, asset_files
from opatlas.formatters.batch import rendered_site
from opatlas.formatters.html import HtmlWriter
from opatlas.formatters.inventory import INVENTORY, inventory
from opatlas.formatters.links import Href, page_url
from opatlas.pages.blocks import Block, Heading, OwnerMarkdown, Page, Paragraph
from opatlas.pages.mentions import expand_mentions
from opatlas.pages.search_text import search_html, search_words

PAGE_MARK = '<div hidden class="opatlas-search">'
_UNSEARCHED = "data-search-exclude"
# Zensical makes a search entry of each heading, even inside an element that is left out.
_SEARCHED_TAG = re.compile(r"^<\w+|<h[1-6]\b")
# What Markdown extensions act on even in HTML: whole lines, tabs, links and templates.
_SYNTAX_IN_HTML = re.compile(r"[\t\n\r]|(?<=\])[(\[]|\{(?=[{%#])")
_SYNTAX_IN_TEXT = re.compile(r"[^A-Za-z0-9 ]")
_TAG_OR_SIGN = re.compile(r"(<[^>]*>|&#?\w+;)|[^A-Za-z ]")
# Zensical looks for links even in front matter, and YAML refuses some characters.
_SYNTAX_IN_YAML = re.compile(r"[\[\]<`\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class ZensicalFormatter(Formatter):
    def format(self, reference: Reference) -> Iterator[tuple[str, str | bytes]]:
        pages = rendered_site(reference, lambda page, to: _PageWriter(page, to, reference).text())
        yield from pages.items()
        yield from reference.notes.attached_files()
        for path, content in asset_files():
            # Instant navigation runs a page's scripts again, and ours must start only once.
            once = b'if (typeof opatlas === "undefined") {\n%s\n}\n'
            yield path, once % content if path == SCRIPT else content
        urls = {path: page_url(path, reference.site.use_directory_urls) for path in pages}
        yield INVENTORY, inventory(reference, urls)
        if reference.site.lists_every_page:
            patterns = json.dumps(not_in_nav(reference.settings.path))
            reference.report.note(
                "Zensical will list every operator in the navigation of every page, which makes "
                "a large site slow. Add this to mkdocs.yml with a colon for the equals sign, or "
                f"as it is under [project] in zensical.toml: not_in_nav = {patterns}"
            )


def not_in_nav(path: str) -> str:
    """The option that leaves only the front page, the Support page and the tiers in the nav."""
    folder = f"/{path}/" if path else "/"
    listed = (FRONT_PAGE, SUPPORT_PAGE, f"{TIERS_FOLDER}/*.md")
    return "\n".join([f"{folder}**/*.md", *(f"!{folder}{page}" for page in listed)])


def as_raw_html(html: str) -> str:
    """One element as one line, which Markdown leaves as it is and the search leaves out."""
    return _SYNTAX_IN_HTML.sub(_entity, _SEARCHED_TAG.sub(rf"\g<0> {_UNSEARCHED}", html))


class _PageWriter:
    def __init__(self, page: Page, href: Href, reference: Reference) -> None:
        self.page, self.href, self.reference = page, href, reference
        extensions = reference.site.extensions
        self.has_attributes = extensions is None or bool({"attr_list", "opatlas"} & {*extensions})
        sign = extensions is None or extensions.get("toc", {}).get("permalink") or ""
        permalink = "&para;" if sign is True else str(sign)
        self.html = HtmlWriter(href, reference, page.path, permalink=permalink)

    def text(self) -> str:
        page = self.page
        # Themes take the title as HTML. JSON's strings are YAML's too.
        fields = {"title": escape(page.title), "description": page.summary, "render_macros": False}
        front = "".join(f"{key}: {_yaml(value)}\n" for key, value in fields.items() if value != "")
        parts = list(map(self._block, page.blocks))
        root = "../" * page.path.count("/")
        # A title's style depends on the paragraph after it, so nothing may come between them.
        lead = sum(isinstance(block, Paragraph) for block in page.blocks[1:2])
        parts.insert(1 + lead, self._search_entry(root))
        parts.append(f'<script src="{root}{SCRIPT}"></script>')
        return f"---\n{front}---\n\n" + "\n\n".join(parts) + "\n"

    def _search_entry(self, root: str) -> str:
        text = escape(self.page.summary)
        if key := self.reference.by_page.get(self.page.path):
            entry = self.reference.by_key[key]
            shown, spellings = search_words(entry, self.reference)
            text = search_html(shown, f"{spellings} · #{entry.rank}")  # `search.js` ranks by it
        style = f'<link rel="stylesheet" href="{root}{STYLESHEET}">'
        return f"{PAGE_MARK}{style}{_SYNTAX_IN_HTML.sub(_entity, text)}</div>"

    def _block(self, block: Block) -> str:
        if isinstance(block, Heading) and block.level <= 2:
            return self._heading(block)
        if not isinstance(block, OwnerMarkdown):
            return as_raw_html(self.html.blocks([block]))
        return expand_mentions(
            demoted(block.text),
            [self.reference],
            lambda _, page: self.href(page) or "#",
            lambda _, blocks: self._embedded(blocks),
            lambda why: self.reference.report.warn(f"In the note for {self.page.path}, {why}"),
        )

    def _embedded(self, blocks: list[Block]) -> str:
        """Inside a list or an admonition, the text between tags is read as Markdown."""
        html = as_raw_html(f"<div>{self.html.blocks(blocks)}</div>")
        return _TAG_OR_SIGN.sub(lambda match: match[1] or _entity(match), html)

    def _heading(self, heading: Heading) -> str:
        line = f"{'#' * heading.level} {_SYNTAX_IN_TEXT.sub(_entity, heading.text)}"
        if self.has_attributes:
            unsearched = f" {_UNSEARCHED}" if heading.level > 1 else ""
            return f"{line} {{#{heading.anchor}{unsearched}}}"
        is_usual = heading.anchor == heading.text.lower().replace(" ", "-")
        return line if is_usual else f'{line}<a id="{heading.anchor}"></a>'


def _entity(match: re.Match[str]) -> str:
    return f"&#{ord(match[0])};"


def _yaml(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return _SYNTAX_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
