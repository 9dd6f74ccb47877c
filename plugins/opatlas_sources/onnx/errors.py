"""ONNX Runtime's errors about kernels, types and opsets."""

from collections.abc import Iterable, Iterator

from opatlas.catalog.support import Complaint, ErrorReader, ErrorText, Found, schema_at
from opatlas.model import Operator, Parameter, Schema, canonical_type, replace

_DEFAULT = "ai.onnx"
_OLDEST_OPSET = 7  # the runtime supports no older opset
_NODE = r"(?:([\w.]{1,100})[.:])?(\w+)\((-?\d{1,9})\)"
_TYPE = r"(\w+\([\w,(]{1,100})\)+"
_GIVEN_TYPE = rf"has the following type \({_TYPE}"
# These replace a parameter's name when an error gives a type but not its parameter.
_FORBIDDEN, _UNIMPLEMENTED = "<forbidden>", "<unimplemented>"
_PROVIDERS = "CUDA|ROCM|CANN|JS|webgpu|WebGpu|WebGPU"  # `\w+` would match the line above too
_DEVICE = "CPU"  # a session tries the CPU last, so a missing kernel is missing on the CPU


class OnnxRuntimeErrors(ErrorReader):
    domains = (_DEFAULT, "ai.onnx.ml", "com.microsoft")

    def read(self, text: ErrorText) -> Iterable[Complaint]:
        return (*_kernels(text), *_schemas(text), *_models(text))

    def refine(self, complaint: Complaint, operator: Operator) -> Complaint:
        for key, kind in complaint.types.items():
            if key.startswith(_FORBIDDEN):
                return _forbidden(complaint, operator, kind, key.removeprefix(_FORBIDDEN))
        if kind := complaint.types.get(_UNIMPLEMENTED, ""):
            return replace(complaint, types={_lacking(complaint, operator, kind): kind})
        return complaint


def _type(spelling: str) -> str:
    """Restore a type's closing brackets, which the pattern `_TYPE` does not capture."""
    return canonical_type(spelling + ")" * spelling.count("("))


def _node(found: Found, device: str = _DEVICE, kind: str = "") -> Complaint:
    domain, name, number = found.parts
    version = int(number) if int(number) > 0 else None
    types = {_UNIMPLEMENTED: _type(kind)} if kind else {}
    return Complaint(found.at, name, domain, device=device, version=version, types=types)


def _kernels(text: ErrorText) -> Iterator[Complaint]:
    node = r"(?:the node (?:\S{0,300}?:)?)?"  # older releases, which may give the node's name
    yield from map(_node, text.find(rf"ould not find an implementation for {node}{_NODE}"))
    yield from map(_node, text.find(rf"not placed on any Execution Provider\. {_NODE}"))
    for found in text.find(rf"Failed to find kernel for {_NODE}"):
        device = found.after(r"(?:ep:'|is not supported in )(\w+?)ExecutionProvider")
        yield _node(found, device, found.after(_GIVEN_TYPE))
    # With a GPU's provider in the session, this check fails before the usual one.
    for found in text.find(r"Provider type for (\w+?) node with name .{0,500}? is not set"):
        yield Complaint(found.at, found.parts[0], device=_DEVICE)
    for found in text.find(r"\[(\w+?)ExecutionProvider\] no kernel for (\w+)\("):
        device, name = found.parts
        parts = "", name, found.after(r"node_version: (\d{1,9})") or "0"
        yield _node(found._replace(parts=parts), device, found.after(_GIVEN_TYPE))
    for found in text.find(r"requires f16 but the device does not support it"):
        name = found.before(r"while running (\w+?) node.*") or found.before(r"Program (\w+?) ")
        reason = "this GPU or its browser lacks WebGPU's feature `shader-f16`, so use float32"
        yield Complaint(found.at, name, device="WebGpu", unjudged=reason)
    wording = r"kernel not found in registries for Op type: (?:(\w+?) node name|(?P<last>\w+))"
    for found in text.find(wording):
        device = found.before(f"({_PROVIDERS}) ").replace("webgpu", "WebGpu")
        note = "This is a warning: the session tries the node on its next provider."
        yield Complaint(found.at, "".join(found.parts), device=device, notes=(note,))
    for found in text.find(r"cannot resolve operator '(\w+?)' with opsets"):
        reason = "the browser's WebGL backend and ONNX.js lack it; the sources describe neither"
        note = "onnxruntime-web's `wasm` backend has the CPU's kernels."
        yield Complaint(found.at, found.parts[0], device="WebGL", unjudged=reason, notes=(note,))


