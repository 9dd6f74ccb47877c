"""PyTorch's errors about operators, devices and types."""

import re
from collections.abc import Iterable, Iterator

from opatlas.catalog.support import Complaint, ErrorReader, ErrorText, Found
from opatlas.model import Operator, canonical_type, replace
from opatlas_sources.torch.converters import converter_errors, with_older_exporter
from opatlas_sources.torch.dispatch_macros import OLD_NAMES
from opatlas_sources.torch.kernel_names import device_of, operator_names

# The longest spelling comes first, since the next line of a log may follow with no gap.
_TYPE = (
    r"(?:c10::|torch\.(?:cuda\.)?(?:sparse\.)?|CPU|CUDA|MPS)?"
    r"((?i:Float[48]_e\dm\d(?:fnuz|fnu|fn_x2|fn)?"
    r"|Complex(?:Half|Float|Double|\d+)|Q?U?Int\d\d?(?:x\d)?|B?Float(?:16|32|64)|Bits[\dx_]+"
    r"|Float|Half|Double|Byte|Char|Short|Int|Long|Bool))"
)
_OPERATOR = r"(\w+)::(\w+?)(?:\.(\w+?))?"
# Old macros pasted some names from two literals: "floor" "_vml_cpu".
_KERNEL = r"(?<![\w.<>/])([\w.<>]+?(?:\x27 \x27_\w+)?)(?:/\w+)?"
_CHECKS = (
    r"Expected a floating point or complex tensor as input\. Got",
    r"Low precision dtypes not supported\. Got",
    r"could not infer output dtype\. Input dtype must be [\w\s]{0,60}\. Got:",
    r"input dtype should be either floating point or complex\. Got",
    r"expected input to have floating point or complex dtype but got",
)
_MISSING = (
    r"_OpNamespace' '(\w+?)' object has no attribute \x27(\w+)\x27",
    r"operator (\w+)::(\w+?) does not exist",
    r"(?:No such operator|Unknown builtin op:) (\w+)::(?P<last>\w+)",
)
_MISMATCHES = (
    rf"xpected scalar type {_TYPE} but found {_TYPE}",
    rf"must have the same dtype, but got {_TYPE} and {_TYPE}",
    rf"xpected dtype {_TYPE}(?: int)? for '\w+?' but got dtype {_TYPE}",
    rf"and m(?:at)?2 to have the same dtype, but got: {_TYPE}(?: int)? != {_TYPE}",
    rf"Input type \({_TYPE}(?:Tensor|Type)?\) and (?:weight|bias) type \({_TYPE}(?:Tensor|Type)?\)",
)
# These errors describe the operator in words, so each pattern maps to its name.
_IN_PROSE = {
    rf"Can only calculate the mean of floating types\. Got {_TYPE}": "mean",
    r"Subtraction, the '-' operator, with (?:a|two) (bool) tensor": "sub",
    r"Negation, the '-' operator, on a (bool) tensor": "neg",
}
_ABSENT_ON_MPS = (
    rf"Cannot convert a MPS Tensor to {_TYPE} dtype",
    rf"Trying to convert {_TYPE} to the MPS backend",
)
_LAST_OPERATOR = r"(\w+)(?:::|\.)(?P<last>\w+)"
_NO_SHAPES = "it has no Meta kernel, which gives shapes without data; the sources record none"
# These errors are not about a device's kernel, so a catalogue cannot answer them.
_BEYOND_KERNELS = {
    # In quotes, a single word is usually an argument: "the derivative for 'target'".
    r"derivative for (?:(\w+)::|\x27(?=\w+_))?(\w+?)' is not implemented": (
        "the call ran, but has no derivative; the sources do not say which operators do"
    ),
    r"Trying to use forward AD with (?:(\w+)::)?(\w+?)(?:_out)? that does not support it": (
        "it has no forward-mode derivative; the sources do not say which operators do"
    ),
    rf"(?:Batching rule not implemented|implemented the batching rule) for {_LAST_OPERATOR}": (
        "it has no batching rule for `vmap`; the sources do not say which operators do"
    ),
    rf"(?:nsupported operator|UnsupportedOperatorException): {_LAST_OPERATOR}(?=\.)": _NO_SHAPES,
    rf"no fake impl registered for <CustomOpDef\({_LAST_OPERATOR}": _NO_SHAPES,
}
_BACKEND = re.compile(r"(?:Sparse(?:Csr)?|Quantized|Mkldnn|NestedTensor)?(?:CPU|CUDA|MPS|XPU)")
# A Metal function is named after its operator, its variant and its types. The input's is last.
_METAL_FUNCTION = re.compile(
    r"(\w+?)(?:_(?:dense|strided)\w*?)?(?:_(b?float2?|half2?|u?(?:char|short|int|long)|bool))+"
)
_METAL_TYPES = {"float2": "complex64", "half2": "complex32", "bfloat": "bfloat16", "uchar": "uint8"}
_METAL_TYPES |= {"ushort": "uint16", "uint": "uint32", "ulong": "uint64"}
_MPS_ADVICE = "With PYTORCH_ENABLE_MPS_FALLBACK=1, PyTorch runs what MPS lacks on the CPU."


