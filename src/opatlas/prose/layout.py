"""Keep the layout of text that was written to be read in source code, which Markdown would lose."""

import re
from itertools import pairwise

from opatlas.prose.lines import dedent, indent
from opatlas.prose.shielding import HIDE, Shield
from opatlas.prose.tree import ProseNode

ITEM = re.compile(r" *(?:[-*+]|\d{1,9}[.)]) +")
_ANY_ITEM = re.compile(f"^{ITEM.pattern}", re.MULTILINE)
_MARKUP = re.compile(
    r" *(?:(?:[-*+]|\d{1,9}[.)]|#+) |[>|]|[-=*_ ]+$)|.*(?:[`\x01\x11]|\]\(\w+[:.]|://)"
)
_SENTENCE = re.compile(r"(?<!\S)(?:[A-Za-z]++,? ){3}[A-Za-z]{2}")
_COMMENT = re.compile(r"(?://|#) .*")
_CODE = re.compile(r"[={]|[\[\x05] *[-\d\[]|\w[(\[\x05].{0,200}[;:]$|^ *[\[\x05]", re.MULTILINE)
_ENTRY = re.compile(
    r" *(?:[`'\"]?[\w.\[\]-]{1,40}[`'\"]?(?: \([^()]*\))?(?: ?:| +-| [-+*:]?=)(?: |$)"
    r"|\(?(?:\d{1,2}|[a-z])[.)] |(?:Case|Example|Step) \d)"
)
_NEW_LINE = re.compile(r" *([A-Z\d]\S*)")
_NOT_TEXT = re.compile(r"\W*$| *(?:#|\[[^\]]*\]:|> \[!)")
_WRAPPED_OPERATOR = re.compile(r" *(?:>=|> \d|\+ )")
_RULE = re.compile(r" *+\|? *+:?-++:? *+(?>(?:\| *+:?-++:? *+)*)\|?")
_UNFINISHED = re.compile(r"(?:[.,]|\b(?:[Tt]he|an|of|and|or|to|in|by|with))$")
_WORD = re.compile(r"(?<!\S)[(\"']?[A-Za-z][a-z'-]*+[)\"']?[.,:;]?(?!\S)")


def reads_as_prose(text: str) -> bool:
    """Whether indented text is sentences rather than code."""
    text = _COMMENT.sub("", text)
    if re.search(r"`[^`]+`|\*\*\w[^*]*\*\*", text):
        return "`" in text or " = " not in text
    if re.search(r"\S {3}|[{}]$| = ", text, re.MULTILINE):
        return False
    return bool(_SENTENCE.search(text)) and len(_WORD.findall(text)) > 0.7 * len(text.split())


def keep_layout(text: str, shield: Shield) -> str:
    if "\n" not in text and not text.startswith(" "):  # as most descriptions are
        return text
    paragraphs = _with_indented_code(text.split("\n\n"), shield)
    for index, paragraph in enumerate(paragraphs):
        if "\n" in (paragraph := paragraph.strip("\n")):
            lines = paragraph.split("\n")
            if "|" in paragraph and (table := _whole_table(lines)):
                lines = table
            elif not paragraph.startswith("    "):  # the reader deals with indented blocks
                if _CODE.search(paragraph):
                    lines = _set_code_apart(lines, shield)
                lines = _keep_breaks(lines, shield)
            paragraphs[index] = "\n".join(lines)
    return "\n\n".join(paragraphs)


def _with_indented_code(paragraphs: list[str], shield: Shield) -> list[str]:
    """Mark as code what is indented by fewer spaces than Markdown asks for."""
    kept: list[str] = []
    at, in_list = 0, False
    while at < len(paragraphs):
        paragraph, end = paragraphs[at].strip("\n"), at + 1
        if not in_list and 0 < indent(paragraph) < 4 and _is_all_code(paragraph):
            while end < len(paragraphs) and _is_all_code(paragraphs[end].strip("\n")):
                end += 1
            paragraph = _code_mark("\n\n".join(paragraphs[at:end]).strip("\n"), shield)
        elif paragraph:
            in_list = bool(_ANY_ITEM.search(paragraph)) or (in_list and paragraph[0] == " ")
        kept.append(paragraph)
        at = end
    return kept


