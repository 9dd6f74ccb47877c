"""Upstream text, rendered as its author meant it and with nothing in it acting."""

import re
import textwrap
from collections.abc import Callable
from typing import Literal

import nh3
import pyromark
from msgspec import Struct

from opatlas.prose.highlighting import highlight

__all__ = [
    "DOC_LIMIT",
    "OperatorLink",
    "Prose",
    "highlight",
    "is_documented",
    "summary",
    "to_html",
    "to_markdown",
    "to_text",
]

DOC_LIMIT = 200_000
"""The most characters that one doc may have."""

OperatorLink = Callable[[str], str | None]
"""Given a name, the address of that operator's page from the current one, if there is one."""


class Prose(Struct, frozen=True, gc=False):
    text: str
    syntax: Literal["markdown", "rst"] = "markdown"
    base: str = ""  # the URL of the upstream file that relative links start from
    level: int = 3  # the highest level that a heading in the text may take
    omit: tuple[str, ...] = ()  # arguments whose docstring entries the page shows elsewhere


def is_documented(text: str) -> bool:
    """False for no text, and for placeholders such as "TODO"."""
    return not re.fullmatch(r"\W*((todo|tbd|fixme)\W*(add doc\w*)?\W*)?", text, re.IGNORECASE)


def to_html(prose: Prose, link: OperatorLink, *, cell: bool = False) -> str:
    """With `cell`, for a table cell or a line: a lone paragraph has no `<p>` around it."""
    html = nh3.clean(pyromark.html(textwrap.dedent(prose.text))).strip()
    return html[3:-4] if cell and html.startswith("<p>") and html.count("<p>") == 1 else html


def to_markdown(prose: Prose, link: OperatorLink, *, cell: bool = False) -> str:
    """Markdown that GitHub and Python-Markdown read alike. With `cell`, one line."""
    html = to_html(prose, link, cell=cell)
    return html.replace("\n", " ").replace("|", "&#124;") if cell else html


def to_text(prose: Prose) -> str:
    """Plain text for a terminal, with paragraphs, lists and code kept apart."""
    return textwrap.dedent(prose.text).strip()


def summary(prose: Prose) -> str:
    """The first sentence, as plain text; empty if there is none."""
    paragraph = " ".join(to_text(prose).partition("\n\n")[0].split())
    return re.split(r"(?<=\.)\s", paragraph)[0] if is_documented(paragraph) else ""