class TorchErrors(ErrorReader):
    domains = ("aten",)

    def read(self, text: ErrorText) -> Iterable[Complaint]:
        forms = (
            _kernels,
            _on_mps,
            _backends,
            _checks,
            _mismatches,
            _beyond_kernels,
            converter_errors,
        )
        return [complaint for form in forms for complaint in form(text)]

    def spellings(self, kernel: str) -> Iterable[str]:
        return filter(None, operator_names(kernel))

    def refine(self, complaint: Complaint, operator: Operator) -> Complaint:
        return with_older_exporter(complaint, operator)


def _type(spelling: str) -> str:
    old = {name.lower(): kind for name, kind in OLD_NAMES.items()}
    return canonical_type(old.get(spelling.lower(), spelling.lower()))


def _device_of_class(module: str) -> str:
    engine = "Sparse" if "sparse" in module else ""
    return module and engine + ("CUDA" if "cuda" in module else "CPU")


def _kernels(text: ErrorText) -> Iterator[Complaint]:
    old = r"(?=(torch\.(?:cuda\.)?(?:sparse\.)?)[A-Z]|[A-Z])"  # old tensor classes name the device
    wording = rf"not implemented for (?:type )?'{old}{_TYPE}(?![a-z0-9_])"
    for found in text.find(wording):
        kernel = found.before(rf"{_KERNEL}(?:\x27 |\s|(?<=_))is ") or found.before(f"{_KERNEL}' ")
        if kernel := re.sub("[' ]", "", kernel):
            module, kind = found.parts[0], _type(found.parts[1])
            device = device_of(kernel) or _device_of_class(module)
            if re.fullmatch(r"nll_loss\w+_index", kernel):  # here the type is that of the target
                cause = f"The class indices are {kind}. Convert the target with `.long()`."
                yield Complaint(found.at, kernel=kernel, device=device, cause=cause)
            else:
                types, notes = {"": kind}, _tensor_notes(device)
                yield Complaint(found.at, kernel=kernel, device=device, types=types, notes=notes)
    for found in text.find(rf"not supported on (CPU|CUDA)Type for {_TYPE}"):
        if kernel := found.before(r"\b(\w+) "):
            device, kind = found.parts
            yield Complaint(found.at, kernel=kernel, device=device, types={"": _type(kind)})


def _on_mps(text: ErrorText) -> Iterator[Complaint]:
    on_mps = rf"Operation '(\w+)\(\)' doesn? not support input type '{_TYPE}' in MPS"
    for found in text.find(on_mps):
        kernel, kind = found.parts
        yield Complaint(found.at, kernel=kernel, device="MPS", types={"": _type(kind)})
    for found in text.find(rf"MPS does not support (\w+?) op with {_TYPE} input"):
        kernel, kind = found.parts
        yield Complaint(found.at, kernel=kernel, device="MPS", types={"": _type(kind)})
    for found in text.find(r"create function state object for: '(?P<last>\w+)"):
        if shader := _METAL_FUNCTION.fullmatch(found.parts[0]):
            kind = _METAL_TYPES.get(shader[2]) or _type(shader[2])
            yield Complaint(found.at, kernel=shader[1], device="MPS", types={"": kind})
    for found in text.find(r"MPS device does not support (\w+?) for non-float"):
        note = "In the release that gave the error, MPS takes only floats here. Try `.float()`."
        yield Complaint(found.at, kernel=found.parts[0], device="MPS", notes=(note,))
    for found in text.find(r"(Conv3D|ConvTranspose 3D) is not supported on MPS"):
        kernel = found.parts[0].replace("Transpose3D", "Transpose 3D")
        reason = "whether MPS takes three dimensions depends on the releases of PyTorch and macOS"
        yield Complaint(found.at, kernel=kernel, device="MPS", unjudged=reason)
    for found in (found for wording in _ABSENT_ON_MPS for found in text.find(wording)):
        kind = _type(found.parts[0])
        reason = f"by the error's own words, MPS holds no {kind} tensor for any operator"
        note = f"MPS has no {kind}. Convert the tensor before it goes there, as with `.float()`."
        yield Complaint(found.at, device="MPS", unjudged=reason, notes=(note,))


def _beyond_kernels(text: ErrorText) -> Iterator[Complaint]:
    for wording, reason in _BEYOND_KERNELS.items():
        for found in text.find(wording):
            domain, name = found.parts
            note = "A backward operator needs one only for a second derivative."
            notes = (note,) if "backward" in name and wording.startswith("derivative") else ()
            yield Complaint(found.at, name, domain or "aten", unjudged=reason, notes=notes)
    for found in text.find(r"_overrideable not implemented"):
        reason = "the tensors are on a backend that registers no kernel for it"
        yield Complaint(found.at, found.before(r"(convolution\w*?)"), "aten", unjudged=reason)
    for found in text.find(r": attempted to run this operator with Meta tensors"):
        domain, _, name = found.before(r"\b(\w+::\w+)(?:\.\w+)?").partition("::")
        yield Complaint(found.at, name, domain, unjudged=_NO_SHAPES)


