"""Dumps the registry of ONNX or of ONNX Runtime. Runs in the framework's interpreter."""

from __future__ import annotations

import importlib.util
import re
import subprocess
import sys
import zlib
from pathlib import Path
from typing import Any

_LIST_KERNELS = "import onnxruntime as o; o.capi.onnxruntime_pybind11_state.get_all_opkernel_def()"
_USE_A_GPU = "import onnxruntime as o; o.OrtValue.ortvalue_from_shape_and_type([1], 'f', 'cuda')"


def probe(what: str, argument: str = "") -> Any:
    if what == "known":
        return [_is_known(*word.split(":")) for word in argument.split()]
    if argument:  # a folder of the environment, with another release
        sys.path.insert(0, str(Path(sys.prefix, argument)))
    return _onnx() if what == "onnx" else _runtime()


def _onnx() -> dict[str, Any]:
    import onnx

    return {
        "version": onnx.__version__,
        "schemas": [_schema(schema) for schema in onnx.defs.get_all_schemas_with_history()],
    }


def _runtime() -> dict[str, Any]:
    import onnxruntime
    from onnxruntime.capi import onnxruntime_pybind11_state as state

    is_listing = hasattr(state, "get_all_operator_schema")  # wheels do from 1.16 on
    kernels = _kernels(onnxruntime, state) if is_listing else None
    return {
        "version": onnxruntime.__version__,
        "kernels": kernels,
        "identity": [onnxruntime.__version__, zlib.crc32(Path(state.__file__).read_bytes())],
        "build": state.get_build_info() if hasattr(state, "get_build_info") else "",
        "has_onnx": importlib.util.find_spec("onnx") is not None,
        # The runtime states its limits only when it refuses a model.
        "ir_version": _number(r"max supported IR version: (\d+)", _refusal(ir_version=127)),
        "opsets": {
            domain or "ai.onnx": _number(r"is till opset (\d+)", _refusal(domain, opset=127))
            for domain in ("", "ai.onnx.ml")
        },
        "schemas": [_schema(schema) for schema in state.get_all_operator_schema()]
        if is_listing
        else None,
    }


def _kernels(onnxruntime: Any, state: Any) -> list[dict[str, Any]] | None:
    """`None` for a build that crashes when it lists them, as those with OpenVINO do."""
    device = onnxruntime.get_device()
    if device != "CPU" and subprocess.call([sys.executable, "-c", _LIST_KERNELS]):
        if device.startswith("GPU") and subprocess.call([sys.executable, "-c", _USE_A_GPU]):
            raise RuntimeError(
                "this GPU build crashes when it lists its kernels without the GPU's libraries "
                "(a snapshot from `opatlas collect` on a machine that has them works anywhere)"
            )
        return None
    return [
        {
            "domain": kernel.domain,
            "name": kernel.op_name,
            "provider": kernel.provider,
            "versions": kernel.version_range,
            "types": kernel.type_constraints,
        }
        for kernel in state.get_all_opkernel_def()
    ]


def _refusal(domain: str = "", opset: int = 7, graph: bytes = b"", ir_version: int = 7) -> str:
    """The runtime's error for a model. Empty if it opens that."""
    import onnxruntime

    imported = _field(1, domain.encode()) + bytes((16, opset))
    model = bytes((8, ir_version)) + _field(7, graph) + _field(8, imported)
    try:
        onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    except Exception as error:  # the runtime's errors share no narrower base class
        return str(error)
    return ""


def _field(number: int, content: bytes) -> bytes:
    return bytes((number << 3 | 2, len(content))) + content  # all are under 128 bytes


def _number(pattern: str, text: str) -> int | None:
    found = re.search(pattern, text)
    return int(found[1]) if found else None


def _is_known(domain: str, name: str, version: str) -> bool:
    """Whether the runtime has an operator, by how it refuses a node with a false attribute."""
    node = _field(2, b"y") + _field(4, name.encode()) + _field(7, domain.encode())
    node += _field(5, _field(1, b"?") + b"\xa0\x01\x02\x18\x01")  # an integer, of value 1
    error = _refusal(domain, int(version), _field(1, node))
    return not re.search("No Op registered|not a registered function|is till opset", error)


def _schema(schema: Any) -> dict[str, Any]:
    return {
        "domain": schema.domain,
        "name": schema.name,
        "version": schema.since_version,
        "doc": schema.doc or "",
        "deprecated": schema.deprecated,
        "experimental": schema.support_level.name == "EXPERIMENTAL",
        "file": schema.file,
        "line": schema.line,
        "inputs": [_parameter(parameter) for parameter in schema.inputs],
        "outputs": [_parameter(parameter) for parameter in schema.outputs],
        "min_inputs": schema.min_input,
        "min_outputs": schema.min_output,
        "attributes": [
            {
                "name": name,
                "type": attribute.type.name,
                "required": attribute.required,
                "description": attribute.description,
                "default": attribute._default_value.hex(),
            }
            for name, attribute in sorted(schema.attributes.items())
        ],
        "type_constraints": [
            (constraint.type_param_str, list(constraint.allowed_type_strs), constraint.description)
            for constraint in schema.type_constraints
        ],
    }


def _parameter(parameter: Any) -> dict[str, Any]:
    snake_case = hasattr(parameter, "type_str")  # ONNX Runtime, and ONNX before 1.14, differ
    return {
        "name": parameter.name,
        "type": parameter.type_str if snake_case else parameter.typeStr,
        "description": parameter.description,
        "option": parameter.option.name,
        "homogeneous": parameter.is_homogeneous if snake_case else parameter.isHomogeneous,
    }
