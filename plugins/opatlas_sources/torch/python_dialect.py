"""`torch.library`, and vLLM's `direct_register_custom_op` around it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar

from opatlas.model import replace
from opatlas.scanning.python import (
    Answer,
    Conventions,
    DeviceName,
    Dialect,
    InvalidError,
    Registration,
    UnlistedError,
    UnresolvedError,
    Use,
    Value,
)
from opatlas_sources.torch.dispatch import EXPLICIT, implementations
from opatlas_sources.torch.inferred_schema import infer_schema
from opatlas_sources.torch.schema import parse_schema
from opatlas_sources.torch.schema_docs import documented

_MAKERS = ("torch.library.custom_op", "torch.library.triton_op")
_LIBRARIES = ("torch.library.Library", "torch.library._scoped_library")
_OWN_NAMESPACES = ("vllm", "sglang")  # these packages register under their own name
_PLACEHOLDER = "PrivateUse1"
_RENAMERS = ("rename_privateuse1_backend", "_rename_privateuse1_backend")
_VIEWS = ("contiguous", "reshape", "squeeze", "to", "type_as", "unsqueeze", "view", "view_as")
_CALLED = re.compile(r"(?:.*\.)?torch\._?ops\.(?:ops\.)?(\w+)\.(\w+)(?:\.\w+)?")


class TorchLibrary(Dialect):
    patterns = (
        r"custom_op\b",
        r"triton_op\b",
        r"torch\.library\b",
        r"library\.\w+\(",
        r"register_kernel\b",
        r"\.define\b",
        r"\.impl\(",
        r"\.fallback\(",
        r"\.py_impl\(",
        r"rename_privateuse1_backend\b",
        r"privateuseone_for_python_backend\b",
    )
    wrappers = ("direct_register_custom_op",)
    harmless = (r"register_(fake|meta|autograd|vmap|autocast|torch_dispatch|flop|decomp)",)
    methods = ("define", "impl")
    frameworks = ("torch",)
    foreign_domains = ("aten", "c10d", "prim", "prims", "quantized")
    device_packages: ClassVar[Mapping[str, DeviceName]] = {
        f"torch_{name}": DeviceName(_PLACEHOLDER, name.upper())
        for name in ("gcu", "mlu", "musa", "npu", "sdaa")
    }
    conventions = Conventions(
        call_methods=("forward",),
        neutral_bases=(r"torch\.nn\.(.*\.)?Module",),
        apply_methods=("apply",),
        context_parameters=("ctx",),
        view_methods=_VIEWS,
        operator_holders=("ops",),
    )

    def operator(self, callee: Value) -> tuple[str, str] | None:
        found = _CALLED.fullmatch(callee.name)
        return (found[1], found[2]) if found else None

    def read(self, use: Use) -> Answer:
        callee, owner = use.callee, use.callee.owner
        if callee.is_named(*_RENAMERS, "_setup_privateuseone_for_python_backend"):
            given = use.call.get(0, "backend_name", "rename")
            return [DeviceName(_PLACEHOLDER, given.text.upper())] if given and given.text else []
        if callee.is_named(*_MAKERS):
            return _custom_op(use.with_subject(1, "fn"))
        if callee.is_named("direct_register_custom_op"):
            return _direct(replace(use, subject=use.call.get(1, "op_func")))
        if callee.is_named("torch.library.define", "torch.library.impl"):
            return _function(use)
        if callee.is_named("torch.library.register_kernel"):
            operator = use.call.get(0, "op")
            return _kernels(use.with_subject(2, "func"), operator, None, 1, "device_types")
        if owner and callee.attribute == "register_kernel" and _maker(use, owner):
            return _kernels(use.with_subject(1, "fn"), owner, None, 0, "device_types")
        if owner and callee.attribute in ("define", "impl") and _may_be_library(use, owner):
            return _method(use, owner)
        if owner and callee.attribute == "fallback" and _is_library(use, owner):
            return _fallback(use, owner)
        if owner and callee.attribute == "py_impl":
            return _py_impl(use, owner)
        return None


def _custom_op(use: Use) -> Iterator[Registration]:
    if not use.subject:
        yield from use.entries("", str)
        return
    name = use.text("name", 0, "name")
    yield _defined(use, name, use.text("schema", "schema", default=""), "mutates_args")
    yield from _kernels(use, use.call.get(0, "name"), None, "device_types")


def _direct(use: Use) -> Iterator[Registration]:
    library = use.call.get(4, "target_lib") or _own_library(use)
    namespace = _library(use, library)[0] if library else use.callee.name.partition(".")[0]
    if not (library or use.callee.definition or namespace in _OWN_NAMESPACES):
        raise UnresolvedError(f"its library is made in `{namespace}`, which is outside the target")
    name = f"{namespace}::{use.text('name', 0, 'op_name')}"
    yield _defined(use, name, "", 2, "mutates_args")
    yield from _kernels(use, name, None, 5, "dispatch_key", default=None)


def _own_library(use: Use) -> Value | None:
    """The `Library` in the file of a project's own copy of `direct_register_custom_op`."""
    if not use.callee.definition:
        return None
    outline = use.values.outline(use.callee.path)
    named = (at for at in outline.names.values() if outline.spelling(at) in _LIBRARIES)
    return next(filter(use.values.call, (use.values.at(use.callee.path, at) for at in named)), None)


