"""What ONNX Runtime does besides looking up a kernel."""

from collections.abc import Mapping

from opatlas.catalog.support import RuntimeRules, Verdict
from opatlas.model import Schema


class OnnxRuntimeRules(RuntimeRules):
    devices = (
        *("ACL", "ArmNN", "Azure", "CANN", "CoreML", "CUDA", "DirectML", "Dml", "Dnnl", "Js"),
        *("MIGraphX", "Nnapi", "NvTensorRTRTX", "OpenVINO", "QNN", "Rknpu", "ROCM", "SNPE"),
        *("Tensorrt", "VitisAI", "VSINPU", "WebGpu", "WebNN", "Xnnpack"),
    )
    refuses_deprecated = True

    def casts(self, device: str) -> Mapping[str, str]:
        return {"float16": "float32"} if device == "CPU" else {}

    def without_kernel(self, domain: str, name: str, schema: Schema) -> Verdict | None:
        if (domain, name) == ("ai.onnx", "Constant"):
            return Verdict("native", "the runtime makes it an initializer, which needs no kernel")
        return None
