"""What TensorFlow does besides looking up a kernel."""

from types import MappingProxyType

from opatlas.catalog.support import RuntimeRules, Use
from opatlas.model import Schema, Version, version_key
from opatlas_sources.tensorflow.convert import DOMAIN, REMOVED

# A graph pass replaces these before any kernel is looked up.
_REWRITTEN = {
    "AccumulateNV2": "in a graph or tf.function, it is rewritten as additions to a variable",
    "ParallelConcat": "in a graph or tf.function, it is rewritten as updates in place",
}
# On the CPU, only oneDNN's versions of these take the channels first, and only in two types.
_CHANNELS_LAST = (
    "AvgPool",
    "Conv2D",
    "Conv2DBackpropInput",
    "Conv3D",
    "DepthwiseConv2dNative",
    "MaxPool",
)
_ONEDNN_TYPES = ("float32", "bfloat16")


class TensorFlowRules(RuntimeRules):
    devices = ("CPU", "GPU", "TPU", "XLA_GPU", "XLA_CPU_JIT", "XLA_GPU_JIT", "XLA_TPU_JIT")
    device_aliases = MappingProxyType({"CUDA": "GPU", "ROCm": "GPU"})
    scaffolding = frozenset(
        {"Const", "Placeholder", "NoOp", "IdentityN", "PartitionedCall", "StatefulPartitionedCall"}
        | {"VarHandleOp", "ReadVariableOp", "DisableCopyOnRead"}
    )
    fused = MappingProxyType({"ai-edge-litert": ("Gelu/Erfc",)})  # it has GELU, and lacks Erfc

    def refusal(self, schema: Schema) -> str:
        if not schema.deprecation.startswith(REMOVED):
            return ""
        version, _, advice = schema.deprecation.removeprefix(REMOVED).partition(".")
        reason = f"it was removed in GraphDef version {version.strip()}"
        return f"{reason} ({advice.strip(' .')})" if advice.strip(" .") else reason

    def predates_refusal(self, schema: Schema, version: Version) -> bool:
        return version_key(version) < version_key(schema.deprecation)[:1]

    def objection(self, use: Use, device: str) -> str:
        layout, kind = dict(use.attributes).get("data_format", ""), dict(use.types or ()).get("T")
        is_bound = device == "CPU" and use.call.name in _CHANNELS_LAST and kind not in _ONEDNN_TYPES
        if is_bound and layout.startswith("NC"):
            return f"CPU's kernel for T={kind} takes the channels last, not {layout}"
        return ""

    def built_in(self, domain: str, name: str) -> str:
        return _REWRITTEN.get(name, "") if domain == DOMAIN else ""
