"""The errors of ggml's backends about operators that they lack."""

import re
from collections.abc import Iterator

from opatlas.catalog.support import Complaint, ErrorReader, ErrorText

_DOMAIN = "ggml"
_NAME = r"[A-Z][A-Z0-9_]{1,40}"
_BACKEND = r"([A-Za-z]+)\w*"  # as in `Vulkan0` and `Metal_Mapped`
_NOTE = "A backend may also refuse some shapes and parameters."


class LlamaCppErrors(ErrorReader):
    domains = (_DOMAIN,)

    def read(self, text: ErrorText) -> Iterator[Complaint]:
        for at, name, device, types in _refusals(text):
            if device and name != "NONE":  # ggml's NONE marks a weight or a cache, not an operator
                yield Complaint(at, name, _DOMAIN, device=device, types=types, notes=(_NOTE,))


def _refusals(text: ErrorText) -> Iterator[tuple[int, str, str, dict[str, str]]]:
    for found in text.find(rf"error: unsupported op \x27({_NAME})\x27"):
        yield found.at, found.parts[0], found.before(r"ggml_(metal)\w*: ").title(), {}
    for found in text.find(rf"ggml_vulkan: Error: Missing op: (?P<last>{_NAME})"):
        yield found.at, found.parts[0], "Vulkan", {}
    for found in text.find(rf"op not supported \S{{0,200}}? \(({_NAME})\)"):
        backend = found.before(r"ggml_backend_([a-z]+)_graph_compute: (?:error: )?")
        yield found.at, found.parts[0], backend.upper(), {}
    for found in text.find(rf"buffer \({_BACKEND}\) that cannot run the operation \(({_NAME})\)"):
        yield found.at, found.parts[1], found.parts[0], {}
    listed = rf"list of unsupported ops \(backend={_BACKEND}\):.{{0,80}}?\b({_NAME}): type ="
    for found in text.find(listed):  # only the first operator of the list is read
        yield found.at, found.parts[1], found.parts[0], {}
    for found in text.find(rf"\): not supported \[{_BACKEND}\]"):  # test-backend-ops
        if case := re.search(
            rf"({_NAME})\(([^()]*)\): not", text.lines[text.line_number(found.at)]
        ):
            types = re.findall(r"\b(\w*type\w*)=([a-z]+\d\w*)", case[2])
            yield found.at, case[1], found.parts[0], dict(types)
