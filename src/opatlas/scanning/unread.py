"""Finding the kernels in files that a scan passes over, so that they are not denied."""

import re
from collections.abc import Iterable

from opatlas.model import Operator
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import read_bytes
from opatlas.scanning.tree import SOURCE_SIZE_LIMIT, Tree


def miss_passed_over(
    tree: Tree,
    parts: Iterable[tuple[str, Operator]],
    doubtful: Iterable[str],
    published: list[Operator],
) -> None:
    """Record that unpublished files, such as tests, may hold kernels. `parts` is what they have.

    The `doubtful` files could not be read in full, so they may register more.
    """
    parts = list(parts)
    names = {part.name for part in published}
    # Skip an operator that only a passed-over file declares: it has no page.
    unlisted = {part.key for _, part in parts if part.schemas} - {part.key for part in published}
    known = {(part.key, k.identity) for part in published for k in part.implementations}
    missed: dict[tuple[str, str], set[str]] = {}
    schemas = {(part.key, schema.key) for part in published for schema in part.schemas}
    declared: dict[str, list[Operator]] = {}
    for path, part in parts:
        if any((part.key, schema.key) not in schemas for schema in part.schemas):
            declared.setdefault(path, []).append(part)
        for kernel in () if part.key in unlisted else part.implementations:
            if (part.key, kernel.identity) not in known:
                missed.setdefault((path, kernel.device), set()).add(part.qualified_name)
    for path in sorted(declared):
        tree.miss_declarations(path, declared[path])
    for (path, device), operators in sorted(missed.items()):
        tree.miss(path, "registers a kernel", operators, (device,) if device else ())
    for path in sorted(set(doubtful)):
        try:
            content = read_bytes(tree.root / path, 16 * SOURCE_SIZE_LIMIT).replace(b"\0", b"")
        except OpatlasError:
            tree.miss(path, "may register a kernel")
            continue
        words = set(re.findall(r"\w+", content.decode(errors="replace")))
        if mentioned := names & words:
            tree.miss(path, "may register a kernel", mentioned)
