"""vLLM's `CustomOp` classes, whose `forward_*` methods are their kernels."""

from collections.abc import Iterator

from opatlas.model import Implementation, replace
from opatlas.scanning.python import Answer, Dialect, Registration, Use

_BASES = ("CustomOp", "PluggableLayer")
_DEVICES = ("cpu", "cuda", "hip", "hpu", "mps", "musa", "neuron", "npu", "tpu", "xpu")


class CustomOps(Dialect):
    patterns = (r"\.register\b",)

    def read(self, use: Use) -> Answer:
        base = next((base for base in _BASES if use.callee.is_named(f"{base}.register")), None)
        if base is None:
            return None
        if base != "CustomOp" or not use.subject:
            return use.entries(base, str, 0, "name")
        name, kernels = use.text("name", 0, "name"), tuple(_kernels(use))
        methods = [kernel.symbol.rpartition(".")[2] for kernel in kernels]
        return [Registration(base, name, use.schema(name, methods), kernels)]


def _kernels(use: Use) -> Iterator[Implementation]:
    """Skip `CustomOp`'s own methods: they only call others, which may need another device."""
    assert use.subject
    for suffix in ("native", *_DEVICES):
        if not (member := use.values.member(use.subject, f"forward_{suffix}")):
            continue
        method, owner = member
        if owner.short_name == "CustomOp" or (method.definition and method.definition.stub):
            continue
        if suffix == "native":
            yield replace(use.kernel("", "native", method), composite=True)
        else:
            yield use.kernel(suffix.upper(), "", method)