def _function(use: Use) -> Iterator[Registration]:
    first = use.call.get(0, "qualname", "lib")
    library = first if first and _is_library(use, first) else None  # older PyTorch takes it first
    if use.callee.short_name == "impl" and library:
        yield from _kernels(use, use.call.get(1, "name"), library, 2, "dispatch_key")
    elif use.callee.short_name == "impl":
        yield from _kernels(use.with_subject(2, "func"), first, None, 1, "types")
    elif library:
        schema = use.text("schema", 1, "schema")
        yield _defined(use, f"{_library(use, library)[0]}::", schema)
        yield from _kernels(use, schema.partition("(")[0].strip(), library)
    else:
        yield _defined(use, use.text("name", 0, "qualname"), use.text("schema", 1, "schema"))


def _method(use: Use, library: Value) -> Iterable[Registration]:
    if use.callee.attribute == "define":
        return [_written(use, _library(use, library)[0])]
    use = replace(use, subject=use.call.get(1, "fn") or use.subject)
    return _kernels(use, use.call.get(0, "op_name"), library, 2, "dispatch_key")


def _written(use: Use, namespace: str) -> Registration:
    """Read `Library.define`. Its schema is a string, or `name + infer_schema(function)`."""
    schema = use.call.get(0, "schema") or Value()
    parts = schema.node.parts if schema.node.kind == "join" else ()
    *names, inferred = [use.values.at(schema.path, part) for part in parts] or [Value()]
    made, texts = use.values.call(inferred), [name.text or "" for name in names]
    if made and made.callee.is_named("infer_schema") and texts and all(texts):
        inferring = replace(use, call=made, subject=made.get(0, "prototype_function"))
        return _defined(inferring, f"{namespace}::{''.join(texts)}", "", 1, "mutates_args")
    return _defined(use, f"{namespace}::", use.text("schema", 0, "schema"))


def _fallback(use: Use, library: Value) -> Answer:
    """A fallback serves every operator that has no kernel for its key."""
    given = use.call.get(1, "dispatch_key")
    key = given.text if given else _library(use, library)[1]
    devices = tuple(kernel.device for kernel in implementations(key or "") if kernel.device)
    if key and not devices:
        return []
    error = UnlistedError("it is a fallback for all operators")
    error.devices = devices
    raise error


def _py_impl(use: Use, operator: Value) -> Answer:
    """A `py_impl` kernel runs only in tracing or for a higher-order operator, so skip it."""
    key = use.call.get(0)
    if not (key and "DispatchKey." in key.name and (kernels := implementations(key.short_name))):
        return []  # the key is a mode, a transform or a key such as Autograd, not a device
    error = UnlistedError("`py_impl` gives a kernel to the Python dispatcher only")
    called = _CALLED.fullmatch(operator.name)
    error.names = (called[2] if called else operator.short_name,)
    error.devices = tuple(kernel.device for kernel in kernels if kernel.device)
    raise error


def _is_library(use: Use, value: Value) -> bool:
    """Whether a value is a `Library`. A subclass with its own constructor does not count."""
    if (made := use.values.call(value)) and made.callee.is_named(*_LIBRARIES):
        return True
    return use.is_instance(value, *_LIBRARIES) and not _has_own(use, value, "__init__")


def _may_be_library(use: Use, value: Value) -> bool:
    """Also accept an object of unknown type if its name or the call's arguments fit a `Library`."""
    if use.callee.definition or _has_own(use, value, use.callee.attribute):
        return _is_library(use, value)  # the tree defines the method, so its body is scanned
    first = use.call.get(0)
    has_schema = bool(first and first.text and ") ->" in first.text)
    named_so = re.search(r"(^|_)lib(rary)?$", value.short_name.lower())
    key = use.call.get(2, "dispatch_key")
    has_key = key and key.text and not key.text.islower() and implementations(key.text)
    is_alike = named_so or (has_key and use.callee.attribute == "impl")
    return _is_library(use, value) or has_schema or bool(is_alike and not value.definition)