def _tensor_notes(device: str) -> tuple[str, ...]:
    return tuple(
        f"The call got a {kind.lower()} tensor ({device}). `{method}()` gives an ordinary one."
        for kind, method in (("Quantized", "dequantize"), ("Sparse", "to_dense"))
        if device.startswith(kind)
    )


def _advice(found: Found, domain: str, device: str) -> Iterator[str]:
    if found.after(r"^ ?(and will fall back|to run on the CPU)"):
        yield "This is a warning: the call ran on the CPU, which may be slow."
    elif device == "MPS":
        yield _MPS_ADVICE
    yield from _tensor_notes(device)
    if domain == "quantized" and not device.startswith("Quantized"):
        yield "The call got an ordinary tensor, and this operator takes quantized ones."
    listed = found.after(r"is only available for these backends: \[([\w,\s]*)\]")
    backends = (each.removesuffix("TensorId") for each in re.findall(r"\w+", listed))
    if had := ", ".join(filter(_BACKEND.fullmatch, backends)):
        yield f"By the error's own list, that build has it for {had}."
    if domain == "torchvision" and device == "CUDA":
        yield "Usually torchvision was built without CUDA. Install it from the same index as torch."


def _backends(text: ErrorText) -> Iterator[Complaint]:
    wordings = (
        rf"Could not run '{_OPERATOR}' with arguments from the '(\w+?)(?:TensorId)?' backend",
        rf"operator '{_OPERATOR}' is not current(?:ly)? (?:implemented for|supported on) the "
        r"(\w+?) (?:device|backend)",
        rf"operator '{_OPERATOR}' on the (\w+?) backend is falling back",
    )
    for found in (found for wording in wordings for found in text.find(wording)):
        domain, name, overload, device = found.parts
        device = re.sub(r"^Autograd(?=[A-Z])", "", device)
        said = Complaint(found.at, name, domain, overload, device=device, in_any_type=True)
        unjudged = _NO_SHAPES if device == "Meta" else ""
        yield replace(said, unjudged=unjudged, notes=tuple(_advice(found, domain, device)))
    for found in (found for wording in _MISSING for found in text.find(wording)):
        yield Complaint(found.at, found.parts[1], found.parts[0], in_any_type=True)
    # A library's own registry of devices, as in mmcv, names the function that dispatches.
    for found in text.find(r": implementation for device ([a-z]+)(?::-?\d+)? not found"):
        name, device = found.before(r"\b(\w+)").replace("_impl", ""), found.parts[0].upper()
        yield Complaint(found.at, name, device=device, in_any_type=True)


def _checks(text: ErrorText) -> Iterator[Complaint]:
    """Find the errors of argument checks, which run before any kernel."""
    for found in (found for wording in _CHECKS for found in text.find(f"{wording} {_TYPE}")):
        if function := found.before(r"(?<![\w.])([\w.]+)(?:\(\))?: "):
            name = function.removeprefix("torch.").replace(".", "_")
            yield Complaint(found.at, name, "aten", types={"": _type(found.parts[0])})
    for wording, name in _IN_PROSE.items():
        for found in text.find(wording):
            yield Complaint(found.at, name, "aten", types={"": _type(found.parts[0])})
    for found in text.find(r"\(\): Expected dtype (?:int32/)?int64 for index"):
        cause = "The index has the wrong type. Convert it with `.long()`."
        yield Complaint(found.at, found.before(r"\b(\w+)"), "aten", cause=cause)
    argument = (
        r"Expected tensor for argument #\d+ '(\w+?)' to have (?:one of the following )?"
        r"scalar types?:? ([\w\s,]{1,150}); but got "
        rf"{_TYPE}(?:Tensor|Type)? instead \(while checking arguments for (\w+)\)"
    )
    for found in text.find(argument):
        formal, allowed, kind, name = found.parts
        choices = " or ".join(_type(each.strip()) for each in allowed.split(","))
        note = f"By the error's own words, {formal} must be {choices}."
        yield Complaint(found.at, name, "aten", types={formal: _type(kind)}, notes=(note,))


def _mismatches(text: ErrorText) -> Iterator[Complaint]:
    for found in (found for wording in _MISMATCHES for found in text.find(wording)):
        first, second = map(_type, found.parts)
        cause = f"The call mixes {first} and {second}. Convert one argument with `.to(dtype)`."
        if first == second:
            cause = "The arguments are on two devices. Move one with `.to(device)`."
        yield Complaint(found.at, cause=cause)
