"""The text of an error as people paste it, and the traceback above it."""

import re

from opatlas.catalog.support import ErrorText

_FRAME_LINES = 16  # how far above an error its last frame may start

# These undo the escapes of JSON, Python's `repr` and HTML, even if they are nested.
_ESCAPES = (
    (r"\\\\+", r"\\"),
    (r"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033|\^\[|␛)\[[0-9;?]{0,40}[A-Za-z]", ""),
    (r"\\(?:r\\n|n)", "\n"),
    (r"\\t", " "),
    (r"\\_", "_"),  # an underscore that Markdown escaped
    (r"\\(?:['\"]|u002[27]|u201[89cd])|&(?:quot|apos|#3[49]|#x2[27]);", "'"),
)
_PLAIN = {
    **dict.fromkeys('"`‘’“”„', "'"),
    **dict(zip("（）：，", "():,", strict=True)),
    **dict.fromkeys("│┃║", " "),  # the frames that rich tracebacks draw
    **dict.fromkeys("\0\ufeff\u200b", ""),
}
_PREFIXES = (
    r"[E#](?= )|>|\[rank\d+\]:",  # pytest, a comment, mail, torchrun
    r"\([\w.-]{1,80} pid=\d+[^()\n]{0,40}\)",  # Ray and vLLM
    r"[\w.-]{1,80} \|(?= )",  # Docker Compose
    r"\[?(?:ERROR|WARNING|INFO|[EWI]\d{4})\b[\]:]?",
    r"\[?(?:[\d-]{5,10}[T ])?\d\d:\d\d:[\d.,]{2,12}Z?[\]:]?",
    r"(?:\d+ )?\[?[\w/.-]{1,200}:\d+\]",  # the line that wrote the log
)
_MARGIN = re.compile(rf"^(?:(?:{'|'.join(_PREFIXES)}) ?){{1,8}}", re.MULTILINE)
_MARKED = re.compile(r"(?:-+>|❱) ?\d+ (.*)")  # how notebooks point at the line that failed
_FRAME = re.compile(r"', line \d+")


def plain(text: str) -> str:
    for old, new in _PLAIN.items():
        text = text.replace(old, new)
    for pattern, new in _ESCAPES:
        text = re.sub(pattern, new, text)
    return text


def error_text(text: str) -> ErrorText:
    spaced = "\n".join(" ".join(line.split()) for line in plain(text).splitlines())
    return ErrorText([line for line in _MARGIN.sub("", spaced).split("\n") if line])


def failed_line(text: ErrorText, at: int) -> str:
    """The source line in the last frame of the Python traceback that ends at an error."""
    end = text.line_number(at)
    above = text.lines[max(end - _FRAME_LINES, 0) : end]
    for number, line in reversed(list(enumerate(above))):
        if marked := _MARKED.match(line):
            return marked[1][:500]
        if _FRAME.search(line):
            code = [line for line in above[number + 1 :] if line.strip("^~ ")]
            return code[0][:500] if len(code) == 1 else ""
    return ""
