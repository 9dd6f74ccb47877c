"""The code blocks of the README and the manual."""

import re
import textwrap
from typing import NamedTuple

from tests.helpers import ROOT

PAGES = [path.relative_to(ROOT).as_posix() for path in sorted(ROOT.glob("docs/**/*.md"))]
PAGES.append("README.md")
_FENCED = re.compile(
    r"^(?P<fence> *```+)(?P<language>\w*)(?P<info>.*)\n(?P<text>(?s:.*?))^(?P=fence)$",
    re.MULTILINE,
)


class Block(NamedTuple):
    page: str
    line: int
    language: str
    title: str  # the name of the file that it shows
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def commands(self):
        lines = self.text.replace("\\\n", " ").splitlines()
        if self.language == "console":
            return [line[2:] for line in lines if line.startswith("$ ")]
        if self.language == "yaml":  # the steps of a workflow
            return re.findall(r"\brun: (.*)", self.text)
        return lines if self.language in ("sh", "bash", "shell") else []


def blocks(*pages):
    for page in pages:
        text = (ROOT / page).read_text(encoding="utf-8")
        for found in _FENCED.finditer(text):
            title = re.search(r'title="(.*?)"', found["info"])
            line = text.count("\n", 0, found.start()) + 1
            content = textwrap.dedent(found["text"])
            yield Block(page, line, found["language"], title[1] if title else "", content)
