"""PyTorch's `TORCH_LIBRARY` blocks, and the older `RegisterOperators`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import ClassVar

from opatlas.model import replace
from opatlas.scanning.cpp import (
    Branch,
    Condition,
    Dialect,
    Finding,
    Findings,
    Registration,
    Token,
    Unresolved,
    all_of,
    any_of,
    describe,
    doubted,
    not_constant,
    noted,
    overlooked,
    texts,
    unresolved,
    written_calls,
)
from opatlas_sources.torch import dispatch_macros
from opatlas_sources.torch.cpp_library import AUTOGRAD, MACRO_LIKE, Library
from opatlas_sources.torch.dispatch import implementations

_BLOCKS = frozenset(
    f"{abi}TORCH_LIBRARY{form}{expanding}"
    for abi in ("", "STABLE_")
    for form in ("", "_FRAGMENT", "_IMPL")
    for expanding in ("", "_EXPAND")
)
_MADE_LATER = ("MAKE_TORCH_LIBRARY", "MAKE_TORCH_LIBRARY_IMPL")
_NAMES_BACKEND = "register_privateuse1_backend"
_TRANSPARENT = ("TORCH_SELECTIVE_SCHEMA", "TORCH_SELECTIVE_NAME", "TORCH_FN", "TORCH_BOX")
_CALLS_IMPL = re.compile(r'impl\s*\(\s*"')
_IMPL = re.compile(r".*(\.|->)(impl|registerImpl)")


class Torch(Dialect):
    name = "torch"
    classes = frozenset(("RegisterOperators", "Library"))
    words = _BLOCKS.union(_MADE_LATER, ("RegisterOperators", _NAMES_BACKEND))
    shapes = (re.compile(r"(Library)\b(?:\s++\w++|>)?\s*+[({]\s*+[\w:]*::(?:DEF|IMPL|FRAGMENT)\b"),)
    forwarded: ClassVar = {"apply": "forward"}  # as `torch::autograd::Function` does
    inert = frozenset(_TRANSPARENT)
    methods = frozenset(("def", "impl"))
    partial_devices = frozenset(("HIP",))  # builds make most HIP kernels out of the CUDA ones
    lookalikes = re.compile(r"TORCH_LIBRARY(?<!\wTORCH_LIBRARY)(?:_[A-Z]{1,20}){1,5}(?=\()")

    def macro(self, name: str) -> str | None:
        return "(...) __VA_ARGS__" if name in _TRANSPARENT else None

    def read(self, registration: Registration) -> Findings:
        call = registration.call
        if call.name.text == _NAMES_BACKEND:
            with suppress(Unresolved):  # a declaration has no text to read
                yield noted(call.name, _NAMES_BACKEND, call.argument(0).text().upper())
            return
        if call.name.text in (*_MADE_LATER, "Library"):
            yield from _made_by_hand(registration)
            return
        if call.name.text not in _BLOCKS:
            calls = [call] if call.arguments else []
            yield from Library("", "").calls(call.name, calls + registration.methods)
            return
        if registration.following.text != "{":
            raise Unresolved(f"no block follows `{call.name.text}`", "Correct the syntax.")
        key = call.argument(1).name() if "_IMPL" in call.name.text else ""
        if MACRO_LIKE.fullmatch(key) and not implementations(key):
            raise Unresolved(f"`{key}` is no dispatch key", f"Give `{key}` under `defines`.")
        namespace = call.argument(0).name()
        if _is_placeholder(call.argument(0).nodes[0], registration.written):
            why = f"the namespace `{namespace}` comes from the build, so its operators have none"
            yield unresolved(call.name, why, f"Give `{namespace}` under `defines`.", hides=False)
            namespace = ""
        variable = call.argument(2 if key else 1).name()
        library = Library(namespace, key)
        yield from library.block(registration.branch, registration.following.inner, variable)

    def wants(self, words: set[str], text: str) -> bool:
        return "registerImpl" in words or ("impl" in words and bool(_CALLS_IMPL.search(text)))

    def survey(self, path: str, branch: Branch) -> Findings:
        return written_calls(path, branch, _IMPL)

    def types_named(self, words: set[str]) -> Iterable[str]:
        return dispatch_macros.types_named(words)

    def device_names(self, findings: list[Finding]) -> Mapping[str, str]:
        names = {f.note[1] for f in findings if f.note[:1] == (_NAMES_BACKEND,)}
        return {"PrivateUse1": names.pop()} if len(names) == 1 else {}

    def finish(self, findings: list[Finding], root: Path) -> Iterator[Finding]:
        # Other classes have a method `impl` too, so only a known operator's name is a warning.
        known = {finding.operator.name for finding in findings if finding.operator}
        yield from overlooked(findings, "Use a `TORCH_LIBRARY` block.", known)
        conditions: dict[object, set[Condition]] = {}
        devices: dict[object, set[str]] = {}
        nameless = set()
        for each, condition in ((f.operator, f.condition) for f in findings if f.operator):
            for schema in each.schemas:
                conditions.setdefault((each.key, schema.overload), set()).add(condition)
            for kernel in each.implementations:
                if AUTOGRAD not in kernel.traits:
                    devices.setdefault((each.key, kernel.overload), set()).add(kernel.device)
                if not each.domain:
                    nameless.add((each.name, kernel.device))
        for finding in findings:
            if not ((part := finding.operator) and part.implementations):
                yield finding
                continue
            [kernel] = part.implementations
            overload = part.key, kernel.overload
            served = devices.get(overload, set())
            # An autograd kernel usually wraps another, so list it only if there is no other.
            is_wrapper = kernel.device in served or (
                not kernel.device and (served or overload not in conditions)
            )
            if not (AUTOGRAD in kernel.traits and is_wrapper):
                # A kernel exists only in the builds that also have its `def`.
                defined = conditions.get(overload, {True})
                needed = finding.condition in defined or any_of(sorted(defined, key=describe))
                yield replace(finding, condition=all_of(needed, finding.condition))
            if part.domain and (others := {d for name, d in nameless if name == part.name}):
                why = "a kernel of that name is registered in a namespace that comes from the build"
                yield doubted(finding, why, part.qualified_name, others)


def _made_by_hand(registration: Registration) -> Findings:
    """Read a `torch::Library` that is kept in a variable and used later in the same file."""
    call, branch = registration.call, registration.branch
    if call.name.text == "Library":
        namespace = call.argument(1).text()
        keys = re.findall(r"DispatchKey::(\w+)|::k([A-Z]\w+)", call.argument(2).code)
        if not keys and "nullopt" not in call.argument(2).code:
            raise not_constant(call.argument(2).nodes)
        key = "".join(keys[0]) if keys else ""
    else:
        namespace, key = (
            call.argument(0).name(),
            call.argument(1).name() if call.arguments[1:] else "",
        )
    library = Library(namespace, key)
    tokens = branch.unit.tokens([call.name.region.path])
    words = texts(tokens)
    made = (
        at for at, t in enumerate(tokens) if (t.line, t.text) == (call.name.line, call.name.text)
    )
    at = next(made, 0)
    start = max((each for each in range(at) if words[each] in (";", "{", "}")), default=0)
    if registration.methods:
        yield from library.calls(call.name, registration.methods)
        return
    if "=" in words[start:at]:
        variable = words[words.index("=", start) - 1]
    elif not (at and (variable := words[at + 1]).isidentifier()):
        raise Unresolved("its library is not kept in a variable", "Use a `TORCH_LIBRARY` block.")
    # Stop where the variable is assigned again, because it is then another library.
    again = (
        n
        for n in range(at + 2, len(words) - 1)
        if words[n] == variable and words[n + 1] in ("=", "(", "{")
    )
    rest = tokens[at + 2 : next(again, len(words))]
    if "\n" not in tokens[start + bool(start)].gap[-1:] and start:  # indented, so in a block
        depths = accumulate((token.text == "{") - (token.text == "}") for token in rest)
        rest = rest[: next((n for n, depth in enumerate(depths) if depth < 0), len(rest))]
    if variable not in texts(rest):
        raise Unresolved(f"`{variable}` is used elsewhere", "Use a `TORCH_LIBRARY` block.")
    yield from library.uses(branch, rest, variable)


def _is_placeholder(namespace: Token, written: str) -> bool:
    """Whether a namespace is really an undefined macro, whose value the build would supply."""
    wrapped = written not in _BLOCKS or written.endswith("_EXPAND")
    return not namespace.painted and (
        namespace.text == "TORCH_EXTENSION_NAME"
        or (wrapped and bool(MACRO_LIKE.fullmatch(namespace.text)))
    )
