"""Code as HTML, with the class names of Pygments, which themes have colours for."""

import builtins
import keyword
import re
from collections.abc import Callable
from functools import lru_cache
from html import escape

from opatlas.prose.lines import cleaned

_PYTHON = frozenset({"python", "python3", "py", "pycon", "doctest"})
_PLAIN = frozenset({"", "text", "txt", "none", "plaintext"})
# Some of Pygments' patterns take quadratic time, so longer code stays uncoloured.
_PYGMENTS_LIMIT = 4000

_WORDS = {
    **{name: "nb" for name in dir(builtins) if name.islower() and not name.startswith("_")},
    **dict.fromkeys(keyword.kwlist, "k"),
    **dict.fromkeys(("True", "False", "None"), "kc"),
    **dict.fromkeys(("import", "from"), "kn"),
    **dict.fromkeys(("and", "in", "is", "not", "or"), "ow"),
}
_TOKEN = re.compile(
    r"""(
      [^\W\d]\w*+ (?>(?:\.[^\W\d]\w*+)*)
    | \d[\w.]*+ (?:(?<=[eE])[-+]\d+)?
    | \#[^\n]*+
    | \"\"\"(?>(?:[^"\\]++|\\.|"(?!""))*)(?:\"\"\")? | '''(?>(?:[^'\\]++|\\.|'(?!''))*)(?:''')?
    | "(?>(?:[^"\\\n]++|\\.)*)"? | '(?>(?:[^'\\\n]++|\\.)*)'?
    | &[a-z]+; | \.[^\W\d]\w*+
    )""",
    re.VERBOSE | re.DOTALL,
)
_PYTHON_LINE = re.compile(
    r"^(?:>>> |import \w|from [\w.]++ import |def \w++\(|print\(|\w++ = \w++(?>(?:\.\w++)+)\()",
    re.M,
)
_PROMPT = re.compile(r" *(?:>>>|\.\.\.)(?: |$)")
_DIFF_LINE = re.compile(r"^[-+@].*", re.MULTILINE)
_DIFF_KINDS = {"-": "gd", "+": "gi", "@": "gu"}


def highlight(code: str, language: str) -> str:
    """A whole HTML code block. Code in a language that is not known stays uncoloured."""
    code, language = cleaned(code).strip("\n"), language.lower()
    if language in _PYTHON:
        body = _session(code) if code.lstrip().startswith(">>>") else _python(code)
    elif language == "diff":  # Pygments would leave a long one uncoloured
        body = _DIFF_LINE.sub(_diff_line, escape(code, quote=False))
    elif language in _PLAIN or len(code) > _PYGMENTS_LIMIT or not (colour := _pygments(language)):
        body = escape(code, quote=False)
    else:
        body = colour(code).rstrip("\n")
    return f'<div class="highlight"><pre><span></span><code>{body}\n</code></pre></div>'


def _diff_line(line: re.Match[str]) -> str:
    return f'<span class="{_DIFF_KINDS[line[0][0]]}">{line[0]}</span>'


def guess_language(code: str) -> str:
    """Guess the language of an unlabelled block: Python if a line clearly is, or else none."""
    return "python" if _PYTHON_LINE.search(code) and not re.search(r";$", code, re.M) else ""


@lru_cache(maxsize=64)
def _pygments(language: str) -> Callable[[str], str] | None:
    import pygments
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers import get_all_lexers, get_lexer_by_name

    # Pygments would search every installed package for a language that it does not know.
    if not any(language in aliases for _, aliases, _, _ in get_all_lexers(plugins=False)):
        return None
    lexer, formatter = get_lexer_by_name(language), HtmlFormatter(nowrap=True)
    return lambda code: pygments.highlight(code, lexer, formatter)


def _python(code: str) -> str:
    """Most code in operator docs is Python, and Pygments would cost more than the whole page."""
    parts = _TOKEN.split(escape(code, quote=False))
    parts[1::2] = map(_token, parts[1::2])
    return "".join(parts)


@lru_cache(maxsize=8192)
def _token(text: str) -> str:
    first = text[0]
    if first == "#":
        kind = "c1"
    elif first in "\"'":
        kind = "s2" if first == '"' else "s1"
    elif first.isdigit():
        kind = "mi" if text.isdigit() else "mf"
    else:
        kind = _WORDS.get(text, "")
    return f'<span class="{kind}">{text}</span>' if kind else text


def _session(code: str) -> str:
    lines, typing = [], False
    for line in code.split("\n"):
        prompt = _PROMPT.match(line)
        if prompt and (typing or ">" in prompt[0]):
            typing = True
            source = _python(line[prompt.end() :])
            lines.append(f'<span class="gp">{prompt[0].replace(">", "&gt;")}</span>{source}')
        else:
            typing = False
            lines.append(line and f'<span class="go">{escape(line, quote=False)}</span>')
    return "\n".join(lines)