def _is_all_code(paragraph: str) -> bool:
    return bool(_CODE.search(paragraph)) and all(
        line.startswith(" ") and (_is_code(line) or (" = " in line and not _MARKUP.match(line)))
        for line in paragraph.split("\n")
    )


def _code_mark(text: str, shield: Shield) -> str:
    return shield.mark(
        text, ProseNode("pre", ["\n".join(dedent(shield.restore(text).split("\n")))])
    )


def _whole_table(lines: list[str]) -> list[str] | None:
    """Markdown drops the cells that a header has no column for, and wants a gap before it."""
    rules = (at for at, line in enumerate(lines) if at and "|" in line and _RULE.fullmatch(line))
    at = next(rules, 0)
    if not at or "|" not in lines[at - 1]:
        return None
    rows = [re.split(r"(?<!\\)\|", line.strip().strip("|")) for line in lines[at - 1 :]]
    width, margin = max(map(len, rows)), " " * indent(lines[at])
    if width * len(rows) > 4 * sum(map(len, lines)):  # mostly padding, and so not a table
        return [line.replace("|", "|".translate(HIDE)) for line in lines]
    header = "|".join(rows[0]) + "| " * (width - len(rows[0]))
    return [*lines[: at - 1], "", f"{margin}|{header}|", margin + "|-" * width, *lines[at + 1 :]]


def _is_code(line: str) -> bool:
    return not _MARKUP.match(line) and not _SENTENCE.search(_COMMENT.sub("", line))


def _set_code_apart(lines: list[str], shield: Shield) -> list[str]:
    """Make a block of code lines that have no fence, and no blank line before them."""
    kept: list[str] = []
    at = 0
    while at < len(lines):
        end = next((n for n in range(at, len(lines)) if not _is_code(lines[n])), len(lines))
        if end > at and lines[at].endswith(":") and not _CODE.search(lines[at]):
            kept.append(lines[at])  # the label that introduces it
            at += 1
        run, before = lines[at:end], kept[-1] if kept else ""
        item = ITEM.match(before)
        margin = item.end() if item else indent(before)
        if run and _stands_apart(run, before, margin):
            kept.append(" " * min(margin, indent(run[0])) + _code_mark("\n".join(run), shield))
        else:
            kept += run
        kept += lines[end : end + 1]
        at = end + 1
    return kept


def _stands_apart(run: list[str], before: str, margin: int) -> bool:
    text = "\n".join(run)
    if not _CODE.search(text) or text.endswith((".", ",")):
        return False
    introduced, extra = before.endswith(":"), indent(run[0]) - margin
    if len(run) == 1:
        return introduced and extra > 0
    return introduced or not before or extra >= 4 or all(" = " in line for line in run)


def _keep_breaks(lines: list[str], shield: Shield) -> list[str]:
    """Keep the break before `name: meaning`, and keep a wrapped `+` or `>` from being markup."""
    entries = {at for at, line in enumerate(lines) if _ENTRY.match(line)}
    width = min(max(map(len, lines)), 80) if len(lines) > 2 else 0
    kept = lines.copy()
    for at, (before, line) in enumerate(pairwise(lines), 1):
        if at in entries:
            broken = len(entries) > 1 or before.endswith((":", "."))
        elif start := _NEW_LINE.match(line):  # deliberate if its first word fitted above
            short = len(before) + len(start[1]) + 15 < width and "\x01" not in before
            broken = before.endswith(":") or (short and not _UNFINISHED.search(before))
        else:
            continue
        if broken and not ITEM.match(line) and not _NOT_TEXT.match(before):
            kept[at - 1] += shield.mark("", ProseNode("br", []))
    wrapped = [at for at, line in enumerate(lines) if _WRAPPED_OPERATOR.match(line)]
    if len(wrapped) == 1 and (at := wrapped[0]) and not lines[at - 1].endswith((":", ".")):
        kept[at] = re.sub("[>+]", lambda match: match[0].translate(HIDE), kept[at], count=1)
    return kept