def _has_own(use: Use, value: Value, method: str) -> bool:
    made = use.values.call(value)
    return bool(made and made.callee.definition and use.values.member(made.callee, method))


def _library(use: Use, library: Value) -> tuple[str, str]:
    """A library's namespace and its default dispatch key."""
    made = use.values.call(library)
    if not (made and _is_library(use, library)):
        raise UnresolvedError("its library is not known")
    making = replace(use, call=made)
    return making.text("namespace", 0, "ns"), making.text("key", 2, "dispatch_key", default="")


def _maker(use: Use, operator: Value) -> Use | None:
    """The `custom_op(...)` that made an operator, as a decorator or as a call."""
    decorators = operator.definition.decorators if operator.definition else ()
    for value in [operator, *(use.values.at(operator.path, at) for at in decorators)]:
        made = use.values.call(value)
        made = made and (use.values.call(made.callee) or made)
        if made and made.callee.is_named(*_MAKERS):
            return replace(use, call=made)
    return None


def _operator_name(use: Use, operator: Value | None) -> str:
    if operator and operator.text:
        return operator.text
    if operator and operator.name.startswith("torch.ops.") and operator.name.count(".") > 2:
        return operator.name[10:].removesuffix(".default").replace(".", "::", 1)
    if operator and (making := _maker(use, operator)):
        return making.text("name", 0, "name")
    made = operator and use.values.call(operator)
    if made and made.callee.attribute == "define":  # `Library.define` returns the name
        return replace(use, call=made).text("name", 0, "schema").partition("(")[0].strip()
    raise UnresolvedError("its name is computed")


def _split(qualified: str) -> tuple[str, str, str]:
    namespace, separator, name = qualified.partition("::")
    if not separator:
        raise InvalidError(f"its name `{qualified}` has no namespace")
    name, _, overload = name.partition(".")
    return namespace, name, overload


def _defined(use: Use, qualified: str, written: str, *mutated_at: int | str) -> Registration:
    """Define an operator. If no schema is `written`, infer one from the function's annotations."""
    namespace, name, overload = _split(qualified)
    function = use.subject.function if use.subject else None
    given = use.call.get(*mutated_at)
    mutated = use.values.texts(given) if given else []
    if not written and function and mutated is not None:
        written = infer_schema(function, mutated)
    if not written:
        schema = use.schema(name)
        inputs = tuple(
            replace(p, traits=(*p.traits, "mutated")) if p.name in (mutated or ()) else p
            for p in schema.inputs
        )
        return Registration(namespace, name, replace(schema, overload=overload, inputs=inputs))
    try:
        operator = parse_schema(qualified.partition("::")[2] + written, namespace)
    except ValueError as error:
        raise InvalidError(f"its schema is not valid: {error}") from None
    schema = replace(operator.schemas[0], location=use.place_of(use.subject))
    schema = documented(schema, function.doc if function else "")
    return Registration(operator.domain, operator.name, schema)


def _kernels(
    use: Use,
    operator: Value | str | None,
    library: Value | None,
    *keys_at: int | str,
    default: str | None = EXPLICIT,
) -> Iterator[Registration]:
    """A kernel for each dispatch key. A key that is computed gives one for an unknown device."""
    given = use.call.get(*keys_at)
    if given and given.text != "":
        keys = use.values.texts(given)
    elif library:
        keys = [_library(use, library)[1]]
    else:
        keys = None if default is None else [default]
    # An `AutogradCUDA` kernel counts for CUDA, because it runs if no other kernel does.
    backends = {key: re.sub(r"^Autograd(?=.)", "", key) for key in keys or ()}
    if keys is not None and not any(map(implementations, backends.values())):
        return  # keys such as Meta and Autograd give no kernel, whatever the operator is
    try:
        qualified = operator if isinstance(operator, str) else _operator_name(use, operator)
        if library and "::" not in qualified:
            qualified = f"{_library(use, library)[0]}::{qualified}"
    except UnresolvedError as error:
        devices = {kernel.device for key in backends.values() for kernel in implementations(key)}
        error.devices = () if "" in devices else tuple(sorted(devices))
        raise
    namespace, name, overload = _split(qualified)
    bare = replace(use.kernel("", "", use.subject), overload=overload)
    kernels = tuple(
        replace(k, body=bare.body, engine=k.engine or ("" if backend == key else "Autograd"))
        for key, backend in backends.items()
        for k in implementations(backend, overload, bare.symbol, bare.location, bare.condition)
    )
    yield Registration(namespace, name, kernels=kernels or (bare,), infers_engine=True)
