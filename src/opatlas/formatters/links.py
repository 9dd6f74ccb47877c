"""Addresses from one page of a catalogue to the others."""

import re
from collections.abc import Callable
from urllib.parse import quote

from opatlas.catalog.reference import Reference
from opatlas.pages.blocks import Link
from opatlas.prose import OperatorLink

Href = Callable[[str], str | None]
"""Given a page's path, its address from the current page; `None` if it is not published."""


def relative_href(origin: str) -> Callable[[str], str]:
    """Between the files of a folder, from the file `origin`."""
    folder = origin[: origin.rfind("/") + 1]
    up = "../" * folder.count("/")
    return lambda page: page.removeprefix(folder) if page.startswith(folder) else up + page


def address(link: Link, href: Href) -> str | None:
    """Where a link leads. Only web addresses leave the site."""
    if link.url:
        is_web = re.match(r"https?://", link.url, re.IGNORECASE)
        return quote(link.url, safe="%/:?#&=@+,;~") if is_web else None
    page = href(link.page) if link.page else ""
    return f"{page.partition('#')[0]}#{link.anchor}" if link.anchor and page is not None else page


def operator_link(reference: Reference | None, href: Href, origin: str) -> OperatorLink:
    """For names in prose. One that several domains have means the domain of the page `origin`."""

    def link(name: str) -> str | None:
        found = reference.candidates(name) if reference else []
        if len(found) > 1:
            folder = origin.rpartition("/")[0]
            found = [entry for entry in found if entry.page.rpartition("/")[0] == folder]
        return href(found[0].page) if len(found) == 1 else None

    return link
