"""Turns the comment above a definition into documentation, unless it is something else."""

import re
import textwrap

from opatlas.scanning.cpp.tokens import COMMENT

_LONGEST_STRAY = 1000  # a comment with a longer line is kept as it is, to bound regex time
_COMMENT = re.compile(COMMENT, re.DOTALL)
_FOR_TOOLS = re.compile(r"\s*(NOLINT|clang-format )")
_LICENCE = re.compile(
    r"\bcopyright\b|(\(c\)|©) ?\d{4}|\blicen[sc]ed (under|to)\b|SPDX-|rights reserved"
    r"|\b(MIT|BSD|Apache|Public)[\w .,-]{0,12} licen[sc]e|\bLICENSE file|permission is hereby",
    re.IGNORECASE,
)
_DIVIDER = re.compile(
    r"\s*[-=*#~/_+─━═]{3,}(?!\w).*|.*\s[-=*#~/_+─━═]{3,}\s*"
    r"|\s*([-=*~_+] ){3,}\S?|\s*([-=#~─]{2,})[^-=#~─]+\2\s*"
)
_HEADING = re.compile(
    r"([\w/&+-]+ ){1,3}(ops|operators|kernels|functions|utils|utilities|bindings|declarations)[.:]?"
    r"|(end (of )?)?namespace\b.*|(MARK|section):.*",
    re.IGNORECASE,
)
# Matches labels such as "CUDA implementation", which do not say what an operator does.
_LABEL = re.compile(
    r"(?:(?:the|this|is|which|for|exposed|general|main|public|python|cpu|cuda|gpu|entry|point"
    r"|implementation|interface|wrapper|declarations?|definitions?)\b[ .:]*+)+"
    r"|(register|define) the( [\w ]*\b(function|op|operator)s?\b.*)?",
    re.IGNORECASE,
)
_ON_A_GROUP = re.compile(
    r"\s*(note: *)?((all (of )?)?(these|those)|(the )?(following|below|next) (\w+ ){0,2}?"
    r"(are|ops|operators|functions|kernels|bindings|methods))\b",
    re.IGNORECASE,
)
_ORIGIN = re.compile(
    r"^ *(copy|copied|adapted|ported|modified|taken|borrowed|based|similar) (from|on|to)\b"
    r".{0,40}\s+https?://\S+$",
    re.IGNORECASE | re.MULTILINE,
)
_REMINDER = re.compile(
    r"(?:^|(?<=\.))[ \t]*[@\\\[(]?(TODO|FIXME|XXX|HACK|(?i:todo|fixme)\b)(.+\n?)*", re.MULTILINE
)
_CODE = re.compile(
    r"\s*(#\s*(if|else|endif|include|define)\b.*|\}\)?;?|"
    r"(?![A-Z][a-z]+ \w+ )[^\s`>][^`]*?[(=][^`]*[;{])\s*"
)
_OLD_BINDING = re.compile(r"\w\.(def|impl)\(\s*(\"|$)", re.MULTILINE)
_DOXYGEN = (
    (re.compile(r"[@\\](brief|short|details)\s+"), ""),
    (re.compile(r"^\s*[@\\]param(?:\[[\w, ]*\])?\s+(\w+):?", re.MULTILINE), r":param \1:"),
    (re.compile(r"^\s*[@\\]returns?\b:?", re.MULTILINE), ":returns:"),
)


def documentation(gap: str) -> str:
    """Return the comment above a token, without dividers, labels, TODOs, licences and old code."""
    lines = (comment := comment_above(gap)).split("\n")
    if max(map(len, lines)) > _LONGEST_STRAY:
        return comment
    # Drop a heading between divider lines at the top. Later dividers may underline sections.
    if _DIVIDER.fullmatch(lines[0]):
        last = max(at for at, line in enumerate(lines[:4]) if _DIVIDER.fullmatch(line))
        lines = lines[last + 1 :]
    elif _HEADING.fullmatch(lines[0]) or (lines[1:] and _DIVIDER.fullmatch(lines[1])):
        lines = lines[1:]
    while lines and _DIVIDER.fullmatch(lines[0]):
        del lines[0]
    while lines and _DIVIDER.fullmatch(lines[-1]):
        del lines[-1]
    if lines and _LABEL.fullmatch(lines[0]):
        lines = [] if re.match("[a-z]|Note", "".join(lines[1:])) else lines[1:]
    text = _ORIGIN.sub("", _REMINDER.sub("", "\n".join(lines)))
    opening = text.strip().partition("\n\n")[0].split("\n")
    is_code = _CODE.fullmatch(opening[0]) or (
        re.fullmatch(r".*\);", opening[-1]) and "(" in opening[0]
    )
    if is_code or _ON_A_GROUP.match(text) or _LICENCE.search(text) or _OLD_BINDING.search(text):
        return ""
    for pattern, replacement in _DOXYGEN:
        text = pattern.sub(replacement, text)
    return textwrap.dedent(text).strip("\n")


def shared_documentation(gap: str) -> str:
    """Return the doc that is above a label such as "CPU implementation", after an empty line."""
    *_, earlier, last = ["", *re.split(r"\n\s*\n", gap.strip())]
    return documentation(f"\n{earlier}\n") if _LABEL.fullmatch(comment_above(f"\n{last}\n")) else ""


def comment_above(gap: str) -> str:
    """Return the comment on the lines directly above a token, from the text before the token."""
    lines: list[str] = []
    end, own_line = 0, False
    for comment in _COMMENT.finditer(gap):
        breaks = gap.count("\n", end, comment.start())
        own_line, end = own_line or breaks > 0, comment.end()
        if breaks > 1:
            lines = []
        if own_line:
            lines += _comment_lines(comment[0])
    if gap.count("\n", end) > 1:
        return ""
    kept = (line.rstrip() for line in lines if not _FOR_TOOLS.match(line))
    return textwrap.dedent("\n".join(kept)).strip("\n")


def _comment_lines(comment: str) -> list[str]:
    if comment.startswith("//"):
        return ["---" if comment.startswith("/" * 8) else comment.lstrip("/").removeprefix("!")]
    if comment.startswith("/****") and comment[2:-2].strip("* ") and "\n" not in comment:
        return [comment[1:-1]]
    first, *rest = comment[2:-2].strip("*").removeprefix("!").rstrip().split("\n")
    if all(line.lstrip().startswith("*") for line in rest):
        return [first, *(line.lstrip()[1:] for line in rest)]
    return [first.strip(), *textwrap.dedent("\n".join(rest)).split("\n")]
