"""TensorFlow's built-in converters. Each takes a concrete function, and returns how to run it."""

from __future__ import annotations

from typing import Any

import numpy
import tensorflow as tf

from opatlas.collect.measuring.backend_library import failing_at


def litert(function: Any) -> Any:
    from ai_edge_litert.interpreter import Interpreter

    with failing_at("convert", r"'tf\.\w+' op is neither.*? flex op", r"(?<=error: )'.*"):
        model = tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module()).convert()
    with failing_at("load"):
        interpreter = Interpreter(model_content=model, num_threads=1)
        interpreter.allocate_tensors()

    def run(*tensors: Any) -> Any:
        # The converter changes the order of inputs and outputs, so they are matched by name.
        inputs = {formal.op.name: x.numpy() for formal, x in zip(function.inputs, tensors)}
        outputs = interpreter.get_signature_runner()(**inputs)
        return [outputs[name] for name in sorted(outputs, key=lambda name: (len(name), name))]

    return run


def onnx(function: Any, opset: str = "18") -> Any:
    import onnxruntime
    import tf2onnx
    from onnx.defs import get_schema

    inputs, outputs = ([x.name for x in tensors] for tensors in (function.inputs, function.outputs))
    with failing_at("convert", r"Tensorflow op \[.*\] is not supported"):
        graph = function.graph.as_graph_def()
        model, _ = tf2onnx.convert.from_graph_def(graph, "", inputs, outputs, int(opset))
        # tf2onnx only logs an operator that it lacks, and copies it into the model.
        for node in model.graph.node:
            get_schema(node.op_type, node.domain)
    with failing_at("load"):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        written = model.SerializeToString()
        session = onnxruntime.InferenceSession(written, options, ["CPUExecutionProvider"])

    def run(*tensors: Any) -> Any:
        used = {port.name for port in session.get_inputs()}
        arrays = (numpy.asarray(x) for x in tensors)  # `x.numpy()` is no array for a scalar
        return session.run(None, {name: x for name, x in zip(inputs, arrays) if name in used})

    # NumPy lacks bfloat16, so Python cannot pass it.
    has_bfloat16 = any(x.dtype == tf.bfloat16 for x in (*function.inputs, *function.outputs))
    return None if has_bfloat16 else run


def xla(function: Any) -> Any:
    compiled = tf.function(function, jit_compile=True, autograph=False)

    def run(*tensors: Any) -> Any:
        # The first call compiles.
        with failing_at("convert", r"No registered '\w+' OpKernel for \w+ devices", r"[^\n\[{]+"):
            return compiled(*tensors)

    return run
