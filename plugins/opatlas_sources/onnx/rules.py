"""What ONNX Runtime does besides looking up a kernel."""

from collections.abc import Mapping

from opatlas.catalog.support import RuntimeRules
from opatlas.model import Schema


class OnnxRuntimeRules(RuntimeRules):
    devices = (
        *("ACL", "ArmNN", "Azure", "CANN", "CoreML", "CUDA", "DirectML", "Dml", "Dnnl", "Js"),
        *("MIGraphX", "Nnapi", "NvTensorRTRTX", "OpenVINO", "QNN", "Rknpu", "ROCM", "SNPE"),
        *("Tensorrt", "VitisAI", "VSINPU", "WebGpu", "WebNN", "Xnnpack"),
    )

    def casts(self, device: str) -> Mapping[str, str]:
        return {"float16": "float32"} if device == "CPU" else {}

    def refusal(self, schema: Schema) -> str:
        # Its copy of ONNX is patched so that a deprecated function still loads.
        is_refused = schema.deprecated and not any(body.calls for body in schema.expansions)
        return f"it is deprecated as of version {schema.version}" if is_refused else ""

    def built_in(self, domain: str, name: str) -> str:
        is_constant = (domain, name) == ("ai.onnx", "Constant")
        return "the runtime makes it an initializer, which needs no kernel" if is_constant else ""
