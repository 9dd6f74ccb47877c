import re
from html import unescape

import markdown
import pyromark
from hypothesis import given
from hypothesis import strategies as st

from opatlas.formatters.markdown import MarkdownWriter
from opatlas.pages.blocks import Bullets, Code, CodeBlock, Heading, Link, Paragraph, Table

PIECES = [*"\\`*_[]()<>{}|#-!&$~:. a1\n", "<b>", "&amp;", "{{", "```", "--8<--", "](x)"]
TEXT = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join).filter(str.strip)
READERS = [
    lambda text: markdown.markdown(text, extensions=["tables", "fenced_code", "attr_list"]),
    lambda text: pyromark.html(text, options=pyromark.Options.ENABLE_TABLES),
]


@given(TEXT)
def test_text_stays_text_in_every_block_for_both_kinds_of_reader(text):
    blocks = [
        Heading(1, text, "top"),
        Paragraph(text),
        Bullets((text, Link(text, "a.md"))),
        Table((text, "end"), ((Code(text), Link(text, "a.md", code=True)),)),
        CodeBlock(text),
    ]
    source = MarkdownWriter(lambda page: page).blocks(blocks)
    assert "{{" not in source
    for read in READERS:
        visible = unescape(re.sub(r"<[^<>]+>", "", read(source)))
        assert "".join(visible.split()) == "".join((text * 5 + "end" + text * 3).split())