def _schemas(text: ErrorText) -> Iterator[Complaint]:
    wording = rf"Type '{_TYPE}' of input parameter \((.{{0,500}}?)\) of operator \((\w+)\) in node"
    for found in text.find(wording):
        kind, value, name = found.parts
        yield Complaint(found.at, name, device=_DEVICE, types={_FORBIDDEN + value: _type(kind)})
    wording = r"\(op_type:(\w+)(?:, node name: .{0,500}?)?\): (\w+?) typestr: [\w()]{1,100}"
    for found in text.find(rf"{wording}, has unsupported type: {_TYPE}"):  # from onnx's checker
        name, formal, kind = found.parts
        yield Complaint(found.at, name, device=_DEVICE, types={_FORBIDDEN + formal: _type(kind)})
    wording = (
        rf"Type parameter \((\w+)\) (?:of Optype \((\w+)\) )?bound to different types \({_TYPE}"
    )
    for found in text.find(rf"{wording} and {_TYPE}"):
        parameter, name, *kinds = found.parts
        first, second = map(_type, kinds)
        cause = f"The node mixes {first} and {second} in {parameter}. Cast one of its inputs."
        yield Complaint(found.at, name, device=_DEVICE, cause=cause)
    wording = r"Op registered for (\w+?) (?:with|is deprecated in) domain_version of (\d{1,9})"
    for found in text.find(wording):
        name, version = found.parts
        # Only the default domain's schemas are checked this way, unless a node names another.
        domain = found.before(rf", {name}, '([\w.]+)', -?\d+\) :.*") or _DEFAULT
        yield Complaint(
            found.at, name, domain, device=_DEVICE, version=int(version), in_any_type=True
        )
    for found in text.find(r"is not a registered function/op"):
        domain, _, name = found.before(r"(?<![\w.])([\w.]*:?\w+)(?:\(-?\d+\))? ").rpartition(":")
        if name:
            domain = domain.removeprefix("error")  # "Fatal error:" may end the line before
            yield Complaint(found.at, name, domain, device=_DEVICE, in_any_type=True)


def _models(text: ErrorText) -> Iterator[Complaint]:
    wording = rf"Type \({_TYPE} of output arg .{{0,1000}}? does not match expected type \({_TYPE}"
    for found in text.find(wording):
        declared, made = map(_type, found.parts)
        cause = f"The model declares {declared} for an output that its node gives as {made}."
        note = "`opatlas check-model` lists each such node."
        yield Complaint(found.at, device=_DEVICE, cause=cause, notes=(note,))
    for found in text.find(r"Opset (\d{1,9}) is under development"):
        domain = found.after(r"support for domain ([\w.]*?) is till") or _DEFAULT
        yield Complaint(found.at, domain=domain, version=int(found.parts[0]))
    for found in text.find(r"Unsupported model IR version: (\d{1,9})"):
        yield Complaint(found.at, model_format=int(found.parts[0]))


def _allows(schema: Schema, formal: Parameter, kind: str) -> bool:
    allowed = {constraint.name: constraint.types for constraint in schema.type_constraints}
    return kind in (allowed.get(formal.type, (formal.type,)) or (kind,))


def _forbidden(complaint: Complaint, operator: Operator, kind: str, given: str) -> Complaint:
    """Find the input that forbids a type. `given` is its name, or that of the model's value."""
    newest: dict[str, tuple[int, Parameter]] = {}  # by input, the last schema to forbid `kind`
    first = schema_at(operator, _OLDEST_OPSET, "") if operator.domain == _DEFAULT else None
    schemas = operator.schemas[operator.schemas.index(first) if first else 0 :]
    for number, schema in enumerate(schemas):
        newest |= {f.name: (number, f) for f in schema.inputs if not _allows(schema, f, kind)}
    current = [formal.name for schema in operator.schemas[-1:] for formal in schema.inputs]
    names = [name for name in current if name in newest] or list(newest)
    if not names:
        return replace(complaint, types={"": kind})
    # Tools name a value after its part, as `weight_scale` for `x_scale`.
    names.sort(key=lambda name: (name != given, not given.endswith(f"_{name.split('_')[-1]}")))
    number, formal = newest[names[0]]
    notes = []
    if names[0] != given and len({newest[name][1].type for name in names}) > 1:
        notes.append(f"The error does not say which input it is: {' or '.join(names)}.")
    version = None
    if following := schemas[number + 1 : number + 2]:
        version = int(following[0].version or 0) - 1
        notes.append(f"The error gives no opset. {names[0]} may be {kind} from {version + 1} on.")
    return replace(complaint, version=version, types={formal.name: kind}, notes=tuple(notes))


def _lacking(complaint: Complaint, operator: Operator, kind: str) -> str:
    """The type parameter that allows a type for which the provider has no kernel."""
    schema = schema_at(operator, complaint.version, "")
    allowing = [c.name for c in schema.type_constraints if kind in c.types] if schema else []
    kernels = [k for k in operator.implementations if k.device == complaint.device]
    lacking = (name for name in allowing if all(kind not in k.types.get(name, ()) for k in kernels))
    return next(lacking, next(iter(allowing), ""))
