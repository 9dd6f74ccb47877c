"""What ONNX Runtime does besides looking up a kernel."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

from opatlas.catalog.support import RuntimeRules, Use
from opatlas.model import Condition, Operator, Opset, Schema, Version, version_key
from opatlas_sources.onnx.modes import ACCEPTED, choices, rare_values

_FEW_NODES = 3  # OpenVINO's provider may treat a node in such a graph as a lone one


class OnnxRules(RuntimeRules):
    """What holds for every consumer of ONNX."""

    def rare_values(self, use: Use, schema: Schema) -> list[Condition]:
        return rare_values(use.call.name, schema, dict(use.attributes))

    def meets(self, use: Use, schema: Schema, condition: Condition) -> bool | None:
        given = dict(use.attributes)
        match condition:
            case Condition(kind="alone" | "surrounded"):
                is_clear = use.graph_size == 1 or use.graph_size > _FEW_NODES
                return (use.graph_size == 1) == (condition.kind == "alone") if is_clear else None
            case Condition(kind="scalar" | "empty"):
                return Condition(condition.kind) in use.traits
            case Condition(kind="single"):
                return len(use.call.inputs) == 1
            case Condition(kind="named", names=names):
                return any(Condition("named", (name,)) in use.traits for name in names)
            case Condition(kind="constant" | "computed", names=names):
                return set(names).issubset(use.constants) == (condition.kind == "constant")
            case Condition(kind="given" | "omitted", names=names):
                inputs = zip(schema.inputs, use.call.inputs, strict=False)
                given |= {formal.name: kind for formal, kind in inputs if kind}
                return any(name in given for name in names) == (condition.kind == "given")
            case Condition(kind="equals", names=(name,)) if name in given:
                # Measuring tries each value of a mode, so another value is a sure no.
                modes = (a for a in schema.attributes if a.name == name)
                if any(a.type == "int" or given[name] in choices(use.call.name, a) for a in modes):
                    return given[name] == condition.value
        return super().meets(use, schema, condition)


class OnnxRuntimeRules(OnnxRules):
    devices = (
        *("ACL", "ArmNN", "Azure", "CANN", "CoreML", "CUDA", "Dml", "Dnnl", "Js"),
        *("MIGraphX", "Nnapi", "NvTensorRTRTX", "OpenVINO", "QNN", "Rknpu", "ROCM", "SNPE"),
        *("Tensorrt", "VitisAI", "VSINPU", "WebGpu", "WebNN", "Xnnpack"),
    )

    device_aliases = MappingProxyType({"DirectML": "Dml", "JSEP": "Js", "oneDNN": "Dnnl"})

    optimizes = True

    def serves(
        self,
        versions: tuple[Version, Version | None],
        schemas: Sequence[Schema],
        schema: Schema,
        version: Version | None,
    ) -> bool:
        """ONNX Runtime matches a kernel by the schema's version, and not by the model's opset."""
        if schema.version is None:
            return super().serves(versions, schemas, schema, version)
        start, since, end = map(version_key, (versions[0], schema.version, versions[1]))
        return start == since or start < since <= end

    def own_schema(self, opset: Opset, operator: Operator, specified: Schema) -> Schema | None:
        """The runtime's copy of ONNX may lack a schema version. Then it uses the one before."""
        if not opset.schemas:
            return specified
        copied = (
            schema
            for schema in reversed(operator.schemas)
            if version_key(schema.version) <= version_key(specified.version)
            and schema.version in opset.schemas.get(operator.name, ())
        )
        return next(copied, None)

    def casts(self, device: str) -> Mapping[str, str]:
        return {"float16": "float32"} if device == "CPU" else {}

    def refusal(self, schema: Schema) -> str:
        # Its copy of ONNX is patched so that a deprecated function still loads.
        is_refused = schema.deprecated and not any(body.calls for body in schema.expansions)
        return f"it is deprecated as of version {schema.version}" if is_refused else ""

    def objection(self, use: Use, device: str) -> str:
        call, values = use.call, dict(use.attributes)
        for name, accepted in ACCEPTED.get(call.name, {}).items():
            if values.get(name, accepted[0]) not in accepted:
                taken = " or ".join(filter(None, accepted))
                return f"{device}'s kernel takes {name} {taken}, not {values[name]}"
        is_floored = call.name == "Mod" and values.get("fmod", "0") == "0"
        if is_floored and "float" in "".join(call.inputs) and version_key(use.version) < (28,):
            return f"before opset 28, {device}'s kernel needs fmod 1 for floating-point types"
        return ""

    def built_in(self, domain: str, name: str) -> str:
        is_constant = (domain, name) == ("ai.onnx", "Constant")
        return "the runtime makes it an initializer, which needs no kernel" if is_constant else ""
