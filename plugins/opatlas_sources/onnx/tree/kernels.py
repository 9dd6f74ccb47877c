"""Reads kernel definitions, such as `ONNX_OPERATOR_KERNEL_EX`, and providers' kernel lists."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from opatlas.model import Implementation, Operator, replace
from opatlas.scanning.cpp import (
    Branch,
    CppArgument,
    CppCall,
    Finding,
    Findings,
    Token,
    Tokens,
    Unresolved,
    arguments,
    call_chain,
    flatten,
    found,
    location,
    not_constant,
    texts,
    unresolved,
)
from opatlas_sources.onnx.tree.compute_methods import body_of
from opatlas_sources.onnx.tree.constants import device_named, device_of, domain_of
from opatlas_sources.onnx.tree.type_lists import types_in

DEFINED = "defined"  # starts a note with a kernel's variant, and why its types are unknown
LISTED = "listed"  # starts a note with the variant of a kernel in a provider's list
HAND_MADE = "hand-made"  # starts a note with a device and an operator; either may be empty

_COUNTS = ("", "TYPED_", "TWO_TYPED_", "THREE_TYPED_", "FOUR_TYPED_")
# Maps the middle of a macro's name to the numbers of versions and types that it takes.
_FORMS = {
    versioned + typed: (1 + bool(versioned), count)
    for versioned, (count, typed) in product(("", "VERSIONED_"), enumerate(_COUNTS))
}
KERNEL_MACROS = {f"ONNX_OPERATOR_{form}KERNEL_EX": counts for form, counts in _FORMS.items()}
CLASS_MACROS = {f"ONNX_OPERATOR_{form}KERNEL_CLASS_NAME": n for form, (n, _) in _FORMS.items()}
_DEFINE = re.compile(r"#define (\w+)((?:.*\\\n)*.*)")
_PASTED = re.compile(
    r"BuildKernelCreateInfo<[\s\w:]{0,80}?\b(k\w+?ExecutionProvider)_(\w+?)_k\w+_ver\d"
)
_BY_HAND = re.compile(
    r'[.>]SetName\((?![^)]*MetaDef)(?:"(\w+)"\))?[^;]{0,2000}?[.>]Provider\(([\w:]+)\)'
)


def _shorthand(form: str, domain: str) -> str:
    variant = ", ".join(f"part{number}" for number in range(sum(_FORMS[form])))
    return (
        f"(name, {variant}, ...) ONNX_OPERATOR_{form}KERNEL_EX("
        f"name, {domain}, {variant}, kCpuExecutionProvider, __VA_ARGS__)"
    )


# Definitions of the CPU macros, whose header is outside the `onnxruntime` folder.
SHORTHANDS = {
    f"ONNX_CPU_OPERATOR_{form}{infix}KERNEL": _shorthand(form, domain)
    for form in _FORMS
    for infix, domain in (("", "kOnnxDomain"), ("ML_", "kMLDomain"), ("MS_", "kMSDomain"))
}


def read_kernel(call: CppCall) -> Findings:
    name = call.argument(0).name()
    try:
        yield _read_definition(call)
    except Unresolved as error:
        yield replace(unresolved(call.name, error), names=(name,))


def _read_definition(call: CppCall) -> Finding:
    version_count, type_count = KERNEL_MACROS[call.name.text]
    end = 2 + version_count + type_count
    provider, builder = call.argument(end), call.argument(end + 1)
    symbol = ", ".join(argument.code for argument in call.arguments[end + 2 :])
    try:
        device = device_of(provider)
    except Unresolved as error:  # an unknown provider hides no kernel of the known ones
        return unresolved(call.name, error, hides=False)
    types, problems = _constraints(builder)
    kernel = Implementation(
        device,
        symbol=symbol,
        versions=_versions(call.arguments[2 : 2 + version_count]),
        types=types,
        types_known=not problems,
        location=location(call.name),
        body=body_of(symbol, call.name.region.path, builder.branch),
    )
    note = DEFINED, _variant(call.arguments[2:end]), next(iter(problems), "")
    return _kernel_note(call.name, call.arguments[0], call.arguments[1], kernel, note)


def _constraints(builder: CppArgument) -> tuple[dict[str, tuple[str, ...]], list[str]]:
    """Return the types of each type parameter, and the problems met in reading them."""
    nodes = builder.nodes
    while texts(nodes[:1]) == ["("] and "." in texts(nodes[0].inner):
        nodes = [*nodes[0].inner, *nodes[1:]]
    words = texts(nodes)
    start = next((at for at, word in enumerate(words) if word in (".", "->")), len(nodes))
    calls, end = call_chain(nodes, start + 1, builder.branch, builder.scope)
    types: dict[str, tuple[str, ...]] = {}
    is_whole = "KernelDefBuilder" in texts(flatten(nodes[:start])) and end >= len(nodes)
    problems = [] if is_whole else [str(not_constant(nodes))]
    for call in calls:
        try:
            if call.name.text == "TypeConstraint":
                types[call.argument(0).text()] = tuple(types_in(call.argument(1)))
        except Unresolved as error:
            problems.append(str(error))
    return dict(sorted(types.items())), problems


def _versions(given: Sequence[CppArgument]) -> tuple[int, int | None]:
    return given[0].integer(), given[1].integer() if given[1:] else None


def _variant(given: Sequence[CppArgument]) -> str:
    """The versions and types, as they are pasted into the name of the kernel's class."""
    return "_".join(argument.code for argument in given)


