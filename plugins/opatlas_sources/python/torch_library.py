"""`torch.library`, and vLLM's `direct_register_custom_op` around it."""

from collections.abc import Iterator

from opatlas.model import Implementation, replace
from opatlas.scanning.python.values import Value
from opatlas_sources.python.torch_schema import infer_schema
from opatlas_sources.python.uses import Answer, Registration, UnresolvedError, Use
from opatlas_sources.torch.describe import documented
from opatlas_sources.torch.dispatch import EXPLICIT, implementations
from opatlas_sources.torch.schema import parse_schema

PATTERNS = (
    r"custom_op\b",
    r"triton_op\b",
    r"torch\.library\b",
    r"library\.\w+\(",
    r"register_kernel\b",
    r"\.define\b",
    r"\.impl\(",
)
_MAKERS = ("torch.library.custom_op", "torch.library.triton_op")
_LIBRARIES = ("torch.library.Library", "torch.library._scoped_library")


def torch_library(use: Use) -> Answer:
    callee, owner = use.callee, use.callee.owner
    if callee.is_named(*_MAKERS):
        return _custom_op(use.with_subject(1, "fn"))
    if callee.is_named("direct_register_custom_op"):
        return _direct(replace(use, subject=use.call.get(1, "op_func")))
    if callee.is_named("torch.library.define", "torch.library.impl"):
        return _function(use)
    if callee.is_named("torch.library.register_kernel"):
        use = use.with_subject(2, "func")
        return _kernels(use, _operator_name(use, use.call.get(0, "op")), 1, "device_types")
    if owner and callee.attribute == "register_kernel" and _maker(use, owner):
        return _kernels(use.with_subject(1, "fn"), _operator_name(use, owner), 0, "device_types")
    if owner and callee.attribute in ("define", "impl"):
        return _method(use, owner)
    return None


def _custom_op(use: Use) -> Iterator[Registration]:
    if not use.subject:
        yield from use.entries("", str)
        return
    name = use.text("name", 0, "name")
    yield _defined(use, name, use.text("schema", "schema", default=""), "mutates_args")
    yield from _kernels(use, name, "device_types")


def _direct(use: Use) -> Iterator[Registration]:
    library = use.call.get(4, "target_lib")
    namespace = _library(use, library)[0] if library else _own_namespace(use)
    name = f"{namespace}::{use.text('name', 0, 'op_name')}"
    yield _defined(use, name, "", 2, "mutates_args")
    yield from _kernels(use, name, 5, "dispatch_key", default=None)


def _own_namespace(use: Use) -> str:
    """Projects that copy the function register in a library of their own, made beside it."""
    outline = use.callee.definition and use.values.files.outline(use.callee.path)
    for position in outline.names.values() if outline else ():
        if outline and outline.spelling(position) in _LIBRARIES:
            value = use.values.at(use.callee.path, position)
            if use.values.call(value):
                return _library(use, value)[0]
    return use.callee.name.partition(".")[0]


def _function(use: Use) -> Iterator[Registration]:
    first = use.call.get(0, "qualname", "lib")
    defines = use.callee.short_name == "define"
    if first and use.values.call(first):  # the older form: a library, then a name or a schema
        namespace, key = _library(use, first)
        if defines:
            yield (entry := _defined(use, f"{namespace}::", use.text("schema", 1, "schema")))
            overload = f".{entry.schema.overload}" if entry.schema and entry.schema.overload else ""
            yield from _kernels(use, f"{entry.domain}::{entry.name}{overload}", default=key)
        else:
            name = _qualified(namespace, use.text("name", 1, "name"))
            yield from _kernels(use, name, 2, "dispatch_key", default=key)
    elif defines:
        yield _defined(use, use.text("name", 0, "qualname"), use.text("schema", 1, "schema"))
    else:
        name = use.text("name", 0, "qualname")
        yield from _kernels(use.with_subject(2, "func"), name, 1, "types")


def _method(use: Use, owner: Value) -> Answer:
    made, first = use.values.call(owner), use.call.get(0, "schema", "op_name")
    defines = use.callee.attribute == "define"
    if not (made and made.callee.is_named(*_LIBRARIES)):
        text = (first and first.text) or ""
        if ") ->" in text if defines else text and len(use.call.arguments) == 3:
            raise UnresolvedError("its library is not known")
        return None
    namespace, key = _library(use, owner)
    if defines:
        return [_defined(use, f"{namespace}::", use.text("schema", 0, "schema"))]
    name = _qualified(namespace, _operator_name(use, first))
    return _kernels(
        replace(use, subject=use.call.get(1, "fn")), name, 2, "dispatch_key", default=key
    )


def _library(use: Use, library: Value) -> tuple[str, str]:
    """Its namespace, and the dispatch key of kernels that name none."""
    made = use.values.call(library)
    if not (made and made.callee.is_named(*_LIBRARIES)):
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
    raise UnresolvedError("its name is computed")


def _qualified(namespace: str, name: str) -> str:
    return name if "::" in name else f"{namespace}::{name}"


def _split(qualified: str) -> tuple[str, str, str]:
    namespace, separator, name = qualified.partition("::")
    if not separator:
        raise UnresolvedError(f"its name `{qualified}` has no namespace")
    name, _, overload = name.partition(".")
    return namespace, name, overload


def _defined(use: Use, qualified: str, written: str, *mutated_at: int | str) -> Registration:
    """Without a written schema, it follows from the subject's annotations, where they tell."""
    namespace, name, overload = _split(qualified)
    function = use.subject.definition.function if use.subject and use.subject.definition else None
    if not written and function:
        mutated = use.call.get(*mutated_at)
        names = use.values.texts(mutated) if mutated else []
        written = "" if names is None else infer_schema(function, names)
    if not written:
        return Registration(namespace, name, replace(use.schema(name), overload=overload))
    try:
        operator = parse_schema(qualified.partition("::")[2] + written, namespace)
    except ValueError as error:
        raise UnresolvedError(f"its schema is not valid: {error}") from None
    schema = replace(operator.schemas[0], location=use.place_of(use.subject))
    schema = documented(schema, function.doc if function else "")
    return Registration(operator.domain, operator.name, schema)


def _kernels(
    use: Use, qualified: str, *keys_at: int | str, default: str | None = EXPLICIT
) -> Iterator[Registration]:
    """A key that is chosen at run time gives a kernel for an unknown device."""
    namespace, name, overload = _split(qualified)
    given = use.call.get(*keys_at)
    if given and given.text != "":
        keys = use.values.texts(given)
    else:
        keys = None if default is None else [default]
    unknown = replace(use.kernel("", "", use.subject), overload=overload)
    kernels: list[Implementation] = [unknown] if keys is None else []
    for key in keys or ():
        kernels += implementations(key, overload, unknown.symbol, unknown.location, use.condition)
    if kernels:
        yield Registration(namespace, name, kernels=tuple(kernels))
