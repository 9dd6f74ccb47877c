"""Inline reStructuredText, and the Markdown links that Google-style docstrings mix in."""

import re

from opatlas.prose.tree import Builder, ProseNode

_END = r"(?![^\W_])"
_INLINE = re.compile(
    rf"""
      ``(?P<literal>[^`](?>(?:[^`]++|`(?!`))*))``(?!`)
    | :(?P<role>[a-z]++(?::[a-z]++){{0,2}}):``?(?P<content>[^`]++)`(?:`(?![\w`]))?
    | `(?<![\w`]`)(?P<phrase>[^`]++)(?!(?<=\s)`\w)`(?P<reference>__?(?!\w))?
    | \*(?<![\w*)\]]\*)\*(?P<strong>[^\s*][^*]*+)(?<!\s)\*\*{_END}
    | \*(?<![\w*)\]]\*)(?P<em>[^\s*,)\]][^*`]*+)(?<![\s(\[])\*(?![\w*])
    | \[(?<![\w\]]\[)(?P<text>[^\[\]]++)\]\((?P<url>https?://[^\s()]++)\)
    | \[(?P<citation>[\w#*.-]++)\]_(?!\w)
    | \\(?P<escaped>[^\w]|_)
    """,
    re.VERBOSE,
)
_NAMED = re.compile(r"(?<![\w.-])[^\W_][\w-]*+(?>(?:\.[\w-]++)*)(?<=_)")
_OBJECT_ROLES = frozenset({"func", "meth", "obj", "any", "op"})
_TEXT_ROLES = {"emphasis": "em", "strong": "strong", "sub": "sub", "sup": "sup", "dfn": "em"}
_TITLE_ROLES = frozenset({"ref", "doc", "term", "abbr", "numref"})


def target_key(name: str) -> str:
    return " ".join(name.replace("\\", "").strip("`").lower().split())


def read_inline(text: str, targets: dict[str, str], out: Builder) -> None:
    """`targets` has the addresses that the doc defines, by `target_key`."""
    at = 0
    for match in _INLINE.finditer(text):
        if match.start() > at:
            _plain(text[at : match.start()], targets, out)
        at = match.end()
        match match.lastgroup:
            case "literal":
                out.span(ProseNode("code", [match["literal"].strip()]))
            case "content":
                _role(match["role"].rpartition(":")[2], match["content"], out)
            case "phrase":
                out.span(ProseNode("code", [match["phrase"]]))
            case "reference":
                title, target = _titled(match["phrase"])
                url = targets.get(target_key(target.removesuffix("_")))
                explicit = "<" in match["phrase"] and not target.endswith("_")
                out.span(
                    ProseNode("a", [title], url or (target.replace(" ", "") if explicit else ""))
                )
            case "strong" | "em" as tag:
                out.open(tag)
                read_inline(match[tag], targets, out)
                out.close(tag)
            case "url":
                out.open("a", match["url"])
                read_inline(match["text"], {}, out)
                out.close("a")
            case "citation":
                out.text(f"[{match['citation']}]")
            case _:
                out.text(match["escaped"].strip())
    if at < len(text):
        _plain(text[at:], targets, out)


def _plain(text: str, targets: dict[str, str], out: Builder) -> None:
    """`name_` is a link only where the doc defines `name`; otherwise it is an in-place operator."""
    at = 0
    for match in _NAMED.finditer(text) if targets else ():
        if (url := targets.get(target_key(match[0][:-1]))) is not None:
            out.text(text[at : match.start()])
            out.span(ProseNode("a", [match[0][:-1]], url))
            at = match.end()
    out.text(text[at:])


def _titled(content: str) -> tuple[str, str]:
    """The two halves of `title <target>`; either stands for both when it is alone."""
    title, bracket, target = content.rpartition("<")
    if bracket and target.endswith(">"):
        return title.strip() or target[:-1], target[:-1]
    return content, content


def _role(role: str, content: str, out: Builder) -> None:
    if role == "math":
        out.span(ProseNode("math", [content]))
    elif role in _TEXT_ROLES:
        out.span(ProseNode(_TEXT_ROLES[role], [content]))
    elif role in _TITLE_ROLES:
        out.text(_titled(content)[0])
    elif role in ("code", "literal", "samp"):
        out.span(ProseNode("code", [content]))
    else:
        title, target = _titled(content)
        title = title.rpartition(".")[2] if title.startswith("~") else title
        code = ProseNode("code", [title.lstrip("~!") or content])
        name = target.lstrip("~.").removesuffix("()")
        out.span(ProseNode("ref", [code], name) if role in _OBJECT_ROLES else code)