def _kernel_note(
    at: Token, name: CppArgument, domain: CppArgument, kernel: Implementation, note: tuple[str, ...]
) -> Finding:
    operator = Operator(name.name(), domain_of(domain), implementations=(kernel,))
    return found(at, operator, *note)


def read_lists(path: str, branch: Branch) -> Findings:
    text, tokens = branch.unit.files[path].text, branch.unit.tokens([path])
    shorthands = {
        name
        for name, body in _DEFINE.findall(text)
        if "BuildKernelCreateInfo<" in body and "template" not in body
    }
    yield from branch.scan(tokens, list(_entries(texts(tokens), shorthands)), _read_entry)
    for provider, name in _PASTED.findall(text):
        yield Finding(path, 1, note=(HAND_MADE, device_named(provider), name))


def _entries(words: list[str], shorthands: set[str]) -> Iterator[int]:
    """Yield the index of each macro that is an entry in a list of kernels."""
    is_declaring = is_in_table = False
    depth = 0
    for at, word in enumerate(words):
        if word == "(":
            is_named = words[at - 3 : at - 1] == ["BuildKernelCreateInfo", "<"]
            is_used = is_named and words[at - 4] != "KernelCreateInfo"  # not a declaration
            if is_used or (is_in_table and not depth) or words[at - 1] in shorthands:
                yield at - 1
            is_declaring, depth = False, depth + 1
        elif word == ")":
            is_declaring, depth = False, depth - 1
        elif word == "BuildKernelCreateInfoFn":
            is_declaring = True
        elif word in ("{", "}", ";"):
            is_declaring, is_in_table, depth = False, is_declaring and word == "{", 0


def _read_entry(branch: Branch, written: Token, nodes: Tokens) -> Findings:
    flat = flatten(nodes)
    places = [at for at, node in enumerate(flat[:-1]) if node.text in CLASS_MACROS]
    if not places and "void" not in texts(flat):
        raise Unresolved(f"the entry `{written.text}` of a list of kernels is not understood")
    for at in places:
        call = CppCall(written, [CppArgument(part, branch) for part in arguments(flat[at + 1])])
        version_count = CLASS_MACROS[flat[at].text]
        call.argument(2 + version_count)
        provider, domain, *variant, name = call.arguments
        versions = _versions(variant[:version_count])
        kernel = Implementation(device_of(provider), versions=versions, location=location(written))
        yield _kernel_note(written, name, domain, kernel, (LISTED, _variant(variant)))


def read_hand_made(path: str, branch: Branch) -> Findings:
    """Note the kernels that code builds without a macro, except those for fused graphs."""
    text = branch.unit.files[path].text
    for built in _BY_HAND.finditer(text):
        if (device := device_named(built[2])) or built[1]:
            line = text.count("\n", 0, built.start()) + 1
            yield Finding(path, line, note=(HAND_MADE, device, built[1] or ""))
