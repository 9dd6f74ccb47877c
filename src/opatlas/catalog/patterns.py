"""The patterns of `include`, `exclude` and `priority`."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate
from functools import cached_property
from itertools import islice

from opatlas.catalog.names import Key, Names
from opatlas.model import Operator
from opatlas.plumbing.errors import Report, suggest


class Patterns:
    """Warns of a pattern that matches nothing, since a typo could publish a hidden operator."""

    def __init__(self, operators: Sequence[Operator], report: Report) -> None:
        self._operators, self._report = operators, report

    def names(self, patterns: Iterable[str], option: str) -> set[Key]:
        return self._joined({text: self._named(text) for text in patterns}, option, True)

    def _named(self, text: str) -> set[Key]:
        """Find the operators whose name or alias matches a text or a shell pattern.

        A shell pattern may have a prefix before the domain, as `torch.ops.aten.conv*` does.
        """
        if keys := self._names.matching(text):
            return keys.union(self._by_name.get(text, ()))
        if not (parts := re.fullmatch(r"([\w.]+)(?:::?|\.)(\w*[*?[].*)", text)):
            return keys
        found = self._names.matching(parts[2])
        return {key for key in found if key in self._names.matching(f"{parts[1]}:{key[1]}")}

    def domains(self, patterns: Iterable[str], option: str) -> set[Key]:
        found = {}
        for text in patterns:
            fits = re.compile(translate(text), re.IGNORECASE).match
            found[text] = {op.key for op in self._operators if fits(op.domain)}
        return self._joined(found, option)

    def paths(self, patterns: Iterable[str], option: str) -> set[Key]:
        found = {}
        for text in patterns:
            fits = re.compile(_path_regex(text)).match
            found[text] = {key for key, path in self._paths if fits(path)}
        return self._joined(found, option)

    def _joined(self, found: dict[str, set[Key]], option: str, by_name: bool = False) -> set[Key]:
        for count, text in enumerate(text for text, keys in found.items() if not keys):
            names = (op.qualified_name if ":" in text else op.name for op in self._operators)
            near = suggest(text, names) if by_name and count < 20 else ""  # suggesting is slow
            remedy = near or " Correct it, or remove it."
            self._report.warn(f"The pattern `{text}` of {option} matches no operator.{remedy}")
        return set().union(*found.values())

    @cached_property
    def _names(self) -> Names:
        return Names(self._operators)

    @cached_property
    def _by_name(self) -> dict[str, list[Key]]:
        index: dict[str, list[Key]] = {}
        for operator in self._operators:
            index.setdefault(operator.name, []).append(operator.key)
        return index

    @cached_property
    def _paths(self) -> list[tuple[Key, str]]:
        """The file of each operator's first schema that has one."""
        return [
            (op.key, location.path)
            for op in self._operators
            for location in islice(filter(None, (schema.location for schema in op.current)), 1)
        ]


def _path_regex(pattern: str) -> str:
    """`*` and `?` stay within one folder, `**` crosses folders, and `a/` is `a/**`."""
    pattern = pattern.removeprefix("./").lstrip("/") + ("**" if pattern.endswith("/") else "")
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}

    def regex(token: str) -> str:
        if token in wildcards:
            return wildcards[token]
        return translate(token)[:-2] if len(token) > 1 else re.escape(token)  # without its \Z

    return "".join(map(regex, re.findall(r"\*\*/|\*\*|\[[^]/]+\]|.", pattern))) + r"\Z"
