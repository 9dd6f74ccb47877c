"""TensorFlow's errors about kernels and types."""

import re
from collections.abc import Iterable, Iterator

from opatlas.catalog.support import Complaint, ErrorReader, ErrorText, Found
from opatlas.model import Operator, canonical_type, replace
from opatlas_sources.tensorflow.converters import BACKENDS, converter_errors

_DOMAIN = "tensorflow"
_ATTRIBUTES = r"\[((?:[^\[\]]|\[[^\[\]]{0,500}\]){0,2000})\]"
_NAMED_NODE = r"for operation '(?:[\w./-]*/)?([A-Z][A-Za-z0-9]+)(?:_\d+)?': Could not satisfy.*"
_REGISTERED = r"Registered(?: kernels)?: ((?:device=\x27\w+\x27(?:; \w+ in \[[\w,\s]*\])* )+)"
_TYPED = re.compile(r"(\w+)=DT_([A-Z0-9_]+?)(?:_REF)?(?=,|$)")


class TensorFlowErrors(ErrorReader):
    domains = (_DOMAIN,)

    def read(self, text: ErrorText) -> Iterable[Complaint]:
        forms = _kernels, _schemas, _mismatches, _layouts, converter_errors
        return [complaint for form in forms for complaint in form(text)]

    def refine(self, complaint: Complaint, operator: Operator) -> Complaint | None:
        schemas = operator.current
        allowed = {c.name: c.types for schema in schemas for c in schema.type_constraints}
        if not complaint.name:  # the operator was guessed from a traceback, so check that it fits
            formals = {formal.name: formal.type for schema in schemas for formal in schema.inputs}
            [(name, kind)] = complaint.types.items()
            is_forbidden = name in formals and kind not in (allowed.get(formals[name]) or [kind])
            return complaint if is_forbidden else None
        # An older release may have had other attributes.
        types = {name: kind for name, kind in complaint.types.items() if name in allowed}
        return replace(complaint, types=types)


def _complaint(found: Found, name: str, device: str = "") -> Complaint:
    attributes = (
        found.after(rf"(?:with these attrs: |= {name}(?=\[)){_ATTRIBUTES}")
        or found.after(r"Requested Attributes: (.{0,2000}?)\)")
        or found.after(r"Node attrs: (.{0,2000}?)Registered kernels")
    )
    types = {key: canonical_type(kind.lower()) for key, kind in _TYPED.findall(attributes)}
    had = sorted(set(re.findall(r"device='(\w+)'", found.after(_REGISTERED))))
    note = f"By the error's own list, that build has it for {', '.join(had)}."
    notes = (note,) if device and had and set(device.split(",")).isdisjoint(had) else ()
    if found.after(r"Registered(?: kernels)?: (<no registered kernels>)"):
        note = "By the error's own list, that build has no kernel for it, in any type."
        return Complaint(found.at, name, _DOMAIN, device=device, in_any_type=True, notes=(note,))
    return Complaint(found.at, name, _DOMAIN, device=device, types=types, notes=notes)


def _kernels(text: ErrorText) -> Iterator[Complaint]:
    for found in text.find(
        r"No OpKernel was registered to support Op '(\w+?)' (?=used by|with|\.|$)"
    ):
        devices = re.findall(r"\w+", found.after(r"Registered devices: \[([\w,\s]*)\]"))
        ordinary = ",".join(device for device in devices if not device.startswith("XLA"))
        yield _complaint(found, found.parts[0], ordinary)
    for found in text.find(r"Could not find (?:valid )?device for node"):
        name = found.after(r"(?:= (?=\w+\[)|All kernels registered for op )(\w+)")
        # An eager call's node is named after its operator.
        if name := name or found.after(r"^\. Node: \{\{node (\w+)\}\}"):
            yield _complaint(found, name)
    for found in text.find(r"No registered '(\w+?)' OpKernel for '(\w+?)' device"):
        backend = BACKENDS["xla"].name if found.parts[1] == "XLA_CPU_JIT" else ""
        yield replace(_complaint(found, *found.parts), backend=backend)
    for found in text.find(r"no supported kernel for (\w+?) devices is available"):
        node = r"\[\[(?:Node: |\{\{node )\S{0,300}? = (\w+)\["
        if name := found.after(r"Op: (\w+?) Node attrs") or found.after(node):
            yield _complaint(found, name, found.parts[0])
        elif name := found.before(_NAMED_NODE):
            note = "The operator is inferred from the node's name, which a model may choose."
            yield replace(_complaint(found, name, found.parts[0]), notes=(note,))


def _mismatches(text: ErrorText) -> Iterator[Complaint]:
    for wording in (
        r"cannot compute (\w+?) as input #\d+\(zero-based\) was expected to be a (\w+?) tensor "
        r"but is a (\w+?) tensor",
        r"Input '\w+?' of '(\w+?)' Op has type (\w+?) that does not match (?:expected )?type "
        r"(?:of )?(\w+?)(?: of argument|\.)",
    ):
        for found in text.find(wording):
            name, first, second = found.parts[0], *map(canonical_type, found.parts[1:])
            cause = f"The call mixes {first} and {second}. Convert one input with `tf.cast`."
            yield Complaint(found.at, name, _DOMAIN, cause=cause)


def _layouts(text: ErrorText) -> Iterator[Complaint]:
    reason = "in that build and type, the CPU's kernel takes only the channels last (NHWC)"
    note = "Use `data_format='NHWC'`, or a GPU. oneDNN's kernels take NCHW in float32 and bfloat16."
    wordings = (
        r"The (\w+?) op currently only supports the NHWC tensor format on the CPU",
        r"Default (\w+?)ingOp only supports NHWC on device type CPU",
    )
    for found in (found for wording in wordings for found in text.find(wording)):
        name = found.parts[0]
        yield Complaint(found.at, name, _DOMAIN, device="CPU", unjudged=reason, notes=(note,))


def _schemas(text: ErrorText) -> Iterator[Complaint]:
    for found in text.find(r"Value for attr '(\w+?)' of (\w+?) is not in the list of allowed"):
        attribute, kind = found.parts
        name = found.after(r"(?:Op<name=|\[Op:)(\w+)")
        if name:
            yield Complaint(found.at, name, _DOMAIN, types={attribute: canonical_type(kind)})
    for found in text.find(r"Value passed to parameter '(\w+?)' has DataType (\w+?) not in list"):
        formal, kind = found.parts
        yield Complaint(found.at, types={formal: canonical_type(kind)})
    for wording in (
        r"Op type not registered \x27(\w+)\x27",
        r"Op (\w+?) is not available in GraphDef version",
        r"No op named (\w+?) in defined operations",
    ):
        for found in text.find(wording):
            yield Complaint(found.at, found.parts[0], _DOMAIN, in_any_type=True)
