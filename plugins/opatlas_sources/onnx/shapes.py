"""What ONNX infers of a model's shapes, as a runtime has it do when it loads the model."""

import re
from math import prod

import onnx

from opatlas_sources.onnx.inference import NATIVE_ERRORS

Shapes = dict[str, tuple[int | None, ...]]  # by value; `None` for a size that is not fixed
_LARGEST_SETTING = 1024  # elements; a larger weight is no shape and no list of axes
_FAULT = re.compile(r"\(op_type:(\w+)(?:, node name: (.*?))?\): \[ShapeInferenceError\] (.*)")
_EXTERNAL = re.compile(r"Cannot parse data from external tensors.* for tensor: (.*)")


def infer_shapes(model: onnx.ModelProto) -> tuple[Shapes, str]:
    """The shapes of the main graph's values, where known, and the first that do not fit.

    Declared shapes are left out, since a runtime only warns of a wrong one.
    """
    if model.functions:  # ONNX expands them without any limit
        return {}, ""
    bare = onnx.ModelProto(ir_version=model.ir_version, opset_import=model.opset_import)
    bare.graph.node.extend(model.graph.node)
    inputs = {value.name: value for value in model.graph.input}
    for tensor in model.graph.initializer:
        is_small = prod(tensor.dims[:64]) <= _LARGEST_SETTING
        if is_small and tensor.name not in inputs:
            bare.graph.initializer.append(tensor)
        elif tensor.name not in inputs:
            bare.graph.input.add(name=tensor.name).type.CopyFrom(
                onnx.helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
            )
    bare.graph.input.extend(inputs.values())
    try:
        graph = onnx.shape_inference.infer_shapes(bare, strict_mode=True).graph
    except onnx.shape_inference.InferenceError as error:
        if outside := _EXTERNAL.search(str(error)):
            advice = "save the model with the default `size_threshold`"
            return {}, f"{outside[1]} decides a shape, so it must not be external; {advice}"
        # Later errors follow from the first. One in a subgraph or a body may never be reached.
        fault = _FAULT.search(str(error).partition("\n")[0])
        if not fault or fault[3].startswith("Inference error"):
            return {}, ""
        node = f"{fault[1]} node {fault[2]}" if fault[2] else f"a {fault[1]} node"
        return {}, f"{node} cannot take its inputs: {fault[3].rstrip('. ')}"
    except (onnx.checker.ValidationError, *NATIVE_ERRORS):
        return {}, ""
    tensors = ((value.name, value.type.tensor_type) for value in (*graph.input, *graph.value_info))
    return {
        name: tuple(size.dim_value if size.HasField("dim_value") else None for size in t.shape.dim)
        for name, t in tensors
        if t.HasField("shape")
    }, ""
