"""The built-in converters of PyTorch. Each takes an exported program, and returns how to run it."""

from __future__ import annotations

from typing import Any

import torch

from opatlas.collect.measuring.backend_library import failing_at

_LAST_CAUSE = r"(?s)(?<=\nCaused by: )(?!.*\nCaused by: )[^\n]*"


def onnx(program: Any, opset: str = "") -> Any:
    import onnxruntime

    with failing_at("convert", r"No ONNX function found for <OpOverload\([^)]*\)>", _LAST_CAUSE):
        version = int(opset) if opset else None
        exported = torch.onnx.export(program, opset_version=version, dynamo=True, verbose=False)
    with failing_at("load"):
        model, options = exported.model_proto.SerializeToString(), onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def run(*tensors: Any) -> Any:
        # The exporter holds a complex number as a pair of real ones.
        real = (torch.view_as_real(x) if x.is_complex() else x for x in tensors)
        inputs = zip(session.get_inputs(), real)
        return session.run(None, {formal.name: x.numpy() for formal, x in inputs})

    # NumPy lacks these types, so Python cannot pass them.
    types = " ".join(port.type for port in (*session.get_inputs(), *session.get_outputs()))
    return None if "bfloat16" in types or "float8" in types else run


def coreml(program: Any, target: str = "iOS17") -> None:
    import coremltools

    with failing_at("convert"):
        coremltools.convert(
            program.run_decompositions({}),
            minimum_deployment_target=coremltools.target[target],
            skip_model_load=True,
        )


def executorch(program: Any) -> Any:
    from executorch.exir import to_edge
    from executorch.runtime import Runtime

    with failing_at("convert", r"Operator \S+ is not in Core ATen opset", _LAST_CAUSE):
        buffer = to_edge(program).to_executorch().buffer
    with failing_at("load", r"Missing operator: .*"):
        loaded = Runtime.get().load_program(buffer)
        loaded.load_method("forward")

    def run(*tensors: Any) -> Any:
        method = loaded.load_method("forward")  # a method alone would let its constants be freed
        with failing_at("run", r"Check failed.*", r"Unhandled dtype.*"):
            # The results are in the method's own memory, which the next call overwrites.
            return [x.clone() for x in method.execute(tensors) if isinstance(x, torch.Tensor)]

    return run
