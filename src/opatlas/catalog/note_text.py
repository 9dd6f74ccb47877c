"""Removing front matter, comments and markup from the site owner's notes."""

import re
from collections.abc import Iterator
from itertools import islice

from opatlas.prose import Prose, to_text

_MOST_EVENTS = 1000  # YAML events to check; the parser is slow on deep nesting
# Front matter is YAML between `---`, TOML between `+++`, or bare `key: value` lines at the top.
_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n(?>(?:[ \t]*(?:#.*)?\n)*)(?:.*:\s(?s:.*?))??^(?:---|\.\.\.)[ \t]*$"
    r"|\s*\+\+\+[ \t]*\n(?s:.*?)^\+\+\+[ \t]*$"
    r"|(?!(?:Note|Warning|Tip|Caution|Important|Example|Deprecated):)"
    r"(?: {0,3}[\w-]+:(?!//).*\n?(?:(?: {4}|\t).*\S.*\n?)*)+",
    re.MULTILINE | re.ASCII,
)
# Tools that add a licence to every file put it above the front matter.
_HEADER = re.compile(r"\A(?:\s*+(?><!--.*?-->))+(?=\s*(?:---|\+\+\+)[ \t]*\n)", re.DOTALL)
_CODE_OR_COMMENT = re.compile(
    r"^[ \t>]*(?:(?:[-*+]|\d+\.) +)?(?P<fence>`{3,}+(?!.*`)|~{3,}+)"
    r"(?s:.*?)^[ \t>]*(?P=fence)[`~]*"
    r"|(?P<line>^[ \t]*\[[^]\n]*\]: *(?:#|<>)\s+(?:\((?:(?!\n[\n[])[^\0])*?\)|\".*\"|'.*') *$\n?)"
    r"|(?P<indent>^(?: {4}| *\t))"
    r"|\\[`<]|(?P<ticks>`++)(?:(?!\n\s*(?:\n|<!--))[^\0])*?(?<!`)(?P=ticks)(?!`)|`+"
    r"|(?P<comment><!--(?s:.*?)(?:-->|\Z))",
    re.MULTILINE,
)
# Text that is indented under a list item, an admonition, a tab, a footnote or a tag is not code.
_CONTAINER = re.compile(r" *(?:[-*+:]|\d+[.)]|!!!|\?\?\?\+?|===[+!]*|\[\^.*\]:)(?: |$)| *<\w")
_BOX = re.compile(r'^ *(?:!!!|\?\?\?\+?|===[+!]*) [\w -]*(?:"(.*)")?', re.MULTILINE)
_NOT_TEXT = re.compile(r"^ *!opatlas\b.*|\{:? ?[.#][^{}\n]*\}|^[ \t]+", re.MULTILINE)


def without_front_matter(text: str) -> str:
    text = _HEADER.sub("", text, 1)
    return text[match.end() :] if (match := _FRONT_MATTER.match(text)) else text


def front_matter_fault(text: str) -> str:
    """What is wrong with front matter in YAML, as `LINE: clause`; empty if nothing is."""
    text = _HEADER.sub(lambda header: "\n" * header[0].count("\n"), text, 1)
    if not (opened := re.match(r"\s*---[ \t]*(?=\n(?:[ \t]*(?:#.*)?\n)*[\w-]+:\s)", text)):
        return ""
    start = opened[0].count("\n") + 1
    if not (whole := _FRONT_MATTER.match(text)):
        return f"{start}: the front matter has no end"
    import yaml  # slow to import, and few notes need it

    inner = whole[0][opened.end() :].rpartition("\n")[0]
    # The C parser, which MkDocs uses too, accepts tabs that the Python one rejects.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        list(islice(yaml.parse(inner, loader), _MOST_EVENTS))
    except yaml.YAMLError as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        return f"{start + (mark.line if mark else 0)}: the front matter is not valid YAML"
    return ""


def without_comments(text: str) -> str:
    """Remove `<!-- this -->` and `[//]: # (this)`, except in code."""
    code = dict(_indented_code(text))
    kept, start, position = [], 0, 0
    while match := _CODE_OR_COMMENT.search(text, position):
        position = max(match.end(), code.get(match.start(), 0))
        if match["comment"] or (match["line"] and match.start() not in code):
            before = text[start : match.start()]
            margin = before[before.rfind("\n") + 1 :]
            is_alone = not margin.strip() and text[match.start() - len(margin) - 1] == "\n"
            if match["comment"] and is_alone and text.startswith("\n", position):
                before, position = before.removesuffix(margin), position + 1  # drop the line too
            kept.append(before)
            start = position
    return "".join([*kept, text[start:]])


def plain_text(markdown: str) -> str:
    """Reduce Markdown to one line of text, without markup or the addresses of links."""
    text = re.sub(r"\[\]\(op:([^()#]*)[^()]*\)", r"`\1`", without_comments(markdown))
    text = re.sub(r"!?\[([^][]*)\]\((?:[^()\n]|\([^()\n]*\))*\)", r"\1", text)
    return " ".join(to_text(Prose(_NOT_TEXT.sub("", _BOX.sub(r"\1\n", text)))).split())


def _indented_code(text: str) -> Iterator[tuple[int, int]]:
    """Where each line of an indented code block starts and ends."""
    margins, in_paragraph = [0], False
    for match in re.finditer(r"^.*$", text, re.MULTILINE):
        line = match[0].expandtabs(4)
        if not line.strip():
            in_paragraph = False
            continue
        indent = len(line) - len(line.lstrip())
        margins = [margin for margin in margins if margin <= indent]
        if indent >= margins[-1] + 4 and not in_paragraph:
            yield match.span()
            continue
        in_paragraph = not line.startswith("#")
        if _CONTAINER.match(line):
            margins.append(indent + 4)
