"""The built-in consumers of ONNX. Each takes a model's path, and returns a function to run it."""

from __future__ import annotations

from typing import Any

from opatlas.collect.measuring.backend_library import failing_at

_LAST_LINE = r".+\Z"
_OF_OPENCV = "Unsupported operations", r"(?<=\n> )\w.*", "(?<=error: ).*"
_OF_TRACT = r"Unimplemented\(\w+\)", r"[^\d\s:].*\Z"


def openvino(model: str, device: str = "CPU", **properties: str) -> Any:
    import openvino
    from onnx import TensorProto, helper

    # By default OpenVINO computes float32 in fewer bits on some processors.
    properties = {"INFERENCE_PRECISION_HINT": "f32", **properties}
    core = openvino.Core()
    with failing_at("convert", "No conversion rule found.*", r".+(?=\nSummary:)", _LAST_LINE):
        converted = core.read_model(model)
    with failing_at("load", _LAST_LINE):
        compiled = core.compile_model(converted, device, properties)

    def array(port: Any, result: Any) -> Any:
        if port.get_element_type() != openvino.Type.bf16:
            return result
        # OpenVINO returns the bits of bfloat16 in an array of float16.
        return result.view(helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16))

    def run(inputs: dict[str, Any]) -> Any:
        # OpenVINO drops an input that the result does not depend on.
        used = {name for port in compiled.inputs for name in port.get_names()}
        by_name = {name: value for name, value in inputs.items() if name in used}
        with failing_at("run", _LAST_LINE):
            results = compiled(by_name or [*inputs.values()][: len(compiled.inputs)]).to_tuple()
        return list(map(array, compiled.outputs, results))

    return run


def opencv(model: str) -> Any:
    import cv2

    with failing_at("load", *_OF_OPENCV):
        net = cv2.dnn.readNetFromONNX(model)

    def run(inputs: dict[str, Any]) -> Any:
        with failing_at("load", *_OF_OPENCV):  # it reports an unknown operator only here
            for name, value in inputs.items():
                net.setInput(value, name)
        with failing_at("run", *_OF_OPENCV):
            return net.forward(net.getUnconnectedOutLayersNames())

    return run


def tract(model: str) -> Any:
    import tract

    with failing_at("load", *_OF_TRACT):
        runnable = tract.onnx().load(model).into_model().into_runnable()

    def array(result: Any) -> Any:
        try:
            return result.to_numpy()
        except tract.TractError as error:  # a size has a type of its own, and Python gets no string
            is_size = "TDim" in str(error)
            return result.convert_to(tract.DatumType.I64).to_numpy() if is_size else result

    def run(inputs: dict[str, Any]) -> Any:
        with failing_at("run", *_OF_TRACT):
            return list(map(array, runnable.run(list(inputs.values()))))

    return run
