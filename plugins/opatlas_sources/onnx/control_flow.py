"""The types that If, Loop, Scan and SequenceMap hand to their subgraphs, and get back."""

from collections.abc import Sequence

import onnx

from opatlas.model import UNKNOWN_TYPE, Call
from opatlas_sources.onnx.inference import declared_type, first_known


def passed_types(call: Call, body: onnx.GraphProto) -> Sequence[str]:
    return {
        "Loop": ("int64", "bool", *call.inputs[2:]),
        "Scan": call.inputs[-len(body.input) :],
        "SequenceMap": [k[4:-1] if k.startswith("seq(") else k for k in call.inputs],
    }.get(call.name, ())


def returned_types(
    node: onnx.NodeProto, body: onnx.GraphProto, passed: Sequence[str], results: list[list[str]]
) -> tuple[list[str], str]:
    """Work out a node's output types from its subgraphs' `results`, and report any conflict."""
    outputs = [first_known(*kinds) for kinds in zip(*results, strict=False)]
    inferred = {
        "If": outputs,
        "Loop": outputs[1:],
        "Scan": outputs,
        "SequenceMap": [kind if kind == UNKNOWN_TYPE else f"seq({kind})" for kind in outputs],
    }.get(node.op_type)
    declared = [declared_type(value.type) for value in body.input]
    scanned = next((item.i for item in node.attribute if item.name == "num_scan_inputs"), 0)
    carried = {"Loop": passed[2:], "Scan": passed[: len(passed) - scanned]}.get(node.op_type, ())
    clash = (
        _clash("one branch gives {}, and the other {}", results[0], results[-1])
        or _clash("its body takes {}, and is given {}", declared, passed)
        or _clash("a carried value starts as {}, and becomes {}", carried, inferred or ())
    )
    return inferred or [UNKNOWN_TYPE], clash if inferred else ""


def _clash(wording: str, ours: Sequence[str], theirs: Sequence[str]) -> str:
    """Describe the first pair of types that differ. `optional(T)` counts as equal to `T`."""
    for pair in zip(ours, theirs, strict=False):
        plain = {kind.removeprefix("optional(").rstrip(")") for kind in pair}
        if len(plain) > 1 and plain.isdisjoint(("", UNKNOWN_TYPE)):
            return wording.format(*pair)
    return ""
