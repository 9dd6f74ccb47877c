"""Works out which builds of ONNX Runtime contain a registration.

Kernels and schemas are listed in `Register...` functions, which may be called under an `#if`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from opatlas.model import replace
from opatlas.scanning.cpp import (
    Branch,
    Condition,
    Finding,
    Findings,
    all_of,
    any_of,
    assuming,
    noted,
    texts,
)

FUNCTION = "function"  # starts a note with a function's name and its last line
CALL = "call"  # starts a note with the name of a called function

UNUSUAL = frozenset(
    (
        *(f"DISABLE_{kind}_OPS" for kind in ("CONTRIB", "ML", "GENERATION")),
        *("DISABLE_FLOAT8_TYPES", "DISABLE_FLOAT4_TYPES", "DISABLE_SPARSE_TENSORS"),
        *("DISABLE_OPTIONAL_TYPE", "DISABLE_STRING_TYPE", "REDUCED_OPS_BUILD", "USE_CUDA_MINIMAL"),
        *("ORT_MINIMAL_BUILD", "ORT_EXTENDED_MINIMAL_BUILD", "_OPSCHEMA_LIB_"),
        *("BUILD_CUDA_EP_AS_PLUGIN", "ORT_USE_EP_API_ADAPTERS"),
    )
)
"""Macros that an ordinary build does not define."""
_CALL = re.compile(r"(Register\w+)\(\*?\w*\)+;")
_DISABLING = re.compile(r"defined\((?:ORT_)?DISABLE_\w+\)")
_USES_ROCM = {"ROCM": True, "CUDA": False}


def read_functions(path: str, branch: Branch) -> Findings:
    text, built = branch.unit.files[path].text, set(texts(branch.unit.tokens([path])))
    for call in _CALL.finditer(text):
        if call[1] not in built:  # the call is inside an #if that is false
            line = text.count("\n", 0, call.start()) + 1
            yield Finding(path, line, note=(CALL, call[1]), condition=False)
    for name, declarations in branch.unit.outline(path).declared.items():
        for function in (each for each in declarations if each.kind == "function" and each.body):
            if name.startswith("Register"):
                yield noted(function.name, FUNCTION, name, str(function.body[-1].line))
            for token, following in zip(function.body, function.body[1:], strict=False):
                if token.text.startswith("Register") and following.text == "(":
                    yield replace(noted(token, CALL, token.text), condition=token.region.condition)


def in_ordinary_build(condition: Condition, device: str = "") -> Condition:
    """Simplify a condition for a build that has the device and defines no `DISABLE_*` macro."""
    given = {"defined(USE_ROCM)": _USES_ROCM.get(device)}
    return assuming(
        condition, lambda test: False if _DISABLING.fullmatch(test) else given.get(test)
    )


class Callers:
    def __init__(self, functions: Iterable[Finding], calls: Iterable[Finding]) -> None:
        self._functions: dict[str, list[Finding]] = {}
        self._calls: dict[str, list[Finding]] = {}
        self._known: dict[tuple[str, int], Condition] = {}
        self._definitions: Counter[str] = Counter()
        for function in functions:
            self._definitions[function.note[1]] += 1
            self._functions.setdefault(function.path, []).append(function)
        for call in calls:
            self._calls.setdefault(call.note[1], []).append(call)

    def condition(self, place: Finding) -> Condition:
        """Combine a finding's condition with that of the calls to the function around it."""
        function = self._around(place)
        return all_of(not function or self._called(function), in_ordinary_build(place.condition))

    def _around(self, place: Finding) -> Finding | None:
        functions = self._functions.get(place.path, ())
        return next((f for f in functions if f.line <= place.line <= int(f.note[2])), None)

    def _called(self, function: Finding) -> Condition:
        key = function.path, function.line
        if key not in self._known:
            self._known[key] = True  # this stays if nothing calls it, and it also ends recursion
            calls = self._calls.get(function.note[1], [])
            if self._definitions[function.note[1]] > 1:
                calls = [call for call in calls if call.path == function.path]
            # Prefer callers that are themselves called, since an ordinary build uses those.
            used = [c for c in calls if not (f := self._around(c)) or f.note[1] in self._calls]
            if calls := used or calls:
                self._known[key] = any_of([self.condition(call) for call in calls])
        return self._known[key]

    def missing(self) -> Iterator[Finding]:
        """Yield the unconditional calls to `Register...Kernels` functions that were not found."""
        for name, calls in self._calls.items():
            if name.endswith("Kernels") and name not in self._definitions:
                yield from (call for call in calls if self.condition(call) is True)
