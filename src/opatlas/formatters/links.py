"""Where the links on a page lead: our own, and those in upstream text."""

import re
from collections.abc import Callable
from urllib.parse import quote, unquote, urljoin

from opatlas.catalog.reference import Reference
from opatlas.pages.blocks import Link
from opatlas.prose.tree import ProseNode, text_of

Href = Callable[[str], str | None]
"""Given a page's path, its address from the current page; `None` if it is not published."""

URL_LIMIT = 1000
"""A link with a longer address is text. A doc can repeat one address thousands of times."""

_SAFE = re.compile(r"https?://[^/\s]|mailto:", re.IGNORECASE)
_SCHEME = re.compile(r"[^/?#]*:")


def relative_href(origin: str) -> Callable[[str], str]:
    """Addresses between the files of a folder, from the file `origin`."""
    folder = origin[: origin.rfind("/") + 1]
    up = "../" * folder.count("/")
    return lambda page: page.removeprefix(folder) if page.startswith(folder) else up + page


def page_url(path: str, use_directory_urls: bool) -> str:
    """A page's address from the catalogue's folder. Page paths need no quoting."""
    stem = path.removesuffix(".md")
    if not use_directory_urls:
        return f"{stem}.html"
    if stem == "index" or stem.endswith("/index"):
        return stem.removesuffix("index") or "./"
    return f"{stem}/"


class Links:
    """Addresses from the page `origin`. `None` stands for a target that is unknown or unsafe."""

    def __init__(self, href: Href, reference: Reference | None, origin: str) -> None:
        self._href, self._reference, self._origin = href, reference, origin

    def address(self, link: Link) -> str | None:
        """Return a link's address. An outside URL is allowed only if it is http or https."""
        if link.url:
            is_web = re.match(r"https?://", link.url, re.IGNORECASE)
            return quote(link.url, safe="%/:?#&=@+,;~") if is_web else None
        page = self._href(link.page) if link.page else ""
        if link.anchor and page is not None:
            return f"{page.partition('#')[0]}#{link.anchor}"
        return page

    def prose_address(self, node: ProseNode, base: str) -> str | None:
        """The address of an `a`, `img` or `ref` in text that comes from the URL `base`."""
        target = node.value.strip()
        if len(target) > URL_LIMIT:
            return None
        if node.tag == "ref":
            return self._first_operator(_spellings(target, base))
        if _SAFE.match(target):
            return _quoted(target)
        if not target or _SCHEME.match(target):
            return None
        path, _, fragment = unquote(target).partition("#")
        text = text_of(node)
        name = fragment or re.sub(r"\.(md|html)$", "", path).rpartition("/")[2]
        page = self._first_operator([name, text] if text.lower() == name else [name])
        return page or (_upstream(target, base) if path else None)

    def operator(self, name: str) -> str | None:
        """A name that several domains have means the operator in this page's domain."""
        found = self._reference.candidates(name) if self._reference else []
        if len(found) > 1:
            folder = self._origin.rpartition("/")[0]
            found = [entry for entry in found if entry.page.rpartition("/")[0] == folder]
        return self._href(found[0].page) if len(found) == 1 else None

    def _first_operator(self, names: list[str]) -> str | None:
        page = next(filter(None, map(self.operator, filter(None, names))), None)
        return page and _quoted(page)


def is_embedded_image(node: ProseNode) -> bool:
    """Other images become links: a relative path leads to a repository's page about the image."""
    return node.tag == "img" and node.value.startswith("https://")


def link_label(node: ProseNode) -> ProseNode:
    """What a link shows. An image shows its alternative text, or else its file name."""
    return (
        ProseNode("a", [text_of(node) or node.value.rpartition("/")[2]])
        if node.tag == "img"
        else node
    )


def _spellings(name: str, base: str) -> list[str]:
    """In a doc from `lib`, `lib.fft.shift` may mean `fft_shift`, but `other.add` is not `add`."""
    parts = name.split(".")
    if len(parts) > 1 and parts[0] in base:
        del parts[0]
    if len(parts) == 2 and parts[0].istitle():  # a method
        del parts[0]
    return [name, "_".join(parts)]


def _upstream(target: str, base: str) -> str | None:
    # In a repository, a path from the root starts at the revision.
    root = re.match(r".*?/blob/[^/]+/", base)
    if root and target.startswith("/") and not target.startswith("//"):
        base, target = root[0], target[1:]
    try:
        url = urljoin(base, target)
    except ValueError:
        return None
    return _quoted(url) if _SAFE.match(url) else None


def _quoted(url: str) -> str:
    """Quote every character that could end an attribute or a Markdown link."""
    return quote(url, safe="%/:?#@!&+,;=")
