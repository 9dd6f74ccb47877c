"""What a site's search knows of an operator. Whole pages would keep a browser indexing for long."""

import re
from html import escape

from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference

MOST_ALIASES = 8
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+[Dd]?(?![a-z])|\d+")


def search_words(entry: Entry, reference: Reference) -> tuple[str, str]:
    """What a result shows, and the spellings of the name, which only serve to find it."""
    operator, sections = entry.operator, reference.settings.sections
    text = [reference.summaries[operator.key]]
    if operator.key in reference.notes.texts and (not sections or "notes" in sections):
        text.append(reference.notes.plain_text(operator.key))
    text.append(operator.domain and f"({operator.domain})")
    # "conv transpose" and "conv_transpose" must find ConvTranspose, and "softmax" SOFT_MAX.
    words = _WORD.findall(operator.name)
    spellings = dict.fromkeys(joint.join(words).lower() for joint in (" ", "_", ""))
    spellings.pop(operator.name.lower(), None)
    qualified = operator.domain and f"{operator.domain}.{operator.name}"
    names = (*spellings, *operator.aliases[:MOST_ALIASES], qualified, entry.tier)
    return " ".join(" ".join(text).split()), " ".join(" · ".join(filter(None, names)).split())


def search_html(shown: str, spellings: str) -> str:
    """The search index drops attributes, so `<sub><sup>` marks the text that our assets hide."""
    return f"{escape(shown, False)} <sub><sup>— {escape(spellings, False)}</sup></sub>".lstrip()
