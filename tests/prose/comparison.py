"""Compare upstream text with what a reader sees, without using the code under test."""

import re
import unicodedata
from collections import Counter
from functools import cache
from html import unescape
from html.parser import HTMLParser

_VOID = {"br", "hr", "img"}
_INLINE = {"a", "code", "em", "strong", "span", "del", "sub", "sup"}


class Seen(HTMLParser):
    """The text and elements of some HTML. Unbalanced tags fail the test."""

    def __init__(self, html, balanced=True):
        super().__init__()
        self.tags, self.attributes, self.addresses = Counter(), set(), []
        self._text, self._running_text, self.formulas = [], [], ""
        self._open, self._balanced = [], balanced
        self.feed(html)
        self.close()
        self.text, self.running_text = "".join(self._text), "".join(self._running_text)
        assert not (balanced and self._open), html

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes |= {name for name, _ in attrs}
        self.addresses += [value for name, value in attrs if name in ("href", "src")]
        self._gap(tag)
        if tag == "img":
            self._text.append(f"{dict(attrs).get('alt')} ")
        if tag not in _VOID:
            self._open.append(tag)

    def handle_startendtag(self, tag, attrs):
        self.handle_starttag(tag, attrs)

    def handle_endtag(self, tag):
        opened = self._open.pop() if self._open else None
        assert opened == tag or not self._balanced, self.rawdata
        self._gap(tag)

    def _gap(self, tag):
        if tag not in _INLINE and "math" not in self._open:
            self._text.append("\n")
            self._running_text.append("\n")
        elif tag == "code":
            self._running_text.append("○")

    def handle_data(self, data):
        if "math" in self._open:
            self.formulas += unicodedata.normalize("NFKC", data)
            return
        self._text.append(data)
        if "code" not in self._open:
            self._running_text.append(data)


def words(text):
    return Counter(re.findall(r"[^\W_]+", text))


# What is markup in the source, and so is not meant to be seen.
_MARKUP = [
    r"(?m)(?<=```)[ ]*[\w+]+ *$",
    r"(?m)^ *(?:\d+[.)]|\(\d+\)) ",
    r"</?(?:details|summary|div|img|br|b|p|a|sub|sup|code|i|em|ul|li)\b[^<>]*>",
    r"(?<=\])\(\s*[^()\s]*(?:\([^()\s]*\))?[./#][^()\s]*(?:\([^()\s]*\))?\)",
    r"@(?:end_)?compatibility",
    # Markdown that passes through Sphinx has these too.
    r"(?m)^ *\.\. +(?:code(?:-block)?::.*|math::)",
    r"<https?://[^<>`]+>(?=`_)",
    r":[a-z:]+:(?=`)",
]
_RST_MARKUP = [
    r"(?m)^ *\.\. _.*(?:\n *\(?https?://\S+)?",
    r"(?m)^ *\.\. (?:image::.*|code(?:-block)?::.*|[\w-]+ ?::?)",
    r"(?m)^ +:(?:noindex|no-index|widths|header-rows|nowrap|align|width):.*",
    r"<[^<>`]+>(?=`)",
    r"(?<=`)~[\w.]+\.",
]
_TEX_COMMAND = r"\\(?:begin|end)\{\w+\*?\}(?:\{[lcr|]+\})?|\\[A-Za-z]+"


def lost_words(source, syntax, seen):
    """The words that the source has more often than its rendering."""
    for pattern in [*(_RST_MARKUP if syntax == "rst" else []), *_MARKUP]:
        source = re.sub(pattern, " ", source)
    if seen.formulas:
        source = re.sub(_TEX_COMMAND, " ", source)
    lost = words(unescape(source)) - words(seen.text)
    # Markup can stand inside a word (`n`th), and a formula's scripts are drawn in another order.
    joined = " ".join((words(seen.text) - words(source)).elements()) + " " + seen.formulas
    return sorted(word for word in lost if word not in joined)


_STRAY = re.compile(
    r"""`+ | (?<!\S)\*\*\w[^*\n]*\*\* | (?<!\S)\*[A-Za-z][\w ]*\w\*(?![\w(])
    | \]\((?:http|\#|\w+\.md)
    | ^\#{1,6}\ \w | \|\ *:?-{3} | ={4,} | \$\$ | \$\\ | \\[(\[] | \\[a-z]{3,}\b | \\[*_]
    | </?(?:details|summary|div|img|br|b|p|a|sub|sup|code)\b[^<>]*> | &\#?\w+; | @\w*compatibility
    | :[a-z]+:○ | (?:^|\ )\.\.\ [\w_\[-]+ | ::$ | ○_\b | >>>""",
    re.VERBOSE | re.MULTILINE,
)


def stray_markup(seen):
    """What looks like Markdown, reStructuredText, HTML or TeX outside code and formulas."""
    return _STRAY.findall(seen.running_text)


def texts(operator):
    """Each distinct `(text, syntax, cell)` of an operator."""
    found = set()
    for schema in operator.schemas:
        parts = (*schema.inputs, *schema.outputs, *schema.attributes, *schema.type_constraints)
        found.add((schema.doc, schema.doc_syntax, False))
        found.update((part.description, schema.doc_syntax, True) for part in parts)
    return found


# What Material and Zensical sites commonly switch on.
RICH = [
    *("abbr", "admonition", "attr_list", "def_list", "footnotes", "md_in_html", "tables"),
    *("pymdownx.arithmatex", "pymdownx.betterem", "pymdownx.caret", "pymdownx.critic"),
    *("pymdownx.details", "pymdownx.emoji", "pymdownx.inlinehilite", "pymdownx.keys"),
    *("pymdownx.mark", "pymdownx.snippets", "pymdownx.superfences", "pymdownx.tabbed"),
    *("pymdownx.tasklist", "pymdownx.tilde"),
]


@cache
def markdown_readers():
    """Functions from Markdown to HTML: GitHub's dialect, plain MkDocs, and a Material site."""
    import markdown
    import pyromark

    plain = markdown.Markdown(extensions=["tables", "fenced_code"])
    rich = markdown.Markdown(
        extensions=[*RICH, "pymdownx.highlight"],
        extension_configs={"pymdownx.highlight": {"use_pygments": False}},
    )
    options = pyromark.Options
    github = options.ENABLE_TABLES | options.ENABLE_STRIKETHROUGH | options.ENABLE_MATH
    return {
        "github": lambda text: pyromark.html(text, options=github),
        "mkdocs": lambda text: plain.reset().convert(text),
        "material": lambda text: rich.reset().convert(text),
    }


def characters(html):
    """What is visible, without spaces, list markers and the bars between cells."""
    return re.sub(r"[\s•|]|(?<!\S)\d+\.(?!\S)", "", Seen(html, balanced=False).text)
