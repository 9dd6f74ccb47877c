"""Theming a page by filling in the blanks of one that has the same shape.

Material takes several times longer over a page than all the rest does, and gives almost the same
output each time. So it renders each shape once around stand-ins, which makes a stencil.
Each stencil must give, for its first page, exactly what the theme gives. Wherever that is not so,
or a page has something that no blank stands for, the theme renders the page.
"""

import copy
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

from jinja2 import Environment, Template
from mkdocs.structure.nav import Link, Section
from mkdocs.structure.toc import AnchorLink
from mkdocs.utils import get_relative_url

from opatlas_mkdocs.compat.internals import table_of_contents
from opatlas_mkdocs.compat.other_plugins import say_why_slower

_BLANK = re.compile(r"(?://)?opatlasblank(\d+)x")
_PLAIN = re.compile(r"[\w.-]+", re.ASCII)  # no filter of the theme changes such a title
_OWN_META = ("title", "description", "template")
_AS_MKDOCS = "xmlcharrefreplace"  # MkDocs writes what UTF-8 cannot hold in this way
_LINKED = re.compile(r"\.\./(\w[\w.-]*)")


class _Stencil:
    def __init__(self, parts: list[Any]) -> None:
        self._parts: list[Any] = [
            part.encode("utf-8", _AS_MKDOCS) if isinstance(part, str) else part for part in parts
        ]
        self.is_checked = False  # true once it was compared with the theme's output
        self._linked = set(_LINKED.findall("".join(parts[::2])))

    def filled(self, values: list[str]) -> bytes | None:
        """Fill in the blanks. Return None if the theme links into the page's own folder."""
        folder, stem = values[4:6]
        if (folder or stem) in self._linked or f"{stem}.html" in self._linked:
            return None
        parts = self._parts.copy()
        parts[1::2] = [values[number].encode("utf-8", _AS_MKDOCS) for number in parts[1::2]]
        return b"".join(parts)


class Stencils(Template):
    def __new__(cls, *arguments: Any) -> "Stencils":
        return object.__new__(cls)  # `Template.__new__` would try to compile a source

    def __init__(self, env: Environment, section: Callable[[], Section | None], url: str) -> None:
        """`section` gives the nav's neighbours of the page being themed, if it has them all."""
        self.theme = env.get_template("main.html")
        self.section = section
        self.url = url
        self._stencils: dict[object, _Stencil | None] = {}  # None if it differs from the theme
        self._for_fill: dict[object, _Stencil] = {}
        self._refused: list[str] | None = None  # the values that `fill` had no stencil for

    def use_for(self, page: Any) -> None:
        if page.entry and page.is_as_generated:
            page.meta.setdefault("template", self)

    def values(
        self,
        url: str,
        title: str,
        description: str,
        content: str,
        canonical_url: str,
        links: Sequence[Any],
        sections: Iterable[tuple[str, str]],
    ) -> list[str] | None:
        """List a page's values for the blanks. `links` lead to its neighbours in the nav."""
        titles = [link.title or "" for link in links]
        if not (content.startswith("<h1") and all(titles) and _PLAIN.fullmatch("".join(titles))):
            return None
        folder, _, stem = url[len(self.url) : -1 if url.endswith("/") else -5].rpartition("/")
        values = [title, description, content.removeprefix("<h1"), canonical_url, folder, stem]
        for name, link in zip(titles, links, strict=True):
            values += name, get_relative_url(link.url, url) if link.url != url else ""
        return [*values, *chain.from_iterable(sections)]

    def fill(self, rank: int, values: list[str] | None) -> bytes | None:
        """Fill in a stencil for a page that no plugin changes. On None, render that page next.

        If that render finds the same values in the page, its stencil serves here from then on.
        """
        stencil = self._for_fill.get((rank, *map(bool, values))) if values else None
        self._refused = None if stencil else values
        return stencil.filled(values) if stencil and values else None

    def render(self, *arguments: Any, **keywords: Any) -> str:
        (context,) = arguments
        page, section = context["page"], self.section()
        if not (section and _is_plain(page)):
            return self.theme.render(context)
        links = [*section.children[1:], page.previous_page, page.next_page]
        texts = page.title, page.meta.get("description", ""), page.content, page.canonical_url or ""
        sections = [(heading.title, heading.id) for heading in page.toc.items[0].children]
        if not (values := self.values(page.url, *texts, links, sections)):
            return self.theme.render(context)
        shape = (page.entry.rank, *map(bool, values))
        key = shape, repr([item for item in page.meta.items() if item[0] not in _OWN_META])
        if key not in self._stencils:
            self._stencils[key] = _Stencil(self._parts(context, section, links, values))
        stencil = self._stencils[key]
        if not stencil or (filled := stencil.filled(values)) is None:
            return self.theme.render(context)
        output = filled.decode()
        if not stencil.is_checked and output != (expected := self.theme.render(context)):
            self._stencils[key] = None
            say_why_slower(
                "Some pages are themed one by one",
                "this version of Material treats them in a way that opatlas does not know",
            )
            return expected
        stencil.is_checked = True
        if values == self._refused:
            self._for_fill[shape] = stencil
        return output

    def _parts(
        self, context: Any, section: Section, links: list[Any], values: list[str]
    ) -> list[Any]:
        """Render a stencil: text alternates with blanks, each an index into `values`."""
        page: Any = context["page"]
        blanks = (value and f"opatlasblank{number}x" for number, value in enumerate(values))
        title, description, content, canonical, folder, stem = (next(blanks) for _ in range(6))
        stand_in = copy.copy(page)
        stand_in.title, stand_in.content, stand_in.canonical_url = title, f"<h1{content}", canonical
        stand_in.meta = {**page.meta, "title": title, "description": description}
        stand_in.file = copy.copy(page.file)
        ending = "/" if page.url.endswith("/") else ".html"
        stand_in.file.url = f"{self.url}{folder and f'{folder}/'}{stem}{ending}"
        others: list[Any] = []
        for link in links:
            other = Link(next(blanks), f"//{next(blanks)}")  # `url` leaves an absolute one alone
            others.append(stand_in if link is page else link and other)
        sections = [(next(blanks), next(blanks)) for _ in page.body.sections]
        stand_in.toc = table_of_contents(title, page.body.anchors[0], sections)
        real = section.children
        *near, stand_in.previous_page, stand_in.next_page = others
        section.children = [real[0], *near]
        try:
            parts: list[Any] = _BLANK.split(self.theme.render({**context, "page": stand_in}))
        finally:
            section.children = real
        parts[1::2] = map(int, parts[1::2])
        return parts


def _is_plain(page: Any) -> bool:
    """Whether the title, contents and edit link are as we made them, so that a stencil fits."""
    body = page.body
    toc = table_of_contents(body.title, body.anchors[0], body.sections)
    return (
        page.meta.get("title") == page.title == body.title
        and isinstance(page.meta.get("description", ""), str)
        and not page.edit_url
        and _outline(page.toc) == _outline(toc)
    )


def _outline(headings: Iterable[AnchorLink]) -> list[object]:
    return [{**vars(heading), "children": _outline(heading.children)} for heading in headings]
