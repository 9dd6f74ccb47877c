"""Finding the operators that a template, such as `ops.py.in`, may register once it is filled in."""

import re

from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import read_text
from opatlas.scanning.tree import SOURCE_SIZE_LIMIT, TEMPLATE_SUFFIX, Tree, is_test

# After a registering function's name: its first argument, if that is a string or a dotted name.
_FIRST_ARGUMENT = r"""[\w.]{0,99}\(?(?<=\()\s*(?:["'](?P<text>[^"'(\n]*)|(?P<name>\w+\.[\w.]+))"""


def miss_templates(tree: Tree, patterns: list[str]) -> None:
    """Mark templates that may register kernels as unread. They cannot be parsed, only searched."""
    registration = re.compile(rf"(?:{'|'.join(patterns)}){_FIRST_ARGUMENT}")
    for path in tree.passed_over:
        if not TEMPLATE_SUFFIX.search(path.lower()) or is_test(TEMPLATE_SUFFIX.sub("", path)):
            continue
        try:
            found = list(registration.finditer(read_text(tree.root / path, SOURCE_SIZE_LIMIT)))
        except OpatlasError:
            continue  # an unreadable template is reported with the other unpublished files
        texts = [match["text"] or match["name"] or "" for match in found]
        if not all(re.fullmatch(r"[\w.:]*", text) for text in texts):
            tree.miss(path, "may register a kernel")  # a name is a placeholder
        elif names := {word for text in texts for word in re.findall(r"\w+", text)}:
            tree.miss(path, "may register a kernel", names)
