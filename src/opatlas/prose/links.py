"""Where a link in upstream text leads."""

import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin

from opatlas.prose.tree import Node, text_of

OperatorLink = Callable[[str], str | None]
"""Given a name, the address of that operator's page from the current one, if there is one."""

URL_LIMIT = 1000
"""A link with a longer address is text. A doc can repeat one address thousands of times."""

_SAFE = re.compile(r"https?://[^/\s]|mailto:", re.IGNORECASE)
_SCHEME = re.compile(r"[^/?#]*:")


class Links(NamedTuple):
    base: str
    operator: OperatorLink

    def address(self, node: Node) -> str | None:
        """Of an `a`, `img` or `ref`; None if it leads nowhere that is known and safe."""
        target = node.value.strip()
        if len(target) > URL_LIMIT:
            return None
        if node.tag == "ref":
            return self._first_operator(self._spellings(target))
        if _SAFE.match(target):
            return _quoted(target)
        if not target or _SCHEME.match(target):
            return None
        path, _, fragment = unquote(target).partition("#")
        text = text_of(node)
        name = fragment or re.sub(r"\.(md|html)$", "", path).rpartition("/")[2]
        page = self._first_operator([name, text] if text.lower() == name else [name])
        return page or (self._upstream(target) if path else None)

    def _first_operator(self, names: list[str]) -> str | None:
        page = next(filter(None, map(self.operator, filter(None, names))), None)
        return page and _quoted(page)

    def _spellings(self, name: str) -> list[str]:
        """`lib.fft.shift` may be `fft_shift` in a doc from `lib`; `other.add` is not `add`."""
        parts = name.split(".")
        if len(parts) > 1 and parts[0] in self.base:
            del parts[0]
        if len(parts) == 2 and parts[0].istitle():  # a method
            del parts[0]
        return [name, "_".join(parts)]

    def _upstream(self, target: str) -> str | None:
        # In a repository, a path from the root starts at the revision.
        root = re.match(r".*?/blob/[^/]+/", self.base)
        try:
            if root and target.startswith("/") and not target.startswith("//"):
                url = urljoin(root[0], target[1:])
            else:
                url = urljoin(self.base, target)
        except ValueError:
            return None
        return _quoted(url) if _SAFE.match(url) else None


def is_shown_inline(image: Node) -> bool:
    """A relative path leads to a repository's page about the image, so it becomes a link."""
    return image.value.startswith("https://")


def image_label(image: Node) -> str:
    return text_of(image) or image.value.rpartition("/")[2]


def _quoted(url: str) -> str:
    """With nothing left that ends an attribute or a Markdown link."""
    return quote(url, safe="%/:?#@!&+,;=")
